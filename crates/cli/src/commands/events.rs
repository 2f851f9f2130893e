//! `ay events`

use std::time::Duration;

use aye_proto::text::{beginning, one_line, printable};
use aye_store::{Home, Journal};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use crate::failure::Failure;
use crate::fleet;
use crate::ui::{self, BOLD, DIM, WARN};

const POLL: Duration = Duration::from_millis(100);

/// Print what has happened to the agents
#[derive(clap::Args)]
pub struct Args {
    /// Only this agent's events
    agent: Option<String>,
    /// How many earlier events to print
    #[arg(short = 'n', long, default_value_t = 100, value_name = "N")]
    lines: usize,
    /// Keep printing them as they happen
    #[arg(short, long)]
    follow: bool,
    /// Only those that people are notified of
    #[arg(long)]
    notices: bool,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = args.agent.as_ref().map(|keyword| fleet::find(home, keyword)).transpose()?;
    let (mut follower, mut most, zone) = (Journal::of(home).follow(), args.lines, TimeZone::system());
    loop {
        let mut events = follower.entries();
        events.retain(|event| {
            agent.as_ref().is_none_or(|it| event["agent"] == it.id.as_str())
                && (!args.notices || event["event"] == "notice")
        });
        for event in &events[events.len().saturating_sub(most)..] {
            if args.json { ui::json(event) } else { ui::out(&in_words(event, &zone)) }
        }
        if !args.follow || ui::output_has_ended() {
            return Ok(0);
        }
        most = usize::MAX;
        std::thread::sleep(POLL);
    }
}

fn in_words(event: &Value, zone: &TimeZone) -> String {
    let text = |value: &Value| {
        one_line(&printable(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    };
    let at = text(&event["at"])
        .parse::<Timestamp>()
        .map(|at| at.to_zoned_datetime(zone.clone()).strftime("%m-%d %H:%M:%S").to_string());
    let label = text(if event["name"].is_null() { &event["agent"] } else { &event["name"] });
    let fields = event.as_object().into_iter().flatten();
    let details = fields.filter(|(key, value)| {
        !["version", "at", "agent", "name", "event"].contains(&key.as_str()) && !value.is_null()
    });
    let details: Vec<String> = details
        .map(|(key, value)| if value.is_string() { text(value) } else { format!("{key} {}", text(value)) })
        .collect();
    let style = if event["event"] == "notice" { WARN } else { BOLD };
    format!(
        "{DIM}{}{DIM:#} {label:8} {style}{}{style:#} {}",
        at.unwrap_or_default(),
        text(&event["event"]),
        beginning(&details.join(", "), 300)
    )
}
