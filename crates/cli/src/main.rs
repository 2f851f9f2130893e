//! The `ay` binary. Each command has one thin file in `commands`.

mod commands;
mod failure;
mod fleet;
mod hubs;
mod manual;
mod names;
mod relay;
mod sighost;
mod snapshots;
mod spawning;
mod table;
mod team;
mod ui;

use std::process::ExitCode;

use aye_proto::AgentId;
use aye_store::Home;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use commands::looping::Kind;
use commands::{
    answer, attach, audit, channel, code, config, crew, demo, diff, doctor, events, explain, gate, guard,
    hook, import, launch, link, looping, ls, mcp, prune, read, report, restart, resume, send, serve, set,
    setup, skill, status, stop, top, undo, update, wait, whoami,
};
use failure::Failure;

/// Aye runs these itself, under whatever name its file has.
const INTERNAL: [&str; 8] = ["hold", "hook", "gate", "errand", "relay", "mcp", "--version", "-V"];
const ABOUT: &str = "Aye: autopilot for coding agents";
const USAGE: &str = "ay <CLI> [OPTIONS] [the CLI's own arguments] [-- PROMPT...]
       ay <COMMAND>";
const AGENTS: &str = "\
Start an agent:
  ay demo                                  See it work, with no key
  ay claude                                Claude Code, with its dialogs answered
  ay codex --exit-on-idle=5s \"fix tests\"   Do the work, then exit
  ay claude -d --name api \"add a route\"    Start it detached
  ay -- fix the tests                      Give the default CLI, claude, a prompt
  ay code                                  Aye's own agent, on an API key or a local model
  ay claude --help                          The options

CLIs: agy, auggie, claude, codex, copilot, cursor, dsh, gemini, glm, grok, opencode, pi, qwen";

#[derive(Parser)]
#[command(name = "ay", version, about = ABOUT, override_usage = USAGE, after_help = AGENTS)]
struct Ay {
    #[command(subcommand)]
    command: Command,
}

// Building every command's options would take longer than most commands do.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(about = looping::options::ABOUT_LOOP)]
    Loop(Rest),
    #[command(about = looping::options::ABOUT_RESEARCH)]
    Research(Rest),
    #[command(about = code::ABOUT)]
    Code(Rest),
    Set(set::Args),
    Ls(ls::Args),
    /// Watch all agents on one screen, and act on them
    Top,
    Status(status::Args),
    Tail(read::Tail),
    Read(read::Read),
    Send(send::Args),
    Wait(wait::Args),
    Attach(attach::Args),
    Approve(answer::Approve),
    Deny(answer::Deny),
    #[command(flatten)]
    Task(relay::TaskCommand),
    Crew(crew::Args),
    /// Serve the fleet, task and question commands as MCP tools, over stdio
    Mcp,
    /// Print a SKILL.md that teaches an agent the fleet, task and question commands
    Skill,
    Serve(Box<serve::Args>),
    Link(link::Args),
    #[command(alias = "channel")]
    Ch(channel::Args),
    Diff(diff::Args),
    Undo(undo::Args),
    Stop(stop::Args),
    Restart(restart::Args),
    Resume(resume::Args),
    Events(events::Args),
    Audit(audit::Args),
    Report(report::Args),
    Guard(guard::Args),
    Whoami(whoami::Args),
    Prune(prune::Args),
    Explain(explain::Args),
    Doctor(doctor::Args),
    Config(config::Args),
    Demo(demo::Args),
    Setup(setup::Args),
    Import(import::Args),
    Update(update::Args),
    #[command(hide = true)]
    Hook(hook::Args),
    #[command(hide = true)]
    Gate(gate::Args),
    #[command(hide = true)]
    Hold {
        #[arg(long, value_parser = |id: &str| AgentId::try_from(id.to_owned()))]
        inside: Option<AgentId>,
    },
    #[command(hide = true)]
    Errand,
    #[command(hide = true)]
    Relay(relay::Errand),
}

// A loop parts its own words, since some are the CLI's.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Rest {}

