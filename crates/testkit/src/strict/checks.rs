//! The rules that a request must keep.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::{Format, Seen};

pub const THOUGHT: &str = "Let me think.";

enum Part {
    Words(Value),
    Call(Value),
    Result(Value),
    Reasoning { text: Value, seal: Value },
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Each with its role, and with itself as it counts for a seal.
fn parts(format: Format, body: &Value) -> Vec<(String, Part, Value)> {
    let mut all = Vec::new();
    for message in list(if format == Format::Responses { &body["input"] } else { &body["messages"] }) {
        let mut add = |role: &str, part, whole: &Value| all.push((role.to_owned(), part, whole.clone()));
        let role = message["role"].as_str().unwrap_or("assistant");
        match (format, message["type"].as_str()) {
            (Format::Messages, _) => list(&message["content"]).iter().for_each(|block| {
                let part = match block["type"].as_str() {
                    Some("tool_use") => Part::Call(block["id"].clone()),
                    Some("tool_result") => Part::Result(block["tool_use_id"].clone()),
                    Some("thinking") => {
                        Part::Reasoning { text: block["thinking"].clone(), seal: block["signature"].clone() }
                    }
                    _ => Part::Words(block["text"].clone()),
                };
                let mut whole = block.clone();
                whole.as_object_mut().unwrap().shift_remove("cache_control");
                add(role, part, &whole);
            }),
            (_, Some("reasoning")) => add(
                role,
                Part::Reasoning {
                    text: message["summary"][0]["text"].clone(),
                    seal: message["encrypted_content"].clone(),
                },
                message,
            ),
            (_, Some("function_call")) => add(role, Part::Call(message["call_id"].clone()), message),
            (_, Some("function_call_output")) => {
                add("user", Part::Result(message["call_id"].clone()), message)
            }
            _ if role == "tool" => add("user", Part::Result(message["tool_call_id"].clone()), message),
            _ => {
                for detail in list(&message["reasoning_details"]) {
                    add(
                        role,
                        Part::Reasoning { text: detail["text"].clone(), seal: detail["signature"].clone() },
                        detail,
                    );
                }
                if message["content"] != ""
                    || list(&message["tool_calls"]).is_empty() && message["images"].is_null()
                {
                    add(role, Part::Words(message["content"].clone()), &message["content"]);
                }
                list(&message["tool_calls"])
                    .iter()
                    .for_each(|call| add(role, Part::Call(call["id"].clone()), call));
            }
        }
    }
    all
}

/// Gives the seal for the next reasoning, which covers the model, the prompt, the tools and all that came before.
pub fn check(format: Format, seen: &Seen) -> Result<String, String> {
    let (body, mut hasher) = (&seen.body, DefaultHasher::new());
    let start = [&body["model"], &body["system"][0]["text"], &body["instructions"], &body["tools"]];
    start.map(Value::to_string).hash(&mut hasher);
    let require = |holds: bool, why: &str| if holds { Ok(()) } else { Err(why.to_owned()) };
    let messages = list(&body["messages"]);
    let assistants = || messages.iter().filter(|it| it["role"] == "assistant");
    require(body.to_string().matches("\"cache_control\"").count() <= 4, "too many cache markers")?;
    require(
        format != Format::Ollama || body["options"]["num_ctx"].is_u64() && body["truncate"] == false,
        "the window is left to chance",
    )?;
    require(
        !seen.path.contains("deepseek") || assistants().all(|it| it["reasoning_content"].is_string()),
        "reasoning_content is missing",
    )?;
    require(
        format != Format::Messages
            || body["max_tokens"].is_u64() && messages.windows(2).all(|it| it[0]["role"] != it[1]["role"]),
        "roles must alternate",
    )?;
    let is_sound = |it: &Value| {
        format == Format::Ollama && it.is_object()
            || it.as_str().is_some_and(|it| serde_json::from_str::<Value>(it).is_ok())
    };
    require(
        assistants().flat_map(|it| list(&it["tool_calls"])).all(|it| is_sound(&it["function"]["arguments"])),
        "a call's arguments are broken",
    )?;

    let (mut open, mut last_role, mut has_reasoned) = (VecDeque::new(), String::from("system"), false);
    let mut ids = HashSet::new();
    for (role, part, whole) in parts(format, body) {
        let begins_a_reply = role == "assistant" && last_role != role;
        require(role != "assistant" || last_role != "system", "the first message is not the user's")?;
        require(open.is_empty() || !begins_a_reply, "a call has no result")?;
        require(
            !begins_a_reply || !has_reasoned || matches!(part, Part::Reasoning { .. }),
            "reasoning is missing from the middle",
        )?;
        match part {
            Part::Call(id) => {
                require(
                    format != Format::Messages || !id.to_string().contains(['.', ':']),
                    "a call's id has other characters",
                )?;
                let name = whole["name"].as_str().unwrap_or("nested");
                require(
                    !name.is_empty() && !name.contains(['.', ' ']),
                    "a call's name has other characters",
                )?;
                require(
                    ids.insert(id.to_string()) || format != Format::Messages,
                    "a call's id is used twice",
                )?;
                open.push_back(id);
            }
            Part::Result(id) => {
                require(open.pop_front() == Some(id), "a result has no call, or is out of order")?
            }
            Part::Words(text) => {
                require(open.is_empty() || role == "assistant", "a call has no result")?;
                require(text.as_str().is_none_or(|it| !it.trim().is_empty()), "a message is blank")?;
            }
            Part::Reasoning { text, seal } => {
                has_reasoned = true;
                require(
                    text == THOUGHT && seal == format!("seal-{}", hasher.finish()),
                    "the reasoning is bound to a different conversation",
                )?;
            }
        }
        whole.to_string().hash(&mut hasher);
        last_role = role;
    }
    require(
        open.is_empty() && last_role == "user",
        "a call has no result, or the last message is not the user's",
    )?;
    Ok(format!("seal-{}", hasher.finish()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unanswered_call_and_altered_or_displaced_reasoning_are_refused() {
        let checked = |body: &Value| {
            check(Format::Messages, &Seen { path: String::new(), headers: String::new(), body: body.clone() })
        };
        let user = json!({"role": "user", "content": [{"type": "text", "text": "go"}]});
        let seal = checked(&json!({"max_tokens": 1, "messages": [user]})).unwrap();
        let reply = json!([{"type": "thinking", "thinking": THOUGHT, "signature": seal}, {"type": "tool_use", "id": "a"}]);
        let result = json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]});
        let good =
            json!({"max_tokens": 1, "messages": [user, {"role": "assistant", "content": reply}, result]});
        assert!(checked(&good).is_ok());
        for (pointer, value, why) in [
            ("/messages/2", user.clone(), "no result"),
            ("/messages/2/content/0/tool_use_id", json!("b"), "no call"),
            ("/messages/1/content/0/thinking", json!("altered"), "bound to"),
            ("/messages/0/content/0/text", json!("edited"), "bound to"),
            ("/messages/0/content/0/text", json!(" "), "blank"),
        ] {
            let mut body = good.clone();
            *body.pointer_mut(pointer).unwrap() = value;
            assert!(checked(&body).unwrap_err().contains(why), "{pointer}");
        }
    }
}
