//! The named pipe by which hooks and clients reach a holder.

use std::io;
use std::path::Path;
use std::time::Duration;

use interprocess::TryClone;
use interprocess::local_socket::traits::{Listener as _, Stream as _, StreamCommon as _};
use interprocess::local_socket::{self, GenericNamespaced, ListenerOptions, Name, ToNsName};

use crate::Peer;
use crate::reactor::Stream;

pub type Connection = local_socket::Stream;

pub struct Listener(local_socket::Listener);

fn pipe_name(path: &Path) -> io::Result<Name<'static>> {
    format!("aye-{}", path.to_string_lossy().replace(['\\', ':'], "-")).to_ns_name::<GenericNamespaced>()
}

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        Ok(Self(ListenerOptions::new().name(pipe_name(path)?).create_sync()?))
    }

    pub(crate) fn accept(&self) -> io::Result<Stream> {
        let reader = self.0.accept()?;
        let writer = reader.try_clone()?;
        let pid = reader.peer_creds().ok().and_then(|peer| peer.pid());
        let mut stream = Stream::from_halves(Box::new(reader), Box::new(writer));
        stream.peer = pid.map_or(Peer::Unknown, Peer::Process);
        Ok(stream)
    }
}

pub fn connect(path: &Path) -> io::Result<Connection> {
    Connection::connect(pipe_name(path)?)
}

/// A named pipe has no timeouts, so a request to a frozen holder waits for it.
pub fn set_timeout(_: &Connection, _: Option<Duration>) -> io::Result<()> {
    Ok(())
}

pub fn duplicate(connection: &Connection) -> io::Result<Connection> {
    connection.try_clone()
}
