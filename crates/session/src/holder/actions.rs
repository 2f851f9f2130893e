//! Carries out what the pilot has decided, and sends each event where it belongs.

use std::time::{Duration, Instant};

use aye_pilot::Action;
use aye_proto::text::{one_line, printable};
use aye_proto::wire::ToClient;
use aye_proto::{Ending, Event, Occasion, Stamped, status};
use jiff::Timestamp;

use super::Holder;
use super::link::Role;
use super::notify::wording;
use super::requests::Awaited;
use crate::errand::Errand;

/// Input beyond this is dropped, since the agent is not reading.
const MAX_UNREAD_KEYS: usize = 16 << 20;
/// A person who pressed a key this recently is looking at the agent.
const PRESENT: Duration = Duration::from_secs(30);

impl Holder<'_> {
    pub(super) fn act(&mut self, now: Instant) {
        for action in self.pilot.take_actions() {
            match action {
                Action::Judge(acts) => {
                    self.judge(&acts, None).into_iter().for_each(|judged| self.pilot.judged(judged))
                }
                Action::Gate(ticket, ruling) => {
                    let answer =
                        ruling.map_or_else(ToClient::Refused, |()| ToClient::Accepted(String::new()));
                    self.answer(|awaited| awaited == Awaited::Gate(ticket), &[answer]);
                }
                Action::Unguarded => self.unguarded(now),
                Action::Snapshot(label) => {
                    self.send_on(&Errand::Snapshot { agent: self.launcher.launch.id.clone(), label }, now)
                }
                Action::Stumbled(stumble) => self.stumbled(stumble, now),
                Action::Resumed => self.resumed(now),
                Action::Said(said) => self.round_said(said),
                Action::Undelivered(ticket, reason) if self.is_the_loop_s(ticket) => {
                    self.round_answered(
                        &[ticket],
                        &Ending::because(status::FAILED, format!("the prompt was not delivered: {reason}")),
                    );
                }
                Action::Keys(_)
                    if self.pid.is_none() || self.reactor.backlog(self.agent) > MAX_UNREAD_KEYS => {}
                Action::Keys(keys) => self.reactor.write(self.agent, &keys),
                Action::TakeBackKeys => self.pty.discard_unread_input(),
                Action::Event(event) => self.event(event, now),
                Action::Log(text) => {
                    self.logs.text(&text);
                    self.records.iter_mut().for_each(|records| records.text(&text));
                }
                Action::Result(text) => {
                    self.script
                        .into_iter()
                        .for_each(|script| self.reply(script, &ToClient::Result(text.clone())));
                    self.requests.result = Some(text);
                }
                Action::Delivered(ticket) => {
                    self.requests.result = None;
                    self.records.iter_mut().for_each(|records| records.message_delivered(ticket));
                }
                Action::Undelivered(ticket, reason) => self.undelivered(ticket, reason, now),
                Action::Answered(tickets, ending) => {
                    self.publish();
                    self.round_answered(&tickets, &ending);
                    if ending.status == status::DONE && !self.pilot.ran_a_command() {
                        self.recovered(now);
                    }
                    self.turn_answered(&tickets, ending);
                }
                Action::Chosen(chosen) => self.answer(
                    |it| it == Awaited::Choice,
                    &[chosen.map_or_else(ToClient::Refused, ToClient::Accepted)],
                ),
                Action::FindConversation => {
                    self.find_conversation(now);
                    self.act(now);
                }
                Action::Leave { then, asked } => self.end(then, asked, now),
            }
        }
        self.publish();
        let of_records = self.records.as_mut().map(|records| records.take_warnings()).unwrap_or_default();
        for warning in self.logs.take_warnings().into_iter().chain(of_records) {
            self.warn(warning, now);
        }
    }

    fn publish(&mut self) {
        self.records.iter_mut().for_each(|records| records.publish(&self.pilot));
    }

    pub(super) fn warn(&mut self, message: String, now: Instant) {
        self.event(Event::Warning { message }, now);
    }

    pub(super) fn event(&mut self, event: Event, now: Instant) {
        let launch = &self.launcher.launch;
        let stamped = Stamped::new(Timestamp::now(), launch.id.clone(), launch.name.clone(), event);
        let line = serde_json::to_string(&stamped).unwrap_or_default();
        self.logs.event(&stamped.event, &line, now);
        self.records.iter_mut().for_each(|records| records.event(&stamped.event, &line, &self.pilot));
        match stamped.event {
            Event::Paused { paused } => {
                for link in &mut self.links {
                    link.set_label(if paused { "⏸ Aye paused · " } else { "" });
                    link.flash(
                        if paused { "paused, dialogs are yours" } else { "answering dialogs again" },
                        now,
                    );
                }
            }
            Event::Warning { message } => {
                self.links.iter_mut().for_each(|link| link.flash(&message, now));
                self.tell_launcher(&ToClient::Note(message));
            }
            // A person may have signed in since the start.
            Event::TurnEnded { .. } if !std::mem::replace(&mut self.has_had_a_turn, true) => {
                self.save_launch()
            }
            Event::Notice { occasion, message } => {
                if occasion == Occasion::Refused {
                    let note = format!("the guard refused {message}");
                    self.links.iter_mut().for_each(|link| link.flash(&note, now));
                    self.script
                        .into_iter()
                        .for_each(|script| self.reply(script, &ToClient::Note(note.clone())));
                }
                self.notify(occasion, &message, &line, now);
            }
            _ => {}
        }
    }

    /// Unlike a note, this shows on a terminal at once, before the CLI draws.
    pub(super) fn say_at_launch(&mut self, line: &str, now: Instant) {
        for link in &mut self.links {
            link.lay_out(self.reactor, self.pilot.screen(), now);
            link.show(self.reactor, format!("ay: {}\r\n", one_line(&printable(line))).as_bytes(), now);
            link.stage.said_at_launch(line, now);
        }
        self.script
            .into_iter()
            .chain(self.detaching)
            .for_each(|token| self.reply(token, &ToClient::Note(line.into())));
    }

    pub(super) fn tell_launcher(&mut self, message: &ToClient) {
        self.links
            .iter_mut()
            .filter(|link| link.role == Role::Launcher)
            .for_each(|link| link.send(self.reactor, message));
        self.script.into_iter().chain(self.detaching).for_each(|token| self.reply(token, message));
    }

    fn notify(&mut self, occasion: Occasion, message: &str, line: &str, now: Instant) {
        let launch = &self.launcher.launch;
        let label = launch.name.clone().unwrap_or_else(|| format!("{} {}", launch.cli, launch.id));
        let (title, body) = wording(&label, occasion, message);
        let is_watched =
            !self.links.is_empty() && self.pilot.last_key().is_some_and(|key| now < key + PRESENT);
        if launch.notify.terminal && !is_watched {
            let bell = if occasion == Occasion::Finished { "" } else { "\x07" };
            self.links
                .iter_mut()
                .for_each(|link| link.interject(&format!("\x1b]9;Aye: {title}: {body}\x07{bell}")));
        }
        // A script hears of it by the exit status.
        if launch.notify.desktop && !is_watched && self.script.is_none() {
            self.notifier.desktop(&title, &body, now);
        }
        if let Some(Err(error)) =
            launch.notify.command.as_ref().map(|command| self.notifier.command(command, line, now))
        {
            self.warn(format!("the notify command was not run: {error}"), now);
        }
    }
}
