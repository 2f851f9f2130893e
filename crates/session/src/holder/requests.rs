//! What other commands ask of a holder, and the answers that they wait for.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use aye_pilot::Ticket;
use aye_proto::wire::{self, Message, ToClient, ToHolder};
use aye_proto::{Ending, Event, Occasion, status};
use aye_screen::input::Scanner;
use aye_sys::Token;
use jiff::Timestamp;

use super::Holder;
use crate::account::Fingerprint;

/// What a connection waits to hear.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    Reply(Ticket),
    Rest { bg_wait: Duration },
    Gate(Ticket),
    Choice,
    Start,
    End,
}

#[derive(Default)]
pub struct Requests {
    waiting: Vec<(Token, Awaited)>,
    /// Those that outwait a question or a limit, with the last one that they were told of.
    patient: HashMap<Token, Option<Ending>>,
    last_ticket: Ticket,
    /// The latest turn's result, for those who sent its prompt.
    pub result: Option<String>,
}

impl Requests {
    pub fn add(&mut self, token: Token, awaited: Awaited) {
        self.waiting.push((token, awaited));
    }

    /// It names a file too, and so must differ from those of an earlier holder.
    pub fn next_ticket(&mut self) -> Ticket {
        self.last_ticket = Timestamp::now().as_microsecond().unsigned_abs().max(self.last_ticket + 1);
        self.last_ticket
    }

    /// Returns the acts that it had waited at the gate with.
    pub fn forget(&mut self, token: Token) -> Vec<Ticket> {
        self.patient.remove(&token);
        let gone = self.waiting.extract_if(.., |(other, _)| *other == token);
        gone.filter_map(|(_, awaited)| if let Awaited::Gate(ticket) = awaited { Some(ticket) } else { None })
            .collect()
    }
}

