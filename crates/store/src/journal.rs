//! Events in an append-only file of JSON Lines: those of all agents, or the audit of one.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use aye_sys::files;

use crate::{AgentFolder, Home};

/// At this size the file takes the place of the older one, so the two hold at most twice as much.
const MAX_SIZE: u64 = 4 << 20;

pub struct Journal {
    path: PathBuf,
    older: PathBuf,
}

impl Journal {
    pub fn of(home: &Home) -> Self {
        Self { path: home.path().join("events.jsonl"), older: home.path().join("events.1.jsonl") }
    }

    /// What one agent was let do, and what not.
    pub fn audit(folder: &AgentFolder) -> Self {
        Self { path: folder.path().join("audit.jsonl"), older: folder.path().join("audit.1.jsonl") }
    }

    pub fn path(&self) -> &std::path::Path {
        &self.path
    }

    /// `line` has no line break.
    pub fn append(&self, line: &str) -> io::Result<()> {
        let mut file = files::private().read(true).append(true).create(true).open(&self.path)?;
        // A holder never waits for another, which may be frozen. One write in append mode is whole anyway.
        let is_locked = file.try_lock().is_ok();
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        // A torn line must not take this one with it.
        file.write_all(format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())?;
        // Another holder may have moved this file already, and then the one at the path is small.
        if is_locked && file.stream_position()? > MAX_SIZE && fs::metadata(&self.path)?.len() > MAX_SIZE {
            fs::rename(&self.path, &self.older)?;
        }
        Ok(())
    }

    /// Reads from the oldest line that is kept.
    pub fn follow(self) -> Follower {
        let file = File::open(&self.older).ok().map(BufReader::new);
        Follower { journal: self, file, first_line: Vec::new(), partial: Vec::new() }
    }
}

pub struct Follower {
    journal: Journal,
    file: Option<BufReader<File>>,
    /// It has a time in it, and so tells this file from the next one at the same path.
    first_line: Vec<u8>,
    partial: Vec<u8>,
}

impl Follower {
    /// The whole lines that have come since the last call. Damaged ones are left out.
    pub fn entries(&mut self) -> Vec<serde_json::Value> {
        let mut newer = File::open(&self.journal.path).ok().map(BufReader::new);
        let mut first_line = Vec::new();
        let is_whole = newer.as_mut().is_some_and(|file| file.read_until(b'\n', &mut first_line).is_ok())
            && first_line.ends_with(b"\n");
        let mut entries = self.drain();
        if is_whole && first_line != self.first_line {
            entries.extend(serde_json::from_slice(&first_line));
            (self.file, self.first_line, self.partial) = (newer, first_line, Vec::new());
            entries.extend(self.drain());
        }
        entries.retain(|entry: &serde_json::Value| entry["event"].is_string());
        entries
    }

    fn drain(&mut self) -> Vec<serde_json::Value> {
        let mut entries = Vec::new();
        while self.file.as_mut().is_some_and(|file| file.read_until(b'\n', &mut self.partial).is_ok())
            && self.partial.ends_with(b"\n")
        {
            entries.extend(serde_json::from_slice(&std::mem::take(&mut self.partial)));
        }
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_follower_misses_nothing_across_torn_lines_and_a_change_of_file() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().into());
        let (journal, mut follower, mut seen) = (Journal::of(&home), Journal::of(&home).follow(), Vec::new());
        for number in 0..100 {
            journal
                .append(&format!(
                    r#"{{"event": "e", "number": {number}, "padding": "{}"}}"#,
                    "x".repeat(100_000)
                ))
                .unwrap();
            if number % 7 == 0 {
                files::append(&journal.path).unwrap().write_all(b"{\"event\": \"to\xff").unwrap();
                seen.extend(follower.entries());
            }
        }
        seen.extend(follower.entries());
        assert!(seen.iter().map(|entry| entry["number"].as_i64().unwrap()).eq(0..100));
        let size: u64 =
            fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).sum();
        assert!(size < 2 * MAX_SIZE);
    }
}
