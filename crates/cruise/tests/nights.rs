//! A thousand nights with crashes, limits and clock jumps, played to the engine.

use std::time::Duration;

use aye_cruise::{Assessed, Engine, Input, Now, Order, Prepared, Setback, Tally, Turn};
use aye_proto::plan::{Bounds, Goal, Metric, Plan, Seat, Window};
use aye_proto::run::{Changes, EndedBy, Entry, Fate, Line, Start, Verdict, Work};
use aye_proto::{Ending, ErrorKind};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const MAX_WAIT: Duration = Duration::from_hours(6);

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0.next_u64() % bound
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    fn seconds(&mut self, most: u64) -> Duration {
        Duration::from_millis(self.below(most * 1000) + 1)
    }
}

/// Stands in for the holder, the CLIs, their servers and the machine.
struct Night {
    dice: Dice,
    plan: Plan,
    engine: Engine,
    now: Now,
    journal: Vec<Line>,
    /// What is under way, and when it ends on the steady clock.
    turn: Option<(Duration, Input)>,
    errand: Option<(Duration, Input)>,
    /// The reset at which the present CLI goes on by itself.
    resumes_at: Option<Timestamp>,
    seat: usize,
    /// For each seat: until when its server refuses, and whether this holder has been told so.
    limits: Vec<(Timestamp, bool)>,
    /// The rounds whose turn has ended well, in order.
    worked: Vec<u32>,
    ending: Option<Ending>,
}

impl Night {
    fn new(seed: u32) -> Self {
        let mut dice = Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(8)));
        let seats = (0..=dice.below(3))
            .map(|index| Seat { cli: format!("cli{index}"), ..Seat::default() })
            .collect::<Vec<_>>();
        let plan = Plan {
            task: "task".into(),
            headless: dice.one_in(2),
            delay: if dice.one_in(2) { Duration::ZERO } else { dice.seconds(60) },
            clear: dice.one_in(4),
            window: dice.one_in(5).then_some(Window { opens: 22 * 60, closes: 6 * 60 }),
            condition: dice.one_in(4).then(|| "condition".into()),
            metric: dice.one_in(3).then(|| Metric { command: "score".into(), goal: Goal::Min }),
            bounds: Bounds { loops: Some(5 + dice.below(25) as u32), ..Bounds::default() },
            seats,
            ..Plan::default()
        };
        let now = Now { wall: "2026-03-28T21:00:00Z".parse().unwrap(), steady: Duration::ZERO };
        let mut night = Self {
            dice,
            limits: vec![(now.wall, false); plan.seats.len()],
            engine: Engine::plain(MAX_WAIT, TimeZone::UTC, now),
            plan,
            now,
            journal: Vec::new(),
            turn: None,
            errand: None,
            resumes_at: None,
            seat: 0,
            worked: Vec::new(),
            ending: None,
        };
        night.resume();
        night
    }

    /// A new holder knows only the journal, as it was stored.
    fn resume(&mut self) {
        let mut tally = Tally::default();
        self.journal.iter().for_each(|line| {
            tally.apply(&serde_json::from_str(&serde_json::to_string(line).unwrap()).unwrap())
        });
        (self.turn, self.errand, self.resumes_at, self.seat, self.ending) = (None, None, None, 0, None);
        self.limits.iter_mut().for_each(|(_, is_known)| *is_known = false);
        self.now.steady = Duration::ZERO;
        self.engine =
            Engine::plain(MAX_WAIT, TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), self.now);
        self.engine.run(self.plan.clone(), tally, self.now.wall);
    }

    fn open_round(&self) -> Option<u32> {
        self.journal.iter().rev().find_map(|line| match line.entry {
            Entry::Began { round, .. } => Some(Some(round)),
            Entry::Worked { .. } | Entry::Ended { .. } => Some(None),
            _ => None,
        })?
    }

    fn soon(&mut self, most: u64, input: Input) -> Option<(Duration, Input)> {
        Some((self.now.steady + self.dice.seconds(most), input))
    }

    fn begin_turn(&mut self) {
        assert!(self.turn.is_none(), "two turns overlap");
        let (until, is_known) = self.limits[self.seat];
        assert!(!is_known || self.now.wall >= until, "a prompt went to a seat that was known to be limited");
        if self.now.wall >= until && self.dice.one_in(8) {
            self.limits[self.seat] = (self.now.wall + self.dice.seconds(3 * 3600), false);
        }
        let until = self.limits[self.seat].0;
        let error = |kind| Setback {
            kind,
            message: "error".into(),
            resets_at: None,
            carries_on: false,
            said: String::new(),
        };
        let input = match self.dice.below(20) {
            roll if self.now.wall < until => {
                let is_named = roll % 4 != 0;
                Input::Setback(Setback {
                    resets_at: is_named.then_some(until),
                    carries_on: roll % 4 == 1 && !self.plan.headless,
                    ..error(ErrorKind::Limit)
                })
            }
            0 => Input::Setback(error(ErrorKind::Overloaded)),
            1 => Input::Setback(error(ErrorKind::Context)),
            2 => Input::Turn(Turn::Interrupted),
            _ => Input::Turn(Turn::Over(Work { ended_by: EndedBy::Report, said: "done".into() })),
        };
        self.turn = self.soon(
            if matches!(input, Input::Turn(_)) && !self.journal.len().is_multiple_of(3) { 1200 } else { 2 },
            input,
        );
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Note(line) => {
                if let Entry::Worked { round, work: Work { ended_by: EndedBy::Report, .. } } = line.entry {
                    self.worked.push(round);
                }
                self.journal.push(line);
            }
            Order::Prepare(preparation) => {
                assert!(self.errand.is_none() && self.turn.is_none(), "a round was prepared during another");
                let prepared = match preparation.condition.is_some() && self.dice.one_in(3) {
                    true => Prepared::NotYet,
                    false => Prepared::Ready {
                        brief: None,
                        start: preparation.continues.flatten().is_none().then(Start::default),
                        baseline: preparation.baseline.map(|_| 100.0),
                        counted: preparation.uncounted.map(|(round, _)| (round, Changes::default())),
                        touched: Vec::new(),
                    },
                };
                self.errand = self.soon(5, Input::Prepared(Ok(prepared)));
            }
            Order::Assess(assessment) => {
                assert!(
                    self.errand.is_none() && self.turn.is_none() && self.resumes_at.is_none(),
                    "a round was assessed before its end"
                );
                assert_eq!(assessment.metric.is_some(), self.plan.metric.is_some());
                let verdict = Verdict {
                    fate: assessment.metric.map(|_| Fate::Worse),
                    left: Some(Default::default()),
                    ..Verdict::default()
                };
                self.errand = self.soon(
                    60,
                    Input::Assessed(Ok(Assessed {
                        changes: Some(Changes::default()),
                        verdict,
                        disturbed: None,
                    })),
                );
            }
            Order::Prompt { text, .. } => {
                assert!(
                    text.contains("task") && self.open_round().is_some(),
                    "a prompt went out for no round"
                );
                self.resumes_at = None;
                self.begin_turn();
            }
            Order::Switch(seat) => {
                assert!(self.turn.is_none(), "an agent was ended in mid-turn");
                (self.seat, self.resumes_at) = (seat, None);
            }
            Order::Paused(_) => drop(self.engine.set("paused", "off", self.now).unwrap()),
            Order::Finish(ending) => self.ending = Some(ending),
            Order::Say(_) | Order::ShareLimit { .. } => {}
            Order::CarryOn { .. } | Order::GiveUp(_) | Order::Interrupt => {
                panic!("{order:?} has no place here")
            }
        }
    }

    fn step(&mut self) {
        let wake_in = self.engine.tick(self.now);
        let orders = self.engine.take_orders();
        if !orders.is_empty() {
            // A crash can fall between any two orders.
            let crash = self.dice.one_in(40).then(|| self.dice.below(orders.len() as u64 + 1) as usize);
            orders.into_iter().take(crash.unwrap_or(usize::MAX)).for_each(|order| self.obey(order));
            if crash.is_some() && self.ending.is_none() {
                self.now.wall += self.dice.seconds(600);
                self.resume();
            }
            return;
        }
        let due = [self.turn.as_ref(), self.errand.as_ref()]
            .into_iter()
            .flatten()
            .map(|(at, _)| at.saturating_sub(self.now.steady));
        let wait = due.chain(wake_in).min().expect("the loop waits for nothing");
        (self.now.steady, self.now.wall) = (self.now.steady + wait, self.now.wall + wait);
        // The laptop sleeps, or someone sets the clock.
        if self.dice.one_in(150) {
            self.now.wall += SignedDuration::from_secs(self.dice.below(4 * 3600) as i64 - 1800);
        }
        if self.resumes_at.take_if(|at| self.now.wall >= *at + Duration::from_secs(75)).is_some() {
            self.engine.input(Input::Resumed, self.now);
            return self.begin_turn();
        }
        let is_due = |(at, _): &mut (Duration, Input)| *at <= self.now.steady;
        let Some((_, input)) = self.turn.take_if(is_due).or_else(|| self.errand.take_if(is_due)) else {
            return;
        };
        if let Input::Setback(Setback { resets_at: Some(until), carries_on, .. }) = &input {
            (self.limits[self.seat].1, self.resumes_at) =
                (*until > self.now.wall, carries_on.then_some(*until));
        }
        self.engine.input(input, self.now);
    }

    fn rounds(&self, wanted: impl Fn(&Entry) -> Option<u32>) -> Vec<u32> {
        self.journal.iter().filter_map(|line| wanted(&line.entry)).collect()
    }
}

