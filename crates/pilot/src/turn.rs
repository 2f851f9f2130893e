//! Follows turns: when one begins, when it has really ended, and how.

use std::time::{Duration, Instant};

use aye_proto::{Ending, ErrorKind, State, status};

use crate::clock::{Clock, millis, seconds};
use crate::observer::Observer;
use crate::profile::{DialogKind, Meaning};
use crate::signals::Hooked;
use crate::verdict::Fault;

/// With only the screen to go by, signs of work can vanish for a moment between two steps of a turn.
const CALM: Duration = millis(700);
/// How long the screen must rest after a prompt for a turn too quick to see to count as over.
const UNSEEN_TURN: Duration = seconds(3);
const COMMAND: Duration = seconds(1);
/// A CLI may run a message that came during a turn as the next turn, straight after it.
const CALM_AFTER_STEERING: Duration = seconds(1);
/// How long a CLI that reports its turns gets to begin one.
const UNREPORTED_TURN: Duration = seconds(20);

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Between,
    /// A prompt was taken, and no work has shown yet. A command may need none.
    Awaited {
        since: Instant,
        is_command: bool,
    },
    Running {
        since: Instant,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Began,
    Ended,
}

#[derive(Default)]
pub struct Turns {
    phase: Phase,
    counted: u64,
    steered: bool,
    /// Why the last turn was no success.
    pub trouble: Option<Ending>,
    pub ended: Option<Instant>,
}

impl Turns {
    pub fn is_under_way(&self) -> bool {
        !matches!(self.phase, Phase::Between)
    }

    pub fn is_running(&self) -> bool {
        self.running_since().is_some()
    }

    pub fn running_since(&self) -> Option<Instant> {
        if let Phase::Running { since } = self.phase { Some(since) } else { None }
    }

    /// The only trouble so far is a refused command, which a turn can outlive.
    pub fn is_refusal(&self) -> bool {
        self.trouble.as_ref().is_some_and(|trouble| trouble.status == status::NEEDS_PERSON)
    }

    pub fn expect(&mut self, is_command: bool, now: Instant) {
        self.steered = self.is_running();
        if !self.is_running() {
            (self.phase, self.trouble) = (Phase::Awaited { since: now, is_command }, None);
        }
    }

    /// The next process starts with no turn, but a failure still stands.
    pub fn process_ended(&mut self) {
        (self.phase, self.counted) = (Phase::Between, 0);
    }

    pub fn abandon(&mut self) {
        self.phase = Phase::Between;
    }

    /// Whatever the CLI has announced so far was no turn.
    pub fn disregard(&mut self, seen: &Observer) {
        self.counted = seen.signals.turns_begun;
    }

    pub fn step(&mut self, seen: &Observer, clock: &mut Clock) -> Option<Change> {
        let verdict = &seen.verdict;
        let announced =
            std::mem::replace(&mut self.counted, seen.signals.turns_begun) < seen.signals.turns_begun;
        let asks = verdict
            .answer
            .as_ref()
            .is_some_and(|it| matches!(it.kind, DialogKind::Permission | DialogKind::Dangerous));
        // A missing input box reads as busy too, but is no proof of a turn.
        let shows_work = verdict.state == State::Busy && seen.reading.sign(Meaning::Busy).is_some();
        if !self.is_running() && (announced || asks || shows_work) {
            (self.phase, self.trouble) = (Phase::Running { since: clock.now }, None);
            return Some(Change::Began);
        }
        if !verdict.state.is_at_rest() || verdict.carries_on() {
            return None;
        }

        let quiet_since = |since: Instant| since.max(seen.changed);
        match self.phase {
            Phase::Between => {
                // The error's text can arrive after the report of it.
                if let (Some(fault), Some(_)) = (&verdict.fault, &self.trouble) {
                    self.trouble = Some(ending(fault));
                }
                return None;
            }
            Phase::Running { .. } if !verdict.reported && !clock.elapsed(seen.state_since, CALM) => {
                return None;
            }
            Phase::Running { .. }
                if self.steered && !clock.elapsed(seen.state_since, CALM_AFTER_STEERING) =>
            {
                return None;
            }
            Phase::Running { .. } => {}
            Phase::Awaited { .. } if matches!(seen.signals.hook, Some((Hooked::Stopped, _))) => {}
            Phase::Awaited { since, is_command } if is_command || !seen.signals.announces_turns => {
                if !clock.elapsed(quiet_since(since), if is_command { COMMAND } else { UNSEEN_TURN })
                    && !clock.elapsed(since, UNREPORTED_TURN)
                {
                    return None;
                }
            }
            Phase::Awaited { since, .. } => {
                if !clock.elapsed(since, UNREPORTED_TURN) {
                    return None;
                }
                self.trouble =
                    Some(Ending::because(status::FAILED, "the CLI took the prompt, but began no turn"));
            }
        }
        let shown = seen.reading.sign(Meaning::Error).filter(|_| !self.is_running());
        let refused =
            shown.map(|sign| Ending::because(status::FAILED, format!("the CLI answered: {}", sign.text)));
        self.trouble = verdict.fault.as_ref().map(ending).or(refused).or(self.trouble.take());
        (self.phase, self.ended) = (Phase::Between, Some(clock.now));
        Some(Change::Ended)
    }
}

pub fn ending(fault: &Fault) -> Ending {
    let (status, what) = match fault.kind {
        ErrorKind::Auth => (status::NEEDS_PERSON, "a person must sign in or fix the key"),
        ErrorKind::Limit => (status::FAILED, "the turn hit a usage limit"),
        ErrorKind::Credits => (status::FAILED, "the turn failed for lack of credits"),
        ErrorKind::Overloaded => (status::FAILED, "the turn failed on an overloaded server"),
        ErrorKind::Context => (status::FAILED, "the turn failed on a full context"),
        ErrorKind::Other => (status::FAILED, "the turn failed"),
    };
    Ending::because(status, format!("{what}: {}", fault.message))
}
