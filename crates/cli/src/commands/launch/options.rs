//! The command line of a launch: which words are Aye's, which the CLI's, and which the prompt.

use std::path::PathBuf;
use std::time::Duration;

use aye_pilot::args::{is_flag, takes_a_value};
use aye_pilot::profile::Args;
use aye_proto::duration;
use clap::Parser;

const AFTER_HELP: &str =
    "Any other argument goes to the CLI. `ay claude --cli-arg=--help` shows the CLI's own help.";

/// Run an agent CLI, answer its dialogs, and restart it after a crash
#[derive(Debug, Parser)]
#[command(name = "ay", args_override_self = true, after_help = AFTER_HELP)]
#[command(override_usage = "ay <CLI> [OPTIONS] [the CLI's own arguments] [\"PROMPT\" | -- PROMPT...]")]
pub struct Options {
    /// Exit once the agent has been idle this long: 60s, 5m, or bare seconds
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    pub exit_on_idle: Option<Duration>,
    /// How long --exit-on-idle waits for background shells [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    pub bg_wait: Option<Duration>,
    /// With nobody watching, give up on a usage limit that lasts longer than this [default: 6h]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    pub max_wait: Option<Duration>,
    /// Start it detached, and print its id
    #[arg(short, long)]
    pub detach: bool,
    /// A name to know it by in other commands
    #[arg(long, value_name = "NAME", value_parser = name)]
    pub name: Option<String>,
    /// Give it a git worktree of its own, on a new branch or on BRANCH
    #[arg(long, value_name = "BRANCH", require_equals = true)]
    pub worktree: Option<Option<String>>,
    /// With --detach, print one JSON object instead of the id
    #[arg(long, requires = "detach")]
    pub json: bool,
    /// Pass the CLI's own flag for skipping permission dialogs
    #[arg(short, long)]
    pub yes: bool,
    /// Whether the guard holds what cannot be undone [default: on]
    #[arg(long, value_name = "on|off", value_parser = aye_cruise::settings::switch)]
    pub guard: Option<bool>,
    /// Let it write only in the project, temporary folders, caches and its own state
    #[arg(long, overrides_with = "no_sandbox")]
    pub sandbox: bool,
    /// Do without the sandbox even if the guard sees only some commands
    #[arg(long)]
    pub no_sandbox: bool,
    /// Let it write in PATH too, past the guard and the sandbox
    #[arg(long, value_name = "PATH")]
    pub allow_write: Vec<PathBuf>,
    /// Trust the folder even if that runs hooks which the repository ships
    #[arg(long)]
    pub trust: bool,
    /// Give it the fleet, task and question tools of `ay mcp`
    #[arg(long)]
    pub team: bool,
    /// Show this machine's agents on that hub, by starting or reusing an `ay link`
    #[arg(long, value_name = "URL")]
    pub server: Option<String>,
    /// Put the SKILL.md headers from here up to the git root before the prompt
    #[arg(long)]
    pub use_skills: bool,
    /// Append the conversation to FILE as plain text
    #[arg(long, value_name = "FILE")]
    pub log_file: Option<PathBuf>,
    /// Append what happens to FILE as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub event_log: Option<PathBuf>,
    /// Record the screen to FILE, for `ay explain` and bug reports
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Add no hooks to the CLI
    #[arg(long)]
    pub no_hooks: bool,
    /// Do not restart the CLI after a crash
    #[arg(long)]
    pub no_restart: bool,
    /// Send the CLI's traffic through this proxy: HOST:PORT or a URL
    #[arg(long, value_name = "ADDRESS")]
    pub proxy: Option<String>,
    /// Start the CLI through this wrapper, which must pass its arguments on
    #[arg(long, value_name = "COMMAND")]
    pub launcher: Option<String>,
    /// The CLI to run, instead of naming it first
    #[arg(long, value_name = "NAME")]
    pub cli: Option<String>,
    /// Pass ARG to the CLI even if it is one of Aye's own flags
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub cli_arg: Vec<String>,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    match is_plain && text.chars().count() <= 64 {
        false => Err("use up to 64 letters, digits, `-`, `_` and `.`, and begin with a letter or digit"),
        true => Ok(text.to_owned()),
    }
}

