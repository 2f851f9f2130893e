//! The phrases and figures that the text and the page share. Nothing here is safe to print as it is.

use std::collections::BTreeMap;

use aye_proto::guard::Decider;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::model::{Held, Outcome, Report, Round};

pub const HEADINGS: [&str; 9] =
    ["Round", "Began", "Time", "Agent", "Outcome", "Diff", "Cost", "Tokens", "Metric"];
pub const OUTCOME: usize = 4;

#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Plain,
    Doubtful,
    Bad,
}

pub fn is_a_figure(column: usize) -> bool {
    ![1, 3, OUTCOME].contains(&column)
}

pub fn length(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// To seven figures, which hides the noise of binary fractions. A whole part stays whole.
pub fn number(value: f64) -> String {
    let size = value.abs();
    let rounded: f64 = format!("{value:.6e}").parse().unwrap_or(value);
    if size >= 1e15 || size < 1e-5 && size > 0.0 {
        format!("{rounded:e}")
    } else if size >= 1e6 {
        format!("{value:.0}")
    } else {
        rounded.to_string()
    }
}

pub fn money(dollars: f64) -> String {
    if dollars > 0.0 && dollars < 0.005 { "<$0.01".into() } else { format!("${dollars:.2}") }
}

fn tokens(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn moment(at: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(at).strftime("%b %-d %H:%M").to_string()
}

impl Report {
    pub fn headline(&self) -> (&'static str, Tone) {
        match self.outcome {
            Outcome::Running => ("Still running", Tone::Plain),
            Outcome::Done => ("Done", Tone::Good),
            Outcome::Failed => ("Failed", Tone::Bad),
            Outcome::NeedsPerson => ("Needs you", Tone::Doubtful),
            Outcome::RanOut => ("Stopped short", Tone::Doubtful),
            Outcome::Stopped => ("Stopped", Tone::Doubtful),
            Outcome::CutOff => ("Cut off by a crash", Tone::Bad),
        }
    }

    /// The reason without the totals that the loop put after it, since the report has its own.
    pub fn cause(&self) -> &str {
        let are_totals =
            |rest: &str| rest.starts_with(|it: char| it.is_ascii_digit()) && rest.contains(" round");
        self.reason
            .rsplit_once(" (")
            .filter(|(_, rest)| are_totals(rest))
            .map_or(&self.reason, |(cause, _)| cause)
    }

    /// A command, and what it does.
    pub fn next_step(&self) -> Option<(String, &'static str)> {
        match self.outcome {
            // A name may have gone to a newer agent.
            _ if self.can_resume => Some((format!("ay resume {}", self.id), "continues it")),
            Outcome::Running => Some((format!("ay attach {}", self.id), "shows it live")),
            _ => None,
        }
    }

    /// Each is a name, a figure and a remark on it.
    pub fn totals(&self) -> Vec<[String; 3]> {
        let mut counts = BTreeMap::new();
        self.rounds
            .iter()
            .for_each(|round| *counts.entry((round.outcome != "kept", round.outcome)).or_insert(0) += 1);
        let counts: Vec<String> =
            counts.iter().map(|((_, outcome), count)| format!("{count} {outcome}")).collect();
        let waited: f64 = self.waits.iter().map(|wait| wait.seconds).sum();
        let waited = if waited > 0.0 { format!("and {} waiting", length(waited)) } else { String::new() };
        let metric = self.metric.as_ref().and_then(|metric| {
            let (baseline, best) = metric.baseline.zip(metric.best)?;
            let change = (best - baseline) / baseline.abs() * 100.0;
            let remark = match change {
                _ if best == baseline => "no better".into(),
                _ if change.is_finite() => format!("{change:+.1}%"),
                _ => String::new(),
            };
            Some(["Metric".into(), format!("{} → {}", number(baseline), number(best)), remark])
        });
        let spent = match (self.cost.map(money), self.tokens.map(tokens)) {
            (Some(cost), count) => {
                Some(["Cost".into(), cost, count.map(|it| it + " tokens").unwrap_or_default()])
            }
            (None, count) => count.map(|count| ["Tokens".into(), count, String::new()]),
        };
        let refused = self.held.iter().filter(|held| !held.decision.allowed).count();
        let totals = [
            metric,
            Some(["Rounds".into(), self.rounds.len().to_string(), counts.join(", ")]),
            Some(["At work".into(), length(self.active_seconds), waited]),
            spent,
            (!self.held.is_empty())
                .then(|| ["Held acts".into(), self.held.len().to_string(), format!("{refused} refused")]),
        ];
        totals.into_iter().flatten().collect()
    }

    /// What was asked for, where and when.
    pub fn setting(&self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let branch = self.branch.as_ref().map(|branch| format!(", on {branch}")).unwrap_or_default();
        let name = self.name.as_ref().map_or(self.id.to_string(), |name| format!("{name} ({})", self.id));
        let [from, to] = [self.started_at, self.updated_at].map(|at| moment(at, zone));
        let rows = [
            ("Loop", Some(format!("{name}, {from} to {to}"))),
            ("Folder", Some(format!("{}{branch}", self.folder))),
            ("Brief", self.brief.as_ref().map(|brief| brief.display().to_string())),
            ("Task", Some(self.task.clone()).filter(|task| !task.is_empty())),
            ("Scorer", self.metric.as_ref().map(|metric| metric.command.clone())),
        ];
        rows.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

impl Round {
    /// In the order of `HEADINGS`. What is not known is empty.
    pub fn cells(&self, zone: &TimeZone) -> [String; 9] {
        [
            Some(self.round.to_string()),
            self.began_at.map(|at| zone.to_datetime(at).strftime("%H:%M").to_string()),
            self.began_at.map(|_| length(self.active_seconds)),
            Some(self.agents.join(" → ")),
            Some(self.outcome.into()),
            self.changes.map(|changes| format!("+{} -{}", changes.added, changes.removed)),
            self.cost.map(money),
            self.tokens.map(tokens),
            self.metric.map(number),
        ]
        .map(Option::unwrap_or_default)
    }

    pub fn tone(&self) -> Tone {
        match self.outcome {
            "kept" | "passed" => Tone::Good,
            "worse" | "cut" | "unfinished" => Tone::Doubtful,
            "broken" | "rejected" | "failed" => Tone::Bad,
            _ => Tone::Plain,
        }
    }
}

impl Held {
    pub fn ruling(&self) -> &'static str {
        match (self.decision.allowed, self.decision.by) {
            (true, _) => "allowed",
            (false, Decider::Guard) => "forbidden",
            (false, Decider::Person) => "refused",
            (false, Decider::Nobody) => "unanswered",
        }
    }
}