#[test]
fn no_round_is_ever_lost_doubled_or_overlapped() {
    let (mut resumes, mut switches, mut waits) = (0, 0, 0);
    for seed in 0..1000 {
        let mut night = Night::new(seed);
        for _ in 0..1_000_000 {
            night.limits.iter_mut().for_each(|(until, is_known)| *is_known &= night.now.wall < *until);
            night.step();
            match night.journal.last().map(|line| &line.entry) {
                Some(Entry::Finished { complete: true, .. }) => break,
                // In the morning a person resumes a run that gave up.
                _ if night.ending.is_some() => night.resume(),
                _ => {}
            }
        }
        let all: Vec<u32> = (1..=night.plan.bounds.loops.unwrap()).collect();
        assert_eq!(
            night.rounds(|it| if let Entry::Began { round, .. } = it { Some(*round) } else { None }),
            all,
            "seed {seed}"
        );
        assert_eq!(
            night.rounds(|it| if let Entry::Worked { round, .. } = it { Some(*round) } else { None }),
            all,
            "seed {seed}"
        );
        assert_eq!(
            night.rounds(|it| if let Entry::Ended { round, .. } = it { Some(*round) } else { None }),
            all,
            "seed {seed}"
        );
        // Only a context that stays full fails a round here. A limited one never counts.
        assert!(all.len() - night.worked.len() <= 1, "seed {seed}");
        resumes += night.rounds(|it| matches!(it, Entry::Planned { .. }).then_some(0)).len() - 1;
        switches += night.rounds(|it| matches!(it, Entry::Switched { .. }).then_some(0)).len();
        waits += night.rounds(|it| matches!(it, Entry::Waited { .. }).then_some(0)).len();
    }
    assert!(resumes > 1000 && switches > 1000 && waits > 1000, "{resumes} {switches} {waits}");
}
