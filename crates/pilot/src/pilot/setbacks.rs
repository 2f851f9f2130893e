//! Keeps a task open after an error, until the holder says whether to carry it on.

use std::time::{Duration, Instant};

use aye_proto::{Ending, ErrorKind, State, status};

use super::{Action, Pilot};
use crate::clock::{Clock, millis, seconds};
use crate::courier::Courier;
use crate::profile::matches;
use crate::results::own_words;
use crate::turn;
use crate::verdict::Verdict;

/// The text of an error can come after the report of it, and a CLI's word that it will go on later still.
const ERROR_SETTLES: Duration = millis(300);
const LIMIT_SETTLES: Duration = seconds(2);
const PROMPT_TAKES: Duration = seconds(2);
const AFTER_WRAP_UP: &str = "You were told to wrap up because a usage limit was near, so the request is not finished. Continue it from where you stopped.";

#[derive(Clone, Debug, PartialEq)]
pub struct Stumble {
    pub kind: ErrorKind,
    pub message: String,
    /// The CLI will go on by itself.
    pub carries_on: bool,
    pub said: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Setback {
    Noticed(Instant),
    Told {
        carries_on: bool,
    },
    /// Nothing more will be tried. The ending outranks the turn's own.
    Stands(Option<Ending>),
}

/// Whether the next prompt would meet it too.
pub(super) fn lasts(error: ErrorKind) -> bool {
    matches!(error, ErrorKind::Limit | ErrorKind::Credits | ErrorKind::Auth)
}

impl Stumble {
    pub fn lasts(&self) -> bool {
        lasts(self.kind)
    }
}

impl Pilot {
    /// The holder has yet to decide, or is waiting the error out.
    pub(super) fn is_set_back(&self) -> bool {
        matches!(self.setback, Some(Setback::Noticed(_) | Setback::Told { .. }))
    }

    pub(super) fn follow_setback(&mut self, verdict: &Verdict, clock: &mut Clock) {
        match (&self.setback, &verdict.fault) {
            (None, Some(fault)) if fault.carries_on && self.turns.is_under_way() => {
                (self.setback, self.may_retry) = (Some(Setback::Noticed(clock.now)), false);
                clock.wake_in(Duration::ZERO);
            }
            (Some(Setback::Noticed(since)), Some(fault))
                if clock.elapsed(
                    *since,
                    if fault.kind == ErrorKind::Limit { LIMIT_SETTLES } else { ERROR_SETTLES },
                ) =>
            {
                let shown = self.results.so_far(&self.transcript.unfinished());
                let said = own_words(&shown, self.task.as_deref().unwrap_or_default()).to_owned();
                let (kind, message, carries_on) = (fault.kind, fault.message.clone(), fault.carries_on);
                self.setback = Some(Setback::Told { carries_on });
                self.actions.push(Action::Stumbled(Stumble { kind, message, carries_on, said }));
                // A message may have waited for this.
                clock.wake_in(Duration::ZERO);
            }
            (Some(_), None) if verdict.state == State::Busy && self.turns.is_running() => {
                self.leave_setback(clock.now)
            }
            // The error has left the screen before it could be read.
            (Some(Setback::Noticed(since)), None) if clock.elapsed(*since, LIMIT_SETTLES) => {
                self.let_the_error_stand(None);
                clock.wake_in(Duration::ZERO);
            }
            _ => {}
        }
    }

    /// Work has begun that Aye did not order for this task.
    pub(super) fn leave_setback(&mut self, now: Instant) {
        let Some(setback) = self.setback.take() else { return };
        // Only a turn that the CLI took up again answers the messages of the one that failed.
        let was_prompted = self.is_typing()
            || self.carried.is_some()
            || self.person.last_key().is_some_and(|key| key + PROMPT_TAKES >= now);
        let stopped = self.failed_turn.take().unwrap_or_else(|| {
            Ending::because(status::FAILED, "another prompt took the place of a limited turn")
        });
        if setback != (Setback::Told { carries_on: true }) || was_prompted {
            self.answer_messages(stopped);
        }
        self.actions.push(Action::Resumed);
    }

    /// The prompt that follows a restart stands in for the CLI's own going on, so the turn has not failed.
    pub(super) fn take_up_after_restart(&mut self) {
        let is_open = |it: &mut _| matches!(it, Setback::Noticed(_) | Setback::Told { carries_on: true });
        if self.setback.take_if(is_open).is_some() {
            self.failed_turn = None;
            self.actions.push(Action::Resumed);
        }
    }

    /// Answers `Action::Stumbled`.
    pub fn let_the_error_stand(&mut self, ending: Option<Ending>) {
        if !self.is_set_back() {
            return;
        }
        let own = self.flight.seen.verdict.fault.as_ref().map(turn::ending).or(self.failed_turn.take());
        ending.clone().or(own).into_iter().for_each(|ending| self.answer_messages(ending));
        (self.setback, self.task, self.stale) = (Some(Setback::Stands(ending)), None, true);
    }

    /// Answers `Action::Stumbled`: continues the task with `lead` before it, after a command that makes room.
    pub fn carry_on(&mut self, command: Option<String>, lead: &str, now: Instant) {
        // A conversation that a person began is never emptied.
        let would_lose_the_task = self.task.is_none()
            && command.as_deref().is_some_and(|it| matches(&self.profile.prompt.clears, it));
        if would_lose_the_task || self.paused || self.is_typing() {
            return self.let_the_error_stand(None);
        }
        if !self.is_set_back() {
            return;
        }
        self.dismiss_the_error(now);
        let prompt = self.task.as_ref().map_or(lead.to_owned(), |task| format!("{lead}\n\n{task}"));
        self.put_back();
        self.follow_up = command.is_some().then(|| prompt.clone());
        self.courier = Some(Courier::new(command.unwrap_or(prompt), now));
    }

    /// Ends a CLI's own wait or its dialog, so that it takes a prompt and sends none of its own.
    pub(super) fn dismiss_the_error(&mut self, now: Instant) {
        let seen = &self.flight.seen;
        if seen.verdict.fault.is_some()
            && (seen.verdict.carries_on() || seen.reading.input.is_none())
            && !self.flight.ending
        {
            self.actions.push(Action::Keys(self.profile.prompt.interrupt.clone().into_bytes()));
            self.flight.dismissed = Some(now);
            self.turns.abandon();
        }
        (self.setback, self.failed_turn, self.may_retry, self.stale) = (None, None, true, true);
    }

    /// A CLI that is near its limit can tell the model to stop early, and the turn then looks finished.
    pub(super) fn notice_a_wrap_up(&mut self) {
        let shown =
            self.profile.limits.wraps_up.as_ref().map(|_| self.results.so_far(&self.transcript.unfinished()));
        let own = shown.as_deref().map(|shown| own_words(shown, self.task.as_deref().unwrap_or_default()));
        if own.is_some_and(|own| matches(&self.profile.limits.wraps_up, own))
            && self.task.is_some()
            && !std::mem::replace(&mut self.has_wrapped_up, true)
        {
            self.follow_up.get_or_insert_with(|| AFTER_WRAP_UP.into());
        }
    }
}
