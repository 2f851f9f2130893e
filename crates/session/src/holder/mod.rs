//! The detached process that an agent lives in. It carries events to the pilot and its actions back.
//!
//! This file is the event loop. `lifecycle` starts and stops the agent's processes, `terminals`,
//! `requests`, `pipe` and `door` serve the clients, and `actions` does what the pilot says. `guarding`,
//! `nested` and `errands` keep the agent within its bounds, and `cruising` keeps it at work.

mod actions;
mod calls;
mod cruising;
mod display;
mod door;
mod errands;
mod guarding;
mod launcher;
mod lifecycle;
mod link;
mod logs;
mod meters;
mod nested;
mod notify;
mod pipe;
mod records;
mod requests;
mod resting;
mod rounds;
mod seats;
mod setup;
mod staging;
mod sweep;
mod terminals;

use std::collections::HashMap;
use std::io;

use std::time::{Duration, Instant};

use aye_pilot::{Pilot, replay};
use aye_proto::wire::{Decoder, Frame, ToClient, ToHolder};
use aye_proto::{Ending, status};
use aye_store::Home;
use aye_sys::pty::Pty;
use aye_sys::reactor::Reactor;
use aye_sys::{Token, Wake};

use cruising::Cruise;
use door::Door;
use errands::Errands;
pub use guarding::Judge;
use guarding::Protection;
use launcher::Launcher;
use lifecycle::Phase;
use link::{Link, Role};
use logs::Logs;
use notify::Notifier;
use pipe::Pipe;
use records::Records;
use requests::Requests;
pub use setup::run;

use crate::account::Fingerprint;
use crate::conversation::Finder;

const LONG_SLEEP: Duration = Duration::from_secs(1);
const READ_SIZE: usize = 1 << 16;
const LARGE_READ: usize = 1 << 10;
const MAX_CONNECTIONS: usize = 512;
const TERMINATED: i32 = 143;

struct Holder<'a> {
    reactor: &'a mut Reactor,
    home: Home,
    pilot: Pilot,

    pty: Pty,
    agent: Token,
    launcher: Launcher,
    phase: Phase,
    /// The CLI's process, while it lives.
    pid: Option<u32>,
    finder: Finder,
    stopped_with_client: bool,
    /// Said once the crashed process's leftovers have stopped writing.
    restart_note: Option<String>,

    decoders: HashMap<Token, Decoder>,
    links: Vec<Link>,
    last_output: Instant,
    /// The client that launched the agent, if it is a script, or is about to leave it to itself.
    script: Option<Token>,
    detaching: Option<Token>,
    abandoned: bool,
    pipe: Pipe,
    door: Option<Door>,
    requests: Requests,

    logs: Logs,
    /// `None` if Aye's own folder cannot be written.
    records: Option<Records>,
    account: Fingerprint,
    has_had_a_turn: bool,
    notifier: Notifier,
    protection: Protection,
    errands: Errands,
    cruise: Cruise,
}

