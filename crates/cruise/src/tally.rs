//! What a loop's journal comes to, in a fixed amount of memory, and whether that ends the loop.

use std::collections::VecDeque;
use std::time::Duration;

use aye_proto::plan::Plan;
use aye_proto::run::{EndedBy, Entry, Fate, Line, Start, Verdict, Work};
use aye_proto::text::{beginning, counted, one_line};
use aye_proto::{Ending, duration, status};
use jiff::Timestamp;

const MAX_FAILURES: u32 = 3;
/// Rounds with no reply and no change.
const MAX_EMPTY: u32 = 3;
const MAX_UNPRICED: u32 = 2;
const REMEMBERED_ATTEMPTS: usize = 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Open {
    pub start: Option<Start>,
    pub work: Option<Work>,
    pub judged: Option<Verdict>,
    /// Whatever has changed since then is not the agent's work.
    pub idle_since: Option<Timestamp>,
    changed: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub round: u32,
    pub fate: Fate,
    pub metric: Option<f64>,
    pub note: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub plan: Plan,
    pub started: Option<Timestamp>,
    pub active: Duration,
    pub done: u32,
    /// Round `done + 1`, if it has begun.
    pub(crate) open: Option<Open>,
    pub(crate) uncounted: Option<(u32, Start)>,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub baseline: Option<f64>,
    pub best: Option<f64>,
    pub(crate) attempts: VecDeque<Attempt>,
    pub(crate) feedback: String,
    pub(crate) last_said: String,
    pub(crate) left: Option<[String; 2]>,
    pub(crate) failures_in_a_row: u32,
    failures: u32,
    unchanged_in_a_row: u32,
    empty_in_a_row: u32,
    goal_is_met: bool,
    /// It ended by its goal or its bounds, so there is nothing to continue.
    pub is_complete: bool,
}

