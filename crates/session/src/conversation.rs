//! Finds the id of an agent's conversation in the CLI's own files.
//!
//! Only files that belong to the agent's own processes are read, so a neighbour's id is never taken.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use aye_pilot::profile::{OpenFile, PidFile, Profile};
use aye_sys::tree;

use crate::environment::expand_for;

/// File times come from a coarser clock than `SystemTime::now`.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// For one process of the CLI.
pub struct Finder {
    since: SystemTime,
    /// It outlives a killed process, and then holds the last id.
    pid_file: Option<PathBuf>,
}

impl Finder {
    pub fn new() -> Self {
        Self { since: SystemTime::now() - CLOCK_SLACK, pid_file: None }
    }

    /// `family` lists the agent's processes, nearest first: a CLI that the agent ran itself comes later.
    pub fn find(&mut self, profile: &Profile, family: impl Fn() -> Vec<u32>) -> Option<String> {
        let rules = &profile.conversation;
        match (&rules.pid_file, &rules.open_file) {
            (Some(rule), _) => self.in_pid_file(rule, profile, family),
            (_, Some(rule)) => family().into_iter().find_map(|pid| in_open_files(rule, pid)),
            _ => None,
        }
    }

    fn in_pid_file(
        &mut self,
        rule: &PidFile,
        profile: &Profile,
        family: impl Fn() -> Vec<u32>,
    ) -> Option<String> {
        if self.pid_file.is_none() {
            let template = expand_for(profile, &rule.path).ok()?;
            let mut paths =
                family().into_iter().map(|pid| PathBuf::from(template.replace("{pid}", &pid.to_string())));
            // An older file was left by another process with the same pid.
            self.pid_file = paths.find(|path| modified(path) >= Some(self.since));
        }
        let content: serde_json::Value =
            serde_json::from_slice(&fs::read(self.pid_file.as_ref()?).ok()?).ok()?;
        Some(content.pointer(&rule.field)?.as_str()?.to_owned())
    }
}

/// The CLI may keep an earlier conversation's file open too, but writes only to the present one.
fn in_open_files(rule: &OpenFile, pid: u32) -> Option<String> {
    let candidates = tree::open_files(pid).into_iter().filter_map(|path| {
        let id = rule.name.capture(path.file_name()?.to_str()?)?.as_str().to_owned();
        let mut start = Vec::new();
        fs::File::open(&path).ok()?.take(4096).read_to_end(&mut start).ok()?;
        (!rule.unless.is_match(&String::from_utf8_lossy(&start))).then(|| (modified(&path), id))
    });
    candidates.max().map(|(_, id)| id)
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}
