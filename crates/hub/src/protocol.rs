//! The JSON messages of `/agent` and `/dashboard`. docs/hub-api.md describes them.

use std::collections::BTreeMap;
use std::time::Duration;

use aye_proto::wire::Held;
use aye_proto::{AgentId, Ending, Record, Size};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const VERSION: u32 = 1;
pub const MAX_REQUEST: usize = 2 << 20;
pub const MAX_REPORT: usize = 16 << 20;
/// What is stored of one message, which must fit into one of NATS.
pub const MAX_FACT: usize = 900 << 10;
/// The hub pings this often, and either side gives up on a peer that is silent for three times as long.
pub const BEAT: Duration = Duration::from_secs(15);
pub const SILENCE: Duration = Duration::from_secs(45);
/// A terminal that is not renewed for this long is closed, in case its hub was killed.
pub const LEASE: Duration = Duration::from_secs(12);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agent {
    #[serde(flatten)]
    pub record: Record,
    #[serde(default)]
    pub options: Vec<String>,
    pub held: Option<Held>,
    /// Names what it asks, so that a late answer cannot go to the next question.
    pub asking: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Info {
    pub accepts_launches: bool,
    pub clis: Vec<String>,
    pub projects: Vec<Project>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub root: String,
    /// It differs after each change of the task list.
    pub revision: u64,
    pub asks: Vec<Ask>,
}

/// A task that waits for a person's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub id: String,
    pub summary: String,
    pub question: Option<String>,
    pub options: Vec<String>,
    pub link: Option<String>,
}

/// From a machine.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Up {
    Hello {
        version: u32,
        name: String,
    },
    Info(Info),
    /// New or changed ones. With `only`, the machine has no others than those.
    Agents {
        agents: Vec<Agent>,
        only: Option<Vec<AgentId>>,
    },
    Events {
        events: Vec<Value>,
    },
    Reply {
        id: String,
        #[serde(flatten)]
        reply: Reply,
    },
    Terminal {
        stream: String,
        /// Counts from 0, so that a gap shows.
        number: u64,
        #[serde(flatten)]
        output: Output,
    },
}

/// To a machine.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Down {
    /// `cursor` is the key of the last event that is stored. `token` is the machine's own, if it came without.
    Welcome { name: String, cursor: Option<String>, token: Option<String> },
    /// It must not dial again.
    Refused { why: String },
    /// An order is carried out once for each `key`.
    Order { id: String, key: Option<String>, agent: Option<AgentId>, order: Order },
    Terminal {
        stream: String,
        #[serde(flatten)]
        input: Input,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// As in HTTP.
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub fn ok(body: Value) -> Self {
        Self { status: 200, body }
    }

    pub fn error(status: u16, why: impl ToString) -> Self {
        Self { status, body: json!({"error": why.to_string()}) }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Input {
    /// With no `size`, the terminal takes the agent's.
    Watch {
        agent: String,
        size: Option<Size>,
        #[serde(default)]
        typing: bool,
    },
    /// In Base64.
    Keys {
        data: String,
    },
    Resize {
        size: Size,
    },
    Renew,
    Close,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Output {
    /// In Base64.
    Data {
        data: String,
    },
    Size {
        size: Size,
    },
    /// The escape codes that would put a real terminal back as it was.
    Undo {
        codes: String,
    },
    Detached,
    Ended {
        ending: Ending,
    },
    /// Watching again may work.
    Lost {
        why: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case", deny_unknown_fields)]
pub enum Order {
    Send {
        text: String,
        #[serde(default)]
        now: bool,
        #[serde(default)]
        force: bool,
        /// For how many seconds to wait for the agent's reply.
        wait: Option<u32>,
    },
    Press {
        keys: String,
        asking: Option<String>,
    },
    Approve {
        option: Option<String>,
        asking: Option<String>,
    },
    Deny {
        asking: Option<String>,
    },
    Stop {},
    Restart {},
    Set {
        changes: BTreeMap<String, String>,
    },
    Settings {},
    Text {
        lines: Option<u32>,
        after: Option<u64>,
    },
    Report {},
    Diff {
        turn: Option<u32>,
    },

    Tasks {
        root: String,
    },
    Task {
        root: String,
        action: TaskAction,
        id: Option<String>,
        text: Option<String>,
    },
    Folders {
        path: Option<String>,
    },
    Launch(Launch),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskAction {
    New,
    Answer,
    Approve,
    Transition,
    Cancel,
    Reopen,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    pub cli: String,
    pub folder: String,
    #[serde(default)]
    pub prompt: String,
    pub name: Option<String>,
    #[serde(default)]
    pub worktree: bool,
    #[serde(default)]
    pub sandbox: bool,
    /// Options of `ay loop` by name, which make it a loop.
    #[serde(rename = "loop")]
    pub looping: Option<BTreeMap<String, String>>,
}

impl Order {
    pub fn only_reads(&self) -> bool {
        use Order::*;
        matches!(self, Settings {} | Text { .. } | Report {} | Diff { .. } | Tasks { .. } | Folders { .. })
    }

    pub fn is_for_an_agent(&self) -> bool {
        !matches!(self, Self::Tasks { .. } | Self::Task { .. } | Self::Folders { .. } | Self::Launch(_))
    }

    pub fn patience(&self) -> Duration {
        let waits = if let Self::Send { wait: Some(seconds), .. } = self { *seconds } else { 0 };
        Duration::from_secs(90 + u64::from(waits))
    }
}

/// The same event has the same key, however often it is sent.
pub fn key_of(event: &Value) -> String {
    aye_proto::digest(event.to_string())[..32].into()
}
