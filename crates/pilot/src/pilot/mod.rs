//! Flies one agent through all of its processes: events and the time go in, actions come out.
//!
//! This file takes the events. `steer` acts on them, `finish` ends a run at rest, and `restart` deals
//! with a process that has ended.

mod finish;
mod restart;
mod steer;

use std::rc::Rc;
use std::time::Instant;

use aye_proto::{Ending, ErrorKind, Event, Policy, Size, State};
use aye_screen::Screen;
use aye_screen::input::{Key, Scanner};
use serde_json::Value;

pub use restart::Next;

use crate::answer::Answerer;
use crate::courier::Courier;
use crate::observer::Observer;
use crate::person::Person;
use crate::profile::{Profile, matches};
use crate::recovery::Failures;
use crate::results::Results;
use crate::transcript::Transcript;
use crate::turn::Turns;
use crate::typing::plain_words;

/// Linux takes 128 KiB in one argument.
const MAX_ARGUMENT: usize = 130_000;

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Bytes for the agent. A person's keys, replies and Aye's own all come this way, in one order.
    Keys(Vec<u8>),
    Event(Event),
    /// More of the conversation, as plain text.
    Log(String),
    Result(String),
    /// Look in the CLI's own files for the conversation's id.
    FindConversation,
    /// Stop the agent. With `asked`, its own exit command is on the way, and deserves a moment.
    End {
        ending: Ending,
        asked: bool,
    },
}

/// Who is watching.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    Terminal,
    /// A script, which wants results.
    Script,
    /// The terminal has closed.
    Nobody,
}

/// What a pilot is told about a process as it starts.
#[derive(Default)]
pub struct Process {
    pub conversation: Option<String>,
    /// It opens a conversation that has earlier turns.
    pub resumed: bool,
    pub has_hooks: bool,
    /// The file by which the folder would run programs, if it must not be trusted unasked.
    pub untrusted: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Hook,
    File,
}

#[derive(Default)]
struct Conversation {
    id: Option<String>,
    has_turns: bool,
    /// Whichever source names the id first is followed, since the other may also name a subagent's.
    source: Option<Source>,
}

/// What lasts only as long as one process of the CLI.
struct Flight {
    process: Process,
    seen: Observer,
    answerer: Answerer,
    /// Since when the CLI has had no keys left to read.
    caught_up: Option<Instant>,
    /// A second look for the conversation's file, which may not exist at the very start of a turn.
    find_again: Option<Instant>,
    /// A person's keys that wait for Aye's prompt to leave the input box.
    held_keys: Vec<u8>,
    ending: bool,
}

pub struct Pilot {
    profile: Rc<Profile>,
    policy: Policy,
    audience: Audience,
    flight: Flight,
    scanner: Scanner,
    person: Person,
    paused: bool,
    read_only: bool,
    suspended: bool,
    /// When the terminal closed, or came back from its shell.
    alone_since: Option<Instant>,
    /// A prompt is promised and has not come.
    awaits_prompt: bool,
    courier: Option<Courier>,
    /// Aye's own prompt, until a turn has finished it.
    task: Option<String>,
    /// When it was delivered, if that was into a conversation with earlier turns.
    task_added: Option<Instant>,
    turns: Turns,
    conversation: Conversation,
    failures: Failures,
    transcript: Transcript,
    results: Results,
    published: Option<(State, Option<ErrorKind>)>,
    /// When the rules next need the time, and whether an event has come since they last ran.
    next_rule: Option<Instant>,
    stale: bool,
    actions: Vec<Action>,
}

impl Flight {
    fn new(profile: &Rc<Profile>, size: Size, process: Process, now: Instant) -> Self {
        Self {
            seen: Observer::new(Rc::clone(profile), size, process.untrusted.clone(), now),
            process,
            answerer: Answerer::default(),
            caught_up: Some(now),
            find_again: None,
            held_keys: Vec::new(),
            ending: false,
        }
    }
}

impl Pilot {
    pub fn new(profile: Rc<Profile>, policy: Policy, audience: Audience, size: Size, now: Instant) -> Self {
        Self {
            flight: Flight::new(&profile, size, Process::default(), now),
            profile,
            policy,
            audience,
            scanner: Scanner::default(),
            person: Person::default(),
            paused: false,
            read_only: false,
            suspended: false,
            alone_since: None,
            awaits_prompt: false,
            courier: None,
            task: None,
            task_added: None,
            turns: Turns::default(),
            conversation: Conversation::default(),
            failures: Failures::default(),
            transcript: Transcript::default(),
            results: Results::default(),
            published: None,
            next_rule: None,
            stale: true,
            actions: Vec::new(),
        }
    }

