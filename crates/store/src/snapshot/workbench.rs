//! A throwaway git folder that shares the repository's objects and files, and nothing else.
//!
//! Git reads and writes files only from here. It has its own index, none of the person's settings, and
//! attributes that outrank the project's, so bytes pass unconverted and no configured program runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempDir;

use super::{Repository, Result};
use crate::git::{self, Git};

pub const PREFIX: &str = "workbench-";
const ATTRIBUTES: &str = "* -text -crlf !eol !filter -ident !working-tree-encoding !diff\n";
const SETTINGS: &str = "\
[core]
repositoryFormatVersion = 1
untrackedCache = false
[index]
skipHash = true
[user]
name = Aye
email = aye@localhost
[extensions]
objectFormat = ";

pub struct Workbench<'a> {
    pub repository: &'a Repository,
    folder: TempDir,
    /// By the file system's clock.
    opened_at: SystemTime,
}

impl<'a> Workbench<'a> {
    /// Its index is empty.
    pub fn new(repository: &'a Repository) -> Result<Self> {
        fs::create_dir_all(repository.own_folder())?;
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(repository.own_folder())?;
        let path = folder.path();
        fs::create_dir(path.join("refs"))?;
        fs::create_dir(path.join("info"))?;
        fs::write(path.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(path.join("info/attributes"), ATTRIBUTES)?;
        fs::write(path.join("config"), format!("{SETTINGS}{}\n", repository.object_format))?;
        Ok(Self { repository, opened_at: path.metadata()?.modified()?, folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn git(&self) -> Git {
        let Repository { root, common_folder, sharing, .. } = self.repository;
        let sharing = if sharing.is_empty() { "true" } else { sharing };
        Git::inert(root)
            .set(&format!("core.sharedRepository={sharing}"))
            .env("GIT_DIR", self.folder.path())
            .env("GIT_WORK_TREE", root)
            .env("GIT_OBJECT_DIRECTORY", common_folder.join("objects"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", self.path("none"))
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_CONFIG_PARAMETERS", "")
    }

    /// Starts from a copy of an index. Git reads every file anew that is no older than its index, since it
    /// may have changed again in the same second, so the copy keeps the time.
    pub fn copy_index(&self, from: &Path) -> io::Result<()> {
        let mut original = File::open(from)?;
        let mut copy = File::create(self.path("index"))?;
        io::copy(&mut original, &mut copy)?;
        copy.set_modified(original.metadata()?.modified()?)
    }

    /// Copies the index to `to` in one step, dated to before any file was read for it.
    pub fn keep_index(&self, to: &Path) -> io::Result<()> {
        let copy = self.path("kept");
        fs::copy(self.path("index"), &copy)?;
        File::options().write(true).open(&copy)?.set_modified(self.opened_at)?;
        fs::rename(copy, to)
    }

    pub fn remove_from_index(&self, paths: &[&[u8]]) -> Result<()> {
        if !paths.is_empty() {
            self.git().feed(&["update-index", "-z", "--force-remove", "--stdin"], &git::joined(paths))?;
        }
        Ok(())
    }
}
