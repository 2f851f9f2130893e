//! `ay guard check`

use std::path::{Path, PathBuf};

use aye_proto::guard::{Act, Ground, Ruling};
use aye_proto::text::printable;
use aye_session::ground::{Survey, survey};
use aye_store::{Home, PROJECT_FILE, Settings};
use serde_json::json;

use super::launch::prompt;
use crate::failure::Failure;
use crate::ui::{self, GOOD, WARN};

/// Ask the guard about a command
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Say whether the guard would let a command run in this folder. Nothing is run
    Check {
        /// The command as one argument or as its words, or - to read it from stdin
        #[arg(required = true, allow_hyphen_values = true)]
        command: Vec<String>,
        /// Print one JSON object with `verdict` and `reason`
        #[arg(long)]
        json: bool,
    },
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let Verb::Check { command, json } = &args.verb;
    // After the command's first word, clap takes every flag as part of it.
    let (words, json) = command
        .split_last()
        .filter(|(last, rest)| *last == "--json" && !rest.is_empty())
        .map_or((&command[..], *json), |(_, rest)| (rest, true));
    let line = match words {
        [dash] if dash == "-" => prompt::read_stdin()?,
        [line] => line.clone(),
        words => shlex::try_join(words.iter().map(String::as_str)).map_err(Failure::usage)?,
    };
    let here = std::env::current_dir()?;
    let settings = Settings::load(home)?;
    let ignored = survey(&here, &[], home, &settings)?.ignored;
    if !ignored.is_empty() {
        ui::note(&format!("{PROJECT_FILE} can only tighten, so this is ignored: {}", ignored.join(", ")));
    }
    let verdict = aye_guard::judge(&Act::Command(line), &here, &checked_ground(&here, &[], home, &settings)?);
    let (word, style) = if verdict.ruling == Ruling::Allow { ("allow", GOOD) } else { ("hold", WARN) };
    match json {
        true => ui::json(&json!({"verdict": word, "reason": verdict.reason})),
        false => ui::out(&format!("{style}{word}{style:#}: {}", printable(&verdict.reason))),
    }
    Ok(0)
}

/// Why the guard would not let `line` run in `folder`, if it would not.
pub fn objection(line: &str, folder: &Path, home: &Home) -> Result<Option<String>, Failure> {
    let ground = checked_ground(folder, &[], home, &Settings::load(home)?)?;
    let verdict = aye_guard::judge(&Act::Command(line.into()), folder, &ground);
    Ok((verdict.ruling != Ruling::Allow).then_some(verdict.reason))
}

/// A rule that cannot be read would otherwise forbid nothing.
pub fn checked_ground(
    folder: &Path,
    opened: &[PathBuf],
    home: &Home,
    settings: &Settings,
) -> Result<Ground, Failure> {
    let Survey { ground, .. } = survey(folder, opened, home, settings)?;
    let own = &settings.rules;
    for rule in [&ground.rules.allow, &ground.rules.ask, &ground.rules.deny].into_iter().flatten() {
        aye_guard::check_rule(rule).map_err(|error| {
            let is_own = [&own.allow, &own.ask, &own.deny].iter().any(|rules| rules.contains(rule));
            let file = if is_own { home.config_file() } else { PROJECT_FILE.into() };
            Failure::usage(error).with_hint(format!("Fix it in {}.", file.display()))
        })?;
    }
    Ok(ground)
}
