//! How a crew takes one task from work through checks to its branch, and what its agents are told.
//!
//! Each phase can be done twice without harm, so a crew that was killed goes on from the one it was in.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::{Party, Task};

const APPROVED: &str = "APPROVED";
const REJECTED: &str = "REJECTED";
/// A reply that is read off the screen may have the CLI's own last words under it.
const LAST_LINES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "phase", rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Work,
    /// From here on one commit is judged, whatever becomes of the worktree.
    Verify {
        commit: String,
    },
    Review {
        commit: String,
    },
    Merge {
        commit: String,
        reviewer: Party,
    },
    Merged {
        reviewer: Party,
    },
    GivenUp,
}

/// How a phase ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Worked {
        commit: String,
    },
    /// The agent ended before its turn did.
    Died(String),
    /// The crew stopped the agent, which is no fault of the task's.
    Stopped,
    Passed,
    Failed(String),
    Replied {
        reviewer: Party,
        said: String,
    },
    Conflict(Vec<String>),
    /// Aye itself could not go on, and another attempt would not help.
    Broke(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    /// A few words, for the report.
    pub what: String,
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub phase: Phase,
    /// How many of its agents have ended, which numbers the next one.
    pub jobs: u32,
    /// The seat of its latest worker.
    pub worker: Option<String>,
    /// Since a person last looked at it.
    pub failures: u32,
    pub failed_reviews: u32,
    pub setbacks: Vec<Setback>,
    /// The files that its latest worker was given with conflict markers.
    pub conflicts: Vec<String>,
    /// The task list knows how it ended, so the crew has the task again only if a person gave it back.
    pub is_handed_over: bool,
}

impl Progress {
    /// Who has the next job of the crew's task number `place`. Each of `seats` is a CLI, with `:MODEL` or without.
    /// The work moves on to the next seat. A review goes to another CLI, or failing that to another model.
    pub fn seat<'a>(&self, place: usize, seats: &'a [String]) -> &'a str {
        let worker = self.worker.as_deref().unwrap_or_default();
        let next = seats.iter().rposition(|seat| seat == worker).map_or(place, |last| last + 1);
        let mut in_turn: Vec<&str> = seats.iter().map(String::as_str).collect();
        in_turn.rotate_left(next % seats.len());
        if !matches!(self.phase, Phase::Review { .. }) {
            return in_turn[0];
        }
        let cli = |seat: &str| seat.split(':').next().unwrap_or_default().trim().to_owned();
        let likeness = |seat: &&str| (cli(seat) == cli(worker), *seat == worker);
        let least = in_turn.iter().map(likeness).min();
        in_turn.retain(|seat| Some(likeness(seat)) == least);
        in_turn[self.failed_reviews as usize % in_turn.len()]
    }

    /// For a task that a person has unblocked or reopened.
    pub fn begin_again(&mut self) {
        (self.phase, self.failures, self.failed_reviews, self.is_handed_over) = (Phase::Work, 0, 0, false);
    }

    pub fn advance(&mut self, outcome: Outcome, attempts: u32) {
        let phase = std::mem::take(&mut self.phase);
        self.jobs += u32::from(matches!(phase, Phase::Work | Phase::Review { .. }));
        let mut setback =
            |what: &str, detail: String| self.setbacks.push(Setback { what: what.into(), detail });
        self.phase = match (phase, outcome) {
            (phase @ (Phase::Merged { .. } | Phase::GivenUp), _) | (phase, Outcome::Stopped) => phase,
            (_, Outcome::Broke(why)) => {
                setback("an error", why);
                Phase::GivenUp
            }
            (Phase::Work, Outcome::Worked { commit }) => Phase::Verify { commit },
            (Phase::Verify { commit }, Outcome::Passed) => Phase::Review { commit },
            (Phase::Review { commit }, Outcome::Replied { reviewer, said })
                if verdict(&said) == Some(true) =>
            {
                Phase::Merge { commit, reviewer }
            }
            (Phase::Merge { reviewer, .. }, Outcome::Passed) => Phase::Merged { reviewer },
            (phase @ Phase::Review { .. }, Outcome::Died(said) | Outcome::Replied { said, .. })
                if verdict(&said).is_none() =>
            {
                self.failed_reviews += 1;
                setback("a review with no verdict", said);
                if self.failed_reviews < attempts { phase } else { Phase::GivenUp }
            }
            (phase, outcome) => {
                match outcome {
                    Outcome::Replied { said, .. } => setback("a rejection", said),
                    Outcome::Conflict(files) => setback("a merge conflict", files.join(", ")),
                    Outcome::Died(why) => setback("a worker that died", why),
                    Outcome::Failed(report) if matches!(phase, Phase::Merge { .. }) => {
                        setback("a failed verification after the merge", report);
                    }
                    Outcome::Failed(report) => setback("a failed verification", report),
                    _ => {}
                }
                self.failures += 1;
                if self.failures < attempts { Phase::Work } else { Phase::GivenUp }
            }
        };
    }
}

