//! What one agent keeps on disk.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aye_sys::files;
use serde::{Deserialize, Serialize};

const UNDELIVERED: &str = "undelivered";
const QUEUED: &str = "queued";

#[derive(Clone, Debug)]
pub struct AgentFolder(pub(crate) PathBuf);

/// Where a confined agent may write. Git and the checks that Aye runs on its files get the same bounds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confinement {
    pub version: u32,
    pub writable: Vec<PathBuf>,
    /// The folder for the worktrees of the agents that it starts.
    pub nest: PathBuf,
    /// Its `TMPDIR`, if the person's own could not be opened to it.
    pub temporary: Option<PathBuf>,
}

impl AgentFolder {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// What is of use only while the agent lives: its socket, its pipe and its hook files.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        self.run().join("socket")
    }

    pub fn pipe(&self) -> PathBuf {
        self.run().join("pipe")
    }

    pub fn door(&self) -> PathBuf {
        self.run().join("door")
    }

    pub(crate) fn record(&self) -> PathBuf {
        self.0.join("record.json")
    }

    /// How it was launched.
    pub fn launch(&self) -> PathBuf {
        self.0.join("launch.json")
    }

    pub fn worktree(&self) -> PathBuf {
        self.0.join("worktree.json")
    }

    /// When its audit or its loop's journal last grew.
    pub fn last_written(&self) -> Option<std::time::SystemTime> {
        ["audit.jsonl", "run.jsonl"]
            .into_iter()
            .filter_map(|name| fs::metadata(self.0.join(name)).and_then(|it| it.modified()).ok())
            .max()
    }

    fn sandbox(&self) -> PathBuf {
        self.0.join("sandbox.json")
    }

    pub fn save_confinement(&self, confinement: &Confinement) -> io::Result<()> {
        save_json(&self.sandbox(), confinement)
    }

    /// `None` for an agent that was never confined. Any doubt is an error.
    pub fn confinement(&self) -> io::Result<Option<Confinement>> {
        match fs::read(self.sandbox()) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Ok(None)
            }
            bytes => Ok(Some(serde_json::from_slice(&bytes?)?)),
        }
    }

    fn message(&self, kind: &str, ticket: u64) -> PathBuf {
        self.0.join(format!("{kind}-{ticket}.txt"))
    }

    /// Keeps a message until it is delivered, so that it outlasts a killed holder.
    pub fn keep_message(&self, ticket: u64, text: &str) -> io::Result<()> {
        let mut file =
            files::private().write(true).create(true).truncate(true).open(self.message(QUEUED, ticket))?;
        // A part must not pass for the whole.
        file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(0)))
    }

    pub fn message_delivered(&self, ticket: u64) {
        // It may never have been written.
        let _ = fs::remove_file(self.message(QUEUED, ticket));
    }

    /// Returns the file that holds its text.
    pub fn message_undelivered(&self, ticket: u64) -> Option<PathBuf> {
        let path = self.message(UNDELIVERED, ticket);
        fs::rename(self.message(QUEUED, ticket), &path).ok().map(|()| path)
    }

    /// For an agent with no holder, the messages that were still queued count too.
    pub fn undelivered(&self, is_alive: bool) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let counts = |name: &str| name.starts_with(UNDELIVERED) || !is_alive && name.starts_with(QUEUED);
        let mut paths: Vec<PathBuf> =
            entries.filter(|it| it.file_name().to_str().is_some_and(counts)).map(|it| it.path()).collect();
        paths.sort();
        paths
    }

    /// The tickets of the messages that a killed holder had not delivered.
    pub fn left_in_the_queue(&self) -> Vec<u64> {
        let ticket = |path: &PathBuf| {
            path.file_stem()?.to_str()?.strip_prefix(QUEUED)?.strip_prefix('-')?.parse().ok()
        };
        self.undelivered(false).iter().filter_map(ticket).collect()
    }

    /// Clears away the socket and the pipe of a killed holder.
    pub fn prepare(&self) -> io::Result<()> {
        let _ = fs::remove_dir_all(self.run());
        files::create_private_folder(&self.run())
    }
}

/// Saves `value` privately, as JSON that a person can read.
pub fn save_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    save_privately(path, &serde_json::to_vec_pretty(value)?)
}

/// Replaces the file whole or not at all, and makes its folder.
pub fn save_privately(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    files::create_private_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
