//! What happened to an agent, as the event log stores it.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::guard::Decision;
use crate::{AgentId, ErrorKind, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// A process of the CLI began: the first, or one after a crash.
    Started {
        cli: String,
        pid: u32,
        resumed: bool,
    },
    State {
        state: State,
        error: Option<ErrorKind>,
        why: String,
    },
    /// The CLI took Aye's answer to a dialog.
    Answered {
        dialog: String,
        pick: String,
    },
    /// An act of the agent was let through or refused.
    Decided(Decision),
    /// The CLI took a prompt from Aye.
    Prompted {
        bytes: usize,
    },
    /// A message will never reach the agent. `file` holds its text.
    Undelivered {
        reason: String,
        file: Option<PathBuf>,
    },
    /// A person's draft was taken out of the input box for a forced message, to be put back after it.
    DraftSetAside {
        text: String,
    },
    /// What people are notified of.
    Notice {
        occasion: Occasion,
        message: String,
    },
    TurnEnded {
        error: Option<ErrorKind>,
    },
    /// A round of a loop began, or ended with this outcome.
    Round {
        round: u32,
        outcome: Option<String>,
    },
    /// What a loop or a wait for a limit has to say.
    Progress {
        message: String,
    },
    Setting {
        key: String,
        value: String,
    },
    /// The CLI's own id for the conversation.
    Conversation {
        id: String,
    },
    Paused {
        paused: bool,
    },
    Crashed {
        status: i32,
        restart_in_ms: u64,
    },
    /// The terminal went away, and the agent carries on.
    Detached,
    Warning {
        message: String,
    },
    Exited {
        status: i32,
        reason: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    NeedsInput,
    Finished,
    Limited,
    Failed,
    Undelivered,
    /// The guard refused an act with no person asked.
    Refused,
}

/// One line of an event log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamped {
    pub version: u32,
    pub at: Timestamp,
    pub agent: AgentId,
    pub name: Option<String>,
    #[serde(flatten)]
    pub event: Event,
}

impl Stamped {
    pub const VERSION: u32 = 1;

    pub fn new(at: Timestamp, agent: AgentId, name: Option<String>, event: Event) -> Self {
        Self { version: Self::VERSION, at, agent, name, event }
    }
}
