//! What is at a path of the working tree, without following a symbolic link.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// One of the folders that lead to it is a file or a link.
    NoWay,
    File {
        bytes: u64,
    },
    Link,
    Folder,
    /// A pipe, a device, or something that may not be looked at.
    Other,
}

/// `a` and `a/b` for `a/b/c`.
pub fn folders_of(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    (0..path.len()).filter(|&end| path[end] == b'/').map(|end| &path[..end])
}

pub struct Disk<'a> {
    root: &'a Path,
    folders: HashMap<Vec<u8>, Found>,
}

impl<'a> Disk<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, folders: HashMap::new() }
    }

    /// `None` only if there is no such file.
    pub fn locate(&self, path: &[u8]) -> Option<PathBuf> {
        path.split(|&byte| byte == b'/').try_fold(self.root.to_owned(), |folder, name| {
            // No portable call makes a path of bytes that are not UTF-8, but a folder's listing has one.
            let name = str::from_utf8(name).ok().map(OsString::from).or_else(|| listed(&folder, name))?;
            Some(folder.join(name))
        })
    }

    pub fn look(&mut self, path: &[u8]) -> Found {
        match folders_of(path).next_back().map_or(Found::Folder, |folder| self.look_at_folder(folder)) {
            Found::Folder => {}
            Found::File { .. } | Found::Link => return Found::NoWay,
            found => return found,
        }
        match self.locate(path).map(fs::symlink_metadata) {
            Some(Ok(it)) if it.is_file() => Found::File { bytes: it.len() },
            Some(Ok(it)) if it.is_symlink() => Found::Link,
            Some(Ok(it)) if it.is_dir() => Found::Folder,
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => Found::Nothing,
            None => Found::Nothing,
            Some(_) => Found::Other,
        }
    }

    fn look_at_folder(&mut self, path: &[u8]) -> Found {
        self.folders.get(path).copied().unwrap_or_else(|| {
            let found = self.look(path);
            self.folders.insert(path.to_vec(), found);
            found
        })
    }

    pub fn is_readable(&self, path: &[u8]) -> bool {
        self.locate(path).is_some_and(|file| fs::File::open(file).is_ok())
    }

    /// Where case is ignored, `look` also finds a file by a name that is not its own.
    pub fn has_exactly(&self, path: &[u8]) -> bool {
        let is_listed = |file: &Path| listed(file.parent()?, file.file_name()?.as_encoded_bytes());
        self.locate(path).is_some_and(|file| is_listed(&file).is_some())
    }

    /// Whether all that is in a folder, at any depth, is folders and files that pass `test`.
    pub fn holds_only(&self, folder: &[u8], test: &impl Fn(&[u8]) -> bool) -> bool {
        let passes = |entry: fs::DirEntry| {
            let path = [folder, b"/", entry.file_name().as_encoded_bytes()].concat();
            entry
                .file_type()
                .is_ok_and(|it| if it.is_dir() { self.holds_only(&path, test) } else { test(&path) })
        };
        let entries = self.locate(folder).and_then(|folder| fs::read_dir(folder).ok());
        entries.is_some_and(|mut entries| entries.all(|entry| entry.is_ok_and(passes)))
    }
}

fn listed(folder: &Path, name: &[u8]) -> Option<OsString> {
    fs::read_dir(folder).ok()?.flatten().map(|it| it.file_name()).find(|it| it.as_encoded_bytes() == name)
}