impl Command {
    fn run(self) -> Result<i32, Failure> {
        let home = &Home::find()?;
        match self {
            Self::Loop(_) | Self::Research(_) => looping::run(&["--help".into()], Kind::Loop),
            Self::Code(_) => code::run(&["--help".into()]),
            Self::Set(args) => set::run(&args, home),
            Self::Ls(args) => ls::run(&args, home),
            Self::Top => top::run(home),
            Self::Status(args) => status::run(&args, home),
            Self::Tail(args) => read::tail(&args, home),
            Self::Read(args) => read::read(&args, home),
            Self::Send(args) => send::run(&args, home),
            Self::Wait(args) => wait::run(&args, home),
            Self::Attach(args) => attach::run(&args, home),
            Self::Approve(args) => answer::approve(&args, home),
            Self::Deny(args) => answer::deny(&args, home),
            Self::Task(command) => command.run(home),
            Self::Crew(args) => crew::run(&args, home),
            Self::Mcp => mcp::run(),
            Self::Skill => Ok(skill::run()),
            Self::Serve(args) => serve::run(&args, home),
            Self::Link(args) => link::run(&args, home),
            Self::Ch(args) => channel::run(&args, home),
            Self::Diff(args) => diff::run(&args, home),
            Self::Undo(args) => undo::run(&args, home),
            Self::Stop(args) => stop::run(&args, home),
            Self::Restart(args) => restart::run(&args, home),
            Self::Resume(args) => resume::run(&args, home),
            Self::Events(args) => events::run(&args, home),
            Self::Whoami(args) => whoami::run(&args, home),
            Self::Prune(args) => prune::run(&args, home),
            Self::Explain(args) => explain::run(&args, home),
            Self::Doctor(args) => doctor::run(&args, home),
            Self::Config(args) => config::run(&args, home),
            Self::Demo(args) => demo::run(&args),
            Self::Setup(args) => setup::run(&args, home),
            Self::Import(args) => import::run(&args, home),
            Self::Update(args) => update::run(&args, home),
            Self::Hook(args) => Ok(hook::run(&args)),
            Self::Audit(args) => audit::run(&args, home),
            Self::Report(args) => report::run(&args, home),
            Self::Guard(args) => guard::run(&args, home),
            Self::Gate(args) => Ok(gate::run(&args)),
            Self::Hold { inside } => Ok(aye_session::holder::run(aye_guard::judge, inside).map(|()| 0)?),
            Self::Errand => Ok(aye_session::errand::run().map(|()| 0)?),
            Self::Relay(errand) => errand.run(home),
        }
    }
}

fn main() -> ExitCode {
    let status = run().unwrap_or_else(|failure| failure.report());
    let status = if status == 0 && ui::output_was_lost() { aye_proto::status::FAILED } else { status };
    ExitCode::from(u8::try_from(status).unwrap_or(u8::MAX))
}

fn run() -> Result<i32, Failure> {
    let mut words = std::env::args_os().peekable();
    let program = words.next().unwrap_or_default();
    let program = words.next_if(|word| word == names::AS_AY).map_or(program, |_| "ay".into());
    let implied_cli = names::implied_cli(program.as_ref());
    let mut words = words.map(|word| word.into_string()).collect::<Result<Vec<_>, _>>().map_err(|word| {
        Failure::usage(format!("the argument {word:?} is not UTF-8"))
            .with_hint("Convert it, for example with iconv.")
    })?;
    let program = match words.first_mut() {
        Some(first) if first == "serve" && names::is_a_loop(program.as_ref()) => "ay".into(),
        Some(first) if first == "--update" => {
            *first = "update".into();
            "ay".into()
        }
        _ => program,
    };
    let is_command = |word: &str| {
        Command::has_subcommand(word) || ["help", "-h", "--help", "-V", "--version"].contains(&word)
    };
    match words.first() {
        _ if names::is_a_loop(program.as_ref())
            && words.first().is_none_or(|first| !INTERNAL.contains(&first.as_str())) =>
        {
            looping::run(&words, Kind::Loop)
        }
        Some(first) if first == code::HERE => code::here(&words[1..]),
        _ if names::is_the_agent(program.as_ref())
            && words.first().is_none_or(|first| !INTERNAL.contains(&first.as_str())) =>
        {
            code::run(&words)
        }
        Some(first) if first == "code" => code::run(&words[1..]),
        Some(help) if help == "help" && words.get(1).is_some_and(|it| it == "code") => {
            code::run(&["--help".into()])
        }
        Some(first) if first == "loop" => looping::run(&words[1..], Kind::Loop),
        Some(first) if first == "research" => looping::run(&words[1..], Kind::Research),
        Some(help) if help == "help" && words.get(1).is_some_and(|it| it == "loop" || it == "research") => {
            looping::run(&["--help".into()], Kind::Loop)
        }
        None if implied_cli.is_none() => {
            ui::out(&described().render_help().ansi().to_string());
            Ok(0)
        }
        Some(first) if let Some(new) = names::replacement(first) => Err(Failure::usage(format!(
            "`{first}` is a command of agent-yes, and the nearest here is `{new}`"
        ))
        .with_hint("If the word begins a prompt, put `--` before it.")),
        Some(first) if is_command(first) && !names::is_a_command_of_the_cli(program.as_ref(), first) => {
            let command =
                if ["help", "-h", "--help"].contains(&first.as_str()) { described() } else { Ay::command() };
            let matches = command.get_matches_from(std::iter::once("ay".to_owned()).chain(words));
            Ay::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command.run()
        }
        _ => launch::run(&words, implied_cli),
    }
}

/// With each command's description, which comes with its options.
fn described() -> clap::Command {
    let mut command = Ay::command();
    command.build();
    command
}

/// For a guess at what a mistyped first word meant.
fn command_names() -> Vec<String> {
    Ay::command()
        .get_subcommands()
        .filter(|it| !it.is_hide_set())
        .map(|it| it.get_name().to_owned())
        .collect()
}

#[test]
fn the_command_line_is_sound() {
    Ay::command().debug_assert();
}
