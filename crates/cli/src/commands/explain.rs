//! `ay explain`: says why Aye believes an agent's state, or puts a recording or a message through the same code.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use aye_cruise::limit;
use aye_pilot::Fault;
use aye_pilot::profile::{Library, Profile};
use aye_pilot::replay::{Explanation, Replay};
use aye_proto::text::printable;
use aye_proto::wire::View;
use aye_proto::{ErrorKind, Record};
use aye_store::Home;
use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;

use crate::failure::Failure;
use crate::fleet;
use crate::ui::{self, BOLD};

const MAX_LINE: u64 = 64 << 20;

/// Say why Aye believes an agent's state, or what it makes of a recording or an error message
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").args(["agent", "cast", "message"]).required(true))]
pub struct Args {
    #[arg(conflicts_with_all = ["cli", "now"], help = fleet::AGENT)]
    agent: Option<String>,
    /// The CLI that was recorded, or that printed the message
    #[arg(long, value_name = "NAME")]
    cli: Option<String>,
    /// An asciicast v2 file, such as `ay <cli> --record FILE` makes
    #[arg(long, value_name = "FILE", requires = "cli", conflicts_with = "now")]
    cast: Option<PathBuf>,
    /// A message of the CLI: say what kind of error it is, and when a limit resets
    #[arg(long, value_name = "TEXT", requires = "cli", allow_hyphen_values = true)]
    message: Option<String>,
    /// When the message came, as 2026-03-08T01:30:00-05:00, perhaps with [America/New_York] after it
    #[arg(long, value_name = "TIME", value_parser = moment)]
    now: Option<(Timestamp, TimeZone)>,
    /// Print one JSON object, or for a recording one for each mark
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    match (&args.cli, &args.cast, &args.message) {
        (Some(cli), Some(cast), _) => recording(cli, cast, args.json, home),
        (Some(cli), _, Some(text)) => Ok(message(text, &profile(cli, home)?, args)),
        _ => agent(args.agent.as_deref().unwrap_or_default(), args.json, home),
    }
}

fn profile(cli: &str, home: &Home) -> Result<Profile, Failure> {
    let library = Library::new(home.profiles());
    library.load(cli).map_err(|error| Failure::of_profile(error, home, library.names()))
}

/// The zone in brackets is the local one. Without it the offset is, unless this machine's zone agrees.
fn moment(text: &str) -> Result<(Timestamp, TimeZone), String> {
    let bad = |error: jiff::Error| format!("{error}; write it like 2026-03-08T01:30:00-05:00");
    let pieces = Pieces::parse(text).map_err(bad)?;
    let at: Timestamp = text.parse().map_err(bad)?;
    let machine = TimeZone::system();
    let offset = pieces.to_numeric_offset().filter(|offset| *offset != machine.to_offset(at));
    Ok((at, pieces.to_time_zone().map_err(bad)?.or(offset.map(TimeZone::fixed)).unwrap_or(machine)))
}

fn message(text: &str, profile: &Profile, args: &Args) -> i32 {
    let (now, local) = args.now.clone().unwrap_or_else(|| (Timestamp::now(), TimeZone::system()));
    let kind = Fault::of(text, profile).kind;
    let resets_at = limit::resets_at(text, now, &profile.limits.zone_or(local.clone()))
        .filter(|_| kind == ErrorKind::Limit)
        .and_then(|at| Timestamp::from_second(at.as_second() + i64::from(at.subsec_nanosecond() > 0)).ok());
    let name = if kind == ErrorKind::Other { "none".into() } else { kind.to_string() };
    if args.json {
        ui::json(&serde_json::json!({ "kind": name, "resets_at": resets_at }));
        return 0;
    }
    let meaning = match (kind, resets_at) {
        (_, Some(at)) => format!("it resets at {}", at.to_zoned_datetime(local).strftime("%F %T %Z")),
        (ErrorKind::Limit, _) => "it names no time, so Aye backs off and tries again".into(),
        (ErrorKind::Credits, _) => "someone must pay or raise a cap".into(),
        (ErrorKind::Overloaded, _) => "the server is busy, so Aye tries again soon".into(),
        (ErrorKind::Auth, _) => "someone must sign in or fix the key".into(),
        (ErrorKind::Context, _) => "the conversation is too long".into(),
        (ErrorKind::Other, _) => "it is no limit, and no other error that Aye knows".into(),
    };
    ui::out(&format!("{BOLD}{name}{BOLD:#}: {meaning}"));
    0
}

