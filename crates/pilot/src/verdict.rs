//! What Aye makes of an agent at one moment.

use aye_proto::text::one_line;
use aye_proto::{ErrorKind, State};

use crate::profile::{DialogKind, Profile};

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub state: State,
    pub why: String,
    pub fault: Option<Fault>,
    pub answer: Option<Answer>,
    /// The CLI itself said so, in a report or a hook.
    pub reported: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    /// The CLI will go on by itself when the limit ends.
    pub carries_on: bool,
}

/// How Aye would answer the open dialog.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub rule: String,
    pub kind: DialogKind,
    pub pick: String,
    /// What the dialog asks, for a person to read.
    pub asked: String,
    pub way: Way,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    /// Move to this option of the menu, and press Enter.
    Select(usize),
    Press(String),
}

impl Fault {
    pub fn of(message: &str, profile: &Profile) -> Self {
        let message = one_line(message);
        let rule = profile.errors.iter().find(|rule| rule.pattern.is_match(&message));
        Self { kind: rule.map_or(ErrorKind::Other, |rule| rule.kind), message, carries_on: false }
    }
}

impl Verdict {
    pub fn new(state: State, why: impl Into<String>) -> Self {
        Self { state, why: why.into(), fault: None, answer: None, reported: false }
    }

    pub fn faulty(fault: Fault, source: &str) -> Self {
        let state = if fault.kind == ErrorKind::Limit { State::Limited } else { State::Failed };
        let verdict = Self::new(state, format!("{source}: {}", fault.message));
        Self { fault: Some(fault), ..verdict }
    }

    pub fn reported(self) -> Self {
        Self { reported: true, ..self }
    }

    pub fn error(&self) -> Option<ErrorKind> {
        self.fault.as_ref().map(|fault| fault.kind)
    }

    pub fn carries_on(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.carries_on)
    }
}
