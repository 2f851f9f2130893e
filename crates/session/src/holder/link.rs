//! The holder's end of its link to the client that launched it.
//!
//! A terminal gets the agent's bytes untouched, and sets the pace as it would for the bare CLI. One that
//! stalls loses that right: its output is queued, then dropped for a snapshot.

use std::time::{Duration, Instant};

use aye_proto::wire::{self, Terminal, ToClient};
use aye_screen::Screen;
use aye_sys::Token;
use aye_sys::reactor::Reactor;
use aye_sys::terminal::Device;

/// With this much queued, the agent waits for the terminal.
const PACE: usize = 64 << 10;
const STALL: Duration = Duration::from_secs(1);
const MAX_QUEUED: usize = 4 << 20;
const BANNER: Duration = Duration::from_secs(4);
/// Ends any sequence that dropped output left open.
const CANCEL: &str = "\x18";

pub struct Link {
    pub token: Token,
    pub on_terminal: bool,
    device: Option<Device>,
    /// What undoes the modes that the terminal has been sent.
    undo: String,
    /// Output was dropped, so the terminal needs a snapshot.
    behind: bool,
    /// The client has given the terminal back to its shell.
    suspended: bool,
    last_progress: Instant,
    /// Stands before the agent's title, such as while the answering is paused.
    label: &'static str,
    title: String,
    banner: Option<Banner>,
}

struct Banner {
    /// `None` once it is drawn.
    text: Option<String>,
    until: Instant,
}

impl Link {
    pub fn new(token: Token, terminal: Option<&Terminal>, now: Instant) -> Self {
        Self {
            token,
            on_terminal: terminal.is_some(),
            device: terminal.and_then(|terminal| Device::open(terminal.device.as_ref()?).ok()),
            undo: String::new(),
            behind: false,
            suspended: false,
            last_progress: now,
            label: "",
            title: String::new(),
            banner: None,
        }
    }

    pub fn send(&self, reactor: &mut Reactor, message: &ToClient) {
        reactor.write(self.token, &wire::message(message));
    }

    pub fn show(&mut self, reactor: &mut Reactor, bytes: &[u8], now: Instant) {
        let queued = reactor.backlog(self.token);
        if queued == 0 {
            self.last_progress = now;
        }
        self.behind |= queued > MAX_QUEUED;
        if self.on_terminal && !self.behind && !bytes.is_empty() {
            reactor.write(self.token, &wire::bytes(bytes));
        }
    }

    pub fn made_progress(&mut self, now: Instant) {
        self.last_progress = now;
    }

    /// Until when the agent should wait for the terminal, if it should.
    pub fn holds_output_until(&self, reactor: &mut Reactor, now: Instant) -> Option<Instant> {
        let is_full = self.on_terminal && !self.behind && reactor.backlog(self.token) > PACE;
        Some(self.last_progress + STALL).filter(|until| is_full && *until > now)
    }

    pub fn suspend(&mut self) {
        (self.suspended, self.behind) = (true, true);
        self.undo.clear();
    }

    pub fn resume(&mut self) {
        self.suspended = false;
    }

    pub fn set_label(&mut self, label: &'static str) {
        self.label = label;
    }

    pub fn flash(&mut self, text: &str, now: Instant) {
        self.banner = Some(Banner { text: Some(format!(" Aye: {text} ")), until: now + BANNER });
    }

    /// Sends what Aye adds to the agent's output. Returns when it next has something to add.
    pub fn refresh(&mut self, reactor: &mut Reactor, screen: &Screen, now: Instant) -> Option<Instant> {
        if !self.on_terminal || self.suspended || self.behind && reactor.backlog(self.token) > 0 {
            return None;
        }
        if std::mem::take(&mut self.behind) {
            self.show(reactor, &[CANCEL.as_bytes(), self.undo.as_bytes(), &screen.snapshot()].concat(), now);
        }
        let undo = screen.undo();
        if undo != self.undo {
            self.undo.clone_from(&undo);
            self.send(reactor, &ToClient::Undo(undo));
        }
        if screen.is_mid_update() {
            return None;
        }
        let title =
            if self.label.is_empty() { String::new() } else { format!("{}{}", self.label, screen.title()) };
        if title != self.title {
            let shown = if title.is_empty() { screen.title() } else { &title };
            self.show(reactor, format!("\x1b]2;{shown}\x07").as_bytes(), now);
            self.title = title;
        }
        let text = match self.banner.take_if(|banner| banner.until <= now) {
            Some(_) => Some(String::new()),
            None => self.banner.as_mut().and_then(|banner| banner.text.take()),
        };
        if let Some(text) = text.filter(|_| screen.on_alternate_screen()) {
            self.show(reactor, screen.top_row(&text).as_bytes(), now);
        }
        self.banner.as_ref().map(|banner| banner.until)
    }

    /// The client has gone. If it could not put its terminal back, this does.
    pub fn close(self) {
        if let Some(device) = self.device.filter(|_| !self.suspended) {
            // A terminal that has closed needs nothing.
            let _ = device.rescue(&format!("{CANCEL}{}", self.undo));
        }
    }
}
