//! What passes between the agent and whatever shows it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use aye_llm::{Delta, Image, Outcome, Usage};
use aye_proto::status;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::Fault;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all = "UPPERCASE")]
pub enum Mode {
    /// It asks before a change.
    #[default]
    Normal,
    /// It asks only for what the guard holds.
    Auto,
    /// It changes nothing.
    Plan,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Normal, Self::Auto, Self::Plan];
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|mode| mode.to_string().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| format!("`{text}` is no mode; choose NORMAL, AUTO or PLAN"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TodoState {
    Pending,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: TodoState,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CallView {
    pub id: String,
    pub name: String,
    /// The path, the command or whatever else it is about.
    pub subject: String,
    pub input: Value,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub session: String,
    pub provider: String,
    pub model: String,
    /// In tokens. It is 0 until the model is known.
    pub window: u64,
    pub context: u64,
    pub spent: Usage,
    /// Some of what was spent has no price.
    pub has_unpriced: bool,
    pub jobs: usize,
}

#[derive(Clone, Debug)]
pub struct Permission {
    pub call: CallView,
    pub diff: Option<String>,
    /// Why it is asked whatever the mode.
    pub warning: Option<String>,
    /// The rule that an `Always` saves.
    pub always: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Question {
    Permission(Permission),
    /// `Yes` carries it out in NORMAL, and `Always` in AUTO.
    Plan {
        call: CallView,
        text: String,
        path: PathBuf,
    },
    /// Each option has a label and a description.
    Choice {
        call: CallView,
        question: String,
        options: Vec<(String, String)>,
        is_multiple: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Yes,
    Always,
    /// With no reason, the turn ends.
    No(String),
    Chosen(Vec<String>),
}

#[derive(Debug)]
pub enum Event {
    Prompted(String),
    Delta(Delta),
    /// The reply is whole, and this is its text.
    Replied(String),
    /// What has come of the reply is void.
    Retry {
        why: String,
        wait: Duration,
        attempt: u32,
    },
    Called(CallView),
    /// The last lines of a command, or a subagent's last step.
    Progress {
        id: String,
        text: String,
    },
    Finished {
        id: String,
        outcome: Outcome,
        diff: Option<String>,
    },
    Todos(Vec<Todo>),
    Mode(Mode),
    Spent(Usage),
    Status(Status),
    /// Something other than the model's reply takes time. Empty when that is over.
    Doing(&'static str),
    Note(String),
    /// Dropping the sender is a no.
    Ask(Question, oneshot::Sender<Answer>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Done,
    Interrupted,
    /// Something was refused that only a person could have allowed.
    Refused(String),
    OutOfTurns(u32),
    OutOfMoney(f64),
    Failed(Fault),
}

impl From<Fault> for Ending {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl Ending {
    pub fn status(&self) -> i32 {
        match self {
            Self::Done => status::DONE,
            Self::Interrupted => 130,
            Self::Refused(_) => status::NEEDS_PERSON,
            Self::OutOfTurns(_) | Self::OutOfMoney(_) => status::OUT_OF_TIME,
            Self::Failed(fault) if fault.is_usage => status::USAGE,
            Self::Failed(_) => status::FAILED,
        }
    }

    /// `None` if all went well.
    pub fn problem(&self) -> Option<String> {
        Some(match self {
            Self::Done => return None,
            Self::Interrupted => "it was interrupted".into(),
            Self::Refused(what) => format!("a person is needed to allow {what}"),
            Self::OutOfTurns(count) => {
                format!("it stopped unfinished, after the {count} requests that --max-turns allows")
            }
            Self::OutOfMoney(cap) => format!("it stopped unfinished, at the ${cap} that --max-cost allows"),
            Self::Failed(fault) => fault.message.clone(),
        })
    }
}

/// What came of one prompt.
#[derive(Clone, Debug)]
pub struct Turn {
    pub ending: Ending,
    /// The last thing that the model said.
    pub reply: String,
    pub requests: u32,
}
