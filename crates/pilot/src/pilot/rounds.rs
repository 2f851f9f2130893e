//! What a loop needs of a pilot: its prompts delivered, and word of when the agent has come to rest.

use std::rc::Rc;
use std::time::{Duration, Instant};

use aye_proto::wire::Message;
use aye_proto::{Ending, State, status};
use aye_screen::input::Scanner;

use super::{Action, Conversation, Next, Pilot, Ticket};
use crate::profile::Profile;

/// While a loop runs, the agent's rest is no news and ends nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Engagement {
    /// The next prompt follows at once.
    pub is_hurried: bool,
}

/// No turn runs, and none is due.
pub struct Lull {
    pub since: Instant,
    pub is_reported: bool,
    pub has_background: bool,
    /// A dialog may yet offer to carry out a plan.
    pub may_go_on: bool,
}

impl Pilot {
    pub fn engage(&mut self, engagement: Option<Engagement>) {
        self.stale |= self.engagement != engagement;
        self.engagement = engagement;
    }

    /// The agent stands by, and whoever waits for it learns how the loop ended.
    pub fn disengage(&mut self, ending: &Ending, now: Instant) {
        if self.flight.seen.verdict.carries_on() {
            self.dismiss_the_error(now);
        }
        self.let_the_error_stand(Some(ending.clone()));
        self.turns.trouble = Some(ending.clone()).filter(|ending| ending.status != status::DONE);
        (self.engagement, self.stopped_by_choice, self.noticed, self.stale) = (None, false, Some(now), true);
    }

    /// Queues a prompt of the loop's, in place of any task that an error has stopped.
    pub fn send_for_the_loop(&mut self, ticket: Ticket, text: String, now: Instant) -> Result<(), String> {
        if self.setback.is_some() {
            self.let_the_error_stand(None);
            self.dismiss_the_error(now);
        }
        self.send(ticket, Message { text, ..Message::default() })
    }

    pub fn lull(&self) -> Option<Lull> {
        let (state, since) = self.rest().filter(|_| !self.is_set_back())?.state_and_start();
        let has_background = state == State::Background;
        (state != State::NeedsInput).then_some(Lull {
            since: if has_background { since } else { since.max(self.flight.seen.state_since) },
            is_reported: self.flight.seen.verdict.reported,
            has_background,
            may_go_on: self.read_only,
        })
    }

    /// The last prompt of Aye's was one such as `/compact`, whose success says nothing of a task's.
    pub fn ran_a_command(&self) -> bool {
        crate::is_command(&self.last_prompt)
    }

    pub fn has_a_draft(&self) -> bool {
        self.flight.seen.reading.draft().is_some_and(|draft| !draft.is_empty())
    }

    /// A person stopped the last turn, or Aye did for them.
    pub fn was_interrupted(&self) -> bool {
        self.stopped_by_choice
    }

    /// Whether the present turn is that of a message, but of none of these.
    pub fn answers_others(&self, tickets: &[Ticket]) -> bool {
        !self.in_turn.is_empty() && !self.in_turn.iter().any(|ticket| tickets.contains(ticket))
    }

    /// Drops these messages from the queue, with no word.
    pub fn unqueue(&mut self, tickets: &[Ticket]) {
        self.queue.retain(|(ticket, _)| !tickets.contains(ticket));
    }

    /// Stops the running turn, and takes these messages back if they have not been sent.
    pub fn interrupt(&mut self, tickets: &[Ticket], now: Instant) {
        let is_in_hand = self.carried.as_ref().is_some_and(|(ticket, _)| tickets.contains(ticket));
        if is_in_hand && !self.courier.as_ref().is_some_and(|it| it.may_have_arrived()) {
            self.put_back();
        }
        // One with no ticket carries the same task on, as after a crash.
        if is_in_hand || self.carried.is_none() {
            self.courier.iter_mut().for_each(|courier| courier.is_recalled = true);
        }
        let (taken_back, left) =
            std::mem::take(&mut self.queue).into_iter().partition(|(ticket, _)| tickets.contains(ticket));
        self.queue = left;
        self.actions.extend(
            Vec::from(taken_back)
                .into_iter()
                .map(|(ticket, _)| Action::Undelivered(ticket, "it was interrupted".into())),
        );
        self.stop_the_turn(now);
    }

    pub(super) fn stop_the_turn(&mut self, now: Instant) {
        // A second Esc would open a list of earlier prompts.
        // After an error there is nothing to stop, and Esc would wipe what it says.
        if self.turns.is_under_way()
            && !self.is_set_back()
            && self.flight.seen.verdict.fault.is_none()
            && !self.person.just_interrupted(now)
        {
            self.input(Scanner::default().scan(self.profile.prompt.interrupt.clone().as_bytes(), &[]), now);
        }
        (self.follow_up, self.stale) = (None, true);
    }

    /// Stops the process, and starts another in a new conversation.
    pub fn renew(&mut self, now: Instant) {
        self.let_the_error_stand(None);
        self.leave(Next::Restart { after: Duration::ZERO, resume: None }, now);
        (self.setback, self.task, self.after_restart) = (None, None, None);
    }

    /// For the next process, once the last one is gone.
    pub fn change_profile(&mut self, profile: Rc<Profile>) {
        (self.profile, self.conversation, self.read_only, self.failures) =
            (profile, Conversation::default(), false, Default::default());
    }

    /// Ends the run with the CLI's own exit command.
    pub fn end_with(&mut self, ending: Ending, now: Instant) {
        self.leave(Next::End(ending), now);
    }

    /// No tool runs until `snapshot_taken`.
    pub fn await_snapshot(&mut self) {
        self.snapshot.is_awaited = true;
    }

    /// Puts a headless call's text on the screen, for those who attach. The holder logs it itself.
    pub fn display(&mut self, bytes: &[u8]) {
        let seen = &mut self.flight.seen;
        seen.screen.feed(bytes);
        seen.screen.take_scrolled();
        seen.page = seen.screen.page();
    }
}
