//! The part of a profile that says how a CLI runs headless, and what it tells of its spending.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Pattern;

/// With `""` a profile takes back a text that it inherits.
pub(super) fn unless_empty<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Ok(Some(String::deserialize(from)?).filter(|text| !text.is_empty()))
}

/// JSON pointers, and what the values there must match.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct When(pub(super) BTreeMap<String, Pattern>);

impl When {
    pub fn holds(&self, value: &Value) -> bool {
        self.0.iter().all(|(pointer, pattern)| match value.pointer(pointer) {
            Some(Value::String(text)) => pattern.is_match(text),
            other => pattern.is_match(&other.unwrap_or(&Value::Null).to_string()),
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Headless {
    /// They come first. The word `{cwd}` stands for the working folder.
    pub args: Vec<String>,
    /// They come last, with `{prompt}`. Without them the prompt goes to stdin.
    pub prompt: Vec<String>,
    /// Flags by which a person chooses the permissions. With none of them, `args.skip_permissions` is added.
    pub permissions: Vec<String>,
    /// The same holds in a loop with the interface, since Aye answers none of its permission dialogs.
    pub skips_in_any_loop: bool,
    /// Arguments that stop a call at `{cost}` dollars.
    pub cap: Vec<String>,
    /// With none, its output is plain text and only its exit status tells of a failure.
    #[serde(rename = "event")]
    pub events: Vec<EventRule>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventRule {
    pub id: String,
    pub means: EventMeaning,
    pub when: When,
    /// A list, to each item of which `at` applies.
    pub each: Option<String>,
    /// The pointers whose values make its text.
    #[serde(default)]
    pub at: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventMeaning {
    /// A whole message of the agent's, or more of the last one.
    Say,
    Delta,
    Tool,
    /// The CLI did not permit a tool. A call fails if that befell all of its tools.
    Denied,
    Note,
    Done,
    Failed,
    /// A limit ends at this many seconds after 1970.
    Reset,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Meter {
    /// Where the guard's hook is told of a JSON Lines file in which the CLI notes its spending.
    pub ledger: Option<String>,
    /// What fills `{meter}` in the hook files of a loop.
    pub hook: String,
    #[serde(rename = "rule")]
    pub rules: Vec<MeterRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Hook,
    Ledger,
    Stream,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MeterRule {
    pub id: String,
    pub from: Source,
    #[serde(default)]
    pub when: When,
    #[serde(default, deserialize_with = "unless_empty")]
    pub cost: Option<String>,
    /// They are added up.
    #[serde(default)]
    pub tokens: Vec<String>,
    /// The figures are running totals for as long as the value here stays the same.
    pub per: Option<String>,
    #[serde(default)]
    pub windows: Vec<UsageWindow>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsageWindow {
    pub used: String,
    /// The value of `used` when all is used.
    pub of: f64,
    pub resets_at: String,
}
