//! The journal of a project's tasks. Each line holds one whole task as a change left it, so a damaged line
//! spoils no other. The journal's lock makes each change whole and alone.

mod checkpoint;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use aye_sys::files;

use crate::place;
use aye_tasks::{Board, Party, Refusal, Task, TaskId, Turn};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use checkpoint::{Checkpoint, Position};

const VERSION: u32 = 1;
/// Up to this size a journal is read whole, and a checkpoint is written with every change.
const SMALL: u64 = 128 << 10;
/// Ends what a killed writer left of its line. Nobody was told that this change was made.
const ABANDONED: &[u8] = b" (abandoned)\n";

#[derive(Debug, thiserror::Error)]
pub enum TaskListError {
    #[error("cannot use the task list {}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error("line {line} of {} is of version {version}, from a newer Aye; update this one", path.display())]
    Newer { path: PathBuf, line: u64, version: u32 },
    #[error(transparent)]
    Refused(#[from] Refusal),
}

#[derive(Serialize, Deserialize)]
struct Line<P, T> {
    version: u32,
    task: T,
    by: P,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Default)]
pub struct Contents {
    pub board: Board,
    position: Position,
    /// The last line has no end: what must follow it.
    seal: &'static [u8],
    /// Tasks whose latest change only the checkpoint still holds, by revision.
    rescued: BTreeMap<TaskId, u32>,
    /// The size of the checkpoint, and the journal's size when that was written.
    checkpoint: (u64, u64),
}

impl Contents {
    pub fn damaged_lines(&self) -> &[u64] {
        &self.position.damaged
    }
}

pub struct Changed<T> {
    pub outcome: T,
    pub contents: Contents,
    /// The tasks that waited, and now can go on.
    pub freed: Vec<TaskId>,
}

#[derive(Clone, Debug)]
pub struct TaskList {
    folder: PathBuf,
}

impl TaskList {
    pub const ROOT_VARIABLE: &str = "AYE_TODO_ROOT";

