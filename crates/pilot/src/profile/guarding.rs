//! The part of a profile that says how the guard sees a CLI's acts, and what the sandbox leaves it.

use std::collections::BTreeMap;

use std::time::Duration;

use aye_proto::duration;

use serde::Deserialize;
use serde_json::Value;

use super::Pattern;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Guard {
    /// Its hook is asked before every command, and no command runs if that hook fails.
    pub sees_all: bool,
    pub hook_off: Off,
    /// JSON pointers into what the hook is told.
    pub tool: String,
    pub folder: String,
    /// What the hook prints to refuse, for a CLI that hides stderr from its model. `{reason}` is a JSON string.
    pub refusal: Option<String>,
    /// The hook refuses after this long, for a CLI that would stop waiting and run the tool. Zero is no limit.
    #[serde(deserialize_with = "duration::deserialize")]
    pub patience: Duration,
    #[serde(rename = "field")]
    pub fields: Vec<Field>,
    #[serde(rename = "shown")]
    pub shown: Vec<Shown>,
    /// A dialog begins with the transcript's entry above it, which names the act.
    pub headed: bool,
    /// Matches a dialog that shows only a part of its command.
    pub cut: Option<Pattern>,
    /// The keys that say no, where the option for that would ask for more.
    pub refuse: Option<String>,
    /// Folders in which the CLI's tools keep its plans and notes.
    pub notes: Vec<String>,
}

/// The ways in which a person turns something off.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Off {
    /// Matches a flag with its values, joined by spaces.
    pub flag: Option<Pattern>,
    #[serde(rename = "setting")]
    pub settings: Vec<Setting>,
}

/// A value in a JSON or TOML file. A relative file is looked for in the project.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub files: Vec<String>,
    pub at: String,
    pub is: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActKind {
    Command,
    Write,
    Read,
    /// Text with lines such as `*** Update File: PATH`.
    Patch,
    Tool,
}

/// Where the hook is told what a tool will do.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub id: String,
    pub tool: Pattern,
    pub kind: ActKind,
    pub at: String,
    /// Where the call may name a folder of its own to run in.
    pub folder: Option<String>,
    #[serde(default)]
    pub optional: bool,
}

/// Where a permission dialog shows it. The first rule that matches counts.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shown {
    pub id: String,
    pub kind: ActKind,
    /// Its first group is the command or the path, in the rows above the options.
    pub pattern: Pattern,
    /// The text between one path and the next.
    pub between: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// What stays writable. A path that ends in `/` is made if it is missing: always for the CLI's own
    /// state, and for a cache if its program is installed.
    pub state: Vec<String>,
    /// By the program that uses them.
    pub caches: BTreeMap<String, Vec<String>>,
    /// For a CLI that asks before a command leaves a sandbox of its own. That cannot work inside Aye's, so a
    /// confined CLI gets these arguments to do without it.
    pub args: Vec<String>,
    pub own_off: Off,
    /// It puts its own commands into Aye's sandbox, unless that is turned off.
    pub is_built_in: bool,
}
