//! What the start and the end of a turn mean for the run: its trouble, its result, its conversation.

use std::time::{Duration, Instant};

use aye_proto::text::{letters, printable};
use aye_proto::{Ending, Event, State, status};
use aye_screen::ReportState;

use super::{Action, Pilot, Setback, Source};
use crate::clock::{Clock, millis};
use crate::courier::Courier;
use crate::profile::{Meaning, matches};
use crate::results::own_words;
use crate::signals::Hooked;
use crate::turn::Change;
use crate::typing::is_command;

const FIND_AGAIN: Duration = millis(700);
/// A CLI may fold the rest of a long prompt.
const ECHO: usize = 20;

impl Pilot {
    pub(super) fn follow_turns(&mut self, clock: &mut Clock) {
        let mut look_for_id =
            self.flight.find_again.take_if(|asked| clock.elapsed(*asked, FIND_AGAIN)).is_some();
        // A spinner at start-up is no turn, and must not hold the first prompt back.
        let is_start_up = !self.flight.seen.has_been_ready
            && !self.is_typing()
            && self.courier.is_some()
            && !self.turns.is_under_way();
        if is_start_up || self.flight.ending {
            return self.turns.disregard(&self.flight.seen);
        }
        while let Some(change) = self.turns.step(&self.flight.seen, clock) {
            look_for_id = true;
            match change {
                Change::Began => {
                    (self.conversation.has_turns, self.stopped_by_choice) = (true, false);
                    self.prompt_is_unseen = false;
                    self.transcript.turn_begins();
                    self.leave_setback(clock.now);
                    self.snapshot_the_turn(None);
                    self.flight.find_again = Some(clock.now);
                    clock.wake_in(FIND_AGAIN);
                }
                Change::Ended => self.turn_ended(clock.now),
            }
        }
        if look_for_id && self.conversation.source != Some(Source::Hook) {
            self.actions.push(Action::FindConversation);
        }
        if self.person.just_interrupted(clock.now) && self.flight.seen.reading.sign(Meaning::Busy).is_none() {
            self.flight.seen.interrupted(clock);
        }
    }

    /// Whether the task goes on in another turn, so that this one's end is not its end.
    fn follows_up(&mut self, now: Instant) -> bool {
        let seen = &self.flight.seen;
        let is_wanted = !self.person.just_interrupted(seen.state_since)
            && seen.verdict.fault.is_none()
            && !self.is_typing();
        let Some(prompt) = self.follow_up.take().filter(|_| is_wanted) else { return false };
        self.put_back();
        self.courier = Some(Courier::new(prompt, now));
        (self.turns.trouble, self.conversation.has_turns) = (None, true);
        self.event(Event::TurnEnded { error: None });
        true
    }

