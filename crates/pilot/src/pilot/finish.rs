//! An agent with nothing left to do: who is told, and when that ends the run.

use std::time::{Duration, Instant};

use aye_proto::{Ending, Event, Occasion, State, duration, status};

use super::{Action, Next, Pilot, Setback};
use crate::clock::{Clock, millis, seconds};
use crate::courier::Courier;
use crate::turn;
use crate::verdict::Verdict;

/// Some dialogs open just after a turn is reported done, such as an offer to carry out its plan.
const MIN_IDLE: Duration = millis(300);
/// How long a question waits for a person where there is none.
const MIN_UNANSWERED: Duration = seconds(2);
const KEY_TAKES_EFFECT: Duration = millis(700);
const TERMINATED: i32 = 143;

/// Aye has nothing more to do for the agent, unless someone acts.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rest {
    state: State,
    since: Instant,

    /// What a run that ended now would report.
    ending: Ending,
    /// The same for a wait, to which a turn that a person stopped is no failure.
    outcome: Ending,
}

impl Rest {
    pub fn state_and_start(&self) -> (State, Instant) {
        (self.state, self.since)
    }

    /// When it has lasted long enough to be believed.
    fn settles(&self, bg_wait: Duration) -> Instant {
        let wait = match self.state {
            State::Background => bg_wait.max(MIN_IDLE),

            _ => MIN_IDLE,
        };
        self.since + wait
    }
}

impl Pilot {
    /// `None` too while an event has not been acted on, so a message that was just sent is never missed.
    pub(super) fn rest(&self) -> Option<&Rest> {
        self.rest.as_ref().filter(|_| !self.stale && !self.flight.ending)
    }

    /// What a wait for the agent comes to, and when, if nothing happens before.
    pub fn outcome(&self, bg_wait: Duration) -> Option<(Instant, &Ending)> {
        let rest = self.rest().filter(|rest| self.is_final(rest))?;
        let after_keys = self.person.last_key().map(|key| key + KEY_TAKES_EFFECT);
        Some((after_keys.into_iter().fold(rest.settles(bg_wait), Instant::max), &rest.outcome))
    }

    /// Neither a loop nor a wait for a limit will end it.
    fn is_final(&self, rest: &Rest) -> bool {
        rest.state == State::NeedsInput || self.engagement.is_none() && !self.is_set_back()
    }

    pub(super) fn consider_rest(&mut self, verdict: &Verdict, clock: &mut Clock) {
        self.rest = self.find_rest(verdict, clock.now);
        let Some(rest) = self.rest.clone().filter(|_| !self.flight.ending && !self.suspended) else { return };
        self.give_notice(&rest, clock);
        if !self.is_final(&rest) {
            return;
        }

        let abandoned = self.audience.abandoned.then_some(self.policy.detached_idle);
        let Some(idle) = self.policy.exit_on_idle.into_iter().chain(abandoned).min() else { return };
        let idle = match rest.state {
            // Aye itself will answer in the end, or a person has taken over.
            State::NeedsInput if verdict.answer.is_some() || self.policy.exit_on_idle.is_none() => return,
            // With nobody there to answer, a long wait gains nothing.
            State::NeedsInput if !self.audience.terminal => idle.min(MIN_UNANSWERED),
            _ => idle,
        };
        let since =
            [self.person.last_key(), self.alone_since].into_iter().flatten().fold(rest.since, Instant::max);
        if clock.elapsed(rest.settles(self.policy.bg_wait), Duration::ZERO) && clock.elapsed(since, idle) {
            self.leave(Next::End(rest.ending), clock.now);
            clock.wake_in(Duration::ZERO);
        }
    }

