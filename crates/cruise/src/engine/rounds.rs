//! Moves a loop through each round: prepare, prompt, wait for the turn, assess.

use std::time::Duration;

use aye_proto::run::{EndedBy, Entry, Verdict, Wait, Work};
use aye_proto::text::ending;
use aye_proto::{Ending, duration, status};

use super::{Engine, Phase};
use crate::messages::{Assessed, Assessment, Order, Preparation, Prepared, Tidy, Turn, Watch};
use crate::outlast::after;
use crate::tally::gist;
use crate::{prompt, window};

const CONDITION_POLL: Duration = Duration::from_secs(5);
const AFTER_FAILURE: Duration = Duration::from_secs(2);
/// A CLI tells the cost of a turn a moment after its end.
const LATE_COST: Duration = Duration::from_millis(700);
/// A budget waits this long for a round that has told no cost at all.
const MISSING_COST: Duration = Duration::from_secs(5);
const MAX_SAID: usize = 2000;

impl Engine {
    pub(super) fn between(&mut self) {
        if let Some((ending, complete)) = self.tally.verdict(self.now.wall) {
            return self.conclude(ending, complete);
        }
        self.tally
            .plan
            .bounds
            .wall
            .into_iter()
            .for_each(|wall| self.wake_within(wall.saturating_sub(self.tally.elapsed(self.now.wall))));
        if self.paused.is_some() {
            return self.wait(Wait::Pause, None);
        }
        let (not_before, reason) = self.not_before;
        if not_before > self.now.steady {
            return self.wait(reason, Some(after(self.now.wall, not_before - self.now.steady)));
        }
        let known = self.waiting.as_ref().filter(|it| it.reason == Wait::Window).and_then(|it| it.until);
        if let Some(opens) =
            self.tally.plan.window.and_then(|it| window::closed_until(it, self.now.wall, &self.zone, known))
        {
            return self.wait(Wait::Window, Some(opens));
        }
        if self.take_a_seat() {
            self.prepare();
        }
    }

    fn prepare(&mut self) {
        let (tally, plan) = (&self.tally, &self.tally.plan);
        let is_new = tally.open.is_none();
        self.orders.push(Order::Prepare(Preparation {
            round: tally.done + 1,
            condition: plan.condition.clone(),
            brief: plan.brief.clone(),
            // After someone else's change, a round begins again from the files as they are.
            continues: tally.open.as_ref().map(|open| open.start.clone().filter(|_| !self.needs_baseline)),
            uncounted: tally.uncounted.clone(),
            baseline: plan.metric.clone().filter(|_| self.needs_baseline),
            expected: tally.left.clone().filter(|_| is_new && !self.needs_baseline),
            watch: self.watch(),
            timeout: plan.check_timeout,
        }));
        // If nothing in the answer can change the prompt, git need not be waited for.
        self.prepares_meanwhile =
            is_new && plan.condition.is_none() && plan.brief.is_none() && !self.has_checks();
        if self.prepares_meanwhile {
            self.begin();
            self.prompt(None, &[]);
        } else {
            self.phase = Phase::Preparing;
            if self.waiting.as_ref().is_some_and(|it| it.reason != Wait::Condition) {
                self.stop_waiting();
            }
        }
    }

    fn watch(&self) -> Watch {
        let (plan, open) = (&self.tally.plan, self.tally.open.as_ref());
        Watch {
            all: plan.metric.is_some(),
            protect: plan.protect.clone(),
            idle_since: open.and_then(|open| open.idle_since),
        }
    }

    fn disturbed(&mut self, how: &str) {
        self.needs_baseline = true;
        self.need_a_person(format!(
            "{how}, and a round that is reverted must not take that along. Commit it if it is yours"
        ));
    }

    fn has_checks(&self) -> bool {
        let plan = &self.tally.plan;
        plan.done_when.is_some()
            || plan.metric.is_some()
            || !plan.protect.is_empty()
            || plan.bounds.stall.is_some()
    }

