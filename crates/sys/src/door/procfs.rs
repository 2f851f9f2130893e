//! A way to a holder from a sandbox that forbids sockets and writes.
//!
//! A named pipe takes writes even on a read-only mount, but does not say who wrote. So a knock only names
//! a descriptor, and the host looks for the process that has it, and talks through that one's own files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, Mode, OFlags, ResolveFlags, StatVfsMountFlags};
use rustix::io::retry_on_intr;

use crate::{files, sandbox, table};

pub const EXISTS: bool = true;
const REQUEST: &str = "aye-request";
const OUTPUT: &str = "aye-output";
const MAX_MESSAGE: u64 = 128 << 20;

/// A filter refuses the call before the address is looked at.
pub fn sockets_are_forbidden() -> bool {
    UnixStream::connect("/dev/null/none").is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// The side that knocks.
pub struct Visitor {
    _request: File,
    input: PipeWriter,
    replies: BufReader<PipeReader>,
    output: [File; 2],
    /// Kept until the host has opened them.
    host_ends: Option<(PipeReader, PipeWriter)>,
}

impl Visitor {
    pub fn knock(door: &Path, text: &str) -> io::Result<Self> {
        let mut door = files::private().write(true).open(door)?;
        if !door.metadata()?.file_type().is_fifo() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let memory = |name| rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC).map(File::from);
        let (mut request, output) = (memory(REQUEST)?, [memory(OUTPUT)?, memory(OUTPUT)?]);
        let ((host_input, input), (replies, host_replies)) = (io::pipe()?, io::pipe()?);
        let numbers =
            [host_input.as_raw_fd(), host_replies.as_raw_fd(), output[0].as_raw_fd(), output[1].as_raw_fd()];
        write!(request, "{}\n{text}", numbers.map(|it| it.to_string()).join(" "))?;
        door.write_all(format!("{}:{}\n", request.as_raw_fd(), request.metadata()?.ino()).as_bytes())?;
        let (replies, host_ends) = (BufReader::new(replies), Some((host_input, host_replies)));
        Ok(Self { _request: request, input, replies, output, host_ends })
    }

    /// The host's first line.
    pub fn greeting(&mut self, patience: Duration) -> io::Result<String> {
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        let mut wanted = [PollFd::new(self.replies.get_ref(), PollFlags::IN)];
        if retry_on_intr(|| poll(&mut wanted, Some(&patience)))? == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.host_ends = None;
        let mut line = String::new();
        self.replies.read_line(&mut line).map(|_| line)
    }

    /// Waits for the host to end. Gives its last words, its stdout and its stderr.
    pub fn finish(mut self, input: &str) -> io::Result<[String; 3]> {
        self.input.write_all(input.as_bytes())?;
        drop(self.input);
        let last_words = io::read_to_string(self.replies)?;
        let [stdout, stderr] =
            self.output.map(|mut file| file.rewind().and_then(|()| io::read_to_string(file)));
        Ok([last_words, stdout?, stderr?])
    }
}

/// The side that answers a knock.
pub struct Host {
    /// The visitor's, as this process sees it.
    pub pid: u32,
    pub request: String,
    input: File,
    replies: File,
    output: [File; 2],
}

fn path_of(fd: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}

/// Holds on to a file without opening it, and gives its real name.
fn pin(path: impl AsRef<Path>) -> io::Result<(OwnedFd, PathBuf)> {
    let pinned = rustix::fs::open(path.as_ref(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    fs::read_link(path_of(&pinned)).map(|name| (pinned, name))
}

/// Only a file with no place on disk is opened, so a visitor cannot have another one read or written.
fn borrow(pid: u32, number: &str, kind: &str, access: OFlags) -> Option<File> {
    let (pinned, name) = pin(format!("/proc/{pid}/fd/{}", number.parse::<u32>().ok()?)).ok()?;
    name.to_str().filter(|name| name.starts_with(kind))?;
    rustix::fs::open(path_of(&pinned), access | OFlags::CLOEXEC, Mode::empty()).ok().map(File::from)
}

impl Host {
    pub fn answer(knock: &str) -> Option<Self> {
        let (number, inode) = knock.split_once(':')?;
        let (kind, inode) = (format!("/memfd:{REQUEST} "), inode.parse::<u64>().ok()?);
        let (pid, file) = table::living().into_iter().find_map(|(pid, _)| {
            let file = borrow(pid, number, &kind, OFlags::RDWR)?;
            (file.metadata().ok()?.ino() == inode).then_some((pid, file))
        })?;
        // Anyone can repeat a knock, so a request is taken only once.
        file.try_lock().ok()?;
        let text = io::read_to_string((&file).take(MAX_MESSAGE)).ok()?;
        file.set_len(0).ok()?;
        let (numbers, request) = text.split_once('\n')?;
        let mut numbers = numbers.split(' ');
        let mut next = |kind: &str, access| borrow(pid, numbers.next()?, kind, access);
        let (input, replies) = (next("pipe:", OFlags::RDONLY)?, next("pipe:", OFlags::WRONLY)?);
        let kind = format!("/memfd:{OUTPUT} ");
        let output = [next(&kind, OFlags::WRONLY)?, next(&kind, OFlags::WRONLY)?];
        Some(Self { pid, request: request.into(), input, replies, output })
    }

    pub fn say(&self, line: &str) -> io::Result<()> {
        (&self.replies).write_all(format!("{line}\n").as_bytes())
    }

    pub fn input(&self) -> io::Result<String> {
        io::read_to_string((&self.input).take(MAX_MESSAGE))
    }

    /// From here on this process prints for the visitor, and ends when that does.
    pub fn serve(&self) -> io::Result<()> {
        // Whoever started this process takes the end of its stdout for its own end.
        std::mem::forget(rustix::io::fcntl_dupfd_cloexec(rustix::stdio::stdout(), 3)?);
        rustix::stdio::dup2_stdout(&self.output[0])?;
        rustix::stdio::dup2_stderr(&self.output[1])?;
        let replies = self.replies.try_clone()?;
        std::thread::Builder::new().spawn(move || {
            let _ = retry_on_intr(|| poll(&mut [PollFd::new(&replies, PollFlags::empty())], None));
            std::process::exit(1)
        })?;
        Ok(())
    }

    /// Whether the visitor has this very folder, on a mount that takes writes.
    pub fn visitor_can_write(&self, folder: &Path) -> bool {
        let look = || -> io::Result<bool> {
            let (root, _) = pin(format!("/proc/{}/root", self.pid))?;
            let (flags, inside) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::IN_ROOT);
            let theirs = File::from(rustix::fs::openat2(root, folder, flags, Mode::empty(), inside)?);
            let identity = |it: fs::Metadata| (it.dev(), it.ino());
            Ok(identity(theirs.metadata()?) == identity(folder.metadata()?)
                && !rustix::fs::fstatvfs(&theirs)?.f_flag.contains(StatVfsMountFlags::RDONLY))
        };
        look().unwrap_or(false)
    }
}

/// Keeps this thread's writes in `folder`, which must be a real path and hold no symbolic link. With
/// Landlock that holds against a link that is made later, too.
pub fn write_only_in(folder: &Path) -> io::Result<()> {
    let (pinned, name) = pin(folder)?;
    let is_link = |entry: fs::DirEntry| entry.file_type().is_ok_and(|it| it.is_symlink());
    if name != folder || fs::read_dir(path_of(&pinned))?.flatten().any(is_link) {
        return Err(io::Error::other("it is a symbolic link, or holds one"));
    }
    if sandbox::obstacle().is_some() { Ok(()) } else { sandbox::enter(&[path_of(&pinned)]) }
}
