//! Runs the command behind one tool call.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;

use aye_sys::tree;
use tokio::process::Command;

use crate::names::AS_AY;

/// Ends a command that is given up, with any check that it runs.
struct Running(Option<u32>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.into_iter().for_each(|pid| tree::end(&tree::family_of(pid), true));
    }
}

/// Gives what the command printed, as `Err` if it failed.
pub async fn run(program: &Path, argv: &[String]) -> Result<String, String> {
    let child = Command::new(program)
        .arg(AS_AY)
        .args(argv)
        .env_remove("CLICOLOR_FORCE")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(explain)?;
    let mut running = Running(child.id());
    let output = child.wait_with_output().await;
    running.0.take();
    let output = output.map_err(explain)?;
    // Notes such as a worktree's place are on stderr, and a wait that fails still has a result.
    let printed = [output.stdout, output.stderr].concat();
    match (output.status.success(), String::from_utf8_lossy(&printed).trim_end()) {
        (true, "") => Ok("done".into()),
        (true, text) => Ok(text.into()),
        (false, "") => Err(format!("ay failed: {}", output.status)),
        (false, text) => Err(text.into()),
    }
}

fn explain(error: io::Error) -> String {
    match error.kind() {
        ErrorKind::ArgumentListTooLong => "the text is too long; put it in a file, and name the file".into(),
        _ => format!("cannot run ay: {error}"),
    }
}
