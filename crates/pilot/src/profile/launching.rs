//! The part of a profile that says how to start a CLI and give it a prompt.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use aye_proto::duration;
use serde::Deserialize;

use super::Pattern;

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a variable must be text, `false` to remove it, or `true` to inherit it")]
pub enum Variable {
    Text(String),
    Inherit(bool),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Args {
    pub always: Vec<String>,
    pub skip_permissions: Vec<String>,
    /// Matches any other argument that has the effect of `skip_permissions`.
    pub skips_permissions: Option<Pattern>,
    pub skip_as_root_env: BTreeMap<String, String>,
    /// What `--team` adds, with `{program}` and `{variables}`.
    pub team: Vec<String>,
    /// Flags with no value, with exactly one, and with many.
    pub switches: Vec<String>,
    pub values: Vec<String>,
    pub lists: Vec<String>,
    /// Flags whose value is the prompt.
    pub prompt: Vec<String>,
    /// Flags whose value is the working folder.
    pub folder: Vec<String>,
    /// Flags whose values are more folders to work in.
    pub opens: Vec<String>,
    /// Flags that Aye has too, with the values that make them the CLI's.
    pub shared: BTreeMap<String, Vec<String>>,
    /// Subcommands that open the usual interface.
    pub subcommands: Vec<String>,
    /// Flags and subcommands that do not, and so run with no autopilot.
    pub direct: Vec<String>,
    /// Those of them that run the model and its tools.
    pub works: Vec<String>,
    /// Flags whose value is never written to disk, whatever it looks like.
    pub secret: Vec<String>,
    /// The flags that choose the model. Aye uses the first.
    pub model: Vec<String>,
    /// Matches the screen after the CLI has refused its arguments, which a restart cannot cure.
    pub refused: Option<Pattern>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prompt {
    /// Passes the prompt as an argument instead of typing it, if it has more bytes than `typed_up_to`.
    pub args: Vec<String>,
    pub typed_up_to: usize,
    /// How long a new process must show its input box before anything is typed.
    #[serde(deserialize_with = "duration::deserialize")]
    pub settle: Duration,
    #[serde(deserialize_with = "duration::deserialize")]
    pub enter_gap: Duration,
    /// Pastes each line by itself, in pieces of at most this many characters.
    pub paste_limit: Option<NonZeroUsize>,
    /// A line feed outside a bracketed paste does not submit.
    pub bare_newlines: bool,
    /// Matches a prompt whose start the CLI would act on, as on `!`. It gets `escape`, or a space, before it.
    pub special_start: Option<Pattern>,
    pub escape: Option<String>,
    /// Matches a last word that would take the Enter, as by opening a completion list. It gets a space after it.
    pub special_end: Option<Pattern>,
    /// The key that puts a draft away until the next prompt has been sent.
    pub stash: Option<String>,
    /// Matches the commands that only empty the conversation, and so have no result.
    pub clears: Option<Pattern>,
    pub exit: Option<String>,
    /// The commands that empty the conversation, and that shorten it.
    #[serde(deserialize_with = "super::looping::unless_empty")]
    pub clear: Option<String>,
    pub compact: Option<String>,
    /// The keys that stop a turn.
    pub interrupt: String,
    /// In a loop with no delay, Enter may follow a paste as soon as that shows.
    pub is_quick: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Conversation {
    pub new: Vec<String>,
    pub resume: Vec<String>,
    /// Flags by which a person picks the conversation.
    pub chosen_by: Vec<String>,
    /// Flags that a resumed launch leaves out.
    pub first_launch_only: Vec<String>,
    pub id: Option<Pattern>,
    /// Matches the screen after a resume of a conversation that was never saved.
    pub missing: Option<Pattern>,
    /// Matches a command that leaves the conversation, for a CLI that does not name the next one.
    pub left_by: Option<Pattern>,
    /// Keeps an agent that was read-only so after a restart.
    pub read_only: FlagChange,
    pub pid_file: Option<PidFile>,
    pub open_file: Option<OpenFile>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlagChange {
    pub add: Vec<String>,
    pub remove: Vec<String>,
}

/// A JSON file that the CLI keeps for each of its processes.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PidFile {
    pub path: String,
    pub field: String,
}

/// A file that the CLI holds open, with the id in its name.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OpenFile {
    pub name: Pattern,
    /// Matches the start of a file that is not the main conversation's.
    pub unless: Pattern,
}

/// What decides who pays.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Account {
    pub variables: Vec<String>,
    /// JSON pointers into each JSON or TOML file.
    pub files: BTreeMap<String, Vec<String>>,
    /// The variables that hold a key which is billed by use, and those of them that outrank a subscription.
    pub keys: Vec<String>,
    pub overriding: Vec<String>,
    /// The variables, and the pointers into `files`, that show a subscription.
    pub subscription: Vec<String>,
}

/// A file or folder by which a repository makes the CLI run programs, once it is trusted.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrustFile {
    pub path: String,
    /// Dotted keys of a JSON or TOML file. With none, any content counts.
    #[serde(default)]
    pub keys: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    /// The first route that would displace nothing of the person's is taken.
    #[serde(rename = "route")]
    pub routes: Vec<Route>,
    /// For a CLI where the guard's hook is apart from the routes, and goes with any or none of them.
    pub gate: Option<Gate>,
    pub files: BTreeMap<String, String>,
    /// JSON pointers into what a hook is told.
    pub event: String,
    pub id: Option<String>,
    pub reply: Option<String>,
    pub error: Option<String>,
    pub ignore: BTreeMap<String, Pattern>,
    pub events: BTreeMap<String, HookMeaning>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    pub args: Vec<String>,
    /// Texts whose SHA-256 fills `{sha256:NAME}`, for a CLI that trusts a hook by its hash.
    pub hashed: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookMeaning {
    /// It only names the conversation.
    Session,
    Prompt,
    Stop,
    Failure,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    pub id: String,
    pub unless_flag: Option<String>,
    pub unless_file: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Built-in scripts to write beside the hook files.
    pub scripts: Vec<String>,
    /// It has the guard asked before each tool.
    pub gates: bool,

    pub replaces: Option<Replaced>,
}

impl Route {
    /// The name and the text of each of its scripts.
    pub fn scripts(&self) -> impl Iterator<Item = (&str, &str)> {
        let built_in = [("pi.js", include_str!("../../../../profiles/pi.js"))];
        built_in.into_iter().filter(|(name, _)| self.scripts.iter().any(|wanted| wanted == name))
    }
}

/// Where to find the person's own command that a route displaces: a list of words in TOML.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Replaced {
    pub key: String,
    /// Flags that take `key=value`.
    pub flags: Vec<String>,
    /// Flags that name the `{layer}` in `files`.
    pub layer_flags: Vec<String>,
    /// The first that has the key counts.
    pub files: Vec<String>,
}