fn agent(keyword: &str, json: bool, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, keyword)?;
    let View { report, hook, signs, options, .. } = match agent.is_alive() {
        true => fleet::with(home, &agent, "explain", |mut remote| remote.view())?,
        false => View::default(),
    };
    if json {
        let Record { id, state, error, why, state_since, .. } = agent;
        ui::json(&serde_json::json!({
            "id": id, "state": state, "since": state_since, "error": error, "why": why,
            "report": report, "hook": hook, "screen": signs, "options": options,
        }));
        return Ok(0);
    }
    ui::out(&format!("{} is {BOLD}{}{BOLD:#}: {}", agent.label(), agent.state, printable(&agent.why)));
    let screen = (!signs.is_empty()).then(|| signs.join(", "));
    for (source, word) in [("status report", report), ("last hook", hook), ("screen", screen)]
        .into_iter()
        .filter(|_| agent.is_alive())
    {
        ui::out(&format!("  {source:14} {}", printable(word.as_deref().unwrap_or("nothing"))));
    }
    Ok(0)
}

fn recording(cli: &str, cast: &Path, json: bool, home: &Home) -> Result<i32, Failure> {
    let profile = Rc::new(profile(cli, home)?);
    let path = cast.display();
    let bad = |place: String, cause: &dyn ToString| {
        Failure::usage(format!("cannot read {place}: {}", cause.to_string()))
            .with_hint("Give an asciicast v2 file in UTF-8, such as `ay <cli> --record FILE` makes.")
    };
    let mut file = BufReader::new(File::open(cast).map_err(|error| bad(path.to_string(), &error))?);

    let (mut replay, mut marks, mut line) = (None::<Replay>, 0, String::new());
    for number in 1.. {
        let here = || format!("line {number} of {path}");
        line.clear();
        match file.by_ref().take(MAX_LINE).read_line(&mut line).map_err(|error| bad(here(), &error))? as u64 {
            0 => break,
            MAX_LINE => return Err(bad(here(), &"it is over 64 MiB")),
            _ if line.trim_start_matches('\u{feff}').trim().is_empty() => continue,
            _ => {}
        }
        let Some(replay) = &mut replay else {
            replay = Some(
                Replay::new(Rc::clone(&profile), &line, Instant::now())
                    .map_err(|error| bad(here(), &error))?,
            );
            continue;
        };
        match replay.line(&line) {
            Ok(Some(explanation)) => {
                marks += 1;
                show(&explanation, json);
            }
            Ok(None) => {}
            // A recorder that was killed leaves half a line.
            Err(_) if !line.ends_with('\n') => {
                ui::note(&format!("{} is cut short, and was left out", here()))
            }
            Err(error) => return Err(bad(here(), &error)),
        }
    }
    let mut replay = replay.ok_or_else(|| bad(path.to_string(), &"it is empty"))?;
    if marks == 0 {
        let end = replay.explain(replay.position());
        ui::note(&format!("{path} has no marks. At its end the state is {}: {}", end.state, end.why));
    }
    Ok(0)
}

fn show(explanation: &Explanation, json: bool) {
    if json {
        return ui::json(explanation);
    }
    let Explanation { at, state, pick, error, why } = explanation;
    let detail = pick.as_ref().map(|pick| format!(" → {pick}")).or(error.map(|kind| format!(" ({kind})")));
    ui::out(&format!("{at:9.3}  {BOLD}{state}{}{BOLD:#}  {}", detail.unwrap_or_default(), printable(why)));
}
