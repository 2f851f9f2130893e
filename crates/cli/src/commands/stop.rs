//! `ay stop`

use std::thread;
use std::time::Duration;

use aye_proto::wire::{ToClient, ToHolder};
use aye_proto::{Record, status};
use aye_session::environment::caller;
use aye_session::remote::{Remote, end_leftovers};
use aye_store::{Home, worktree};
use serde_json::json;

use crate::failure::Failure;
use crate::{fleet, ui};

/// A holder that is well answers at once, and has ended everything within this.
const ANSWER: Duration = Duration::from_secs(3);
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
    thread::scope(|scope| agents.iter().for_each(|agent| drop(scope.spawn(|| stop(agent, home)))));

    let mut status = status::DONE;
    for agent in agents.iter().filter(|agent| agent.is_alive() || !args.all) {
        let (label, folder) = (agent.label(), home.agent_folder(&agent.id));
        let is_stopped = home.agent(&agent.id).is_none_or(|agent| !agent.is_alive());
        match (args.json, is_stopped) {
            (true, _) => ui::json(&json!({"id": agent.id, "name": agent.name, "stopped": is_stopped})),
            (false, true) => ui::out(&format!(
                "{label} {}",
                if agent.is_alive() { "stopped" } else { "had ended already" }
            )),
            (false, false) => {
                ui::note(&format!("{label} could not be stopped; its holder is process {}", agent.holder_pid))
            }
        }
        status = if is_stopped { status } else { status::FAILED };
        folder
            .undelivered(false)
            .iter()
            .for_each(|file| ui::note(&format!("{label} never got the message in {}", file.display())));
        if let Some((tree, reason)) = worktree::of(&folder)
            .ok()
            .flatten()
            .and_then(|it| Some((it.path.clone(), worktree::work_in(&it)?)))
        {
            ui::note(&format!("the worktree {} is kept, since {reason}", tree.display()));
        }
    }
    Ok(status)
}

pub fn stop(agent: &Record, home: &Home) {
    let asked = Remote::to(home, agent).and_then(|mut remote| {
        remote.set_patience(Some(ANSWER))?;
        remote.view()?;
        remote.set_patience(Some(SWEEP))?;
        let ended = matches!(remote.ask(&ToHolder::Quit)?, ToClient::Ended(_));
        // The connection closes when the holder is gone too.
        while remote.receive().is_ok() {}
        Ok(ended)
    });
    if !asked.unwrap_or(false) && home.agent(&agent.id).is_some_and(|agent| agent.exit_status.is_none()) {
        end_leftovers(home, &agent.id);
    }
}
