//! `ay restart`

use std::time::Duration;

use aye_proto::wire::ToHolder;
use aye_store::Home;

use super::resume;
use crate::failure::Failure;
use crate::fleet;

const PATIENCE: Duration = Duration::from_secs(30);

/// Start an agent's CLI again in the same conversation, or resume an agent that has ended
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    if agent.is_alive() {
        fleet::with(home, &agent, "restart", |mut remote| {
            remote.set_patience(Some(PATIENCE))?;
            remote.order(&ToHolder::Restart)
        })?;
    } else {
        resume::bring_back(&agent, &resume::How::default(), home)?;
    }
    super::launch::announce(&agent.id, args.json, home);
    Ok(0)
}
