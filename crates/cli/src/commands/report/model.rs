//! A loop's journal and audit, gathered by round. It is the JSON as it stands; docs/report.md has the fields.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use aye_cruise::Tally;
use aye_proto::guard::{Decider, Decision};
use aye_proto::plan::Goal;
use aye_proto::run::{Changes, EndedBy, Entry, Fate, Line, Wait};
use aye_proto::{AgentId, Ending, Event, Record, Stamped, status};
use aye_store::{AgentFolder, Journal, RunLog};
use jiff::Timestamp;
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub id: AgentId,
    pub name: Option<String>,
    pub outcome: Outcome,
    pub reason: String,
    pub exit_status: Option<i32>,
    pub can_resume: bool,
    pub folder: String,
    pub branch: Option<String>,
    pub task: String,
    pub brief: Option<PathBuf>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub active_seconds: f64,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub metric: Option<Score>,
    pub rounds: Vec<Round>,
    pub waits: Vec<Waited>,
    pub switches: Vec<Switch>,
    pub held: Vec<Held>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Running,
    Done,
    Failed,
    NeedsPerson,
    RanOut,
    Stopped,
    CutOff,
}

#[derive(Serialize)]
pub struct Score {
    pub command: String,
    pub goal: Goal,
    pub baseline: Option<f64>,
    pub best: Option<f64>,
}

#[derive(Default, Serialize)]
pub struct Round {
    pub round: u32,
    pub began_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub active_seconds: f64,
    pub agents: Vec<String>,
    pub outcome: &'static str,
    pub ended_by: Option<EndedBy>,
    pub changes: Option<Changes>,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub metric: Option<f64>,
    pub best: Option<f64>,
    pub commit: Option<String>,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub check_passed: Option<bool>,
    pub said: String,
    pub feedback: String,
    #[serde(skip)]
    pub fate: Option<Fate>,
}

#[derive(Serialize)]
pub struct Waited {
    pub since: Timestamp,
    pub until: Timestamp,
    pub seconds: f64,
    pub reason: Wait,
}

#[derive(Serialize)]
pub struct Switch {
    pub at: Timestamp,
    pub agent: String,
    pub why: String,
}

#[derive(Serialize)]
pub struct Held {
    pub at: Timestamp,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Default)]
struct Gathering {
    tally: Tally,
    rounds: BTreeMap<u32, Round>,
    /// The round that has begun and not ended, with the time at work before it.
    open: Option<(u32, Duration)>,
    waits: Vec<Waited>,
    switches: Vec<Switch>,
    finished: Option<Ending>,
    updated_at: Option<Timestamp>,
}

impl Report {
    pub fn read(agent: &Record, folder: &AgentFolder) -> io::Result<Self> {
        let mut gathering = Gathering::default();
        RunLog::read(folder)?.for_each(|line| gathering.take(line));
        let Gathering { tally, rounds, waits, switches, finished, updated_at, .. } = gathering;
        let exit_status = finished.as_ref().map(|ending| ending.status).or(agent.exit_status);
        let outcome = match (&finished, exit_status) {
            (None, _) if agent.is_alive() => Outcome::Running,
            (_, None) => Outcome::CutOff,
            (Some(_), Some(status::DONE)) if tally.is_complete => Outcome::Done,
            (_, Some(status::FAILED)) => Outcome::Failed,
            (_, Some(status::NEEDS_PERSON)) => Outcome::NeedsPerson,
            (_, Some(status::OUT_OF_TIME)) => Outcome::RanOut,
            (_, Some(_)) => Outcome::Stopped,
        };
        let mut rounds: Vec<Round> = rounds.into_values().filter(|round| !round.outcome.is_empty()).collect();
        if let Some(round) =
            rounds.last_mut().filter(|it| outcome == Outcome::Running && it.ended_at.is_none())
        {
            round.outcome = "running";
        }
        let (baseline, best) = (tally.baseline, tally.best);
        Ok(Self {
            version: 1,
            id: agent.id.clone(),
            name: agent.name.clone(),
            outcome,
            reason: finished.and_then(|ending| ending.reason).unwrap_or_else(|| agent.why.clone()),
            exit_status,
            can_resume: !agent.is_alive() && !tally.is_complete,
            folder: agent.cwd.clone(),
            branch: agent.branch.clone(),
            task: tally.plan.task,
            brief: tally.plan.brief,
            started_at: tally.started.unwrap_or(agent.started_at),
            updated_at: updated_at.unwrap_or(agent.started_at),
            active_seconds: tally.active.as_secs_f64(),
            cost: tally.cost,
            tokens: tally.tokens,
            metric: tally.plan.metric.map(|it| Score { command: it.command, goal: it.goal, baseline, best }),
            rounds,
            waits,
            switches,
            held: held(folder),
        })
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(self.id.as_str())
    }
}

