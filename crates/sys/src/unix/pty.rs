//! The agent's terminal.
//!
//! The holder leads the PTY's session and runs the agent as its foreground job, as a shell would.
//! An agent that led the session itself would be in an orphaned process group, where the kernel drops
//! SIGTSTP, and Ctrl+Z would hang it.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;

use aye_proto::{Exit, Size};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::process::{self, Pid, Signal, WaitOptions};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, QueueSelector, Termios, Winsize};

use crate::reactor::{Reactor, Stream};
use crate::{ChildChange, Program, Token};

pub struct Pty {
    master: OwnedFd,
    slave: OwnedFd,
    fresh_modes: Termios,
    child: Option<Pid>,
}

impl Pty {
    /// Makes the PTY this process's controlling terminal, and adds it to `reactor`.
    pub fn open(size: Size, reactor: &mut Reactor) -> io::Result<(Self, Token)> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let name = pty::ptsname(&master, Vec::new())?;
        let slave = rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        process::ioctl_tiocsctty(&slave)?;
        let mut fresh_modes = termios::tcgetattr(&slave)?;
        fresh_modes.input_modes |= InputModes::IUTF8;
        let token = reactor.add(Stream::from_fd(master.try_clone()?)?);
        let pty = Self { master, slave, fresh_modes, child: None };
        pty.resize(size)?;
        Ok((pty, token))
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        let size = Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(termios::tcsetwinsize(&self.master, size)?)
    }

    /// Starts `program` on a terminal that holds nothing from an earlier one. Returns its pid.
    pub fn spawn(&mut self, program: &Program) -> io::Result<u32> {
        termios::tcflush(&self.slave, QueueSelector::IFlush)?;
        termios::tcsetattr(&self.slave, OptionalActions::Now, &self.fresh_modes)?;
        rustix::io::ioctl_fionbio(&self.slave, false)?;
        let mut command = program.command();
        command
            .stdin(self.slave.try_clone()?)
            .stdout(self.slave.try_clone()?)
            .stderr(self.slave.try_clone()?);
        // SAFETY: the closure makes only system calls that are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                process::setpgid(None, None)?;
                termios::tcsetpgrp(rustix::stdio::stdin(), process::getpid())?;
                let ignored = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGXFSZ];
                for signal in ignored.into_iter().chain([libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU]) {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            });
        }
        let child = command.spawn()?;
        self.child = Some(Pid::from_child(&child));
        Ok(child.id())
    }

    /// Reaps every child that has ended, adopted orphans too, and tells what became of the agent.
    pub fn child_change(&mut self) -> Option<ChildChange> {
        let mut change = None;
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if Some(pid) != self.child {
                continue;
            }
            if let Some(signal) = status.stopping_signal() {
                change = Some(ChildChange::Stopped { by_job_control: signal != libc::SIGSTOP });
            } else {
                let killed = status.terminating_signal().map(Exit::Signal);
                change = killed.or(status.exit_status().map(Exit::Code)).map(ChildChange::Ended);
                self.child = None;
            }
        }
        change
    }

    pub fn has_unread_input(&self) -> bool {
        // Unlike FIONREAD, this waits for bytes that the kernel is still passing to the line discipline.
        let mut fds = [PollFd::new(&self.slave, PollFlags::IN)];
        poll(&mut fds, Some(&Timespec::default())).is_ok() && fds[0].revents().contains(PollFlags::IN)
    }

    pub fn discard_unread_input(&self) {
        let _ = termios::tcflush(&self.slave, QueueSelector::IFlush);
    }

    pub fn continue_child(&self) {
        if let Some(group) = self.child {
            let _ = process::kill_process_group(group, Signal::CONT);
        }
    }
}
