//! The local socket by which hooks and clients reach a holder. Its folder's mode keeps others out.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use crate::Peer;

pub type Connection = UnixStream;

pub struct Listener(pub(crate) UnixListener);

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let listener = by_short_path(path, |path| UnixListener::bind(path))?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }
}

pub fn connect(path: &Path) -> io::Result<Connection> {
    by_short_path(path, |path| UnixStream::connect(path))
}

pub fn set_timeout(connection: &Connection, timeout: Option<Duration>) -> io::Result<()> {
    connection.set_read_timeout(timeout).and_then(|()| connection.set_write_timeout(timeout))
}

pub fn duplicate(connection: &Connection) -> io::Result<Connection> {
    connection.try_clone()
}

pub(crate) fn peer(socket: BorrowedFd<'_>) -> Peer {
    // On both systems the answer begins with the pid.
    #[cfg(target_os = "linux")]
    let (level, name, mut answer) = (libc::SOL_SOCKET, libc::SO_PEERCRED, [0u32; 3]);
    #[cfg(not(target_os = "linux"))]
    let (level, name, mut answer) = (libc::SOL_LOCAL, libc::LOCAL_PEERPID, [0u32; 1]);
    let mut length = size_of_val(&answer) as libc::socklen_t;
    // SAFETY: `answer` has room for `length` bytes.
    let status = unsafe {
        libc::getsockopt(socket.as_raw_fd(), level, name, answer.as_mut_ptr().cast(), &raw mut length)
    };
    match (status, answer[0]) {
        (0, 0) => Peer::Outside,
        (0, pid) => Peer::Process(pid),
        _ => Peer::Unknown,
    }
}

/// A socket's address holds about 100 bytes. Linux can name a deeper folder by an open descriptor.
fn by_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if cfg!(target_os = "linux") && path.as_os_str().len() >= 100 => {
            let folder = std::fs::File::open(folder)?;
            act(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
        }
        _ => act(path),
    }
}