/// A line that is a verdict and nothing else, at the reply's end or start. In between it may be a quotation.
/// A rejection outweighs an approval, and may go on with its reasons.
fn verdict(said: &str) -> Option<bool> {
    let lines = || said.lines().filter(|line| line.contains(char::is_alphanumeric));
    let of_line = |line: &str| {
        let words = line.split(|c: char| !c.is_alphanumeric() && c != '?').filter(|word| !word.is_empty());
        match words.skip_while(|word| word.eq_ignore_ascii_case("verdict")).collect::<Vec<_>>()[..] {
            [word] if word.eq_ignore_ascii_case(APPROVED) => Some(true),
            [word] if word.eq_ignore_ascii_case(REJECTED) => Some(false),
            [REJECTED, ..] => Some(false),
            _ => None,
        }
    };
    lines().rev().take(LAST_LINES).chain(lines().take(1)).filter_map(of_line).min()
}

fn describe(task: &Task) -> String {
    let mut text = format!("Task {}: {}\n", task.id, task.summary);
    let answers =
        task.evidence.iter().filter(|it| it.gate == "human-replied").filter_map(|it| it.note.as_ref());
    let parts = task
        .description
        .iter()
        .map(|it| ("", it))
        .chain(task.criteria.iter().map(|it| ("It is done when: ", it)));
    for (lead, words) in parts.chain(answers.map(|it| ("Your user has added: ", it))) {
        let _ = write!(text, "\n{lead}{words}\n");
    }
    text
}

/// `conflicts` are the files that have conflict markers now.
pub fn work_prompt(task: &Task, progress: &Progress, checks: &[String], conflicts: &[String]) -> String {
    let mut text = format!("You work in a crew, in a git worktree of your own.\n\n{}", describe(task));
    if progress.jobs > 0 {
        text += "\nAn earlier agent began this task. Its work is here, and `git log` shows it. Go on from there.\n";
    }
    if let Some(Setback { what, detail }) = progress.setbacks.last() {
        let _ = write!(text, "\nThe last attempt ended in {what}:\n{detail}\n");
    }
    if !conflicts.is_empty() {
        let files = conflicts.join(", ");
        let _ = write!(text, "\nThe crew's branch was merged in. Resolve the conflict markers in: {files}\n");
    }
    let checks = checks.join("` and `");
    text + &format!(
        "\nWhen your turn ends, your files are committed, `{checks}` must pass, and another agent reviews them. \
         Stay on this branch, push nothing, and leave the task's state to the crew."
    )
}

pub fn review_prompt(task: &Task, base: &str, commit: &str) -> String {
    format!(
        "Review another agent's work on this task. Change no file.\n\n{}\n\
         `git diff {base}...{commit}` shows the work, and the crew's checks pass on it. Judge whether it does \
         what the task asks, and whether it weakens any test. Give your reasons, and end your reply with a \
         line that holds one word, {APPROVED} or {REJECTED}, and nothing else.",
        describe(task)
    )
}
