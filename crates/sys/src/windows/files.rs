//! Files and folders. They inherit the access list of the person's profile folder, which is private.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::reactor::Stream;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn private() -> OpenOptions {
    OpenOptions::new()
}

pub fn append(path: &Path) -> io::Result<File> {
    private().append(true).create(true).open(path)
}

pub fn for_holder(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path)
}

const SHARE_READ_AND_DELETE: u32 = 1 | 4;
const SHARING_VIOLATION: i32 = 32;

/// Creates a file that nobody else can write to for as long as this process keeps it open.
pub fn create_held(path: &Path) -> io::Result<File> {
    private().write(true).create(true).truncate(true).share_mode(SHARE_READ_AND_DELETE).open(path)
}

/// Opens a file for reading, and tells whether a process holds it.
pub fn open_and_probe(path: &Path) -> io::Result<(File, bool)> {
    let is_held =
        private().write(true).open(path).is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION));
    Ok((File::open(path)?, is_held))
}

/// A Windows shell cannot redirect into a path of that kind.
pub fn named_pipe(_: &Path) -> io::Result<Stream> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn inherit_access(file: &File, from: &std::fs::Metadata) -> io::Result<()> {
    file.set_permissions(from.permissions())
}

/// A symbolic link needs Developer Mode. A hard one stays with the old file after an update.
pub fn link_program(program: &Path, name: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(program, name).or_else(|_| std::fs::hard_link(program, name))
}

/// A program that runs cannot be replaced, only moved aside.
pub fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    let asides = (0..100).map(|number| old.with_extension(format!("old{number}")));
    let mut free = asides.filter(|it| !it.exists() || std::fs::remove_file(it).is_ok());
    let aside = free.next().ok_or_else(|| io::Error::other("too many older versions still run"))?;
    std::fs::rename(old, &aside)?;
    std::fs::rename(new, old).inspect_err(|_| drop(std::fs::rename(&aside, old)))
}
