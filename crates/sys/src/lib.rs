//! The operating system: PTYs, sockets, process trees, raw mode and the sandbox.
//!
//! This is the only home of `unsafe` and of platform `cfg`. Each platform's folder offers the same modules.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use aye_proto::Exit;

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::{files, process, pty, reactor, socket, terminal};

#[cfg(windows)]
mod windows;
#[cfg(windows)]
pub use windows::{files, process, pty, reactor, socket, terminal};

#[cfg_attr(target_os = "linux", path = "table/procfs.rs")]
#[cfg_attr(not(target_os = "linux"), path = "table/sysinfo.rs")]
mod table;

#[cfg_attr(target_os = "linux", path = "sandbox/landlock.rs")]
#[cfg_attr(target_os = "macos", path = "sandbox/seatbelt.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "sandbox/none.rs")]
pub mod sandbox;

#[cfg_attr(target_os = "linux", path = "door/procfs.rs")]
#[cfg_attr(not(target_os = "linux"), path = "door/none.rs")]
pub mod door;

pub mod tree;

/// This program's file, under its real name. After an update it is the new one.
pub fn own_program() -> std::io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // Linux marks the path of a file that was replaced.
    let path = path.to_str().and_then(|it| it.strip_suffix(" (deleted)")).map_or(path.clone(), Into::into);
    if path.is_symlink() { path.canonicalize() } else { Ok(path) }
}

/// Takes the lock even if a thread has panicked with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A program to run, and how its environment differs from this process's.
#[derive(Clone, Debug, Default)]
pub struct Program {
    pub argv: Vec<String>,
    /// `None` removes the variable.
    pub env: Vec<(String, Option<OsString>)>,
    /// Confines it and all that it starts, so that they can write only here.
    pub writable: Option<Vec<PathBuf>>,
}

impl Program {
    pub fn command(&self) -> std::process::Command {
        let mut command =
            sandbox::command(self.argv.first().map_or("", String::as_str), self.writable.as_deref());
        command.args(self.argv.iter().skip(1));
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// The process at the other end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Process(u32),
    /// It is outside this process's container, and so no descendant of anything in it.
    Outside,
    Unknown,
}

/// Names one stream of a reactor. It is never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(u64);

/// Why a reactor woke.
#[derive(Debug, PartialEq, Eq)]
pub enum Wake {
    /// This many bytes were read into the caller's buffer.
    Data(Token, usize),
    /// Some of the stream's backlog was written.
    Wrote(Token),
    Closed(Token),
    /// A terminal has left raw mode, so its stream has paused itself.
    NotRaw(Token),
    Accepted(Token),
    /// A child process may have stopped or ended.
    Child,
    Terminate,
    Timeout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChildChange {
    Ended(Exit),
    /// `by_job_control` is false for a plain SIGSTOP.
    Stopped {
        by_job_control: bool,
    },
}

/// What the system or the terminal asks of a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Resize,
    Suspend,
    Continue,
    HangUp,
    /// End now, with this exit status.
    Terminate(i32),
}
