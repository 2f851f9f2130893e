//! Finds what is wrong with a loop's commands and its repository, before any agent starts.

use std::path::{Path, PathBuf};

use aye_session::ground::real;
use aye_store::snapshot::Repository;
use aye_sys::process;

use super::options::Options;
use crate::failure::Failure;

/// A mistyped command would only ever say "not yet". The agent may still have to write a script that a check names.
pub fn commands_exist(options: &Options) -> Result<(), Failure> {
    for (flag, line) in [
        ("--condition", &options.condition),
        ("--metric", &options.metric),
        ("--done-when", &options.done_when),
    ] {
        let first = line.as_deref().and_then(|line| line.split_whitespace().next()).unwrap_or_default();
        let is_plain = !first.is_empty() && first.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
        if is_plain && !(flag == "--done-when" && first.contains('/')) && !process::knows_command(first) {
            return Err(Failure::usage(format!("{flag} runs `{first}`, and there is no such command"))
                .with_hint("Check its spelling, its path, and that it is executable."));
        }
    }
    Ok(())
}

/// Gives the protected paths from the root of the repository.
pub fn repository(options: &Options) -> Result<Vec<PathBuf>, Failure> {
    let needs = [
        ("--metric", options.metric.is_some()),
        ("--protect", !options.protect.is_empty()),
        ("--stall", options.stall.is_some()),
    ];
    let Some((flag, _)) = needs.into_iter().find(|(_, is_given)| *is_given) else { return Ok(Vec::new()) };
    let here = std::env::current_dir()?;
    let repository = Repository::at(&here)?.ok_or_else(|| {
        Failure::usage(format!("{flag} needs a git repository, and {} is in none", here.display()))
            .with_hint("Run `git init`, and commit the files.")
    })?;
    if options.metric.is_some() {
        if let Some(file) = repository.uncommitted()?.filter(|_| options.launch.worktree.is_none()) {
            return Err(Failure::usage(format!(
                "--metric commits and reverts rounds, and {file} is not committed"
            ))
            .with_hint("Commit or stash your changes, or add --worktree to leave them out of it."));
        }
        if repository.head()?.is_none() {
            return Err(
                Failure::usage("--metric needs a commit to start from").with_hint("Commit the files first.")
            );
        }
    }
    let inside = |path: &PathBuf| {
        let refusal = |why: &str| {
            Failure::usage(format!("cannot protect {}: {why}", path.display()))
                .with_hint("Name a file or a folder that git tracks.")
        };
        let whole = real(path);
        let inside = whole
            .strip_prefix(real(repository.root()))
            .map_err(|_| refusal("it is outside the repository"))?;
        match inside {
            _ if !whole.exists() => Err(refusal("there is no such file")),
            root if root == Path::new("") => Err(refusal("that is the whole repository")),
            _ if repository.ignores(&inside.to_string_lossy())? => {
                Err(refusal("git ignores it, so a change would not be seen"))
            }
            _ => Ok(inside.to_owned()),
        }
    };
    options.protect.iter().map(inside).collect()
}
