//! The detached process that an agent lives in. It carries events to the pilot and its actions back.
//!
//! This file is the event loop. `lifecycle` starts, restarts and stops the agent's processes.

mod launcher;
mod lifecycle;
mod link;
mod logs;
mod setup;
mod sweep;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::Instant;

use aye_pilot::{Action, Pilot, replay};
use aye_proto::wire::{Decoder, Frame, ToClient, ToHolder};
use aye_proto::{Ending, Event, status};
use aye_sys::pty::Pty;
use aye_sys::reactor::Reactor;
use aye_sys::{Token, Wake, tree};

use launcher::Launcher;
use lifecycle::Phase;
use link::Link;
use logs::Logs;
pub use setup::run;

use crate::conversation::Finder;

const READ_SIZE: usize = 1 << 16;
/// Input beyond this is dropped, since the agent is not reading.
const MAX_UNREAD_KEYS: usize = 16 << 20;
const MAX_CONNECTIONS: usize = 256;
const TERMINATED: i32 = 143;

struct Holder<'a> {
    reactor: &'a mut Reactor,
    pty: Pty,
    agent: Token,
    link: Option<Link>,
    decoders: HashMap<Token, Decoder>,
    pilot: Pilot,
    logs: Logs,
    launcher: Launcher,
    finder: Finder,
    folder: PathBuf,
    marker: String,
    phase: Phase,
    /// The CLI's process, while it lives.
    pid: Option<u32>,
    stopped_with_client: bool,
    /// Said once the crashed process's leftovers have stopped writing.
    restart_note: Option<String>,
}

