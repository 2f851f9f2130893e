//! `ay code`: Aye's own agent.

mod acp;
pub mod args;
mod consent;
mod headless;
mod kept_mode;
mod options;
mod skill;

use std::io::{self, IsTerminal};

use aye_agent::config::Config;
use aye_agent::places::Places;
use aye_agent::session::listing;
use aye_agent::{Ending, Fault};
use aye_proto::text::printable;
use aye_store::Home;
use clap::Parser;
use clap::error::ErrorKind;
use serde_json::json;

use crate::failure::Failure;
use crate::{table, ui};
use args::{Args, Verb};
use kept_mode::KeptMode;

pub const ABOUT: &str = "Run Aye's own coding agent, on an API key or a local model";
/// The command that its profile names. It runs in this process, whatever its options.
pub const HERE: &str = "code-here";

fn is_on_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

fn parse(words: &[String]) -> Result<Args, clap::Error> {
    Args::try_parse_from(std::iter::once("ay code").chain(words.iter().map(String::as_str)))
}

/// With an interface, or with any option of a launch, it goes into a holder like every other CLI.
pub fn run(words: &[String]) -> Result<i32, Failure> {
    let flags = || words.iter().take_while(|it| *it != "--").map(|it| it.split('=').next().unwrap_or(it));
    let has = |names: &[&str]| flags().any(|it| names.contains(&it));

    match parse(words) {
        Ok(args) if args.verb.is_some() || args.prompt.is_some() || args.acp || !is_on_terminal() => {
            return run_here(&args);
        }
        Ok(args) if args.output_format != args::Format::Text => return run_here(&args),
        Err(error)
            if error.kind() != ErrorKind::UnknownArgument || has(&["-p", "--prompt", "--print", "--acp"]) =>
        {
            error.exit()
        }
        _ => {}
    }
    let (home, mut launch) = (Home::find()?, vec!["code".to_owned()]);
    // Whoever hands it work and leaves has chosen no mode in which it would only wait.
    let has_chosen = has(&["--mode", "-r", "--resume", "-c", "--continue"])
        || Config::load(&Places::new(&home, ".".as_ref()))?.mode.is_some();
    if has(&["-d", "--detach", "--exit-on-idle"]) && !has_chosen {
        launch.push("--yes".into());
    }
    super::launch::run(&[&launch, words].concat(), None)
}

pub fn here(words: &[String]) -> Result<i32, Failure> {
    run_here(&parse(words).unwrap_or_else(|error| error.exit()))
}

fn run_here(args: &Args) -> Result<i32, Failure> {
    if let Some(run) = &args.sweep {
        aye_agent::sweeper::sweep(run);
        return Ok(0);
    }
    let (home, cwd) = (&Home::find()?, std::env::current_dir()?);
    let places = &Places::new(home, &cwd);
    match &args.verb {
        Some(Verb::Sessions { json }) => sessions(places, *json),
        Some(Verb::Skill(verb)) => skill::run(verb, places, home)?,
        Some(Verb::Trust { revoke }) => consent::trust(places, *revoke, home)?,
        Some(Verb::Consent { revoke, .. }) => consent::dario(places, *revoke, home)?,
        None if args.acp => acp::run(args, home)?,
        None if args.prompt.is_none() && args.output_format == args::Format::Text && is_on_terminal() => {
            let (mut options, warning) = options::of(args, home, &cwd, true)?;
            let kept = KeptMode::new(args, home, options.mode);
            options.mode = kept.load().or(options.mode);
            let first = (!args.words.is_empty()).then(|| args.words.join(" ").as_str().into());
            return Ok(aye_tui::run(options, warning, first, |mode| kept.save(mode))?);
        }
        None => return headless::run(args, home, &cwd),
    }
    Ok(0)
}

fn sessions(places: &Places, as_json: bool) {
    let all = listing::all(places);
    if as_json {
        return ui::json(
            &all.iter()
                .map(|it| json!({"id": it.id, "changed_at": it.changed, "title": it.title(places)}))
                .collect::<Vec<_>>(),
        );
    }
    if all.is_empty() {
        ui::note("this project has no sessions yet");
    }
    for session in all.iter().take_while(|_| !ui::output_has_ended()) {
        let title = table::fit(
            &printable(&session.title(places)),
            table::width().unwrap_or(200).saturating_sub(17),
            false,
        );
        ui::out(&format!("{:.8}  {:>4}  {title}", printable(&session.id), table::age(session.changed)));
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::of_ending(aye_proto::Ending::because(Ending::Failed(fault.clone()).status(), fault.message))
    }
}
