//! Anthropic's Messages.

use std::collections::BTreeMap;

use aye_proto::ErrorKind;
use serde_json::{Value, json};

use super::{Fold, Target, append, call_id, count, list, text};
use crate::models::Reasoning;
use crate::{Call, Delta, Image, Item, LlmError, Reply, Request, Stop, Usage};

const UNKNOWN_LIMIT: u64 = 8192;

fn image(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}

/// A blank block would be refused in every later request.
fn words(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn blocks(item: &Item) -> Vec<Value> {
    match *item {
        Item::User(text) => words(text).into_iter().collect(),
        Item::Image(it) => vec![image(it)],
        Item::Reply { reply, is_native: true } => list(&reply.native).to_vec(),
        Item::Reply { reply, .. } => {
            let call = |it: &Call| json!({"type": "tool_use", "id": call_id(it, false), "name": it.sound_name(), "input": it.sound_arguments()});
            words(&reply.text).into_iter().chain(reply.calls.iter().map(call)).collect()
        }
        Item::Result { call, outcome, is_native } => {
            let content = match outcome.images.is_empty() {
                true => json!(outcome.text),
                false => words(&outcome.text).into_iter().chain(outcome.images.iter().map(image)).collect(),
            };
            let id = call_id(call, is_native);
            vec![
                json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": outcome.is_error}),
            ]
        }
    }
}

pub fn body(request: &Request, target: &Target) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for item in request.items {
        let (role, blocks) =
            (if matches!(item, Item::Reply { .. }) { "assistant" } else { "user" }, blocks(item));
        match turns.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    let limit = target.max_output(request).unwrap_or(UNKNOWN_LIMIT);
    let mut body = json!({"model": target.model.id, "max_tokens": limit, "stream": true});
    body["system"] = words(request.system).into_iter().collect();
    let marker = || json!({"type": "ephemeral"});
    if !request.session.is_empty() {
        // Marks on blocks are the form that every gateway passes on.
        // A mark looks back only twenty blocks, so the end of the last request keeps its own.
        let users = turns.iter_mut().rev().filter(|(role, _)| *role == "user");
        let ends = users.take(2).filter_map(|(_, content)| content.last_mut());
        ends.chain(body["system"].get_mut(0)).for_each(|block| block["cache_control"] = marker());
        match target.model.reasoning {
            Reasoning::Adaptive => body["thinking"] = json!({"type": "adaptive", "display": "summarized"}),
            // A budget has at least 1,024 tokens.
            Reasoning::Budget if limit >= 2048 => {
                body["thinking"] = json!({"type": "enabled", "budget_tokens": (limit / 2).min(8000)})
            }
            _ => {}
        }
        if let Some(effort) = target.effort.as_ref().filter(|_| target.model.reasoning == Reasoning::Adaptive)
        {
            body["output_config"] = json!({"effort": effort});
        }
    }
    if !request.tools.is_empty() {
        let tool = |it: &crate::ToolSpec| json!({"name": it.name, "description": it.description, "input_schema": it.schema, "eager_input_streaming": true});
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    let message = |(role, content): (&str, Vec<Value>)| {
        Value::from_iter([("role", Value::from(role)), ("content", content.into())])
    };
    body["messages"] = turns.into_iter().map(message).collect();
    body
}

#[derive(Default)]
pub struct Stream {
    /// Each block, and the arguments of one that is a call.
    blocks: BTreeMap<u64, (Value, String)>,
    stop: String,
    usage: Usage,
}

impl Stream {
    /// The counts are totals so far.
    fn count(&mut self, usage: &Value) {
        let Usage { input, cache_read, cache_write, output, .. } = &mut self.usage;
        let names =
            ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
        for (total, name) in [input, cache_read, cache_write, output].into_iter().zip(names) {
            *total = usage[name].as_u64().unwrap_or(*total);
        }
    }
}

impl Fold for Stream {
    fn take(&mut self, event: Value, say: &mut dyn FnMut(Delta)) -> Result<bool, LlmError> {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                self.blocks.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                let (block, arguments) =
                    self.blocks.get_mut(&index).ok_or_else(|| LlmError::broken("a block has no start"))?;
                for field in ["text", "thinking", "signature"] {
                    delta[field].as_str().into_iter().for_each(|more| append(block, field, more));
                }
                let more = |field: &str| text(&delta[field]).to_owned();
                match text(&delta["type"]) {
                    "text_delta" => say(Delta::Text(more("text"))),
                    "thinking_delta" => say(Delta::Thinking(more("thinking"))),
                    "input_json_delta" => {
                        arguments.push_str(text(&delta["partial_json"]));
                        say(Delta::Arguments {
                            index,
                            name: text(&block["name"]).into(),
                            text: more("partial_json"),
                        });
                    }
                    _ => {}
                }
            }
            "message_delta" => {
                self.count(&event["usage"]);
                delta["stop_reason"].as_str().into_iter().for_each(|reason| self.stop = reason.into());
            }
            "message_stop" => return Ok(true),
            "error" => return Err(LlmError::of_value(&event["error"], None)),
            _ => {}
        }
        Ok(false)
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Result<Reply, LlmError> {
        let stop = match self.stop.as_str() {
            "max_tokens" => Stop::Length,
            "refusal" => Stop::Refusal,
            "pause_turn" => Stop::Paused,
            "model_context_window_exceeded" => {
                return Err(LlmError::new(ErrorKind::Context, "the reply filled the window"));
            }
            "schema_enforcement_failed" => {
                return Err(LlmError::broken("the server could not keep to a tool's schema"));
            }
            _ => Stop::Done,
        };
        let (mut reply, mut native) = (Reply { stop, usage: self.usage, ..Reply::default() }, Vec::new());
        for (mut block, arguments) in self.blocks.into_values() {
            let arguments = if arguments.is_empty() { block["input"].to_string() } else { arguments };
            let call = Call { id: text(&block["id"]).into(), name: text(&block["name"]).into(), arguments };
            if block.get("input").is_some() {
                block["input"] = call.sound_arguments();
            }
            reply.text += text(&block["text"]);
            reply.thinking += text(&block["thinking"]);
            match text(&block["type"]) {
                "text" if text(&block["text"]).trim().is_empty() => continue,
                // It was cut short, and would be refused.
                "thinking" if stop == Stop::Length && text(&block["signature"]).is_empty() => continue,
                "tool_use" => reply.calls.push(call),
                _ => {}
            }
            native.push(block);
        }
        Ok(Reply { native: native.into(), ..reply })
    }
}