    pub(super) fn prepared(&mut self, prepared: Result<Prepared, String>) {
        let went_ahead = std::mem::take(&mut self.prepares_meanwhile);
        if !went_ahead && self.phase != Phase::Preparing {
            return;
        }
        if !went_ahead {
            self.phase = Phase::Between;
        }
        match prepared {
            Err(why) if went_ahead => self.orders.push(Order::Say(why)),
            Err(why) => self.finish(
                Ending::because(if self.round() == 0 { status::USAGE } else { status::FAILED }, why),
                false,
            ),
            Ok(Prepared::NotYet) => self.not_before = (self.now.steady + CONDITION_POLL, Wait::Condition),
            Ok(Prepared::Disturbed(how)) => self.disturbed(&how),
            Ok(Prepared::Ready { brief, start, baseline, counted, touched }) => {
                if let Some((round, changes)) = counted {
                    self.note(Entry::Changed { round, changes });
                }
                self.needs_baseline = false;
                if let Some(metric) = baseline {
                    self.note(Entry::Baseline { metric });
                    self.orders.push(Order::Say(format!("the baseline is {metric}")));
                }
                // A person may have paused or cut the loop meanwhile.
                if !went_ahead && (self.paused.is_some() || self.tally.verdict(self.now.wall).is_some()) {
                    return;
                }
                let continues = !went_ahead && self.tally.open.is_some();
                if self.tally.open.is_none() && !went_ahead {
                    self.begin();
                }
                if let Some(start) = start.filter(|_| self.tally.open.is_some()) {
                    self.note(Entry::Saved { round: self.round(), start });
                }
                if continues {
                    self.lead.get_or_insert_with(prompt::after_interruption);
                }
                if !went_ahead {
                    self.prompt(brief.as_deref(), &touched);
                }
            }
        }
    }

    fn begin(&mut self) {
        self.stop_waiting();
        self.note(Entry::Began { round: self.tally.done + 1, agent: self.agent() });
        let plan = &self.tally.plan;
        let tidy = if plan.restart { Some(Tidy::Restart) } else { plan.clear.then_some(Tidy::Clear) };
        self.tidy = tidy.filter(|_| self.has_prompted);
    }

    fn prompt(&mut self, brief: Option<&str>, touched: &[String]) {
        self.stop_waiting();
        self.end_halt();
        let text = prompt::of_round(&self.tally, brief, self.lead.take().as_deref(), touched);
        self.orders.push(Order::Prompt { tidy: self.tidy.take(), text });
        (self.has_prompted, self.outlast.stands_back) = (true, false);
        self.phase = Phase::Working { since: self.now.steady, is_overdue: false };
    }

    pub(super) fn working(&mut self) {
        if let (Phase::Working { since, is_overdue: false }, Some(timeout)) =
            (self.phase.clone(), self.tally.plan.hard_timeout)
            && self.has_passed(since, timeout)
        {
            self.phase = Phase::Working { since, is_overdue: true };
            let (round, timeout) = (self.round(), duration::show(timeout));
            self.orders
                .push(Order::Say(format!("round {round} has run for over {timeout}, and is left to finish")));
        }
    }

    pub(super) fn spent(&mut self, cost: Option<f64>, tokens: Option<u64>) {
        if self.tally.started.is_none() {
            return;
        }
        let is_late = self.last_turn.is_some_and(|ended| self.now.steady < ended + LATE_COST)
            && cost.is_some()
            && !self.tally.plan.headless;
        let round = if is_late && matches!(self.phase, Phase::Working { .. }) {
            self.tally.done.max(1)
        } else {
            self.round()
        };
        self.note(Entry::Spent { round, cost, tokens });
        self.priced_round = cost.map(|_| round).or(self.priced_round);
        if matches!(self.phase, Phase::Working { .. }) && self.tally.overspent().is_some() {
            self.orders.push(Order::Interrupt);
        }
    }

    pub(super) fn turn_ended(&mut self, turn: Turn) {
        if !matches!(self.phase, Phase::Working { .. }) {
            return;
        }
        match turn {
            Turn::Over(work) => {
                if work.ended_by != EndedBy::Failure {
                    self.outlast.recovered();
                }
                self.end_work(work);
            }
            Turn::Interrupted => {
                self.paused.get_or_insert_with(|| super::INTERRUPTED.into());
                self.halt(self.now.wall);
                self.phase = Phase::Between;
            }
        }
    }

