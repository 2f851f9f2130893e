//! One thread waits on every stream of a holder, and no write ever blocks it.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::tcgetattr;
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM};
use signal_hook::low_level::pipe;

use crate::socket::Listener;
use crate::terminal::is_raw;
use crate::{Peer, Token, Wake};

pub struct Stream {
    reader: OwnedFd,
    /// `None` where one descriptor serves both ways.
    writer: Option<OwnedFd>,
    backlog: VecDeque<u8>,
    paused: bool,
    only_while_raw: bool,
}

impl Stream {
    pub(crate) fn from_fd(fd: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        Ok(Self { reader: fd, writer: None, backlog: VecDeque::new(), paused: false, only_while_raw: false })
    }

    pub(crate) fn from_halves(reader: OwnedFd, writer: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&writer, true)?;
        Ok(Self { writer: Some(writer), ..Self::from_fd(reader)? })
    }

    pub(crate) fn from_terminal(fd: OwnedFd) -> io::Result<Self> {
        Ok(Self { only_while_raw: true, ..Self::from_fd(fd)? })
    }

    fn writer(&self) -> BorrowedFd<'_> {
        self.writer.as_ref().unwrap_or(&self.reader).as_fd()
    }

    /// Returns how much of `bytes` is dealt with. A broken stream takes it all; reading reports the break.
    fn try_write(&self, bytes: &[u8]) -> usize {
        match rustix::io::write(self.writer(), bytes) {
            Ok(count) => count,
            Err(Errno::AGAIN | Errno::INTR) => 0,
            Err(_) => bytes.len(),
        }
    }

    fn pauses_itself(&mut self) -> bool {
        let is_lent = self.only_while_raw && tcgetattr(&self.reader).is_ok_and(|modes| !is_raw(&modes));
        self.paused |= is_lent;
        is_lent
    }

    /// Says whether any of it went.
    fn write_backlog(&mut self) -> bool {
        if self.backlog.is_empty() {
            return false;
        }
        let count = self.try_write(self.backlog.as_slices().0);
        self.backlog.drain(..count);
        if self.backlog.is_empty() {
            self.backlog.shrink_to(1 << 16);
        }
        count > 0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Readable(Token),
    Writable(Token),
    Listener,
    Child,
    Terminate,
}

pub struct Reactor {
    streams: Vec<(Token, Stream)>,
    next_token: u64,
    listener: Option<Listener>,
    /// There is no descriptor left, so new clients wait until a stream closes.
    is_full: bool,
    child_signals: UnixStream,
    terminate_signals: UnixStream,
    /// Each source that the last poll found is served once before the next poll, so none can starve.
    ready: VecDeque<Source>,
}

fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    for signal in signals {
        pipe::register(*signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            streams: Vec::new(),
            next_token: 0,
            listener: None,
            is_full: false,
            child_signals: signal_pipe(&[SIGCHLD])?,
            terminate_signals: signal_pipe(&[SIGTERM, SIGINT])?,
            ready: VecDeque::new(),
        })
    }

    pub fn add(&mut self, stream: Stream) -> Token {
        self.next_token += 1;
        self.streams.push((Token(self.next_token), stream));
        Token(self.next_token)
    }

    pub fn listen(&mut self, listener: Listener) {
        self.listener = Some(listener);
    }

    pub fn close(&mut self, token: Token) {
        self.streams.retain(|(other, _)| *other != token);
        self.is_full = false;
    }

    fn stream(&mut self, token: Token) -> Option<&mut Stream> {
        self.streams.iter_mut().find(|(other, _)| *other == token).map(|(_, stream)| stream)
    }

    /// Writes what fits at once, and the rest when the stream has room.
    pub fn write(&mut self, token: Token, bytes: &[u8]) {
        let Some(stream) = self.stream(token) else { return };
        // In a flood the next poll is many writes away, and the terminal would run dry until then.
        let has_moved = stream.write_backlog();
        let written = if stream.backlog.is_empty() { stream.try_write(bytes) } else { 0 };
        stream.backlog.extend(&bytes[written..]);
        if has_moved && !self.ready.contains(&Source::Writable(token)) {
            self.ready.push_back(Source::Writable(token));
        }
    }

    pub fn peer(&mut self, token: Token) -> Peer {
        self.stream(token).map_or(Peer::Unknown, |stream| crate::socket::peer(stream.reader.as_fd()))
    }

    /// Gives a connection up, as the input and the output of another process.
    pub fn hand_over(&mut self, token: Token) -> io::Result<[Stdio; 2]> {
        let connection = &self.stream(token).ok_or(io::ErrorKind::NotConnected)?.reader;
        let halves = [connection.try_clone()?.into(), connection.try_clone()?.into()];
        self.close(token);
        Ok(halves)
    }

    pub fn backlog(&mut self, token: Token) -> usize {
        self.stream(token).map_or(0, |stream| stream.backlog.len())
    }

    pub fn discard_backlog(&mut self, token: Token) {
        if let Some(stream) = self.stream(token) {
            stream.backlog.clear();
        }
    }

    /// A paused stream is not read, so its writer has to wait.
    pub fn pause(&mut self, token: Token, paused: bool) {
        if let Some(stream) = self.stream(token) {
            stream.paused = paused;
        }
    }

    /// Reads what is there already. Returns 0 if there is nothing.
    pub fn read_now(&mut self, token: Token, buffer: &mut [u8]) -> usize {
        self.stream(token).and_then(|stream| rustix::io::read(&stream.reader, buffer).ok()).unwrap_or(0)
    }

    /// Goes on after a read, and never waits.
    pub fn read_more(&mut self, token: Token, buffer: &mut [u8]) -> usize {
        self.read_now(token, buffer)
    }

    pub fn wait(&mut self, timeout: Option<Duration>, buffer: &mut [u8]) -> io::Result<Wake> {
        if self.ready.is_empty() {
            self.poll(timeout)?;
        }
        while let Some(source) = self.ready.pop_front() {
            if let Some(wake) = self.serve(source, buffer) {
                return Ok(wake);
            }
        }
        Ok(Wake::Timeout)
    }

    fn poll(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let mut sources = Vec::with_capacity(self.streams.len() + 4);
        let mut fds = Vec::with_capacity(sources.capacity());
        let mut watch = |source, fd, flags| {
            sources.push(source);
            fds.push(PollFd::from_borrowed_fd(fd, flags));
        };
        for (token, stream) in &self.streams {
            if !stream.paused {
                watch(Source::Readable(*token), stream.reader.as_fd(), PollFlags::IN);
            }
            if !stream.backlog.is_empty() {
                watch(Source::Writable(*token), stream.writer(), PollFlags::OUT);
            }
        }
        if let Some(listener) = self.listener.as_ref().filter(|_| !self.is_full) {
            watch(Source::Listener, listener.0.as_fd(), PollFlags::IN);
        }
        watch(Source::Child, self.child_signals.as_fd(), PollFlags::IN);
        watch(Source::Terminate, self.terminate_signals.as_fd(), PollFlags::IN);

        // macOS takes the timeout as milliseconds in an `int`.
        let timeout = timeout.and_then(|time| Timespec::try_from(time.min(Duration::from_secs(86_400))).ok());
        match poll(&mut fds, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let found = sources.into_iter().zip(&fds).filter(|(_, fd)| !fd.revents().is_empty());
        self.ready.extend(found.map(|(source, _)| source));
        Ok(())
    }

    fn serve(&mut self, source: Source, buffer: &mut [u8]) -> Option<Wake> {
        match source {
            Source::Readable(token) if self.stream(token)?.paused => None,
            Source::Readable(token) if self.stream(token)?.pauses_itself() => Some(Wake::NotRaw(token)),
            Source::Readable(token) => match rustix::io::read(&self.stream(token)?.reader, buffer) {
                Err(Errno::AGAIN | Errno::INTR) => None,
                Ok(0) | Err(_) => {
                    self.close(token);
                    Some(Wake::Closed(token))
                }
                Ok(count) => Some(Wake::Data(token, count)),
            },
            Source::Writable(token) => {
                self.stream(token)?.write_backlog();
                Some(Wake::Wrote(token))
            }
            Source::Listener => {
                let accepted = self.listener.as_ref()?.0.accept();
                self.is_full =
                    accepted.as_ref().is_err_and(|error| Errno::from_io_error(error) == Some(Errno::MFILE));
                let (connection, _) = accepted.ok()?;
                Some(Wake::Accepted(self.add(Stream::from_fd(connection.into()).ok()?)))
            }
            Source::Child => self.child_signals.read(buffer).ok().map(|_| Wake::Child),
            Source::Terminate => self.terminate_signals.read(buffer).ok().map(|_| Wake::Terminate),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_moves_the_backlog_on_in_order_and_says_so() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        theirs.set_nonblocking(true).unwrap();
        let mut reactor = Reactor::new().unwrap();
        let token = reactor.add(Stream::from_fd(ours.into()).unwrap());
        let (mut sent, mut got) = (Vec::from_iter((0..1_000_000u32).flat_map(u32::to_le_bytes)), Vec::new());
        reactor.write(token, &sent);
        assert!(reactor.backlog(token) > 0);
        while let queued @ 1.. = reactor.backlog(token) {
            theirs.read_to_end(&mut got).unwrap_err();
            sent.push(7);
            reactor.write(token, &[7]);
            assert!(reactor.backlog(token) < queued);
            let wake = reactor.wait(Some(Duration::ZERO), &mut [0; 8]).unwrap();
            assert!(matches!(wake, Wake::Wrote(to) if to == token));
        }
        theirs.read_to_end(&mut got).unwrap_err();
        assert!(got == sent);
    }
}
