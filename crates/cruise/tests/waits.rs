//! Limits, budgets and hours, on a simulated clock.

use std::time::Duration;

use aye_cruise::{Assessed, Engine, Input, Now, Order, Prepared, Setback, Tally, Tidy, Turn, settings};
use aye_proto::ErrorKind;
use aye_proto::plan::{Bounds, Plan, Seat};
use aye_proto::run::{EndedBy, Work};
use jiff::Timestamp;
use jiff::tz::TimeZone;

const HOUR: Duration = Duration::from_hours(1);

struct Run {
    engine: Engine,
    now: Now,
}

impl Run {
    /// It is 20:00 in Berlin, on the evening before the clocks go forward.
    fn plain() -> Self {
        let now = Now { wall: "2026-03-28T19:00:00Z".parse().unwrap(), steady: Duration::ZERO };
        Self {
            engine: Engine::plain(6 * HOUR, TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), now),
            now,
        }
    }

    fn of(plan: Plan) -> Self {
        let mut run = Self::plain();
        run.engine.run(
            Plan { task: "task".into(), seats: vec![Seat::default()], ..plan },
            Tally::default(),
            run.now.wall,
        );
        run
    }

    /// Lets time pass until the next prompt or the end.
    fn next(&mut self) -> Order {
        loop {
            let wake_in = self.engine.tick(self.now);
            let mut is_answered = false;
            for order in self.engine.take_orders() {
                match order {
                    Order::Prepare(_) => {
                        self.engine.input(Input::Prepared(Ok(Prepared::nothing())), self.now)
                    }
                    Order::Assess(_) => self.engine.input(Input::Assessed(Ok(Assessed::default())), self.now),
                    Order::Prompt { .. } | Order::CarryOn { .. } | Order::GiveUp(_) | Order::Finish(_) => {
                        return order;
                    }
                    _ => continue,
                }
                is_answered = true;
            }
            if !is_answered {
                self.pass(wake_in.unwrap());
            }
        }
    }

    fn pass(&mut self, time: Duration) {
        self.now = Now { wall: self.now.wall + time, steady: self.now.steady + time };
    }

    fn works(&mut self, time: Duration) -> Order {
        self.pass(time);
        self.engine.input(
            Input::Turn(Turn::Over(Work { ended_by: EndedBy::Report, said: "done".into() })),
            self.now,
        );
        self.next()
    }

    fn fails(&mut self, kind: ErrorKind, message: &str, carries_on: bool) {
        self.engine.input(
            Input::Setback(Setback {
                kind,
                message: message.into(),
                resets_at: None,
                carries_on,
                said: String::new(),
            }),
            self.now,
        );
    }

    /// Gives the seconds until the next order too.
    fn meets(&mut self, kind: ErrorKind, message: &str) -> (Order, u64) {
        let since = self.now.steady;
        self.fails(kind, message, false);
        (self.next(), (self.now.steady - since).as_secs())
    }
}

fn bounded(bounds: Bounds) -> Run {
    let mut run = Run::of(Plan { bounds, ..Plan::default() });
    run.next();
    run
}

fn status(order: &Order) -> Option<i32> {
    if let Order::Finish(ending) | Order::GiveUp(Some(ending)) = order { Some(ending.status) } else { None }
}

#[test]
fn nothing_is_sent_until_the_reset() {
    for (message, seconds) in [
        ("Please try again in 2 hours", 7202),
        // The minute may have been rounded down.
        ("You're out of extra usage · resets 9pm", 3662),
        ("resets 8pm", 62),
        ("resets Mar 28, 9:30pm (Europe/London)", 9062),
    ] {
        assert!(
            matches!(Run::plain().meets(ErrorKind::Limit, message), (Order::CarryOn { .. }, waited) if waited == seconds),
            "{message}"
        );
    }
}

#[test]
fn a_laptop_s_sleep_does_not_lengthen_the_wait() {
    let mut run = Run::plain();
    run.fails(ErrorKind::Limit, "try again in 5 hours", false);
    assert!(run.engine.tick(run.now) <= Some(Duration::from_secs(10)));
    run.now.wall += 8 * HOUR;
    assert!(matches!(run.next(), Order::CarryOn { .. }) && run.now.steady.is_zero());
}

