//! `ay wait`

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use aye_proto::wire::{ToClient, ToHolder};
use aye_proto::{Ending, Record, duration, status};
use aye_session::remote::{Remote, RemoteError};
use aye_store::Home;
use serde_json::json;

use crate::failure::Failure;
use crate::{fleet, ui};

/// Even with no time to wait, an agent that has long been at rest gets to say so.
const SHORTEST: Duration = Duration::from_millis(100);

/// Wait until agents have nothing left to do. Exits 0 idle, 1 failed, 3 needs a person, 4 timeout
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "AGENT", help = fleet::AGENT)]
    agents: Vec<String>,
    /// Return as soon as one of them is ready
    #[arg(long)]
    any: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// How long to wait for background shells [default: as the agent was launched]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    bg_wait: Option<Duration>,
    /// Print one JSON object for each agent
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let deadline = args.timeout.map(|timeout| Instant::now() + timeout.max(SHORTEST));
    let mut waiting = args
        .agents
        .iter()
        .map(|keyword| fleet::find_another(home, keyword))
        .collect::<Result<Vec<_>, _>>()?;
    let (settle, settled) = mpsc::channel();
    for agent in waiting.clone() {
        let (settle, home, bg_wait) = (settle.clone(), home.clone(), args.bg_wait);
        thread::spawn(move || settle.send((outcome(&home, &agent, bg_wait), agent.id)));
    }

    let mut statuses = Vec::new();
    while !waiting.is_empty() && (statuses.is_empty() || !args.any) {
        let left =
            deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        let Ok((ending, id)) = settled.recv_timeout(left) else {
            let timed_out = Ending::because(status::OUT_OF_TIME, "the time ran out");
            waiting.iter().for_each(|agent| report(home, agent, &timed_out, args.json));
            return Ok(status::OUT_OF_TIME);
        };
        waiting
            .extract_if(.., |agent| agent.id == id)
            .take(1)
            .for_each(|agent| report(home, &agent, &ending, args.json));
        statuses.push(ending.status);
    }
    Ok(statuses.into_iter().max().unwrap_or(status::DONE))
}

fn outcome(home: &Home, agent: &Record, bg_wait: Option<Duration>) -> Ending {
    let answer = Remote::to(home, agent).and_then(|mut remote| {
        remote.set_patience(None)?;
        remote.ask(&ToHolder::Wait { bg_wait })
    });
    match answer {
        Ok(ToClient::Settled(ending)) => ending,
        Ok(_) | Err(RemoteError::Gone) => fleet::outcome_of_ended(home, agent),
        Err(error) => Ending::because(status::FAILED, error.to_string()),
    }
}

fn report(home: &Home, agent: &Record, ending: &Ending, as_json: bool) {
    let state = home.agent(&agent.id).map_or(agent.state, |now| now.state);
    match as_json {
        true => ui::json(
            &json!({"id": agent.id, "name": agent.name, "state": state, "status": ending.status, "reason": ending.reason}),
        ),
        false => ui::out(&format!("{} {state}", agent.label())),
    }
    ending.reason.iter().for_each(|reason| ui::note(&format!("{}: {reason}", agent.label())));
}
