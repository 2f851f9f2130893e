//! An agent's conversation as plain text, bounded in size, and read from its end.
//!
//! Each file is named for the place in the whole text at which it starts. Only the last two are kept.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use aye_sys::files;

use crate::AgentFolder;

const SEGMENT: u64 = 4 << 20;
const BLOCK: u64 = 16 << 10;

/// The start and the path of each file, oldest first.
fn segments(folder: &AgentFolder) -> Vec<(u64, PathBuf)> {
    let entries = fs::read_dir(folder.path()).into_iter().flatten().flatten();
    let start = |name: &str| name.strip_prefix("text-v1-")?.strip_suffix(".log")?.parse().ok();
    let mut segments: Vec<_> =
        entries.filter_map(|entry| Some((start(entry.file_name().to_str()?)?, entry.path()))).collect();
    segments.sort();
    segments
}

fn last_screen(folder: &AgentFolder) -> PathBuf {
    folder.path().join("screen-v1.txt")
}

pub struct TextLog {
    folder: AgentFolder,
    /// The file being written, and its start.
    segment: Option<(File, u64)>,
    length: u64,
}

impl TextLog {
    /// Goes on from what an earlier holder of the agent wrote.
    pub fn open(folder: &AgentFolder) -> Self {
        let reader = TextReader::of(folder);
        let (length, unlogged) = reader.left_behind();
        let last = reader.segments.last().and_then(|(start, path)| Some((files::append(path).ok()?, *start)));
        let mut log = Self { folder: folder.clone(), segment: last, length };
        // A full disk is reported by the next write.
        let _ = log.write(&unlogged);
        log
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn write(&mut self, text: &str) -> io::Result<()> {
        let (file, start) = match &mut self.segment {
            _ if text.is_empty() => return Ok(()),
            Some((file, start)) if self.length - *start < SEGMENT => (file, *start),
            segment => {
                let file = files::append(&self.folder.path().join(format!("text-v1-{}.log", self.length)))?;
                segments(&self.folder)
                    .iter()
                    .rev()
                    .skip(2)
                    .try_for_each(|(_, path)| fs::remove_file(path))?;
                (&mut segment.insert((file, self.length)).0, self.length)
            }
        };
        match file.write_all(text.as_bytes()) {
            Ok(()) => self.length += text.len() as u64,
            Err(error) => {
                self.length = start + file.metadata()?.len();
                return Err(error);
            }
        }
        Ok(())
    }

    /// Keeps the text that is only on screen so far, in case the holder is killed.
    pub fn keep_screen(&self, unlogged: &str) -> io::Result<()> {
        let mut file =
            files::private().write(true).create(true).truncate(false).open(last_screen(&self.folder))?;
        let text = format!("{}\n{unlogged}", self.length);
        file.write_all(text.as_bytes()).and_then(|()| file.set_len(text.len() as u64))
    }
}

pub struct TextReader {
    folder: AgentFolder,
    segments: Vec<(u64, PathBuf)>,
}

impl TextReader {
    pub fn of(folder: &AgentFolder) -> Self {
        Self { folder: folder.clone(), segments: segments(folder) }
    }

    /// Where the text that is still kept begins.
    pub fn start(&self) -> u64 {
        self.segments.first().map_or(0, |(start, _)| *start)
    }

    /// For an agent with no holder: the log's length, and the last screen if the log lacks it.
    pub fn left_behind(&self) -> (u64, String) {
        let length = self
            .segments
            .last()
            .map_or(0, |(start, path)| start + fs::metadata(path).map_or(0, |it| it.len()));
        let screen = fs::read_to_string(last_screen(&self.folder)).unwrap_or_default();
        (length, screen.strip_prefix(&format!("{length}\n")).unwrap_or_default().to_owned())
    }

    /// What is left of this part of the text.
    pub fn between(&self, from: u64, to: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (start, path) in self.segments.iter().filter(|(start, _)| *start < to) {
            // The holder may have removed it since.
            let _ = File::open(path).and_then(|mut file| {
                file.seek(SeekFrom::Start(from.saturating_sub(*start)))?;
                file.take(to.saturating_sub(from.max(*start))).read_to_end(&mut bytes)
            });
        }
        bytes
    }

    /// Enough of the text before `to` to hold its last `lines` lines whole.
    pub fn ending(&self, to: u64, lines: usize) -> Vec<u8> {
        let mut size = BLOCK;
        loop {
            let from = to.saturating_sub(size).max(self.start());
            let bytes = self.between(from, to);
            if from == self.start()
                || bytes.trim_ascii_end().iter().filter(|byte| **byte == b'\n').count() >= lines
            {
                return bytes;
            }
            size *= 4;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_stays_bounded_and_its_end_stays_whole() {
        let root = tempfile::tempdir().unwrap();
        let folder = AgentFolder(root.path().into());
        let line = |number: usize| format!("{number:0999}\n");
        for run in 0..4 {
            let mut log = TextLog::open(&folder);
            (5000 * run..5000 * (run + 1) - 1).for_each(|number| log.write(&line(number)).unwrap());
            log.keep_screen(&line(5000 * (run + 1) - 1)).unwrap();
        }
        let reader = TextReader::of(&folder);
        let (length, unlogged) = reader.left_behind();
        assert_eq!((length, unlogged), (19_999_000, line(19_999)));
        assert!((SEGMENT..=2 * SEGMENT + 2000).contains(&(length - reader.start())));
        assert!(
            reader.ending(length, 4000).ends_with((15_999..19_999).map(line).collect::<String>().as_bytes())
        );
    }
}
