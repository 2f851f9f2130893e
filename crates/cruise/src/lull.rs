//! Whether an agent that has come to rest has ended its round.

use std::time::Duration;

use aye_proto::plan::Plan;
use aye_proto::run::EndedBy;
use aye_proto::text::letters;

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
