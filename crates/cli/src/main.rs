//! The `ay` binary. Each command has one thin file in `commands`.

mod commands;
mod failure;
mod names;
mod ui;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{doctor, explain, hook, launch};
use failure::Failure;

const ABOUT: &str = "Aye: autopilot for coding agents";
const USAGE: &str = "ay <CLI> [OPTIONS] [the CLI's own arguments] [-- PROMPT...]
       ay <COMMAND>";
const AGENTS: &str = "\
Start an agent:
  ay claude                                Claude Code, with its dialogs answered
  ay codex --exit-on-idle=5s \"fix tests\"   Do the work, then exit
  ay -- fix the tests                      Give the default CLI, claude, a prompt
  ay claude --help                         The options

CLIs: agy, auggie, claude, codex, copilot, cursor, dsh, gemini, glm, grok, opencode, pi, qwen";

#[derive(Parser)]
#[command(name = "ay", version, about = ABOUT, override_usage = USAGE, after_help = AGENTS)]
struct Ay {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Args),
    Explain(explain::Args),
    #[command(hide = true)]
    Hook(hook::Args),
    #[command(hide = true)]
    Hold,
}

fn main() -> ExitCode {
    let status = run().unwrap_or_else(|failure| failure.report());
    let status = if status == 0 && ui::output_was_lost() { aye_proto::status::FAILED } else { status };
    ExitCode::from(u8::try_from(status).unwrap_or(u8::MAX))
}

fn run() -> Result<i32, Failure> {
    let mut words = std::env::args_os();
    let implied_cli = words.next().and_then(|program| names::implied_cli(program.as_ref()));
    let words = words.map(|word| word.into_string()).collect::<Result<Vec<_>, _>>().map_err(|word| {
        Failure::usage(format!("the argument {word:?} is not UTF-8"))
            .with_hint("Convert it, for example with iconv.")
    })?;
    let commands: Vec<String> =
        Ay::command().get_subcommands().map(|command| command.get_name().to_owned()).collect();
    let is_command = |word: &String| {
        commands.contains(word) || ["help", "-h", "--help", "-V", "--version"].contains(&word.as_str())
    };
    match words.first() {
        None if implied_cli.is_none() => {
            ui::out(&Ay::command().render_help().ansi().to_string());
            Ok(0)
        }
        Some(first) if is_command(first) => {
            match Ay::parse_from(std::iter::once("ay".to_owned()).chain(words)).command {
                Command::Doctor(args) => doctor::run(&args),
                Command::Explain(args) => explain::run(&args),
                Command::Hook(args) => Ok(hook::run(&args)),
                Command::Hold => Ok(aye_session::holder::run().map(|()| 0)?),
            }
        }
        _ => launch::run(&words, implied_cli, &commands),
    }
}
