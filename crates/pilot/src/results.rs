//! The readable result of each turn.
//!
//! It is the agent's final message where a hook gives it, and otherwise the turn as the screen showed it.

use std::time::{Duration, Instant};

use aye_proto::text::{letters, printable};

use crate::clock::{Clock, millis};

/// A hook can come a little after the report of its turn's end.
const LATE_HOOK: Duration = millis(2000);
/// And the last frame a little after that report.
const LATE_FRAME: Duration = millis(100);
const MAX_BYTES: usize = 1 << 20;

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
        if self.text.len() > 2 * MAX_BYTES {
            self.text.drain(..self.text.ceil_char_boundary(self.text.len() - MAX_BYTES));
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

    /// Whether much of `reply` was never drawn, as when it is taller than a full screen.
    pub fn lacks(&self, reply: &str, on_screen: &str) -> bool {
        let shown = letters(&self.text) + &letters(on_screen);
        let lines: Vec<String> = reply.lines().map(letters).filter(|line| !line.is_empty()).collect();
        let sample = lines.iter().step_by(lines.len() / 50 + 1);
        // Rendering changes a line here and there, such as one with a link.
        5 * sample.clone().filter(|line| !shown.contains(*line)).count() > sample.count().max(5)
            || lines.first().is_some_and(|first| first.len() > on_screen.len() && !shown.contains(first))
    }

    /// The turn as the screen has shown it.
    pub fn so_far(&self, on_screen: &str) -> String {
        let whole = format!("{}{on_screen}", self.text);
        let mut earlier = self.earlier.lines().map(str::trim);
        tidy(whole.lines().skip_while(|line| line.trim().is_empty() || earlier.any(|it| it == line.trim())))
    }

    /// `None` if there is nothing to say.
    pub fn take(&mut self, reply: Option<String>, on_screen: &str) -> Option<String> {
        let result = reply.filter(|reply| !reply.trim().is_empty()).unwrap_or_else(|| self.so_far(on_screen));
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

/// A turn as the screen showed it, without the echo of `prompt`, however that was wrapped.
pub fn own_words<'a>(shown: &'a str, prompt: &str) -> &'a str {
    /// With fewer letters, a row can be part of the prompt by chance.
    const DISTINCT: usize = 12;
    let prompt = letters(prompt);
    let (mut echoed, mut read, mut echo_end) = (None::<usize>, 0, 0);
    for line in shown.split_inclusive('\n') {
        read += line.len();
        let row = letters(line);
        let from = echoed.unwrap_or(0);
        // The start of the echo may have scrolled away, and its middle may be folded.
        match prompt[from..].find(&row).filter(|at| !row.is_empty() && (*at == 0 || row.len() >= DISTINCT)) {
            Some(at) => (echoed, echo_end) = (Some(from + at + row.len()), read),
            None => continue,
        }
        if echoed == Some(prompt.len()) {
            break;
        }
    }
    shown[echo_end..].trim_matches('\n')
}
