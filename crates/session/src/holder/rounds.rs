//! A round of a loop in the CLI's own interface.

use std::time::Instant;

use aye_cruise::{Input, Lull, Tidy, Turn};
use aye_pilot::{Stumble, Ticket};
use aye_proto::run::{EndedBy, Work};
use aye_proto::{Ending, status};

use super::Holder;

const INTERRUPTED: i32 = 130;

pub struct RoundInFlight {
    /// The last is the prompt's.
    tickets: Vec<Ticket>,
    answered: Option<Ending>,
    said: String,
    had_background: bool,
    is_interrupted: bool,
}

impl RoundInFlight {
    pub fn is_unanswered(&self) -> bool {
        self.answered.is_none()
    }
}

impl Holder<'_> {
    pub(super) fn begin_round(&mut self, tidy: Option<Tidy>, text: String, now: Instant) {
        let commands = &self.launcher.profile.prompt;
        let command =
            if tidy == Some(Tidy::Compact) { commands.compact.clone() } else { commands.clear.clone() };
        let command = command.filter(|_| matches!(tidy, Some(Tidy::Compact | Tidy::Clear)));
        if tidy == Some(Tidy::Restart) || tidy == Some(Tidy::Clear) && command.is_none() {
            self.renew(now);
        }
        let (mut tickets, mut answered) = (Vec::new(), None);
        for text in command.into_iter().chain([text]) {
            tickets.push(self.requests.next_ticket());
            answered = self
                .pilot
                .send_for_the_loop(tickets[tickets.len() - 1], text, now)
                .err()
                .map(|why| Ending::because(status::FAILED, why));
        }
        self.cruise.round = Some(RoundInFlight {
            tickets,
            answered,
            said: String::new(),
            had_background: false,
            is_interrupted: false,
        });
    }

    /// Whether the loop sent this message. It tells of its own messages itself.
    pub(super) fn is_the_loop_s(&self, ticket: Ticket) -> bool {
        self.cruise.round.as_ref().is_some_and(|round| round.tickets.contains(&ticket))
    }

    pub(super) fn round_answered(&mut self, tickets: &[Ticket], ending: &Ending) {
        if let Some(round) = self
            .cruise
            .round
            .as_mut()
            .filter(|round| round.tickets.last().is_some_and(|it| tickets.contains(it)))
        {
            round.answered = Some(ending.clone());
            round.is_interrupted |= self.pilot.was_interrupted();
        }
    }

    pub(super) fn round_said(&mut self, said: String) {
        self.cruise.round.iter_mut().for_each(|round| round.said.clone_from(&said));
    }

    /// An error in a message's turn, just before or after the round's own, must not have the round done twice.
    /// Returns whether the loop should hear of the error.
    pub(super) fn keep_the_round_apart(&mut self, stumble: &Stumble, now: Instant) -> bool {
        let is_another_s = |round: &mut RoundInFlight| self.pilot.answers_others(&round.tickets);
        match self.cruise.round.take_if(is_another_s) {
            None => {}
            Some(RoundInFlight { answered: Some(ending), said, .. }) if ending.status == status::DONE => {
                self.cruise.tell(Input::Turn(Turn::Over(Work { ended_by: EndedBy::Screen, said })), now)
            }
            // The loop sends the prompt anew when its time has come.
            Some(round) if stumble.lasts() => self.pilot.unqueue(&round.tickets),
            round => {
                self.cruise.round = round;
                self.pilot.let_the_error_stand(None);
                return false;
            }
        }
        true
    }

    pub(super) fn interrupt_round(&mut self, now: Instant) {
        if let Some(round) = &mut self.cruise.round {
            round.is_interrupted = true;
            self.pilot.interrupt(&round.tickets, now);
        }
    }

    /// Ends the round once its agent has been at rest for long enough. Returns when that will be.
    pub(super) fn watch_round(&mut self, now: Instant) -> Option<Instant> {
        let (round, plan) = self.cruise.round.as_mut().zip(self.cruise.engine.as_ref()?.plan())?;
        let turn = match round.answered.as_ref()? {
            ending if ending.status == status::DONE => {
                let lull = self.pilot.lull()?;
                round.had_background |= lull.has_background;
                let may_go_on = lull.may_go_on || round.had_background;
                let (wait, ended_by) = Lull {
                    said: &round.said,
                    is_reported: lull.is_reported,
                    has_background: lull.has_background,
                    may_go_on,
                }
                .ends_round(plan);
                if now < lull.since + wait {
                    return Some(lull.since + wait);
                }
                Turn::Over(Work { ended_by, said: std::mem::take(&mut round.said) })
            }
            _ if round.is_interrupted => Turn::Interrupted,
            ending => Turn::Over(Work {
                ended_by: EndedBy::Failure,
                said: ending.reason.clone().unwrap_or_default(),
            }),
        };
        self.cruise.round = None;
        self.read_ledger(now);
        self.cruise.tell(Input::Turn(turn), now);
        None
    }

    /// Whether Ctrl+C on a terminal is for the loop, and not for the agent.
    pub(super) fn takes_ctrl_c(&self) -> bool {
        self.cruise.is_running()
            || self.cruise.plan().is_some() && self.pilot.lull().is_some() && !self.pilot.has_a_draft()
    }

    pub(super) fn ctrl_c(&mut self, now: Instant) {
        let is_headless = self.cruise.is_headless();
        match self
            .cruise
            .engine
            .as_mut()
            .filter(|engine| engine.is_running() && !engine.is_at_a_halt() && !is_headless)
        {
            Some(engine) => {
                engine.interrupt();
                self.links.iter_mut().for_each(|link| {
                    link.flash("pausing. Ctrl+C again stops the loop, and Ctrl+O can continue it", now)
                });
            }
            None => self.pilot.end_with(Ending::quiet(INTERRUPTED), now),
        }
    }
}
