//! The command line of `ay loop` and `ay research`.

use std::path::PathBuf;
use std::time::Duration;

use aye_cruise::settings as read;
use aye_proto::duration;
use aye_proto::plan::{Goal, Window};
use clap::{CommandFactory, Parser, ValueEnum};

use crate::commands::launch::options::Options as LaunchOptions;

pub const SHARED_HEADING: &str = "As for any agent";
pub const ABOUT_LOOP: &str =
    "Give an agent a task round after round, until a check passes or a budget is spent";
pub const ABOUT_RESEARCH: &str = "Work on a brief in headless rounds, for 30 minutes unless told otherwise";

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Pay {
    Key,
    Subscription,
}

#[derive(Debug, Parser)]
#[command(name = "ay loop", about = ABOUT_LOOP, long_about = None, args_override_self = true)]
#[command(override_usage = "ay loop [AGENT] TASK [OPTIONS]\n       ay research BRIEF [OPTIONS]")]
#[group(id = "loop")]
pub struct Options {
    /// The task, instead of giving it as an argument
    #[arg(short, long, value_name = "TASK")]
    pub command: Option<String>,
    /// A file that holds the task, and is read anew each round
    #[arg(long, value_name = "FILE")]
    pub brief: Option<PathBuf>,
    /// A CLI, an alias such as cx, or a wrapper with its arguments
    #[arg(long, value_name = "AGENT")]
    pub agent: Option<String>,
    /// Use this model, and no smaller one after a limit
    #[arg(long, value_name = "ID", value_parser = read::words)]
    pub model: Option<String>,
    /// Work in this folder
    #[arg(long, value_name = "PATH")]
    pub cwd: Option<PathBuf>,
    /// Run a fresh call with no interface each round
    #[arg(long)]
    pub headless: bool,
    /// Exit at the end even on a terminal
    #[arg(long)]
    pub exit_on_done: bool,
    /// Check the options and say who would pay, but start nothing
    #[arg(long)]
    pub dry_run: bool,
    /// The status bar's colours: light, paper, sky, mint, rose or dark
    #[arg(long, value_name = "NAME", value_parser = read::theme)]
    pub theme: Option<String>,

    /// The pause between rounds
    #[arg(short, long, help_heading = "Rounds", value_name = "DURATION", value_parser = duration::parse, default_value = "1s")]
    pub delay: Duration,
    /// The silence that ends a round whose end the CLI has not reported, or whose sentinel has not come
    #[arg(short, long, help_heading = "Rounds", value_name = "DURATION", value_parser = read::span)]
    pub timeout: Option<Duration>,
    /// Warn of a round that runs longer than this. It is never interrupted
    #[arg(long, help_heading = "Rounds", value_name = "DURATION", value_parser = duration::parse)]
    pub hard_timeout: Option<Duration>,
    /// End a round when the agent prints this on a line of its own
    #[arg(long, help_heading = "Rounds", value_name = "SENTINEL", value_parser = read::sentinel)]
    pub until: Option<String>,
    /// Empty the conversation between rounds
    #[arg(long, help_heading = "Rounds")]
    pub clear: bool,
    /// Start the CLI anew between rounds
    #[arg(long, help_heading = "Rounds")]
    pub restart: bool,
    /// Begin rounds only in these hours, such as 22:00-06:00
    #[arg(long, help_heading = "Rounds", value_name = "HOURS", value_parser = read::window)]
    pub time: Option<Window>,
    /// Hold each round until this exits 0
    #[arg(long, help_heading = "Rounds", value_name = "COMMAND", value_parser = read::words)]
    pub condition: Option<String>,

    /// Stop with success once this exits 0 after a round
    #[arg(long, help_heading = "Proof", value_name = "COMMAND", value_parser = read::words)]
    pub done_when: Option<String>,
    /// Commit a round only if the last number that this prints is better, and else revert it
    #[arg(long, help_heading = "Proof", value_name = "COMMAND", value_parser = read::words, requires = "goal")]
    pub metric: Option<String>,
    /// Which way is better
    #[arg(long, help_heading = "Proof", value_name = "min|max", value_parser = goal, requires = "metric")]
    pub goal: Option<Goal>,
    /// Revert a round that changes this file or folder
    #[arg(long, help_heading = "Proof", value_name = "PATH")]
    pub protect: Vec<PathBuf>,
    /// Stop a condition, a check or a metric that runs longer than this
    #[arg(long, help_heading = "Proof", value_name = "DURATION", value_parser = read::span, default_value = "1h")]
    pub check_timeout: Duration,

    /// The number of rounds [default: 1; with a check or a metric 25; with another bound, none]
    #[arg(short, long, help_heading = "Bounds", value_name = "N", value_parser = read::count)]
    pub loops: Option<u32>,
    /// Begin no round after this many minutes of work. Waits do not count
    #[arg(long, help_heading = "Bounds", value_name = "N", value_parser = read::minutes)]
    pub minutes: Option<Duration>,
    /// Begin no round after this long by the clock, such as 8h
    #[arg(long = "for", help_heading = "Bounds", value_name = "DURATION", value_parser = read::span)]
    pub wall: Option<Duration>,
    /// Stop when the CLI reports this many dollars
    #[arg(long, help_heading = "Bounds", value_name = "DOLLARS", value_parser = read::dollars)]
    pub max_cost: Option<f64>,
    /// Stop after this many tokens, such as 2m
    #[arg(long, help_heading = "Bounds", value_name = "N", value_parser = read::tokens)]
    pub max_tokens: Option<u64>,
    /// Stop after this many rounds in a row that change no file
    #[arg(long, help_heading = "Bounds", value_name = "N", value_parser = read::count)]
    pub stall: Option<u32>,

    /// The agents that take over from a limited one, such as codex,claude:sonnet
    #[arg(long, help_heading = "Limits", value_name = "LIST", value_delimiter = ',', value_parser = read::words)]
    pub fallback: Vec<String>,
    /// Pause when this much of the subscription is used, such as 80%
    #[arg(long, help_heading = "Limits", value_name = "PERCENT", value_parser = read::percent)]
    pub max_usage: Option<f64>,
    /// Who pays, where a key in a variable would outrank your subscription
    #[arg(long, help_heading = "Limits", value_name = "WHO")]
    pub pay: Option<Pay>,

    #[command(flatten, next_help_heading = SHARED_HEADING)]
    pub launch: LaunchOptions,
}

fn goal(text: &str) -> Result<Goal, &'static str> {
    match text.to_lowercase().as_str() {
        "min" => Ok(Goal::Min),
        "max" => Ok(Goal::Max),
        _ => Err("choose min or max"),
    }
}

/// `-d` is the delay here, as in AgentCruise.
pub fn command() -> clap::Command {
    Options::command()
        .about(ABOUT_LOOP)
        .after_help("Flags that the CLI's profile knows, such as --permission-mode, go to the CLI. --cli-arg passes any other.")
        .mut_arg("detach", |arg| arg.short(None))
        .mut_arg("proxy", |arg| arg.short('p'))
        .mut_arg("bg_wait", |arg| arg.help("How long a round waits for its background shells [default: 30m]"))
        .mut_arg("exit_on_idle", |arg| arg.hide(true))
}
