//! Chat completions: OpenRouter, DeepSeek, and compatible servers.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Fold, NO_IMAGE, Target, append, call_id, count, data_url, list, text};
use crate::models::Reasoning;
use crate::provider::{DEEPSEEK, OPENROUTER, Routing};
use crate::{Call, Delta, Image, Item, LlmError, Reply, Request, Stop, ToolSpec, Usage};

pub(super) fn tool(it: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": it.name, "description": it.description, "parameters": it.schema}})
}

fn assistant(reply: &Reply, is_native: bool, target: &Target) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    let native = if is_native { &reply.native } else { &Value::Null };
    let call = |(index, it): (usize, &Call)| {
        let function = json!({"name": it.sound_name(), "arguments": it.sound_arguments().to_string()});
        let mut call = json!({"id": call_id(it, is_native), "type": "function", "function": function});
        // Gemini keeps its signature there.
        if let Some(extra) = native["extra_content"].get(index).filter(|it| !it.is_null()) {
            call["extra_content"] = extra.clone();
        }
        call
    };
    if !reply.calls.is_empty() {
        message["tool_calls"] = reply.calls.iter().enumerate().map(call).collect();
    }
    if target.provider == DEEPSEEK || native["reasoning_content"] == true {
        message["reasoning_content"] = if is_native { reply.thinking.as_str() } else { "" }.into();
    }
    if !list(&native["reasoning_details"]).is_empty() {
        message["reasoning_details"] = native["reasoning_details"].clone();
    }
    message
}

/// Some templates refuse two messages of the user in a row, and a tool's message takes no image.
fn user(texts: &mut Vec<&str>, images: &mut Vec<&Image>, sees: bool) -> Option<Value> {
    texts.extend(images.drain(..if sees { 0 } else { images.len() }).map(|_| NO_IMAGE));
    let text = std::mem::take(texts).join("\n\n");
    let parts = images.drain(..).map(|it| json!({"type": "image_url", "image_url": {"url": data_url(it)}}));
    let words = (!text.is_empty()).then(|| json!({"type": "text", "text": text}));
    match parts.collect::<Vec<_>>() {
        parts if parts.is_empty() => words.map(|_| json!({"role": "user", "content": text})),
        parts => Some(json!({"role": "user", "content": words.into_iter().chain(parts).collect::<Vec<_>>()})),
    }
}