/// The words before `--`, parted.
#[derive(Debug, Default, PartialEq)]
pub struct Parted {
    pub ours: Vec<String>,
    pub theirs: Vec<String>,
    /// The positions in `theirs` that came through `--cli-arg`.
    pub forced: Vec<usize>,
    /// The first word after Aye's own flags, if it is no flag itself.
    pub leading_word: Option<String>,
}

/// `command` has the flags that are Aye's.
pub fn part(words: &[String], rules: &Args, command: &clap::Command) -> Parted {
    let own_flag = |name: &str| {
        let is_named = |arg: &&clap::Arg| {
            arg.get_long()
                .into_iter()
                .chain(arg.get_all_aliases().unwrap_or_default())
                .any(|long| Some(long) == name.strip_prefix("--"))
                || arg.get_short().is_some_and(|short| name == format!("-{short}"))
        };
        let found = command
            .get_arguments()
            .find(is_named)
            .map(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set());
        found.or(["-h", "--help"].contains(&name).then_some(false))
    };
    // `codex exec --json` must stay as it is.
    let detaches = words.iter().any(|word| word == "-d" || word == "--detach");
    let (mut parted, mut words) = (Parted::default(), words.iter());
    while let Some(word) = words.next() {
        let (name, attached) =
            word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let value = attached.or(words.as_slice().first().map(String::as_str));
        let is_theirs =
            rules.shared.get(name).is_some_and(|values| values.iter().any(|it| Some(it.as_str()) == value));
        match own_flag(name).filter(|_| is_flag(word) && !is_theirs && (detaches || name != "--json")) {
            Some(takes_value) => {
                let next = if takes_value && attached.is_none() { words.next() } else { None };
                if let Some(value) = attached.or(next.map(String::as_str)).filter(|_| name == "--cli-arg") {
                    parted.forced.push(parted.theirs.len());
                    parted.theirs.push(value.to_owned());
                } else {
                    parted.ours.push(next.map_or_else(|| word.clone(), |value| format!("{word}={value}")));
                }
            }
            None => {
                if parted.theirs.len() == parted.forced.len() && !is_flag(word) {
                    parted.leading_word = Some(word.clone());
                }
                parted.theirs.push(word.clone());
                parted.theirs.extend(takes_a_value(word, rules).then(|| words.next().cloned()).flatten());
            }
        }
    }
    parted
}

impl Parted {
    /// Takes the leading word out of the CLI's arguments, since it named the CLI.
    pub fn drop_leading_word(&mut self) {
        let position = (0..self.theirs.len()).find(|position| !self.forced.contains(position));
        if let Some(position) = position.filter(|_| self.leading_word.take().is_some()) {
            self.theirs.remove(position);
            self.forced.iter_mut().filter(|it| **it > position).for_each(|it| *it -= 1);
        }
    }

    /// Prints the help or a usage error and exits, if that is what the flags come to.
    pub fn options(&self) -> Options {
        Options::parse_from(std::iter::once("ay").chain(self.ours.iter().map(String::as_str)))
    }
}

#[cfg(test)]
mod tests {
    use aye_pilot::profile::Library;

    use clap::CommandFactory;

    use super::*;

    fn part(words: &[String], rules: &Args) -> Parted {
        super::part(words, rules, &Options::command())
    }

    #[test]
    fn aye_takes_its_own_flags_wherever_they_stand() {
        let words = |line: &str| shlex::split(line).unwrap();
        let line = "-y --cli-arg -y claude --model opus --exit-on-idle 2s --agent --trust --cli-arg=--proxy x 'fix it' --no-hooks";
        let mut parted = part(&words(line), &Library::default().load("claude").unwrap().args);
        assert_eq!(parted.leading_word.as_deref(), Some("claude"));
        parted.drop_leading_word();
        assert_eq!(parted.ours, words("-y --exit-on-idle=2s --no-hooks"));
        assert_eq!(parted.theirs, words("-y --model opus --agent --trust --proxy x 'fix it'"));
        assert_eq!(parted.forced, [0, 5]);
        assert_eq!(part(&words("exec --json"), &Args::default()).theirs, words("exec --json"));
        assert_eq!(part(&words("--json -d"), &Args::default()).ours, words("--json -d"));
    }
}
