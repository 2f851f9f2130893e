//! A log that may fail or stall without taking its agent along.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, channel, sync_channel};
use std::time::Duration;

use aye_sys::files;

/// How many writes may wait for a pipe's reader, and how long its last ones are waited for.
const MAX_QUEUED: usize = 1024;
const LAST_WAIT: Duration = Duration::from_secs(2);

pub struct Sink {
    path: PathBuf,
    target: Target,
    trouble: Trouble,
}

/// Turns failed writes into one warning, and into another only after a write has worked in between.
#[derive(Default)]
pub struct Trouble {
    failing: bool,
}

enum Target {
    /// `torn`: a write stopped in the middle of a line.
    File { file: File, torn: bool },
    /// A pipe or a device, which a thread writes to, since it can block.
    Stream { queue: Option<SyncSender<String>>, ended: Receiver<io::Result<()>> },
}

impl Sink {
    /// Opens `path` for appending. A new file is private.
    pub fn open(path: &Path) -> io::Result<Self> {
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
        };
        let mut file = files::append(path).map_err(named)?;
        let target = if file.metadata()?.is_file() {
            Target::File { file, torn: false }
        } else {
            let ((queue, queued), (end, ended)) = (sync_channel::<String>(MAX_QUEUED), channel());
            std::thread::spawn(move || {
                end.send(queued.iter().try_for_each(|text| file.write_all(text.as_bytes())))
            });
            Target::Stream { queue: Some(queue), ended }
        };
        Ok(Self { path: path.to_owned(), target, trouble: Trouble::default() })
    }

    /// Appends `text` in one write. It may return a warning. A file is tried on every call, since a full disk may be cleared.
    pub fn write(&mut self, text: &str) -> Option<String> {
        let written = match &mut self.target {
            Target::File { file, torn } => append(file, torn, text),
            Target::Stream { queue, ended } => match queue.as_ref()?.try_send(text.to_owned()) {
                Ok(()) => Ok(()),
                Err(TrySendError::Full(_)) => Err(io::Error::other("its reader has stalled")),
                Err(TrySendError::Disconnected(_)) => ended.recv().ok()?,
            },
        };
        self.trouble.warning(&self.path, written)
    }

    /// Waits a moment for what is still queued.
    pub fn finish(&mut self) -> Option<String> {
        let Target::Stream { queue, ended } = &mut self.target else { return None };
        drop(queue.take()?);
        let written =
            ended.recv_timeout(LAST_WAIT).unwrap_or_else(|_| Err(io::Error::other("its reader has stalled")));
        self.trouble.warning(&self.path, written)
    }
}

impl Trouble {
    pub fn warning(&mut self, path: &Path, written: io::Result<()>) -> Option<String> {
        let was_failing = std::mem::replace(&mut self.failing, written.is_err());
        let error = written.err().filter(|_| !was_failing)?;
        let advice = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some space",
            _ => "Check the file",
        };
        Some(format!("cannot write {}: {error}. {advice}; the agent carries on", path.display()))
    }
}

fn append(file: &mut File, torn: &mut bool, text: &str) -> io::Result<()> {
    if *torn {
        file.write_all(b"\n")?;
        *torn = false;
    }
    let written = file.write(text.as_bytes())?;
    file.write_all(&text.as_bytes()[written..]).inspect_err(|_| *torn = true)
}