    fn turn_ended(&mut self, now: Instant) {
        self.flight.watch.hook_sees_tools = false;
        if self.flight.seen.signals.turn_finished {
            self.miss_the_hook();
        }
        self.notice_a_wrap_up();
        if self.follows_up(now) {
            return;
        }
        let meets_an_error = self.flight.seen.verdict.fault.is_some()
            && !self.person.just_interrupted(self.flight.seen.state_since);
        if meets_an_error {
            (self.setback, self.failed_turn, self.follow_up) =
                (Some(Setback::Noticed(now)), self.turns.trouble.clone(), None);
            (self.conversation.has_turns, self.may_retry, self.stopped_by_choice) = (true, false, false);
            return self.event(Event::TurnEnded { error: self.flight.seen.verdict.error() });
        }
        self.leave_setback(now);
        (self.refusals, self.has_wrapped_up, self.snapshot.covers_the_turn) = (0, false, false);
        let seen = &self.flight.seen;
        let finished = seen.signals.turn_finished;
        let was_a_command = self.task.as_deref().is_some_and(is_command);
        self.conversation.has_turns |= !was_a_command;
        self.stopped_by_choice |= self.person.just_interrupted(seen.state_since);
        self.stopped_by_choice &= !finished && seen.verdict.fault.is_none();
        if finished && seen.verdict.fault.is_none() && self.turns.is_refusal() {
            self.turns.trouble = None;
        }
        if !finished && !was_a_command {
            // A CLI that reports `done` after a good turn reports only `idle` after one that was stopped.
            let why = match self.stopped_by_choice || seen.reading.sign(Meaning::Interrupted).is_some() {
                true => Some("the turn was interrupted"),
                false if self.prompt_is_unseen && !self.shows_the_prompt() => {
                    Some("the CLI showed neither the prompt nor any work on it")
                }
                false => (self.task.is_some() && seen.signals.session_is(ReportState::Idle))
                    .then_some("the turn stopped before it was done"),
            };
            self.turns.trouble =
                self.turns.trouble.take().or(why.map(|why| Ending::because(status::FAILED, why)));
        }
        (self.expects_reply, self.may_retry) = (!was_a_command, false);
        self.has_cleared = self.task.as_ref().is_some_and(|task| matches(&self.profile.prompt.clears, task));
        if (self.courier.is_none() || self.carried.is_some()) && seen.verdict.state != State::Background {
            self.task = None;
        }
        self.event(Event::TurnEnded { error: self.flight.seen.verdict.error() });
        match self.turns.trouble.clone() {
            Some(trouble) => self.answer_messages(trouble),
            None => {
                self.results.turn_succeeded(now);
                self.failures = Default::default();
            }
        }
    }

    pub(super) fn give_result(&mut self, clock: &mut Clock) {
        let flight = &self.flight;
        let expects_hook =
            self.expects_reply && flight.process.has_hooks && self.profile.hooks.reply.is_some();
        let has_reply = flight.seen.signals.reply.is_some();
        let is_hurried =
            self.engagement.is_some_and(|it| it.is_hurried) && self.results.is_due() && !expects_hook;
        let has_shown_a_reply = || !self.reply_on_screen().is_empty();
        if self.results.is_ready(has_reply || is_hurried && has_shown_a_reply(), expects_hook, clock) {
            // Hooks that never fire are waited for once.
            self.flight.process.has_hooks &=
                has_reply || !expects_hook || self.flight.seen.signals.has_heard_a_hook;
            self.flush_result();
        }
    }

    fn shows_the_prompt(&self) -> bool {
        let shown = letters(&self.results.so_far(&self.transcript.unfinished()));
        shown.contains(&String::from_iter(letters(&self.last_prompt).chars().take(ECHO)))
    }

    fn reply_on_screen(&self) -> String {
        let on_screen = self.transcript.unfinished();
        // A turn that wipes the screen and draws the same again shows nothing new.
        let shown =
            Some(self.results.so_far(&on_screen)).filter(|shown| !shown.is_empty()).unwrap_or(on_screen);
        own_words(&shown, &self.last_prompt).to_owned()
    }

    pub(super) fn flush_result(&mut self) {
        let reply = self.flight.seen.signals.reply.take();
        let is_cut = |reply: &&String| {
            self.screen().on_alternate_screen() && self.results.lacks(reply, &self.transcript.unfinished())
        };
        if let Some(reply) = reply.as_ref().filter(is_cut) {
            self.transcript.complete(&printable(reply));
            self.log_finished_text();
        }
        if self.engagement.is_some() {
            let is_exact = self.profile.hooks.reply.is_some()
                && matches!(self.flight.seen.signals.hook, Some((Hooked::Stopped, _)));
            let shown = || self.reply_on_screen();
            self.actions.push(Action::Said(printable(
                &reply.clone().or(is_exact.then(String::new)).unwrap_or_else(shown),
            )));
        }
        let result = self.results.take(reply, &self.transcript.unfinished());
        self.actions.extend(result.filter(|_| !self.has_cleared).map(Action::Result));
        self.answer_messages(Ending::quiet(status::DONE));
    }
}
