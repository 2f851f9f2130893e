//! Files and folders. They inherit the access list of the person's profile folder, which is private.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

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
