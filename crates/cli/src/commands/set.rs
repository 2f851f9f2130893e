//! `ay set`

use aye_proto::text::{beginning, one_line, printable};
use aye_proto::wire::{ToClient, ToHolder};
use aye_session::remote::RemoteError;
use aye_store::Home;

use crate::failure::Failure;
use crate::fleet;
use crate::ui::{self, DIM};

/// Change the settings of a running loop, or list them
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Such as loops=+5, delay=30s, max-cost=none or paused=off
    #[arg(value_name = "KEY=VALUE", value_parser = pair)]
    changes: Vec<(String, String)>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (aye_cruise::settings::canonical(key), value.into()))
        .ok_or("write it like loops=+5")
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let label = agent.label();
    if !agent.is_alive() {
        let hint = format!("`ay resume {label} --set KEY=VALUE` changes its loop and continues it.");
        return Err(Failure::new(format!("{label} has ended")).with_hint(hint));
    }
    let request = if args.changes.is_empty() { ToHolder::View } else { ToHolder::Set(args.changes.clone()) };
    let answer = fleet::with(home, &agent, "change", |mut remote| match remote.ask(&request) {
        Ok(ToClient::View(view)) if view.settings.is_empty() => Ok(Err("it is not a loop".into())),
        Ok(ToClient::View(view)) => Ok(Ok(view.settings)),
        Ok(_) => Err(RemoteError::Gone),
        Err(RemoteError::Refused(why)) => Ok(Err(why)),
        Err(error) => Err(error),
    })?;
    let mut settings = answer.map_err(|why| Failure::usage(format!("cannot change {label}: {why}")))?;
    settings
        .retain(|(key, _)| args.changes.is_empty() || args.changes.iter().any(|(changed, _)| changed == key));
    if args.json {
        ui::json(
            &settings.into_iter().map(|(key, value)| (key, value.into())).collect::<serde_json::Map<_, _>>(),
        );
    } else {
        settings.iter().for_each(|(key, value)| {
            ui::out(&format!("{DIM}{key:13}{DIM:#} {}", beginning(&one_line(&printable(value)), 200)))
        });
    }
    Ok(0)
}
