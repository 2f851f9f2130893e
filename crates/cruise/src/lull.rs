//! Whether an agent that has come to rest has ended its round.

use std::time::Duration;

use aye_proto::plan::Plan;
use aye_proto::run::EndedBy;

/// How long a round waits for its sentinel in silence, unless `--timeout` says otherwise.
const SILENCE: Duration = Duration::from_secs(30);
/// Claude Code begins a turn by itself when a shell ends, and a plan is followed by an offer to carry it out.
const SEQUEL: Duration = Duration::from_secs(1);

/// The round's turn is over, and no other runs.
#[derive(Clone, Debug, Default)]
pub struct Lull<'a> {
    pub said: &'a str,
    /// The CLI itself said that the turn is over.
    pub is_reported: bool,
    pub has_background: bool,
    pub may_go_on: bool,
}

impl Lull<'_> {
    /// How long it must last to end the round, and what has ended the round then.
    pub fn ends_round(&self, plan: &Plan) -> (Duration, EndedBy) {
        let sequel = if self.may_go_on { SEQUEL } else { Duration::ZERO };
        match &plan.until {
            Some(sentinel) if self.said.lines().any(|line| is_alone(sentinel, line)) => {
                (Duration::ZERO, EndedBy::Sentinel)
            }
            _ if self.has_background => (plan.bg_wait, EndedBy::Background),
            Some(_) => (plan.timeout.unwrap_or(SILENCE), EndedBy::Timeout),
            None if self.is_reported => (sequel, EndedBy::Report),
            None => (plan.timeout.unwrap_or_default().max(sequel), EndedBy::Screen),
        }
    }
}

/// A CLI draws its bullet before the first line of a reply.
fn is_alone(sentinel: &str, line: &str) -> bool {
    [line.trim(), line.trim().trim_start_matches(['●', '⏺', '•', '✦', '◆']).trim_start()].contains(&sentinel)
}
