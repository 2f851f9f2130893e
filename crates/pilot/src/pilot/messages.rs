//! The first prompt and the queue of messages: each is typed by itself, when that is safe.

use std::time::Instant;

use aye_proto::wire::Message;
use aye_proto::{Ending, Event, status};

use super::setbacks::lasts;
use super::{Action, Pilot, Setback, Ticket};
use crate::clock::Clock;
use crate::courier::{Courier, OtherDraft, Step};
use crate::scene::Scene;
use crate::typing::{MAX_PROMPT, is_command, keystrokes, plain_words};

/// Linux takes 128 KiB in one argument.
const MAX_ARGUMENT: usize = 130_000;
const AFTER_ESCAPE: std::time::Duration = crate::clock::millis(700);
const MAX_QUEUED: usize = 1000;
const MAX_QUEUED_BYTES: usize = 16 << 20;

impl Pilot {
    /// Keeps the run from ending until `prompt` is called.
    pub fn await_prompt(&mut self) {
        self.awaits_prompt = true;
    }

    /// Gives the first prompt.
    pub fn prompt(&mut self, prompt: Option<String>, now: Instant) {
        self.courier = prompt.clone().map(|prompt| Courier::new(prompt, now));
        (self.task, self.awaits_prompt, self.stale) = (prompt, false, true);
    }

    /// The CLI takes its prompt as an argument, and that prompt has not come yet.
    pub fn needs_prompt_to_start(&self) -> bool {
        self.awaits_prompt && !self.profile.prompt.args.is_empty()
    }

    /// Gives up the waiting prompt, for a CLI that takes it as an argument.
    pub fn take_prompt_as_argument(&mut self, now: Instant) -> Option<String> {
        let rules = &self.profile.prompt;
        let fits =
            |size: usize| size > rules.typed_up_to && (size < MAX_ARGUMENT || self.profile.input.is_none());
        let prompt =
            self.courier.take_if(|courier| !rules.args.is_empty() && fits(courier.prompt.len()))?.prompt;
        let words = plain_words(&prompt, rules);
        self.snapshot_the_turn(Some(&prompt));
        self.delivered(&prompt, now);
        self.prompt_is_unseen = true;
        Some(words)
    }

    /// Takes a message in hand, or says why not. `Delivered` or `Undelivered` follows.
    pub fn send(&mut self, ticket: Ticket, message: Message) -> Result<(), String> {
        if self.profile.input.is_none() {
            return Err(format!("the profile `{}` describes no input box to type in", self.profile.name));
        }
        if message.text.trim().is_empty() || message.text.len() > MAX_PROMPT {
            return Err("a message must have some text, and at most 1 MiB".into());
        }
        if !self.has_room_for(&message.text) {
            return Err(format!("its queue is full, at {MAX_QUEUED} messages or 16 MiB"));
        }
        self.queue.push_back((ticket, message));
        (self.may_retry, self.stale) = (true, true);
        Ok(())
    }

    pub fn has_room_for(&self, text: &str) -> bool {
        let bytes: usize = self.queue.iter().map(|(_, queued)| queued.text.len()).sum();
        self.queue.len() < MAX_QUEUED && bytes + text.len() <= MAX_QUEUED_BYTES
    }

    /// How many messages have not reached the agent yet.
    pub fn queued(&self) -> usize {
        self.queue.len() + usize::from(self.carried.is_some())
    }

    /// The run is over, so no message that is left will be delivered or answered.
    pub fn abandon_messages(&mut self, ending: &Ending) {
        let why = ending.reason.clone().unwrap_or_else(|| "the agent ended".into());
        for (ticket, _) in self.carried.take().into_iter().chain(std::mem::take(&mut self.queue)) {
            self.actions.push(Action::Undelivered(ticket, why.clone()));
        }
        let was_asked_to = ending.status == status::DONE && self.task.as_deref().is_some_and(is_command);
        self.answer_messages(if was_asked_to {
            ending.clone()
        } else {
            Ending::because(status::FAILED, why)
        });
    }

    pub(super) fn answer_messages(&mut self, ending: Ending) {
        if !self.in_turn.is_empty() {
            self.actions.push(Action::Answered(std::mem::take(&mut self.in_turn), ending));
        }
    }

    pub(super) fn is_typing(&self) -> bool {
        self.courier.as_ref().is_some_and(Courier::has_the_keyboard)
    }

    /// They were typed at the input box, so they go nowhere else.
    pub(super) fn release_keys(&mut self) {
        if self.flight.seen.reading.input.is_some() && !self.is_typing() && !self.flight.held_keys.is_empty()
        {
            self.actions.push(Action::Keys(std::mem::take(&mut self.flight.held_keys)));
        }
    }

    /// Returns the message in hand to the front of the queue.
    pub(super) fn put_back(&mut self) {
        if let Some(message) = self.carried.take() {
            self.queue.push_front(message);
            self.courier = None;
        }
    }

    /// For the end of the run. A message that Enter was pressed on is not known to be undelivered.
    pub(super) fn put_down(&mut self) {
        let is_in_doubt = self.courier.as_ref().is_some_and(Courier::may_have_arrived);
        if let Some((ticket, _)) = self.carried.take_if(|_| is_in_doubt) {
            let why = "it was typed and Enter was pressed, so it may have arrived all the same";
            self.actions.push(Action::Undelivered(ticket, why.into()));
        }
        self.put_back();
        self.courier = None;
    }

    /// The next message would only meet the error that ended the last turn.
    pub(super) fn holds_the_queue(&self) -> bool {
        let error = self.flight.seen.verdict.error();
        // A loop must hear of an error before a message wipes it, or it would count a limit as a failed round.
        let is_untold = self.engagement.is_some() && matches!(self.setback, Some(Setback::Noticed(_)));
        is_untold || !self.may_retry && (self.is_set_back() || error.is_some_and(lasts))
    }

