//! `ay attach`

use std::io::{self, IsTerminal, Read, Write};

use aye_proto::Record;
use aye_proto::text::printable;
use aye_session::client::{self, Told};
use aye_store::Home;

use crate::failure::Failure;
use crate::hubs::Server;
use crate::{fleet, ui};

/// Show an agent on this terminal. Ctrl+\ detaches
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Only watch: no key reaches the agent, and its size stays
    #[arg(short, long)]
    read_only: bool,
    #[command(flatten)]
    server: Server,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let Some(hubs) = args.server.hubs()? else {
        return to(&fleet::find(home, &args.agent)?, args.read_only, home);
    };
    let agent = hubs.find(&args.agent)?;
    show(&agent.record, hubs.terminal(&agent.key)?, args.read_only)
}

pub fn to(agent: &Record, read_only: bool, home: &Home) -> Result<i32, Failure> {
    let remote = fleet::with(home, agent, "attach to", |mut remote| remote.view().map(|_| remote))?;
    show(agent, remote.into_ends()?, read_only)
}

fn show(
    agent: &Record,
    ends: (impl Read, impl Write + Send + 'static),
    read_only: bool,
) -> Result<i32, Failure> {
    let label = printable(agent.label());
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Failure::usage("attaching needs a terminal")
            .with_hint(format!("`ay tail -f {label}` follows it as text.")));
    }
    // Its own screen would be fed back to it without end.
    if aye_session::environment::caller().as_ref() == Some(&agent.id) {
        return Err(Failure::usage(format!("this terminal is inside {label} already")));
    }
    let ending = client::attach(ends, read_only, |(Told::Note(text) | Told::Result(text))| ui::note(&text));
    match ending.map_err(|error| Failure::new(format!("the connection to {label} was lost: {error}")))? {
        Some(ending) => {
            ui::note(&format!(
                "{label} has ended{}",
                ending.reason.map(|reason| format!(": {reason}")).unwrap_or_default()
            ));
            Ok(ending.status)
        }
        None => {
            ui::note(&format!("detached from {label}, which carries on"));
            Ok(0)
        }
    }
}
