//! Ends a run once the agent has rested long enough: under `--exit-on-idle`, or after its terminal closed.

use std::time::Duration;

use aye_proto::{Ending, State, duration, status};

use super::{Action, Audience, Pilot};
use crate::clock::{Clock, millis, seconds};
use crate::courier::Courier;
use crate::turn;
use crate::verdict::Verdict;

/// Some dialogs open just after a turn is reported done, such as an offer to carry out its plan.
const MIN_IDLE: Duration = millis(300);
/// A CLI says that it will go on by itself just after it reports the limit.
const MIN_LIMITED: Duration = seconds(2);
/// How long a CLI that says so is waited for.
const MAX_LIMIT_WAIT: Duration = seconds(6 * 3600);

impl Pilot {
    pub(super) fn consider_ending(&mut self, verdict: &Verdict, clock: &mut Clock) {
        let detached = (self.audience == Audience::Nobody).then_some(self.policy.detached_idle);
        let Some(idle) = self.policy.exit_on_idle.into_iter().chain(detached).min() else { return };
        if self.flight.ending || self.suspended {
            return;
        }
        let work_is_left = self.courier.is_some() || self.awaits_prompt || self.results.is_due();
        let trouble = self.turns.trouble.clone();
        let (wait, ending) = match (verdict.state, &verdict.fault) {
            (State::NeedsInput, _) if self.policy.exit_on_idle.is_some() && !self.paused => {
                // With nobody there to answer, a long wait gains nothing.
                let wait = if self.audience == Audience::Terminal { idle } else { idle.min(MIN_LIMITED) };
                (wait, Ending::because(status::NEEDS_PERSON, format!("a person is needed: {}", verdict.why)))
            }
            (State::Limited, Some(fault)) if fault.carries_on && self.courier.is_none() => {
                (MAX_LIMIT_WAIT, turn::ending(fault))
            }
            (State::Limited | State::Failed, Some(fault)) if self.flight.seen.reading.input.is_none() => {
                (idle.max(MIN_LIMITED), turn::ending(fault))
            }
            _ if work_is_left => return,
            (State::Limited, Some(fault)) => (idle.max(MIN_LIMITED), turn::ending(fault)),
            (State::Failed, Some(fault)) => (idle, turn::ending(fault)),
            (State::Idle, _) => (idle, trouble.unwrap_or(Ending::quiet(status::DONE))),
            (State::Background, _) => {
                let note = format!(
                    "a background shell still ran after {}, and was stopped",
                    duration::show(self.policy.bg_wait)
                );
                (self.policy.bg_wait.max(idle), trouble.unwrap_or(Ending::because(status::DONE, note)))
            }
            _ => return,
        };
        let since = [self.turns.ended, self.person.last_key(), self.alone_since].into_iter().flatten();
        if clock.elapsed(since.fold(self.flight.seen.state_since, std::cmp::max), wait.max(MIN_IDLE)) {
            self.leave(ending, clock);
        }
    }

    /// Types the CLI's own exit command where that is safe, so that it saves what it has.
    fn leave(&mut self, ending: Ending, clock: &mut Clock) {
        let seen = &self.flight.seen;
        let can_type =
            seen.verdict.state.is_at_rest() && seen.reading.draft() == Some("") && !seen.verdict.carries_on();
        self.courier =
            self.profile.prompt.exit.clone().filter(|_| can_type).map(|exit| Courier::new(exit, clock.now));
        self.flight.ending = true;
        self.actions.push(Action::End { ending, asked: self.courier.is_some() });
        clock.wake_in(Duration::ZERO);
    }
}
