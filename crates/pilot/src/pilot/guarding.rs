//! What follows the guard's verdict: an act goes ahead, waits for a person, or is refused.
//!
//! An act is known either from a hook, which waits at the gate for its answer, or from a dialog.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use aye_proto::guard::{Act, Decider, Decision, Ruling, Verdict};
use aye_proto::text::{beginning, one_line};
use aye_proto::wire::{Choice, Held};
use aye_proto::{Ending, Event, Occasion, status};

use super::dialogs::{TOO_LATE, open_dialog};
use super::{Action, Pilot, Ticket};
use crate::clock::{Clock, seconds};
use crate::profile::DialogKind;
use crate::verdict::{Answer, Way};
use crate::{acts, order};

/// The name under which a refusal by the guard is logged.
pub(super) const RULE: &str = "guard";
/// A no in a dialog ends the turn, and each new one costs money.
const MAX_FOLLOW_UPS: u32 = 5;
/// A hook that has not run this far into a turn never will.
const FIRST_HOOK: Duration = seconds(60);
const MAX_ACT: usize = 2000;

/// An act in words, with the guard's verdict on it.
#[derive(Clone, Debug, PartialEq)]
pub struct Judged {
    pub act: String,
    pub verdict: Verdict,
}

struct Call {
    ticket: Ticket,
    judged: Judged,
    since: Instant,
}

struct Dialog {
    identity: String,
    acts: Vec<Act>,
    /// `None` until the holder has answered.
    judged: Option<Judged>,
    since: Instant,
    /// Who has said no, while that answer is typed.
    refused_by: Option<Decider>,
}

/// What the guard knows of one process of the CLI.
#[derive(Default)]
pub(super) struct Watch {
    held: VecDeque<Call>,
    /// They go ahead once the snapshot is taken.
    cleared: Vec<Ticket>,
    dialog: Option<Dialog>,
    has_heard_the_hook: bool,
    /// The hook has been asked about a tool in this turn, so a dialog is about an act that has passed.
    pub hook_sees_tools: bool,
    /// A person has just let an act through, and need not be asked again by the CLI's own warning.
    person_has_allowed: bool,
}

impl Judged {
    fn decided(&self, allowed: bool, by: Decider) -> Decision {
        Decision { act: beginning(&self.act, MAX_ACT), allowed, by, reason: self.verdict.reason.clone() }
    }

    fn in_brief(&self) -> String {
        format!("`{}`, since {}", beginning(&one_line(&self.act), 200), self.verdict.reason)
    }
}

impl Pilot {
    /// A hook waits before a prompt. `Action::Gate` answers it.
    pub fn gate_prompt(&mut self, ticket: Ticket, prompt: Option<&str>) {
        self.flight.watch.has_heard_the_hook = true;
        self.snapshot_the_turn(prompt);
        if self.gate_holds_every_tool() {
            self.actions.push(Action::Gate(ticket, Ok(())));
        } else {
            self.flight.watch.cleared.push(ticket);
            self.open_the_gate();
        }
    }

    /// Then a snapshot can be taken while the model thinks.
    pub(super) fn gate_holds_every_tool(&self) -> bool {
        self.profile.guard.sees_all && self.flight.watch.has_heard_the_hook
    }

    /// A hook waits before a tool. `Action::Gate` answers it.
    pub fn gate(&mut self, ticket: Ticket, judged: Judged, now: Instant) {
        let watch = &mut self.flight.watch;
        (watch.has_heard_the_hook, watch.hook_sees_tools, watch.person_has_allowed) = (true, true, false);
        if self.turns.is_under_way() {
            self.snapshot_the_turn(None);
        }
        match judged.verdict.ruling {
            Ruling::Hold if self.guard_wait().is_zero() => {
                self.decide(ticket, &judged, false, Decider::Nobody)
            }
            Ruling::Hold => self.flight.watch.held.push_back(Call { ticket, judged, since: now }),
            ruling => self.decide(ticket, &judged, ruling == Ruling::Allow, Decider::Guard),
        }
        self.open_the_gate();
        self.stale = true;
    }

    /// The hook has stopped waiting, as when its turn was interrupted.
    pub fn withdraw(&mut self, ticket: Ticket, now: Instant) {
        let by = if self.person.just_interrupted(now) { Decider::Person } else { Decider::Nobody };
        let held = &mut self.flight.watch.held;
        if let Some(call) = held.iter().position(|call| call.ticket == ticket).and_then(|at| held.remove(at))
        {
            self.note_decision(&call.judged, false, by);
        }
    }

    /// Answers `Action::Judge`.
    pub fn judged(&mut self, judged: Judged) {
        self.flight.watch.dialog.iter_mut().for_each(|dialog| dialog.judged = Some(judged.clone()));
        self.stale = true;
    }

