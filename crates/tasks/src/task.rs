//! A task as it is stored.

use std::fmt;
use std::str::FromStr;

use aye_proto::{AgentId, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Kind, Stage, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TaskId(pub u32);

impl FromStr for TaskId {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.strip_prefix(['T', 't']).unwrap_or(text).parse();
        number.map(Self).map_err(|_| "a task's id is T and a number, such as T4".into())
    }
}

impl TryFrom<String> for TaskId {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<TaskId> for String {
    fn from(id: TaskId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "T{}", self.0)
    }
}

/// An agent, or anyone else by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Party {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentId>,
}

impl Party {
    pub fn named(name: &str) -> Self {
        Self { name: name.trim().into(), agent: None }
    }

    /// Whoever runs a command from outside every agent.
    pub fn person() -> Self {
        Self::named("human")
    }

    /// A name can pass to a later agent, so ids decide where both have one.
    pub fn is(&self, other: &Self) -> bool {
        match (&self.agent, &other.agent) {
            (Some(own), Some(theirs)) => own == theirs,
            _ => self.name.to_lowercase() == other.name.to_lowercase(),
        }
    }
}

impl From<&Record> for Party {
    fn from(agent: &Record) -> Self {
        Self { name: agent.label().into(), agent: Some(agent.id.clone()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Block {
    BlockedByTask {
        task_id: TaskId,
    },
    BlockedByExternal {
        signal: String,
    },
    BlockedByHuman {
        who: String,
        question: Option<String>,
        options: Vec<String>,
        action_link: Option<String>,
    },
    WaitingOnAgent {
        on: Party,
    },
    WaitingOnAnswer {
        on: Party,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub gate: String,
    pub passed_at: Timestamp,
    pub validator: String,
    pub note: Option<String>,
    pub link: Option<String>,
    pub acceptance_criteria_at_approval: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub id: TaskId,
    /// Counts its changes.
    pub revision: u32,
    pub kind: Kind,
    pub stage: Stage,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub criteria: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Party>,
    /// Its owner was found to have exited. It keeps its stage for the next one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub orphaned: bool,
    /// All who have owned it or handed in its work. None of them can approve it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Party>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub block: Option<Block>,
    /// The command that decides its gate, in place of an approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// The gate that is open now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Task {
    pub const ORPHANED: &str = "orphaned";

    pub fn is_closed(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::Cancelled)
    }

    pub fn state(&self) -> &'static str {
        if self.orphaned { Self::ORPHANED } else { self.stage.name() }
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.kind.steps().iter().copied().filter(|step| step.from == self.stage)
    }

    /// The tasks that it waits for, closed ones too.
    pub fn blockers(&self) -> impl Iterator<Item = TaskId> {
        let by_block = match self.block {
            Some(Block::BlockedByTask { task_id }) => Some(task_id),
            _ => None,
        };
        self.dependencies.iter().copied().chain(by_block.filter(|id| !self.dependencies.contains(id)))
    }

    pub fn awaited(&self) -> Option<&Party> {
        match &self.block {
            Some(Block::WaitingOnAgent { on } | Block::WaitingOnAnswer { on }) => Some(on),
            _ => None,
        }
    }

    pub(crate) fn count_as_worker(&mut self, party: &Party) {
        if !self.workers.contains(party) {
            self.workers.push(party.clone());
        }
    }
}
