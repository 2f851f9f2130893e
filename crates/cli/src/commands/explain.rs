//! `ay explain`: says why Aye believes an agent's state, or replays a recording through the same code.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use aye_pilot::profile::Library;
use aye_pilot::replay::{Explanation, Replay};
use aye_proto::Record;
use aye_proto::text::printable;
use aye_proto::wire::View;
use aye_store::Home;

use crate::failure::Failure;
use crate::fleet;
use crate::ui::{self, BOLD};

const MAX_LINE: u64 = 64 << 20;

/// Say why Aye believes an agent's state, or what it makes of a recording
#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present = "cast", conflicts_with_all = ["cast", "cli"], help = fleet::AGENT)]
    agent: Option<String>,
    /// The CLI that was recorded
    #[arg(long, value_name = "NAME")]
    cli: Option<String>,
    /// An asciicast v2 file, such as `ay <cli> --record FILE` makes
    #[arg(long, value_name = "FILE", requires = "cli")]
    cast: Option<PathBuf>,
    /// Print one JSON object, or for a recording one for each mark
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    match (&args.cli, &args.cast) {
        (Some(cli), Some(cast)) => recording(cli, cast, args.json, home),
        _ => agent(args.agent.as_deref().unwrap_or_default(), args.json, home),
    }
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
    let library = Library::new(home.profiles());
    let profile =
        Rc::new(library.load(cli).map_err(|error| Failure::of_profile(error, home, library.names()))?);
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
