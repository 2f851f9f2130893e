//! A conversation's log: JSON Lines that are only ever added to.

mod entry;
mod history;
pub mod listing;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use aye_llm::Usage;
use aye_sys::files;
use jiff::Timestamp;

use crate::Fault;
use crate::keys::Keys;
use entry::VERSION;
pub use entry::{Entry, Line, Setup};
pub use history::{History, tokens};

pub struct Session {
    pub id: String,
    pub path: PathBuf,
    /// It is made by the first entry, and locked from then on.
    file: Option<File>,
    is_torn: bool,
    lines: Vec<Line>,
    next: u64,
    pub spent: Usage,
    pub has_unpriced: bool,
    pub damaged: usize,
}

fn lock(path: &Path, is_new: bool) -> io::Result<File> {
    let file = files::private().read(true).append(true).create_new(is_new).open(path)?;
    file.try_lock().map_err(|_| io::Error::other("another `ay code` has it open")).map(|()| file)
}

impl Session {
    pub fn new(folder: &Path, id: Option<String>) -> Self {
        let id = id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let path = folder.join(format!("{id}.jsonl"));
        Self {
            id,
            path,
            file: None,
            is_torn: false,
            lines: Vec::new(),
            next: 1,
            spent: Usage::default(),
            has_unpriced: false,
            damaged: 0,
        }
    }

    pub fn open(folder: &Path, id: String) -> Result<Self, Fault> {
        let mut session = Self::new(folder, Some(id));
        let cannot = |id: &str, why: &dyn std::fmt::Display| {
            Fault::new(format!("cannot resume the session {id}: {why}"))
        };
        let file = lock(&session.path, false).map_err(|error| cannot(&session.id, &error))?;
        let (mut reader, mut bytes) = (BufReader::with_capacity(1 << 16, &file), Vec::new());
        while reader.read_until(b'\n', &mut bytes)? > 0 {
            session.is_torn = !bytes.ends_with(b"\n");
            let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
            match serde_json::from_slice::<Line>(text) {
                Ok(line) if line.can_come_at(session.next) => session.take(line),
                _ if serde_json::from_slice(text)
                    .is_ok_and(|it: serde_json::Value| it["version"].as_u64() > Some(VERSION.into())) =>
                {
                    return Err(cannot(&session.id, &"it is from a newer Aye; update this one"));
                }
                _ => session.damaged += usize::from(!text.is_empty()),
            }
            bytes.clear();
        }
        Ok(Self { file: Some(file), ..session })
    }

    pub fn history(&self) -> History<'_> {
        History(&self.lines)
    }

    /// The number that the next line gets.
    pub fn next(&self) -> u64 {
        self.next
    }

    fn take(&mut self, line: Line) {
        self.next = line.number + 1;
        match line.entry {
            // What has happened to the files is not undone by forgetting it.
            Entry::Rewound { to } => {
                self.lines.retain(|it| it.number < to || matches!(it.entry, Entry::Changed { .. }))
            }
            Entry::Spent { usage, .. } => {
                self.spent += usage;
                self.has_unpriced |= usage.cost.is_none();
            }
            _ => self.lines.push(line),
        }
    }

    pub fn add(&mut self, entry: Entry, keys: &Keys) -> Result<(), Fault> {
        let line = Line { version: VERSION, number: self.next, at: Timestamp::now(), entry };
        // A write that fails at its last byte leaves a whole line with this number.
        self.next += 1;
        let written = self.write(&line, keys);
        written.map_err(|error| {
            Fault::new(format!("cannot save the session in {}: {error}", self.path.display()))
        })?;
        self.take(line);
        Ok(())
    }

    fn write(&mut self, line: &Line, keys: &Keys) -> io::Result<()> {
        let text = serde_json::to_string(line)?;
        let file = match self.file.take() {
            Some(file) => file,
            None => files::create_private_folder(self.path.parent().unwrap_or(&self.path))
                .and_then(|()| lock(&self.path, true))?,
        };
        // A torn line must not take this one with it.
        let mend = if std::mem::replace(&mut self.is_torn, true) { "\n" } else { "" };
        self.file.insert(file).write_all(format!("{mend}{}\n", keys.hide(&text)).as_bytes())?;
        self.is_torn = false;
        Ok(())
    }
}
