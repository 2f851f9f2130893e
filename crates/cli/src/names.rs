//! The other names that the binary answers to.

use std::path::{Path, PathBuf};

use aye_pilot::profile::Library;

/// As the first word, makes the binary plain `ay`, whatever its file is called.
pub const AS_AY: &str = "--as-ay";

/// The commands of agent-yes that Aye has in another form. Else they would become a prompt, and cost money.
const REPLACED: [(&str, &str); 17] = [
    ("cat", "ay read AGENT"),
    ("exit", "ay stop AGENT"),
    ("gc", "ay prune"),
    ("head", "ay read AGENT | head"),
    ("hist", "ay ls --all"),
    ("key", "ay send AGENT --code KEY"),
    ("mint", "ay serve token new NAME"),
    ("msgs", "ay events AGENT"),
    ("note", "ay claude --name NAME"),
    ("notify", "ay events --notices -f"),
    ("ps", "ay top"),
    ("reap", "ay prune"),
    ("remote", "ay ls --server URL"),
    ("result", "ay send AGENT TEXT --wait"),
    ("schedule", "ay loop TASK --time 1:00-2:00"),
    ("select", "ay attach AGENT"),
    ("spawn", "ay claude --detach"),
];

pub fn replacement(command: &str) -> Option<&'static str> {
    REPLACED.iter().find(|it| it.0 == command).map(|it| it.1)
}

/// The words that run this binary as `ay`.
pub fn own_program() -> std::io::Result<Vec<PathBuf>> {
    Ok(vec![aye_sys::own_program()?, AS_AY.into()])
}

/// The CLI that a name such as `claude-yes` or `cy` stands for.
pub fn implied_cli(program: &Path) -> Option<String> {
    match program.file_stem()?.to_str()? {
        "cy" => Some("claude".into()),
        name => name.strip_suffix("-yes").filter(|cli| *cli != "agent").map(str::to_owned),
    }
}

/// As `update` is after `claude-yes`. The short name `cy` keeps Aye's commands.
pub fn is_a_command_of_the_cli(program: &Path, word: &str) -> bool {
    let cli = implied_cli(program).filter(|_| program.file_stem().is_some_and(|it| it != "cy"));
    let profile = cli.filter(|_| !word.starts_with('-')).and_then(|cli| Library::default().load(&cli).ok());
    profile.is_some_and(|it| it.args.direct.iter().chain(&it.args.subcommands).any(|own| own == word))
}

pub fn is_a_loop(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| name == "cruise" || name == "agentcruise")
}

pub fn is_the_agent(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| name == "ye")
}