    /// `start` is any folder of the project, by its real path.
    pub fn of(start: &Path) -> Self {
        Self { folder: place::folder_for(start, ".aye-todo") }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn journal(&self) -> PathBuf {
        self.folder.join("todo.jsonl")
    }

    fn checkpoint(&self) -> PathBuf {
        self.folder.join("todo-checkpoint.json")
    }

    /// It differs after every change.
    pub fn size(&self) -> u64 {
        self.journal().metadata().map_or(0, |it| it.len())
    }

    fn failed(&self, error: io::Error) -> TaskListError {
        TaskListError::Io { path: self.journal(), error }
    }

    pub fn read(&self) -> Result<Contents, TaskListError> {
        match files::private().read(true).open(self.journal()).and_then(|it| it.lock_shared().map(|()| it)) {
            Ok(journal) => self.load(&journal),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Contents::default()),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// When this returns, what `act` changed is on disk. If `act` refuses, nothing is.
    pub fn change<T>(
        &self,
        caller: &Party,
        act: impl FnOnce(&mut Turn) -> Result<T, Refusal>,
    ) -> Result<Changed<T>, TaskListError> {
        let journal = self.lock_for_writing().map_err(|error| self.failed(error))?;
        let mut contents = self.load(&journal)?;
        let mut turn = contents.board.turn(caller, Timestamp::now());
        let outcome = act(&mut turn)?;
        let (freed, mut ids) = (turn.freed(), turn.changed().map(|task| task.id).collect::<Vec<_>>());
        ids.extend(contents.rescued.keys());
        if !ids.is_empty() {
            self.append(&journal, &contents, &ids, caller).map_err(|error| self.failed(error))?;
        }
        Ok(Changed { outcome, contents, freed })
    }

    fn lock_for_writing(&self) -> io::Result<File> {
        place::create(&self.folder)?;
        let journal = files::private().read(true).append(true).create(true).open(self.journal())?;
        journal.lock().map(|()| journal)
    }

    fn append(&self, mut journal: &File, contents: &Contents, ids: &[TaskId], by: &Party) -> io::Result<()> {
        let (mut bytes, mut position) = (contents.seal.to_vec(), contents.position.clone());
        for task in ids.iter().filter_map(|id| contents.board.get(*id).ok()) {
            serde_json::to_writer(&mut bytes, &Line { version: VERSION, task, by })?;
            bytes.push(b'\n');
            position.lines += 1;
        }
        if position.bytes == 0 {
            // It is of a list that was deleted.
            let _ = fs::remove_file(self.checkpoint());
        }
        journal
            .write_all(&bytes)
            .and_then(|()| journal.sync_data())
            .inspect_err(|_| drop(journal.set_len(position.bytes)))?;
        position.bytes += bytes.len() as u64;
        if contents.seal == ABANDONED {
            position.damaged.pop();
        }
        let (size, covered) = contents.checkpoint;
        if size < SMALL || position.bytes.saturating_sub(covered) > size / 16 {
            // The journal has it all, so the change stands without this.
            let _ = Checkpoint::save(&self.checkpoint(), journal, position, contents.board.tasks().collect());
        }
        Ok(())
    }

    fn load(&self, mut journal: &File) -> Result<Contents, TaskListError> {
        let mut contents = Contents::default();
        if let Some((checkpoint, size)) = Checkpoint::load(&self.checkpoint()).filter(|_| self.size() > 0) {
            let fits = checkpoint.fits(journal);
            contents.checkpoint = if fits { (size, checkpoint.position.bytes) } else { (0, 0) };
            // A damaged line may have been mended since.
            match fits && checkpoint.position.bytes > SMALL && checkpoint.position.damaged.is_empty() {
                true => contents.position = checkpoint.position,
                false => contents.rescued = checkpoint.tasks.iter().map(|it| (it.id, it.revision)).collect(),
            }
            checkpoint.tasks.into_iter().for_each(|task| contents.board.recall(task));
        }
        journal.seek(SeekFrom::Start(contents.position.bytes)).map_err(|error| self.failed(error))?;
        let (mut reader, mut line) = (BufReader::with_capacity(64 << 10, journal), Vec::new());
        while reader.read_until(b'\n', &mut line).map_err(|error| self.failed(error))? > 0 {
            self.take_line(&line, &mut contents)?;
            line.clear();
        }
        Ok(contents)
    }

    fn take_line(&self, line: &[u8], contents: &mut Contents) -> Result<(), TaskListError> {
        let Contents { board, position, rescued, seal, .. } = contents;
        (position.bytes, position.lines) = (position.bytes + line.len() as u64, position.lines + 1);
        let is_ended = line.ends_with(b"\n");
        *seal = if is_ended { b"" } else { b"\n" };
        let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        match serde_json::from_slice::<Line<serde::de::IgnoredAny, Task>>(json) {
            Ok(Line { version: VERSION, task, .. }) => {
                if rescued.get(&task.id).is_some_and(|revision| *revision <= task.revision) {
                    rescued.remove(&task.id);
                }
                board.recall(task);
            }
            _ if json.is_empty() || json.ends_with(ABANDONED.trim_ascii()) => {}
            _ => {
                if let Ok(Versioned { version }) = serde_json::from_slice(json)
                    && version > VERSION
                {
                    return Err(TaskListError::Newer { path: self.journal(), line: position.lines, version });
                }
                position.damaged.push(position.lines);
                match is_ended {
                    true => id_in(json).into_iter().for_each(|id| board.reserve(id)),
                    false => *seal = ABANDONED,
                }
            }
        }
        Ok(())
    }
}

fn id_in(damaged: &[u8]) -> Option<TaskId> {
    String::from_utf8_lossy(damaged).split_once(r#""id":""#)?.1.split('"').next()?.parse().ok()
}
