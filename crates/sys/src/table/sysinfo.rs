//! The process table on macOS and Windows.

use std::path::PathBuf;
use std::process::Command;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

fn snapshot(detail: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, detail);
    Some(system)
}

/// The id and the parent of every process that has not ended.
pub fn living() -> Vec<(u32, u32)> {
    let Some(system) = snapshot(ProcessRefreshKind::nothing()) else { return Vec::new() };
    // Windows keeps the id of a parent that has ended, and may give it to a younger process.
    let parent = |child: &Process| {
        let parent = system.process(child.parent()?)?;
        (parent.start_time() <= child.start_time()).then(|| parent.pid().as_u32())
    };
    let alive = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    alive.map(|process| (process.pid().as_u32(), parent(process).unwrap_or(0))).collect()
}

pub fn with_variable(assignment: &str) -> Vec<u32> {
    let Some(system) = snapshot(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always)) else {
        return Vec::new();
    };
    let carries = |process: &&Process| process.environ().iter().any(|entry| entry == assignment);
    system.processes().values().filter(carries).map(|process| process.pid().as_u32()).collect()
}

fn about<T>(pid: u32, detail: ProcessRefreshKind, read: impl FnOnce(&Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, detail);
    read(system.process(pid)?)
}

/// `None` for a process that has ended, and 0 for the first.
pub fn parent(pid: u32) -> Option<u32> {
    about(pid, ProcessRefreshKind::nothing(), |process| Some(process.parent().map_or(0, Pid::as_u32)))
}

/// As it was when the process began.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    about(pid, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always), |process| {
        process
            .environ()
            .iter()
            .find_map(|entry| Some(entry.to_str()?.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    })
}

/// Empty on Windows, which has no `lsof`.
pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let Ok(output) = Command::new("lsof").args(["-Fn", "-p", &pid.to_string()]).output() else {
        return Vec::new();
    };
    let listing = String::from_utf8_lossy(&output.stdout);
    listing.lines().filter_map(|line| line.strip_prefix('n')).map(PathBuf::from).collect()
}

pub fn end(pids: &[u32], force: bool) {
    let Some(system) = snapshot(ProcessRefreshKind::nothing()) else { return };
    for process in pids.iter().filter_map(|pid| system.process(Pid::from_u32(*pid))) {
        // Windows has no gentle signal.
        if force || process.kill_with(Signal::Term).is_none() {
            process.kill();
        }
        process.kill_with(Signal::Continue);
    }
}

pub fn may_have_offspring() -> bool {
    true
}
