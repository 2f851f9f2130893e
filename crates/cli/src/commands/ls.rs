//! `ay ls`

use aye_store::{Home, keyword};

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
}

pub fn run(args: &Args, home: &Home) -> i32 {
    let mut agents = if args.all { home.agents() } else { home.living() };
    if let Some(word) = &args.keyword {
        agents = keyword::select(agents, word);
    }
    table::sort(&mut agents);
    match (args.json, &args.keyword) {
        (true, _) => ui::json(&agents),
        (false, _) if !agents.is_empty() => ui::out(&table::render(&agents, table::width())),
        (false, Some(word)) => ui::note(&format!("no agent matches `{word}`")),
        (false, None) => ui::note("no agent is running; start one with `ay claude -d`"),
    }
    0
}
