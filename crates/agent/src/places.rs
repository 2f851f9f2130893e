//! Where the agent's files are.
//!
//! What it writes as it works is under `code/`, which a sandbox leaves open. What it obeys is outside that.

use std::io;
use std::path::{Path, PathBuf};

use aye_session::project;
use aye_store::Home;
use aye_sys::files;

const MAX_TEXT: u64 = 1 << 20;
pub const MANAGED: &str = "/etc/aye";

#[derive(Clone, Debug)]
pub struct Places {
    pub home: PathBuf,
    pub cwd: PathBuf,
    /// The root of the repository, or else `cwd`.
    pub root: PathBuf,
    /// This project's sessions, memory, plans and checkpoints.
    pub state: PathBuf,
}

impl Places {
    pub fn new(home: &Home, cwd: &Path) -> Self {
        let cwd = aye_session::ground::real(cwd);
        let root = project::root(&cwd).to_owned();
        let hash = aye_proto::digest(root.as_os_str().as_encoded_bytes());
        Self {
            home: home.path().into(),
            state: home.path().join("code/projects").join(&hash[..12]),
            cwd,
            root,
        }
    }

    pub fn is_in_git(&self) -> bool {
        aye_store::place::is_checkout(&self.root)
    }

    pub fn config(&self) -> PathBuf {
        self.home.join("code.toml")
    }

    pub fn sessions(&self) -> PathBuf {
        self.state.join("sessions")
    }

    /// The project's, and then the person's.
    pub fn memories(&self) -> [PathBuf; 2] {
        [self.state.join("memory"), self.home.join("code/memory")]
    }

    pub fn skills(&self) -> PathBuf {
        self.home.join("skills")
    }

    pub fn usage(&self) -> PathBuf {
        self.home.join("code/usage.jsonl")
    }

    pub fn prompt_history(&self) -> PathBuf {
        self.home.join("code/history.jsonl")
    }

    /// `path` as a model or a person gives it, with its links resolved.
    pub fn resolve(&self, path: &str) -> PathBuf {
        aye_session::ground::real(&self.named(path))
    }

    /// The same with its links as they are.
    pub fn named(&self, path: &str) -> PathBuf {
        let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let in_home =
            in_home.zip(std::env::home_dir()).map(|(rest, home)| home.join(rest.trim_start_matches('/')));
        in_home.unwrap_or_else(|| self.cwd.join(path))
    }

    pub fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.cwd).unwrap_or(path).display().to_string()
    }

    /// Aye's folder can lie in a project, and a worktree lies in Aye's folder.
    pub fn is_of_the_project(&self, path: &Path) -> bool {
        path.starts_with(&self.root) && !(self.home.starts_with(&self.root) && path.starts_with(&self.home))
    }

    /// A repository could otherwise link a skill or a subagent to one of the person's secrets, `.env` included.
    pub fn links_astray(&self, path: &Path) -> bool {
        self.is_of_the_project(path)
            && path.canonicalize().is_ok_and(|real| !real.starts_with(&self.root) || !is_markdown(&real))
    }
}

/// A text that a person wrote. `None` if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>, String> {
    match files::private().read(true).open(path).and_then(|file| aye_proto::text::read(file, MAX_TEXT)) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
        Ok(text) => Ok(Some(text)),
    }
}

/// In the order of their names. A folder that cannot be read has none.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}

pub fn is_named(path: &Path, name: &str) -> bool {
    path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
}

/// Adds a line to a file that other processes add to as well.
pub fn append_line(path: &Path, line: &serde_json::Value) -> io::Result<()> {
    files::create_private_folder(path.parent().unwrap_or(path))?;
    // The break before it keeps a torn line from taking this one along.
    io::Write::write_all(&mut files::append(path)?, format!("\n{line}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_read_as_it_was_typed_or_refused_with_the_cause() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let read = |saved: &[u8]| std::fs::write(&file, saved).map(|()| read_text(file.path())).unwrap();
        assert_eq!(read(b"---\rname: a\r\n").unwrap().unwrap(), "---\nname: a\n");
        assert!(read(b"-\0-\0-\0").unwrap_err().contains("not UTF-8"));
    }
}