    fn find_rest(&self, verdict: &Verdict, now: Instant) -> Option<Rest> {
        let has_no_box = self.flight.seen.reading.input.is_none();
        let work_is_left = self.courier.is_some()
            || !self.queue.is_empty() && !self.holds_the_queue()
            || self.awaits_prompt
            || self.results.is_due();
        let well = match (verdict.state, &verdict.fault) {
            (State::NeedsInput, _) => {
                Err(Ending::because(status::NEEDS_PERSON, format!("a person is needed: {}", verdict.why)))
            }
            (State::Limited | State::Failed, Some(fault))
                if (fault.carries_on || has_no_box)
                    && self.flight.dismissed.is_none_or(|at| at + KEY_TAKES_EFFECT < now)
                    || !work_is_left =>
            {
                Err(if let Some(Setback::Stands(Some(ending))) = &self.setback {
                    ending.clone()
                } else {
                    turn::ending(fault)
                })
            }
            _ if work_is_left => return None,
            (State::Idle, _) => Ok(Ending::quiet(status::DONE)),
            (State::Background, _) => {
                let wait = duration::show(self.policy.bg_wait);
                Ok(Ending::because(
                    status::DONE,
                    format!("a background shell still ran after {wait}, and was stopped"),
                ))
            }
            _ => return None,
        };
        let (ending, outcome) = match (well, self.turns.trouble.clone()) {
            (Err(ending), _) => (ending.clone(), ending),
            (Ok(ending), None) => (ending, Ending::quiet(status::DONE)),
            (Ok(_), Some(trouble)) if self.stopped_by_choice => (trouble, Ending::quiet(status::DONE)),
            (Ok(_), Some(trouble)) => (trouble.clone(), trouble),
        };
        // A turn too quick to see, or the next question, is a new rest in the same state.
        let goes_on = |rest: &&Rest| {
            rest.state == verdict.state && self.turns.ended.is_none_or(|ended| ended <= rest.since)
        };
        let since = self.rest.as_ref().filter(goes_on).map_or(now, |rest| rest.since);
        Some(Rest { state: verdict.state, since, ending, outcome })
    }

    fn give_notice(&mut self, rest: &Rest, clock: &mut Clock) {
        let has_worked = self.turns.ended > self.noticed && !self.stopped_by_choice;
        let occasion = match rest.state {
            _ if self.noticed == Some(rest.since) => return,
            State::Limited => Occasion::Limited,
            State::NeedsInput => Occasion::NeedsInput,
            State::Background => return,
            _ if !self.is_final(rest) => return,
            _ if !has_worked => return,
            _ if rest.outcome.status == status::NEEDS_PERSON => Occasion::NeedsInput,
            _ if rest.outcome.status == status::DONE => Occasion::Finished,
            _ => Occasion::Failed,
        };
        if clock.elapsed(rest.since, MIN_IDLE) {
            self.noticed = Some(rest.since);
            let message = rest.outcome.reason.clone().unwrap_or_else(|| "the work is finished".into());
            self.event(Event::Notice { occasion, message });
        }
    }

    /// Ends the run on request. Work that was cut short is no success for the command that launched it.
    pub fn quit(&mut self, now: Instant) {
        let is_done = self.rest().is_some_and(|rest| rest.ending.status == status::DONE);
        self.leave(
            Next::End(Ending::because(if is_done { status::DONE } else { TERMINATED }, "it was stopped")),
            now,
        );
    }

    /// The agent is being stopped by signals, so nothing more is typed.
    pub fn stand_down(&mut self) {
        self.put_down();
        (self.suspended, self.flight.ending) = (true, true);
    }

    /// Types the CLI's own exit command where that is safe, so that it saves what it has.
    pub(super) fn leave(&mut self, then: Next, now: Instant) {
        // A paste may not have been drawn yet.
        let was_typing = self.is_typing() || self.flight.has_dropped_a_paste;
        self.put_down();
        let seen = &self.flight.seen;
        let can_type = (seen.verdict.state.is_at_rest() || seen.verdict.state == State::Busy)
            && seen.reading.draft() == Some("")
            && !(was_typing || self.suspended || self.flight.ending || seen.verdict.carries_on());
        self.courier = self.profile.prompt.exit.clone().filter(|_| can_type).map(|exit| {
            let mut courier = Courier::new(exit, now);
            courier.steers = true;
            courier
        });
        (self.flight.ending, self.stale) = (true, true);
        self.actions.push(Action::Leave { then, asked: self.courier.is_some() });
    }
}
