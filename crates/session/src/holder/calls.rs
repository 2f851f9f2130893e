//! A round of a headless loop: one fresh call of the CLI.

use std::time::Instant;

use aye_cruise::{Input, Setback, Turn};
use aye_pilot::meter::Reading;
use aye_pilot::stream::{News, Outcome};
use aye_proto::plan::Progress;
use aye_proto::run::{EndedBy, Wait, Work};
use aye_proto::wire::ToClient;
use aye_proto::{ErrorKind, Event, Occasion, State};
use aye_sys::tree;
use jiff::Timestamp;

use super::errands::Purpose;
use super::{Holder, Phase};
use crate::errand::Errand;

#[derive(Default)]
pub struct Calls {
    /// The prompt of a call that waits for its snapshot, or for its seat.
    pub next: Option<String>,
    is_interrupted: bool,
}

impl Holder<'_> {
    pub(super) fn start_call(&mut self, now: Instant) {
        let is_ready =
            matches!(self.phase, Phase::Running) && self.errands.pid_of(Purpose::Prepare).is_none();
        let Some(prompt) = self.cruise.calls.next.take_if(|_| is_ready) else { return };
        let bytes = prompt.len();
        match self.launcher.call(prompt, self.cruise.engine.as_ref().and_then(|engine| engine.money_left())) {
            Ok(call) => self.send_on(&Errand::Call(call), now),
            Err(error) => return self.call_ended(Err(error.to_string()), now),
        }
        if let Some(pid) = self.errands.pid_of(Purpose::Call) {
            self.event(Event::Started { cli: self.launcher.launch.cli.clone(), pid, resumed: false }, now);
            self.event(Event::Prompted { bytes }, now);
        }
    }

    pub(super) fn interrupt_call(&mut self, now: Instant) {
        self.cruise.calls.is_interrupted = true;
        match self.errands.pid_of(Purpose::Call) {
            // The errand itself stays, to say how the call ended.
            Some(pid) => tree::end(&tree::family_of(pid)[1..], false),
            None if self.cruise.calls.next.take().is_some() => self.call_ended(Err(String::new()), now),
            None => self.cruise.calls.is_interrupted = false,
        }
    }

    pub(super) fn call_says(&mut self, news: News, now: Instant) {
        match news {
            News::Text(text) => self.show_text(&text, true),
            News::Meter(Reading::Spent { cost, .. }) if self.cruise.meters.has_a_ledger() => {
                cost.into_iter().for_each(|_| self.take_reading(Reading::Spent { cost, tokens: None }, now));
            }
            News::Meter(reading) => self.take_reading(reading, now),
        }
    }

    pub(super) fn show_text(&mut self, text: &str, is_result: bool) {
        let bytes = text.replace('\n', "\r\n").into_bytes();
        self.links.iter_mut().for_each(|link| link.show(self.reactor, &bytes, Instant::now()));
        self.last_output = Instant::now();
        self.pilot.display(&bytes);
        self.logs.text(text);
        self.records.iter_mut().for_each(|records| records.text(text));
        self.script
            .filter(|_| is_result)
            .into_iter()
            .for_each(|script| self.reply(script, &ToClient::Result(text.into())));
    }

    pub(super) fn call_ended(&mut self, outcome: Result<Outcome, String>, now: Instant) {
        let Outcome { said, failure, resets_at } = outcome
            .unwrap_or_else(|why| Outcome { failure: Some((ErrorKind::Other, why)), ..Outcome::default() });
        self.read_ledger(now);
        self.event(Event::TurnEnded { error: failure.as_ref().map(|(kind, _)| *kind) }, now);
        let is_interrupted = std::mem::take(&mut self.cruise.calls.is_interrupted);
        match failure {
            None => self.cruise.tell(Input::Turn(Turn::Over(Work { ended_by: EndedBy::Report, said })), now),
            Some(_) if is_interrupted => self.cruise.tell(Input::Turn(Turn::Interrupted), now),
            Some((kind, message)) => {
                self.show_text(&format!("  ✗ {message}\n"), true);
                if kind == ErrorKind::Limit {
                    self.event(Event::Notice { occasion: Occasion::Limited, message: message.clone() }, now);
                }
                let resets_at = resets_at.and_then(|seconds| Timestamp::from_second(seconds).ok());
                self.setback(Setback { kind, message, resets_at, carries_on: false, said }, now);
            }
        }
    }

    /// With no screen to read, the loop's own doings are the agent's state.
    pub(super) fn publish_call_state(&mut self, progress: &Progress, now: Instant) {
        let (state, error) = match self.cruise.engine.as_ref().and_then(|engine| engine.waits_for()) {
            Some(Wait::Limit | Wait::Usage) => (State::Limited, Some(ErrorKind::Limit)),
            Some(Wait::Pause) => (State::NeedsInput, None),
            Some(_) => (State::Idle, None),
            None => (State::Busy, None),
        };
        if self.records.as_ref().is_some_and(|records| records.record.state != state) {
            let why = self
                .cruise
                .outcome()
                .and_then(|it| it.reason)
                .unwrap_or_else(|| format!("the loop is {}", progress.doing));
            self.event(Event::State { state, error, why }, now);
        }
    }
}
