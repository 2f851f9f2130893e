//! Ends every process that an agent started: TERM first, then KILL, until none is left.

use std::time::{Duration, Instant};

use aye_sys::tree;

/// Only a parent is told of an exit, so the rest are looked for this often.
const POLL: Duration = Duration::from_millis(20);
const GRACE: Duration = Duration::from_secs(2);
/// Beyond this, a process is another user's or stuck in the kernel.
const GIVE_UP: Duration = Duration::from_secs(7);

pub enum Progress {
    Again(Instant),
    /// With the processes that could not be ended.
    Done(Vec<u32>),
}

pub struct Sweep {
    begins: Instant,
    next: Instant,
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

    pub fn step(&mut self, marker: &str, now: Instant) -> Progress {
        if now < self.next {
            return Progress::Again(self.next);
        }
        let mut left = tree::offspring(marker);
        // A process that forks and exits can slip between the listing of ids and the reading of each.
        if left.is_empty() {
            left = tree::offspring(marker);
        }
        if left.is_empty() || now >= self.begins + GIVE_UP {
            return Progress::Done(left);
        }
        let force = now >= self.begins + GRACE;
        left.retain(|pid| force || !self.asked.contains(pid));
        tree::end(&left, force);
        self.asked.extend(left);
        self.next = now + POLL;
        Progress::Again(self.next)
    }
}
