//! The person's terminal, as a client sees it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;

use aye_proto::Size;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, FdFlags};
use rustix::stdio::{stdin, stdout};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Termios};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;

use crate::Request;
use crate::reactor::Stream;

/// `None` for a terminal that was never given a size.
pub fn size() -> Option<Size> {
    let size = termios::tcgetwinsize(stdout()).ok().filter(|size| size.ws_col > 0 && size.ws_row > 0)?;
    Some(Size { columns: size.ws_col, rows: size.ws_row })
}

/// As a client sets it. A shell's line editor leaves both of these on.
pub(crate) fn is_raw(modes: &Termios) -> bool {
    !modes.output_modes.contains(OutputModes::OPOST) && !modes.local_modes.contains(LocalModes::ISIG)
}

/// A client's terminal, opened anew so that the holder's not waiting for it affects nobody else.
pub struct Device(File);

impl Device {
    /// For the next child to inherit. `None` unless stdin and stdout are the same terminal.
    pub fn open() -> Option<Self> {
        let [input, output] = [stdin(), stdout()].map(|fd| termios::ttyname(fd, Vec::new()).ok());
        let name = output.filter(|name| Some(name) == input.as_ref())?;
        let open = |path: &OsStr| crate::files::private().read(true).write(true).open(path).ok();
        // After `su` the terminal is another user's, and only this name opens it. macOS cannot poll it.
        let is_controlling = cfg!(target_os = "linux") && termios::tcgetpgrp(stdin()).is_ok();
        let file = open(OsStr::from_bytes(name.as_bytes()))
            .or_else(|| is_controlling.then(|| open("/dev/tty".as_ref()))?)?;
        rustix::io::fcntl_setfd(&file, FdFlags::empty()).ok()?;
        Some(Self(file))
    }

    pub fn number(&self) -> i32 {
        self.0.as_raw_fd()
    }

    pub fn inherited(number: i32) -> io::Result<Self> {
        crate::files::inherited(number).map(Self)
    }

    /// The stream pauses itself when the terminal leaves raw mode. Job control cannot stop a holder, and
    /// that is how it learns that the keys are a shell's again, even if the client had no chance to say so.
    pub fn stream(&self) -> io::Result<Stream> {
        Stream::from_terminal(self.0.try_clone()?.into())
    }

    /// Cleans up after a client that was killed. A shell that has set its own modes since keeps them.
    pub fn rescue(mut self, undo: &str) -> io::Result<()> {
        let mut modes = termios::tcgetattr(&self.0)?;
        if is_raw(&modes) {
            modes.input_modes |= InputModes::ICRNL | InputModes::IXON;
            modes.output_modes |= OutputModes::OPOST;
            modes.local_modes |=
                LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG | LocalModes::IEXTEN;
            termios::tcsetattr(&self.0, OptionalActions::Now, &modes)?;
        }
        self.0.write_all(undo.as_bytes())
    }
}

/// The settings that the terminal had when it was found.
pub struct Settings(Termios);

impl Settings {
    pub fn save() -> io::Result<Self> {
        Ok(Self(termios::tcgetattr(stdin())?))
    }

    pub fn make_raw(&self) -> io::Result<()> {
        let mut raw = self.0.clone();
        raw.make_raw();
        Ok(termios::tcsetattr(stdin(), OptionalActions::Now, &raw)?)
    }

    pub fn is_raw(&self) -> bool {
        termios::tcgetattr(stdin()).is_ok_and(|modes| is_raw(&modes))
    }

    pub fn restore(&self) {
        // A terminal that has closed needs nothing.
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}

/// The terminal with no buffering. It waits even if another program left the terminal non-blocking.
pub struct Unbuffered;

fn patiently(mut fd: PollFd<'_>, mut act: impl FnMut() -> Result<usize, Errno>) -> io::Result<usize> {
    loop {
        match act() {
            Err(Errno::AGAIN) => drop(poll(std::slice::from_mut(&mut fd), None)),
            Err(Errno::INTR) => {}
            result => return Ok(result?),
        }
    }
}

impl Read for Unbuffered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        patiently(PollFd::from_borrowed_fd(stdin(), PollFlags::IN), || {
            rustix::io::read(stdin(), &mut *buffer)
        })
    }
}

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        patiently(PollFd::from_borrowed_fd(stdout(), PollFlags::OUT), || rustix::io::write(stdout(), bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Stops this job as Ctrl+Z would, and returns when it is continued.
///
/// With no shell to continue it, the kernel drops the signal, and this returns at once.
pub fn suspend() {
    // SAFETY: no code of ours is installed, and the handler that was there is put back.
    unsafe {
        let mut handler: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGTSTP, std::ptr::null(), &raw mut handler);
        // The group's signal may go to another thread and let this one run on, so this process raises its own.
        libc::signal(SIGTSTP, libc::SIG_IGN);
        libc::kill(0, SIGTSTP);
        libc::signal(SIGTSTP, libc::SIG_DFL);
        libc::raise(SIGTSTP);
        libc::sigaction(SIGTSTP, &raw const handler, std::ptr::null_mut());
    }
}

/// Catches the signals that concern a client. One with no terminal only needs to hear of its end.
pub fn requests(on_terminal: bool) -> io::Result<impl Iterator<Item = Request> + Send> {
    let endings = [SIGTERM, SIGINT, SIGQUIT].into_iter();
    let others = [SIGHUP, SIGWINCH, SIGTSTP, SIGCONT].into_iter().filter(|_| on_terminal);
    let mut signals = Signals::new(endings.chain(others))?;
    Ok(std::iter::from_fn(move || {
        Some(match signals.forever().next()? {
            SIGWINCH => Request::Resize,
            SIGTSTP => Request::Suspend,
            SIGCONT => Request::Continue,
            SIGHUP => Request::HangUp,
            signal => Request::Terminate(128 + signal),
        })
    }))
}
