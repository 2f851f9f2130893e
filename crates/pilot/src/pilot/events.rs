//! Takes in what happens: a new process, its output, a person's keys, a hook. `steer` acts on it.

use std::time::{Duration, Instant};

use aye_proto::{Event, Size};
use aye_screen::input::{Input, Key};
use serde_json::Value;

use super::steer::Repeat;
use super::{Action, Audience, Conversation, Flight, Pilot, Process, Source};
use crate::profile::matches;

const REPRINT_WITHIN: Duration = Duration::from_secs(3);

impl Pilot {
    pub fn process_started(&mut self, process: Process, now: Instant) {
        self.conversation = Conversation { has_turns: process.resumed, ..Conversation::default() };
        if let Some(id) = process.conversation.clone() {
            self.conversation.id = Some(id.clone());
            self.event(Event::Conversation { id });
        }
        self.read_only = process.read_only;
        if process.reopened {
            self.transcript.expect_a_repaint(true);
        }
        self.flight = Flight::new(&self.profile, self.screen().size(), process, now);
        (self.published, self.follow_up, self.stale) = (None, None, true);
    }

    pub fn output(&mut self, bytes: &[u8], now: Instant) {
        let seen = &mut self.flight.seen;
        seen.output(bytes, now);
        let replies =
            seen.screen.take_replies().into_iter().filter(|reply| reply.ours || !self.audience.terminal);
        for reply in replies {
            self.flight.repeat.take_if(|it| matches!(it, Repeat::Pressed(_)));
            self.actions.push(Action::Keys(reply.bytes));
        }
        // An inline CLI answers a new size by printing all of the conversation again.
        if seen.screen.take_wiped() && self.flight.resized.is_some_and(|at| now < at + REPRINT_WITHIN) {
            self.transcript.expect_a_repaint(!self.turns.is_under_way());
        }
        self.transcript.scrolled(&seen.screen.take_scrolled());
        self.log_finished_text();
    }

    pub fn input(&mut self, input: Input, now: Instant) {
        for key in &input.keys {
            if Some(*key) == self.policy.pause_key.map(Key::Control) {
                self.paused = !self.paused;
                self.event(Event::Paused { paused: self.paused });
                self.stale = true;
                continue;
            }
            self.person.pressed(*key, now);
            if *key == Key::Enter
                && let Some(draft) = self.flight.seen.reading.draft().map(str::to_owned)
            {
                self.note_command(&draft);
                if matches(&self.profile.prompt.clears, &draft) {
                    self.let_the_error_stand(None);
                }
            }
        }
        if input.keys.contains(&Key::Control(3)) && self.is_typing() {
            self.give_up("a person pressed Ctrl+C while it was typed");
        }
        let is_in_order = !self.is_typing() && self.flight.held_keys.is_empty();
        if input.keys.is_empty() || self.flight.seen.reading.input.is_none() || is_in_order {
            // These must not be taken back along with a key of Aye's.
            self.flight.repeat.take_if(|it| matches!(it, Repeat::Pressed(_)) && !input.forward.is_empty());
            self.actions.push(Action::Keys(input.forward));
        } else {
            self.flight.held_keys.extend(input.forward);
            self.release_keys();
        }
    }

    pub fn hook(&mut self, told: &Value, now: Instant) {
        if let Some(id) = self.flight.seen.hook(told, now) {
            self.name_conversation(id, Source::Hook);
        }
        self.stale = true;
    }

    pub fn conversation_found(&mut self, id: String) {
        self.name_conversation(id, Source::File);
    }

    pub fn resize(&mut self, size: Size, now: Instant) {
        self.flight.seen.resize(size, now);
        self.flight.resized = Some(now);
        self.transcript.scrolled(&self.flight.seen.screen.take_scrolled());
        self.log_finished_text();
    }

    pub fn shed_spare_rows(&mut self) {
        self.flight.seen.screen.shed_spare_rows();
    }

    /// While the agent is stopped, as by Ctrl+Z, Aye sends no keys and ends nothing.
    pub fn suspend(&mut self, suspended: bool, now: Instant) {
        if suspended {
            self.transcript.expect_a_repaint(true);
        }
        (self.suspended, self.alone_since, self.stale) = (suspended, Some(now), true);
    }

    pub fn set_audience(&mut self, audience: Audience, now: Instant) {
        if audience != self.audience {
            (self.audience, self.alone_since, self.stale) = (audience, Some(now), true);
        }
    }

    fn name_conversation(&mut self, id: String, source: Source) {
        // The id becomes an argument, so it must not be able to pass for a flag.
        let is_plain = !id.starts_with('-') && (1..200).contains(&id.len()) && !id.contains(char::is_control);
        let known = &mut self.conversation;
        if is_plain && *known.source.get_or_insert(source) == source && known.id.as_ref() != Some(&id) {
            // It may be new or old. A resume finds out.
            known.has_turns |= known.id.is_some();
            known.id = Some(id.clone());
            self.event(Event::Conversation { id });
        }
    }

    pub(super) fn note_command(&mut self, typed: &str) {
        if matches(&self.profile.conversation.left_by, typed) {
            self.conversation = Conversation::default();
        }
    }
}
