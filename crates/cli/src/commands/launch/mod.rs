//! `ay <cli>`: checks everything that can be checked, then starts the agent in a holder.

mod files;
pub mod options;
pub mod program;
pub mod prompt;
mod start;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use aye_pilot::args::{is_direct, skips_permissions, take_prompt};
use aye_pilot::profile::{Args, Library, Profile};
use aye_proto::guard::Ground;
use aye_proto::{AgentId, Launch, Policy, Sandbox};
use aye_session::environment::{self, Unset};
use aye_session::ground::real;
use aye_store::{Home, Settings};

use super::guard::checked_ground;
use crate::failure::Failure;
use clap::CommandFactory;
use options::{Options, Parted, part};
pub use start::{announce, detach, in_a_holder};

/// `implied_cli` comes from the name that the binary was called by.
pub fn run(words: &[String], implied_cli: Option<String>) -> Result<i32, Failure> {
    let dashes = words.iter().position(|word| word == "--");
    let (words, prompt_words) = dashes.map_or((words, &[][..]), |at| (&words[..at], &words[at + 1..]));
    let home = Home::find()?;
    let settings = Settings::load(&home)?;
    let (profile, parted) = choose_cli(words, implied_cli, dashes.is_some(), &home, &settings)?;
    let options = parted.options();

    let is_direct = is_direct(&parted.theirs, &profile.args);
    let may_be_prompt = |position| dashes.is_none() && !is_direct && !parted.forced.contains(&position);
    let (mut args, given_prompt) = take_prompt(&parted.theirs, &profile.args, may_be_prompt);
    if options.yes && !skips_permissions(&args, &profile.args) {
        args.extend_from_slice(&profile.args.skip_permissions);
    }
    let skills = if options.use_skills { prompt::skills(&std::env::current_dir()?)? } else { None };
    let prompt_words = [&given_prompt, prompt_words].concat();
    let prompt = match &prompt_words[..] {
        [dash] if dash == "-" && !is_direct => prompt::read_stdin()?,
        [] if options.detach && !io::stdin().is_terminal() => prompt::from_stdin(true)?,
        words => words.join(" "),
    };
    let prompt = prompt::complete(&prompt, skills.as_deref())?;
    if prompt.is_none() && !prompt_words.is_empty() {
        return Err(Failure::usage("the prompt is empty").with_hint("Give it some text, or leave it out."));
    }

    let (launch, ground) = describe(&profile, &options, args, prompt, &settings, &home)?;
    if is_direct {
        return start::directly(&profile, launch, &options, &ground, &home);
    }
    start::in_a_holder(launch, &options, skills, &settings, &home)
}

/// Checks what every kind of launch needs.
pub fn describe(
    profile: &Profile,
    options: &Options,
    args: Vec<String>,
    prompt: Option<String>,
    settings: &Settings,
    home: &Home,
) -> Result<(Launch, Ground), Failure> {
    let parent = crate::spawning::allow(settings, home)?;
    check_variables(profile)?;
    check_team(profile, options)?;
    let allow_write: Vec<PathBuf> = options.allow_write.iter().map(|path| real(path)).collect();
    let ground = checked_ground(&std::env::current_dir()?, &allow_write, home, settings)?;
    let sandbox = (options.sandbox || options.no_sandbox).then_some(options.sandbox).or(settings.sandbox);
    let launch = Launch {
        id: AgentId::random()?,
        name: options.name.clone(),
        parent,
        cli: profile.name.clone(),
        proxy: options
            .proxy
            .as_ref()
            .or(settings.proxy.as_ref())
            .map(|address| proxy_url(address))
            .transpose()?,
        command: program::of(options.launcher.as_deref(), profile)?,
        launcher: options.launcher.clone(),
        args,
        prompt,
        hooks: settings.hooks && !options.no_hooks,
        team: options.team,
        policy: Policy {
            exit_on_idle: options.exit_on_idle,
            bg_wait: options.bg_wait.unwrap_or(settings.bg_wait),
            restart: settings.restart && !options.no_restart,
            trust: options.trust,
            max_wait: options.max_wait.unwrap_or(settings.max_wait),
            guard: options.guard.unwrap_or(settings.guard),
            ..settings.policy()
        },
        sandbox: Sandbox { wanted: sandbox, allow_write },
        variables: Vec::new(),
        notify: settings.notify(),
        log_file: options.log_file.as_ref().map(|path| files::log("--log-file", path)).transpose()?,
        event_log: options.event_log.as_ref().map(|path| files::log("--event-log", path)).transpose()?,
        record: options.record.as_deref().map(files::recording).transpose()?,
        worktree: None,
        plan: None,
        comeback: None,
    };
    Ok((launch, ground))
}

pub fn check_variables(profile: &Profile) -> Result<(), Failure> {
    environment::of_profile(profile).map(drop).map_err(|unset| needs_variable(profile, &unset))
}

pub fn check_team(profile: &Profile, options: &Options) -> Result<(), Failure> {
    if options.team && profile.args.team.is_empty() {
        return Err(Failure::usage(format!(
            "Aye cannot add an MCP server to one launch of {}",
            profile.name
        ))
        .with_hint("Leave out --team. `ay skill` prints a SKILL.md that teaches it the same commands."));
    }
    Ok(())
}

fn choose_cli(
    words: &[String],
    implied_cli: Option<String>,
    has_dashes: bool,
    home: &Home,
    settings: &Settings,
) -> Result<(Profile, Parted), Failure> {
    let library = Library::new(home.profiles());
    // The CLI's own flags are not known until the CLI is.
    let first_look = part(words, &Args::default(), &Options::command());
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
    let profile = library.load(&name).map_err(|error| {
        let commands = crate::command_names();
        Failure::of_profile(
            error,
            home,
            library.names().into_iter().chain(commands.iter().map(String::as_str)),
        )
    })?;
    let mut parted = part(words, &profile.args, &Options::command());
    if leading.is_some() {
        parted.drop_leading_word();
    }
    Ok((profile, parted))
}

fn needs_variable(profile: &Profile, unset: &Unset) -> Failure {
    Failure::usage(format!("{unset}, and {} needs it", profile.name))
        .with_hint(format!("Export {}, then try again.", unset.0))
}

pub fn proxy_url(address: &str) -> Result<String, Failure> {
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
