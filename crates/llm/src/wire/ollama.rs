//! Ollama's own chat, which alone takes the size of the window.

use serde_json::{Value, json};

use super::{Fold, NO_IMAGE, Target, call_id, chat, count, list, text};
use crate::{Call, Delta, Image, Item, LlmError, Reply, Request, Stop};

fn message(item: &Item, sees: bool) -> Value {
    let with_images = |mut message: Value, images: &[Image]| {
        match images {
            [] => {}
            _ if sees => message["images"] = images.iter().map(|it| it.base64.as_str()).collect(),
            _ => super::append(&mut message, "content", NO_IMAGE),
        }
        message
    };
    match *item {
        Item::User(text) => json!({"role": "user", "content": text}),
        Item::Image(image) => {
            with_images(json!({"role": "user", "content": ""}), std::slice::from_ref(image))
        }
        Item::Reply { reply, is_native } => {
            let call = |it: &Call| json!({"id": call_id(it, is_native), "function": {"name": it.name, "arguments": it.sound_arguments()}});
            let (calls, thinking): (Value, _) =
                (reply.calls.iter().map(call).collect(), if is_native { &*reply.thinking } else { "" });
            json!({"role": "assistant", "content": reply.text, "thinking": thinking, "tool_calls": calls})
        }
        Item::Result { call, outcome, is_native } => with_images(
            json!({"role": "tool", "tool_name": call.name, "tool_call_id": call_id(call, is_native), "content": outcome.text}),
            &outcome.images,
        ),
    }
}

pub fn body(request: &Request, target: &Target) -> Value {
    // Without these it would drop the oldest messages, the task first, and say nothing.
    let options =
        json!({"num_ctx": target.model.window, "num_predict": target.max_output(request).unwrap_or(8192)});
    let mut body = json!({"model": target.model.id, "stream": true, "truncate": false, "shift": false, "options": options});
    let system = json!({"role": "system", "content": request.system});
    body["tools"] = request.tools.iter().map(chat::tool).collect();
    body["messages"] =
        [system].into_iter().chain(request.items.iter().map(|it| message(it, target.model.sees))).collect();
    body
}

#[derive(Default)]
pub struct Stream(Reply);

impl Fold for Stream {
    fn take(&mut self, event: Value, say: &mut dyn FnMut(Delta)) -> Result<bool, LlmError> {
        if let Some(error) = event.get("error") {
            return Err(LlmError::of_value(error, None));
        }
        let (reply, message) = (&mut self.0, &event["message"]);
        if let Some(more) = message["thinking"].as_str().filter(|it| !it.is_empty()) {
            reply.thinking += more;
            say(Delta::Thinking(more.into()));
        }
        if let Some(more) = message["content"].as_str().filter(|it| !it.is_empty()) {
            reply.text += more;
            say(Delta::Text(more.into()));
        }
        reply.calls.extend(list(&message["tool_calls"]).iter().map(|call| {
            let (name, arguments) =
                (text(&call["function"]["name"]).into(), call["function"]["arguments"].to_string());
            Call { id: text(&call["id"]).into(), name, arguments }
        }));
        (reply.usage.input, reply.usage.output) =
            (count(&event["prompt_eval_count"]), count(&event["eval_count"]));
        reply.stop = if event["done_reason"] == "length" { Stop::Length } else { Stop::Done };
        Ok(event["done"] == true)
    }

    fn finish(self: Box<Self>) -> Result<Reply, LlmError> {
        Ok(self.0)
    }
}