    /// The act that waits for a person, and why.
    pub fn held(&self) -> Option<String> {
        self.held_act().map(Judged::in_brief)
    }

    pub fn held_in_full(&self) -> Option<Held> {
        self.held_act().map(|it| Held { act: it.act.clone(), reason: it.verdict.reason.clone() })
    }

    fn held_act(&self) -> Option<&Judged> {
        let watch = &self.flight.watch;
        let dialog =
            watch.dialog.as_ref().filter(|it| it.refused_by.is_none() && self.flight.order.is_none());
        let in_dialog =
            dialog.and_then(|it| it.judged.as_ref()).filter(|it| it.verdict.ruling == Ruling::Hold);
        watch.held.front().map(|call| &call.judged).or(in_dialog)
    }

    /// Whether a key could now let through what only a person may.
    pub fn only_a_person_may_answer(&self) -> bool {
        let is_dangerous =
            self.flight.seen.verdict.answer.as_ref().is_some_and(|it| it.kind == DialogKind::Dangerous);
        is_dangerous || !self.flight.watch.held.is_empty() || self.guard_blocks_the_dialog()
    }

    pub(super) fn guard_blocks_the_dialog(&self) -> bool {
        let is_allowed =
            |it: &Dialog| it.judged.as_ref().is_some_and(|it| it.verdict.ruling == Ruling::Allow);
        self.flight.watch.dialog.as_ref().is_some_and(|dialog| !is_allowed(dialog))
    }

    fn guard_wait(&self) -> Duration {
        if self.policy.exit_on_idle.is_some() { Duration::ZERO } else { self.policy.guard_wait }
    }

    /// A person's word on a held act. `None` if this is a matter for the dialog.
    pub(super) fn rule_on_held(&mut self, choice: &Choice) -> Option<Result<(), String>> {
        if *choice == Choice::Deny && self.flight.watch.held.is_empty() && self.held().is_some() {
            return Some(self.refuse_dialog(Decider::Person));
        }
        self.flight.watch.held.front()?;
        let allowed = match choice {
            Choice::Approve => true,
            Choice::Deny => false,
            Choice::Option(_) => {
                return Some(Err("the guard holds an act, which has no options: approve or deny it".into()));
            }
        };
        let call = self.flight.watch.held.pop_front()?;
        self.decide(call.ticket, &call.judged, allowed, Decider::Person);
        self.flight.watch.person_has_allowed = allowed;
        self.open_the_gate();
        let word = if allowed { "allowed" } else { "refused" };
        self.actions
            .push(Action::Chosen(Ok(format!("{word} `{}`", beginning(&one_line(&call.judged.act), 200)))));
        Some(Ok(()))
    }

    fn decide(&mut self, ticket: Ticket, judged: &Judged, allowed: bool, by: Decider) {
        let decision = self.note_decision(judged, allowed, by);
        match allowed {
            true => self.flight.watch.cleared.push(ticket),
            false => self.actions.push(Action::Gate(ticket, Err(decision.for_the_agent()))),
        }
    }

    fn note_decision(&mut self, judged: &Judged, allowed: bool, by: Decider) -> Decision {
        let decision = judged.decided(allowed, by);
        self.event(Event::Decided(decision.clone()));
        if !allowed && by != Decider::Person {
            self.event(Event::Notice { occasion: Occasion::Refused, message: judged.in_brief() });
        }
        if judged.verdict.ruling != Ruling::Allow {
            // The next held act is news of its own.
            (self.rest, self.stale) = (None, true);
        }
        decision
    }

    pub(super) fn open_the_gate(&mut self) {
        if !self.snapshot.is_awaited {
            self.actions
                .extend(self.flight.watch.cleared.drain(..).map(|ticket| Action::Gate(ticket, Ok(()))));
        }
    }

    pub(super) fn follow_the_guard(&mut self, clock: &mut Clock) {
        let (wait, paused) = (self.guard_wait(), self.paused);
        while let Some(call) =
            self.flight.watch.held.pop_front_if(|call| !paused && clock.elapsed(call.since, wait))
        {
            self.decide(call.ticket, &call.judged, false, Decider::Nobody);
        }
        self.watch_the_dialog(clock.now);
        let waiting = self
            .flight
            .watch
            .dialog
            .as_ref()
            .filter(|it| it.refused_by.is_none() && self.flight.order.is_none() && !paused);
        let by = waiting.and_then(|dialog| match dialog.judged.as_ref()?.verdict.ruling {
            Ruling::Allow => None,
            Ruling::Hold => clock.elapsed(dialog.since, wait).then_some(Decider::Nobody),
            Ruling::Deny => Some(Decider::Guard),
        });
        // With no way to say no, it stays a person's.
        let _ = by.map(|by| self.refuse_dialog(by));
        if self
            .turns
            .running_since()
            .is_some_and(|since| self.awaits_the_hook() && clock.elapsed(since, FIRST_HOOK))
        {
            self.miss_the_hook();
        }
    }

