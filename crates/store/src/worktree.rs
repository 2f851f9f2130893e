//! Git worktrees that Aye makes for agents, and removes only when nothing in them can be lost.

use std::fs;
use std::path::{Path, PathBuf};

use aye_proto::{AgentId, Worktree};
use aye_sys::files;
use serde::{Deserialize, Serialize};

use crate::git::Git;
use crate::{AgentFolder, Home, save_json};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WorktreeError(String);

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    #[serde(flatten)]
    worktree: Worktree,
}

fn git(folder: &Path, args: &[&str]) -> Result<String, WorktreeError> {
    Git::at(folder).text(args).map_err(|error| WorktreeError(error.to_string()))
}

fn git_for(worktree: &Worktree, folder: &Path, args: &[&str]) -> Result<String, WorktreeError> {
    Git::confined(folder, worktree.writable.as_deref())
        .text(args)
        .map_err(|error| WorktreeError(error.to_string()))
}

/// Makes it known as this agent's.
pub fn note(folder: &AgentFolder, worktree: &Worktree) -> std::io::Result<()> {
    save_json(&folder.worktree(), &Stored { version: 1, worktree: worktree.clone() })
}

/// Makes a worktree on `branch`, which is made from HEAD if it is new. `copy` are patterns for ignored
/// files. Also returns the folder in it that matches `here`. From inside a sandbox it goes in that one's
/// `nest`, and the new holder notes it.
pub fn create(
    home: &Home,
    id: &AgentId,
    here: &Path,
    branch: &str,
    copy: &[String],
    nest: Option<&Path>,
) -> Result<(Worktree, PathBuf), WorktreeError> {
    let cannot = |error: std::io::Error| WorktreeError(error.to_string());
    let origin = PathBuf::from(git(here, &["rev-parse", "--show-toplevel"])?);
    git(here, &["rev-parse", "--verify", "HEAD"])
        .map_err(|_| WorktreeError("the repository has no commit yet".into()))?;
    if branch.starts_with('-') || git(here, &["check-ref-format", &format!("refs/heads/{branch}")]).is_err() {
        return Err(WorktreeError(format!("`{branch}` is not a name that git allows for a branch")));
    }
    let parent = nest.map_or_else(|| home.worktrees_folder(), Path::to_owned);
    files::create_private_folder(&parent).map_err(cannot)?;
    let path = parent.join(format!("{}-{id}", origin.file_name().unwrap_or_default().to_string_lossy()));
    let owns_branch = git(here, &["show-ref", "--verify", &format!("refs/heads/{branch}")]).is_err();
    let on_branch: &[&str] = if owns_branch { &["-b", branch] } else { &[branch] };
    git(here, &[&["worktree", "add", "--quiet", &path.to_string_lossy()], on_branch].concat())?;

    let worktree = Worktree {
        copied: ignored_files(&origin, copy)?,
        path,
        branch: branch.into(),
        owns_branch,
        origin,
        writable: None,
    };
    if nest.is_none() {
        note(&home.agent_folder(id), &worktree).map_err(cannot)?;
    }
    for file in &worktree.copied {
        let target = worktree.path.join(file);
        fs::create_dir_all(target.parent().unwrap_or(&worktree.path)).map_err(cannot)?;
        fs::copy(worktree.origin.join(file), target).map_err(cannot)?;
    }
    let inside = worktree.path.join(git(here, &["rev-parse", "--show-prefix"])?);
    fs::create_dir_all(&inside).map_err(cannot)?;
    Ok((worktree, inside))
}

pub(crate) fn ignored_files(root: &Path, patterns: &[String]) -> Result<Vec<PathBuf>, WorktreeError> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let patterns: Vec<String> = patterns.iter().map(|pattern| format!(":(glob){pattern}")).collect();
    let args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
    let listed = git(root, &args.into_iter().chain(patterns.iter().map(String::as_str)).collect::<Vec<_>>())?;
    Ok(listed.split_terminator('\0').map(PathBuf::from).filter(|file| root.join(file).is_file()).collect())
}

