//! Commits a round of a loop, or takes it back and keeps it under a ref that is never pruned.

use std::path::PathBuf;
use std::time::SystemTime;

use aye_proto::AgentId;
use aye_proto::run::Start;

use super::{Repository, Result, Snapshot, Tree};
use crate::git::{self, Git};

const REFS: &str = "refs/aye/attempts";

impl Repository {
    /// The full name of the branch that is checked out, if one is.
    pub fn branch(&self) -> Result<Option<String>> {
        let output = self.git().output(&["symbolic-ref", "--quiet", "HEAD"], &[], &[0, 1])?;
        Ok(output.status.success().then(|| git::text(&output.stdout)))
    }

    /// One file that differs from the last commit, if any does.
    pub fn uncommitted(&self) -> Result<Option<String>> {
        let listed = self.git().run(&["status", "--porcelain", "-z", "--untracked-files=normal"])?;
        Ok(git::fields(&listed).next().and_then(|entry| entry.get(3..)).map(git::text))
    }

    pub fn ignores(&self, path: &str) -> Result<bool> {
        Ok(self.git().output(&["check-ignore", "--quiet", "--", path], &[], &[0, 1])?.status.success())
    }

    fn committer(&self) -> Git {
        self.git().committing(self.git())
    }

    /// The files that commits since `start` have changed.
    pub fn committed_since(&self, start: &Start) -> Result<Vec<String>> {
        let Some((old, new)) = start.head.as_ref().zip(self.head()?) else { return Ok(Vec::new()) };
        Ok(git::fields(&self.git().run(&[
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--no-renames",
            old,
            &new,
        ])?)
        .map(git::text)
        .collect())
    }

    /// When a commit, a checkout or a reset last moved HEAD.
    pub fn last_moved(&self) -> Option<SystemTime> {
        std::fs::metadata(self.git_folder.join("logs/HEAD")).and_then(|it| it.modified()).ok()
    }

    /// A name for the part of `tree` under `paths`.
    pub fn part_of(&self, tree: &Tree, paths: &[PathBuf]) -> Result<String> {
        let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let args: Vec<&str> =
            ["ls-tree", "-z", tree.id(), "--"].into_iter().chain(paths.iter().map(AsRef::as_ref)).collect();
        Ok(git::text(&self.git().feed(&["hash-object", "--stdin"], &self.git().run(&args)?)?))
    }

    /// Stages these files as they are, and no others.
    pub fn stage(&self, paths: &[&str]) -> Result<()> {
        Ok(self
            .git()
            .feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &git::joined(paths))
            .map(drop)?)
    }

    /// Gives the commit that is then checked out.
    pub fn commit_staged(&self, message: &str) -> Result<Option<String>> {
        if !self
            .git()
            .output(&["diff", "--cached", "--quiet", "--no-ext-diff"], &[], &[0, 1])?
            .status
            .success()
        {
            self.committer().feed(
                &["commit", "--quiet", "--no-verify", "--no-gpg-sign", "--file=-"],
                message.as_bytes(),
            )?;
        }
        self.head()
    }

    /// Keeps `attempt` with any commits that led to it, then goes back to `before`. Gives the ref.
    pub fn set_aside(
        &self,
        agent: &AgentId,
        round: u32,
        attempt: &Tree,
        before: &Snapshot,
        start: &Start,
        message: &str,
    ) -> Result<String> {
        let (name, head) = (format!("{REFS}/{agent}/{round}"), self.head()?);
        // A round that is taken back twice, after a crash, loses neither attempt.
        let earlier = self.git().output(&["rev-parse", "--quiet", "--verify", &name], &[], &[0, 1])?.stdout;
        let parents = [head.clone(), Some(git::text(&earlier)).filter(|it| !it.is_empty())];
        let args = ["commit-tree", "--no-gpg-sign", attempt.id()]
            .into_iter()
            .chain(parents.iter().flatten().flat_map(|it| ["-p", it]));
        let commit = git::text(&self.committer().feed(&args.collect::<Vec<_>>(), message.as_bytes())?);
        self.git().run(&["update-ref", &name, &commit])?;

        if let Some(old_head) = &start.head {
            match &start.branch {
                Some(branch) => self.git().run(&["symbolic-ref", "HEAD", branch])?,
                None => self.git().run(&["update-ref", "--no-deref", "HEAD", old_head])?,
            };
            // With no commit to take back, only what the round staged is unstaged.
            let changed = self.changes(&before.tree, attempt)?;
            if head != start.head {
                self.git().run(&["reset", "--quiet", "--mixed", old_head])?;
            } else if !changed.is_empty() {
                let paths = git::joined(changed.iter().map(|change| &change.path));
                self.git()
                    .env("GIT_LITERAL_PATHSPECS", "1")
                    .feed(&["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], &paths)?;
            }
        }
        self.check_out(&before.tree)?;
        Ok(name)
    }
}
