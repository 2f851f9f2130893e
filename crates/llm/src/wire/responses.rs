//! OpenAI's Responses, with nothing stored on the server.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Fold, NO_IMAGE, Target, call_id, count, data_url, list, text};
use crate::models::Reasoning;
use crate::{Call, Delta, Image, Item, LlmError, Reply, Request, Stop, ToolSpec, Usage};

fn items(item: &Item, sees: bool) -> Vec<Value> {
    let words = |text: &str| json!({"type": "input_text", "text": text});
    let image = |it: &Image| {
        if sees { json!({"type": "input_image", "image_url": data_url(it)}) } else { words(NO_IMAGE) }
    };
    match *item {
        Item::User(text) => vec![json!({"role": "user", "content": [words(text)]})],
        Item::Image(it) => vec![json!({"role": "user", "content": [image(it)]})],
        Item::Reply { reply, is_native: true } => list(&reply.native).to_vec(),
        // With an item's id, the server would look for the reasoning that came before it.
        Item::Reply { reply, .. } => {
            let said = (!reply.text.is_empty()).then(|| json!({"role": "assistant", "content": reply.text}));
            let call = |it: &Call| {
                let arguments = it.sound_arguments().to_string();
                json!({"type": "function_call", "call_id": call_id(it, false), "name": it.sound_name(), "arguments": arguments})
            };
            said.into_iter().chain(reply.calls.iter().map(call)).collect()
        }
        Item::Result { call, outcome, is_native } => {
            let output = match outcome.images.is_empty() {
                true => json!(outcome.text),
                false => [words(&outcome.text)].into_iter().chain(outcome.images.iter().map(image)).collect(),
            };
            vec![
                json!({"type": "function_call_output", "call_id": call_id(call, is_native), "output": output}),
            ]
        }
    }
}

pub fn body(request: &Request, target: &Target) -> Value {
    // A strict schema would force a value into every optional field.
    let tool = |it: &ToolSpec| json!({"type": "function", "name": it.name, "description": it.description, "parameters": it.schema, "strict": false});
    let mut body =
        json!({"model": target.model.id, "instructions": request.system, "stream": true, "store": false});
    if target.model.reasoning != Reasoning::None {
        body["reasoning"] =
            json!({"effort": target.effort.as_deref().unwrap_or("medium"), "summary": "auto"});
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(limit) = target.max_output(request) {
        body["max_output_tokens"] = limit.into();
    }
    if !request.session.is_empty() {
        body["prompt_cache_key"] = request.session.into();
    }
    body["tools"] = request.tools.iter().map(tool).collect();
    body["input"] = request.items.iter().flat_map(|item| items(item, target.model.sees)).collect();
    body
}

#[derive(Default)]
pub struct Stream {
    names: BTreeMap<u64, String>,
    /// Only an item that is done is whole.
    done: BTreeMap<u64, Value>,
    response: Value,
}

impl Fold for Stream {
    fn take(&mut self, event: Value, say: &mut dyn FnMut(Delta)) -> Result<bool, LlmError> {
        let (index, more) = (count(&event["output_index"]), text(&event["delta"]).to_owned());
        match text(&event["type"]) {
            "response.output_item.added" => {
                drop(self.names.insert(index, text(&event["item"]["name"]).into()))
            }
            "response.output_item.done" if event["item"].is_object() => {
                drop(self.done.insert(index, event["item"].clone()))
            }
            "response.output_text.delta" | "response.refusal.delta" => say(Delta::Text(more)),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                say(Delta::Thinking(more))
            }
            "response.reasoning_summary_part.done" => say(Delta::Thinking("\n\n".into())),
            "response.function_call_arguments.delta" => say(Delta::Arguments {
                index,
                name: self.names.get(&index).cloned().unwrap_or_default(),
                text: more,
            }),
            "response.completed" | "response.incomplete" => {
                self.response = event["response"].clone();
                return Ok(true);
            }
            "response.failed" => return Err(LlmError::of_value(&event["response"]["error"], None)),
            "error" => return Err(LlmError::of_value(event.get("error").unwrap_or(&event), None)),
            _ => {}
        }
        Ok(false)
    }

    fn finish(self: Box<Self>) -> Result<Reply, LlmError> {
        let (usage, mut reply) = (&self.response["usage"], Reply::default());
        let [cache_read, cache_write] =
            ["cached_tokens", "cache_write_tokens"].map(|it| count(&usage["input_tokens_details"][it]));
        let input = count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
        reply.usage =
            Usage { input, cache_read, cache_write, output: count(&usage["output_tokens"]), cost: None };
        let mut items: Vec<Value> = self.done.into_values().collect();
        if self.response["status"] == "incomplete" || items.iter().any(|item| item["status"] == "incomplete")
        {
            let is_filtered = self.response["incomplete_details"]["reason"] == "content_filter";
            reply.stop = if is_filtered { Stop::Refusal } else { Stop::Length };
        }
        for item in &mut items {
            let parts = |field: &str| {
                list(&item[field]).iter().map(|part| text(part.get("refusal").unwrap_or(&part["text"])))
            };
            match text(&item["type"]) {
                "message" => reply.text.extend(parts("content")),
                "reasoning" => {
                    reply.thinking +=
                        &parts("summary").chain(parts("content")).collect::<Vec<_>>().join("\n\n")
                }
                "function_call" => {
                    let [id, name, arguments] =
                        ["call_id", "name", "arguments"].map(|field| text(&item[field]).to_owned());
                    if serde_json::from_str::<Value>(&arguments).is_err() {
                        item["arguments"] = "{}".into();
                    }
                    reply.calls.push(Call { id, name, arguments });
                }
                _ => {}
            }
        }
        // Reasoning with nothing after it would be refused.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        Ok(Reply { native: items.into(), ..reply })
    }
}
