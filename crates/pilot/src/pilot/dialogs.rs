//! Answers the open dialog, by the profile's rule or by a person's choice.

use std::time::Duration;

use aye_proto::guard::{Decider, Decision};
use aye_proto::wire::Choice;
use aye_proto::{Ending, Event, status};

use super::{Action, Pilot, guarding};
use crate::answer::Step;
use crate::clock::Clock;
use crate::observer::Observer;
use crate::order;
use crate::profile::DialogKind;
use crate::read::Menu;
use crate::scene::Scene;
use crate::verdict::Answer;

pub(super) const TOO_LATE: &str = "the dialog closed or changed first";

impl Pilot {
    /// `Action::Chosen` follows, unless this refuses.
    pub fn choose(&mut self, choice: &Choice) -> Result<(), String> {
        if let Some(ruled) = self.flight.order.is_none().then(|| self.rule_on_held(choice)).flatten() {
            return ruled;
        }
        let flight = &mut self.flight;
        if flight.ending {
            return Err("its CLI is stopping or starting again".into());
        }
        if flight.order.is_some() {
            return Err("another answer is on its way".into());
        }
        flight.order = Some((order::answer(choice, &flight.seen)?, open_dialog(&flight.seen)));
        self.stopped_by_choice = *choice == Choice::Deny;
        self.stale = true;
        Ok(())
    }

    pub(super) fn has_an_answer(&self) -> bool {
        self.flight.order.is_some() || self.flight.seen.verdict.answer.is_some()
    }

    pub(super) fn dangerous_wait(&self) -> Duration {
        let nobody_will_answer = !self.audience.terminal && self.policy.exit_on_idle.is_some();
        if nobody_will_answer { Duration::ZERO } else { self.policy.dangerous_wait }
    }

    pub(super) fn answer_dialog(&mut self, clock: &mut Clock) {
        let dangerous_wait = self.dangerous_wait();
        let is_guarded = self.guard_blocks_the_dialog() || self.dialog_has_changed();
        let flight = &mut self.flight;
        // A choice is for the dialog that the person saw, and never for the next.
        let void = flight.order.take_if(|(_, dialog)| *dialog != open_dialog(&flight.seen));
        let answer = flight.order.as_ref().map(|(answer, _)| answer).or(flight.seen.verdict.answer.as_ref());
        let lets_a_tool_run = answer.is_some_and(|answer| answer.kind == DialogKind::Permission);
        let hold = self.suspended
            || flight.order.is_none()
                && (self.paused || is_guarded || lets_a_tool_run && self.snapshot.is_awaited);
        let scene = Scene { seen: &flight.seen, person: &self.person, caught_up: flight.caught_up };
        match flight.answerer.step(answer, &scene, hold, dangerous_wait, clock) {
            Step::Taken(answer) => {
                if void.is_some() {
                    let taken = [order::RULE, guarding::RULE]
                        .contains(&answer.rule.as_str())
                        .then(|| answer.pick.clone());
                    self.actions.push(Action::Chosen(taken.ok_or_else(|| "Aye had answered already".into())));
                }
                self.taken(answer, clock);
                // The next dialog may be open already.
                self.follow_the_guard(clock);
                return self.answer_dialog(clock);
            }
            Step::Keys(keys) => self.type_keys(keys, clock),
            Step::Again(keys) => self.type_again(keys, clock),
            Step::Wait if flight.answerer.is_stuck() && flight.order.take().is_some() => {
                self.actions.push(Action::Chosen(Err("the dialog did not take the keys".into())));
            }
            Step::Wait => {}
        }
        if self.dialog_has_changed() {
            self.dialog_closed(None);
            clock.wake_in(Duration::ZERO);
        }
        if void.is_some() {
            self.actions.push(Action::Chosen(Err(TOO_LATE.into())));
        }
    }

    fn taken(&mut self, answer: Answer, clock: &mut Clock) {
        let is_denial = answer.rule == guarding::RULE || answer.rule == order::RULE && self.stopped_by_choice;
        self.dialog_closed(Some(&answer));
        if answer.kind == DialogKind::Dangerous || is_denial {
            self.flight.seen.interrupted(clock);
        }
        if answer.kind == DialogKind::Dangerous {
            let why = format!(
                "Aye refused a command that the CLI calls dangerous, which ended the turn: {}",
                answer.asked
            );
            self.turns.trouble = Some(Ending::because(status::NEEDS_PERSON, why));
            let reason = "the CLI calls it dangerous".into();
            self.event(Event::Decided(Decision {
                act: answer.asked,
                allowed: false,
                by: Decider::Nobody,
                reason,
            }));
        }
        self.event(Event::Answered { dialog: answer.rule, pick: answer.pick });
    }
}

pub(super) fn open_dialog(seen: &Observer) -> String {
    let notice = || seen.verdict.answer.as_ref().map(|answer| answer.rule.clone());
    let with_options = |menu: &Menu| menu.identity() + &menu.choices.concat();
    seen.reading.menu.as_ref().map(with_options).or_else(notice).unwrap_or_default()
}
