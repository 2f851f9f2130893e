//! Reads the screen when it is due, and lets each part of the pilot act on it.

use std::time::{Duration, Instant};

use aye_proto::{Event, State};

use super::{Action, Pilot};
use crate::clock::{Clock, millis, seconds};
use crate::profile::{DialogKind, Meaning};
use crate::read::Menu;
use crate::typing::is_command;
use crate::verdict::Verdict;

/// Nothing signals that a CLI has read its input, so that is asked this often while it has not.
const UNREAD_POLL: Duration = millis(15);
/// The screen is not read this soon after a key, which would delay the echo of the next.
const ECHO_FIRST: Duration = millis(12);
/// How long a person's draft may keep a prompt waiting before that counts as a need for them.
const DRAFT_IN_THE_WAY: Duration = seconds(10);
/// A CLI that has not read a repeated key by then is stalled, and may yet act on the first.
const READ_WITHIN: Duration = millis(100);
/// How long such a CLI gets to draw before the key is tried again.
const STALL: Duration = seconds(30);

/// A key that was sent again, because the first seemed to have been dropped.
#[derive(Clone, Copy)]
pub(super) enum Repeat {
    Pressed(Instant),
    TakenBack(Instant),
}

impl Pilot {
    /// When `tick` next has something to do. `None` means only an event can change anything.
    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        // While output is unread, the rules wait for the look that reads it.
        let rules = if self.stale { Some(now) } else { self.next_rule };
        let after_echo = |due: Instant| self.person.last_key().map_or(due, |key| due.max(key + ECHO_FIRST));
        self.flight.seen.look_due().map(after_echo).or(rules)
    }

    /// `keys_unread` tells whether the CLI has input that it has not read yet.
    pub fn tick(&mut self, now: Instant, keys_unread: bool) {
        let clock = &mut Clock::at(now);
        self.look(clock);
        let is_behind = self.follow_a_repeat(keys_unread, clock) || keys_unread;
        self.flight.caught_up = if is_behind { None } else { self.flight.caught_up.or(Some(now)) };
        self.follow_the_guard(clock);
        self.answer_dialog(clock);
        self.deliver_prompt(clock);
        self.follow_turns(clock);
        self.give_result(clock);
        // The end of a turn may have made way for a prompt.
        self.deliver_prompt(clock);
        self.release_keys();
        let verdict = self.verdict(clock);
        self.follow_setback(&verdict, clock);
        self.publish(&verdict);
        self.consider_rest(&verdict, clock);
        if keys_unread
            && (self.courier.is_some() || self.flight.seen.reading.input.is_none() && self.has_an_answer())
        {
            clock.wake_in(UNREAD_POLL);
        }
        (self.next_rule, self.stale) = (clock.next, false);
    }

    pub(super) fn look(&mut self, clock: &mut Clock) {
        let seen = &mut self.flight.seen;
        let changed = seen.look(clock);
        // The list of commands is drawn over the conversation.
        let lists_commands = seen.verdict.state.is_at_rest() && seen.reading.draft().is_some_and(is_command);
        let is_news = changed && !self.flight.ending && !lists_commands;
        if (is_news || self.transcript.lacks_a_frame) && seen.shows_conversation() {
            self.transcript.frame(&seen.page.rows[..seen.reading.conversation_rows]);
        }
        if seen.verdict.state.is_at_rest() && seen.reading.draft() == Some("") {
            self.transcript.settle();
        }
        if seen.reading.input.is_some() {
            self.read_only = seen.reading.sign(Meaning::ReadOnly).is_some();
        }
        self.log_finished_text();
    }

    pub(super) fn type_keys(&mut self, keys: String, clock: &mut Clock) {
        self.actions.push(Action::Keys(keys.into_bytes()));
        self.flight.caught_up = None;
        clock.wake_in(UNREAD_POLL);
    }

    pub(super) fn type_again(&mut self, keys: String, clock: &mut Clock) {
        self.type_keys(keys, clock);
        self.flight.repeat = Some(Repeat::Pressed(clock.now));
    }

    /// Left unread, it would go to whatever the first key opens. Returns whether the CLI is stalled.
    fn follow_a_repeat(&mut self, keys_unread: bool, clock: &mut Clock) -> bool {
        let drawn = self.flight.seen.changed;
        self.flight.repeat = match self.flight.repeat {
            Some(Repeat::Pressed(_)) if !keys_unread => None,
            Some(Repeat::Pressed(at)) if drawn > at || clock.elapsed(at, READ_WITHIN) => {
                self.actions.push(Action::TakeBackKeys);
                clock.wake_in(UNREAD_POLL);
                Some(Repeat::TakenBack(at))
            }
            Some(Repeat::TakenBack(at)) if drawn > at || clock.elapsed(at, STALL) => None,
            other => other,
        };
        self.flight.repeat.is_some()
    }

    /// The observer's verdict, corrected by what only the pilot knows.
    fn verdict(&self, clock: &mut Clock) -> Verdict {
        let seen = &self.flight.seen;
        let verdict = &seen.verdict;
        let for_a_person = |reason: &str| Verdict {
            state: State::NeedsInput,
            why: format!("{reason}; {}", verdict.why),
            ..verdict.clone()
        };
        let is_dangerous = verdict.answer.as_ref().is_some_and(|answer| answer.kind == DialogKind::Dangerous);
        let waiting_behind_draft = self.courier.as_ref().is_some_and(|courier| !courier.has_the_keyboard())
            && seen.reading.draft().is_some_and(|draft| !draft.is_empty());
        match verdict.state {
            _ if let Some(held) = self.held() => {
                Verdict::new(State::NeedsInput, format!("the guard holds {held}"))
            }
            State::NeedsInput | State::Dialog if self.flight.order.is_some() => {
                Verdict::new(State::Dialog, "an answer is on its way")
            }
            State::Dialog if self.paused => for_a_person("answering is paused"),
            State::Dialog if self.flight.answerer.is_stuck() => {
                Verdict { answer: None, ..for_a_person("Aye's keys were not taken") }
            }
            State::Dialog if is_dangerous && !self.dangerous_wait().is_zero() => {
                for_a_person("Aye will refuse this unless a person answers")
            }
            state if !state.is_at_rest() || verdict.carries_on() || self.flight.ending => verdict.clone(),
            _ if waiting_behind_draft && clock.elapsed(seen.changed, DRAFT_IN_THE_WAY) => Verdict::new(
                State::NeedsInput,
                "a prompt waits for a draft in the input box to be sent or cleared",
            ),
            _ if self.turns.is_under_way() => {
                Verdict::new(State::Busy, "the end of the turn has not been seen")
            }
            _ => verdict.clone(),
        }
    }

    fn publish(&mut self, verdict: &Verdict) {
        let (state, error) = (verdict.state, verdict.error());
        let news = (state, error, [self.flight.seen.reading.menu.as_ref().map(Menu::identity), self.held()]);
        if !self.flight.ending && self.published.as_ref() != Some(&news) {
            self.published = Some(news);
            self.event(Event::State { state, error, why: verdict.why.clone() });
        }
    }
}
