//! Which seats are limited and until when, and how often an error may be tried again.

use std::time::Duration;

use aye_proto::ErrorKind;
use aye_proto::plan::Seat;
use aye_proto::run::Wait;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::limit;
use crate::messages::{Setback, Tidy};

/// Clocks differ a little, and a time with no seconds may have been rounded down.
const MARGIN: Duration = Duration::from_secs(2);
const ROUNDING: Duration = Duration::from_secs(60);
/// A time of day that passed this recently does not mean tomorrow.
const JUST_PASSED: Duration = Duration::from_secs(180);
/// Claude Code goes on about 75 s after a reset.
const STAND_BACK: Duration = Duration::from_secs(180);
const FIRST_PROBE: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const MAX_BACKOFF: Duration = Duration::from_secs(15 * 60);
const MAX_RETRIES: u32 = 8;

#[derive(Clone, Default)]
struct Standing {
    blocked: Option<(Timestamp, Wait)>,
    /// Why it cannot be used again in this run.
    lost: Option<String>,
    /// Since when it has been refusing turns, and how many.
    refusals: Option<(Timestamp, u32)>,
}

/// What to do about a setback.
#[derive(Debug, PartialEq)]
pub enum Remedy {
    /// Wait, or take another seat. The time is given if the server named it.
    Outlast(Option<Timestamp>),
    Tidy(Tidy),
    None,
}

#[derive(Debug, PartialEq)]
pub enum Choice {
    Seat(usize),
    Wait(Timestamp, Wait),
    /// The wait would be longer than `--max-wait`.
    TooLong(Timestamp),
    Lost(String),
}

pub struct Outlast {
    standings: Vec<Standing>,
    pub current: usize,
    overloads: u32,
    tidied: u32,
    /// The present CLI will go on by itself.
    pub stands_back: bool,
}

fn backoff(first: Duration, tries: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(tries)).min(MAX_BACKOFF)
}

pub fn after(at: Timestamp, wait: Duration) -> Timestamp {
    at.checked_add(wait).unwrap_or(Timestamp::MAX)
}

impl Outlast {
    pub fn new(seats: usize) -> Self {
        Self {
            standings: vec![Standing::default(); seats.max(1)],
            current: 0,
            overloads: 0,
            tidied: 0,
            stands_back: false,
        }
    }

    /// A turn has ended well.
    pub fn recovered(&mut self) {
        self.standings[self.current].blocked.take_if(|(_, reason)| *reason != Wait::Usage);
        (self.standings[self.current].refusals, self.overloads, self.tidied) = (None, 0, 0);
    }

    /// The CLI has gone on, so its limit is over.
    pub fn resumed(&mut self) {
        (self.standings[self.current].blocked, self.stands_back) = (None, false);
    }

    pub fn forget_usage(&mut self) {
        self.standings.iter_mut().for_each(|standing| {
            standing.blocked = standing.blocked.filter(|(_, reason)| *reason != Wait::Usage)
        });
    }

    pub fn block(&mut self, seat: usize, until: Timestamp, reason: Wait) {
        if let Some(standing) =
            self.standings.get_mut(seat).filter(|it| it.blocked.is_none_or(|(known, _)| known < until))
        {
            standing.blocked = Some((until, reason));
        }
    }

