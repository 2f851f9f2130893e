//! What the guard is asked, what it knows, and what it answers.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One thing that an agent is about to do. A relative path starts at the agent's folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// A line for the shell.
    Command(String),
    /// A tool makes, edits or replaces a file.
    Write(PathBuf),
    Delete(PathBuf),
    Read(PathBuf),
    /// Any other tool, by its name.
    Tool(String),
    /// What could be seen of an act that was cut short.
    Partial(String),
}

impl fmt::Display for Act {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command(text) | Self::Partial(text) => formatter.write_str(text),
            Self::Write(path) => write!(formatter, "write {}", path.display()),
            Self::Delete(path) => write!(formatter, "delete {}", path.display()),
            Self::Read(path) => write!(formatter, "read {}", path.display()),
            Self::Tool(name) => write!(formatter, "use {name}"),
        }
    }
}

/// The person's own rules, such as `Bash(rm:*)`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
}

/// Where an agent works. Every path is absolute, with its links resolved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ground {
    /// The root of the repository, or else the agent's folder. `None` if that is the home folder or above it.
    pub project: Option<PathBuf>,
    pub home: PathBuf,
    pub aye_home: PathBuf,
    /// The first is `$TMPDIR`.
    pub temporary: Vec<PathBuf>,
    /// What the person has opened for writing, and the CLI's own notes and plans.
    pub opened: Vec<PathBuf>,
    pub rules: Rules,
}

/// From the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Allow,
    /// Only a person can let it through.
    Hold,
    /// A deny rule forbids it, so nobody is asked.
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub ruling: Ruling,
    /// A clause such as "it deletes /home/me/notes, which is outside the project".
    pub reason: String,
}

impl Verdict {
    /// Holds the act if `judge` panics, so a fault in the guard costs one command, and not the agent.
    pub fn failing_safe(judge: impl FnOnce() -> Self) -> Self {
        catch_unwind(AssertUnwindSafe(judge))
            .unwrap_or_else(|_| Self { ruling: Ruling::Hold, reason: "the guard failed on it".into() })
    }
}

/// Whose word settled an act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Guard,
    Person,
    /// It was held, and no person answered in time.
    Nobody,
}

/// One entry of the audit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub act: String,
    pub allowed: bool,
    pub by: Decider,
    pub reason: String,
}

impl Decision {
    /// What the agent is told of a refusal.
    pub fn for_the_agent(&self) -> String {
        let who = match self.by {
            Decider::Guard => "Your user has forbidden it",
            Decider::Person => "Your user said no",
            Decider::Nobody => "That needs your user's approval, and nobody is there to give it",
        };
        format!(
            "Aye's guard stopped this, since {}. {who}. Do not try to get the same effect another way. \
             Carry on with the rest of the task, and say at the end what you left undone.",
            self.reason
        )
    }
}
