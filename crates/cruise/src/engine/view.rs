//! How things stand, for the status bar, the panel and those who wait.

use std::time::Duration;

use aye_proto::Ending;
use aye_proto::plan::{Plan, Progress};
use aye_proto::run::Wait;

use super::{Engine, Phase};
use crate::settings;

impl Engine {
    pub fn plan(&self) -> Option<&Plan> {
        self.tally.started.map(|_| &self.tally.plan)
    }

    /// There is a loop, and it has not ended.
    pub fn is_running(&self) -> bool {
        !matches!(self.phase, Phase::Over(_))
    }

    pub fn is_working(&self) -> bool {
        matches!(self.phase, Phase::Working { .. })
    }

    pub fn ending(&self) -> Option<&Ending> {
        if let Phase::Over(ending) = &self.phase { ending.as_ref() } else { None }
    }

    /// Why the loop is paused, or will be after this round.
    pub fn paused(&self) -> Option<&str> {
        self.paused.as_deref()
    }

    /// Ctrl+C has been pressed, or there is no turn left to interrupt.
    pub fn is_at_a_halt(&self) -> bool {
        self.paused.as_deref().is_some_and(|why| why == super::INTERRUPTED || !self.is_working())
    }

    pub fn waits_for(&self) -> Option<Wait> {
        self.waiting.as_ref().map(|waiting| waiting.reason)
    }

    pub fn seat(&self) -> usize {
        self.outlast.current
    }

    pub fn money_left(&self) -> Option<f64> {
        self.tally.plan.bounds.cost.map(|cap| cap - self.tally.cost.unwrap_or(0.0))
    }

    /// The round that runs, or else the last.
    pub(super) fn round(&self) -> u32 {
        self.tally.done + u32::from(self.tally.open.is_some())
    }

    pub(super) fn agent(&self) -> String {
        self.tally.plan.seats.get(self.outlast.current).map(ToString::to_string).unwrap_or_default()
    }

    pub fn settings(&self) -> Vec<(&'static str, String)> {
        [vec![("paused", settings::on_or_off(self.paused.is_some()))], settings::list(&self.tally.plan)]
            .concat()
    }

    /// As of the last `tick`.
    pub fn progress(&self) -> Option<Progress> {
        let (tally, plan) = (&self.tally, self.plan()?);
        let bounds = &plan.bounds;
        let by_rounds = bounds.loops.and_then(|loops| {
            tally.active.checked_div(tally.done)?.checked_mul(loops.saturating_sub(tally.done))
        });
        let share = |used: Duration, all: Duration| used.as_secs_f64() / all.as_secs_f64();
        let shares = [
            bounds.loops.map(|loops| f64::from(tally.done) / f64::from(loops)),
            bounds.minutes.map(|all| share(tally.active, all)),
            bounds.wall.map(|all| share(tally.elapsed(self.now.wall), all)),
            bounds.cost.map(|cap| tally.cost.unwrap_or(0.0) / cap),
            bounds.tokens.map(|cap| tally.tokens.unwrap_or(0) as f64 / cap as f64),
        ];
        let doing = match (&self.phase, &self.waiting) {
            (Phase::Over(_), _) => "ended".into(),
            (_, Some(waiting)) => waiting.reason.to_string(),
            (Phase::Working { .. }, _) if self.paused.is_some() => "pausing after this round".into(),
            (Phase::Working { .. }, _) => "working".into(),
            (Phase::Worked { .. } | Phase::Assessing, _) => "checking".into(),
            (Phase::Between | Phase::Preparing, _) => "preparing".into(),
        };
        Some(Progress {
            done: tally.done,
            round: self.round(),
            loops: bounds.loops,
            fraction: shares.into_iter().flatten().reduce(f64::max).map(|share| share.min(1.0)),
            agent: self.agent(),
            doing,
            time_left: by_rounds
                .into_iter()
                .chain(tally.time_left(self.now.wall))
                .min()
                .filter(|_| self.is_running()),
            countdown: self
                .waiting
                .as_ref()
                .and_then(|it| it.until?.duration_since(self.now.wall).try_into().ok()),
            cost: tally.cost,
            tokens: tally.tokens,
            best: tally.best,
            theme: plan.theme.clone(),
        })
    }
}
