//! `ay approve` and `ay deny`

use std::time::Duration;

use aye_proto::Record;
use aye_proto::text::printable;
use aye_proto::wire::{Choice, ToHolder};
use aye_store::Home;
use serde_json::json;

use crate::failure::Failure;
use crate::{fleet, ui};

/// The holder waits for a person who is moving through the same dialog, and repeats a key that was dropped.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(about = "Say yes to the act or the dialog that an agent waits at, or pick one of its options")]
pub struct Approve {
    #[command(flatten)]
    target: Deny,
    /// An option's number, its text, or the start of its text
    option: Vec<String>,
}

/// Say no to the act or the dialog that an agent waits at
#[derive(clap::Args)]
pub struct Deny {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn approve(args: &Approve, home: &Home) -> Result<i32, Failure> {
    run(
        &args.target,
        if args.option.is_empty() { Choice::Approve } else { Choice::Option(args.option.join(" ")) },
        home,
    )
}

pub fn deny(args: &Deny, home: &Home) -> Result<i32, Failure> {
    run(args, Choice::Deny, home)
}

fn run(args: &Deny, choice: Choice, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let pick = choose(&agent, choice, home)?;
    match args.json {
        true => ui::json(&json!({"id": agent.id, "pick": pick})),
        false => ui::out(&format!("{}: {}", agent.label(), printable(&pick))),
    }
    Ok(0)
}

/// Returns the option, once the dialog has closed.
pub fn choose(agent: &Record, choice: Choice, home: &Home) -> Result<String, Failure> {
    fleet::with(home, agent, "answer", |mut remote| {
        remote.set_patience(Some(PATIENCE))?;
        remote.order(&ToHolder::Answer(choice))
    })
}
