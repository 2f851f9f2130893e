//! The readable result of each turn, for a run with no terminal.
//!
//! It is the agent's final message where a hook gives it, and otherwise the turn as the screen showed it.

use std::time::{Duration, Instant};

use aye_proto::text::{ending, printable};

use crate::clock::{Clock, millis};

/// A hook can come a little after the report of its turn's end.
const LATE_HOOK: Duration = millis(2000);
/// And the last frame a little after that report.
const LATE_FRAME: Duration = millis(200);
const MAX_CHARACTERS: usize = 1 << 20;

#[derive(Default)]
pub struct Results {
    /// The text that has left the screen since the turn began.
    text: String,
    /// What was on screen before the turn.
    earlier: String,
    due: Option<Instant>,
}

impl Results {
    pub fn add(&mut self, text: &str) {
        self.text.push_str(text);
        if self.text.len() > 8 * MAX_CHARACTERS {
            self.text = ending(&self.text, MAX_CHARACTERS);
        }
    }

    /// Nothing that is on screen now belongs to the next result.
    pub fn start_after(&mut self, on_screen: &str) {
        self.text.clear();
        on_screen.clone_into(&mut self.earlier);
    }

    pub fn turn_succeeded(&mut self, now: Instant) {
        self.due = Some(now);
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some()
    }

    pub fn is_ready(&self, has_reply: bool, expects_hook: bool, clock: &mut Clock) -> bool {
        self.due.is_some_and(|due| {
            has_reply || clock.elapsed(due, if expects_hook { LATE_HOOK } else { LATE_FRAME })
        })
    }

    /// `None` if there is nothing to say.
    pub fn take(&mut self, reply: Option<String>, on_screen: &str) -> Option<String> {
        let whole = format!("{}{on_screen}", self.text);
        let mut earlier = self.earlier.lines().map(str::trim);
        let shown = || {
            tidy(
                whole
                    .lines()
                    .skip_while(|line| line.trim().is_empty() || earlier.any(|it| it == line.trim())),
            )
        };
        let result = reply.filter(|reply| !reply.trim().is_empty()).unwrap_or_else(shown);
        self.due = None;
        self.start_after(on_screen);
        Some(printable(result.trim_end())).filter(|result| !result.is_empty())
    }
}

/// Leaves at most one blank line in a row.
fn tidy<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut lines: Vec<&str> = lines.map(str::trim_end).collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    lines.join("\n")
}
