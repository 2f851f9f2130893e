//! The holder's end of its link to one terminal.
//!
//! A terminal gets the agent's bytes untouched, unless its stage has a margin. The one that launched the
//! agent sets the pace, as it would for the bare CLI, until it stalls. For any other, output is queued and
//! then dropped for a snapshot.
//!
//! Where it can, the holder reads and writes the terminal itself, which spares every echo two trips through the client.

use std::time::{Duration, Instant};

use aye_proto::Size;
use aye_proto::wire::{self, Terminal, ToClient};
use aye_screen::input::Scanner;
use aye_screen::{Screen, fit};
use aye_sys::Token;
use aye_sys::reactor::Reactor;
use aye_sys::terminal::Device;

use super::display::stage::Stage;

/// With this much queued, the agent waits for the terminal.
const PACE: usize = 64 << 10;
const STALL: Duration = Duration::from_secs(1);
const MAX_QUEUED: usize = 4 << 20;
const MAX_TITLE: usize = 200;
/// How long the end of a run waits for a terminal that takes nothing.
const LAST_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Launcher,
    Attached,
    ReadOnly,
}

pub struct Link {
    pub token: Token,
    pub role: Role,
    pub size: Size,
    /// It takes the agent's size, and shows nothing of Aye's.
    pub follows: bool,
    pub scanner: Scanner,
    device: Option<Device>,
    /// The stream that carries keys and output: the device, or else the client's.
    pub output: Token,
    /// Messages that must not overtake that output.
    messages: Vec<u8>,
    /// What undoes the modes that the terminal has been sent.
    undo: String,
    undo_is_news: bool,
    /// Output was dropped, so the terminal needs a snapshot.
    behind: bool,
    /// The client has given the terminal back to its shell.
    suspended: bool,
    last_progress: Instant,
    /// Stands before the agent's title, such as while the answering is paused.
    label: &'static str,
    title: String,
    pub stage: Stage,
    /// The client has been told to give the terminal back, so Aye draws no more on it.
    is_leaving: bool,
    /// The key that closed the panel may still report its release.
    pub awaits_release: bool,
    /// An agent's process sits at it, and no person.
    pub is_agent: bool,
    pub no_panel: bool,
    interjection: String,
}

impl Link {
    pub fn new(reactor: &mut Reactor, token: Token, terminal: &Terminal, role: Role, now: Instant) -> Self {
        let device = terminal.device.and_then(|number| Device::inherited(number).ok());
        let output =
            device.as_ref().and_then(|it| it.stream().ok()).map_or(token, |stream| reactor.add(stream));
        if output == token {
            reactor.write(token, &wire::message(&ToClient::RelayKeys));
        }
        Self {
            output,
            messages: Vec::new(),
            token,
            role,
            size: terminal.size,
            follows: false,
            scanner: Scanner::default(),
            device,
            undo: String::new(),
            undo_is_news: false,
            behind: role != Role::Launcher,
            suspended: false,
            last_progress: now,
            label: "",
            title: String::new(),
            stage: Stage::default(),
            is_leaving: false,
            awaits_release: false,
            is_agent: false,
            no_panel: false,
            interjection: String::new(),
        }
    }

    pub fn send(&mut self, reactor: &mut Reactor, message: &ToClient) {
        if matches!(message, ToClient::Suspend | ToClient::Detached | ToClient::Ended(_)) {
            if let Some(margin) = self.stage.margin() {
                margin.uncover();
                (self.undo, self.undo_is_news) = (margin.screen().undo(), true);
            }
            let last = self.stage.clear();
            self.write(reactor, &last);
            self.is_leaving = true;
        }
        self.messages.extend(wire::message(message));
        self.send_messages(reactor);
    }

    fn send_messages(&mut self, reactor: &mut Reactor) {
        if self.output != self.token && reactor.backlog(self.output) > 0 {
            return;
        }
        if std::mem::take(&mut self.undo_is_news) {
            reactor.write(self.token, &wire::message(&ToClient::Undo(self.undo.clone())));
        }
        if !self.messages.is_empty() {
            reactor.write(self.token, &std::mem::take(&mut self.messages));
        }
    }

    /// At the end of a run: `Err` while something is left to write, with the time to look again.
    pub fn finish(&mut self, reactor: &mut Reactor, now: Instant) -> Result<(), Option<Instant>> {
        if reactor.backlog(self.output) > 0 {
            if now < self.last_progress + LAST_WAIT {
                return Err(Some(self.last_progress + LAST_WAIT));
            }
            // A launcher waits for the end of the run, and frames to it cannot be cut.
            if self.role != Role::Launcher || self.output != self.token {
                reactor.discard_backlog(self.output);
            }
        }
        self.send_messages(reactor);
        if reactor.backlog(self.token) == 0 || self.role != Role::Launcher { Ok(()) } else { Err(None) }
    }

    pub fn show(&mut self, reactor: &mut Reactor, bytes: &[u8], now: Instant) {
        let queued = reactor.backlog(self.output);
        if queued == 0 {
            self.last_progress = now;
        }
        self.behind |= queued > MAX_QUEUED;
        if !self.behind {
            let translated = self.stage.translate(bytes);
            self.write(reactor, translated.as_deref().unwrap_or(bytes));
        }
    }

