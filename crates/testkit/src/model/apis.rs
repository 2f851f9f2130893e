//! The four wire formats that agent CLIs speak, as far as a scripted turn needs them.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::{Item, Step};

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Content is a string or a list of parts.
fn texts(content: &Value) -> Vec<Item> {
    let parts = list(content).iter().map(|part| &part["text"]);
    parts.chain([content]).filter_map(Value::as_str).map(|text| Item::User(text.into())).collect()
}

fn id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_{:024}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Server-sent events, each named by its `type` if it has one.
fn events(events: impl IntoIterator<Item = Value>) -> String {
    let name =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.into_iter().map(|event| format!("{}data: {event}\n\n", name(&event))).collect()
}

impl Api {
    pub fn at(path: &str) -> Option<Self> {
        let routes = [
            ("/messages", Self::Anthropic),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            ("enerateContent", Self::Gemini),
        ];
        routes.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, api)| api)
    }

    pub fn items(self, body: &Value) -> Vec<Item> {
        let messages = list(match self {
            Self::Anthropic | Self::Chat => &body["messages"],
            Self::Responses => &body["input"],
            Self::Gemini => &body["contents"],
        });
        let of_message = |message: &Value| {
            let content = message.get("parts").unwrap_or(&message["content"]);
            let is_result =
                |part: &&Value| part["type"] == "tool_result" || part.get("functionResponse").is_some();
            let kind = message["type"].as_str().unwrap_or_default();
            match message["role"].as_str() {
                Some("assistant" | "model") => vec![Item::Assistant],
                Some("tool") => vec![Item::Result],
                Some("user") => list(content)
                    .iter()
                    .filter(is_result)
                    .map(|_| Item::Result)
                    .chain(texts(content))
                    .collect(),
                _ if kind.ends_with("_output") => vec![Item::Result],
                _ if kind.ends_with("_call") => vec![Item::Assistant],
                _ => Vec::new(),
            }
        };
        messages.iter().flat_map(of_message).collect()
    }

    /// Each tool's name and the schema of its arguments.
    pub fn tools(self, body: &Value) -> Vec<(String, Value)> {
        let tools = list(&body["tools"]).iter();
        let (tools, schema): (Vec<&Value>, _) = match self {
            Self::Anthropic => (tools.collect(), "input_schema"),
            Self::Responses => (tools.collect(), "parameters"),
            Self::Chat => (tools.map(|tool| &tool["function"]).collect(), "parameters"),
            Self::Gemini => {
                (tools.flat_map(|tool| list(&tool["functionDeclarations"])).collect(), "parametersJsonSchema")
            }
        };
        tools
            .into_iter()
            .filter_map(|tool| Some((tool["name"].as_str()?.to_owned(), tool[schema].clone())))
            .collect()
    }

    fn part(self, step: &Step) -> Value {
        match (self, step) {
            (Self::Anthropic, Step::Say(text)) => json!({"type": "text", "text": text}),
            (Self::Anthropic, Step::Call(name, input)) => {
                json!({"type": "tool_use", "id": id("toolu"), "name": name, "input": input})
            }
            (Self::Responses, Step::Say(text)) => json!({
                "type": "message", "id": id("msg"), "role": "assistant", "status": "completed",
                "content": [{"type": "output_text", "text": text, "annotations": []}],
            }),
            (Self::Responses, Step::Call(name, Value::String(input))) => json!({
                "type": "custom_tool_call", "id": id("ctc"), "call_id": id("call"), "status": "completed",
                "name": name, "input": input,
            }),
            (Self::Responses, Step::Call(name, input)) => {
                let mut call = json!({
                    "type": "function_call", "id": id("fc"), "call_id": id("call"), "status": "completed",
                    "name": name, "arguments": input.to_string(),
                });
                // Codex keeps each MCP server's tools in a namespace.
                if let Some((namespace, name)) = name.rsplit_once("__") {
                    (call["namespace"], call["name"]) = (namespace.into(), name.into());
                }
                call
            }
            (Self::Chat, Step::Say(text)) => json!({"content": text}),
            (Self::Chat, Step::Call(name, input)) => json!({
                "tool_calls": [{"index": 0, "id": id("call"), "type": "function", "function": {"name": name, "arguments": input.to_string()}}],
            }),
            (Self::Gemini, Step::Say(text)) => json!({"text": text}),
            (Self::Gemini, Step::Call(name, input)) => json!({"functionCall": {"name": name, "args": input}}),
        }
    }

    pub fn whole(self, body: &Value, steps: &[Step]) -> Value {
        let parts: Vec<Value> = steps.iter().map(|step| self.part(step)).collect();
        let (model, calls) = (&body["model"], matches!(steps.last(), Some(Step::Call(..))));
        let usage = json!({"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100});
        match self {
            Self::Anthropic => json!({
                "id": id("msg"), "type": "message", "role": "assistant", "model": model, "content": parts,
                "stop_reason": if calls { "tool_use" } else { "end_turn" }, "stop_sequence": null, "usage": usage,
            }),
            Self::Responses => json!({
                "id": id("resp"), "object": "response", "created_at": 1, "model": model, "status": "completed",
                "output": parts, "usage": usage,
            }),
            Self::Chat => {
                let mut message = json!({"role": "assistant", "content": null});
                parts
                    .iter()
                    .flat_map(|part| part.as_object().unwrap())
                    .for_each(|(key, value)| message[key] = value.clone());
                json!({
                    "id": id("chatcmpl"), "object": "chat.completion", "created": 1, "model": model,
                    "choices": [{"index": 0, "message": message, "finish_reason": if calls { "tool_calls" } else { "stop" }}],
                    "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
                })
            }
            Self::Gemini => {
                // Gemini CLI asks a side question in JSON to choose a model, and to learn who speaks next.
                let side_answer = r#"{"reasoning": "", "complexity_reasoning": "", "complexity_score": 1, "model_choice": "flash", "next_speaker": "user"}"#;
                let wants_json = body["generationConfig"]["responseMimeType"] == "application/json";
                let parts = if wants_json { json!([{"text": side_answer}]) } else { parts.into() };
                json!({
                    "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
                    "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100, "totalTokenCount": 1100},
                })
            }
        }
    }

    pub fn stream(self, body: &Value, steps: &[Step]) -> String {
        let mut whole = self.whole(body, steps);
        match self {
            Self::Anthropic => {
                let (blocks, stop) =
                    (std::mem::replace(&mut whole["content"], json!([])), whole["stop_reason"].take());
                let blocks = list(&blocks).iter().enumerate().flat_map(|(index, block)| {
                    let mut start = block.clone();
                    let delta = match block.get("input") {
                        Some(_) => json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut start["input"], json!({})).to_string()}),
                        None => json!({"type": "text_delta", "text": std::mem::replace(&mut start["text"], json!(""))}),
                    };
                    [
                        json!({"type": "content_block_start", "index": index, "content_block": start}),
                        json!({"type": "content_block_delta", "index": index, "delta": delta}),
                        json!({"type": "content_block_stop", "index": index}),
                    ]
                });
                let end = json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 100}});
                events(
                    [json!({"type": "message_start", "message": whole})]
                        .into_iter()
                        .chain(blocks)
                        .chain([end, json!({"type": "message_stop"})]),
                )
            }
            Self::Responses => {
                let done = |(index, item)| json!({"type": "response.output_item.done", "output_index": index, "item": item});
                let created = json!({"type": "response.created", "response": {"id": whole["id"]}});
                let items = list(&whole["output"]).iter().enumerate().map(done);
                events(
                    [created]
                        .into_iter()
                        .chain(items)
                        .chain([json!({"type": "response.completed", "response": whole})]),
                )
            }
            Self::Chat => {
                let choice = whole["choices"][0].take();
                whole["object"] = "chat.completion.chunk".into();
                let chunk = |delta: &Value, finish: &Value| {
                    let mut chunk = whole.clone();
                    chunk["choices"] = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
                    chunk
                };
                events([chunk(&choice["message"], &Value::Null), chunk(&json!({}), &choice["finish_reason"])])
                    + "data: [DONE]\n\n"
            }
            Self::Gemini => events([whole]),
        }
    }

    /// The headers by which a server tells how much of a subscription is used.
    pub fn quota(self, percent: u32, resets_at: u64) -> Vec<(String, String)> {
        let (prefix, fields) = match self {
            Self::Anthropic => (
                "anthropic-ratelimit-unified-",
                [
                    ("status", if percent == 100 { "rejected" } else { "allowed" }.into()),
                    ("reset", resets_at.to_string()),
                    ("representative-claim", "five_hour".into()),
                    ("5h-utilization", (f64::from(percent) / 100.0).to_string()),
                    ("5h-reset", resets_at.to_string()),
                ]
                .to_vec(),
            ),
            _ => (
                "x-codex-primary-",
                [
                    ("used-percent", percent.to_string()),
                    ("window-minutes", "300".into()),
                    ("reset-at", resets_at.to_string()),
                ]
                .to_vec(),
            ),
        };
        fields.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)).collect()
    }

    pub fn failure(self, kind: &str) -> (u16, Value) {
        let (status, name, message) = match (self, kind) {
            (Self::Anthropic, "credits") => {
                (400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
            }
            (Self::Anthropic, "context") => {
                (400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum")
            }
            (Self::Anthropic, "auth") => (401, "authentication_error", "invalid x-api-key"),
            (Self::Anthropic, "overloaded") => (529, "overloaded_error", "Overloaded"),
            (Self::Anthropic, _) => {
                (429, "rate_limit_error", "This request would exceed your account's rate limit.")
            }
            (_, "credits") => (429, "insufficient_quota", "You exceeded your current quota."),
            (_, "auth") => (401, "invalid_api_key", "Incorrect API key provided."),
            (_, "overloaded") => (503, "server_is_overloaded", "The server is overloaded."),
            (_, _) => (429, "usage_limit_reached", "The usage limit has been reached"),
        };
        (status, json!({"type": "error", "error": {"type": name, "code": name, "message": message}}))
    }
}
