//! What the person at the keyboard has done lately, so that Aye never types on top of them.

use std::time::{Duration, Instant};

use aye_screen::input::Key;

use crate::clock::{Clock, seconds};

/// After this long without a key, a person has stopped typing.
const TYPING: Duration = seconds(2);
/// How long a dialog is left to a person who opened it, or is moving through its options.
const DECIDING: Duration = seconds(30);
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;

#[derive(Default)]
pub struct Person {
    last: Option<(Key, Instant)>,
    last_move: Option<Instant>,
    last_interrupt: Option<Instant>,
    last_quit: Option<Instant>,
    /// The last key that could have put text in the input box.
    pub last_edit: Option<Instant>,
}

impl Person {
    pub fn pressed(&mut self, key: Key, now: Instant) {
        self.last = Some((key, now));
        if key == Key::Move {
            self.last_move = Some(now);
        }
        if matches!(key, Key::Escape | Key::Control(CTRL_C)) {
            self.last_interrupt = Some(now);
        } else {
            self.last_edit = Some(now);
        }
        if matches!(key, Key::Control(CTRL_C | CTRL_D)) {
            self.last_quit = Some(now);
        }
    }

    pub fn last_key(&self) -> Option<Instant> {
        self.last.map(|(_, at)| at)
    }

    /// Enter ends a person's typing at once, unless it came after `since` and so may have been an answer.
    pub fn is_typing(&self, since: Instant, clock: &mut Clock) -> bool {
        self.last.is_some_and(|(key, at)| (key != Key::Enter || at >= since) && !clock.elapsed(at, TYPING))
    }

    /// Whether a dialog that opened at `opened` is still theirs.
    pub fn is_deciding(&self, opened: Instant, follows_a_command: bool, clock: &mut Clock) -> bool {
        let moved = self.last_move.filter(|at| *at >= opened);
        let asked_for_it = self.last_key().filter(|at| follows_a_command && *at + TYPING >= opened);
        moved.max(asked_for_it).is_some_and(|at| !clock.elapsed(at, DECIDING))
    }

    pub fn just_interrupted(&self, at: Instant) -> bool {
        self.last_interrupt.is_some_and(|key| at <= key + TYPING)
    }

    pub fn just_quit(&self, at: Instant) -> bool {
        self.last_quit.is_some_and(|key| at <= key + TYPING)
    }
}