fn held(folder: &AgentFolder) -> Vec<Held> {
    let entries = Journal::audit(folder).follow().entries().into_iter();
    entries
        .filter_map(|entry| match serde_json::from_value(entry).ok()? {
            Stamped { at, event: Event::Decided(decision), .. } => Some(Held { at, decision }),
            _ => None,
        })
        .filter(|held| !held.decision.allowed || held.decision.by != Decider::Guard)
        .collect()
}

impl Gathering {
    fn round(&mut self, round: u32) -> &mut Round {
        self.rounds.entry(round).or_insert_with(|| Round { round, ..Round::default() })
    }

    fn take(&mut self, line: Line) {
        self.tally.apply(&line);
        let (at, best) = (*self.updated_at.insert(line.at), self.tally.best);
        if let Some((round, before)) = self.open.filter(|_| !matches!(line.entry, Entry::Began { .. })) {
            self.round(round).active_seconds = line.active.saturating_sub(before).as_secs_f64();
        }
        match line.entry {
            // A resume writes the plan again.
            Entry::Planned { .. } => self.finished = None,
            Entry::Finished { ending, .. } => self.finished = Some(ending),
            Entry::Began { round, agent } => {
                (self.open, self.finished) = (Some((round, line.active)), None);
                let round = self.round(round);
                (round.began_at, round.agents, round.outcome) = (Some(at), vec![agent], "unfinished");
                round.best = best;
            }
            Entry::Spent { round, cost, tokens } => {
                let round = self.round(round);
                round.cost = cost.map(|it| it + round.cost.unwrap_or(0.0)).or(round.cost);
                round.tokens = tokens.map(|it| it.saturating_add(round.tokens.unwrap_or(0))).or(round.tokens);
            }
            Entry::Worked { round, work } => {
                let round = self.round(round);
                (round.ended_by, round.said) = (Some(work.ended_by), work.said);
            }
            Entry::Changed { round, changes } => self.round(round).changes = Some(changes),
            Entry::Ended { round, verdict } => {
                self.open = None;
                let round = self.round(round);
                round.outcome = match (verdict.fate, round.ended_by) {
                    (Some(Fate::Kept), _) => "kept",
                    (Some(Fate::Worse), _) => "worse",
                    (Some(Fate::Broken), _) => "broken",
                    (Some(Fate::Rejected), _) => "rejected",
                    (_, Some(EndedBy::Failure)) => "failed",
                    (_, Some(EndedBy::Cut)) => "cut",
                    (Some(Fate::Unchanged), _) => "unchanged",
                    (None, _) if verdict.is_done == Some(true) => "passed",
                    (None, _) => "done",
                };
                let is_kept = verdict.fate == Some(Fate::Kept);
                *(if is_kept { &mut round.commit } else { &mut round.reference }) = verdict.kept_as;
                (round.ended_at, round.fate, round.metric, round.best) =
                    (Some(at), verdict.fate, verdict.metric, best);
                (round.check_passed, round.feedback) = (verdict.is_done, verdict.feedback);
            }
            Entry::Waited { since, reason } => {
                let seconds = at.duration_since(since).as_secs_f64().max(0.0);
                self.waits.push(Waited { since, until: at, seconds, reason });
            }
            Entry::Switched { agent, why } => {
                if let Some((round, _)) = self.open {
                    let agents = &mut self.round(round).agents;
                    agents.retain(|other| *other != agent);
                    agents.push(agent.clone());
                }
                self.switches.push(Switch { at, agent, why });
            }
            Entry::Baseline { .. }
            | Entry::Saved { .. }
            | Entry::Halted { .. }
            | Entry::Continued
            | Entry::Judged { .. } => {}
        }
    }
}