    pub fn setback(
        &mut self,
        setback: &Setback,
        now: Timestamp,
        zone: &TimeZone,
        max_wait: Duration,
    ) -> Remedy {
        let standing = &mut self.standings[self.current];
        self.stands_back = setback.carries_on;
        match setback.kind {
            ErrorKind::Limit => {
                let (since, tries) = standing.refusals.unwrap_or((now, 0));
                standing.refusals = Some((since, tries + 1));
                let by_text = || {
                    let read = |now| limit::resets_at(&setback.message, now, zone);
                    let earlier = now.checked_sub(JUST_PASSED).ok().and_then(read);
                    // A duration moves with the moment that it is read at, and a time of day does not.
                    let (at, is_duration) = read(now)
                        .zip(earlier)
                        .map(|(at, earlier)| (at, after(earlier, JUST_PASSED) == at))?;
                    if is_duration {
                        Some(at)
                    } else {
                        earlier.map(|at| if at.as_second() % 60 == 0 { after(at, ROUNDING) } else { at })
                    }
                };
                let named = setback
                    .resets_at
                    .filter(|at| *at > now)
                    .or_else(by_text)
                    .filter(|at| *at > now)
                    .map(|at| after(at, MARGIN));
                let until = match named {
                    // A server that keeps naming a moment ahead must not be asked every moment.
                    Some(at) => at.max(after(now, backoff(Duration::from_secs(1), tries))),
                    // It retries by itself, and is left to that.
                    None if setback.carries_on => after(now, max_wait.min(MAX_BACKOFF)),
                    None => after(now, backoff(FIRST_PROBE, tries)),
                };
                standing.blocked = Some((until, Wait::Limit));
                Remedy::Outlast(named)
            }
            ErrorKind::Overloaded if self.overloads < MAX_RETRIES => {
                standing.blocked = Some((after(now, backoff(FIRST_RETRY, self.overloads)), Wait::Overload));
                self.overloads += 1;
                Remedy::Outlast(None)
            }
            ErrorKind::Credits => {
                (standing.lost, standing.refusals) = (Some(setback.message.clone()), Some((now, 1)));
                Remedy::Outlast(None)
            }
            ErrorKind::Context if self.tidied < 2 => {
                self.tidied += 1;
                Remedy::Tidy(if self.tidied == 1 { Tidy::Compact } else { Tidy::Clear })
            }
            _ => {
                self.recovered();
                Remedy::None
            }
        }
    }

    /// A round that is under way stays where it is, if it can. `max_wait` is `None` while a person watches.
    pub fn choose(
        &self,
        seats: &[Seat],
        in_a_round: bool,
        now: Timestamp,
        max_wait: Option<Duration>,
    ) -> Choice {
        let blocked = |index: usize| {
            let (until, reason) = self.standings[index].blocked?;
            let grace = if self.stands_back && index == self.current { STAND_BACK } else { Duration::ZERO };
            Some((after(until, grace), reason)).filter(|(until, _)| *until > now)
        };
        // An overload passes in seconds, and is no reason to change agents.
        if let Some((until, Wait::Overload)) = blocked(self.current) {
            return Choice::Wait(until, Wait::Overload);
        }
        let first = &self.standings[0];
        let is_usable = |index: &usize| {
            self.standings[*index].lost.is_none()
                && (first.refusals.is_some() || !seats.get(*index).is_some_and(|seat| seat.steps_down))
        };
        let usable =
            in_a_round.then_some(self.current).into_iter().chain(0..self.standings.len()).filter(is_usable);
        if let Some(index) = usable.clone().find(|index| blocked(*index).is_none()) {
            return Choice::Seat(index);
        }
        let Some((index, (until, reason))) =
            usable.filter_map(|index| Some((index, blocked(index)?))).min_by_key(|(_, (until, _))| *until)
        else {
            return Choice::Lost(self.standings[self.current].lost.clone().unwrap_or_default());
        };
        // Probes count from the first refusal, or they would go on for ever.
        let since = self.standings[index]
            .refusals
            .filter(|(_, tries)| *tries > 1)
            .map_or(now, |(since, _)| since.min(now));
        let reset = self.standings[index].blocked.map_or(until, |(reset, _)| reset);
        match max_wait {
            Some(max_wait)
                if reason == Wait::Limit && reset > after(since, max_wait)
                    || reset > after(now, max_wait) =>
            {
                Choice::TooLong(reset)
            }
            _ => Choice::Wait(until, reason),
        }
    }

    pub fn choose_to_stay(&self, now: Timestamp, max_wait: Option<Duration>) -> Choice {
        Self { standings: vec![self.standings[self.current].clone()], current: 0, ..*self }.choose(
            &[],
            true,
            now,
            max_wait,
        )
    }

    /// Why the present seat is left.
    pub fn why_left(&self, now: Timestamp) -> &'static str {
        match &self.standings[self.current] {
            Standing { lost: Some(_), .. } => "is out of credit",
            Standing { blocked: Some((until, Wait::Usage)), .. } if *until > now => "is near its limit",
            Standing { blocked: Some((until, _)), .. } if *until > now => "is limited",
            _ => "was only standing in",
        }
    }
}
