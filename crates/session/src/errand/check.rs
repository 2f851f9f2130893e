//! Runs one of the person's commands: a condition, a check or a scorer.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use aye_proto::duration;
use aye_proto::text::{ending, printable};
use aye_sys::{process, tree};

const MAX_KEPT: u64 = 16 << 10;
const QUOTED_LINES: usize = 40;
const QUOTED_CHARACTERS: usize = 4000;

pub struct Checked {
    /// `None` if it was killed.
    pub status: Option<i32>,
    /// How it ended, in words.
    how: String,
    /// The end of each.
    stdout: String,
    stderr: String,
}

/// Why `line` could only ever fail. With `may_be_written`, the agent may yet write a script that it names.
pub fn flaw(line: &str, may_be_written: bool) -> Option<String> {
    let first = line.split_whitespace().next().unwrap_or_default();
    let is_plain = first.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
        && !(may_be_written && first.contains('/'));
    process::syntax_error(line).or_else(|| {
        (is_plain && !process::knows_command(first))
            .then(|| format!("it runs `{first}`, and there is no such command"))
    })
}

pub fn run(line: &str, timeout: Duration) -> io::Result<Checked> {
    finish(process::shell(line), timeout, drop)
}

/// `started` gets the process's id.
pub fn finish(mut command: Command, timeout: Duration, started: impl FnOnce(u32)) -> io::Result<Checked> {
    // A server that the command leaves running would keep a pipe open for ever.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child =
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let (pid, (ended, end)) = (child.id(), mpsc::channel());
    started(pid);
    std::thread::spawn(move || ended.send(child.wait()));
    let (status, how) = match end.recv_timeout(timeout).ok().transpose()? {
        Some(status) => (
            status.code(),
            status.code().map_or("was killed".into(), |code| format!("exited with status {code}")),
        ),
        None => {
            tree::end(&tree::family_of(pid), true);
            (None, format!("was stopped after {}", duration::show(timeout)))
        }
    };
    Ok(Checked { status, how, stdout: end_of(stdout)?, stderr: end_of(stderr)? })
}

fn end_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_KEPT)))?;
    file.take(MAX_KEPT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Checked {
    pub fn passed(&self) -> bool {
        self.status == Some(0)
    }

    /// The statuses by which a shell says that it could not run a command at all.
    pub fn could_not_run(&self) -> bool {
        matches!(self.status, Some(126 | 127))
    }

    /// `Err` says what went wrong.
    pub fn score(&self, command: &str) -> Result<f64, String> {
        let printed = if self.stdout.trim().is_empty() { &self.stderr } else { &self.stdout };
        match aye_cruise::last_number(printed) {
            Some(score) if self.passed() => Ok(score),
            None if self.passed() => Err(self.quote(&format!("`{command}` printed no number at its end"))),
            _ => Err(self.report(command)),
        }
    }

    pub fn report(&self, command: &str) -> String {
        self.quote(&format!("`{command}` {}", self.how))
    }

    fn quote(&self, heading: &str) -> String {
        let ends = [&self.stdout, &self.stderr].map(|output| {
            let plain = printable(&anstream::adapter::strip_str(output).to_string());
            let lines: Vec<&str> = plain.trim_end().lines().collect();
            ending(&lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n"), QUOTED_CHARACTERS)
        });
        match ends.join("\n").trim_matches('\n') {
            "" => format!("{heading}, and printed nothing."),
            output => format!("{heading}. The end of its output:\n{output}"),
        }
    }
}