    fn take_next(&mut self, now: Instant) {
        if self.holds_the_queue() && !self.is_typing() {
            return self.put_back();
        }
        let in_a_turn = self.turns.is_under_way() || self.results.is_due();
        if in_a_turn && !self.is_typing() && self.carried.as_ref().is_some_and(|(_, message)| !message.steers)
        {
            self.put_back();
        }
        if self.courier.is_some() || self.awaits_prompt || self.flight.ending {
            return;
        }
        let may_go = |message: &Message| !in_a_turn || message.steers && self.turns.is_running();
        self.carried =
            self.queue.iter().position(|(_, message)| may_go(message)).and_then(|at| self.queue.remove(at));
        self.courier = self.carried.as_ref().map(|(_, message)| {
            let mut courier = Courier::new(message.text.clone(), now);
            courier.steers = message.steers;
            courier.is_hurried = self.engagement.is_some_and(|it| it.is_hurried)
                && self.turns.ended > Some(self.flight.seen.began);
            courier
        });
    }

    fn other_draft(&self) -> OtherDraft {
        match self.carried.iter().chain(&self.queue).any(|(_, message)| message.forces) {
            _ if self.flight.last_paste > self.person.last_edit => OtherDraft::Erase,
            true => OtherDraft::SetAside,
            false => OtherDraft::WaitFor,
        }
    }

    pub(super) fn deliver_prompt(&mut self, clock: &mut Clock) {
        self.take_next(clock.now);
        // A paste straight after Esc would be read as Alt with a key.
        if self.flight.dismissed.is_some_and(|at| !clock.elapsed(at, AFTER_ESCAPE)) {
            return;
        }
        let awaits_snapshot = self.snapshot.is_awaited && !self.gate_holds_every_tool();
        let (other_draft, flight) = (self.other_draft(), &self.flight);
        let scene = Scene { seen: &flight.seen, person: &self.person, caught_up: flight.caught_up };
        let Some(courier) = self.courier.as_mut().filter(|_| !self.suspended) else { return };
        let (had_pasted, in_a_turn, flight_is_ending) =
            (courier.has_pasted(), self.turns.is_running(), flight.ending);
        if !courier.has_the_keyboard() && !courier.steers && (in_a_turn || self.results.is_due()) {
            return;
        }
        // Enter waits for the snapshot, as it does for a CLI that has not caught up.
        let scene = Scene { caught_up: scene.caught_up.filter(|_| !had_pasted || !awaits_snapshot), ..scene };
        match courier.step(&scene, other_draft, clock) {
            Step::Wait => {}
            Step::Keys(keys) => {
                if courier.has_pasted() && !had_pasted {
                    self.flight.last_paste = Some(clock.now);
                    if !in_a_turn {
                        self.flight.seen.signals.forget_last_turn();
                        self.results.start_after(&self.transcript.unfinished());
                        if !flight_is_ending && !is_command(&courier.prompt) {
                            let prompt = courier.prompt.clone();
                            self.snapshot_the_turn(Some(&prompt));
                        }
                    }
                }
                self.type_keys(keys, clock);
            }
            Step::EnterAgain => self.type_again("\r".into(), clock),
            _ if flight_is_ending => self.courier = None,
            Step::Delivered => {
                let is_recalled = courier.is_recalled;
                let prompt = self.dismiss_courier(clock.now);
                self.delivered(&prompt, clock.now);
                if is_recalled {
                    self.stop_the_turn(clock.now);
                }
            }
            Step::Failed(why) => {
                self.give_up(why);
                clock.wake_in(std::time::Duration::ZERO);
            }
        }
    }

    /// Gives a person back the draft that made room. Returns the prompt.
    fn dismiss_courier(&mut self, now: Instant) -> String {
        let Some(courier) = self.courier.take() else { return String::new() };
        if let Some(text) = courier.set_aside {
            if !courier.is_stashed {
                let keys = keystrokes(&text, &self.profile.prompt, self.screen().takes_pastes());
                self.flight.held_keys.splice(..0, keys.into_bytes());
            }
            self.event(Event::DraftSetAside { text });
            self.person.last_edit = Some(now);
        }
        // So do keys that were held back.
        if !self.flight.held_keys.is_empty() {
            self.person.last_edit = Some(now);
        }
        courier.prompt
    }

    pub(super) fn give_up(&mut self, why: &str) {
        self.dismiss_courier(self.flight.seen.changed);
        let message = format!("the prompt was not delivered: {why}");
        self.turns.trouble = Some(Ending::because(status::FAILED, &message));
        match self.carried.take() {
            Some((ticket, _)) => self.actions.push(Action::Undelivered(ticket, why.into())),
            None if self.policy.exit_on_idle.is_none() => self.event(Event::Warning { message }),
            None => {}
        }
        (self.stopped_by_choice, self.stale) = (false, true);
    }

    pub(super) fn delivered(&mut self, prompt: &str, now: Instant) {
        self.leave_setback(now);
        prompt.clone_into(&mut self.last_prompt);
        if let Some((ticket, message)) = self.carried.take() {
            self.actions.push(Action::Delivered(ticket));
            self.in_turn.push(ticket);
            if !self.turns.is_running() {
                self.task = Some(message.text);
            }
        }
        self.event(Event::Prompted { bytes: prompt.len() });
        self.turns.expect(is_command(prompt), now);
        self.task_added =
            (self.conversation.has_turns && self.task.as_deref() == Some(prompt)).then_some(now);
        (self.stopped_by_choice, self.prompt_is_unseen) = (false, false);
        self.transcript.turn_begins();
        self.note_command(prompt);
    }
}
