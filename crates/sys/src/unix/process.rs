//! This process: who runs it, and how it leaves its terminal behind.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process;

use crate::reactor::Stream;

pub fn is_root() -> bool {
    process::geteuid().is_root()
}

/// Starts a holder. It calls `become_holder` itself, which leaves `posix_spawn` usable here.
pub fn spawn_holder(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

/// Keeps the terminal's Ctrl+C from `command`.
pub fn shield(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Gives `command` a session of its own. It cannot ask at the terminal then, and on Linux it ends with the
/// thread that started it.
pub fn isolate(command: &mut Command) -> &mut Command {
    let leave = || {
        #[cfg(target_os = "linux")]
        process::set_parent_process_death_signal(Some(process::Signal::KILL))?;
        leave_terminal()
    };
    // SAFETY: the closure makes only system calls that are safe between fork and exec.
    unsafe { command.pre_exec(leave) }
}

/// Kills what is left of the process group that `leader` began.
pub fn end_group(leader: u32) {
    if let Some(leader) = i32::try_from(leader).ok().and_then(process::Pid::from_raw) {
        let _ = process::kill_process_group(leader, process::Signal::KILL);
    }
}

/// For a process that `spawn_holder` started, and that is no holder.
pub fn leave_terminal() -> io::Result<()> {
    Ok(process::setsid().map(drop)?)
}

/// Unmaps the program's code and constants, so that a long-lived process keeps only what it goes on to use.
pub fn unmap_code() {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" fn forget(program: *mut libc::dl_phdr_info, _: usize, _: *mut libc::c_void) -> i32 {
            let page = rustix::param::page_size();
            // SAFETY: the loader describes a loaded object. A segment that was never writable is the file's own
            // pages, which come back as they were when they are next used.
            unsafe {
                let segments = std::slice::from_raw_parts((*program).dlpi_phdr, (*program).dlpi_phnum.into());
                for it in
                    segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W == 0)
                {
                    let start = ((*program).dlpi_addr + it.p_vaddr) as usize;
                    let (start, end) =
                        (start.next_multiple_of(page), (start + it.p_filesz as usize) / page * page);
                    libc::madvise(start as *mut _, end.saturating_sub(start), libc::MADV_DONTNEED);
                }
            }
            // The program comes first, and its libraries are shared with other programs.
            1
        }
        // SAFETY: the callback takes no data.
        unsafe { libc::dl_iterate_phdr(Some(forget), std::ptr::null_mut()) };
    }
}

/// Gives freed memory back to the system, which glibc does by itself only at the end of its heap.
pub fn release_memory() {
    // SAFETY: the call takes only a number.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}

/// A hub has a descriptor for each machine.
pub fn allow_many_files() {
    let mut limit = process::getrlimit(process::Resource::Nofile);
    // macOS refuses more than its own bound, whatever the limit says.
    for wanted in [32_768, 10_240] {
        limit.current = limit.current.map(|_| limit.maximum.unwrap_or(wanted).min(wanted));
        if process::getrlimit(process::Resource::Nofile).current < limit.current {
            let _ = process::setrlimit(process::Resource::Nofile, limit);
        }
    }
}

/// Leaves the session of the client's terminal. Returns the pipes to the client.
pub fn become_holder() -> io::Result<Stream> {
    process::setsid()?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    // The holder sets up a PTY whose foreground it does not own, and outlives a file size limit.
    for signal in [libc::SIGTTOU, libc::SIGHUP, libc::SIGXFSZ] {
        // SAFETY: ignoring a signal runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    let own = |fd| rustix::io::fcntl_dupfd_cloexec(fd, 3);
    let link = Stream::from_halves(own(rustix::stdio::stdin())?, own(rustix::stdio::stdout())?)?;
    let null = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(link)
}

/// Starts `command`. Returns its pid and the pipes to it, which close when it ends.
pub fn piped(command: &mut Command) -> io::Result<(u32, Stream)> {
    // The holder reaps all of its children in one place. Their own group keeps Ctrl+C and Ctrl+Z from them.
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((child.id(), Stream::from_halves(output.into(), input.into())?))
}

/// Runs `command` in place of this process. Returns its exit status only where that cannot be done.
pub fn replace_with(command: &mut Command) -> io::Result<i32> {
    Err(command.exec())
}

/// A command that runs `line` in the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

/// What the shell has against `line`, which is not run.
pub fn syntax_error(line: &str) -> Option<String> {
    let read = Command::new("sh")
        .args(["-n", "-c", line])
        .output()
        .ok()
        .filter(|output| !output.status.success())?;
    Some(String::from_utf8_lossy(&read.stderr).trim().to_owned())
}

/// Whether the shell has a keyword, a built-in or a program of this name.
pub fn knows_command(name: &str) -> bool {
    let known = shell(r#"case $0 in */*) test -x "$0" ;; *) command -v -- "$0" ;; esac"#).arg(name).output();
    known.is_ok_and(|output| output.status.success())
}

/// A command that shows a notification on the desktop. The texts are arguments, and never code.
pub fn desktop_notification(title: &str, body: &str) -> Option<Command> {
    let mut command = Command::new(if cfg!(target_os = "macos") { "osascript" } else { "notify-send" });
    if cfg!(target_os = "macos") {
        let script =
            "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run";
        command.args(["-e", script, "--", title, body]);
    } else {
        // The body may be read as markup.
        command.args(["--app-name=Aye", "--", title, &body.replace('&', "&amp;").replace('<', "&lt;")]);
    }
    Some(command)
}

/// Keeps this process's inherited descriptors from the programs that it starts, but for the `wanted`.
pub fn withhold_descriptors(wanted: impl Fn(i32) -> bool) {
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    for number in open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if number > 2 && !wanted(number) {
            // SAFETY: this only sets a flag, and fails for a number that is not open.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}
