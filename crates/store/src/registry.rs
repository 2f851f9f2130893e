//! Which agents there are. Nothing here asks a holder, so a frozen one cannot slow a listing.
//!
//! Each living agent has a file in `live/`, which its holder keeps locked. The record in it is written
//! over in place, which needs no new space on a full disk. At the end it moves to the agent's folder.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use aye_proto::{AgentId, Record, State};
use aye_sys::files;
use jiff::Timestamp;

use crate::{Home, save_json};

/// Room for the longest reason that a record gives.
const SPARE: usize = 3584;
const READ_ATTEMPTS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("the name `{name}` belongs to the living agent {id}; choose another, or stop that one")]
    NameTaken { name: String, id: AgentId },
    #[error("the agent {0} is running already")]
    Running(AgentId),
    #[error("{0}")]
    Unprotected(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A holder's place in the registry.
pub struct Entry {
    file: File,
    length: usize,
    path: PathBuf,
    final_path: PathBuf,
}

impl Entry {
    pub fn create(home: &Home, record: &Record) -> Result<Self, EntryError> {
        let _one_at_a_time = home.lock_registry()?;
        if home.live_record(&record.id).is_some_and(|other| other.is_alive()) {
            return Err(EntryError::Running(record.id.clone()));
        }
        if let Some(name) = &record.name
            && let Some(other) = home.living().into_iter().find(|other| other.is_named(name))
        {
            return Err(EntryError::NameTaken { name: name.clone(), id: other.id });
        }
        let path = home.live_folder().join(record.id.as_str());
        // Nobody may see it before it is locked and whole.
        let draft = path.with_extension("new");
        let length = serde_json::to_vec(record).map_err(io::Error::from)?.len() + SPARE;
        let mut entry = Self {
            file: files::create_held(&draft)?,
            length,
            path,
            final_path: home.agent_folder(&record.id).record(),
        };
        entry
            .update(record)
            .and_then(|()| fs::rename(&draft, &entry.path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))?;
        Ok(entry)
    }

    pub fn update(&mut self, record: &Record) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(record)?;
        self.length = self.length.max(bytes.len());
        bytes.resize(self.length, b' ');
        self.file.rewind()?;
        self.file.write_all(&bytes)
    }

    /// If the move fails the record stays, and reads as ended all the same.
    pub fn retire(self) {
        let _ = fs::rename(&self.path, &self.final_path);
    }
}

impl Home {
    fn live_folder(&self) -> PathBuf {
        self.path().join("live")
    }

    fn lock_registry(&self) -> io::Result<File> {
        self.lock("live.lock")
    }

    /// While it is held, no other command resumes or prunes an ended agent.
    pub fn lock_the_ended(&self) -> io::Result<File> {
        self.lock("ended.lock")
    }

    /// A command inside the sandbox can take a lock, but cannot make its file.
    pub fn prepare_locks(&self) -> io::Result<()> {
        files::append(&self.path().join("ended.lock")).map(drop)
    }

    pub(crate) fn lock(&self, name: &str) -> io::Result<File> {
        files::create_private_folder(&self.live_folder())?;
        let path = self.path().join(name);
        // A lock needs no right to write, which a command inside the sandbox lacks.
        let file = File::open(&path)
            .or_else(|_| files::private().write(true).create(true).truncate(false).open(&path))?;
        file.lock()?;
        Ok(file)
    }

    pub fn living(&self) -> Vec<Record> {
        ids_in(&self.live_folder()).filter_map(|id| self.live_record(&id)).filter(Record::is_alive).collect()
    }

    /// The living and the ended.
    pub fn agents(&self) -> Vec<Record> {
        let mut ids: Vec<AgentId> =
            ids_in(&self.live_folder()).chain(ids_in(&self.path().join("agents"))).collect();
        ids.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        ids.dedup();
        ids.iter().filter_map(|id| self.agent(id)).collect()
    }

    pub fn agent(&self, id: &AgentId) -> Option<Record> {
        self.live_record(id).or_else(|| read(&self.agent_folder(id).record()))
    }

    fn live_record(&self, id: &AgentId) -> Option<Record> {
        read(&self.live_folder().join(id.as_str()))
    }

    /// Files the records of killed holders. Nobody saw when they ended, so their age counts from now.
    pub(crate) fn note_the_killed(&self) -> io::Result<()> {
        let _one_at_a_time = self.lock_registry()?;
        let records = ids_in(&self.live_folder()).filter_map(|id| self.live_record(&id));
        for record in records.filter(|record| !record.is_alive() && record.exit_status.is_none()) {
            let (folder, path) = (self.agent_folder(&record.id), self.live_folder().join(record.id.as_str()));
            save_json(&folder.record(), &Record { state_since: Timestamp::now(), ..record })?;
            fs::remove_file(path)?;
        }
        Ok(())
    }

    /// Removes every trace of an agent that has no holder.
    pub fn forget(&self, id: &AgentId) -> io::Result<()> {
        let gone = |result: io::Result<()>| {
            result.or_else(|it| if it.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(it) })
        };
        gone(fs::remove_file(self.live_folder().join(id.as_str())))?;
        gone(fs::remove_dir_all(self.agent_folder(id).path()))
    }
}

fn ids_in(folder: &Path) -> impl Iterator<Item = AgentId> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| AgentId::try_from(entry.file_name().into_string().ok()?).ok())
}

fn read(path: &Path) -> Option<Record> {
    let (mut file, is_held) = files::open_and_probe(path).ok()?;
    let mut bytes = Vec::with_capacity(8192);
    // A read can fall in the middle of the holder's write.
    for _ in 0..if is_held { READ_ATTEMPTS } else { 1 } {
        (&mut file).take(1 << 20).read_to_end(&mut bytes).ok()?;
        if let Ok(mut record) = serde_json::from_slice::<Record>(bytes.trim_ascii_end()) {
            if !is_held && record.is_alive() {
                record.why =
                    format!("its holder was killed, or the machine restarted, while it was {}", record.state);
                (record.state, record.error, record.question, record.pipe) =
                    (State::Exited, None, None, None);
            }
            return Some(record);
        }
        bytes.clear();
        file.rewind().ok()?;
        std::thread::yield_now();
    }
    None
}