impl Holder<'_> {
    fn serve(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        let mut last_rest = None;
        loop {
            let now = Instant::now();
            self.advance_phase(buffer, now);
            self.serve_pipe(now);
            self.end_late_errands(now);
            self.run_pilot(buffer, now);
            // The loop acts on what the pilot has found, and may leave the pilot more to do.
            let mut due =
                vec![self.serve_cruise(now), self.pid.and(self.pilot.deadline(now)), self.serve_waiters(now)];
            self.announce_held(now);
            self.set_stages(now);
            let (mut held_until, mut is_all_written) = (None, true);
            for link in &mut self.links {
                due.push(link.refresh(self.reactor, self.pilot.screen(), now));
                held_until = held_until.or(link.holds_output_until(self.reactor, now));
                if matches!(self.phase, Phase::Over)
                    && let Err(again) = link.finish(self.reactor, now)
                {
                    is_all_written = false;
                    due.push(again);
                }
            }
            if matches!(self.phase, Phase::Over)
                && is_all_written
                && self.script.is_none_or(|it| self.reactor.backlog(it) == 0)
            {
                return Ok(());
            }
            self.reactor.pause(self.agent, held_until.is_some());
            due.push(self.shed_spare_rows(now));

            let due =
                due.into_iter().chain([held_until, self.phase.due(), self.errands.due()]).flatten().min();
            let rest = self
                .records
                .as_ref()
                .map(|it| &it.record)
                .filter(|it| it.state.is_at_rest())
                .map(|it| it.state_since);
            // The holders of a fleet share their code, and should answer a message at once.
            let sleeps =
                rest.is_some() && !self.links.is_empty() && due.is_none_or(|due| due > now + LONG_SLEEP);
            if sleeps && std::mem::replace(&mut last_rest, rest) != rest {
                aye_sys::process::unmap_code();
            }
            let wake = self.reactor.wait(due.map(|due| due.saturating_duration_since(now)), buffer)?;
            self.handle(wake, buffer, Instant::now());
        }
    }

    fn handle(&mut self, wake: Wake, buffer: &mut [u8], now: Instant) {
        let device = |token| self.link_at(token).filter(|index| self.links[*index].token != token);
        match wake {
            Wake::Data(token, count) if token == self.agent => self.relay(buffer, count, now),
            Wake::Data(token, count) if Some(token) == self.pipe.token => {
                self.pipe.take(&buffer[..count], now)
            }
            Wake::Data(token, count) if self.door.as_ref().is_some_and(|door| door.token == token) => {
                self.knocked(&buffer[..count])
            }
            Wake::Data(token, count) if let Some(index) = device(token) => {
                self.keys(index, &buffer[..count], now)
            }
            Wake::Data(token, count) if self.errands.has(token) => {
                self.errand_says(token, &buffer[..count], now)
            }
            Wake::Data(token, count) => self.receive(token, &buffer[..count], now),
            Wake::Wrote(token) => {
                self.links.iter_mut().filter(|it| it.output == token).for_each(|it| it.made_progress(now))
            }
            Wake::Accepted(token) if self.decoders.len() >= MAX_CONNECTIONS => {
                self.reply(token, &ToClient::Refused(format!("it has {MAX_CONNECTIONS} clients already")));
                self.reactor.close(token);
            }
            Wake::Accepted(token) => drop(self.decoders.insert(token, Decoder::default())),
            Wake::Closed(token) if device(token).is_some() => self.tell_launcher(&ToClient::HungUp),
            Wake::Closed(token) if self.errands.has(token) => {
                self.errand_ended(token, Err("its process was killed".into()), now)
            }
            Wake::Closed(token) => self.disconnected(token, now),
            Wake::NotRaw(_) => self.tell_launcher(&ToClient::NotRaw),
            Wake::Child => self.child_changed(buffer, now),
            Wake::Terminate => {
                self.stop(Ending::because(TERMINATED, "the agent's holder was told to stop"), now)
            }
            Wake::Timeout => {}
        }
        self.act(now);
    }

    /// `buffer` holds the `count` bytes of one read. In a flood, terminals get each further read at once, and the
    /// screen gets a bufferful, most of which it need not draw.
    fn relay(&mut self, buffer: &mut [u8], mut count: usize, now: Instant) {
        let mut end = 0;
        while count > 0 {
            self.links.iter_mut().for_each(|link| link.show(self.reactor, &buffer[end..end + count], now));
            end += count;
            let goes_on = count >= LARGE_READ && end < buffer.len();
            count = if goes_on { self.reactor.read_more(self.agent, &mut buffer[end..]) } else { 0 };
        }
        self.observe(&buffer[..end], now);
    }

    fn output(&mut self, bytes: &[u8], now: Instant) {
        self.links.iter_mut().for_each(|link| link.show(self.reactor, bytes, now));
        self.observe(bytes, now);
    }

    fn observe(&mut self, bytes: &[u8], now: Instant) {
        self.last_output = now;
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

    fn run_pilot(&mut self, buffer: &mut [u8], now: Instant) {
        let is_due = |pilot: &Pilot| pilot.deadline(now).is_some_and(|due| due <= now);
        if self.pid.is_some() && is_due(&self.pilot) {
            // No key may rest on a screen that is out of date.
            self.drain(buffer, 4, now);
            if is_due(&self.pilot) {
                self.pilot.tick(now, self.reactor.backlog(self.agent) > 0 || self.pty.has_unread_input());
            }
            self.act(now);
        }
    }

    fn receive(&mut self, token: Token, bytes: &[u8], now: Instant) {
        let Some(mut decoder) = self.decoders.remove(&token) else { return };
        decoder.push(bytes);
        loop {
            match (decoder.pop(), self.link_at(token)) {
                (Ok(None), _) => return drop(self.decoders.insert(token, decoder)),
                (Ok(Some(Frame::Bytes(keys))), Some(index)) => self.keys(index, keys, now),
                (Ok(Some(Frame::Bytes(_))), None) => {}
                (Ok(Some(Frame::Message(message))), Some(index)) => {
                    if let Some(message) = self
                        .obey_terminal(index, message, now)
                        .filter(|_| self.links[index].role == Role::Launcher)
                    {
                        self.obey(token, message, true, now);
                    }
                }
                (Ok(Some(Frame::Message(ToHolder::Spawn { id, folder }))), None) => {
                    return self.spawn_nested(token, &id, &folder);
                }
                (Ok(Some(Frame::Message(message))), None) => {
                    let is_launcher = Some(token) == self.script;
                    if is_launcher || self.admits(token, &message) {
                        self.obey(token, message, is_launcher, now);
                    }
                }
                (Err(error), _) => {
                    self.reply(token, &ToClient::Refused(error.to_string()));
                    self.reactor.close(token);
                    return self.disconnected(token, now);
                }
            }
        }
    }

    fn obey(&mut self, token: Token, message: ToHolder, is_launcher: bool, now: Instant) {
        match message {
            ToHolder::Hook(told) => {
                self.logs.record(replay::HOOK, &told.to_string(), now);
                self.pilot.hook(&told, now);
                self.meter_hook(&told, now);
            }
            ToHolder::Gate(told) => self.gate(token, &told, now),
            ToHolder::Prompt(prompt) if is_launcher => {
                self.records
                    .iter_mut()
                    .zip(&prompt)
                    .for_each(|(records, prompt)| records.first_prompt(prompt));
                self.pilot.prompt(prompt, now);
            }
            ToHolder::Stop { status } if is_launcher => self.stop(Ending::quiet(status), now),
            request => self.serve_request(token, request, now),
        }
    }

    fn disconnected(&mut self, token: Token, now: Instant) {
        self.decoders.remove(&token);
        self.requests.forget(token).into_iter().for_each(|ticket| self.pilot.withdraw(ticket, now));
        self.detaching.take_if(|it| *it == token);
        if let Some(index) = self.link_at(token) {
            self.terminal_closed(index, now);
        } else if self.script.take_if(|script| *script == token).is_some() {
            self.stop(Ending::because(status::FAILED, "the command that started the agent was killed"), now);
        }
    }
}
