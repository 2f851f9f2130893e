//! `ay prune`

use aye_proto::text::printable;
use aye_store::{Home, prune};

use crate::failure::Failure;
use crate::{fleet, ui};

/// Forget ended agents, with their logs and any worktree that holds no work
#[derive(clap::Args)]
pub struct Args {
    /// These agents, instead of those that ended over a week ago or are beyond the newest 200
    #[arg(value_name = "AGENT", conflicts_with = "all")]
    agents: Vec<String>,
    /// Every agent that has ended
    #[arg(long)]
    all: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let pruned = match &args.agents[..] {
        [] if args.all => {
            prune::prune(home, home.agents().into_iter().filter(|agent| !agent.is_alive()).collect(), false)
        }
        [] => prune::by_rule(home)?,
        named => prune::prune(
            home,
            named.iter().map(|keyword| fleet::find(home, keyword)).collect::<Result<_, _>>()?,
            false,
        ),
    };
    if args.json {
        ui::json(&pruned);
    } else if pruned.is_empty() {
        ui::note("there is nothing to prune");
    }
    for it in pruned.iter().filter(|_| !args.json) {
        let fate = it.kept.as_ref().map_or("forgotten".into(), |reason| format!("kept: {reason}"));
        ui::out(&printable(&format!("{} {fate}", it.agent.label())));
    }
    // Being asked for one by name and keeping it is a refusal.
    Ok(i32::from(!args.agents.is_empty() && pruned.iter().any(|it| it.kept.is_some())))
}
