//! The fifteen tools: what the model is told of each, and reading a call's arguments.

mod bash;
mod change;
pub mod document;
pub(crate) mod fetch;
pub mod files;
pub mod output;
mod person;
pub mod search;
mod web_search;

use aye_llm::{Call, ToolSpec};
use aye_proto::guard::Act;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::places::Places;
use crate::{CallView, Todo};

/// What models call these fields, having learnt them from other agents.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("file_path", "path"),
    ("subagent_type", "kind"),
    ("skill", "command"),
    ("-i", "ignore_case"),
    ("-C", "context"),
];
const SUBJECTS: [&str; 8] = ["command", "pattern", "path", "url", "query", "question", "reason", "job"];

pub fn specs() -> Vec<ToolSpec> {
    serde_json::from_str(include_str!("specs.json")).expect("a test reads this file")
}

#[derive(Debug, Deserialize)]
pub(crate) enum Tool {
    Read {
        path: String,
        offset: Option<usize>,
        limit: Option<usize>,
    },
    Edit(Edit),
    Write {
        path: String,
        content: String,
    },
    Bash(Bash),
    Grep(Grep),
    Glob {
        pattern: String,
        path: Option<String>,
    },
    TodoWrite {
        todos: Vec<Todo>,
    },
    Task(Task),
    WebFetch {
        url: String,
        prompt: Option<String>,
        offset: Option<usize>,
    },
    WebSearch(WebSearch),
    Skill {
        command: String,
        args: Option<String>,
    },
    SaveMemory {
        title: String,
        hook: String,
        content: String,
    },
    AskUserQuestion(Choice),
    EnterPlanMode {},
    ExitPlanMode {
        plan: String,
    },
    #[serde(skip)]
    Mcp,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Edit {
    pub path: String,
    pub old_string: String,
    pub new_string: String,
    #[serde(default)]
    pub replace_all: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Bash {
    pub command: String,
    pub timeout: Option<u64>,
    pub run_in_background: bool,
    pub job: Option<u32>,
    pub kill: bool,
    pub unsandboxed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OutputMode {
    #[default]
    Content,
    FilesWithMatches,
    Count,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Grep {
    pub pattern: String,
    pub path: Option<String>,
    pub glob: Option<String>,
    pub r#type: Option<String>,
    #[serde(default)]
    pub output_mode: OutputMode,
    #[serde(default)]
    pub ignore_case: bool,
    #[serde(default)]
    pub context: usize,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Task {
    pub kind: String,
    pub prompt: String,
    pub thoroughness: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct WebSearch {
    pub query: String,
    #[serde(default)]
    pub allowed_domains: Vec<String>,
    #[serde(default)]
    pub blocked_domains: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Choice {
    pub question: String,
    pub options: Vec<Offer>,
    #[serde(default, rename = "multiSelect")]
    pub is_multiple: bool,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "each option needs a `label`")]
pub(crate) enum Offer {
    Bare(String),
    Described { label: String, description: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Effect {
    /// It can run beside its like. A subagent's own calls are judged one by one.
    Reads,
    /// It changes only the conversation.
    Talks,
    Changes,
}

impl Tool {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Read { .. }
            | Self::Grep(_)
            | Self::Glob { .. }
            | Self::Task(_)
            | Self::WebFetch { .. }
            | Self::WebSearch(_) => Effect::Reads,
            Self::Bash(bash) if bash.command.is_empty() => Effect::Talks,
            Self::TodoWrite { .. }
            | Self::Skill { .. }
            | Self::AskUserQuestion(_)
            | Self::EnterPlanMode {}
            | Self::ExitPlanMode { .. } => Effect::Talks,
            // What a server says of its own tools is not believed.
            Self::Edit(_) | Self::Write { .. } | Self::Bash(_) | Self::SaveMemory { .. } | Self::Mcp => {
                Effect::Changes
            }
        }
    }

    pub fn act(&self, name: &str, places: &Places) -> Act {
        match self {
            Self::Bash(bash) if !bash.command.is_empty() => Act::Command(bash.command.clone()),
            Self::Edit(Edit { path, .. }) | Self::Write { path, .. } => Act::Write(places.named(path)),
            Self::Read { path, .. } => Act::Read(places.named(path)),
            Self::Grep(Grep { path, .. }) | Self::Glob { path, .. } => {
                Act::Read(places.named(path.as_deref().unwrap_or(".")))
            }
            _ => Act::Tool(name.into()),
        }
    }
}

/// Some models send the whole object as a string.
fn arguments_of(call: &Call) -> Result<Map<String, Value>, serde_json::Error> {
    match serde_json::from_str(&call.arguments)? {
        Value::String(inner) => serde_json::from_str(&inner),
        Value::Null => Ok(Map::new()),
        other => serde_json::from_value(other),
    }
}

fn rename(fields: &mut Map<String, Value>) {
    fields.retain(|_, value| !value.is_null());
    for (other, own) in OTHER_NAMES {
        if let Some(value) = fields.remove(other) {
            fields.entry(own).or_insert(value);
        }
    }
}

/// Mends what is plainly meant: another name for a field, a null, or a value in quotes.
fn mended(mut fields: Map<String, Value>, schema: &Value) -> Value {
    rename(&mut fields);
    for (name, value) in fields.iter_mut().filter(|(name, _)| schema["properties"][*name]["type"] != "string")
    {
        let meant = value.as_str().and_then(|text| serde_json::from_str(text).ok());
        let whole = value
            .as_f64()
            .filter(|it| it.fract() == 0.0 && *it >= 0.0 && schema["properties"][name]["type"] == "integer");
        *value = meant.or(whole.map(|it| json!(it as u64))).unwrap_or(value.take());
    }
    fields.into()
}

/// `Err` is for the model.
pub(crate) fn parse(call: &Call, offered: &[ToolSpec]) -> Result<Tool, String> {
    let spec = offered.iter().find(|it| it.name == call.name).ok_or_else(|| {
        format!(
            "There is no tool `{}`. You have: {}.",
            call.name,
            offered.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ")
        )
    })?;
    let wrong = |error: serde_json::Error| {
        format!("{} was not run, since its arguments are wrong: {error}. It takes {}", spec.name, spec.schema)
    };
    let fields = arguments_of(call).map_err(wrong)?;
    match spec.name.starts_with("mcp__") {
        true => Ok(Tool::Mcp),
        false => serde_json::from_value(json!({&spec.name: mended(fields, &spec.schema)})).map_err(wrong),
    }
}

pub(crate) fn view(call: &Call, places: &Places) -> CallView {
    let mut fields = arguments_of(call).unwrap_or_default();
    // A hook that checks `path` must see it under that name.
    if !call.name.starts_with("mcp__") {
        rename(&mut fields);
    }
    let input = Value::from(fields);
    let field = |name: &str| {
        let value = input.get(name)?;
        Some(value.as_str().map_or_else(
            || format!("{name} {value}"),
            |text| if name == "path" { places.shown(&places.named(text)) } else { text.into() },
        ))
    };
    // A permission prompt shows this, so it must be the field that counts.
    let subject = match call.name.as_str() {
        name if name.starts_with("mcp__") => Some(input.to_string()),
        "Read" | "Edit" | "Write" => field("path"),
        "WebFetch" => field("url"),
        "SaveMemory" => field("title"),
        "Task" => {
            Some(format!("{}: {}", field("kind").unwrap_or_default(), field("prompt").unwrap_or_default()))
        }
        _ => SUBJECTS.iter().find_map(|name| field(name).filter(|it| !it.is_empty())),
    };
    CallView { id: call.id.clone(), name: call.name.clone(), subject: subject.unwrap_or_default(), input }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(name: &str, arguments: &str) -> String {
        format!(
            "{:?}",
            parse(&Call { id: "a".into(), name: name.into(), arguments: arguments.into() }, &specs())
        )
    }

    #[test]
    fn what_is_plainly_meant_is_taken_and_the_rest_is_explained() {
        assert_eq!(specs().len(), 15);
        for (name, arguments, expected) in [
            (
                "Read",
                r#"{"file_path": "7", "offset": "3", "limit": 5.0, "extra": 1}"#,
                r#"path: "7", offset: Some(3), limit: Some(5)"#,
            ),
            ("Read", r#""{\"path\": \"a\", \"limit\": null}""#, "limit: None"),
            (
                "TodoWrite",
                r#"{"todos": "[{\"content\": \"a\", \"status\": \"pending\"}]"}"#,
                "status: Pending",
            ),
            ("Read", r#"{"path": "a"#, "EOF while parsing"),
            ("Edit", r#"{"path": "a"}"#, "missing field `old_string`"),
            ("read", "{}", "You have: Read, Edit"),
        ] {
            assert!(parsed(name, arguments).contains(expected), "{}", parsed(name, arguments));
        }
    }
}
