//! The agent's events and questions in the protocol's shapes, and the editor's prompts in the agent's.

use std::path::Path;

use aye_agent::config::Server;
use aye_agent::tools::files::image_of;
use aye_agent::{Answer, CallView, Event, Mode, Prompt, Question};
use aye_llm::Delta;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn capabilities() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "aye", "title": "Aye", "version": env!("CARGO_PKG_VERSION")},
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "mcpCapabilities": {"http": true},
        },
        "authMethods": [],
    })
}

pub fn modes(current: Mode) -> Value {
    json!({"currentModeId": current, "availableModes": Mode::ALL.map(|mode| json!({"id": mode, "name": mode}))})
}

pub fn servers(given: &Value) -> impl Iterator<Item = (String, Server)> {
    let pairs = |all| list(all).map(|it| (text(&it["name"]).into(), text(&it["value"]).into())).collect();
    list(given).map(move |it| {
        let (command, url) = (it["command"].as_str().map(Into::into), it["url"].as_str().map(Into::into));
        let args = list(&it["args"]).map(|it| text(it).into()).collect();
        (
            text(&it["name"]).into(),
            Server {
                disabled: false,
                command,
                args,
                env: pairs(&it["env"]),
                url,
                headers: pairs(&it["headers"]),
            },
        )
    })
}

pub fn prompt(blocks: &Value) -> Prompt {
    let mut prompt = Prompt::default();
    for block in list(blocks) {
        let (uri, embedded) = (text(&block["uri"]), &block["resource"]);
        match text(&block["type"]) {
            "image" => match BASE64_STANDARD.decode(text(&block["data"])).ok().and_then(|it| image_of(&it)) {
                Some(Ok(image)) => prompt.images.push(image),
                _ => prompt.text += " [An image is left out, since it is too large or of an unknown kind.] ",
            },
            "resource_link" => {
                let file = url::Url::parse(uri).ok().and_then(|it| it.to_file_path().ok());
                prompt.text += &file.map_or(format!(" {uri} "), |it| format!(" @\"{}\" ", it.display()));
            }
            "resource" => {
                prompt.text += &format!(
                    "\n<context uri=\"{}\">\n{}\n</context>\n",
                    text(&embedded["uri"]),
                    text(&embedded["text"])
                )
            }
            _ => prompt.text += text(&block["text"]),
        }
    }
    if prompt.text.trim().is_empty() {
        prompt.text = "(no text)".into();
    }
    prompt
}

fn words(text: &str) -> Value {
    json!({"type": "content", "content": {"type": "text", "text": text}})
}

/// Longer than any run of backticks inside, so that the text stays text.
fn fenced(language: &str, text: &str) -> Value {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    words(&format!("{fence}{language}\n{text}\n{fence}"))
}

/// Each hunk in the shape that an editor draws as a diff of its own.
fn hunks(diff: &str, path: &Path) -> Vec<Value> {
    let hunk = |text: &str| {
        let side = |own| {
            text.split_inclusive('\n')
                .skip(1)
                .filter_map(|it| it.strip_prefix([' ', own]))
                .collect::<String>()
        };
        let old = Some(side('-')).filter(|it| !it.is_empty());
        json!({"type": "diff", "path": path.to_string_lossy(), "oldText": old, "newText": side('+')})
    };
    let starts: Vec<usize> =
        format!("\n{diff}").match_indices("\n@@").map(|it| it.0).chain([diff.len()]).collect();
    starts.windows(2).map(|it| hunk(&diff[it[0]..it[1]])).collect()
}

