//! Finds what is wrong with a loop's commands and its repository, before any agent starts.

use std::path::{Path, PathBuf};

use aye_session::ground::real;
use aye_session::{environment, errand};
use aye_store::Home;
use aye_store::snapshot::Repository;

use super::options::Options;
use crate::failure::Failure;

/// A mistyped command would only ever say "not yet".
pub fn commands_exist(options: &Options) -> Result<(), Failure> {
    for (flag, line) in [
        ("--condition", &options.condition),
        ("--metric", &options.metric),
        ("--done-when", &options.done_when),
    ] {
        if let Some(flaw) = line.as_ref().and_then(|line| errand::flaw(line, flag == "--done-when")) {
            return Err(Failure::usage(format!("{flag} cannot work: {flaw}"))
                .with_hint("Check its spelling, its quotes and its path."));
        }
    }
    Ok(())
}

/// Gives the protected paths from the root of the repository.
pub fn repository(options: &Options, home: &Home) -> Result<Vec<PathBuf>, Failure> {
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
        let is_here = |agent: &aye_proto::Record| {
            Path::new(&agent.cwd).starts_with(repository.root())
                && Some(&agent.id) != environment::caller().as_ref()
        };
        if let Some(other) =
            home.living().into_iter().find(is_here).filter(|_| options.launch.worktree.is_none())
        {
            return Err(Failure::usage(format!(
                "--metric would revert the work of {} too, which runs in this folder",
                other.label()
            ))
            .with_hint("Stop it, or add --worktree."));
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
