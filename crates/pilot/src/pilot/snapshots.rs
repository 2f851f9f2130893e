//! Has the working tree saved once before each turn. No tool can run meanwhile.

use aye_proto::text::{beginning, one_line};

use super::{Action, Pilot};

#[derive(Default)]
pub(super) struct Snapshot {
    pub covers_the_turn: bool,
    pub is_awaited: bool,
}

impl Pilot {
    /// `prompt` is `None` for a turn that Aye did not begin.
    pub(super) fn snapshot_the_turn(&mut self, prompt: Option<&str>) {
        // A loop takes its own.
        if self.policy.snapshots
            && self.engagement.is_none()
            && !self.snapshot.covers_the_turn
            && !self.snapshot.is_awaited
        {
            self.snapshot = Snapshot { covers_the_turn: true, is_awaited: true };
            self.actions.push(Action::Snapshot(beginning(
                &one_line(prompt.unwrap_or("a turn that was begun at the keyboard")),
                200,
            )));
        }
    }

    /// Answers `Action::Snapshot`, whether that worked or not.
    pub fn snapshot_taken(&mut self) {
        (self.snapshot.is_awaited, self.stale) = (false, true);
        self.open_the_gate();
    }
}
