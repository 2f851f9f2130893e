//! Tells a crash from a deliberate exit, and decides whether and when to start again.

use std::time::Duration;

use aye_proto::Exit;

use crate::clock::{millis, seconds};

const FIRST_BACKOFF: Duration = millis(500);
const MAX_BACKOFF: Duration = seconds(30);
/// A process that ends sooner, with no turn finished, failed quickly.
const QUICK: Duration = seconds(30);
const MAX_QUICK_FAILURES: u32 = 4;
/// Slow failures cost money too, when each one repeats the same turn.
const MAX_FAILURES: u32 = 10;
/// HUP, INT and TERM, by which a person or a supervisor asks a process to end.
const REQUESTS: [i32; 3] = [1, 2, 15];

pub fn is_deliberate(exit: Exit) -> bool {
    exit == Exit::Code(0) || REQUESTS.contains(&exit.status().wrapping_sub(128))
}

/// The failures since a turn last finished.
#[derive(Default)]
pub struct Failures {
    all: u32,
    quick_in_a_row: u32,
}

impl Failures {
    pub fn count(&self) -> u32 {
        self.all
    }

    /// The wait before the next start, or `None` to give up.
    pub fn record(&mut self, ran_for: Duration) -> Option<Duration> {
        self.all += 1;
        self.quick_in_a_row = if ran_for < QUICK { self.quick_in_a_row + 1 } else { 0 };
        let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.all - 1)).min(MAX_BACKOFF);
        (self.quick_in_a_row < MAX_QUICK_FAILURES && self.all < MAX_FAILURES).then_some(backoff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(ran_for: Duration) -> Vec<u128> {
        let mut failures = Failures::default();
        std::iter::from_fn(|| failures.record(ran_for)).map(|wait| wait.as_millis()).collect()
    }

    #[test]
    fn quick_failures_end_soon_and_slow_ones_later() {
        assert_eq!(waits(seconds(1)), [500, 1000, 2000]);
        assert_eq!(waits(seconds(600)), [500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000, 30_000]);
    }

    #[test]
    fn a_request_to_end_is_no_crash() {
        assert!(
            [Exit::Code(0), Exit::Code(130), Exit::Code(143), Exit::Signal(15)]
                .into_iter()
                .all(is_deliberate)
        );
        assert!(
            ![Exit::Code(1), Exit::Code(137), Exit::Signal(9), Exit::Signal(11)]
                .into_iter()
                .any(is_deliberate)
        );
    }
}
