//! Ends every process that an agent started: TERM first, then KILL, until none is left.

use std::time::{Duration, Instant};

use aye_sys::tree;

/// Only a parent is told of an exit, so the rest are looked for this often.
const POLL: Duration = Duration::from_millis(20);
const GRACE: Duration = Duration::from_secs(2);
/// Beyond this, a process is another user's or stuck in the kernel.
const GIVE_UP: Duration = Duration::from_secs(7);

pub struct Sweep {
    begins: Instant,
    /// When it next looks.
    pub next: Instant,
    asked: Vec<u32>,
}

impl Sweep {
    pub fn at(begins: Instant) -> Self {
        Self { begins, next: begins, asked: Vec::new() }
    }

    /// Looks now, and begins now if it has not yet.
    pub fn hurry(&mut self, now: Instant) {
        (self.begins, self.next) = (self.begins.min(now), now);
    }

    /// When it is over, returns the processes that could not be ended.
    pub fn step(&mut self, family: impl Fn() -> Vec<u32>, now: Instant) -> Option<Vec<u32>> {
        if now < self.next {
            return None;
        }
        let mut left = family();
        // A process that forks and exits can slip between the listing of ids and the reading of each.
        if left.is_empty() {
            left = family();
        }
        if left.is_empty() || now >= self.begins + GIVE_UP {
            return Some(left);
        }
        let force = now >= self.begins + GRACE;
        left.retain(|pid| force || !self.asked.contains(pid));
        tree::end(&left, force);
        self.asked.extend(left);
        self.next = now + POLL;
        None
    }
}
