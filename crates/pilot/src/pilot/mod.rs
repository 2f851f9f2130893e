//! Flies one agent through all of its processes: events and the time go in, actions come out.
//!
//! This file holds the state. `events` takes the events, and `steer` acts on them. `dialogs`, `messages` and `turns`
//! are its three concerns; `finish` deals with an agent at rest, and `restart` with a process that has ended. `guarding`
//! and `snapshots` stand between the agent and its tools. `setbacks` and `rounds` are what `cruise` steers by.

mod dialogs;
mod events;
mod finish;
mod guarding;
mod messages;
mod restart;
mod rounds;
mod setbacks;
mod snapshots;
mod steer;
mod turns;
mod view;

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use aye_proto::guard::Act;
use aye_proto::wire::Message;
use aye_proto::{Ending, ErrorKind, Event, Policy, Size, State};
use aye_screen::Screen;

use finish::Rest;
pub use guarding::Judged;
use guarding::Watch;
pub use restart::Next;
pub use rounds::{Engagement, Lull};
use setbacks::Setback;
pub use setbacks::Stumble;
use snapshots::Snapshot;
use steer::Repeat;

use crate::answer::Answerer;
use crate::courier::Courier;
use crate::observer::Observer;
use crate::person::Person;
use crate::profile::Profile;
use crate::recovery::Failures;
use crate::results::Results;
use crate::transcript::Transcript;
use crate::turn::Turns;
use crate::verdict::Answer;

/// The holder's number for a message.
pub type Ticket = u64;

#[derive(Debug, PartialEq)]
pub enum Action {
    /// Bytes for the agent. A person's keys, replies and Aye's own all come this way, in one order.
    Keys(Vec<u8>),
    /// Discard the keys that the agent has not read.
    TakeBackKeys,
    Event(Event),
    /// More of the conversation, as plain text.
    Log(String),
    /// A turn's readable result.
    Result(String),
    Delivered(Ticket),
    Undelivered(Ticket, String),
    /// The turn that these messages went into is over. Its `Result`, if any, came just before.
    Answered(Vec<Ticket>, Ending),
    /// What became of a person's choice in a dialog: the option that was taken, or why none was.
    Chosen(Result<String, String>),
    /// Ask the guard about the open dialog, and pass the strictest verdict to `Pilot::judged`.
    Judge(Vec<Act>),
    /// Lets a waiting hook's act go ahead, or tells the agent why not.
    Gate(Ticket, Result<(), String>),
    /// An error has stopped the turn. Call `Pilot::carry_on` or `Pilot::let_the_error_stand`.
    Stumbled(Stumble),
    /// After that, the agent is at work again.
    Resumed,
    /// In a loop: the agent's own words in the turn whose `Result` follows.
    Said(String),
    /// The guard's hook was installed, but the CLI does not run it.
    Unguarded,
    /// Save the working tree under this label, and call `Pilot::snapshot_taken`.
    Snapshot(String),
    /// Look in the CLI's own files for the conversation's id.
    FindConversation,
    /// Stop the process. With `asked`, its own exit command is on the way, and deserves a moment.
    Leave {
        then: Next,
        asked: bool,
    },
}

/// Who is watching.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Audience {
    /// A terminal that takes keys, and answers the agent's queries.
    pub terminal: bool,
    /// A script that launched the agent, and waits for its results.
    pub script: bool,
    /// The terminal that launched it has closed, and nobody has come back.
    pub abandoned: bool,
}

/// What a pilot is told about a process as it starts.
#[derive(Default)]
pub struct Process {
    pub conversation: Option<String>,
    /// It opens a conversation that has earlier turns.
    pub resumed: bool,
    /// Aye chose that conversation, and not the person's own arguments.
    pub reopened: bool,
    pub read_only: bool,
    pub has_hooks: bool,
    /// A hook of the guard's runs before each prompt and each tool.
    pub is_gated: bool,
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
    watch: Watch,
    /// A person's choice, and the dialog that it is for.
    order: Option<(Answer, String)>,
    /// Since when the CLI has had no keys left to read.
    caught_up: Option<Instant>,
    repeat: Option<Repeat>,
    /// A second look for the conversation's file, which may not exist at the very start of a turn.
    find_again: Option<Instant>,
    /// A person's keys that wait for Aye's prompt to leave the input box.
    held_keys: Vec<u8>,
    resized: Option<Instant>,
    last_paste: Option<Instant>,
    /// When Aye pressed the key that ends an error.
    dismissed: Option<Instant>,
    /// A message went back to the queue after it was typed, so the box may hold it.
    has_dropped_a_paste: bool,
    ending: bool,
}