impl Tally {
    pub fn apply(&mut self, line: &Line) {
        self.active = line.active;
        self.started.get_or_insert(line.at);
        let open = self.open.as_mut();
        match &line.entry {
            Entry::Planned { plan } => (self.plan, self.is_complete) = (*plan.clone(), false),
            Entry::Baseline { metric } => {
                (self.baseline, self.best, self.left) = (Some(*metric), Some(*metric), None)
            }
            // A damaged line must not make the numbers of later rounds wrong.
            Entry::Began { round, .. } => {
                (self.done, self.open) = (round.saturating_sub(1), Some(Open::default()))
            }
            Entry::Saved { start, .. } => open.into_iter().for_each(|open| open.start = Some(start.clone())),
            Entry::Spent { cost, tokens, .. } => {
                self.cost = cost.map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost);
                self.tokens =
                    tokens.map(|tokens| tokens.saturating_add(self.tokens.unwrap_or(0))).or(self.tokens);
            }
            Entry::Worked { work, .. } => open.into_iter().for_each(|open| open.work = Some(work.clone())),
            Entry::Halted { since } => {
                open.into_iter().for_each(|open| open.idle_since = open.idle_since.or(Some(*since)))
            }
            Entry::Continued => open.into_iter().for_each(|open| open.idle_since = None),
            Entry::Judged { verdict, .. } => {
                open.into_iter().for_each(|open| open.judged = Some(verdict.clone()))
            }
            Entry::Changed { round, changes } => match open.filter(|_| *round > self.done) {
                Some(open) => open.changed = Some(changes.files > 0),
                None => self.uncounted = None,
            },
            Entry::Ended { round, verdict } => {
                let Open { start, work, changed, .. } = self.open.take().unwrap_or_default();
                let (failed, said) = work
                    .map_or((false, String::new()), |work| (work.ended_by == EndedBy::Failure, work.said));
                let streak = |count: u32, goes_on: bool| if goes_on { count + 1 } else { 0 };
                self.failures += u32::from(failed);
                self.failures_in_a_row = streak(self.failures_in_a_row, failed);
                self.unchanged_in_a_row = streak(self.unchanged_in_a_row, changed == Some(false));
                self.empty_in_a_row =
                    streak(self.empty_in_a_row, said.trim().is_empty() && changed != Some(true));
                if let Some(fate) = verdict.fate {
                    self.attempts.drain(..self.attempts.len().saturating_sub(REMEMBERED_ATTEMPTS - 1));
                    self.attempts.push_back(Attempt {
                        round: *round,
                        fate,
                        metric: verdict.metric,
                        note: gist(&said),
                    });
                }
                self.best = verdict.metric.filter(|_| verdict.fate == Some(Fate::Kept)).or(self.best);
                self.uncounted = start.filter(|_| changed.is_none()).map(|start| (*round, start));
                (self.done, self.goal_is_met, self.last_said) = (*round, verdict.is_done == Some(true), said);
                (self.feedback, self.left) = (verdict.feedback.clone(), verdict.left.clone());
            }
            Entry::Finished { complete, .. } => {
                open.into_iter().for_each(|open| open.idle_since = open.idle_since.or(Some(line.at)));
                // Whoever continues it has dealt with the cause.
                (self.is_complete, self.failures_in_a_row, self.unchanged_in_a_row, self.empty_in_a_row) =
                    (*complete, 0, 0, 0);
            }
            Entry::Waited { .. } | Entry::Switched { .. } => {}
        }
    }

    pub(crate) fn elapsed(&self, now: Timestamp) -> Duration {
        self.started.and_then(|started| now.duration_since(started).try_into().ok()).unwrap_or_default()
    }

    /// The money or the tokens that have run out.
    pub(crate) fn overspent(&self) -> Option<String> {
        let bounds = &self.plan.bounds;
        let cost =
            bounds.cost.filter(|cap| self.cost >= Some(*cap)).map(|cap| format!("the cost reached ${cap}"));
        cost.or(bounds
            .tokens
            .filter(|cap| self.tokens >= Some(*cap))
            .map(|cap| format!("the tokens reached {cap}")))
    }

    /// Why no further prompt is sent, if none is, and whether the loop is then complete.
    pub(crate) fn verdict(&self, now: Timestamp) -> Option<(Ending, bool)> {
        let bounds = &self.plan.bounds;
        let brake = |status, why: String, complete| Some((Ending::because(status, why), complete));
        let ran_out = |what: String| match self.plan.done_when {
            Some(_) => brake(status::OUT_OF_TIME, format!("{what}, and the check has not passed"), true),
            None if self.failures_in_a_row > 0 => brake(
                status::FAILED,
                format!("{what}, and the last round failed: {}", gist(&self.last_said)),
                true,
            ),
            None if self.done == 0 => {
                brake(status::OUT_OF_TIME, format!("{what} before any round was done"), true)
            }
            None => brake(status::DONE, what, true),
        };
        if self.goal_is_met {
            brake(status::DONE, "the check has passed".into(), true)
        } else if bounds.loops.is_some_and(|loops| self.done >= loops) {
            ran_out("the rounds are used up".into())
        } else if self.failures_in_a_row >= MAX_FAILURES {
            brake(
                status::FAILED,
                format!("{MAX_FAILURES} rounds in a row failed: {}", gist(&self.last_said)),
                false,
            )
        } else if let Some(what) = self.overspent() {
            brake(status::OUT_OF_TIME, what, true)
        } else if bounds.cost.is_some()
            && self.cost.is_none()
            && self.done - self.failures.min(self.done) >= MAX_UNPRICED
        {
            brake(
                status::OUT_OF_TIME,
                "no cost is reported for this model, so --max-cost could never stop it".into(),
                false,
            )
        } else if bounds.stall.is_some_and(|stall| self.unchanged_in_a_row >= stall) {
            brake(
                status::OUT_OF_TIME,
                format!(
                    "it has stalled: {} changed nothing",
                    counted(self.unchanged_in_a_row as usize, "round")
                ),
                false,
            )
        } else if self.empty_in_a_row >= MAX_EMPTY {
            brake(
                status::OUT_OF_TIME,
                format!("it has stalled: {MAX_EMPTY} rounds had an empty reply and changed nothing"),
                false,
            )
        } else if self.time_left(now) == Some(Duration::ZERO) {
            ran_out("the time is up".into())
        } else {
            None
        }
    }

    pub(crate) fn time_left(&self, now: Timestamp) -> Option<Duration> {
        let bounds = &self.plan.bounds;
        let left = [
            bounds.minutes.map(|it| it.saturating_sub(self.active)),
            bounds.wall.map(|it| it.saturating_sub(self.elapsed(now))),
        ];
        left.into_iter().flatten().min()
    }

    pub fn summary(&self, now: Timestamp) -> String {
        let parts = [
            Some(format!(
                "{} in {}",
                counted(self.done as usize, "round"),
                duration::show(Duration::from_secs(self.elapsed(now).as_secs()))
            )),
            (self.failures > 0).then(|| format!("{} failed", self.failures)),
            self.baseline.zip(self.best).map(|(baseline, best)| format!("metric {baseline} → {best}")),
            (self.open.is_some() && self.plan.metric.is_some())
                .then(|| "the changes of the open round are not judged".into()),
            self.cost.map(|cost| format!("${cost:.2}")),
            self.tokens.map(|tokens| format!("{tokens} tokens")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// A reply in one short line.
pub fn gist(said: &str) -> String {
    beginning(&one_line(said), 160)
}