    pub fn screen(&self) -> &Screen {
        &self.flight.seen.screen
    }

    /// Whether the agent was last seen in a mode where it may only read.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    /// Keeps the run from ending until `prompt` is called.
    pub fn await_prompt(&mut self) {
        self.awaits_prompt = true;
    }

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
        self.delivered(&prompt, now);
        Some(words)
    }

    pub fn process_started(&mut self, process: Process, now: Instant) {
        self.conversation = Conversation { has_turns: process.resumed, ..Conversation::default() };
        if let Some(id) = process.conversation.clone() {
            self.conversation.id = Some(id.clone());
            self.event(Event::Conversation { id });
        }
        self.flight = Flight::new(&self.profile, self.screen().size(), process, now);
        self.stale = true;
    }

    pub fn output(&mut self, bytes: &[u8], now: Instant) {
        let seen = &mut self.flight.seen;
        seen.output(bytes, now);
        let terminal_replies = self.audience == Audience::Terminal && !self.suspended;
        let replies = seen.screen.take_replies().into_iter().filter(|reply| reply.ours || !terminal_replies);
        self.actions.extend(replies.map(|reply| Action::Keys(reply.bytes)));
        self.transcript.scrolled(&seen.screen.take_scrolled());
        self.log_finished_text();
    }

    pub fn input(&mut self, bytes: &[u8], now: Instant) {
        let input = self.scanner.scan(bytes, self.policy.pause_key);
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
            }
        }
        if self.person.just_quit(now) && self.courier.take_if(|courier| courier.has_the_keyboard()).is_some()
        {
            self.turns.trouble = Some(Ending::because(aye_proto::status::FAILED, "the prompt was cancelled"));
        }
        let is_typing = self.courier.as_ref().is_some_and(Courier::has_the_keyboard);
        if input.keys.is_empty()
            || self.flight.seen.reading.input.is_none()
            || !is_typing && self.flight.held_keys.is_empty()
        {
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
    }

    /// While the terminal is given back to its shell, Aye sends no keys and ends nothing.
    pub fn suspend(&mut self, suspended: bool, now: Instant) {
        (self.suspended, self.alone_since, self.stale) = (suspended, Some(now), true);
    }

    /// The agent is being stopped, so nothing more is typed.
    pub fn stand_down(&mut self) {
        (self.courier, self.paused, self.flight.ending) = (None, true, true);
    }

    pub fn terminal_closed(&mut self, now: Instant) {
        self.audience = Audience::Nobody;
        self.suspend(false, now);
        self.event(Event::Detached);
    }

    fn name_conversation(&mut self, id: String, source: Source) {
        // The id becomes an argument, so it must not be able to pass for a flag.
        let is_plain = !id.starts_with('-') && !id.is_empty() && !id.contains(char::is_control);
        let known = &mut self.conversation;
        if is_plain && *known.source.get_or_insert(source) == source && known.id.as_ref() != Some(&id) {
            // It may be new or old. A resume finds out.
            known.has_turns |= known.id.is_some();
            known.id = Some(id.clone());
            self.event(Event::Conversation { id });
        }
    }

    fn note_command(&mut self, typed: &str) {
        if matches(&self.profile.conversation.left_by, typed) {
            self.conversation = Conversation::default();
        }
    }

    /// They were typed at the input box, so they go nowhere else.
    fn release_keys(&mut self) {
        let is_free = self.flight.seen.reading.input.is_some()
            && !self.courier.as_ref().is_some_and(Courier::has_the_keyboard);
        if is_free && !self.flight.held_keys.is_empty() {
            self.actions.push(Action::Keys(std::mem::take(&mut self.flight.held_keys)));
        }
    }

    fn log_finished_text(&mut self) {
        let text = self.transcript.take_finished();
        if !text.is_empty() {
            if self.audience == Audience::Script {
                self.results.add(&text);
            }
            self.actions.push(Action::Log(text));
        }
    }

    fn event(&mut self, event: Event) {
        self.actions.push(Action::Event(event));
    }
}
