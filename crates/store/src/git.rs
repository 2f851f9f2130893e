//! The one place that runs git.

use std::ffi::OsStr;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, thread};

/// The variables that say where git and its settings are. Any other could outrank the folder: a git hook
/// that runs `ay` has `GIT_DIR` and `GIT_INDEX_FILE` set.
const INHERITED: [&str; 5] = ["GIT_CONFIG_", "GIT_EXEC_PATH", "GIT_CEILING_", "GIT_DISCOVERY_", "GIT_LFS_"];
/// A checkout may have to fetch, as the person would.
const FOR_REMOTES: [&str; 5] = ["GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_TERMINAL_PROMPT"];

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}")]
    NotRun(#[from] io::Error),
    #[error("git {verb}: {said}")]
    Failed { verb: String, said: String },
}

pub(crate) struct Git {
    command: Command,
}

impl Git {
    /// Git as the person has set it up, hooks included.
    pub fn at(folder: &Path) -> Self {
        Self::confined(folder, None)
    }

    /// The same inside a sandbox, if there is one.
    pub fn confined(folder: &Path, writable: Option<&[PathBuf]>) -> Self {
        let mut command = aye_sys::sandbox::command("git", writable);
        let is_kept = |name: &str| INHERITED.iter().chain(&FOR_REMOTES).any(|start| name.starts_with(start));
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(|name| name.starts_with("GIT_") && !is_kept(name)) {
                command.env_remove(name);
            }
        }
        command.arg("--no-pager").arg("-C").arg(folder);
        Self { command }
    }

    /// Git that starts no hook or monitor, fetches nothing, and complains in English.
    pub fn inert(folder: &Path) -> Self {
        Self::at(folder).made_inert()
    }

    /// With the person's identity, or Aye's where `probe` finds that they have set none.
    pub fn committing(self, probe: Self) -> Self {
        match probe.run(&["var", "GIT_COMMITTER_IDENT"]) {
            Ok(_) => self,
            Err(_) => self.set("user.name=Aye").set("user.email=aye@localhost"),
        }
    }

    pub fn made_inert(self) -> Self {
        self.set("core.hooksPath=/dev/null")
            .set("core.fsmonitor=")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("LC_ALL", "C")
    }

    /// `setting` is `name=value`.
    pub fn set(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives stdout without its last line end.
    pub fn text(self, args: &[&str]) -> Result<String, GitError> {
        self.run(args).map(|bytes| text(&bytes))
    }

    pub fn run(self, args: &[&str]) -> Result<Vec<u8>, GitError> {
        self.feed(args, &[])
    }

    pub fn feed(self, args: &[&str], input: &[u8]) -> Result<Vec<u8>, GitError> {
        self.output(args, input, &[0]).map(|output| output.stdout)
    }

    /// For a command that also answers with its exit status, or on stderr. `fine` are the statuses of success.
    pub fn output(mut self, args: &[&str], input: &[u8], fine: &[i32]) -> Result<Output, GitError> {
        self.command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn()?;
        let stdin = child.stdin.take().filter(|_| !input.is_empty());
        let output = thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // Git may answer before it has read everything. If it stops reading, its status says why.
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        })?;
        if output.status.code().is_some_and(|code| fine.contains(&code)) {
            return Ok(output);
        }
        let said = Some(text(output.stderr.trim_ascii())).filter(|said| !said.is_empty());
        Err(GitError::Failed {
            verb: args[0].into(),
            said: said.unwrap_or_else(|| output.status.to_string()),
        })
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned()
}

/// The fields of `-z` output.
pub(crate) fn fields(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = rest;
        let length = rest.skip_until(0).ok()?.checked_sub(1)?;
        Some(&start[..length])
    })
}

/// The input of a `-z` command.
pub(crate) fn joined(fields: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in fields {
        bytes.extend_from_slice(field.as_ref());
        bytes.push(0);
    }
    bytes
}
