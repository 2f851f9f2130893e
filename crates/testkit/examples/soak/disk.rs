//! A small tmpfs as a lab's Aye home, so that no real disk is ever filled.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Command;

use aye_testkit::Lab;

use crate::now;

const MEBIBYTES: u64 = 128;

pub struct Disk {
    pub path: PathBuf,
    /// From when to when it was full.
    pub spells: Vec<(f64, f64)>,
}

impl Disk {
    pub fn mount(lab: &Lab) -> Self {
        let (path, options) = (lab.path("home/.aye"), format!("size={MEBIBYTES}m,mode=700"));
        fs::create_dir(&path).unwrap();
        let mounted = Command::new("mount").args(["-t", "tmpfs", "-o", &options, "soak"]).arg(&path).status();
        assert!(mounted.unwrap().success(), "run scripts/soak, which makes a mount namespace");
        Self { path, spells: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.spells.last().is_some_and(|(_, until)| until.is_infinite())
    }

    /// Call it again to take what has been freed since.
    pub fn fill(&mut self) {
        if !self.is_full() {
            self.spells.push((now(), f64::INFINITY));
        }
        let mut ballast = File::options().append(true).create(true).open(self.path.join("ballast")).unwrap();
        let written = io::copy(&mut io::repeat(0).take(MEBIBYTES << 20), &mut ballast);
        assert_eq!(written.unwrap_err().kind(), io::ErrorKind::StorageFull);
    }

    pub fn free(&mut self) {
        if self.is_full() {
            fs::remove_file(self.path.join("ballast")).unwrap();
            self.spells.last_mut().unwrap().1 = now();
        }
    }

    /// Copies its files to `.aye.kept` beside it.
    pub fn keep(&mut self) {
        self.free();
        let _ = Command::new("cp").arg("-a").arg(&self.path).arg(self.path.with_extension("kept")).status();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.path).status();
    }
}
