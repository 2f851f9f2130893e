//! `ay audit`

use aye_proto::guard::Decider;
use aye_proto::text::{beginning, one_line, printable};
use aye_proto::{Event, Stamped};
use aye_store::{Home, Journal};
use jiff::tz::TimeZone;

use crate::failure::Failure;
use crate::fleet;
use crate::ui::{self, BAD, DIM, GOOD};

/// List every act that was approved or refused, with the reason
#[derive(clap::Args)]
pub struct Args {
    /// Only this agent's
    agent: Option<String>,
    /// Only what the guard held or forbade
    #[arg(long)]
    held: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agents = match &args.agent {
        Some(keyword) => vec![fleet::find(home, keyword)?],
        None => home.agents(),
    };
    let lines =
        agents.iter().flat_map(|agent| Journal::audit(&home.agent_folder(&agent.id)).follow().entries());
    let mut entries: Vec<Stamped> = lines.filter_map(|line| serde_json::from_value(line).ok()).collect();
    entries.retain(|entry| matches!(&entry.event, Event::Decided(it) if !args.held || !it.allowed || it.by != Decider::Guard));
    entries.sort_by_key(|entry| entry.at);
    if entries.is_empty() && !args.json {
        ui::note(if args.held {
            "the guard has held nothing"
        } else {
            "nothing has been approved or refused yet"
        });
    }
    let zone = TimeZone::system();
    for entry in &entries {
        if args.json { ui::json(entry) } else { show(entry, &zone) }
    }
    Ok(0)
}

fn show(entry: &Stamped, zone: &TimeZone) {
    let Event::Decided(decision) = &entry.event else { return };
    let (word, style) = if decision.allowed { ("allowed", GOOD) } else { ("refused", BAD) };
    let by = match decision.by {
        Decider::Guard => "",
        Decider::Person => "by a person: ",
        Decider::Nobody => "nobody answered: ",
    };
    let [act, reason] =
        [&decision.act, &decision.reason].map(|text| beginning(&one_line(&printable(text)), 300));
    ui::out(&format!(
        "{DIM}{}{DIM:#} {:8} {style}{word}{style:#} {act}  {DIM}({by}{reason}){DIM:#}",
        entry.at.to_zoned_datetime(zone.clone()).strftime("%m-%d %H:%M:%S"),
        entry.name.as_deref().unwrap_or(entry.agent.as_str()),
    ));
}
