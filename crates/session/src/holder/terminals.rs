//! The terminals that show an agent: their keys, their common size, their coming and going.

use std::time::Instant;

use aye_pilot::Audience;
use aye_proto::wire::{Choice, Terminal, ToClient, ToHolder};
use aye_proto::{Ending, Event, Size};
use aye_screen::input::Key;
use aye_sys::Token;

use super::Holder;
use super::display::panel::Panel;
use super::link::{Link, Role};
use crate::identity::Caller;

const DETACH_KEY: u8 = b'\\' & 0x1f;
const PANEL_KEY: u8 = b'o' & 0x1f;
const CTRL_C: u8 = 3;
const ANSWER_KEYS: [(u8, Choice); 2] = [(b'y' & 0x1f, Choice::Approve), (b'n' & 0x1f, Choice::Deny)];
const INTERRUPTED: i32 = 130;

impl Holder<'_> {
    /// The terminal whose client or device this stream is.
    pub(super) fn link_at(&self, token: Token) -> Option<usize> {
        self.links.iter().position(|link| link.token == token || link.output == token)
    }

    pub(super) fn attach(
        &mut self,
        token: Token,
        size: Option<Size>,
        read_only: bool,
        no_panel: bool,
        now: Instant,
    ) {
        let role = if read_only { Role::ReadOnly } else { Role::Attached };
        let terminal = Terminal { size: size.unwrap_or(Size { columns: 0, rows: 0 }), device: None };
        let mut link = Link::new(self.reactor, token, &terminal, role, now);
        link.follows = size.is_none();
        link.is_agent = self.caller(token) != Caller::Person;
        link.no_panel = no_panel || link.is_agent;
        self.links.push(link);
        self.abandoned &= read_only;
        self.terminals_changed(now);
    }

    pub(super) fn keys(&mut self, index: usize, mut keys: &[u8], now: Instant) {
        while !keys.is_empty() {
            keys = match self.links[index].stage.panel {
                Some(_) => self.panel_keys(index, keys, now),
                None => self.agent_keys(index, keys, true, now),
            };
        }
    }

    /// Returns the keys that are the panel's, if one of them has opened it.
    pub(super) fn agent_keys<'a>(
        &mut self,
        index: usize,
        keys: &'a [u8],
        may_open: bool,
        now: Instant,
    ) -> &'a [u8] {
        let ctrl_c = self.takes_ctrl_c().then_some(CTRL_C);
        let answers_queries = self.links.iter().position(Link::is_active) == Some(index);
        let link = &mut self.links[index];
        let detach_key = (link.role != Role::Launcher).then_some(DETACH_KEY);
        let may_type =
            link.role != Role::ReadOnly && !(link.is_agent && self.pilot.only_a_person_may_answer());
        let answers = ANSWER_KEYS.into_iter().filter(|_| may_type && self.protection.takes_an_answer(now));
        let hotkeys: Vec<u8> = self
            .launcher
            .launch
            .policy
            .pause_key
            .into_iter()
            .chain(detach_key)
            .chain(ctrl_c)
            .chain(answers.clone().map(|(key, _)| key))
            .collect();
        let has_panel = may_open && link.stage.bar.is_some() && link.is_active() && !link.no_panel;
        let (mut input, rest) = link.scanner.scan_up_to(has_panel.then_some(PANEL_KEY), keys, &hotkeys);
        if rest.is_some() {
            link.stage.panel = Some(Panel::default());
        }
        if std::mem::take(&mut link.awaits_release) && input.keys.is_empty() && keys.ends_with(b":3u") {
            return &[];
        }
        if let Some(margin) = link.stage.margin() {
            input.forward = margin.correct_replies(&input.forward);
        }
        let detaches = detach_key.is_some_and(|key| input.keys.contains(&Key::Control(key)));
        input.keys.retain(|key| Some(*key) != detach_key.map(Key::Control));
        if let Some((key, choice)) =
            answers.into_iter().find(|(key, _)| input.keys.contains(&Key::Control(*key)))
        {
            input.keys.retain(|other| *other != Key::Control(key));
            self.pilot.choose(&choice).err().into_iter().for_each(|why| link.flash(&why, now));
        }

        let interrupts =
            input.keys.iter().filter(|key| may_type && Some(**key) == ctrl_c.map(Key::Control)).count();
        input.keys.retain(|key| Some(*key) != ctrl_c.map(Key::Control));
        (0..interrupts).for_each(|_| self.ctrl_c(now));
        // Every terminal answers a query, and the agent must get one answer.
        if may_type && (answers_queries || !input.keys.is_empty()) {
            if self.pid.is_some() {
                self.pilot.input(input, now);
            } else if input.keys.contains(&Key::Control(CTRL_C)) {
                self.stop(Ending::quiet(INTERRUPTED), now);
            }
        }
        if detaches {
            let link = &mut self.links[index];
            link.stage.panel = None;
            if !self.pilot.screen().on_alternate_screen() {
                // The shell's prompt goes beneath what the agent has drawn.
                link.show(self.reactor, b"\x1b[9999H\r\n", now);
            }
            link.send(self.reactor, &ToClient::Detached);
            self.links.remove(index);
            self.terminals_changed(now);
            return &[];
        }
        rest.unwrap_or_default()
    }

    /// Returns a message that is not about the terminal.
    pub(super) fn obey_terminal(
        &mut self,
        index: usize,
        message: ToHolder,
        now: Instant,
    ) -> Option<ToHolder> {
        let link = &mut self.links[index];
        match message {
            ToHolder::Resize(_) if link.follows => {}
            ToHolder::Resize(size) => link.size = size,
            ToHolder::Detach => {
                self.terminal_closed(index, now);
                return None;
            }
            ToHolder::Suspended => link.suspend(self.reactor),
            ToHolder::Resumed => {
                link.resume(self.reactor);
                if link.role == Role::Launcher {
                    self.continue_agent(now);
                }
            }
            other => return Some(other),
        }
        self.links[index].lay_out(self.reactor, self.pilot.screen(), now);
        self.terminals_changed(now);
        None
    }

    pub(super) fn terminal_closed(&mut self, index: usize, now: Instant) {
        let link = self.links.remove(index);
        if link.role == Role::Launcher {
            self.abandoned = !self.links.iter().any(Link::is_active);
            self.continue_agent(now);
            self.event(Event::Detached, now);
        }
        link.close(self.reactor);
        self.terminals_changed(now);
    }

    /// The agent draws for the smallest terminal that a person can type at, and keeps its size with none.
    pub(super) fn terminals_changed(&mut self, now: Instant) {
        let is_loop = self.launcher.launch.plan.is_some() || self.cruise.plan().is_some();
        self.links.iter_mut().for_each(|link| link.stage.is_loop = is_loop && !link.follows);
        let sizes = self.links.iter().filter(|link| link.is_active() && !link.follows).map(Link::inner_size);
        let smallest =
            sizes.reduce(|a, b| Size { columns: a.columns.min(b.columns), rows: a.rows.min(b.rows) });
        let audience = Audience {
            terminal: self.links.iter().any(Link::is_active),
            script: self.script.is_some(),
            abandoned: self.abandoned,
        };
        self.pilot.set_audience(audience, now);
        if let Some(size) = smallest.filter(|size| size.clamped() != self.pilot.screen().size()) {
            self.logs.record("r", &format!("{}x{}", size.columns, size.rows), now);
            self.pilot.resize(size, now);
            if let Err(error) = self.pty.resize(size) {
                self.warn(format!("the agent's terminal cannot be resized: {error}"), now);
            }
        }
        let size = self.pilot.screen().size();
        self.links.iter_mut().for_each(|link| link.follow(self.reactor, size));
        // The screen of a terminal that has gone is freed at once.
        aye_sys::process::release_memory();
    }
}
