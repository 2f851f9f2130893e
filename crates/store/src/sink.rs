//! A log file that may fail without taking its agent along.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aye_sys::files;

pub struct Sink {
    path: PathBuf,
    file: File,
    failing: bool,
    /// A write stopped in the middle of a line.
    torn: bool,
}

impl Sink {
    /// Opens `path` for appending. A new file is private.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = files::append(path).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
        })?;
        Ok(Self { path: path.to_owned(), file, failing: false, torn: false })
    }

    /// Appends `text` in one write. Returns a warning when writing begins to fail, and not again until
    /// it has worked in between. Every call tries, since a full disk may be cleared.
    pub fn write(&mut self, text: &str) -> Option<String> {
        let Err(error) = self.try_write(text) else {
            self.failing = false;
            return None;
        };
        let advice = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some space",
            _ => "Check the file",
        };
        let warning =
            format!("cannot write {}: {error}. {advice}; the agent carries on", self.path.display());
        (!std::mem::replace(&mut self.failing, true)).then_some(warning)
    }

    fn try_write(&mut self, text: &str) -> io::Result<()> {
        if self.torn {
            self.file.write_all(b"\n")?;
            self.torn = false;
        }
        let written = self.file.write(text.as_bytes())?;
        self.file.write_all(&text.as_bytes()[written..]).inspect_err(|_| self.torn = true)
    }
}
