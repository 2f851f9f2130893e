//! The journal of a loop: an append-only file of JSON Lines that is never rotated, since a resume needs it all.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use aye_proto::run::{Entry, Line};
use aye_sys::files;
use serde::Deserialize;

use crate::AgentFolder;

/// Fast rounds must not each wait for the disk.
const SYNC_GAP: Duration = Duration::from_secs(1);
/// Days of rounds.
const MAX_UNWRITTEN: usize = 16 << 20;

pub struct RunLog {
    file: File,
    /// What a full disk has not taken yet. Without it a resume would do rounds again, and forget their cost.
    unwritten: Vec<u8>,
    synced: Option<Instant>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

fn path(folder: &AgentFolder) -> PathBuf {
    folder.path().join("run.jsonl")
}

fn lines(file: impl Read) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    BufReader::new(file).split(b'\n')
}

impl RunLog {
    pub fn open(folder: &AgentFolder) -> io::Result<Self> {
        files::create_private_folder(folder.path())?;
        let mut file = files::private().read(true).append(true).create(true).open(path(folder))?;
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        // A torn line must not take the next with it.
        let unwritten = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        Ok(Self { file, unwritten, synced: None })
    }

    pub fn append(&mut self, line: &Line) -> io::Result<()> {
        if self.unwritten.len() < MAX_UNWRITTEN {
            self.unwritten.extend(serde_json::to_vec(line)?.into_iter().chain([b'\n']));
        }
        self.catch_up()?;
        let is_a_milestone =
            matches!(line.entry, Entry::Began { .. } | Entry::Ended { .. } | Entry::Finished { .. });
        if is_a_milestone && self.synced.is_none_or(|at| at.elapsed() > SYNC_GAP) {
            self.file.sync_data()?;
            self.synced = Some(Instant::now());
        }
        Ok(())
    }

    /// Writes the lines that the disk had no room for.
    pub fn catch_up(&mut self) -> io::Result<()> {
        while !self.unwritten.is_empty() {
            match self.file.write(&self.unwritten)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => self.unwritten = self.unwritten.split_off(count),
            }
        }
        Ok(())
    }

    pub fn exists(folder: &AgentFolder) -> bool {
        path(folder).is_file()
    }

    /// Damaged lines are left out. A newer version on any line is an error, so the file is read twice.
    pub fn read(folder: &AgentFolder) -> io::Result<impl Iterator<Item = Line> + use<>> {
        let mut file = File::open(path(folder))?;
        for line in lines(&file) {
            if let Ok(Versioned { version }) = serde_json::from_slice(&line?)
                && version > Line::VERSION
            {
                let problem = format!(
                    "{} has version {version}, and this Aye reads version {}",
                    path(folder).display(),
                    Line::VERSION
                );
                return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
            }
        }
        file.rewind()?;
        let parsed = lines(file).map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok());
        Ok(parsed.filter(Line::is_plausible))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn began(round: u32) -> Line {
        let entry = Entry::Began { round, agent: "claude".into() };
        Line { version: Line::VERSION, at: jiff::Timestamp::UNIX_EPOCH, active: Duration::ZERO, entry }
    }

    #[test]
    fn a_torn_line_does_not_take_the_next_with_it() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = AgentFolder(temporary.path().join("agent"));
        assert!(!RunLog::exists(&folder));
        RunLog::open(&folder).unwrap().append(&began(1)).unwrap();
        files::append(&path(&folder)).unwrap().write_all(b"{\"version\":1,\"at\xff").unwrap();
        RunLog::open(&folder).unwrap().append(&began(2)).unwrap();
        assert!(RunLog::exists(&folder));
        assert_eq!(RunLog::read(&folder).unwrap().collect::<Vec<_>>(), [began(1), began(2)]);
    }

    #[test]
    fn lines_that_could_not_be_written_follow_once_they_can() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = AgentFolder(temporary.path().into());
        let mut log = RunLog::open(&folder).unwrap();
        let writable = std::mem::replace(&mut log.file, File::open(path(&folder)).unwrap());
        assert!(log.append(&began(1)).is_err() && log.append(&began(2)).is_err());
        log.file = writable;
        log.append(&began(3)).unwrap();
        assert_eq!(RunLog::read(&folder).unwrap().collect::<Vec<_>>(), [1, 2, 3].map(began));
    }

    #[test]
    fn a_newer_version_on_any_line_is_an_error() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = AgentFolder(temporary.path().into());
        RunLog::open(&folder).unwrap().append(&began(1)).unwrap();
        files::append(&path(&folder)).unwrap().write_all(b"{\"version\":2,\"entry\":\"new\"}\n").unwrap();
        assert!(RunLog::read(&folder).err().unwrap().to_string().contains("version 2"));
    }

    #[test]
    fn a_line_whose_numbers_would_overflow_a_resume_is_damaged() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = AgentFolder(temporary.path().into());
        let plan = Box::new(aye_proto::plan::Plan { delay: Duration::MAX, ..Default::default() });
        let mut log = RunLog::open(&folder).unwrap();
        for line in [
            Line { active: Duration::MAX, ..began(1) },
            Line { entry: Entry::Planned { plan }, ..began(1) },
            Line { entry: Entry::Ended { round: u32::MAX, verdict: Default::default() }, ..began(1) },
            began(2),
        ] {
            log.append(&line).unwrap();
        }
        assert_eq!(RunLog::read(&folder).unwrap().collect::<Vec<_>>(), [began(2)]);
    }
}
