//! Reads the screen when it is due, and lets each part of the pilot act on it.

use std::time::{Duration, Instant};

use aye_proto::{Ending, Event, State, status};

use aye_screen::ReportState;

use super::{Action, Audience, Pilot, Source};
use crate::clock::{Clock, millis, seconds};
use crate::profile::{DialogKind, Meaning};
use crate::scene::Scene;
use crate::turn::Change;
use crate::typing::is_command;
use crate::verdict::Verdict;
use crate::{answer, courier};

/// Nothing signals that a CLI has read its input, so that is asked this often while it has not.
const UNREAD_POLL: Duration = millis(15);
/// The screen is not read this soon after a key, which would delay the echo of the next.
const ECHO_FIRST: Duration = millis(12);
const FIND_AGAIN: Duration = millis(700);
/// How long a person's draft may keep a prompt waiting before that counts as a need for them.
const DRAFT_IN_THE_WAY: Duration = seconds(10);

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
        let flight = &mut self.flight;
        flight.caught_up = if keys_unread { None } else { flight.caught_up.or(Some(now)) };
        if flight.seen.look(clock) && !flight.ending && flight.seen.shows_conversation() {
            self.transcript.frame(&flight.seen.page.rows[..flight.seen.reading.conversation_rows]);
            self.log_finished_text();
        }
        if self.flight.seen.reading.input.is_some() {
            self.read_only = self.flight.seen.reading.sign(Meaning::ReadOnly).is_some();
        }
        self.answer_dialog(clock);
        self.deliver_prompt(clock);
        self.follow_turns(clock);
        self.give_result(clock);
        // The end of a turn may have made way for a prompt.
        self.deliver_prompt(clock);
        self.release_keys();
        let verdict = self.verdict(clock);
        self.publish(&verdict);
        self.consider_ending(&verdict, clock);
        if keys_unread && (self.courier.is_some() || verdict.state == State::Dialog) {
            clock.wake_in(UNREAD_POLL);
        }
        (self.next_rule, self.stale) = (clock.next, false);
    }

    fn type_keys(&mut self, keys: String, clock: &mut Clock) {
        self.actions.push(Action::Keys(keys.into_bytes()));
        self.flight.caught_up = None;
        clock.wake_in(UNREAD_POLL);
    }

    fn answer_dialog(&mut self, clock: &mut Clock) {
        let nobody_can_answer = self.audience != Audience::Terminal && self.policy.exit_on_idle.is_some();
        let dangerous_wait = if nobody_can_answer { Duration::ZERO } else { self.policy.dangerous_wait };
        let flight = &mut self.flight;
        let scene = Scene { seen: &flight.seen, person: &self.person, caught_up: flight.caught_up };
        match flight.answerer.step(&scene, self.paused || self.suspended, dangerous_wait, clock) {
            answer::Step::Wait => {}
            answer::Step::Keys(keys) => self.type_keys(keys, clock),
            answer::Step::Taken(answer) => {
                if answer.kind == DialogKind::Dangerous {
                    flight.seen.interrupted(clock);
                    let why = format!(
                        "Aye refused a command that the CLI calls dangerous, which ended the turn: {}",
                        answer.asked
                    );
                    self.turns.trouble = Some(Ending::because(status::NEEDS_PERSON, why));
                }
                self.event(Event::Answered { dialog: answer.rule, pick: answer.pick });
                self.published = None;
                // The next dialog may be open already.
                self.answer_dialog(clock);
            }
        }
    }

    fn deliver_prompt(&mut self, clock: &mut Clock) {
        let flight = &self.flight;
        let scene = Scene { seen: &flight.seen, person: &self.person, caught_up: flight.caught_up };
        let Some(courier) = self.courier.as_mut().filter(|_| !self.suspended) else { return };
        let was_waiting = !courier.has_the_keyboard();
        if was_waiting && (self.turns.is_running() || self.results.is_due()) && !flight.ending {
            return;
        }
        match courier.step(&scene, &self.profile.prompt, clock) {
            courier::Step::Wait => return,
            courier::Step::Keys(keys) => {
                if was_waiting {
                    self.flight.seen.signals.forget_last_turn();
                    self.results.start_after(&self.transcript.unfinished());
                }
                return self.type_keys(keys, clock);
            }
            _ if flight.ending => {}
            courier::Step::Delivered => {
                let prompt = std::mem::take(&mut courier.prompt);
                self.delivered(&prompt, clock.now);
            }
            courier::Step::Failed(why) => {
                let message = format!("the prompt was not delivered: {why}");
                self.turns.trouble = Some(Ending::because(status::FAILED, &message));
                if self.policy.exit_on_idle.is_none() {
                    self.event(Event::Warning { message });
                }
            }
        }
        self.courier = None;
    }

    pub(super) fn delivered(&mut self, prompt: &str, now: Instant) {
        self.event(Event::Prompted { bytes: prompt.len() });
        self.turns.expect(is_command(prompt), now);
        self.task_added =
            (self.conversation.has_turns && self.task.as_deref() == Some(prompt)).then_some(now);
        self.note_command(prompt);
    }

    fn follow_turns(&mut self, clock: &mut Clock) {
        let mut look_for_id =
            self.flight.find_again.take_if(|asked| clock.elapsed(*asked, FIND_AGAIN)).is_some();
        // A spinner at start-up is no turn, and must not hold the first prompt back.
        let seen = &self.flight.seen;
        let is_start_up = !seen.has_been_ready
            && self.courier.as_ref().is_some_and(|it| !it.has_the_keyboard())
            && !self.turns.is_under_way();
        if is_start_up || self.flight.ending {
            return self.turns.disregard(seen);
        }
        while let Some(change) = self.turns.step(&self.flight.seen, clock) {
            self.conversation.has_turns = true;
            look_for_id = true;
            match change {
                Change::Began => {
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

    fn turn_ended(&mut self, now: Instant) {
        let seen = &self.flight.seen;
        let finished = seen.signals.turn_finished;
        let cut_short = self.person.just_interrupted(seen.state_since)
            || seen.reading.sign(Meaning::Interrupted).is_some();
        if finished && seen.verdict.fault.is_none() && self.turns.is_refusal() {
            self.turns.trouble = None;
        }
        if cut_short && !finished {
            self.turns.trouble.get_or_insert(Ending::because(status::FAILED, "the turn was interrupted"));
        }
        // A CLI that reports `done` after a good turn reports only `idle` after one that was stopped.
        let was_aye_s_task = self.task.as_ref().is_some_and(|task| !is_command(task));
        if was_aye_s_task && !finished && seen.signals.session_is(ReportState::Idle) {
            self.turns
                .trouble
                .get_or_insert(Ending::because(status::FAILED, "the turn stopped before it was done"));
        }
        if self.turns.trouble.is_none() {
            self.results.turn_succeeded(now);
            self.failures = Default::default();
        }
        if self.courier.is_none() && seen.verdict.state != State::Background {
            self.task = None;
        }
        self.event(Event::TurnEnded { error: self.flight.seen.verdict.error() });
    }

    fn give_result(&mut self, clock: &mut Clock) {
        let expects_hook = self.audience == Audience::Script
            && self.flight.process.has_hooks
            && self.profile.hooks.reply.is_some();
        if self.results.is_ready(self.flight.seen.signals.reply.is_some(), expects_hook, clock) {
            self.flush_result();
        }
    }

    pub(super) fn flush_result(&mut self) {
        let result = self.results.take(self.flight.seen.signals.reply.take(), &self.transcript.unfinished());
        self.actions.extend(result.filter(|_| self.audience == Audience::Script).map(Action::Result));
    }

    /// The observer's verdict, corrected by what only the pilot knows.
    fn verdict(&self, clock: &mut Clock) -> Verdict {
        let seen = &self.flight.seen;
        let verdict = &seen.verdict;
        let waiting_behind_draft = self.courier.as_ref().is_some_and(|courier| !courier.has_the_keyboard())
            && seen.reading.draft().is_some_and(|draft| !draft.is_empty());
        match verdict.state {
            State::Dialog if self.paused => {
                Verdict::new(State::NeedsInput, format!("answering is paused; {}", verdict.why))
            }
            State::Dialog if self.flight.answerer.is_stuck() => {
                Verdict::new(State::NeedsInput, format!("Aye's keys were not taken; {}", verdict.why))
            }
            state if !state.is_at_rest() || verdict.carries_on() || self.flight.ending => verdict.clone(),
            _ if waiting_behind_draft && clock.elapsed(seen.changed, DRAFT_IN_THE_WAY) => Verdict::new(
                State::NeedsInput,
                "the prompt waits for a draft in the input box to be sent or cleared",
            ),
            _ if self.turns.is_under_way() => {
                Verdict::new(State::Busy, "the end of the turn has not been seen")
            }
            _ => verdict.clone(),
        }
    }

    fn publish(&mut self, verdict: &Verdict) {
        let (state, error) = (verdict.state, verdict.error());
        if !self.flight.ending && self.published.replace((state, error)) != Some((state, error)) {
            self.event(Event::State { state, error, why: verdict.why.clone() });
        }
    }
}