    fn write(&self, reactor: &mut Reactor, bytes: &[u8]) {
        match self.output {
            _ if bytes.is_empty() => {}
            framed if framed == self.token => reactor.write(framed, &wire::bytes(bytes)),
            device => reactor.write(device, bytes),
        }
    }

    pub fn made_progress(&mut self, now: Instant) {
        self.last_progress = now;
    }

    /// Until when the agent should wait for the terminal, if it should.
    pub fn holds_output_until(&self, reactor: &mut Reactor, now: Instant) -> Option<Instant> {
        let is_full = self.role == Role::Launcher && !self.behind && reactor.backlog(self.output) > PACE;
        Some(self.last_progress + STALL).filter(|until| is_full && *until > now)
    }

    /// Whether the keys on the terminal are the agent's.
    pub fn take_keys(&self, reactor: &mut Reactor, take: bool) {
        if self.output != self.token {
            reactor.pause(self.output, !take);
        }
    }

    pub fn suspend(&mut self, reactor: &mut Reactor) {
        self.take_keys(reactor, false);
        if self.output != self.token {
            reactor.discard_backlog(self.output);
        }

        (self.suspended, self.behind) = (true, true);
        self.undo.clear();
        self.stage.clear();
    }

    pub fn resume(&mut self, reactor: &mut Reactor) {
        self.take_keys(reactor, true);
        (self.suspended, self.is_leaving) = (false, false);
    }

    pub fn follow(&mut self, reactor: &mut Reactor, size: Size) {
        if self.follows && self.size != size {
            (self.size, self.behind) = (size, true);
            self.send(reactor, &ToClient::Size(size));
        }
    }

    /// It shows the agent, and a person at it can type.
    pub fn is_active(&self) -> bool {
        self.role != Role::ReadOnly && !self.suspended
    }

    /// Sends what has no place on the screen, such as a notification, between two of the agent's sequences.
    pub fn interject(&mut self, sequences: &str) {
        self.interjection = sequences.to_owned();
    }

    pub fn set_label(&mut self, label: &'static str) {
        self.label = label;
    }

    pub fn flash(&mut self, text: &str, now: Instant) {
        self.stage.flash(text, now);
    }

    /// The part of the terminal that the agent has.
    pub fn inner_size(&self) -> Size {
        self.stage.inner(self.size)
    }

    /// Makes room for what the stage has to show. Returns whether the agent's part has changed.
    pub fn lay_out(&mut self, reactor: &mut Reactor, screen: &Screen, now: Instant) -> bool {
        if self.suspended || self.is_leaving {
            return false;
        }
        // A new margin knows nothing of a full-screen CLI that was stopped as it stood.
        self.behind |= self.stage.is_loop && self.stage.margin().is_none() && screen.on_alternate_screen();
        let before = self.inner_size();
        let bytes = self.stage.lay_out(self.size, screen, !self.behind, now);
        self.write(reactor, &bytes);
        self.inner_size() != before
    }

    /// Sends what Aye adds to the agent's output. Returns when it next has something to add.
    pub fn refresh(&mut self, reactor: &mut Reactor, screen: &Screen, now: Instant) -> Option<Instant> {
        if self.suspended || self.behind && reactor.backlog(self.output) > 0 {
            self.send_messages(reactor);
            return None;
        }
        if std::mem::take(&mut self.behind) {
            let undo = self.stage.margin().map_or(self.undo.clone(), |margin| margin.screen().undo());
            self.show(reactor, &[undo.as_bytes(), b"\x1b[m", &screen.snapshot()].concat(), now);
        }
        let drawing = if self.is_leaving { Vec::new() } else { self.stage.draw(self.size, screen, now) };
        let undo = self.stage.margin().map_or_else(|| screen.undo(), |margin| margin.undo());
        self.undo_is_news |= undo != self.undo;
        self.undo = undo;
        self.send_messages(reactor);
        self.write(reactor, &drawing);
        let due = self.stage.due(now).filter(|_| !self.is_leaving);
        if screen.is_mid_update() {
            return due;
        }
        if !self.interjection.is_empty() {
            let sequences = std::mem::take(&mut self.interjection);
            self.write(reactor, sequences.as_bytes());
        }
        let title = match &self.stage.held {
            Some(held) => fit::start(&format!("Aye: Ctrl+Y allows, Ctrl+N refuses {}", held.act), MAX_TITLE),
            None if self.label.is_empty() => String::new(),
            None => format!("{}{}", self.label, screen.title()),
        };
        if title != self.title {
            let shown = if title.is_empty() { screen.title() } else { &title };
            self.write(reactor, format!("\x1b]2;{shown}\x07").as_bytes());
            self.title = title;
        }
        due
    }

    /// The client has gone. If it could not put its terminal back, this does.
    pub fn close(self, reactor: &mut Reactor) {
        reactor.close(self.output);
        if let Some(device) = self.device.filter(|_| !self.suspended) {
            // A terminal that has closed needs nothing.
            let _ = device.rescue(&self.undo);
        }
    }
}
