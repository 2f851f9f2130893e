//! The work on the files before a round of a loop, and after it.

use std::fs::File;
use std::path::Path;
use std::time::SystemTime;

use aye_cruise::{Assessed, Assessment, Preparation, Prepared, Watch};
use aye_pilot::MAX_PROMPT;
use aye_proto::run::{Changes, Fate, Start, Verdict};
use aye_proto::{AgentId, text};
use aye_store::snapshot::{Change, Repository, Snapshot, Tree, both};

use super::{Outcome, check, repository};

const MAX_NAMED_FILES: usize = 30;

/// A round's snapshot, the files as they are now, and the difference.
struct Round<'a> {
    repository: &'a Repository,
    before: Snapshot,
    after: Tree,
    changes: Vec<Change>,
}

impl<'a> Round<'a> {
    /// `None` if its snapshot is gone.
    fn since(
        start: &Start,
        agent: &AgentId,
        repository: &'a Repository,
        now: Option<&Tree>,
    ) -> Outcome<Option<Self>> {
        let Some(before) = repository.find(agent, start.snapshot)? else {
            return Ok(None);
        };
        let after = now.cloned().map_or_else(|| repository.capture_beside(&before.tree), Ok)?;
        Ok(Some(Self { changes: repository.changes(&before.tree, &after)?, repository, before, after }))
    }

    /// What has changed while the agent did nothing.
    fn disturbance(&self, watch: &Watch) -> Option<String> {
        let idle_since = Some(SystemTime::try_from(watch.idle_since.filter(|_| watch.is_on())?).ok()?);
        let written = |change: &Change| {
            self.repository.root().join(&change.path).symlink_metadata().and_then(|it| it.modified()).ok()
        };
        let file = self
            .changes
            .iter()
            .find(|change| written(change) > idle_since)
            .map(|change| change.path.as_str());
        let what =
            file.or((self.repository.last_moved() > idle_since).then_some("the commit that is checked out"))?;
        Some(format!("{what} has changed while the round stood still"))
    }

    fn size(&self) -> Changes {
        Changes {
            files: self.changes.len() as u64,
            added: self.changes.iter().filter_map(|change| change.added).sum(),
            removed: self.changes.iter().filter_map(|change| change.removed).sum(),
        }
    }
}

/// `Err` names what is wrong with it.
pub fn read_brief(path: &Path) -> Result<String, String> {
    let cause = match File::open(path).and_then(|file| text::read(file, MAX_PROMPT as u64 / 2)) {
        Err(error) => error.to_string(),
        Ok(text) if text.trim().is_empty() => "it is empty".into(),
        Ok(text) => return Ok(text),
    };
    Err(format!("cannot read the brief {}: {cause}", path.display()))
}

/// What is watched of the files and of the commit, to notice a change by.
fn state_of(repository: &Repository, watch: &Watch) -> Outcome<[String; 2]> {
    let tree = repository.capture()?;
    Ok(match watch.all {
        true => [tree.id().to_owned(), repository.head()?.unwrap_or_default()],
        false => [repository.part_of(&tree, &watch.protect)?, String::new()],
    })
}

pub fn prepare(agent: Option<&AgentId>, preparation: &Preparation) -> Outcome<Prepared> {
    if let Some(condition) = &preparation.condition {
        match check::run(condition, preparation.timeout)? {
            checked if checked.could_not_run() => {
                return Err(format!("the condition cannot be run: {}", checked.report(condition)).into());
            }
            checked if !checked.passed() => return Ok(Prepared::NotYet),
            _ => {}
        }
    }
    let brief = preparation.brief.as_deref().map(read_brief).transpose()?;
    let (mut start, mut baseline, mut counted, mut touched) = (None, None, None, Vec::new());
    if let Some((agent, repository)) = agent.zip(agent.map(|_| repository()).transpose()?.flatten()) {
        if preparation
            .expected
            .as_ref()
            .map(|expected| state_of(&repository, &preparation.watch).map(|now| now != *expected))
            .transpose()?
            == Some(true)
        {
            return Ok(Prepared::Disturbed("the files have changed between two rounds".into()));
        }
        if let Some(metric) = &preparation.baseline {
            let score = check::run(&metric.command, preparation.timeout)?.score(&metric.command);
            baseline = Some(score.map_err(|why| format!("there is no baseline: {why}"))?);
        }
        if let Some(Some(start)) = &preparation.continues {
            let round = Round::since(start, agent, &repository, None)?;
            if let Some(how) = round.as_ref().and_then(|round| round.disturbance(&preparation.watch)) {
                return Ok(Prepared::Disturbed(how));
            }
            touched = round
                .into_iter()
                .flat_map(|round| round.changes)
                .take(MAX_NAMED_FILES)
                .map(|change| change.path)
                .collect();
        } else {
            let label = format!("round {}", preparation.round);
            let (snapshot, branch) = both(|| repository.take(agent, &label), || repository.branch());
            let snapshot = snapshot?;
            if let Some((round, earlier)) = &preparation.uncounted {
                counted = Round::since(earlier, agent, &repository, Some(&snapshot.tree))?
                    .map(|it| (*round, it.size()));
            }
            start = Some(Start { snapshot: snapshot.number, head: snapshot.head, branch: branch? });
        }
    } else if preparation.baseline.is_some() {
        return Err("a metric needs a git repository".into());
    }
    Ok(Prepared::Ready { brief, start, baseline, counted, touched })
}

