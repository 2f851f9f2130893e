//! The command line of `ay code`.

use std::path::PathBuf;

use aye_agent::Mode;
use clap::{Parser, Subcommand, ValueEnum};

const AFTER_HELP: &str =
    "Without -p it opens its interface as an agent of the fleet, and also takes the options of \
`ay claude --help`, such as --detach and --name.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 something needed a person, 4 out of turns or money.";

#[derive(Parser)]
#[command(name = "ay code", version, about = super::ABOUT, after_help = AFTER_HELP)]
#[command(args_override_self = true, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    pub verb: Option<Verb>,
    /// The first prompt
    #[arg(value_name = "PROMPT")]
    pub words: Vec<String>,
    /// Do this with no interface, and exit. With no text, or -, it is read from stdin
    #[arg(short, long, visible_alias = "print", value_name = "PROMPT", num_args = 0..=1, default_missing_value = "")]
    pub prompt: Option<String>,
    /// openrouter, anthropic, openai, deepseek, ollama, compatible or dario [default: the first whose key is set]
    #[arg(long)]
    pub provider: Option<String>,
    /// Any id that the provider takes
    #[arg(short, long)]
    pub model: Option<String>,
    /// NORMAL asks before a change, AUTO allows what the guard does, PLAN only reads [default: NORMAL]
    #[arg(long, value_parser = |text: &str| Mode::try_from(text.to_owned()))]
    pub mode: Option<Mode>,
    /// The same as --mode AUTO
    #[arg(short, long)]
    pub yes: bool,
    /// Go on with the session whose id begins so, or with this project's latest
    #[arg(short, long, value_name = "ID")]
    pub resume: Option<Option<String>>,
    /// Go on with this project's latest session
    #[arg(short, long = "continue", conflicts_with = "resume")]
    pub continues: bool,
    /// What -p prints
    #[arg(long, value_name = "FORMAT", ignore_case = true, default_value = "text")]
    pub output_format: Format,
    /// Stop after so many requests for one prompt [default: 1000]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_turns: Option<u32>,
    /// Make no more requests once this much is spent
    #[arg(long, alias = "max-budget-usd", value_name = "DOLLARS", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// More MCP servers, as a file or as JSON in the form of .mcp.json
    #[arg(long, value_name = "FILE|JSON")]
    pub mcp_config: Vec<String>,
    /// Run the hooks and MCP servers that the repository ships, this once
    #[arg(long)]
    pub trust: bool,
    /// Whether the guard holds what cannot be undone [default: on]
    #[arg(long, value_name = "on|off", value_parser = aye_cruise::settings::switch)]
    pub guard: Option<bool>,
    /// Refuse to start where commands cannot be sandboxed
    #[arg(long, overrides_with = "no_sandbox")]
    pub sandbox: bool,
    /// Let commands write anywhere
    #[arg(long)]
    pub no_sandbox: bool,
    /// Let it write in PATH too, past the guard and the sandbox
    #[arg(long, value_name = "PATH")]
    pub allow_write: Vec<PathBuf>,
    /// Speak the Agent Client Protocol on stdin and stdout, for an editor
    #[arg(long, conflicts_with_all = ["prompt", "words"])]
    pub acp: bool,
    #[arg(long, hide = true, value_parser = session_id)]
    pub session_id: Option<String>,
    /// The run of a killed agent, whose processes are to be ended
    #[arg(long, hide = true, value_parser = session_id)]
    pub sweep: Option<String>,
    /// The file that names the holder's socket
    #[arg(long, hide = true)]
    pub holder: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// The reply as it comes, with the tools on stderr
    Text,
    /// One object at the end
    Json,
    /// One object for each event
    StreamJson,
}

#[derive(Subcommand)]
pub enum Verb {
    /// List this project's sessions
    Sessions {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Install, list and remove skills
    #[command(subcommand, alias = "skills")]
    Skill(super::skill::Verb),
    /// Let the hooks and MCP servers that this repository ships run, until they change
    Trust {
        /// Take it back
        #[arg(long)]
        revoke: bool,
    },
    /// Read the warning about a dario proxy, and record your yes
    Consent {
        #[arg(value_parser = ["dario"])]
        provider: String,
        /// Take it back
        #[arg(long)]
        revoke: bool,
    },
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite() && *it > 0.0)
        .ok_or("give a sum above 0, such as 2.50")
}

/// It names a file.
fn session_id(text: &str) -> Result<String, &'static str> {
    let is_plain =
        (1..=64).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-');
    is_plain.then(|| text.to_lowercase()).ok_or("give a UUID")
}
