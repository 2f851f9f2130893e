//! The other names that the binary answers to.

use std::path::{Path, PathBuf};

/// As the first word, makes the binary plain `ay`, whatever its file is called.
pub const AS_AY: &str = "--as-ay";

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

pub fn is_a_loop(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| name == "cruise" || name == "agentcruise")
}

pub fn is_the_agent(program: &Path) -> bool {
    program.file_stem().is_some_and(|name| name == "ye")
}