fn call(call: &CallView, cwd: &Path) -> Value {
    let kind = match call.name.as_str() {
        "Read" => "read",
        "Edit" | "Write" => "edit",
        "Grep" | "Glob" => "search",
        "Bash" => "execute",
        "WebFetch" | "WebSearch" => "fetch",
        "Task" | "TodoWrite" => "think",
        "EnterPlanMode" | "ExitPlanMode" => "switch_mode",
        _ => "other",
    };
    let mut shown = json!({"toolCallId": call.id, "title": format!("{} {}", call.name, call.subject).trim(), "kind": kind, "rawInput": call.input});
    if ["read", "edit"].contains(&kind) {
        shown["locations"] = json!([{"path": cwd.join(&call.subject).to_string_lossy()}]);
    }
    shown
}

pub fn update(event: Event, cwd: &Path) -> Option<Value> {
    let chunk = |kind: &str, text: String| {
        (!text.is_empty()).then(|| json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}))
    };
    let progress = |id, status: &str, content| json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": [content]});
    Some(match event {
        Event::Prompted(text) => chunk("user_message_chunk", text)?,
        Event::Delta(Delta::Text(text)) => chunk("agent_message_chunk", text)?,
        Event::Delta(Delta::Thinking(text)) => chunk("agent_thought_chunk", text)?,
        Event::Retry { why, .. } => chunk("agent_message_chunk", format!("\n\n(Trying again: {why})\n\n"))?,
        Event::Called(view) => {
            let mut shown = call(&view, cwd);
            (shown["sessionUpdate"], shown["status"]) = ("tool_call".into(), "in_progress".into());
            shown
        }
        Event::Progress { id, text } => progress(id, "in_progress", fenced("", &text)),
        Event::Finished { id, outcome, diff } => {
            let content = diff.map_or_else(|| fenced("", &outcome.text), |it| fenced("diff", &it));
            progress(id, if outcome.is_error { "failed" } else { "completed" }, content)
        }
        Event::Todos(todos) if !todos.is_empty() => {
            let entries: Vec<Value> = todos
                .iter()
                .map(|it| json!({"content": it.content, "status": it.status, "priority": "medium"}))
                .collect();
            json!({"sessionUpdate": "plan", "entries": entries})
        }
        Event::Mode(mode) => json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}),
        Event::Status(it) if it.window > 0 => {
            let cost = it.spent.cost.map(|amount| json!({"amount": amount, "currency": "USD"}));
            json!({"sessionUpdate": "usage_update", "used": it.context, "size": it.window, "cost": cost})
        }
        _ => return None,
    })
}

/// Also gives the answer that each option stands for. The protocol has no multiple choice, so one is chosen.
pub fn question(question: Question, cwd: &Path) -> (Value, Vec<Answer>) {
    let once = |name: &str, answer| (name.to_owned(), "allow_once", answer);
    let (view, content, mut options): (_, Vec<Value>, Vec<_>) = match question {
        Question::Permission(it) => {
            let mut content =
                it.diff.map(|diff| hunks(&diff, &cwd.join(&it.call.subject))).unwrap_or_default();
            content.extend(it.warning.map(|it| words(&format!("Take care: {it}."))));
            let always =
                it.always.map(|rule| (format!("Always allow {rule}"), "allow_always", Answer::Always));
            (it.call, content, [once("Allow", Answer::Yes)].into_iter().chain(always).collect())
        }
        Question::Plan { call, text, .. } => (
            call,
            vec![words(&text)],
            vec![once("Yes, and ask before each change", Answer::Yes), once("Yes, in AUTO", Answer::Always)],
        ),
        Question::Choice { call, options, .. } => (
            call,
            Vec::new(),
            options.into_iter().map(|(label, _)| once(&label, Answer::Chosen(vec![label.clone()]))).collect(),
        ),
    };
    options.push(("No".into(), "reject_once", Answer::No(String::new())));
    let shown: Vec<Value> = options
        .iter()
        .enumerate()
        .map(|(index, (name, kind, _))| json!({"optionId": index.to_string(), "name": name, "kind": kind}))
        .collect();
    let mut about = call(&view, cwd);
    about["content"] = content.into();
    (json!({"toolCall": about, "options": shown}), options.into_iter().map(|it| it.2).collect())
}
