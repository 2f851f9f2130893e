//! Bounds the writes of a program and all that it starts, with Seatbelt.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const NAME: &str = "Seatbelt";
pub const TEMPORARY: [&str; 2] = ["/private/tmp", "/private/var/tmp"];

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// The last rule that matches counts.
const RULES: &str = r#"(version 1) (allow default) (deny file-write*) (deny signal) (allow signal (target same-sandbox))
(allow file-write* (regex #"^/dev/(null|zero|u?random|tty|ttys[0-9]+|ptmx|dtracehelper|fd/[0-9]+)$"))"#;

/// Why nothing can be confined here, if that is so.
pub fn obstacle() -> Option<String> {
    (!Path::new(PROGRAM).exists()).then(|| format!("this system has no {PROGRAM}"))
}

/// With `writable`, the command fails to start unless it is confined.
pub fn command(program: impl AsRef<OsStr>, writable: Option<&[PathBuf]>) -> Command {
    let Some(writable) = writable else { return Command::new(program) };
    let (mut command, mut rules) = (Command::new(PROGRAM), RULES.to_owned());
    // As a parameter, a path is never read as a rule.
    for (index, path) in writable.iter().enumerate() {
        let mut parameter = OsString::from(format!("-DPATH{index}="));
        parameter.push(path);
        command.arg(parameter);
        rules += &format!(r#" (allow file-write* (subpath (param "PATH{index}")))"#);
    }
    command.args(["-p", &rules, "--"]).arg(program);
    command
}
