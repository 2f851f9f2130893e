//! A system on which Aye has no sandbox.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

pub const NAME: &str = "none";
pub const TEMPORARY: [&str; 0] = [];

pub fn obstacle() -> Option<String> {
    Some("Aye has a sandbox only on Linux and macOS".into())
}

/// With `writable`, the command fails to start.
pub fn command(program: impl AsRef<OsStr>, writable: Option<&[PathBuf]>) -> Command {
    Command::new(if writable.is_some() { "".as_ref() } else { program.as_ref() })
}
