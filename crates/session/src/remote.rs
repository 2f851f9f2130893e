//! Talks to the holder of a running agent.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use aye_proto::wire::{self, Decoder, Frame, ToClient, ToHolder, View};
use aye_proto::{AgentId, Record};
use aye_store::Home;
use aye_sys::socket::{self, Connection};
use aye_sys::tree;

use crate::environment::marker;

/// A holder answers in well under a millisecond, unless it is frozen.
const PATIENCE: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("it has ended")]
    Gone,
    #[error("its holder does not answer")]
    Frozen,
    #[error("{0}")]
    Refused(String),
    #[error(
        "this process may not connect to its holder; if it runs in a sandbox, such as Codex's, run it outside"
    )]
    Forbidden,
    #[error("its holder cannot be reached: {0}")]
    Io(io::Error),
}

impl From<io::Error> for RemoteError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound | ConnectionRefused | ConnectionReset | BrokenPipe => Self::Gone,
            WouldBlock | TimedOut => Self::Frozen,
            PermissionDenied => Self::Forbidden,
            _ => Self::Io(error),
        }
    }
}

pub struct Remote {
    pub(crate) connection: Connection,
    decoder: Decoder,
}

impl Remote {
    pub fn to(home: &Home, agent: &Record) -> Result<Self, RemoteError> {
        if !agent.is_alive() {
            return Err(RemoteError::Gone);
        }
        Self::at(&home.agent_folder(&agent.id).socket())
    }

    pub(crate) fn at(socket: &Path) -> Result<Self, RemoteError> {
        let connection = socket::connect(socket)?;
        socket::set_timeout(&connection, Some(PATIENCE))?;
        Ok(Self { connection, decoder: Decoder::default() })
    }

    /// `None` is for an answer that takes as long as the agent does.
    pub fn set_patience(&mut self, patience: Option<Duration>) -> Result<(), RemoteError> {
        Ok(socket::set_timeout(&self.connection, patience.map(|it| it.max(Duration::from_millis(1))))?)
    }

    /// The ends to read and to write, for a terminal, which has no timeout.
    pub fn into_ends(self) -> io::Result<(Connection, Connection)> {
        socket::set_timeout(&self.connection, None)?;
        Ok((socket::duplicate(&self.connection)?, self.connection))
    }

    pub fn ask(&mut self, request: &ToHolder) -> Result<ToClient, RemoteError> {
        self.connection.write_all(&wire::message(request))?;
        self.receive()
    }

    pub fn receive(&mut self) -> Result<ToClient, RemoteError> {
        let mut buffer = [0; 8192];
        loop {
            match self.decoder.pop().map_err(io::Error::other)? {
                Some(Frame::Message(ToClient::Refused(why))) => return Err(RemoteError::Refused(why)),
                Some(Frame::Message(message)) => return Ok(message),
                Some(Frame::Bytes(_)) => {}
                None => match self.connection.read(&mut buffer) {
                    Ok(0) => return Err(RemoteError::Gone),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    count => self.decoder.push(&buffer[..count?]),
                },
            }
        }
    }

    /// For a request that is answered by `Accepted` or `Queued`. Returns what became of it.
    pub fn order(&mut self, request: &ToHolder) -> Result<String, RemoteError> {
        match self.ask(request)? {
            ToClient::Accepted(text) => Ok(text),
            ToClient::Queued { .. } => Ok("the message is queued".into()),
            _ => Err(RemoteError::Gone),
        }
    }

    pub fn view(&mut self) -> Result<View, RemoteError> {
        match self.ask(&ToHolder::View)? {
            ToClient::View(view) => Ok(view),
            _ => Err(RemoteError::Gone),
        }
    }
}

/// Ends what is left of an agent whose holder is dead or frozen, that holder too. Returns the
/// processes that would not end.
pub fn end_leftovers(home: &Home, id: &AgentId) -> Vec<u32> {
    // Agents that it started are agents in their own right.
    let spared: Vec<u32> =
        home.living().iter().filter(|other| other.id != *id).map(|other| other.holder_pid).collect();
    let (mut left, began) = (tree::marked(&marker(id), &spared), Instant::now());
    tree::end(&left, false);
    while !left.is_empty() && began.elapsed() < 3 * GRACE {
        std::thread::sleep(Duration::from_millis(20));
        left = tree::marked(&marker(id), &spared);
        if began.elapsed() > GRACE {
            tree::end(&left, true);
        }
    }
    left
}
