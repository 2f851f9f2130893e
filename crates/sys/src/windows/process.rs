//! This process: who runs it, and how it leaves its console behind.

use std::io;
use std::os::windows::io::AsHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};

use windows_sys::Win32::System::LibraryLoader::{LOAD_LIBRARY_SEARCH_SYSTEM32, SetDefaultDllDirectories};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, DETACHED_PROCESS};

use crate::reactor::Stream;

pub fn is_root() -> bool {
    false
}

pub fn spawn_holder(command: &mut Command) -> io::Result<Child> {
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP).spawn()
}

/// Keeps the console's Ctrl+C from `command`.
pub fn shield(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

pub fn isolate(command: &mut Command) -> &mut Command {
    shield(command)
}

/// Windows cannot end a process group.
pub fn end_group(_leader: u32) {}

/// `spawn_holder` has seen to it.
pub fn leave_terminal() -> io::Result<()> {
    Ok(())
}

/// Windows trims a process's working set by itself.
pub fn unmap_code() {}

pub fn release_memory() {}

/// Windows has no such limit.
pub fn allow_many_files() {}

/// Returns the pipes to the client.
pub fn become_holder() -> io::Result<Stream> {
    // portable-pty loads `conpty.dll` by bare name, and a repository could ship one.
    // SAFETY: the call takes only a flag.
    unsafe { SetDefaultDllDirectories(LOAD_LIBRARY_SEARCH_SYSTEM32) };
    let reader = std::fs::File::from(io::stdin().as_handle().try_clone_to_owned()?);
    let writer = std::fs::File::from(io::stdout().as_handle().try_clone_to_owned()?);
    Ok(Stream::from_halves(Box::new(reader), Box::new(writer)))
}

/// Starts `command`. Returns its pid and the pipes to it, which close when it ends.
pub fn piped(command: &mut Command) -> io::Result<(u32, Stream)> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    Ok((child.id(), Stream::from_halves(Box::new(output), Box::new(input))))
}

/// Runs `command` to its end, since Windows cannot replace a process.
pub fn replace_with(command: &mut Command) -> io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(1))
}

/// A command that runs `line` in the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(line);
    command
}

pub fn syntax_error(_: &str) -> Option<String> {
    None
}

/// `cmd` cannot be asked about its built-ins, so only running a command tells.
pub fn knows_command(_: &str) -> bool {
    true
}

/// Windows has no program for that.
pub fn desktop_notification(_: &str, _: &str) -> Option<Command> {
    None
}

/// Windows has no numbered descriptors to inherit.
pub fn withhold_descriptors(_wanted: impl Fn(i32) -> bool) {}