impl Holder<'_> {
    fn serve(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        // The client may have said more than its first message already.
        if let Some(client) = self.link.as_ref().map(|link| link.token) {
            self.receive(client, &[], Instant::now());
        }
        loop {
            let now = Instant::now();
            let phase_due = self.advance_phase(buffer, now);
            let pilot_due = self.run_pilot(buffer, now);
            let (mut link_due, mut held_until) = (None, None);
            if let Some(link) = &mut self.link {
                link_due = link.refresh(self.reactor, self.pilot.screen(), now);
                held_until = link.holds_output_until(self.reactor, now);
            }
            if matches!(self.phase, Phase::Over) {
                let Some(Err(due)) = self.link.as_mut().map(|link| link.finish(self.reactor, now)) else {
                    return Ok(());
                };
                link_due = due;
            }
            self.reactor.pause(self.agent, held_until.is_some());

            let due = [phase_due, pilot_due, link_due, held_until].into_iter().flatten().min();
            let wake = self.reactor.wait(due.map(|due| due.saturating_duration_since(now)), buffer)?;
            self.handle(wake, buffer, Instant::now());
        }
    }

    fn handle(&mut self, wake: Wake, buffer: &mut [u8], now: Instant) {
        match wake {
            Wake::Data(token, count) if token == self.agent => self.output(&buffer[..count], now),
            Wake::Data(token, count) if self.is_device(token) => self.keys(&buffer[..count], now),
            Wake::Data(token, count) => self.receive(token, &buffer[..count], now),
            Wake::Wrote(token) => {
                self.link.iter_mut().filter(|it| it.output == token).for_each(|it| it.made_progress(now))
            }
            Wake::Accepted(token) if self.decoders.len() >= MAX_CONNECTIONS => self.reactor.close(token),
            Wake::Accepted(token) => drop(self.decoders.insert(token, Decoder::default())),
            Wake::Closed(token) if self.is_device(token) => self.tell(&ToClient::HungUp),
            Wake::Closed(token) => self.disconnected(token, now),
            Wake::NotRaw(_) => self.tell(&ToClient::NotRaw),
            Wake::Child => self.child_changed(buffer, now),
            Wake::Terminate => {
                self.stop(Ending::because(TERMINATED, "the agent's holder was told to stop"), now)
            }
            Wake::Timeout => {}
        }
        self.act(now);
    }

    fn is_device(&self, token: Token) -> bool {
        self.link.as_ref().is_some_and(|link| link.output == token && link.token != token)
    }

    fn output(&mut self, bytes: &[u8], now: Instant) {
        if let Some(link) = &mut self.link {
            link.show(self.reactor, bytes, now);
        }
        self.logs.output(bytes, now);
        self.pilot.output(bytes, now);
    }

    /// Reads what the agent has written already, up to `reads` times.
    fn drain(&mut self, buffer: &mut [u8], reads: usize, now: Instant) {
        for _ in 0..reads {
            match self.reactor.read_now(self.agent, buffer) {
                0 => return,
                count => self.output(&buffer[..count], now),
            }
        }
    }

    fn run_pilot(&mut self, buffer: &mut [u8], now: Instant) -> Option<Instant> {
        self.pid?;
        let is_due = |pilot: &Pilot| pilot.deadline(now).is_some_and(|due| due <= now);
        if is_due(&self.pilot) {
            // No key may rest on a screen that is out of date.
            self.drain(buffer, 4, now);
        }
        if is_due(&self.pilot) {
            self.pilot.tick(now, self.reactor.backlog(self.agent) > 0 || self.pty.has_unread_input());
        }
        self.act(now);
        self.pilot.deadline(now)
    }

    fn receive(&mut self, token: Token, bytes: &[u8], now: Instant) {
        let Some(mut decoder) = self.decoders.remove(&token) else { return };
        let is_client = self.link.as_ref().is_some_and(|link| link.token == token);
        decoder.push(bytes);
        loop {
            match decoder.pop() {
                Ok(None) => return drop(self.decoders.insert(token, decoder)),
                Ok(Some(Frame::Message(ToHolder::Hook(told)))) => {
                    self.logs.record(replay::HOOK, &told.to_string(), now);
                    self.pilot.hook(&told, now);
                }
                // The agent can reach the socket too, and must not answer its own dialogs through it.
                Ok(Some(Frame::Bytes(keys))) if is_client => self.keys(keys, now),
                Ok(Some(Frame::Message(message))) if is_client => self.obey(message, now),
                Ok(Some(_)) | Err(_) => {
                    self.reactor.close(token);
                    return self.disconnected(token, now);
                }
            }
        }
    }

    fn keys(&mut self, keys: &[u8], now: Instant) {
        const CTRL_C: u8 = 3;
        if self.pid.is_some() {
            self.pilot.input(keys, now);
        } else if keys.contains(&CTRL_C) {
            self.stop(Ending::quiet(130), now);
        }
    }

    fn obey(&mut self, message: ToHolder, now: Instant) {
        match message {
            ToHolder::Prompt(prompt) => self.pilot.prompt(prompt, now),
            ToHolder::Resize(size) => {
                self.logs.record("r", &format!("{}x{}", size.columns, size.rows), now);
                self.pilot.resize(size, now);
                if let Err(error) = self.pty.resize(size) {
                    self.warn(format!("the agent's terminal cannot be resized: {error}"), now);
                }
            }
            ToHolder::Suspended => {
                self.link.iter_mut().for_each(|link| link.suspend(self.reactor));
                self.pilot.suspend(true, now);
            }
            ToHolder::Resumed => {
                self.link.iter_mut().for_each(|link| link.resume(self.reactor));
                self.pilot.suspend(false, now);
                self.continue_agent();
            }
            ToHolder::Stop { status } => self.stop(Ending::quiet(status), now),
            ToHolder::Launch { .. } | ToHolder::Hook(_) => {}
        }
    }

    fn disconnected(&mut self, token: Token, now: Instant) {
        self.decoders.remove(&token);
        let Some(link) = self.link.take_if(|link| link.token == token) else { return };
        if link.on_terminal {
            link.close(self.reactor);
            self.pilot.terminal_closed(now);
            self.continue_agent();
        } else {
            self.stop(Ending::because(status::FAILED, "the command that started the agent was killed"), now);
        }
    }

    fn act(&mut self, now: Instant) {
        for action in self.pilot.take_actions() {
            match action {
                Action::Keys(_)
                    if self.pid.is_none() || self.reactor.backlog(self.agent) > MAX_UNREAD_KEYS => {}
                Action::Keys(keys) => self.reactor.write(self.agent, &keys),
                Action::Event(event) => self.event(event, now),
                Action::Log(text) => self.logs.text(&text),
                Action::Result(text) => self.tell(&ToClient::Result(text)),
                Action::FindConversation => {
                    self.find_conversation();
                    self.act(now);
                }
                Action::End { ending, asked } => self.end(ending, asked, now),
            }
        }
        for warning in self.logs.take_warnings() {
            self.warn(warning, now);
        }
    }

    fn find_conversation(&mut self) {
        let family = || tree::offspring(&self.marker);
        if let Some(id) = self.finder.find(&self.launcher.profile.conversation, family) {
            self.pilot.conversation_found(id);
        }
    }

    fn event(&mut self, event: Event, now: Instant) {
        match (&event, &mut self.link) {
            (Event::Paused { paused }, Some(link)) => {
                link.set_label(if *paused { "⏸ Aye paused · " } else { "" });
                link.flash(
                    if *paused { "paused, dialogs are yours" } else { "answering dialogs again" },
                    now,
                );
            }
            (Event::Warning { message }, Some(link)) => {
                link.flash(message, now);
                link.send(self.reactor, &ToClient::Note(message.clone()));
            }
            _ => {}
        }
        self.logs.event(event, now);
    }

    fn warn(&mut self, message: String, now: Instant) {
        self.event(Event::Warning { message }, now);
    }

    fn tell(&mut self, message: &ToClient) {
        if let Some(link) = &mut self.link {
            link.send(self.reactor, message);
        }
    }
}
