//! What an agent is doing, and how a run ends.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Busy,
    /// The turn is over, but a shell that it started still runs.
    Background,
    Idle,
    /// A dialog is open, and Aye will answer it.
    Dialog,
    /// Only a person can move the agent on.
    NeedsInput,
    Limited,
    /// The last turn ended in an error.
    Failed,
    Exited,
}

impl State {
    /// The agent shows its input box and runs no turn.
    pub fn is_at_rest(self) -> bool {
        matches!(self, Self::Idle | Self::Background | Self::Limited | Self::Failed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// An allowance is used up and returns by itself.
    Limit,
    /// Someone must pay or raise a cap.
    Credits,
    Overloaded,
    Auth,
    /// The conversation is too long.
    Context,
    Other,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Aye's own exit statuses.
pub mod status {
    pub const DONE: i32 = 0;
    pub const FAILED: i32 = 1;
    pub const USAGE: i32 = 2;
    pub const NEEDS_PERSON: i32 = 3;
    pub const OUT_OF_TIME: i32 = 4;
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// The number that a shell would put in `$?`.
    pub fn status(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(formatter, "exited with status {code}"),
            Self::Signal(signal) => write!(formatter, "was killed by signal {signal}"),
        }
    }
}

/// The end of a run: the exit status of `ay`, and what it says on stderr.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub status: i32,
    pub reason: Option<String>,
}

impl Ending {
    pub fn quiet(status: i32) -> Self {
        Self { status, reason: None }
    }

    pub fn because(status: i32, reason: impl Into<String>) -> Self {
        Self { status, reason: Some(reason.into()) }
    }
}
