//! Files and folders that only their owner can read.

use std::ffi::CString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::reactor::Stream;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Options under which a new file is private, and a pipe that nobody reads fails instead of blocking.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

/// Opens `path` for appending. An inherited descriptor is shared, since opening it anew can be refused,
/// and would write over what others write to it.
pub fn append(path: &Path) -> io::Result<File> {
    let Some(fd) = path.strip_prefix("/dev/fd").ok().and_then(|number| number.to_str()?.parse().ok()) else {
        let file = private().append(true).create(true).open(path)?;
        rustix::io::ioctl_fionbio(&file, false).ok();
        return Ok(file);
    };
    inherited(fd)
}

pub(crate) fn inherited(fd: i32) -> io::Result<File> {
    // SAFETY: `fcntl` refuses a number that is not open, and nothing else owns the copy that it makes.
    unsafe {
        // The agent has no use for it.
        libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
        match libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3) {
            -1 => Err(io::Error::last_os_error()),
            copy => Ok(File::from_raw_fd(copy)),
        }
    }
}

/// A name by which a holder reaches what `path` means here. Its own standard streams lead nowhere.
pub fn for_holder(path: &Path) -> io::Result<PathBuf> {
    let stream = match path.to_str() {
        Some("/dev/stdout" | "/dev/fd/1") => rustix::stdio::stdout(),
        Some("/dev/stderr" | "/dev/fd/2") => rustix::stdio::stderr(),
        _ => return std::path::absolute(path),
    };
    Ok(format!("/dev/fd/{}", rustix::io::dup(stream)?.into_raw_fd()).into())
}

/// Creates a file that counts as held for as long as this process keeps it open.
pub fn create_held(path: &Path) -> io::Result<File> {
    let file = private().write(true).create(true).truncate(true).open(path)?;
    file.lock()?;
    Ok(file)
}

/// Opens a file for reading, and tells whether a process holds it. The kernel lets go for one that was
/// killed, so no reused pid can pass for it.
pub fn open_and_probe(path: &Path) -> io::Result<(File, bool)> {
    let file = File::open(path)?;
    let is_held = matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock));
    Ok((file, is_held))
}

/// Makes a named pipe. It is open for writing too, so it never reports an end.
pub fn named_pipe(path: &Path) -> io::Result<Stream> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: `name` is a C string that outlives the call.
    if unsafe { libc::mkfifo(name.as_ptr(), 0o600) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Stream::from_fd(private().read(true).write(true).open(path)?.into())
}

/// Gives `file` the owner and the permissions of the file that it is to replace.
pub fn inherit_access(file: &File, from: &std::fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    // Only root can give a file away.
    let _ = std::os::unix::fs::fchown(file, Some(from.uid()), Some(from.gid()));
    file.set_permissions(from.permissions())
}

pub fn link_program(program: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, name)
}

/// Processes that run the old one go on with it.
pub fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    std::fs::rename(new, old)
}
