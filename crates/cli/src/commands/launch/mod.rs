//! `ay <cli>`: checks everything that can be checked, then starts the agent in a holder.

mod files;
mod options;
pub mod program;
mod prompt;

use std::io::{self, IsTerminal};
use std::process::Command;

use aye_pilot::args::{is_direct, skips_permissions, take_prompt};
use aye_pilot::profile::{Args, Library, Profile};
use aye_proto::{AgentId, Ending, Launch, Policy};
use aye_session::client::{self, LatePrompt, Told};
use aye_session::environment::{self, Unset};
use aye_store::{Home, Settings};
use aye_sys::Program;

use crate::failure::Failure;
use crate::ui;
use options::{Options, Parted, part};

/// `implied_cli` comes from the name that the binary was called by. `commands` are Aye's other commands.
pub fn run(words: &[String], implied_cli: Option<String>, commands: &[String]) -> Result<i32, Failure> {
    let dashes = words.iter().position(|word| word == "--");
    let (words, prompt_words) = dashes.map_or((words, &[][..]), |at| (&words[..at], &words[at + 1..]));
    let home = Home::find()?;
    let settings = Settings::load(&home)?;
    let (profile, parted) = choose_cli(words, implied_cli, dashes.is_some(), &home, &settings, commands)?;
    let options = parted.options();

    let is_direct = is_direct(&parted.theirs, &profile.args);
    let may_be_prompt = |position| dashes.is_none() && !is_direct && !parted.forced.contains(&position);
    let (mut args, given_prompt) = take_prompt(&parted.theirs, &profile.args, may_be_prompt);
    if options.yes && !skips_permissions(&args, &profile.args) {
        args.extend_from_slice(&profile.args.skip_permissions);
    }
    let skills = if options.use_skills { prompt::skills(&std::env::current_dir()?)? } else { None };
    let prompt = prompt::complete(&[&given_prompt, prompt_words].concat().join(" "), skills.as_deref())?;

    if prompt.is_none() && given_prompt.len() + prompt_words.len() > 0 {
        return Err(Failure::usage("the prompt is empty").with_hint("Give it some text, or leave it out."));
    }

    environment::of_profile(&profile).map_err(|unset| needs_variable(&profile, &unset))?;
    let proxy =
        options.proxy.as_ref().or(settings.proxy.as_ref()).map(|address| proxy_url(address)).transpose()?;
    let command = match &options.launcher {
        Some(launcher) => program::find(launcher)
            .map_err(|it| it.with_hint("A launcher must be a program or a script, not a shell alias."))?,
        None => program::find_or_install(&profile)?,
    };
    let launch = Launch {
        id: AgentId::random()?,
        cli: profile.name.clone(),
        command,
        args,
        prompt,
        hooks: settings.hooks && !options.no_hooks,
        proxy,
        policy: policy(&options, &settings),
        log_file: options.log_file.as_ref().map(|path| files::log("--log-file", path)).transpose()?,
        event_log: options.event_log.as_ref().map(|path| files::log("--event-log", path)).transpose()?,
        record: options.record.as_deref().map(files::recording).transpose()?,
    };
    if is_direct { run_directly(&profile, launch) } else { supervise(launch, skills) }
}

