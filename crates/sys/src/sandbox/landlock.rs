//! Bounds the writes of a program and all that it starts, with Landlock.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

pub const NAME: &str = "Landlock";
pub const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// The starts of the names of devices that keep nothing: terminals, sinks and graphics cards.
const DEVICES: [&str; 11] =
    ["null", "zero", "full", "random", "urandom", "ptmx", "pts", "dri", "kfd", "nvidia", "dxg"];

/// Why nothing can be confined here, if that is so.
pub fn obstacle() -> Option<String> {
    ruleset(&[])
        .err()
        .map(|_| "this kernel has no Landlock that can bound writes, which needs Linux 6.2".into())
}

fn ruleset(writable: &[PathBuf]) -> io::Result<OwnedFd> {
    // Before the third version, any file could still be emptied.
    let writes = AccessFs::from_write(ABI::V3);
    let entries = std::fs::read_dir("/dev").into_iter().flatten().flatten();
    let devices =
        entries.filter(|it| DEVICES.iter().any(|name| it.file_name().to_string_lossy().starts_with(name)));
    let paths = writable.iter().cloned().chain(devices.map(|it| it.path())).chain(["/dev/tty".into()]);
    let build = || -> Result<Option<OwnedFd>, RulesetError> {
        let rules =
            Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writes)?;
        // A process whose holder is dead could pass for a person's, so it may not kill that holder.
        let rules = rules.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?;
        Ok(rules.create()?.add_rules(path_beneath_rules(paths, writes))?.into())
    };
    build().map_err(io::Error::other)?.ok_or(io::ErrorKind::Unsupported.into())
}

/// With `writable`, the command fails to start unless it is confined.
pub fn command(program: impl AsRef<OsStr>, writable: Option<&[PathBuf]>) -> Command {
    let mut command = Command::new(program);
    let Some(rules) = writable.map(ruleset) else { return command };
    let confine = move || restrict(rules.as_ref().map_err(|_| io::Error::from_raw_os_error(libc::ENOSYS))?);
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe { command.pre_exec(confine) };
    command
}

/// Confines this thread, and all that it starts.
pub(crate) fn enter(writable: &[PathBuf]) -> io::Result<()> {
    restrict(&ruleset(writable)?)
}

fn restrict(rules: &OwnedFd) -> io::Result<()> {
    // SAFETY: both calls take only numbers, and `rules` is open.
    let failed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
            || libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
