//! The process table on Linux. `sysinfo` is passed over here because it raises the limit on open
//! files, which a restarted agent would inherit.

use std::fs;
use std::io::Read;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

/// The id and the parent of every process that has not ended.
pub fn living() -> Vec<(u32, u32)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter_map(|pid| Some((pid, parent(pid)?))).collect()
}

/// `None` for a process that has ended, and 0 for the first.
pub fn parent(pid: u32) -> Option<u32> {
    let stat = read(pid, "stat")?;
    // The name comes first, and may hold spaces and parentheses.
    let stat = String::from_utf8_lossy(&stat);
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let (state, parent, threads) = (*fields.first()?, fields.get(1)?, *fields.get(17)?);
    // A process shows as a zombie once its first thread has ended, though it may still have children.
    parent
        .parse()
        .ok()
        .filter(|_| !matches!(state, "Z" | "X") || threads.parse().is_ok_and(|count: u32| count > 1))
}

pub fn with_variable(assignment: &str) -> Vec<u32> {
    let carries = |pid: &u32| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|entry| entry == assignment.as_bytes())
    };
    living().into_iter().map(|(pid, _)| pid).filter(carries).collect()
}

/// As it was when the process began.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    let environment = read(pid, "environ")?;
    let value = environment
        .split(|byte| *byte == 0)
        .find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    String::from_utf8(value?.to_vec()).ok()
}

/// Such a file has no size, so `fs::read` would begin with 32 bytes.
fn read(pid: u32, name: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8192);
    fs::File::open(format!("/proc/{pid}/{name}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
}

pub fn end(pids: &[u32], force: bool) {
    for pid in pids.iter().filter_map(|pid| Pid::from_raw(i32::try_from(*pid).ok()?)) {
        // It may have ended by itself. A stopped process must run to handle TERM.
        let _ = kill_process(pid, if force { Signal::KILL } else { Signal::TERM });
        let _ = kill_process(pid, Signal::CONT);
    }
}

/// Far quicker than a look at every process.
pub fn may_have_offspring() -> bool {
    !matches!(
        waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT),
        Err(Errno::CHILD)
    )
}