fn choose_cli(
    words: &[String],
    implied_cli: Option<String>,
    has_dashes: bool,
    home: &Home,
    settings: &Settings,
    commands: &[String],
) -> Result<(Profile, Parted), Failure> {
    let library = Library::new(home.profiles());
    // The CLI's own flags are not known until the CLI is.
    let first_look = part(words, &Args::default());
    let by_flag =
        first_look.ours.iter().rev().find_map(|word| word.strip_prefix("--cli=")).map(str::to_owned);
    let leading = first_look.leading_word.filter(|word| {
        implied_cli.is_none() && by_flag.as_ref().is_none_or(|_| library.names().contains(word.as_str()))
    });
    let name = match (&leading, by_flag.or(implied_cli)) {
        (Some(first), Some(second)) if *first != second => {
            return Err(Failure::usage(format!("both {first} and --cli={second} name a CLI"))
                .with_hint("Leave one out."));
        }
        (Some(name), _) => name.clone(),
        (None, Some(name)) => name,
        (None, None) if has_dashes || first_look.theirs.is_empty() => settings.cli.clone(),
        (None, None) => {
            let message =
                format!("`{}` is not one of Aye's options, and no CLI is named", first_look.theirs[0]);
            return Err(Failure::usage(message)
                .with_hint("Name the CLI first, as in `ay claude`. `ay` lists the commands."));
        }
    };
    let visible = commands.iter().map(String::as_str).filter(|command| !["hook", "hold"].contains(command));
    let profile = library
        .load(&name)
        .map_err(|error| Failure::of_profile(error, home, library.names().into_iter().chain(visible)))?;
    let mut parted = part(words, &profile.args);
    if leading.is_some() {
        parted.drop_leading_word();
    }
    Ok((profile, parted))
}

fn policy(options: &Options, settings: &Settings) -> Policy {
    Policy {
        exit_on_idle: options.exit_on_idle,
        bg_wait: options.bg_wait.unwrap_or(settings.bg_wait),
        detached_idle: settings.detached_idle,
        dangerous_wait: settings.dangerous_wait,
        pause_key: settings.pause_key,
        restart: settings.restart && !options.no_restart,
        trust: options.trust,
    }
}

fn needs_variable(profile: &Profile, unset: &Unset) -> Failure {
    Failure::usage(format!("{unset}, and {} needs it", profile.name))
        .with_hint(format!("Export {}, then try again.", unset.0))
}

fn proxy_url(address: &str) -> Result<String, Failure> {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let host = rest.trim_end_matches('/').rsplit('@').next().unwrap_or_default();
    let port_is_good =
        host.ends_with(']') || host.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok());
    if host.is_empty()
        || host.starts_with([':', '-'])
        || address.contains(char::is_whitespace)
        || !port_is_good
    {
        let message = format!("`{host}` is not the address of a proxy");
        return Err(Failure::usage(message).with_hint("Write it like 127.0.0.1:7897 or socks5://host:1080."));
    }
    Ok(format!("{scheme}://{rest}"))
}

/// A headless run or a housekeeping command has no dialogs, and must never be run twice.
fn run_directly(profile: &Profile, launch: Launch) -> Result<i32, Failure> {
    if launch.log_file.is_some() || launch.event_log.is_some() || launch.record.is_some() {
        ui::note(&format!(
            "these arguments run {} without its interface, so Aye writes no logs",
            profile.name
        ));
    }
    let env = environment::of_launch(profile, &launch).map_err(|unset| needs_variable(profile, &unset))?;
    let argv = launch.command.into_iter().chain(launch.args).chain(launch.prompt).collect();
    let replaced = aye_sys::process::replace_with(&mut Program { argv, env }.command());
    replaced.map_err(|error| Failure::new(format!("cannot run {}: {error}", profile.name)))
}

fn supervise(launch: Launch, skills: Option<String>) -> Result<i32, Failure> {
    let stdin_is_terminal = io::stdin().is_terminal();
    let on_terminal = stdin_is_terminal && io::stdout().is_terminal();
    if !on_terminal && launch.policy.exit_on_idle.is_none() {
        ui::note("with no terminal and no --exit-on-idle, the agent runs until this command is stopped");
    }
    let late_prompt = (launch.prompt.is_none() && !stdin_is_terminal).then(|| -> LatePrompt {
        Box::new(move || {
            let prompt = prompt::from_stdin().and_then(|text| prompt::complete(&text, skills.as_deref()));
            prompt.map_err(|failure| Ending::quiet(failure.report()))
        })
    });
    let mut hold = Command::new(std::env::current_exe()?);
    hold.arg("hold");
    let ending = client::run(launch, on_terminal, late_prompt, hold, |told| match told {
        Told::Result(text) => ui::out(&text),
        Told::Note(text) => ui::note(&text),
    })?;
    ending.reason.iter().for_each(|reason| ui::note(reason));
    Ok(ending.status)
}
