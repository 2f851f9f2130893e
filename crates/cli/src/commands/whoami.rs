//! `ay whoami`

use aye_session::environment::caller;
use aye_store::Home;

use crate::failure::Failure;
use crate::ui;

/// From inside an agent: print its id, its name and its parent
#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object, as `ay ls` does for each agent
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = caller().and_then(|id| home.agent(&id)).filter(|agent| agent.is_alive());
    let agent = agent.ok_or_else(|| Failure::new("this command does not run inside an agent of Aye's"))?;
    if args.json {
        ui::json(&agent);
        return Ok(0);
    }
    let parent = agent.parent.as_ref().map(|id| {
        home.agent(id).and_then(|it| it.name).map_or(id.to_string(), |name| format!("{id} ({name})"))
    });
    for (label, value) in [
        ("id", Some(agent.id.to_string())),
        ("name", agent.name),
        ("cli", Some(agent.cli)),
        ("parent", parent),
    ] {
        value.iter().for_each(|value| ui::out(&format!("{label:6} {value}")));
    }
    Ok(0)
}