pub fn body(request: &Request, target: &Target) -> Value {
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for item in request.items {
        match *item {
            Item::User(text) => texts.push(text),
            Item::Image(image) => images.push(image),
            Item::Reply { reply, is_native } => {
                messages.extend(user(&mut texts, &mut images, target.model.sees));
                messages.push(assistant(reply, is_native, target));
            }
            Item::Result { call, outcome, is_native } => {
                messages.push(json!({"role": "tool", "tool_call_id": call_id(call, is_native), "content": outcome.text}));
                images.extend(&outcome.images);
            }
        }
    }
    messages.extend(user(&mut texts, &mut images, target.model.sees));
    let mut body =
        json!({"model": target.model.id, "stream": true, "stream_options": {"include_usage": true}});
    if let Some(limit) = target.max_output(request) {
        body["max_tokens"] = limit.into();
    }
    if target.provider == OPENROUTER {
        route(&mut body, request, target);
    } else if let Some(effort) = &target.effort {
        body["reasoning_effort"] = effort.as_str().into();
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    body["messages"] = messages.into();
    body
}

fn route(body: &mut Value, request: &Request, target: &Target) {
    body["plugins"] = json!([{"id": "context-compression", "enabled": false}]);
    body["provider"] = match target.routing {
        Routing::Cheapest => json!({"sort": "price"}),
        Routing::Fastest => json!({"sort": "throughput"}),
        Routing::Latency => json!({"sort": "latency"}),
        Routing::Sticky => request
            .upstream
            .map_or(json!({}), |name| json!({"order": [name.to_lowercase().replace(' ', "-")]})),
    };
    if request.session.is_empty() {
        return;
    }
    body["session_id"] = request.session.into();
    if target.model.id.contains("anthropic/") {
        body["cache_control"] = json!({"type": "ephemeral"});
    }
    if target.model.reasoning != Reasoning::None {
        body["reasoning"] = json!({"effort": target.effort.as_deref().unwrap_or("medium")});
    }
}

#[derive(Default)]
pub struct Stream {
    reply: Reply,
    /// Each call, and what the server wants back with it.
    calls: Vec<(Call, Value)>,
    /// The place in `calls` of each index.
    places: BTreeMap<u64, usize>,
    details: Vec<Value>,
    has_reasoning_content: bool,
    finish: String,
}

impl Stream {
    fn call(&mut self, piece: &Value, say: &mut dyn FnMut(Delta)) {
        let (index, id, function) = (count(&piece["index"]), text(&piece["id"]), &piece["function"]);
        // Some servers give every call the same index.
        let is_it = |place: &usize| id.is_empty() || ["", id].contains(&self.calls[*place].0.id.as_str());
        let place = self.places.get(&index).copied().filter(is_it).unwrap_or(self.calls.len());
        self.places.insert(index, place);
        self.calls.resize(self.calls.len().max(place + 1), Default::default());
        let (call, extra) = &mut self.calls[place];
        for (own, given) in [(&mut call.id, id), (&mut call.name, text(&function["name"]))] {
            if own.is_empty() {
                *own = given.into();
            }
        }
        piece.get("extra_content").into_iter().for_each(|given| *extra = given.clone());
        let arguments = &function["arguments"];
        let more = if arguments.is_object() { arguments.to_string() } else { text(arguments).into() };
        call.arguments += &more;
        say(Delta::Arguments { index: place as u64, name: call.name.clone(), text: more });
    }

    /// Neighbouring pieces of one text or summary are one entry. What is encrypted stays whole.
    fn detail(&mut self, piece: &Value) {
        let joins = |last: &&mut Value| {
            piece["type"] != "reasoning.encrypted"
                && ["type", "index"].iter().all(|field| last[field] == piece[field])
        };
        let (Some(fields), last) = (piece.as_object(), self.details.last_mut().filter(joins)) else { return };
        let Some(last) = last else { return self.details.push(piece.clone()) };
        for (field, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match field.as_str() {
                "text" | "summary" => append(last, field, text(value)),
                _ => last[field] = value.clone(),
            }
        }
    }

    fn count(&mut self, usage: &Value) {
        let details = &usage["prompt_tokens_details"];
        let cache_read =
            details["cached_tokens"].as_u64().unwrap_or(count(&usage["prompt_cache_hit_tokens"]));
        let cache_write = count(&details["cache_write_tokens"]);
        let input = count(&usage["prompt_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
        let upstream =
            usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
        let cost = usage["cost"].as_f64().map(|cost| (cost + upstream.unwrap_or(0.0)).max(0.0));
        self.reply.usage =
            Usage { input, cache_read, cache_write, output: count(&usage["completion_tokens"]), cost };
    }
}

impl Fold for Stream {
    fn take(&mut self, event: Value, say: &mut dyn FnMut(Delta)) -> Result<bool, LlmError> {
        let (choice, delta) = (&event["choices"][0], &event["choices"][0]["delta"]);
        if let Some(error) = [&event["error"], &choice["error"]].into_iter().find(|it| !it.is_null()) {
            return Err(LlmError::of_value(error, None));
        }
        self.has_reasoning_content |= delta["reasoning_content"].is_string();
        if let Some(more) =
            ["reasoning_content", "reasoning"].iter().map(|it| text(&delta[it])).find(|it| !it.is_empty())
        {
            self.reply.thinking += more;
            say(Delta::Thinking(more.into()));
        }
        for more in ["content", "refusal"].iter().map(|it| text(&delta[it])).filter(|it| !it.is_empty()) {
            self.reply.text += more;
            say(Delta::Text(more.into()));
        }
        list(&delta["reasoning_details"]).iter().for_each(|piece| self.detail(piece));
        list(&delta["tool_calls"]).iter().for_each(|piece| self.call(piece, say));
        choice["finish_reason"]
            .as_str()
            .filter(|it| !it.is_empty())
            .into_iter()
            .for_each(|reason| self.finish = reason.into());
        event["provider"].as_str().into_iter().for_each(|name| self.reply.upstream = Some(name.into()));
        if event["usage"].is_object() {
            self.count(&event["usage"]);
        }
        Ok(event == "[DONE]")
    }

    fn usage(&self) -> Usage {
        self.reply.usage
    }

    fn finish(self: Box<Self>) -> Result<Reply, LlmError> {
        let stop = match self.finish.as_str() {
            "length" => Stop::Length,
            "content_filter" => Stop::Refusal,
            reason @ ("error" | "insufficient_system_resource") => {
                return Err(LlmError::broken(format!("the reply ended with `{reason}`")));
            }
            _ => Stop::Done,
        };
        let (calls, extras): (Vec<Call>, Vec<Value>) = self.calls.into_iter().unzip();
        let native = json!({"reasoning_details": self.details, "reasoning_content": self.has_reasoning_content, "extra_content": extras});
        Ok(Reply { stop, calls, native, ..self.reply })
    }
}
