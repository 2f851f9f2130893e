//! Runs the programs that tell people of an agent: the desktop's, and the person's own.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use aye_proto::Occasion;
use aye_proto::text::{beginning, one_line, printable};
use aye_sys::{process, tree};

use crate::environment::AGENT_VARIABLE;

/// Until then a notifier is not counted among the agent's processes, so the end of the agent spares it.
const SPARED_FOR: Duration = Duration::from_secs(60);
/// A command that hangs must not pile up without end.
const MAX_RECENT: usize = 64;

#[derive(Default)]
pub struct Notifier {
    recent: Vec<(u32, Instant)>,
}

/// The title and the body.
pub fn wording(label: &str, occasion: Occasion, message: &str) -> (String, String) {
    let what = match occasion {
        Occasion::NeedsInput => "needs you",
        Occasion::Finished => "has finished",
        Occasion::Limited => "has hit a limit",
        Occasion::Failed => "has failed",
        Occasion::Refused => "was stopped by the guard",
        Occasion::Undelivered => "did not get a message",
    };
    (format!("{label} {what}"), beginning(&one_line(&printable(message)), 300))
}

impl Notifier {
    pub fn pids(&self, now: Instant) -> impl Iterator<Item = u32> {
        self.recent.iter().filter(move |(_, since)| now < *since + SPARED_FOR).map(|(pid, _)| *pid)
    }

    /// Whether a process with these ancestors was started by a notifier.
    pub fn is_among(&self, lineage: &[u32]) -> bool {
        let is_notifier = |pid: u32| {
            self.recent.iter().any(|(known, _)| *known == pid)
                && tree::variable(pid, AGENT_VARIABLE).is_none()
        };
        lineage.windows(2).any(|pair| pair[1] == std::process::id() && is_notifier(pair[0]))
    }

    /// Many machines have no desktop, so a failure here is no news.
    pub fn desktop(&mut self, title: &str, body: &str, now: Instant) {
        if let Some(command) = process::desktop_notification(title, body) {
            let _ = self.run(command, "", now);
        }
    }

    pub fn command(&mut self, line: &str, event: &str, now: Instant) -> std::io::Result<()> {
        self.run(process::shell(line), &format!("{event}\n"), now)
    }

    fn run(&mut self, mut command: Command, input: &str, now: Instant) -> std::io::Result<()> {
        self.recent.retain(|(_, since)| now < *since + SPARED_FOR);
        if self.recent.len() >= MAX_RECENT {
            return Err(std::io::Error::other(format!("{MAX_RECENT} were started within a minute")));
        }
        command.env_remove(AGENT_VARIABLE).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // The holder reaps all of its children in one place.
        let mut child = command.spawn()?;
        self.recent.push((child.id(), now));
        // An event fits in the pipe, and a command need not read it.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        Ok(())
    }
}
