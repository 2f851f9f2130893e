//! A copy of every task as of some line of the journal. It spares reading a long journal, and it gives back
//! the tasks of a damaged line.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use aye_sys::files;
use aye_tasks::Task;
use serde::{Deserialize, Serialize};

use super::VERSION;

const MARK: u64 = 256;

/// How far the journal has been read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    pub bytes: u64,
    pub lines: u64,
    /// The numbers of the lines that could not be read.
    pub damaged: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Checkpoint<T = Task> {
    version: u32,
    pub position: Position,
    /// The journal's last bytes before that position.
    mark: Vec<u8>,
    pub tasks: Vec<T>,
}

impl Checkpoint {
    /// Also gives its size.
    pub fn load(path: &Path) -> Option<(Self, u64)> {
        let text = fs::read_to_string(path).ok()?;
        let checkpoint = serde_json::from_str::<Self>(&text).ok().filter(|it| it.version == VERSION)?;
        Some((checkpoint, text.len() as u64))
    }

    /// Nothing before its position was added or removed.
    pub fn fits(&self, journal: &File) -> bool {
        mark(journal, self.position.bytes).is_ok_and(|mark| mark == self.mark)
    }

    pub fn save(path: &Path, journal: &File, position: Position, tasks: Vec<&Task>) -> io::Result<()> {
        let checkpoint =
            Checkpoint { version: VERSION, mark: mark(journal, position.bytes)?, position, tasks };
        let draft = path.with_extension("new");
        let mut file = files::private().write(true).create(true).truncate(true).open(&draft)?;
        file.write_all(&serde_json::to_vec(&checkpoint)?)?;
        fs::rename(draft, path)
    }
}

fn mark(mut journal: &File, end: u64) -> io::Result<Vec<u8>> {
    let mut mark = vec![0; end.min(MARK) as usize];
    journal.seek(SeekFrom::Start(end - end.min(MARK)))?;
    journal.read_exact(&mut mark).map(|()| mark)
}
