//! The one engine behind a loop in a terminal, a headless loop, and a plain agent that meets a limit.
//!
//! This file takes the events. `rounds` moves a loop on, `setbacks` deals with errors, and `view` tells
//! how things stand.

mod rounds;
mod setbacks;
mod view;

use std::time::Duration;

use aye_proto::plan::Plan;
use aye_proto::run::{Entry, Line, Wait};
use aye_proto::{Ending, ErrorKind};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::messages::{Input, Now, Order, Tidy};
use crate::outlast::Outlast;
use crate::settings;
use crate::tally::Tally;

/// The steady clock stops while a laptop sleeps, so a wait looks at the wall clock this often.
const LOOK_AT_THE_WALL: Duration = Duration::from_secs(10);
const INTERRUPTED: &str = "it was interrupted";

#[derive(Clone, Debug, PartialEq)]
enum Phase {
    Between,
    Preparing,
    Working {
        since: Duration,
        is_overdue: bool,
    },
    /// The turn is over, and the round's snapshot or its cost is still to come.
    Worked {
        since: Duration,
    },
    Assessing,
    /// There is no loop, or it has ended.
    Over(Option<Ending>),
}

struct Waiting {
    reason: Wait,
    since: Timestamp,
    until: Option<Timestamp>,
}

pub struct Engine {
    tally: Tally,
    phase: Phase,
    outlast: Outlast,
    /// The person's, and the one that the CLI's messages are in.
    zone: TimeZone,
    pub message_zone: TimeZone,
    max_wait: Duration,
    is_attended: bool,
    /// Someone can come and continue it, which nobody does for a script.
    pub waits_for_people: bool,
    now: Now,
    /// How long until `tick` has something to do.
    wake_in: Option<Duration>,
    waiting: Option<Waiting>,
    /// On the steady clock.
    not_before: (Duration, Wait),
    paused: Option<String>,
    /// What the next prompt begins with, and what is done to the conversation before it.
    lead: Option<String>,
    tidy: Option<Tidy>,
    /// Outside a loop: the error that is being outlasted.
    pending: Option<ErrorKind>,
    /// The present CLI has had a prompt of the loop's.
    has_prompted: bool,
    said_before_setback: String,
    /// A prompt went ahead of its `Order::Prepare`, which is still running.
    prepares_meanwhile: bool,
    needs_baseline: bool,
    /// When the last turn ended, on the steady clock.
    last_turn: Option<Duration>,
    priced_round: Option<u32>,
    orders: Vec<Order>,
}

impl Engine {
    /// For an agent with no loop.
    pub fn plain(max_wait: Duration, zone: TimeZone, now: Now) -> Self {
        Self {
            tally: Tally::default(),
            phase: Phase::Over(None),
            outlast: Outlast::new(1),
            message_zone: zone.clone(),
            zone,
            max_wait,
            is_attended: false,
            waits_for_people: true,
            now,
            wake_in: None,
            waiting: None,
            not_before: (Duration::ZERO, Wait::Delay),
            paused: None,
            lead: None,
            tidy: None,
            pending: None,
            has_prompted: false,
            said_before_setback: String::new(),
            prepares_meanwhile: false,
            needs_baseline: false,
            last_turn: None,
            priced_round: None,
            orders: Vec::new(),
        }
    }

    /// Begins a loop, or continues the one that `tally` is of. Its agent did nothing after `last_active`.
    pub fn run(&mut self, plan: Plan, tally: Tally, last_active: Timestamp) {
        (self.outlast, self.needs_baseline) =
            (Outlast::new(plan.seats.len()), plan.metric.is_some() && tally.best.is_none());
        self.phase = match &tally.open {
            Some(open) if open.work.is_some() => Phase::Worked { since: self.now.steady },
            _ => Phase::Between,
        };
        self.tally = tally;
        self.halt(last_active);
        self.note(Entry::Planned { plan: plan.into() });
    }

    pub fn take_orders(&mut self) -> Vec<Order> {
        std::mem::take(&mut self.orders)
    }

    pub fn input(&mut self, input: Input, now: Now) {
        self.pass_time(now);
        match input {
            Input::Prepared(prepared) => self.prepared(prepared),
            Input::Assessed(assessed) => self.assessed(assessed),
            Input::Turn(turn) => self.turn_ended(turn),
            Input::Setback(setback) => self.setback(&setback),
            Input::Resumed => self.resumed(),
            Input::Recovered => self.outlast.recovered(),
            Input::Spent { cost, tokens } => self.spent(cost, tokens),
            Input::Usage { percent, resets_at } => self.usage(percent, resets_at),
            Input::KnownLimit { seat, until } => self.known_limit(seat, until),
            Input::Attended(is_attended) => self.is_attended = is_attended,
        }
    }

    /// Call it after any input. Returns how long until it must be called again.
    pub fn tick(&mut self, now: Now) -> Option<Duration> {
        self.pass_time(now);
        loop {
            let before = self.phase.clone();
            self.wake_in = None;
            match self.phase {
                Phase::Between => self.between(),
                Phase::Working { .. } => self.working(),
                Phase::Worked { since } => self.worked(since),
                Phase::Over(_) => self.outlast_alone(),
                Phase::Preparing | Phase::Assessing => {}
            }
            if self.phase == before {
                return self.wake_in;
            }
        }
    }