impl Holder<'_> {
    pub(super) fn serve_request(&mut self, token: Token, request: ToHolder, now: Instant) {
        let mut answer = None;
        let awaited = match request {
            ToHolder::Attach { size, read_only, no_panel } => {
                return self.attach(token, size, read_only, no_panel, now);
            }
            ToHolder::Notify { task, news } => {
                return self.serve_request(
                    token,
                    ToHolder::Send { message: news.message(task), wait: false },
                    now,
                );
            }
            ToHolder::Converse(message) => {
                self.requests.patient.insert(token, None);
                return self.serve_request(token, ToHolder::Send { message, wait: true }, now);
            }
            ToHolder::View => {
                let logged = self.records.as_ref().map_or(0, |records| records.text.length());
                return self.reply(
                    token,
                    &ToClient::View(wire::View {
                        logged,
                        settings: self.cruise.settings(),
                        ..self.pilot.view()
                    }),
                );
            }
            ToHolder::Send { .. } | ToHolder::Press(_) | ToHolder::Restart | ToHolder::Answer(_)
                if self.cruise.is_headless() =>
            {
                Err("it is a headless loop, which has no interface. `ay set` changes its task".into())
            }
            ToHolder::Set(changes) => match self.set_all(&changes, now) {
                Ok(()) => return self.serve_request(token, ToHolder::View, now),
                Err(why) => Err(why),
            },
            ToHolder::Send { message, wait } => self.take_message(message).map(|(ticket, unsaved)| {
                answer = Some(ToClient::Queued { position: self.pilot.queued(), unsaved });
                wait.then_some(Awaited::Reply(ticket))
            }),
            ToHolder::Press(_) if self.pid.is_none() => Err("its CLI is starting again".into()),
            ToHolder::Press(keys) => {
                self.pilot.input(Scanner::default().scan(keys.as_bytes(), &[]), now);
                answer = Some(ToClient::Accepted(String::new()));
                Ok(None)
            }
            ToHolder::Wait { bg_wait } => {
                Ok(Some(Awaited::Rest { bg_wait: bg_wait.unwrap_or(self.launcher.launch.policy.bg_wait) }))
            }
            ToHolder::Answer(choice) => self.pilot.choose(&choice).map(|()| Some(Awaited::Choice)),
            ToHolder::Restart => {
                self.check_account().and_then(|()| self.pilot.restart(now)).map(|()| Some(Awaited::Start))
            }
            ToHolder::Quit => {
                self.pilot.quit(now);
                Ok(Some(Awaited::End))
            }
            _ => Err("only the command that launched the agent can ask that".into()),
        };
        match awaited {
            Ok(awaited) => self.requests.waiting.extend(awaited.map(|awaited| (token, awaited))),
            Err(why) => self.reply(token, &ToClient::Refused(why)),
        }
        answer.iter().for_each(|answer| self.reply(token, answer));
    }

    /// The variables are the holder's own and cannot change, but a sign-in in the CLI's files can.
    fn check_account(&self) -> Result<(), String> {
        let now = Fingerprint::take(&self.launcher.profile, self.launcher.launch.id.as_str());
        self.account
            .change(&now)
            .map_or(Ok(()), |change| Err(format!("{change}. Stop it, then resume it with --new-account")))
    }

    /// Also says why the message is not on disk, if it is not.
    pub(super) fn take_message(&mut self, message: Message) -> Result<(Ticket, Option<String>), String> {
        if self.phase.is_ending() {
            return Err("it is stopping".into());
        }
        if self.cruise.is_headless() {
            return Err("it is a headless loop".into());
        }
        let ticket = self.requests.next_ticket();
        self.pilot.send(ticket, message.clone())?;
        let unsaved = self.records.as_mut().and_then(|records| {
            records.first_prompt(&message.text);
            records.publish(&self.pilot);
            records.keep_message(ticket, &message.text).err()
        });
        Ok((ticket, unsaved.map(|error| error.to_string())))
    }

    /// Answers those whose time has come. Returns when the next one's will.
    pub(super) fn serve_waiters(&mut self, now: Instant) -> Option<Instant> {
        if let Some(due) = self.pipe.due().filter(|_| !self.phase.is_ending()) {
            return Some(due);
        }
        let (mut due, paused) = (None, self.cruise.outcome());
        self.requests.waiting.retain(|(token, awaited)| {
            let outcome = match awaited {
                Awaited::Rest { bg_wait } => {
                    paused.as_ref().map(|it| (now, it)).or(self.pilot.outcome(*bg_wait))
                }
                // A sender would otherwise wait for ever behind a question or a limit.
                Awaited::Reply(_) => {
                    self.pilot.outcome(Duration::ZERO).filter(|(_, it)| it.status != status::DONE)
                }
                _ => None,
            };
            let Some((at, outcome)) = outcome else { return true };
            if at > now {
                due = Some(due.unwrap_or(at).min(at));
            } else if let Some(told) = self.requests.patient.get_mut(token) {
                if told.replace(outcome.clone()).as_ref() != Some(outcome) {
                    let note = ToClient::Note(outcome.reason.clone().unwrap_or_default());
                    self.reactor.write(*token, &wire::message(&note));
                }
                return true;
            } else {
                self.reactor.write(*token, &wire::message(&ToClient::Settled(outcome.clone())));
            }
            at > now
        });
        due
    }

    pub(super) fn answer(&mut self, is_meant: impl Fn(Awaited) -> bool, messages: &[ToClient]) {
        for (token, _) in self.requests.waiting.extract_if(.., |(_, awaited)| is_meant(*awaited)) {
            messages.iter().for_each(|message| self.reactor.write(token, &wire::message(message)));
        }
    }

    pub(super) fn turn_answered(&mut self, tickets: &[Ticket], ending: Ending) {
        let result =
            self.requests.result.take().filter(|_| ending.status == status::DONE).map(ToClient::Result);
        let messages: Vec<ToClient> = result.into_iter().chain([ToClient::Settled(ending)]).collect();
        self.answer(
            |awaited| matches!(awaited, Awaited::Reply(ticket) if tickets.contains(&ticket)),
            &messages,
        );
    }

    pub(super) fn undelivered(&mut self, ticket: Ticket, reason: String, now: Instant) {
        let file = self.records.as_mut().and_then(|records| records.message_undelivered(ticket));
        let ending = Ending::because(status::FAILED, format!("the message was not delivered: {reason}"));
        self.answer(|awaited| awaited == Awaited::Reply(ticket), &[ToClient::Settled(ending)]);
        self.event(Event::Undelivered { reason: reason.clone(), file }, now);
        self.event(Event::Notice { occasion: Occasion::Undelivered, message: reason }, now);
    }

    pub(super) fn reply(&mut self, token: Token, message: &ToClient) {
        self.reactor.write(token, &wire::message(message));
    }
}
