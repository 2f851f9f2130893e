//! What a client asks a new holder to run.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::AgentId;
use crate::plan::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

impl Size {
    /// Bounds the emulator's memory. An 8K screen with a tiny font stays below it.
    pub const MAX: Self = Self { columns: 2000, rows: 1000 };

    /// The nearest size that can be emulated. A wide character needs two columns.
    pub fn clamped(self) -> Self {
        Self { columns: self.columns.clamp(2, Self::MAX.columns), rows: self.rows.clamp(1, Self::MAX.rows) }
    }
}

/// The person's choices about how far Aye goes by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    pub exit_on_idle: Option<Duration>,
    pub bg_wait: Duration,
    /// How far off the end of a limit may be, for an agent that nobody watches.
    pub max_wait: Duration,
    /// How long an agent may sit idle after its terminal has closed.
    pub detached_idle: Duration,
    /// How long a dialog that the CLI calls dangerous is left to a person.
    pub dangerous_wait: Duration,
    pub guard: bool,
    /// How long an act that the guard holds is left to a person.
    pub guard_wait: Duration,
    /// Save the working tree before each turn.
    pub snapshots: bool,
    /// The control character that pauses the answering.
    pub pause_key: Option<u8>,
    pub restart: bool,
    /// Trust the folder even if it ships hooks.
    pub trust: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub id: AgentId,
    pub name: Option<String>,
    /// The agent that started this one.
    pub parent: Option<AgentId>,
    /// The name of the profile.
    pub cli: String,
    /// The program and the arguments that belong to its launcher.
    pub command: Vec<String>,
    /// The wrapper that `command` came from, as the person wrote it.
    pub launcher: Option<String>,
    /// The CLI's own arguments, as the person gave them, with the flag that `-y` stands for.
    pub args: Vec<String>,
    pub prompt: Option<String>,
    pub hooks: bool,
    /// The CLI gets `ay mcp` as a server.
    #[serde(default)]
    pub team: bool,
    pub proxy: Option<String>,
    pub policy: Policy,
    pub sandbox: Sandbox,
    /// The variables of a client in a sandbox, which the holder does not inherit.
    pub variables: Vec<(String, String)>,
    pub notify: Notify,
    pub log_file: Option<PathBuf>,
    pub event_log: Option<PathBuf>,
    pub record: Option<PathBuf>,
    pub worktree: Option<Worktree>,
    /// Makes it a loop.
    pub plan: Option<Box<Plan>>,
    /// Set when an agent that had ended is brought back.
    pub comeback: Option<Comeback>,
}

/// What the person asks of the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    /// `None` turns it on only if the guard cannot see every command.
    pub wanted: Option<bool>,
    pub allow_write: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comeback {
    pub conversation: Option<String>,
    pub read_only: bool,
    /// The prompt that it was first given, to know it by. It is not sent again.
    pub prompt: Option<String>,
}

/// How people are told that an agent needs them, has finished or is limited.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notify {
    pub terminal: bool,
    pub desktop: bool,
    /// A shell command that gets the event as JSON.
    pub command: Option<String>,
}

/// A git worktree that Aye made for one agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
    /// Aye made the branch too.
    pub owns_branch: bool,
    /// The checkout that it was made from, and the ignored files that were copied from there.
    pub origin: PathBuf,
    pub copied: Vec<PathBuf>,
    /// Git runs within these bounds, since a confined agent could have given it hooks.
    #[serde(skip)]
    pub writable: Option<Vec<PathBuf>>,
}