#[test]
fn with_no_time_it_probes_ever_more_rarely_and_at_last_gives_up() {
    let mut run = Run::plain();
    let probes: Vec<(Order, u64)> = (0..40)
        .map(|_| run.meets(ErrorKind::Limit, "429"))
        .take_while(|(order, _)| status(order).is_none())
        .collect();
    let waits: Vec<u64> = probes.iter().map(|(_, seconds)| *seconds).collect();
    assert_eq!((&waits[..7], waits.iter().sum::<u64>() / 3600), (&[30, 60, 120, 240, 480, 900, 900][..], 5));
}

#[test]
fn a_far_reset_ends_only_a_run_that_nobody_watches() {
    let weekly = "resets Apr 3, 7am (Europe/Zurich)";
    assert_eq!(status(&Run::plain().meets(ErrorKind::Limit, weekly).0), Some(4));
    let mut run = Run::plain();
    run.engine.input(Input::Attended(true), run.now);
    assert_eq!(status(&run.meets(ErrorKind::Limit, weekly).0), None);
    assert_eq!(run.now.wall, "2026-04-03T05:01:02Z".parse::<Timestamp>().unwrap());
}

#[test]
fn it_stands_back_while_the_cli_may_go_on_by_itself() {
    let mut run = bounded(Bounds { loops: Some(1), ..Bounds::default() });
    run.fails(ErrorKind::Limit, "try again in 1 hour", true);
    run.pass(HOUR + Duration::from_secs(75));
    run.engine.tick(run.now);
    assert!(
        !run.engine
            .take_orders()
            .iter()
            .any(|order| matches!(order, Order::Prepare(_) | Order::Prompt { .. }))
    );
    run.engine.input(Input::Resumed, run.now);
    assert_eq!(status(&run.works(HOUR)), Some(0));

    let mut run = Run::plain();
    run.fails(ErrorKind::Limit, "try again in 1 hour", true);
    assert!(matches!(run.next(), Order::CarryOn { .. }) && run.now.steady.as_secs() == 3782);
}

#[test]
fn a_wait_uses_up_the_time_of_for_but_not_of_minutes() {
    let mut run = bounded(Bounds { minutes: Some(HOUR), ..Bounds::default() });
    assert_eq!(status(&run.meets(ErrorKind::Limit, "try again in 2 hours").0), None);
    assert_eq!((status(&run.works(HOUR / 2)), status(&run.works(HOUR / 2))), (None, Some(0)));

    let mut run = bounded(Bounds { wall: Some(HOUR), ..Bounds::default() });
    run.works(HOUR / 2);
    let (order, waited) = run.meets(ErrorKind::Limit, "try again in 2 hours");
    assert_eq!((status(&order), waited), (Some(0), 1800));
}

#[test]
fn a_full_context_is_compacted_then_cleared_and_an_overload_is_not_retried_for_ever() {
    let mut run = Run::plain();
    let tidy = |order| if let Order::CarryOn { tidy, .. } = order { tidy } else { None };
    assert_eq!(
        [0; 3].map(|_| tidy(run.meets(ErrorKind::Context, "").0)),
        [Some(Tidy::Compact), Some(Tidy::Clear), None]
    );
    assert_eq!(
        (0..99)
            .take_while(|_| matches!(run.meets(ErrorKind::Overloaded, "").0, Order::CarryOn { .. }))
            .count(),
        8
    );
}

#[test]
fn rounds_begin_only_in_their_hours() {
    for (hours, first) in [
        ("22:00-06:00", "2026-03-28T21:00:00Z"),
        ("19:30-20:30", "2026-03-28T19:00:00Z"),
        ("2:30-4", "2026-03-29T01:00:00Z"),
    ] {
        let mut run = Run::of(Plan { window: Some(settings::window(hours).unwrap()), ..Plan::default() });
        run.next();
        assert_eq!(run.now.wall, first.parse::<Timestamp>().unwrap(), "{hours}");
    }
}

#[test]
fn each_setting_reads_back_as_it_is_listed() {
    let mut run =
        bounded(Bounds { loops: Some(3), minutes: Some(HOUR / 8), wall: Some(HOUR), ..Bounds::default() });
    run.engine.set("theme", "Mint", run.now).unwrap();
    let listed = run.engine.settings();
    listed.iter().for_each(|(key, value)| {
        assert_eq!(run.engine.set(key, value, run.now).as_ref(), Ok(value), "{key}")
    });
    assert_eq!(run.engine.set("loops", "+5", run.now).unwrap(), "8");
    assert!(run.engine.set("max-cost", "5", run.now).unwrap_err().contains("reports no cost"));
}
