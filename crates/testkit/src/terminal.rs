//! A terminal with a test at its keyboard. It reads only while the test waits, so it can also stall.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Instant;

use aye_proto::Size;
use aye_screen::Screen;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use crate::wait::PATIENCE;

pub struct Terminal {
    master: File,
    /// Keeps the terminal's modes readable after its program has gone.
    _slave: File,
    child: Child,
    pub screen: Screen,
    /// Every byte that was written to it.
    pub raw: Vec<u8>,
}

impl Terminal {
    pub fn run(mut command: Command, columns: u16, rows: u16) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let slave = File::from(
            rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap(),
        );
        termios::tcsetwinsize(&master, Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let copy = || slave.try_clone().unwrap();
        command.stdin(copy()).stdout(copy()).stderr(copy());
        // SAFETY: the closure makes only system calls that are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
            });
        }
        let child = command.spawn().unwrap();
        Self {
            master: master.into(),
            _slave: slave,
            child,
            screen: Screen::new(Size { columns, rows }),
            raw: Vec::new(),
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn send(&mut self, keys: impl AsRef<[u8]>) {
        self.master.write_all(keys.as_ref()).unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        self.screen.resize(Size { columns, rows });
        termios::tcsetwinsize(
            &self.master,
            Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
        )
        .unwrap();
    }

    pub fn text(&self) -> String {
        self.screen.page().text()
    }

    pub fn is_raw(&self) -> bool {
        !termios::tcgetattr(&self.master).unwrap().local_modes.contains(LocalModes::ISIG)
    }

    /// It echoes and edits lines, and has none of a program's modes on.
    pub fn is_restored(&self) -> bool {
        let modes = termios::tcgetattr(&self.master).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO) && self.screen.undo().is_empty()
    }

    /// Reads what comes within a moment, and answers queries as a terminal that knows no status reports.
    pub fn pump(&mut self) -> bool {
        let moment = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
        if poll(&mut [PollFd::new(&self.master, PollFlags::IN)], Some(&moment)) != Ok(1) {
            return false;
        }
        let mut buffer = [0; 1 << 14];
        let Ok(count @ 1..) = self.master.read(&mut buffer) else { return false };
        self.raw.extend(&buffer[..count]);
        self.screen.feed(&buffer[..count]);
        for reply in self.screen.take_replies().into_iter().filter(|reply| !reply.ours) {
            self.send(reply.bytes);
        }
        true
    }

    #[track_caller]
    pub fn until<T>(&mut self, what: &str, mut probe: impl FnMut(&mut Self) -> Option<T>) -> T {
        let began = Instant::now();
        loop {
            if let Some(value) = probe(self) {
                return value;
            }
            assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}. The screen:\n{}", self.text());
            self.pump();
        }
    }

    #[track_caller]
    pub fn expect(&mut self, text: &str) {
        self.until(text, |terminal| terminal.text().contains(text).then_some(()));
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        let status = self.until("the program to end", |terminal| terminal.child.try_wait().unwrap());
        while self.pump() {}
        status
    }

    /// Closes the window, and waits for its program to notice.
    pub fn close(self) {
        let Self { master, _slave, mut child, .. } = self;
        drop((master, _slave));
        child.wait().unwrap();
    }
}