    /// Only a prompt of Aye's is known to be no command, and only a CLI that reports its turns to have begun one.
    fn awaits_the_hook(&self) -> bool {
        let flight = &self.flight;
        self.policy.guard
            && flight.process.is_gated
            && !flight.watch.has_heard_the_hook
            && flight.seen.signals.session.is_some()
            && self.task.as_deref().is_some_and(|task| !crate::is_command(task))
    }

    pub(super) fn miss_the_hook(&mut self) {
        if self.awaits_the_hook() {
            self.flight.process.is_gated = false;
            self.actions.push(Action::Unguarded);
        }
    }

    fn watch_the_dialog(&mut self, now: Instant) {
        let seen = &self.flight.seen;
        let (kind, identity) = (seen.verdict.answer.as_ref().map(|answer| answer.kind), open_dialog(seen));
        let watch = &mut self.flight.watch;
        if kind == Some(DialogKind::Dangerous) && std::mem::take(&mut watch.person_has_allowed) {
            self.flight.order = order::answer(&Choice::Approve, seen).ok().map(|answer| (answer, identity));
            return;
        }
        if kind != Some(DialogKind::Permission) || watch.hook_sees_tools {
            return;
        }
        let acts = match (&seen.reading.menu, &seen.verdict.answer) {
            (Some(menu), _) => acts::of_dialog(menu, &self.profile.guard),
            (None, answer) => answer.iter().map(|answer| Act::Tool(answer.asked.clone())).collect(),
        };
        match &mut watch.dialog {
            // The answer to the last one must be seen through first.
            Some(known) if known.identity != identity || known.acts == acts => return,
            Some(known) => (known.acts, known.judged) = (acts.clone(), None),
            None => {
                watch.dialog =
                    Some(Dialog { identity, acts: acts.clone(), judged: None, since: now, refused_by: None })
            }
        }
        self.actions.push(Action::Judge(acts));
    }

    /// Whether the open dialog is a new one that the guard has not looked at yet.
    pub(super) fn dialog_has_changed(&self) -> bool {
        self.flight
            .watch
            .dialog
            .as_ref()
            .is_some_and(|dialog| dialog.identity != open_dialog(&self.flight.seen))
    }

    fn refuse_dialog(&mut self, by: Decider) -> Result<(), String> {
        if self.dialog_has_changed() {
            return Err(TOO_LATE.into());
        }
        let seen = &self.flight.seen;
        let mut answer = match order::answer(&Choice::Deny, seen) {
            Ok(answer) => answer,
            Err(why) => {
                seen.verdict.answer.clone().filter(|_| self.profile.guard.refuse.is_some()).ok_or(why)?
            }
        };
        answer.way = self.profile.guard.refuse.clone().map_or(answer.way, Way::Press);
        self.flight.order = Some((Answer { rule: RULE.into(), ..answer }, open_dialog(seen)));
        self.flight.watch.dialog.iter_mut().for_each(|dialog| dialog.refused_by = Some(by));
        self.stale = true;
        Ok(())
    }

    /// The dialog has closed, after `answer` if that was typed by Aye.
    pub(super) fn dialog_closed(&mut self, answer: Option<&Answer>) {
        let Some(Dialog { judged: Some(judged), refused_by, .. }) = self.flight.watch.dialog.take() else {
            return;
        };
        self.stale = true;
        // What a person chose at the keyboard is not known.
        let Some(answer) = answer else { return };
        let (allowed, by) = match (refused_by, answer.rule == order::RULE) {
            (Some(by), _) => (false, by),
            (None, true) => (order::says_yes(&answer.pick), Decider::Person),
            (None, false) => (true, Decider::Guard),
        };
        let decision = self.note_decision(&judged, allowed, by);
        if refused_by.is_none() {
            return;
        }
        self.refusals += 1;
        if self.refusals <= MAX_FOLLOW_UPS {
            self.follow_up = Some(format!(
                "You asked to run `{}`. {}",
                beginning(&one_line(&judged.act), 200),
                decision.for_the_agent()
            ));
        } else {
            let why = format!(
                "the guard refused {} acts in one task, the last being {}",
                self.refusals,
                judged.in_brief()
            );
            self.turns.trouble = Some(Ending::because(status::NEEDS_PERSON, why));
        }
    }
}
