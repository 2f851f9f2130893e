//! What is known of an agent without asking its holder.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AgentId, ErrorKind, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub id: AgentId,
    pub name: Option<String>,
    pub cli: String,
    /// The CLI's latest process.
    pub pid: Option<u32>,
    pub holder_pid: u32,
    pub cwd: String,
    pub state: State,
    pub state_since: Timestamp,
    pub error: Option<ErrorKind>,
    pub why: String,
    /// What the menu asks, if one waits for a person.
    pub question: Option<String>,
    /// The start of the first prompt.
    pub prompt: Option<String>,
    pub started_at: Timestamp,
    pub parent: Option<AgentId>,
    /// The CLI's own id for the conversation, once it has turns.
    pub conversation: Option<String>,
    pub has_turns: bool,
    pub read_only: bool,
    /// The guard and the sandbox that are in force, in words.
    pub protection: String,
    pub confined: bool,
    /// Messages that wait to be delivered.
    pub queued: usize,
    /// For a loop: the round that runs or else the last, how many there are to be, and what it is doing.
    pub round: Option<u32>,
    pub loops: Option<u32>,
    pub doing: Option<String>,
    pub pipe: Option<PathBuf>,
    pub branch: Option<String>,
    /// `None` while it lives, and if its holder was killed.
    pub exit_status: Option<i32>,
}

impl Record {
    pub const VERSION: u32 = 1;

    pub fn is_alive(&self) -> bool {
        self.state != State::Exited
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| own.to_lowercase() == name.to_lowercase())
    }

    /// What a person knows it by.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(self.id.as_str())
    }
}
