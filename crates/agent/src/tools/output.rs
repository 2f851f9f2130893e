//! Output of any length, in bounded memory: a short start, a longer end, and the rest in a file.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use crate::keys::Keys;

const MAX_FILE: u64 = 64 << 20;

pub fn both_ends(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.into();
    }
    let (start, end) =
        (text.floor_char_boundary(most / 4), text.ceil_char_boundary(text.len() - most * 3 / 4));
    format!("{}\n[… {} bytes are left out …]\n{}", &text[..start], end - start, &text[end..])
}

/// Without escape codes, and with only the last state of a line that was drawn again and again.
fn plain(bytes: &[u8]) -> String {
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string();
    text.lines()
        .map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or(line))
        .collect::<Vec<_>>()
        .join("\n")
}

pub struct Output {
    room: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: usize,
    size: u64,
    path: PathBuf,
    file: Option<File>,
    keys: Keys,
    /// It may be the start of a key.
    held_back: Vec<u8>,
}

impl Output {
    pub fn new(room: usize, path: PathBuf, keys: Keys) -> Self {
        Self {
            room,
            start: Vec::new(),
            end: VecDeque::new(),
            left_out: 0,
            size: 0,
            path,
            file: None,
            keys,
            held_back: Vec::new(),
        }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    fn save(&mut self, bytes: &[u8]) {
        self.file.take_if(|file| file.write_all(bytes).is_err());
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let mut bytes = [&self.held_back, bytes].concat();
        if let Cow::Owned(hidden) = self.keys.hide(&String::from_utf8_lossy(&bytes)) {
            bytes = hidden.into();
        }
        self.held_back = bytes.split_off(bytes.len() - self.keys.unfinished(&bytes));
        self.keep(&bytes);
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.left_out == 0
            && self.file.is_none()
            && self.start.len() + self.end.len() + bytes.len() > self.room
        {
            // A sandboxed command could have put a link there.
            self.file = aye_sys::files::private().write(true).create_new(true).open(&self.path).ok();
            self.save(&self.start.iter().chain(&self.end).copied().collect::<Vec<u8>>());
        }
        if self.file.is_some() && self.size < MAX_FILE {
            self.save(bytes);
        }
        self.size += bytes.len() as u64;
        let (first, rest) = bytes.split_at(bytes.len().min(self.room / 4 - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        let over = self.end.len().saturating_sub(self.room - self.room / 4);
        self.end.drain(..over);
        self.left_out += over;
    }

    pub fn last_lines(&self, count: usize) -> String {
        let mut last: Vec<u8> = self.start.iter().chain(&self.end).rev().take(2000).copied().collect();
        last.reverse();
        let text = plain(&last);
        let lines: Vec<&str> = text.lines().collect();
        self.keys.hide(&lines[lines.len().saturating_sub(count)..].join("\n")).into()
    }

    /// What has come since the last call.
    pub fn take(&mut self) -> String {
        let held_back = std::mem::take(&mut self.held_back);
        self.keep(&held_back);
        let (mut start, end) = (std::mem::take(&mut self.start), Vec::from(std::mem::take(&mut self.end)));
        let rest = if self.file.is_some() {
            format!("; the first 64 MiB are in {}", self.path.display())
        } else {
            String::new()
        };
        match std::mem::take(&mut self.left_out) {
            0 => start.extend(end),
            count => start
                .extend([format!("\n[… {count} bytes are left out{rest} …]\n").into_bytes(), end].concat()),
        }
        plain(&start)
    }
}