    /// The plan as these changes would leave it. `Err` names the first that cannot be made.
    pub fn try_out(&self, changes: &[(String, String)]) -> Result<Plan, String> {
        let mut plan = self.tally.plan.clone();
        for (key, text) in changes {
            let made = match key.as_str() {
                "paused" => settings::switch(text).map(drop),
                _ => settings::set(&mut plan, key, text, self.round()),
            };
            made.map_err(|why| format!("{key}: {why}"))?;
        }
        Ok(plan)
    }

    /// Changes a setting. Returns its new value.
    pub fn set(&mut self, key: &str, text: &str, now: Now) -> Result<String, String> {
        self.pass_time(now);
        let (mut plan, begun) = (self.tally.plan.clone(), self.round());
        if key == "paused" {
            self.paused = settings::switch(text)?.then(|| "a person has paused it".into());
            return Ok(settings::on_or_off(self.paused.is_some()));
        }
        settings::set(&mut plan, key, text, begun)?;
        if key == "max-usage" {
            self.outlast.forget_usage();
        }
        let ended = self.tally.is_complete;
        self.note(Entry::Planned { plan: plan.into() });
        // A shorter delay counts at once, and a new bound may leave an ended loop more to do.
        self.not_before.0 = self.not_before.0.min(now.steady + self.tally.plan.delay);
        if let Phase::Over(Some(ending)) = &self.phase {
            match ended && self.tally.verdict(now.wall).is_none() {
                true => (self.phase, self.pending) = (Phase::Between, None),
                false => self.note(Entry::Finished { ending: ending.clone(), complete: ended }),
            }
        }
        Ok(self
            .settings()
            .into_iter()
            .find(|(other, _)| *other == key)
            .map(|(_, value)| value)
            .unwrap_or_default())
    }

    /// Stops the turn, and sends no prompt until `paused` is set off.
    pub fn interrupt(&mut self) {
        self.paused = Some(INTERRUPTED.into());
        self.orders.push(Order::Interrupt);
    }

    /// The agent has ended. Returns what the run comes to.
    pub fn stop(&mut self, ending: Ending, now: Now) -> Ending {
        const STOPPED: i32 = 130;
        self.pass_time(now);
        if self.is_running() {
            let status = if ending.status == 0 { STOPPED } else { ending.status };
            self.finish(
                Ending::because(status, ending.reason.unwrap_or_else(|| "it was stopped".into())),
                false,
            );
            self.orders.retain(|order| matches!(order, Order::Note(_)));
        } else if self.ending().is_none() {
            return ending;
        }
        self.ending().cloned().unwrap_or(Ending::quiet(STOPPED))
    }

    fn pass_time(&mut self, now: Now) {
        if self.is_running() && self.waiting.as_ref().is_none_or(|it| it.reason == Wait::Delay) {
            self.tally.active += now.steady.saturating_sub(self.now.steady);
        }
        self.now = now;
    }

    fn note(&mut self, entry: Entry) {
        let line = Line { version: Line::VERSION, at: self.now.wall, active: self.tally.active, entry };
        self.tally.apply(&line);
        self.orders.push(Order::Note(line));
    }

    fn halt(&mut self, since: Timestamp) {
        if self.tally.open.as_ref().is_some_and(|open| open.idle_since.is_none()) {
            self.note(Entry::Halted { since });
        }
    }

    fn end_halt(&mut self) {
        if self.tally.open.as_ref().is_some_and(|open| open.idle_since.is_some()) {
            self.note(Entry::Continued);
        }
    }

    fn wake_within(&mut self, wait: Duration) {
        self.wake_in = Some(self.wake_in.map_or(wait, |other| other.min(wait)));
    }

    fn has_passed(&mut self, since: Duration, wait: Duration) -> bool {
        let left = (since + wait).saturating_sub(self.now.steady);
        if !left.is_zero() {
            self.wake_within(left);
        }
        left.is_zero()
    }

    fn wait(&mut self, reason: Wait, until: Option<Timestamp>) {
        if self.waiting.as_ref().is_none_or(|it| it.reason != reason) {
            self.stop_waiting();
            self.waiting = Some(Waiting { reason, since: self.now.wall, until });
            self.announce(reason, until);
        }
        self.waiting.iter_mut().for_each(|waiting| waiting.until = until);
        let left = until.and_then(|until| until.duration_since(self.now.wall).try_into().ok());
        self.wake_within(left.unwrap_or(LOOK_AT_THE_WALL).min(LOOK_AT_THE_WALL));
    }

    fn announce(&mut self, reason: Wait, until: Option<Timestamp>) {
        match reason {
            Wait::Delay => {}
            Wait::Pause => self.orders.extend(self.paused.clone().map(Order::Paused)),
            Wait::Condition => self.orders.push(Order::Say(reason.to_string())),
            _ => self
                .orders
                .extend(until.map(|until| Order::Say(format!("{reason}, until {}", self.local(until))))),
        }
    }

    fn stop_waiting(&mut self) {
        if let Some(Waiting { reason, since, .. }) =
            self.waiting.take().filter(|it| it.reason != Wait::Delay && self.is_running())
        {
            self.note(Entry::Waited { since, reason });
        }
    }

    fn local(&self, at: Timestamp) -> String {
        let (then, today) = (self.zone.to_datetime(at), self.zone.to_datetime(self.now.wall).date());
        then.strftime(if then.date() == today { "%H:%M:%S" } else { "%b %-d %H:%M" }).to_string()
    }
}
