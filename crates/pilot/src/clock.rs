//! The time, as an argument.

use std::time::{Duration, Instant};

/// The present moment, and the next one at which some rule would decide otherwise.
///
/// A rule asks whether its time has come, and by asking books its own wake-up. So nothing polls, and
/// an agent at rest costs no wake-ups at all.
pub struct Clock {
    pub now: Instant,
    pub next: Option<Instant>,
}

impl Clock {
    pub fn at(now: Instant) -> Self {
        Self { now, next: None }
    }

    pub fn elapsed(&mut self, since: Instant, wait: Duration) -> bool {
        let due = since + wait;
        if due > self.now {
            self.wake_in(due - self.now);
        }
        due <= self.now
    }

    pub fn wake_in(&mut self, wait: Duration) {
        let due = self.now + wait;
        self.next = Some(self.next.map_or(due, |next| next.min(due)));
    }
}

pub const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
