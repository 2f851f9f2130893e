//! What the engine is told, and what it orders.

use std::path::PathBuf;
use std::time::Duration;

use aye_proto::plan::Metric;
use aye_proto::run::{Changes, Line, Start, Verdict, Work};
use aye_proto::{Ending, ErrorKind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Now {
    /// It jumps when a laptop wakes or a clock is set. Limits, hours and `--for` go by it.
    pub wall: Timestamp,
    /// Time since any fixed moment, which never jumps.
    pub steady: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Prepared(Result<Prepared, String>),
    Assessed(Result<Assessed, String>),
    /// The end of the turn that the last `Order::Prompt` began.
    Turn(Turn),
    Setback(Setback),
    /// After a setback the agent is at work again, and not by the engine's order.
    Resumed,
    /// Any turn has ended well.
    Recovered,
    Spent {
        cost: Option<f64>,
        tokens: Option<u64>,
    },
    /// The percentage that is used of one of the subscription's windows.
    Usage {
        percent: f64,
        resets_at: Timestamp,
    },
    /// Another agent on this seat's account was refused.
    KnownLimit {
        seat: usize,
        until: Timestamp,
    },
    /// Whether a person watches, and so may want to wait for longer than `--max-wait`.
    Attended(bool),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Turn {
    Over(Work),
    Interrupted,
}

/// An error that stopped a turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Setback {
    pub kind: ErrorKind,
    pub message: String,
    /// From structured data. Without it the message is read.
    pub resets_at: Option<Timestamp>,
    /// The CLI will go on by itself.
    pub carries_on: bool,
    /// What the agent had said in the turn.
    pub said: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tidy {
    Compact,
    Clear,
    Restart,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// It must be stored before the orders after it are carried out.
    Note(Line),
    /// News for the person.
    Say(String),
    /// Answered by `Input::Prepared`. Until then no tool may run.
    Prepare(Preparation),
    /// Answered by `Input::Assessed`.
    Assess(Assessment),
    /// Ends the present CLI, and starts this seat's.
    Switch(usize),
    Prompt {
        tidy: Option<Tidy>,
        text: String,
    },
    /// Outside a loop: continues the agent's own task, with `lead` before it.
    CarryOn {
        tidy: Option<Tidy>,
        lead: String,
    },
    /// Outside a loop: the setback stands. With an ending, it replaces the turn's own.
    GiveUp(Option<Ending>),
    Interrupt,
    ShareLimit {
        seat: usize,
        until: Timestamp,
    },
    /// The loop needs a person.
    Paused(String),
    Finish(Ending),
}

/// The files that the loop may revert, in which someone else's change must not pass for the agent's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub all: bool,
    pub protect: Vec<PathBuf>,
    /// Since when the agent of the open round has done nothing.
    pub idle_since: Option<Timestamp>,
}

impl Watch {
    pub fn is_on(&self) -> bool {
        self.all || !self.protect.is_empty()
    }
}

/// The work before a round's prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Preparation {
    pub round: u32,
    pub condition: Option<String>,
    pub brief: Option<PathBuf>,
    /// The start of a round that is being continued, which gets no new snapshot.
    pub continues: Option<Option<Start>>,
    /// An earlier round whose changes have not been counted.
    pub uncounted: Option<(u32, Start)>,
    /// The metric to measure first, and what the last round must have left.
    pub baseline: Option<Metric>,
    pub expected: Option<[String; 2]>,
    pub watch: Watch,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prepared {
    /// The condition does not hold.
    NotYet,
    /// Someone else has changed the files, in this way.
    Disturbed(String),
    Ready {
        brief: Option<String>,
        /// `None` outside git.
        start: Option<Start>,
        baseline: Option<f64>,
        counted: Option<(u32, Changes)>,
        /// The files that a continued round has changed so far.
        touched: Vec<String>,
    },
}

impl Prepared {
    /// For a round with nothing to prepare.
    pub fn nothing() -> Self {
        Self::Ready { brief: None, start: None, baseline: None, counted: None, touched: Vec::new() }
    }
}

/// The work after a round's turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assessment {
    pub round: u32,
    pub start: Option<Start>,
    pub done_when: Option<String>,
    /// With the number to beat.
    pub metric: Option<(Metric, f64)>,
    pub watch: Watch,
    /// The first half of the work, if that is done.
    pub judged: Option<Verdict>,
    /// For the commit's message.
    pub note: String,
    pub timeout: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Assessed {
    pub changes: Option<Changes>,
    pub verdict: Verdict,
    /// Someone else has changed the files, so the round was left as it is.
    pub disturbed: Option<String>,
}
