//! What the parts that send keys are shown before they act.

use std::time::{Duration, Instant};

use crate::clock::Clock;
use crate::observer::Observer;
use crate::person::Person;

pub struct Scene<'a> {
    pub seen: &'a Observer,
    pub person: &'a Person,
    /// Since when the CLI has had no keys left to read. `None` while it has some.
    pub caught_up: Option<Instant>,
}

impl Scene<'_> {
    /// Whether the CLI has had `wait` to act on keys sent at `sent`. The time counts from when it read
    /// them, so a stalled CLI never finds two presses where one was meant.
    pub fn has_had(&self, wait: Duration, sent: Instant, clock: &mut Clock) -> bool {
        self.caught_up.is_some_and(|read| clock.elapsed(read.max(sent), wait))
    }

    /// The screen holds nothing that has not been read, so a key goes to what the rules saw.
    pub fn is_current(&self) -> bool {
        self.seen.look_due().is_none() && self.caught_up.is_some()
    }
}
