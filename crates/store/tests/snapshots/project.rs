//! A scratch repository, and a way to read all of its files.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use aye_proto::AgentId;
use aye_store::snapshot::{Repository, Restored, Snapshot};
use tempfile::TempDir;

const NOBODY: u32 = 65534;

/// Runs the calling test again in a process with a scratch home and no git identity. Its variables lead git
/// astray, as those of a git hook would. Root, who can read every file, runs it as another user if it can.
pub fn isolated(test: impl FnOnce()) {
    if env::var_os("AYE_TEST_ISOLATED").is_some() {
        return test();
    }
    let home = tempfile::tempdir().unwrap();
    fs::set_permissions(&home, fs::Permissions::from_mode(0o777)).unwrap();
    let again = |program: &Path| {
        let mut command = Command::new(program);
        command.args(["--exact", thread::current().name().unwrap()]).current_dir(&home).env_clear();
        command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("AYE_TEST_ISOLATED", "1");
        command.env("HOME", home.path()).env("TMPDIR", home.path()).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_CEILING_DIRECTORIES", home.path());
        command.env("GIT_DIR", "astray").env("GIT_INDEX_FILE", "astray").env("GIT_LITERAL_PATHSPECS", "1");
        command
    };
    // That user may be unable to reach the build folder by its path.
    let as_nobody = is_root().then(|| again(Path::new("/proc/self/exe")).uid(NOBODY).gid(NOBODY).output());
    let output = as_nobody
        .and_then(Result::ok)
        .unwrap_or_else(|| again(&env::current_exe().unwrap()).output().unwrap());
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && said.contains("1 passed"), "{said}");
}

/// For a test of file permissions, which do not bind root.
pub fn unprivileged(test: impl FnOnce()) {
    isolated(|| if is_root() { eprintln!("skipped: root cannot become another user here") } else { test() });
}

fn is_root() -> bool {
    tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0
}

pub fn agent() -> AgentId {
    AgentId::try_from("agent001".to_owned()).unwrap()
}

#[derive(Debug, PartialEq, Eq)]
pub enum File {
    Plain { bytes: String, is_executable: bool },
    Link(PathBuf),
}

pub struct Project {
    pub root: PathBuf,
    _folder: TempDir,
}

impl Project {
    /// A new repository after `script`.
    pub fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { root: folder.path().canonicalize().unwrap().join("project"), _folder: folder };
        fs::create_dir(&project.root).unwrap();
        project.shell(&format!("git init -q -b main; {script}"));
        project
    }

    /// In `script`, `commit` commits everything.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let prelude = "unset GIT_DIR GIT_INDEX_FILE GIT_LITERAL_PATHSPECS
            git() { command git -c user.name=t -c user.email=t@example.com -c maintenance.auto=false \"$@\"; }
            commit() { git add -A; git commit -q --allow-empty -m change; }";
        let mut command = Command::new("sh");
        let output =
            command.args(["-ec", &format!("{prelude}\n{script}")]).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    pub fn repository(&self) -> Repository {
        Repository::at(&self.root).unwrap().unwrap()
    }

    pub fn take(&self) -> Snapshot {
        self.repository().take(&agent(), "a prompt").unwrap()
    }

    pub fn restore(&self, snapshot: &Snapshot) -> Restored {
        self.repository().restore(&agent(), snapshot).unwrap()
    }

    /// Checks that an undo takes back `script`, and that the undo can be undone.
    #[track_caller]
    pub fn assert_undoes(&self, script: &str) {
        let (before, snapshot) = (self.files(), self.take());
        self.shell(script);
        let after = self.files();
        let saved = self.restore(&snapshot).saved.unwrap();
        assert_eq!(self.files(), before);
        self.restore(&saved);
        assert_eq!(self.files(), after);
    }

    /// All but those of git.
    pub fn files(&self) -> BTreeMap<PathBuf, File> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in
                fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).filter(|it| !it.ends_with(".git"))
            {
                let metadata = path.symlink_metadata().unwrap();
                let file = if metadata.is_dir() {
                    folders.push(path);
                    continue;
                } else if metadata.is_symlink() {
                    File::Link(path.read_link().unwrap())
                } else {
                    let bytes = fs::read(&path).unwrap().escape_ascii().to_string();
                    File::Plain { bytes, is_executable: metadata.mode() & 0o100 != 0 }
                };
                files.insert(path.strip_prefix(&self.root).unwrap().to_owned(), file);
            }
        }
        files
    }
}
