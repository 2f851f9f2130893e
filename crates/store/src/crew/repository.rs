//! A crew's git work. It happens in the crew's own worktrees, and moves only the crew's own branches.

use std::fs;
use std::path::{Path, PathBuf};

use aye_proto::Worktree;
use aye_sys::files;

use crate::git::{self, Git, GitError};
use crate::worktree;

type Result<T> = std::result::Result<T, GitError>;

pub struct Checkout {
    pub path: PathBuf,
    pub origin: PathBuf,
    pub crew_branch: String,
    pub writable: Option<Vec<PathBuf>>,
}

impl Checkout {
    /// The root of the checkout that `folder` is in, if that has a commit.
    pub fn root_of(folder: &Path) -> Result<PathBuf> {
        Git::inert(folder).run(&["rev-parse", "--verify", "HEAD"])?;
        Git::inert(folder).text(&["rev-parse", "--show-toplevel"]).map(PathBuf::from)
    }

    fn git_in(&self, folder: &Path) -> Git {
        let git = Git::confined(folder, self.writable.as_deref()).made_inert();
        // Nobody is there to unlock a key.
        git.set("commit.gpgSign=false")
            .set("rerere.enabled=false")
            // A new worktree has no submodule to go into, and a reset that tries fails.
            .set("submodule.recurse=false")
            .set("gc.auto=0")
            .set("maintenance.auto=false")
    }

    fn git(&self) -> Git {
        self.git_in(&self.path)
    }

    fn committer(&self) -> Git {
        self.git().committing(self.git())
    }

    fn tip(&self) -> String {
        format!("refs/heads/{}", self.crew_branch)
    }

    fn own_branch(&self) -> String {
        format!("aye/{}", self.path.file_name().unwrap_or_default().to_string_lossy())
    }

