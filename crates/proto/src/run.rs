//! The journal of a loop. It is all that a resume and a report need.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Ending;
use crate::plan::Plan;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub version: u32,
    pub at: Timestamp,
    /// The time at work so far, without the waits.
    pub active: Duration,
    #[serde(flatten)]
    pub entry: Entry,
}

impl Line {
    pub const VERSION: u32 = 1;

    /// No loop comes near these numbers, and adding to them would overflow.
    pub fn is_plausible(&self) -> bool {
        let is_short = |time: &Duration| time.as_secs() < u64::from(u32::MAX);
        is_short(&self.active)
            && match &self.entry {
                Entry::Planned { plan } => [plan.delay, plan.bg_wait, plan.check_timeout]
                    .iter()
                    .chain(&plan.timeout)
                    .chain(&plan.hard_timeout)
                    .all(is_short),
                Entry::Began { round, .. } | Entry::Ended { round, .. } => *round < u32::MAX / 2,
                _ => true,
            }
    }
}

/// A round is `Began`, then `Worked`, then `Ended`. `Saved`, `Spent` and `Changed` may come late.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "entry", rename_all = "snake_case")]
pub enum Entry {
    /// The first entry, and another after each change of a setting.
    Planned {
        plan: Box<Plan>,
    },
    Baseline {
        metric: f64,
    },
    Began {
        round: u32,
        agent: String,
    },
    Saved {
        round: u32,
        start: Start,
    },
    Spent {
        round: u32,
        cost: Option<f64>,
        tokens: Option<u64>,
    },
    /// It ends at the line's time.
    Waited {
        since: Timestamp,
        reason: Wait,
    },
    Switched {
        agent: String,
        why: String,
    },
    /// The round's agent has done nothing since then, until `Continued`.
    Halted {
        since: Timestamp,
    },
    Continued,
    Worked {
        round: u32,
        work: Work,
    },
    /// The round was kept or reverted, and `--done-when` has yet to run.
    Judged {
        round: u32,
        verdict: Verdict,
    },
    Changed {
        round: u32,
        changes: Changes,
    },
    Ended {
        round: u32,
        verdict: Verdict,
    },
    /// Unless it is `complete`, a resume continues it.
    Finished {
        ending: Ending,
        complete: bool,
    },
}

/// The repository as a round found it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// The number of the agent's snapshot.
    pub snapshot: u32,
    pub head: Option<String>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub ended_by: EndedBy,
    /// The end of the agent's reply, or why the turn failed.
    pub said: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndedBy {
    /// The CLI said that the turn was over.
    Report,
    Screen,
    Sentinel,
    /// The sentinel never came.
    Timeout,
    /// A shell outlasted `--bg-wait`.
    Background,
    Failure,
    /// A budget ran out first.
    Cut,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

/// What the checks made of a round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// `None` with no metric and nothing protected.
    pub fate: Option<Fate>,
    pub metric: Option<f64>,
    /// The commit of a round that was kept, or the ref of one that was reverted.
    pub kept_as: Option<String>,
    /// Whether `--done-when` passed.
    pub is_done: Option<bool>,
    /// What the next prompt says of the checks.
    pub feedback: String,
    /// The tree and the commit that the round left, to notice later changes by.
    pub left: Option<[String; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Kept,
    /// Or no better.
    Worse,
    Broken,
    /// It touched a protected path.
    Rejected,
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    Delay,
    Window,
    Condition,
    Limit,
    Usage,
    Overload,
    Pause,
}

impl fmt::Display for Wait {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Delay => "between rounds",
            Self::Window => "waiting for its hours",
            Self::Condition => "waiting for the condition",
            Self::Limit => "waiting for a limit to reset",
            Self::Usage => "waiting for the usage to reset",
            Self::Overload => "waiting for an overloaded server",
            Self::Pause => "paused",
        })
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Verdict {
    pub fn in_words(&self, ended_by: Option<EndedBy>) -> String {
        let turn = ended_by.and_then(|ended_by| match ended_by {
            EndedBy::Report | EndedBy::Screen => None,
            EndedBy::Sentinel => Some("the sentinel came"),
            EndedBy::Timeout => Some("timed out with no sentinel"),
            EndedBy::Background => Some("a background shell still runs"),
            EndedBy::Failure => Some("failed"),
            EndedBy::Cut => Some("cut short"),
        });
        let check = self.is_done.map(|is_done| if is_done { "the check passed" } else { "the check failed" });
        let fate = self
            .fate
            .map(|fate| self.metric.map_or(fate.to_string(), |metric| format!("{fate} at {metric}")));
        let parts: Vec<&str> = [turn, fate.as_deref(), check].into_iter().flatten().collect();
        if parts.is_empty() { "finished".into() } else { parts.join(", ") }
    }
}
