//! What `ay diff` and `ay undo` share: finding an agent's snapshots, and saying what went wrong.

use std::env;
use std::path::Path;

use aye_proto::Record;
use aye_proto::text::printable;
use aye_session::identity::Caller;
use aye_store::snapshot::{MAX_AGE, Repository, Snapshot, SnapshotError};
use aye_store::{GitError, Home};
use aye_sys::{process, sandbox};

use crate::failure::Failure;

/// Set for a command that has started itself again inside an agent's sandbox.
const INSIDE: &str = "AYE_INSIDE_SANDBOX";

/// A confined agent could have given its repository filters, so this command goes on within the same bounds.
fn confine_like(agent: &Record, home: &Home) -> Result<(), Failure> {
    let confinement = home.agent_folder(&agent.id).confinement()?;
    let is_inside = || {
        env::var(INSIDE).is_ok_and(|id| id == agent.id.as_str())
            || Caller::of_this_process(home).is_confined()
    };
    let Some(confinement) = confinement.filter(|_| !is_inside()) else { return Ok(()) };
    let mut again = sandbox::command(aye_sys::own_program()?, Some(&confinement.writable));
    std::process::exit(process::replace_with(
        again.args(env::args_os().skip(1)).env(INSIDE, agent.id.as_str()),
    )?)
}

pub fn repository(agent: &Record, home: &Home) -> Result<Repository, Failure> {
    confine_like(agent, home)?;
    // The agent may have deleted the folder that it started in.
    let folder = Path::new(&agent.cwd).ancestors().find(|folder| folder.is_dir());
    folder.map(Repository::at).transpose()?.flatten().ok_or_else(|| {
        if folder == Some(Path::new(&agent.cwd)) {
            Failure::new(format!("{} is not in a git repository, so it has no snapshots", agent.cwd))
                .with_hint("Run `git init` there, and later turns can be undone.")
        } else {
            Failure::new(format!("{} is gone", agent.cwd)).with_hint(in_the_repository(agent.id.as_str()))
        }
    })
}

/// Oldest first, and never empty.
pub fn of(agent: &Record, repository: &Repository) -> Result<Vec<Snapshot>, Failure> {
    Some(repository.list(&agent.id)?).filter(|all| !all.is_empty()).ok_or_else(|| {
        let days = MAX_AGE.as_secs() / 86_400;
        Failure::new(format!("{} has no snapshot", agent.label())).with_hint(format!(
            "One is taken before each turn, and kept for {days} days. `git status` shows what is uncommitted."
        ))
    })
}

pub fn before_turn<'a>(agent: &Record, all: &'a [Snapshot], turn: u32) -> Result<&'a Snapshot, Failure> {
    all.iter().find(|snapshot| snapshot.number == turn).ok_or_else(|| {
        Failure::usage(format!("{} has no snapshot of turn {turn}", agent.label()))
            .with_hint(format!("`ay diff {} --list` lists its turns.", agent.id))
    })
}

/// A file's name or line, as one line that does nothing to a terminal.
pub fn visible(text: &str) -> String {
    printable(&text.replace('\r', "␍").replace('\n', "␊"))
}

fn in_the_repository(agent: &str) -> String {
    format!("In its repository, `git for-each-ref refs/aye/snapshots/{agent}` lists the snapshots.")
}

impl From<SnapshotError> for Failure {
    fn from(error: SnapshotError) -> Self {
        let hint = match &error {
            SnapshotError::Git(GitError::NotRun(_)) => "Install git, or put it on the PATH.".into(),
            SnapshotError::Git(_) => "See whether `git status` works in the agent's folder.".into(),
            SnapshotError::Io(_) => "See whether the git folder is writable, and its disk has room.".into(),
            SnapshotError::OtherWorktree(_) => in_the_repository(""),
            SnapshotError::Unfinished { saved, .. } => {
                format!("Fix that and run the command again, or go back with `--turn {saved}`.")
            }
        };
        Self::new(error).with_hint(hint)
    }
}
