//! A replica's file: one message to a line, in the order in which they came. Any process may append.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use aye_sys::files;
use serde::{Deserialize, Serialize};

use crate::json;
use crate::keys::Signer;
use crate::message::{Draft, MAX_CLOCK, MAX_TEXT, Message, Signed};
use crate::replica::MAX_WEIGHT;

const VERSION: u32 = 1;
/// It holds a whole line, however much of that is escaped.
const TAIL: u64 = 7 * MAX_TEXT as u64;

#[derive(Serialize, Deserialize)]
struct Line<M> {
    version: u32,
    id: String,
    /// The highest clock up to here, so that writing needs only the file's end.
    latest: u64,
    message: M,
}

/// A damaged line is left out, so a peer brings its message back.
fn parse(line: &[u8]) -> Option<(Message, u64)> {
    let line: Line<Signed> =
        serde_json::from_slice(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)).ok()?;
    let message = Message::of(line.message);
    (line.version == VERSION && message.id() == line.id).then_some((message, line.latest.min(MAX_CLOCK)))
}

pub fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

#[derive(Clone)]
pub struct Log(pub PathBuf);

/// The file, locked.
struct Appender {
    file: File,
    size: u64,
    latest: u64,
    /// What stands before the first new line.
    mend: &'static [u8],
}

impl Appender {
    fn open(path: &Path) -> io::Result<Self> {
        let file = files::private().read(true).append(true).open(path)?;
        file.lock()?;
        let mut appender = Self { size: file.metadata()?.len(), file, latest: 0, mend: b"" };
        for reach in [4096, TAIL, u64::MAX] {
            let tail = appender.tail(reach)?;
            appender.mend = if tail.last().is_none_or(|it| *it == b'\n') { b"" } else { b"\n" };
            if let Some((_, latest)) = tail.rsplit(|it| *it == b'\n').find_map(parse) {
                appender.latest = latest;
                break;
            }
        }
        Ok(appender)
    }

    fn tail(&mut self, reach: u64) -> io::Result<Vec<u8>> {
        let mut tail = Vec::new();
        self.file.seek(SeekFrom::Start(self.size.saturating_sub(reach)))?;
        self.file.read_to_end(&mut tail).map(|_| tail)
    }

    /// Gives how many bytes that took.
    fn write(&mut self, messages: &[Message]) -> io::Result<u64> {
        let mut bytes = self.mend.to_vec();
        for message in messages {
            self.latest = self.latest.max(message.signed.clock);
            let (id, latest) = (message.id().into(), self.latest);
            bytes.extend(json(&Line { version: VERSION, id, latest, message: &message.signed }));
            bytes.push(b'\n');
        }
        self.file.write_all(&bytes).map(|()| bytes.len() as u64)
    }
}

impl Log {
    /// Signs the drafts, and returns once they are on disk.
    pub fn post(&self, signer: &Signer, drafts: Vec<Draft>) -> io::Result<Vec<Message>> {
        let mut appender = Appender::open(&self.0)?;
        if appender.size >= MAX_WEIGHT as u64 {
            return Err(io::Error::other("the channel is full, at 1 GiB; make a new one"));
        }
        let (key, tail) = (signer.key(), appender.tail(32 << 10)?);
        let own = tail.rsplit(|it| *it == b'\n').filter_map(parse).find(|(it, _)| it.signed.author == key);
        let (mut prev, mut latest) = (own.map(|(it, _)| it.place.2), appender.latest);
        let sign = |draft| {
            let message = Message::sign(draft, signer, prev.take(), latest, now());
            (prev, latest) = (Some(message.id().into()), message.signed.clock);
            message
        };
        let messages: Vec<Message> = drafts.into_iter().map(sign).collect();
        appender.write(&messages)?;
        appender.file.sync_data().map(|()| messages)
    }

    pub fn follow(&self) -> Follower {
        Follower { log: self.clone(), offset: 0 }
    }
}

pub struct Follower {
    log: Log,
    offset: u64,
}

impl Follower {
    pub fn path(&self) -> &Path {
        &self.log.0
    }

    /// The messages of the whole lines that have come since the last call. One may stand there twice.
    pub fn read(&mut self) -> io::Result<Vec<Message>> {
        let mut file = BufReader::with_capacity(64 << 10, File::open(&self.log.0)?);
        // A backup may have taken the file's place.
        if file.get_ref().metadata()?.len() < self.offset {
            self.offset = 0;
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let (mut messages, mut line) = (Vec::new(), Vec::new());
        while file.read_until(b'\n', &mut line)? > 0 {
            messages.extend(parse(&line).map(|(message, _)| message));
            if line.ends_with(b"\n") {
                self.offset += line.len() as u64;
            }
            line.clear();
        }
        Ok(messages)
    }

    /// Stores what came from a peer, but for what another process has stored meanwhile. Gives what that
    /// process has written.
    pub fn store(&mut self, messages: &[Message]) -> io::Result<Vec<Message>> {
        let mut appender = Appender::open(&self.log.0)?;
        let written = self.read()?;
        let ids: std::collections::HashSet<&str> = written.iter().map(Message::id).collect();
        let missing: Vec<Message> = messages.iter().filter(|it| !ids.contains(it.id())).cloned().collect();
        self.offset = appender.size + appender.write(&missing)?;
        Ok(written)
    }
}
