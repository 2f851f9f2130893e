//! Finds a CLI's program, and offers to install one that is missing.

use std::io::{self, IsTerminal};

use aye_pilot::profile::Profile;
use aye_session::seat::{self, ProgramError};

use crate::failure::Failure;
use crate::ui;

/// The words of `command`, with the program's full path first.
pub fn find(command: &str) -> Result<Vec<String>, Failure> {
    seat::program(command).map_err(|error| match error {
        ProgramError::Missing(_) => Failure::new(error),
        _ => Failure::usage(error),
    })
}

pub fn how_to_install(profile: &Profile) -> Option<String> {
    profile.install.clone().or(profile.install_page.as_ref().map(|page| format!("see {page}")))
}

pub fn of(launcher: Option<&str>, profile: &Profile) -> Result<Vec<String>, Failure> {
    match launcher {
        Some(launcher) => find(launcher)
            .map_err(|it| it.with_hint("A launcher must be a program or a script, not a shell alias.")),
        None => find_or_install(profile),
    }
}

/// The install command is run only after a person at a terminal has said yes.
fn find_or_install(profile: &Profile) -> Result<Vec<String>, Failure> {
    let missing = match find(&profile.command) {
        Ok(command) => return Ok(command),
        Err(missing) => missing,
    };
    let Some(install) =
        profile.install.as_ref().filter(|_| io::stdin().is_terminal() && io::stderr().is_terminal())
    else {
        let hint = how_to_install(profile).map(|how| format!("To install {}: {how}", profile.title));
        return Err(missing.with_hint(hint.unwrap_or_else(|| "Check `command` in its profile.".into())));
    };
    ui::note(&missing.message);
    if !ui::confirm(&format!("Install {} with `{install}`?", profile.title)) {
        return Err(Failure::new("nothing was installed"));
    }
    let status = aye_sys::process::shell(install).status()?;
    if !status.success() {
        return Err(Failure::new(format!("`{install}` failed ({status})"))
            .with_hint("Its own output above says why."));
    }
    find(&profile.command)
        .map_err(|missing| missing.with_hint("It was installed, so add its folder to PATH."))
}
