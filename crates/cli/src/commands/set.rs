//! `ay set`

use aye_proto::text::{beginning, one_line, printable};
use aye_proto::wire::ToHolder;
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

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (aye_cruise::settings::canonical(key), value.into()))
        .ok_or("write it like loops=+5")
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let (mut settings, mut refusal) = (Vec::new(), None);
    fleet::with(home, &agent, "change", |mut remote| {
        if args.changes.is_empty() {
            settings = remote.view()?.settings;
            refusal = settings.is_empty().then(|| "it is not a loop".to_owned());
        }
        for (key, value) in &args.changes {
            match remote.order(&ToHolder::Set { key: key.clone(), value: value.clone() }) {
                Err(RemoteError::Refused(why)) => {
                    refusal = Some(why);
                    break;
                }
                value => settings.push((key.clone(), value?)),
            }
        }
        Ok(())
    })?;
    if args.json {
        ui::json(
            &settings.into_iter().map(|(key, value)| (key, value.into())).collect::<serde_json::Map<_, _>>(),
        );
    } else {
        settings.iter().for_each(|(key, value)| {
            ui::out(&format!("{DIM}{key:13}{DIM:#} {}", beginning(&one_line(&printable(value)), 200)))
        });
    }
    refusal.map_or(Ok(0), |why| Err(Failure::usage(format!("cannot change {}: {why}", agent.label()))))
}
