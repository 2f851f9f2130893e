//! `ay stop`

use std::thread;
use std::time::Duration;

use aye_proto::wire::{ToClient, ToHolder};
use aye_proto::{Record, status};
use aye_session::environment::caller;
use aye_session::remote::{Remote, RemoteError, end_leftovers};
use aye_store::{Home, worktree};
use serde_json::json;

use crate::failure::Failure;
use crate::{fleet, ui};

/// A holder that is well answers at once, and has ended everything within this.
const ANSWER: Duration = Duration::from_secs(5);
const SWEEP: Duration = Duration::from_secs(20);

/// Stop agents and every process that they started
#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present = "all", conflicts_with = "all", value_name = "AGENT", help = fleet::AGENT)]
    agents: Vec<String>,
    /// Every agent, except the one that runs this command
    #[arg(long)]
    all: bool,
    /// Print one JSON object for each agent
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let mut agents =
        args.agents.iter().map(|keyword| fleet::find(home, keyword)).collect::<Result<Vec<_>, _>>()?;
    if args.all {
        // One whose holder was killed may have left processes behind.
        agents = home
            .agents()
            .into_iter()
            .filter(|agent| agent.exit_status.is_none() && Some(&agent.id) != caller().as_ref())
            .collect();
    }
    let outcomes: Vec<_> = thread::scope(|scope| {
        let stops: Vec<_> = agents.iter().map(|agent| scope.spawn(|| stop(agent, home))).collect();
        stops
            .into_iter()
            .map(|stop| stop.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });

    let mut status = status::DONE;
    for (agent, outcome) in agents.iter().zip(outcomes) {
        if args.all && !agent.is_alive() && outcome.is_ok() {
            continue;
        }
        if args.json {
            ui::json(&json!({"id": agent.id, "name": agent.name, "stopped": outcome.is_ok()}));
        } else if outcome.is_ok() {
            ui::out(&format!(
                "{} {}",
                agent.label(),
                if agent.is_alive() { "stopped" } else { "had ended already" }
            ));
        }
        status = outcome.err().map_or(status, |failure| failure.report());
        tell_what_is_left(agent, home);
    }
    Ok(status)
}

fn tell_what_is_left(agent: &Record, home: &Home) {
    let folder = home.agent_folder(&agent.id);
    for file in folder.undelivered(false) {
        ui::note(&format!("{} was never seen to get the message in {}", agent.label(), file.display()));
    }
    if let Ok(Some(tree)) = worktree::of(&folder)
        && let Some(reason) = worktree::work_in(&tree)
    {
        ui::note(&format!("the worktree {} is kept, since {reason}", tree.path.display()));
    }
}

pub fn stop(agent: &Record, home: &Home) -> Result<(), Failure> {
    let asked = Remote::to(home, agent).and_then(|mut remote| {
        remote.set_patience(Some(ANSWER))?;
        remote.view()?;
        remote.set_patience(Some(SWEEP))?;
        let answer = remote.ask(&ToHolder::Quit)?;
        // The connection closes when the holder is gone too.
        while remote.receive().is_ok() {}
        Ok(answer)
    });
    let failure = |cause: String| Err(Failure::new(format!("cannot stop {}: {cause}", agent.label())));
    // A holder that was just killed keeps its lock a moment longer than it can be found.
    let still_runs = || {
        (0..100).all(|turn| {
            thread::sleep(Duration::from_millis(20) * u32::from(turn > 0));
            home.agent(&agent.id).is_some_and(|agent| agent.is_alive())
        })
    };
    match asked {
        Ok(ToClient::Ended(_)) => Ok(()),
        Ok(ToClient::Note(survivors)) => failure(survivors),
        Err(error @ (RemoteError::Forbidden | RemoteError::Refused(_))) => failure(error.to_string()),
        _ if home.agent(&agent.id).is_none_or(|agent| agent.exit_status.is_some()) => Ok(()),
        _ => match &end_leftovers(home, &agent.id)[..] {
            [] if still_runs() => {
                failure(format!("its holder, process {}, is out of reach", agent.holder_pid))
            }
            [] => Ok(()),
            left => failure(format!("these processes could not be ended: {left:?}")),
        },
    }
}
