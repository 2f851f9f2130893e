//! Snapshots of a working tree, kept in its repository under `refs/aye/snapshots/`.
//!
//! Nothing here writes the repository's index, HEAD, branches or stash. Paths are bytes, as git gives them.

mod attempt;
mod capture;
mod compare;
mod disk;
mod history;
mod prune;
mod restore;
mod seed;
mod workbench;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

pub use capture::{MAX_UNTRACKED_BYTES, both};
pub use compare::Change;
pub use history::Snapshot;
pub use prune::MAX_AGE;
pub use restore::{CheckedOut, Restored};

use crate::git::{Git, GitError};

#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("cannot keep snapshots in the git folder: {0}")]
    Io(#[from] io::Error),
    #[error("snapshot {0} is of another worktree of this repository")]
    OtherWorktree(u32),
    #[error("only some files may have been restored: {cause}")]
    Unfinished {
        /// The snapshot of the files as they were before.
        saved: u32,
        cause: Box<Self>,
    },
}

type Result<T> = std::result::Result<T, SnapshotError>;

/// The files of a working tree at one moment, byte for byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tree {
    id: String,
    /// What was there but is not in the tree, so that its absence is never taken for a deletion. Ignored
    /// files are not listed. The paths are escaped to ASCII.
    left_out: BTreeSet<String>,
}

impl Tree {
    /// Git's name for it.
    pub fn id(&self) -> &str {
        &self.id
    }

    fn leaves_out(&self, path: &[u8]) -> bool {
        !self.left_out.is_empty()
            && disk::folders_of(path).chain([path]).any(|it| self.left_out.contains(&escaped(it)))
    }
}

fn escaped(path: &[u8]) -> String {
    path.escape_ascii().to_string()
}

/// One working tree of a git repository.
#[derive(Clone, Debug)]
pub struct Repository {
    root: PathBuf,
    git_folder: PathBuf,
    common_folder: PathBuf,
    object_format: String,
    /// `core.sharedRepository`, which sets the permissions of new objects.
    sharing: String,
}

impl Repository {
    /// The one that `folder` is in.
    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let places = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let is_outside =
            |said: &str| said.contains("not a git repository") || said.contains("in a work tree");
        let (answer, sharing) = both(
            || Git::inert(folder).text(&[&["rev-parse", "--show-object-format"], &places[..]].concat()),
            || Git::inert(folder).text(&["config", "--default=false", "core.sharedRepository"]),
        );
        let answer = match answer {
            Err(GitError::Failed { said, .. }) if is_outside(&said) => return Ok(None),
            answer => answer?,
        };
        let [object_format, root, git_folder, common_folder] = answer.lines().collect::<Vec<_>>()[..] else {
            let said = "snapshots need git 2.31 or later, and a project path with no line break".into();
            return Err(GitError::Failed { verb: "rev-parse".into(), said }.into());
        };
        Ok(Some(Self {
            root: root.into(),
            git_folder: git_folder.into(),
            common_folder: common_folder.into(),
            object_format: object_format.into(),
            sharing: sharing?,
        }))
    }

    /// The top of the working tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The git folder that all worktrees share. Taking a snapshot writes nowhere else.
    pub fn common_folder(&self) -> &Path {
        &self.common_folder
    }

    /// The commit that is checked out, unless there is none yet.
    pub fn head(&self) -> Result<Option<String>> {
        let output = self.git().output(&["rev-parse", "--quiet", "--verify", "HEAD"], &[], &[0, 1])?;
        Ok(output.status.success().then(|| crate::git::text(&output.stdout)))
    }

    /// Git in the repository itself, which may list files but must never read one: that could run a filter.
    fn git(&self) -> Git {
        Git::inert(&self.root)
    }

    /// Aye's part of this worktree's git folder.
    fn own_folder(&self) -> PathBuf {
        self.git_folder.join("aye")
    }

    /// Empty for the main worktree. It stays the same when the project is moved.
    fn worktree_name(&self) -> String {
        let name = self.git_folder.file_name().filter(|_| self.git_folder != self.common_folder);
        name.unwrap_or_default().to_string_lossy().into_owned()
    }
}