/// `Err` if the agent has one that cannot be read, and so must not be forgotten.
pub fn of(folder: &AgentFolder) -> Result<Option<Worktree>, WorktreeError> {
    let path = folder.worktree();
    let unreadable = |error: String| WorktreeError(format!("cannot read {}: {error}", path.display()));
    let writable = folder.confinement().map_err(|error| unreadable(error.to_string()))?.map(|it| it.writable);
    match fs::read(&path) {
        Ok(bytes) => serde_json::from_slice(&bytes)
            .map(|it: Stored| Some(Worktree { writable, ..it.worktree }))
            .map_err(|it| unreadable(it.to_string())),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(error.to_string())),
    }
}

/// Why the worktree must stay, if it must. Any doubt is a reason.
pub fn work_in(worktree: &Worktree) -> Option<String> {
    let Worktree { path, branch, origin, copied, .. } = worktree;
    let git = |folder, args: &[&str]| git_for(worktree, folder, args);
    let check = || {
        let changes =
            git(path, &["status", "--porcelain", "--untracked-files=all", "--ignore-submodules=none"])?;
        if !changes.is_empty() {
            return Ok(Some("it has uncommitted changes".into()));
        }
        // `git status` says nothing of a file that is marked assume-unchanged or skip-worktree.
        let index = git(path, &["ls-files", "-v", "-z"])?;
        let mut files = index.split_terminator('\0').filter_map(|entry| entry.split_once(' '));
        if let Some((_, file)) = files.find(|(tag, file)| *tag != "H" && path.join(file).exists()) {
            return Ok(Some(format!("git is told not to look for changes in its {file}")));
        }
        let differs = |file: &&PathBuf| {
            fs::read(path.join(file)).is_ok_and(|ours| fs::read(origin.join(file)).ok() != Some(ours))
        };
        if let Some(file) = copied.iter().find(differs) {
            return Ok(Some(format!("its {} differs from the original", file.display())));
        }
        // Only another branch or a remote keeps a commit. HEAD may have left the branch, and come back.
        let (tip, others) = (format!("refs/heads/{branch}"), format!("--exclude={branch}"));
        let moves = git(path, &["reflog", "--format=%gs"])?;
        let left =
            moves.lines().filter_map(|line| line.strip_prefix("checkout: moving from ")?.split(' ').next());
        let detached = left.filter(|name| name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit()));
        let args = ["rev-list", "--count", "--ignore-missing", "HEAD", &tip].into_iter().chain(detached);
        let commits =
            git(path, &args.chain(["--not", &others, "--branches", "--remotes"]).collect::<Vec<_>>())?;
        Ok((commits != "0").then(|| format!("{branch} has commits that are neither merged nor pushed")))
    };
    path.exists().then(check)?.unwrap_or_else(|error: WorktreeError| Some(error.0))
}

/// An ignored file or folder that Aye did not copy in. It may be build output, or a night's results.
pub fn ignored_in(worktree: &Worktree) -> Option<String> {
    let listed =
        git_for(worktree, &worktree.path, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard"])
            .ok()?;
    listed.split_terminator('\0').find(|file| !worktree.copied.contains(&file.into())).map(str::to_owned)
}

/// Removes it with the branch that Aye made, or says why it stays.
pub fn remove(worktree: &Worktree) -> Result<(), String> {
    if let Some(reason) = work_in(worktree) {
        return Err(reason);
    }
    // If someone else removed it, the branch is theirs to judge too.
    if worktree.path.exists() {
        let git = |folder: &Path, args: &[&str]| git_for(worktree, folder, args);
        // Its origin may be another worktree, and gone by now.
        let common = git(&worktree.path, &["rev-parse", "--git-common-dir"]).map_err(|error| error.0)?;
        let repository = worktree.path.join(common).canonicalize().map_err(|error| error.to_string())?;
        // Inside a sandbox git can empty the folder, but not remove it.
        git(&repository, &["worktree", "remove", &worktree.path.to_string_lossy()])
            .map(drop)
            .or_else(|error| fs::remove_dir(&worktree.path).map_err(|_| error.0))?;
        if worktree.owns_branch {
            // Git refuses this too for a branch that it does not see as merged, which then simply stays.
            let _ = git(&repository, &["branch", "--delete", &worktree.branch]);
        }
    }
    Ok(())
}

/// For a launch that came to nothing.
pub fn take_back(home: &Home, id: &AgentId) {
    if of(&home.agent_folder(id)).is_ok_and(|worktree| worktree.is_some_and(|it| remove(&it).is_ok())) {
        let _ = home.forget(id);
    }
}