pub struct Pilot {
    profile: Rc<Profile>,
    policy: Policy,
    audience: Audience,
    flight: Flight,
    person: Person,
    paused: bool,
    read_only: bool,
    suspended: bool,
    /// When the audience last changed, or the terminal came back from its shell.
    alone_since: Option<Instant>,

    /// A prompt is promised and has not come.
    awaits_prompt: bool,
    queue: VecDeque<(Ticket, Message)>,
    /// A message has come since the last turn ended, which is a request to try again.
    may_retry: bool,
    /// The prompt that is next or being typed, with its ticket if it is a message.
    courier: Option<Courier>,
    carried: Option<(Ticket, Message)>,
    /// The first prompt of the next process, while the present one is being stopped for a restart.
    after_restart: Option<String>,
    /// Aye's own prompt, until a turn has finished it.
    task: Option<String>,
    /// When it was delivered, if that was into a conversation with earlier turns.
    task_added: Option<Instant>,
    /// A prompt that carries the same task on, once the present turn has ended.
    follow_up: Option<String>,
    /// How many dialogs the guard has refused in this task.
    refusals: u32,
    snapshot: Snapshot,
    setback: Option<Setback>,
    /// What the messages of the turn that met it are told, if it stands.
    failed_turn: Option<Ending>,
    has_wrapped_up: bool,
    engagement: Option<Engagement>,
    /// The last prompt that was delivered, to know its echo by.
    last_prompt: String,
    /// It went as an argument, and no work has shown since.
    prompt_is_unseen: bool,
    /// The messages that the present turn answers.
    in_turn: Vec<Ticket>,

    turns: Turns,
    /// A person stopped the last turn, so its end is no news to anyone.
    stopped_by_choice: bool,
    conversation: Conversation,
    failures: Failures,
    transcript: Transcript,
    results: Results,
    /// The last turn only emptied the conversation, so what the screen shows is no result.
    has_cleared: bool,
    /// The last turn was no mere command, so a hook may bring its final message.
    expects_reply: bool,
    rest: Option<Rest>,
    published: Option<(State, Option<ErrorKind>, [Option<String>; 2])>,
    /// The start of the rest that people were last notified of.
    noticed: Option<Instant>,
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
            watch: Watch::default(),
            order: None,
            caught_up: Some(now),
            repeat: None,
            find_again: None,
            held_keys: Vec::new(),
            resized: None,
            last_paste: None,
            dismissed: None,
            has_dropped_a_paste: false,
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
            person: Person::default(),
            paused: false,
            read_only: false,
            suspended: false,
            alone_since: None,
            awaits_prompt: false,
            queue: VecDeque::new(),
            may_retry: false,
            courier: None,
            carried: None,
            after_restart: None,
            task: None,
            task_added: None,
            follow_up: None,
            refusals: 0,
            snapshot: Snapshot::default(),
            setback: None,
            failed_turn: None,
            has_wrapped_up: false,
            engagement: None,
            last_prompt: String::new(),
            prompt_is_unseen: false,
            in_turn: Vec::new(),
            turns: Turns::default(),
            stopped_by_choice: false,
            conversation: Conversation::default(),
            failures: Failures::default(),
            transcript: Transcript::default(),
            results: Results::default(),
            has_cleared: false,
            expects_reply: false,
            rest: None,
            published: None,
            noticed: None,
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

    /// The conversation's id if it is known, and whether it has turns.
    pub fn conversation(&self) -> (Option<&str>, bool) {
        (self.conversation.id.as_deref(), self.conversation.has_turns)
    }

    pub fn last_key(&self) -> Option<Instant> {
        self.person.last_key()
    }

    pub fn take_actions(&mut self) -> Vec<Action> {
        std::mem::take(&mut self.actions)
    }

    /// Takes the end of the log of an agent that is resumed.
    pub fn recall(&mut self, logged: &str) {
        self.transcript.recall(logged);
    }

    fn log_finished_text(&mut self) {
        let text = self.transcript.take_finished();
        if !text.is_empty() {
            // A terminal's own scrollback is result enough for the turns that a person began there.
            if self.audience.script || !self.in_turn.is_empty() || self.screen().on_alternate_screen() {
                self.results.add(&text);
            }
            self.actions.push(Action::Log(text));
        }
    }

    fn event(&mut self, event: Event) {
        self.actions.push(Action::Event(event));
    }
}