    fn has(&self, branch: &str) -> bool {
        self.git_in(&self.origin).run(&["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_ok()
    }

    /// Makes the crew's branch at the person's HEAD, unless it is there.
    pub fn found_the_crew_branch(&self) -> Result<()> {
        match self.has(&self.crew_branch) {
            true => Ok(()),
            false => {
                self.git_in(&self.origin).run(&["branch", "--no-track", &self.crew_branch, "HEAD"]).map(drop)
            }
        }
    }

    pub fn crew_branch_exists(&self) -> bool {
        self.has(&self.crew_branch)
    }

    /// Whether the person's HEAD has all that the crew's branch has.
    pub fn crew_branch_is_merged(&self) -> bool {
        self.git_in(&self.origin).run(&["merge-base", "--is-ancestor", &self.tip(), "HEAD"]).is_ok()
    }

    /// Makes the worktree, unless it is there. `copy` are patterns for ignored files.
    pub fn make(&self, copy: &[String]) -> Result<()> {
        if self.path.join(".git").exists() {
            return Ok(());
        }
        // A sandbox can only open what is there.
        files::create_private_folder(&self.path)?;
        let (branch, tip, path) = (self.own_branch(), self.tip(), self.path.to_string_lossy());
        let start: &[&str] =
            if self.has(&branch) { &[&branch] } else { &["--no-track", "-b", &branch, &tip] };
        // Git still lists a worktree whose folder was deleted, and needs --force for it.
        self.git_in(&self.origin)
            .run(&[&["worktree", "add", "--quiet", "--force", &path], start].concat())?;
        for file in worktree::ignored_files(&self.origin, copy).unwrap_or_default() {
            let target = self.path.join(&file);
            fs::create_dir_all(target.parent().unwrap_or(&self.path))?;
            fs::copy(self.origin.join(file), target)?;
        }
        Ok(())
    }

    /// For when its agent has ended in mid-turn, perhaps inside git.
    pub fn unlock(&self) {
        let Ok(folder) = self.git().text(&["rev-parse", "--absolute-git-dir"]).map(PathBuf::from) else {
            return;
        };
        // With a damaged `.git` file this could be another checkout's.
        if folder.file_name() == self.path.file_name() {
            let _ = fs::remove_file(folder.join("index.lock"));
        }
    }

    /// An agent may have switched to any branch, and the crew must move none but its own.
    fn point_at_its_own_branch(&self) -> Result<()> {
        self.git().run(&["symbolic-ref", "HEAD", &format!("refs/heads/{}", self.own_branch())]).map(drop)
    }

    /// Follows an agent that went on from the worktree's branch. From anywhere else only its files come along.
    fn come_back(&self) -> Result<()> {
        let own = format!("refs/heads/{}", self.own_branch());
        if self.git().text(&["symbolic-ref", "--quiet", "HEAD"]).is_ok_and(|head| head == own) {
            return Ok(());
        }
        if !self.git().run(&["rev-list", "-1", "--ignore-missing", &own, "--not", "HEAD"])?.is_empty() {
            return self.git().run(&["checkout", "--quiet", &self.own_branch(), "--"]).map(drop);
        }
        self.git().run(&["update-ref", &own, "HEAD"])?;
        self.point_at_its_own_branch()
    }

    /// Commits whatever is in the worktree, which also ends a merge. Gives HEAD.
    pub fn commit_all(&self, message: &str, copy: &[String]) -> Result<String> {
        self.come_back()?;
        self.git().run(&["add", "--all"])?;
        // They hold secrets, and the rule that ignores them may be uncommitted, or dropped by the agent.
        for file in worktree::ignored_files(&self.origin, copy).unwrap_or_default() {
            if fs::read(self.origin.join(&file)).ok() == fs::read(self.path.join(&file)).ok() {
                self.git().run(&["reset", "--quiet", "--", &format!(":(literal){}", file.display())])?;
            }
        }
        let is_merging = self.git().run(&["rev-parse", "--verify", "MERGE_HEAD"]).is_ok();
        if is_merging || self.git().run(&["diff", "--cached", "--quiet"]).is_err() {
            self.committer().feed(&["commit", "--quiet", "--file=-"], message.as_bytes())?;
        }
        self.git().text(&["rev-parse", "HEAD"])
    }

    /// Gives the files in conflict, which are left with their markers.
    fn merge(&self, how: &str, commit: &str, message: &str) -> Result<Vec<String>> {
        let Err(error) = self.committer().run(&["merge", "--quiet", how, "--message", message, commit])
        else {
            return Ok(Vec::new());
        };
        let listed = self.git().run(&["diff", "--name-only", "--diff-filter=U", "-z"])?;
        let files: Vec<String> = git::fields(&listed).map(git::text).collect();
        if files.is_empty() { Err(error) } else { Ok(files) }
    }

    /// Brings in what the crew has merged so far. Gives the files in conflict.
    pub fn catch_up(&self) -> Result<Vec<String>> {
        self.merge("--ff", &self.tip(), &format!("Merge {}", self.crew_branch))
    }

    /// Those of `files` that have a conflict marker.
    pub fn with_markers(&self, files: &[String]) -> Result<Vec<String>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let args = ["grep", "-l", "-z", "-e", "^<<<<<<< HEAD", "-e", "^>>>>>>> refs/heads/", "--"];
        let args: Vec<&str> = args.into_iter().chain(files.iter().map(String::as_str)).collect();
        let found = self.git().env("GIT_LITERAL_PATHSPECS", "1").output(&args, &[], &[0, 1])?;
        Ok(git::fields(&found.stdout).map(git::text).collect())
    }

    /// Drops what a check or a reviewer has left, but not ignored files.
    pub fn return_to(&self, commit: &str) -> Result<()> {
        self.point_at_its_own_branch()?;
        self.git().run(&["reset", "--quiet", "--hard", commit])?;
        self.git().run(&["clean", "--quiet", "--force", "-d"]).map(drop)
    }

    /// Merges `commit` into a copy of the crew's branch. Gives the files in conflict.
    pub fn try_merge(&self, commit: &str, message: &str) -> Result<Vec<String>> {
        self.return_to(&self.tip())?;
        self.merge("--no-ff", commit, message)
    }

    pub fn head(&self) -> Result<String> {
        self.git().text(&["rev-parse", "HEAD"])
    }

    /// Git refuses this if the branch has moved meanwhile, or if a person has it checked out.
    pub fn advance_the_crew_branch(&self, commit: &str) -> Result<()> {
        let spec = format!("{commit}:{}", self.tip());
        self.git().run(&["fetch", "--no-tags", "--no-recurse-submodules", ".", &spec]).map(drop)
    }

    pub fn leave_the_merge(&self) -> Result<()> {
        self.return_to(&self.tip())
    }

    pub fn as_worktree(&self, copy: &[String]) -> Worktree {
        Worktree {
            path: self.path.clone(),
            branch: self.own_branch(),
            owns_branch: true,
            origin: self.origin.clone(),
            copied: worktree::ignored_files(&self.origin, copy).unwrap_or_default(),
            writable: self.writable.clone(),
        }
    }

    /// Removes the worktree and its branch, unless that would lose a commit or a change.
    pub fn remove(&self, copy: &[String]) {
        if self.path.exists() && worktree::remove(&self.as_worktree(copy)).is_ok() {
            let _ = self.git_in(&self.origin).run(&["branch", "--delete", "--force", &self.own_branch()]);
        }
    }
}
