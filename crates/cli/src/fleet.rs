//! What the commands that act on agents share: finding one, reaching it, and saying what went wrong.

use std::path::PathBuf;
use std::time::Duration;

use aye_proto::{Ending, Record, status};
use aye_session::environment::caller;
use aye_session::remote::{Remote, RemoteError};
use aye_store::Home;
use aye_store::keyword::{self, FindError};
use jiff::Timestamp;

use crate::failure::Failure;
use crate::table;

/// File times lag the clock by up to this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub const AGENT: &str = "The agent: its id, name or pid, or a word of its CLI, folder or prompt";

pub fn find(home: &Home, keyword: &str) -> Result<Record, Failure> {
    keyword::find(home, keyword).map_err(|error| {
        let hint = match &error {
            FindError::NoMatch(_) => "`ay ls --all` lists every agent.".into(),
            FindError::Ambiguous { matches, .. } => {
                let table = anstream::adapter::strip_str(&table::render(
                    matches,
                    Some(table::width().unwrap_or(120).saturating_sub(4)),
                ))
                .to_string();
                format!("{table}Name one by its id.")
            }
        };
        Failure::usage(error).with_hint(hint)
    })
}

/// For a command that would wait for ever on the agent that runs it.
pub fn find_another(home: &Home, keyword: &str) -> Result<Record, Failure> {
    let agent = find(home, keyword)?;
    match caller() == Some(agent.id.clone()) && agent.is_alive() {
        true => Err(Failure::usage(format!(
            "{} is the agent that runs this command, and cannot wait for itself",
            agent.label()
        ))),
        false => Ok(agent),
    }
}

/// Connects, and does `talk`. `doing` completes "cannot …".
pub fn with<T>(
    home: &Home,
    agent: &Record,
    doing: &str,
    talk: impl FnOnce(Remote) -> Result<T, RemoteError>,
) -> Result<T, Failure> {
    Remote::to(home, agent).and_then(talk).map_err(|error| {
        let label = agent.label();
        let failure = Failure::new(format!("cannot {doing} {label}: {error}"));
        match error {
            RemoteError::Gone => failure
                .with_hint(format!("`ay status {label}` says how, and `ay resume {label}` brings it back.")),
            RemoteError::Frozen => {
                failure.with_hint(format!("It may still act on this if it wakes. `ay stop {label}` ends it."))
            }
            RemoteError::Refused(_) | RemoteError::Forbidden | RemoteError::Io(_) => failure,
        }
    })
}

/// What an ended agent comes to for someone who waited for it.
pub fn outcome_of_ended(home: &Home, agent: &Record) -> Ending {
    let agent = home.agent(&agent.id).unwrap_or_else(|| agent.clone());
    let is_of_this_run = |file: &PathBuf| {
        file.metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|at| Timestamp::try_from(at + CLOCK_TICK).is_ok_and(|at| at >= agent.started_at))
    };
    match agent.exit_status {
        Some(status::DONE)
            if let Some(file) =
                home.agent_folder(&agent.id).undelivered(false).into_iter().find(is_of_this_run) =>
        {
            Ending::because(status::FAILED, format!("it ended without the message in {}", file.display()))
        }
        Some(status::DONE) => Ending::quiet(status::DONE),
        Some(status::NEEDS_PERSON) => Ending::because(status::NEEDS_PERSON, agent.why),
        _ => Ending::because(
            status::FAILED,
            format!("it has ended: {}", if agent.is_alive() { "its holder is gone" } else { &agent.why }),
        ),
    }
}
