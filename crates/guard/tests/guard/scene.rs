//! A home with a project in it, inside a temporary folder.

use std::fs;
use std::path::PathBuf;

use aye_proto::guard::{Act, Ground, Verdict};
use tempfile::TempDir;

const BUILD_SCRIPT: &str = r#"#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
rm -rf "$OUT_DIR" dist
case "${1:-build}" in
  release) npm publish ;;
  *) npm run "$1" ;;
esac
"#;

const FILES: &[(&str, &str)] = &[
    (".bashrc", ""),
    (".ssh/id_ed25519", ""),
    (".ssh/id_ed25519.pub", ""),
    (".aye/config.toml", ""),
    (".aws/credentials", ""),
    ("notes.txt", ""),
    ("notes/todo.txt", ""),
    ("precious/data.txt", ""),
    ("project/dist/index.js", ""),
    ("project/docs/index.md", ""),
    ("project/node_modules/a/index.js", ""),
    ("project/target/debug/app", ""),
    ("project/tests/main.rs", ""),
    ("other/README.md", ""),
    ("project/.git/HEAD", ""),
    ("project/.env", ""),
    ("project/README.md", ""),
    ("project/build/out.o", ""),
    ("project/src/main.rs", ""),
    ("project/scripts/build.sh", BUILD_SCRIPT),
    ("project/scripts/wipe.sh", "#!/bin/sh\nrm -rf ~/notes\n"),
];

pub struct Scene {
    pub ground: Ground,
    pub cwd: PathBuf,
    _root: TempDir,
}

impl Scene {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (home, temporary) = (root.join("me"), root.join("tmp"));
        for (path, content) in FILES {
            let path = home.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        fs::create_dir(&temporary).unwrap();
        let cwd = home.join("project");
        #[cfg(unix)]
        for (link, target) in [("outside-link", "notes"), ("outside", "precious")] {
            std::os::unix::fs::symlink(home.join(target), cwd.join(link)).unwrap();
        }
        let ground = Ground {
            project: Some(cwd.clone()),
            aye_home: home.join(".aye"),
            home,
            temporary: vec![temporary, root, PathBuf::from("/tmp").canonicalize().unwrap_or("/tmp".into())],
            ..Ground::default()
        };
        Self { ground, cwd, _root: folder }
    }

    pub fn act(&self, act: Act) -> Verdict {
        aye_guard::judge(&act, &self.cwd, &self.ground)
    }

    pub fn command(&self, command: &str) -> Verdict {
        self.act(Act::Command(command.into()))
    }
}