    pub(super) fn end_work(&mut self, work: Work) {
        self.stop_waiting();
        self.note(Entry::Worked {
            round: self.round(),
            work: Work { said: ending(&work.said, MAX_SAID), ..work },
        });
        (self.phase, self.last_turn) = (Phase::Worked { since: self.now.steady }, Some(self.now.steady));
    }

    pub(super) fn worked(&mut self, since: Duration) {
        let (plan, open) = (&self.tally.plan, self.tally.open.clone().unwrap_or_default());
        let is_last = plan.bounds.loops.is_some_and(|it| self.round() >= it)
            || self.tally.verdict(self.now.wall).is_some();
        let is_metered =
            plan.seats.get(self.outlast.current).is_some_and(|seat| seat.gauges.cost) && !plan.headless;
        let has_budget = plan.bounds.cost.is_some() || plan.bounds.usage.is_some();
        let awaits_cost = is_metered && (is_last || plan.restart || plan.clear || has_budget);
        let patience =
            if has_budget && self.priced_round != Some(self.round()) { MISSING_COST } else { LATE_COST };
        if self.prepares_meanwhile || awaits_cost && !self.has_passed(since, patience) {
            return;
        }
        let (tally, plan) = (&self.tally, &self.tally.plan);
        let said = open.work.map(|work| work.said).unwrap_or_default();
        // The next round's snapshot counts this one's changes, if it follows at once.
        if !self.has_checks() && !is_last && plan.delay.is_zero() && !said.trim().is_empty() {
            return self.end_round(Verdict::default());
        }
        self.orders.push(Order::Assess(Assessment {
            round: self.round(),
            start: open.start,
            // The round's fate is stored before a check that may take long.
            done_when: plan.done_when.clone().filter(|_| open.judged.is_some() || !self.watch().is_on()),
            judged: open.judged,
            metric: plan.metric.clone().zip(tally.best),
            watch: self.watch(),
            note: gist(&said),
            timeout: plan.check_timeout,
        }));
        self.phase = Phase::Assessing;
    }

    pub(super) fn assessed(&mut self, assessed: Result<Assessed, String>) {
        match assessed {
            _ if self.phase != Phase::Assessing => {}
            Ok(Assessed { changes, verdict, disturbed }) => {
                changes
                    .into_iter()
                    .for_each(|changes| self.note(Entry::Changed { round: self.round(), changes }));
                let is_half_done = self.watch().is_on()
                    && self.tally.plan.done_when.is_some()
                    && self.tally.open.as_ref().is_some_and(|it| it.judged.is_none());
                if is_half_done && disturbed.is_none() {
                    self.note(Entry::Judged { round: self.round(), verdict });
                    return self.phase = Phase::Worked { since: Duration::ZERO };
                }
                self.end_round(verdict);
                disturbed.into_iter().for_each(|how| self.disturbed(&how));
            }
            // The round stays open, so that a resume assesses it again.
            Err(why) if self.has_checks() => self.finish(Ending::because(status::FAILED, why), false),
            Err(_) => self.end_round(Verdict::default()),
        }
    }

    fn end_round(&mut self, verdict: Verdict) {
        self.note(Entry::Ended { round: self.round(), verdict });
        let delay = self.tally.plan.delay.max(AFTER_FAILURE * self.tally.failures_in_a_row);
        (self.phase, self.not_before) = (Phase::Between, (self.now.steady + delay, Wait::Delay));
    }

    /// A round that a budget has cut short is assessed too, so that no unproven change is left behind.
    fn conclude(&mut self, ending: Ending, complete: bool) {
        match self.tally.open {
            Some(_) if complete && (self.has_checks() || self.tally.overspent().is_some()) => {
                self.end_work(Work { ended_by: EndedBy::Cut, said: "it was cut short".into() });
            }
            _ => self.finish(ending, complete),
        }
    }

    pub(super) fn finish(&mut self, ending: Ending, complete: bool) {
        self.stop_waiting();
        let reason = format!("{} ({})", ending.reason.unwrap_or_default(), self.tally.summary(self.now.wall));
        let ending = Ending::because(ending.status, reason);
        self.note(Entry::Finished { ending: ending.clone(), complete });
        self.orders.push(Order::Finish(ending.clone()));
        (self.phase, self.paused) = (Phase::Over(Some(ending)), None);
    }
}
