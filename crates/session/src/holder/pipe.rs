//! The named pipe. Each line is one message, since a pipe does not show where one writer stops and the
//! next begins. While the queue is full the pipe is not read, so its writers wait.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use aye_pilot::MAX_PROMPT;
use aye_proto::wire::Message;
use aye_sys::Token;

use super::Holder;

/// Text with no line break after it is a message too, once nothing more comes.
const END_OF_TEXT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Pipe {
    pub token: Option<Token>,
    lines: VecDeque<String>,
    /// What has come since the last line break, and when.
    partial: Vec<u8>,
    last_read: Option<Instant>,
}

impl Pipe {
    pub fn take(&mut self, bytes: &[u8], now: Instant) {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            // Enough of an overlong line is kept for it to be refused.
            self.partial.extend(part.iter().take((2 * MAX_PROMPT).saturating_sub(self.partial.len())));
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
        self.last_read = Some(now);
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.partial);
        let text = String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim_end().to_owned();
        self.lines.extend(Some(text).filter(|text| !text.is_empty()));
    }

    /// When its unfinished line will count as finished.
    pub fn due(&self) -> Option<Instant> {
        self.last_read
            .filter(|_| !self.partial.is_empty() && self.lines.is_empty())
            .map(|at| at + END_OF_TEXT)
    }
}

impl Holder<'_> {
    pub(super) fn serve_pipe(&mut self, now: Instant) {
        let Some(token) = self.pipe.token.filter(|_| !self.phase.is_ending()) else { return };
        if self.pipe.due().is_some_and(|due| due <= now) {
            self.pipe.end_line();
        }
        while let Some(text) = self.pipe.lines.pop_front_if(|text| self.pilot.has_room_for(text)) {
            if let Err(reason) = self.take_message(Message { text: text.clone(), ..Message::default() }) {
                self.refuse_piped(&text, format!("a line from the pipe was refused: {reason}"), now);
            }
            // The rest of a line may have waited in the pipe meanwhile.
            self.pipe.last_read = Some(now);
        }
        self.reactor.pause(token, !self.pipe.lines.is_empty());
    }

    /// At the end of the run, so that what is left in the pipe is reported.
    pub(super) fn drain_pipe(&mut self, now: Instant) {
        let Some(token) = self.pipe.token.take() else { return };
        let mut buffer = vec![0; super::READ_SIZE];
        let count = self.reactor.read_now(token, &mut buffer);
        self.reactor.close(token);
        self.pipe.take(&[&buffer[..count], b"\n"].concat(), now);
        let left = Vec::from(std::mem::take(&mut self.pipe.lines)).join("\n");
        if !left.is_empty() {
            self.refuse_piped(&left, "the agent ended with lines left in its pipe".into(), now);
        }
    }

    fn refuse_piped(&mut self, text: &str, reason: String, now: Instant) {
        let ticket = self.requests.next_ticket();
        self.records.iter_mut().for_each(|records| drop(records.keep_message(ticket, text)));
        self.undelivered(ticket, reason, now);
    }
}
