//! A conversation in no vendor's shape.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may be no JSON.
    pub arguments: String,
}

impl Call {
    /// A model can make up a name that no provider takes back.
    pub(crate) fn sound_name(&self) -> &str {
        if (1..=64).contains(&self.name.len()) && is_plain(&self.name) { &self.name } else { "unknown" }
    }

    /// What is sent back in their place. Some servers refuse a history with broken arguments.
    pub(crate) fn sound_arguments(&self) -> Value {
        serde_json::from_str(&self.arguments).ok().filter(Value::is_object).unwrap_or(serde_json::json!({}))
    }
}

pub(crate) fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// The result of a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Done,
    /// The output limit cut it, so none of its calls may run.
    Length,
    Refusal,
    /// The server wants it sent back to go on.
    Paused,
}

/// Reasoning is part of `output`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// In dollars. `None` is unknown, not free.
    pub cost: Option<f64>,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn tokens(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
        self.cost = self.cost.into_iter().chain(other.cost).reduce(|a, b| a + b);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// For a person to read.
    pub thinking: String,
    pub calls: Vec<Call>,
    /// The provider's own blocks, in order, which only the same model is sent back.
    pub native: Value,
    pub stop: Stop,
    pub usage: Usage,
    /// Who served it, behind a router.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
}

impl Reply {
    /// Some servers give no ids, or the same in every reply, which others refuse.
    pub fn make_ids_unique<'a>(&mut self, earlier: impl IntoIterator<Item = &'a str>) {
        let mut taken: HashSet<Cow<str>> = earlier.into_iter().chain([""]).map(Cow::from).collect();
        let blocks = self.native.as_array_mut().into_iter().flatten();
        let mut fields = blocks.filter_map(|block| match block["type"].as_str()? {
            "tool_use" => Some(&mut block["id"]),
            "function_call" => Some(&mut block["call_id"]),
            _ => None,
        });
        for call in &mut self.calls {
            let field = fields.next();
            if !taken.insert(call.id.clone().into()) {
                call.id = format!("call_{:016x}", getrandom::u64().unwrap_or(taken.len() as u64));
                field.into_iter().for_each(|it| *it = call.id.as_str().into());
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    User(&'a str),
    Image(&'a Image),
    /// It is not native after a change of model or of what came before it, and then goes without its reasoning.
    Reply {
        reply: &'a Reply,
        is_native: bool,
    },
    /// One for each call, in order, straight after their reply.
    Result {
        call: &'a Call,
        outcome: &'a Outcome,
        is_native: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub items: &'a [Item<'a>],
    /// Keeps a conversation on one cache. It is empty for a side request, which is not cached.
    pub session: &'a str,
    /// How many tokens all of this takes, about.
    pub size: u64,
    pub upstream: Option<&'a str>,
}

/// More of a reply that is on its way.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Thinking(String),
    Arguments { index: u64, name: String, text: String },
}
