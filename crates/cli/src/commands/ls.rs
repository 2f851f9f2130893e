//! `ay ls`

use std::collections::BTreeSet;

use aye_proto::Record;
use aye_store::{Home, keyword};

use crate::failure::Failure;
use crate::hubs::{self, Hubs, Server};
use crate::{table, ui};

/// List the agents, with those that need a person first
#[derive(clap::Args)]
pub struct Args {
    /// Only those with this id, name or pid, or this word in their CLI, folder or prompt
    keyword: Option<String>,
    /// Include the agents that have ended
    #[arg(short, long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    if let Some(hubs) = args.server.hubs()? {
        return of_a_hub(args, &hubs);
    }
    let mut agents = if args.all { home.agents() } else { home.living() };
    if let Some(word) = &args.keyword {
        agents = keyword::select(agents, word);
    }
    Ok(show(args, agents))
}

fn of_a_hub(args: &Args, hubs: &Hubs) -> Result<i32, Failure> {
    let keyword = hubs::escaped(args.keyword.as_deref().unwrap_or_default());
    let agents: Vec<serde_json::Value> =
        hubs.get(&format!("/api/agents?all={}&keyword={keyword}", args.all))?;
    if args.json {
        ui::json(&agents);
        return Ok(0);
    }
    let agents: Vec<hubs::Agent> = serde_json::from_value(agents.into()).map_err(Failure::new)?;
    let offline: BTreeSet<&str> =
        agents.iter().filter(|it| !it.online).map(|it| it.machine_name.as_str()).collect();
    offline.iter().for_each(|machine| {
        ui::note(&format!("{machine} is offline, and its agents are shown as last seen"))
    });
    let named = |hubs::Agent { record, machine_name, .. }| Record {
        name: Some(format!("{machine_name}:{}", record.name.as_deref().unwrap_or_default())),
        ..record
    };
    Ok(show(args, agents.into_iter().map(named).collect()))
}

fn show(args: &Args, mut agents: Vec<Record>) -> i32 {
    table::sort(&mut agents);
    match (args.json, &args.keyword) {
        (true, _) => ui::json(&agents),
        (false, _) if !agents.is_empty() => ui::out(&table::render(&agents, table::width())),
        (false, Some(word)) => ui::note(&format!("no agent matches `{word}`")),
        (false, None) => ui::note("no agent is running; start one with `ay claude -d`"),
    }
    0
}
