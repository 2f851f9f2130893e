//! What Aye makes of an agent at one moment.

use aye_proto::text::one_line;
use aye_proto::{ErrorKind, State};

use crate::profile::{DialogKind, Profile};
use crate::profile::{ErrorRule, matches};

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
        let bare = message.replace(|it| matches!(it, '\u{2500}'..='\u{257f}' | '\u{200b}'), " ");
        let kind_of = |text: &str| {
            let text = one_line(text);
            let fits = |rule: &&ErrorRule| rule.pattern.is_match(&text) && !matches(&rule.unless, &text);
            profile.errors.iter().find(fits).map(|rule| rule.kind)
        };
        // A row may have been broken in the middle of a word.
        let kind = kind_of(&bare).or_else(|| kind_of(&bare.lines().map(str::trim).collect::<String>()));
        Self { kind: kind.unwrap_or(ErrorKind::Other), message: one_line(message), carries_on: false }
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
