//! What follows an error: a wait, another seat, a smaller conversation, or the end.

use aye_proto::run::{EndedBy, Entry, Wait, Work};
use aye_proto::{Ending, ErrorKind, duration, status};
use jiff::Timestamp;

use super::{Engine, Phase};
use crate::messages::{Order, Setback};
use crate::outlast::{Choice, Remedy, after};
use crate::prompt;

impl Engine {
    pub(super) fn setback(&mut self, setback: &Setback) {
        let is_the_round_s = matches!(self.phase, Phase::Working { .. });
        // A person's own turn between two rounds can only teach the loop of a limit.
        if self.is_running() && !is_the_round_s && setback.kind != ErrorKind::Limit {
            return self.orders.push(Order::GiveUp(None));
        }
        let remedy = match setback.kind {
            ErrorKind::Credits if !self.is_running() => Remedy::None,
            _ => self.outlast.setback(setback, self.now.wall, &self.message_zone, self.max_wait),
        };
        if let Remedy::Outlast(Some(until)) = remedy {
            self.orders.push(Order::ShareLimit { seat: self.outlast.current, until });
        }
        if self.is_running() && !is_the_round_s {
            return self.outlast.stands_back &= self.tally.open.is_some();
        }
        self.tidy = if let Remedy::Tidy(tidy) = remedy { Some(tidy) } else { None };
        match remedy {
            Remedy::None if !is_the_round_s => self.orders.push(Order::GiveUp(None)),
            _ if !is_the_round_s => self.pending = Some(setback.kind),
            Remedy::None if setback.kind != ErrorKind::Auth => {
                self.end_work(Work { ended_by: EndedBy::Failure, said: setback.message.clone() })
            }
            _ => {
                (self.phase, self.lead) = (Phase::Between, Some(prompt::after_setback(setback.kind)));
                self.said_before_setback.clone_from(&setback.said);
                self.halt(self.now.wall);
                if setback.kind == ErrorKind::Auth {
                    self.need_a_person(format!("a person must sign in or fix the key: {}", setback.message));
                }
            }
        }
    }

    pub(super) fn need_a_person(&mut self, why: String) {
        if self.waits_for_people {
            self.paused = Some(why)
        } else {
            self.finish(Ending::because(status::NEEDS_PERSON, why), false)
        }
    }

    pub(super) fn resumed(&mut self) {
        if !self.is_running() {
            (self.pending, self.waiting) = (None, None);
            self.outlast.resumed();
        } else if self.outlast.stands_back
            && matches!(self.phase, Phase::Between | Phase::Preparing)
            && self.tally.open.is_some()
        {
            self.outlast.resumed();
            self.stop_waiting();
            self.end_halt();
            // The answer to a preparation that is under way is then only noted.
            self.prepares_meanwhile |= self.phase == Phase::Preparing;
            (self.phase, self.lead) = (Phase::Working { since: self.now.steady, is_overdue: false }, None);
        }
    }

    pub(super) fn usage(&mut self, percent: f64, resets_at: Timestamp) {
        if self.tally.plan.bounds.usage.is_some_and(|most| percent >= most) {
            self.outlast.block(self.outlast.current, resets_at, Wait::Usage);
        }
    }

    /// A limit that is far off may have been lifted since, so only the server's own word ends a run.
    pub(super) fn known_limit(&mut self, seat: usize, until: Timestamp) {
        if until <= after(self.now.wall, self.max_wait)
            || self.tally.plan.seats.len() > 1 && seat + 1 < self.tally.plan.seats.len()
        {
            self.outlast.block(seat, until, Wait::Limit);
        }
    }

    fn too_long(&self, reset: Timestamp) -> Ending {
        let (reset, most) = (self.local(reset), duration::show(self.max_wait));
        Ending::because(
            status::OUT_OF_TIME,
            format!("the usage limit lasts until {reset} or later, which is beyond --max-wait ({most})"),
        )
    }

    /// Waits, switches or ends as the limits demand. Returns whether a prompt may go.
    pub(super) fn take_a_seat(&mut self) -> bool {
        let (in_a_round, max_wait) =
            (self.tally.open.is_some(), (!self.is_attended).then_some(self.max_wait));
        match self.outlast.choose(&self.tally.plan.seats, in_a_round, self.now.wall, max_wait) {
            Choice::Seat(seat) => {
                if seat != self.outlast.current && !self.prepares_meanwhile {
                    self.switch(seat);
                }
                return !self.prepares_meanwhile;
            }
            Choice::Wait(until, reason) => self.wait(reason, Some(until)),
            Choice::TooLong(reset) => self.finish(self.too_long(reset), false),
            Choice::Lost(why) => {
                self.finish(Ending::because(status::FAILED, format!("no credit is left: {why}")), false)
            }
        }
        false
    }

    fn switch(&mut self, seat: usize) {
        let (from, why) =
            (self.agent(), format!("{} {}", self.agent(), self.outlast.why_left(self.now.wall)));
        let said = Some(std::mem::take(&mut self.said_before_setback))
            .filter(|it| !it.trim().is_empty() && self.tally.open.is_some());
        self.lead = (self.round() > 0)
            .then(|| prompt::handover(&from, said.as_ref().unwrap_or(&self.tally.last_said)));
        (self.outlast.current, self.outlast.stands_back, self.has_prompted, self.tidy) =
            (seat, false, false, None);
        self.orders.push(Order::Say(format!("{why}, so {} takes over", self.agent())));
        self.note(Entry::Switched { agent: self.agent(), why });
        self.orders.push(Order::Switch(seat));
    }

    /// With no loop there is no other seat.
    pub(super) fn outlast_alone(&mut self) {
        let Some(kind) = self.pending else { return };
        let order = match self
            .outlast
            .choose_to_stay(self.now.wall, (!self.is_attended).then_some(self.max_wait))
        {
            Choice::Wait(until, reason) => return self.wait(reason, Some(until)),
            Choice::TooLong(reset) => Order::GiveUp(Some(self.too_long(reset))),
            Choice::Lost(_) => Order::GiveUp(None),
            Choice::Seat(_) => Order::CarryOn { tidy: self.tidy.take(), lead: prompt::after_setback(kind) },
        };
        (self.pending, self.waiting) = (None, None);
        self.orders.push(order);
    }
}
