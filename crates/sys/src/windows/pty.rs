//! The agent's terminal, as a ConPTY.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};

use aye_proto::{Exit, Size};
use portable_pty::{CommandBuilder, PtyPair, PtySize, native_pty_system};

use crate::reactor::{Reactor, Stream, Waker};
use crate::{ChildChange, Program, Token};

pub struct Pty {
    pair: PtyPair,
    waker: Waker,
    exits: (Sender<Exit>, Receiver<Exit>),
}

fn pty_size(size: Size) -> PtySize {
    PtySize { rows: size.rows, cols: size.columns, pixel_width: 0, pixel_height: 0 }
}

impl Pty {
    pub fn open(size: Size, reactor: &mut Reactor) -> io::Result<(Self, Token)> {
        let pair = native_pty_system().openpty(pty_size(size)).map_err(io::Error::other)?;
        let reader = pair.master.try_clone_reader().map_err(io::Error::other)?;
        let writer = pair.master.take_writer().map_err(io::Error::other)?;
        let token = reactor.add(Stream::from_halves(reader, writer));
        Ok((Self { pair, waker: reactor.waker(), exits: channel() }, token))
    }

    pub fn resize(&self, size: Size) -> io::Result<()> {
        self.pair.master.resize(pty_size(size)).map_err(io::Error::other)
    }

    pub fn spawn(&mut self, program: &Program) -> io::Result<u32> {
        let mut command = CommandBuilder::from_argv(program.argv.iter().map(Into::into).collect());
        command.cwd(std::env::current_dir()?);
        for (name, value) in &program.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            }
        }
        let mut child = self.pair.slave.spawn_command(command).map_err(io::Error::other)?;
        let pid = child.process_id().unwrap_or_default();
        let (exits, waker) = (self.exits.0.clone(), self.waker.clone());
        std::thread::spawn(move || {
            let code = child.wait().map_or(1, |status| status.exit_code().cast_signed());
            let _ = exits.send(Exit::Code(code));
            waker.child_changed();
        });
        Ok(pid)
    }

    pub fn child_change(&mut self) -> Option<ChildChange> {
        self.exits.1.try_recv().ok().map(ChildChange::Ended)
    }

    /// ConPTY does not tell.
    pub fn has_unread_input(&self) -> bool {
        false
    }

    pub fn discard_unread_input(&self) {}

    /// Windows has no job control, so no child is ever stopped.
    pub fn continue_child(&self) {}
}