pub fn assess(agent: &AgentId, assessment: &Assessment) -> Outcome<Assessed> {
    let repository = assessment.start.as_ref().map(|_| repository()).transpose()?.flatten();
    let since = assessment.start.as_ref().zip(repository.as_ref());
    let round =
        since.map(|(start, repository)| Round::since(start, agent, repository, None)).transpose()?.flatten();
    let (watch, mut verdict) = (&assessment.watch, assessment.judged.clone().unwrap_or_default());
    if watch.is_on() && assessment.judged.is_none() {
        let (round, start) = round
            .as_ref()
            .zip(assessment.start.as_ref())
            .ok_or("the round cannot be judged, since its snapshot is gone")?;
        if let Some(how) = round.disturbance(watch) {
            return Ok(Assessed { changes: None, verdict, disturbed: Some(how) });
        }
        verdict = judge(round, start, agent, assessment)?;
    }
    if let Some(command) = &assessment.done_when {
        let checked = check::run(command, assessment.timeout)?;
        verdict.is_done = Some(checked.passed());
        if !checked.passed() {
            verdict.feedback =
                format!("{}\n\nThe task is not done yet: {}", verdict.feedback, checked.report(command))
                    .trim_start()
                    .into();
        }
    }
    verdict.left = repository.as_ref().filter(|_| watch.is_on()).map(|it| state_of(it, watch)).transpose()?;
    Ok(Assessed {
        changes: round.filter(|_| assessment.judged.is_none()).map(|round| round.size()),
        verdict,
        disturbed: None,
    })
}

/// Keeps the round or takes it back.
fn judge(round: &Round<'_>, start: &Start, agent: &AgentId, assessment: &Assessment) -> Outcome<Verdict> {
    let (number, note) = (assessment.round, &assessment.note);
    // The agent may have committed a file and then put the working copy back.
    let committed = round.repository.committed_since(start)?;
    let touched: Vec<&str> =
        round.changes.iter().map(|change| &change.path).chain(&committed).map(String::as_str).collect();
    let is_protected =
        |file: &&&str| assessment.watch.protect.iter().any(|path| Path::new(file).starts_with(path));
    let (fate, metric, feedback) = match (touched.iter().find(is_protected), &assessment.metric) {
        (Some(file), _) => {
            (Fate::Rejected, None, format!("Round {number} was undone, since it changed {file}."))
        }
        (None, None) => return Ok(Verdict::default()),
        // Measuring it again could only let noise pass for progress.
        (None, Some(_)) if touched.is_empty() => {
            return Ok(Verdict { fate: Some(Fate::Unchanged), ..Verdict::default() });
        }
        (None, Some(_)) if round.changes.is_empty() => (Fate::Worse, None, String::new()),
        (None, Some((metric, best))) => {
            // What is committed is what was measured, whatever is written meanwhile.
            round.repository.stage(&touched)?;
            match check::run(&metric.command, assessment.timeout)?.score(&metric.command) {
                Ok(score) => (
                    if metric.goal.prefers(score, *best) { Fate::Kept } else { Fate::Worse },
                    Some(score),
                    String::new(),
                ),
                Err(why) => (Fate::Broken, None, format!("Round {number} was undone, since {why}")),
            }
        }
    };
    let scores = assessment
        .metric
        .as_ref()
        .zip(metric)
        .map(|((_, best), score)| format!(", {best} to {score}"))
        .unwrap_or_default();
    let message = format!("Round {number}: {fate}{scores}\n\n{note}\n");
    let kept_as = if fate == Fate::Kept {
        round.repository.commit_staged(&message)?
    } else {
        // What was written while the scorer ran is taken back too, and so must be kept too.
        let attempt = round.repository.capture_beside(&round.after)?;
        Some(round.repository.set_aside(agent, number, &attempt, &round.before, start, &message)?)
    };
    Ok(Verdict { fate: Some(fate), metric, kept_as, feedback, ..Verdict::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_is_read_as_it_was_typed_or_refused_with_the_cause() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |saved: &[u8]| std::fs::write(&file, saved).map(|()| read_brief(file.path())).unwrap();
        assert_eq!(read(b"\xef\xbb\xbfa\r\nb\rc").unwrap(), "a\nb\nc");
        assert!(read(b"a\r\nb\0\r\0\n\0").unwrap_err().contains("not UTF-8 at line 2"));
    }
}
