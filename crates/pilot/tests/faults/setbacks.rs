//! A turn that an error or a near limit has stopped, and how it is carried on.

use aye_pilot::{Action, Stumble};
use aye_proto::{ErrorKind, State};

use crate::sim::{HOUR, Sim, busy, idle, input_box};

const LIMIT: &str = "❯ go\n  ⎿  You're out of extra usage · resets 9pm";

fn limited(footer: &str) -> (Sim, Stumble) {
    let mut sim = Sim::in_turn();
    sim.outlasts = true;
    assert_eq!(sim.show(&input_box(LIMIT, "", footer)).wait(HOUR).status(), None);
    let Some(Action::Stumbled(stumble)) = sim.news.pop() else { panic!("{:?}", sim.events) };
    (sim, stumble)
}

#[test]
fn a_limited_task_stays_open_and_is_sent_again_only_when_ordered() {
    let (mut sim, stumble) = limited("");
    assert_eq!((stumble.kind, stumble.carries_on, sim.keys().as_str()), (ErrorKind::Limit, false, ""));
    sim.pilot.carry_on(None, "Continue.", sim.now);
    assert_eq!(sim.take_prompt(), "Continue.\n\ngo");
    assert_eq!(sim.show(&idle("● done")).wait(5000).status(), Some(0));
}

#[test]
fn a_cli_s_own_wait_is_ended_before_a_prompt_and_noticed_when_it_ends() {
    let (mut sim, stumble) = limited("Continuing automatically at 9pm");
    sim.pilot.carry_on(None, "Continue.", sim.now);
    assert_eq!((stumble.carries_on, sim.wait(300).keys().as_str()), (true, "\x1b"));
    assert!(sim.show(&input_box(LIMIT, "", "")).wait(1000).keys().contains("Continue."));

    let (mut sim, _) = limited("Continuing automatically at 9pm");
    assert_eq!(sim.show(&busy()).wait(100).news, [Action::Resumed]);
    sim.pilot.carry_on(None, "Too late.", sim.now);
    assert_eq!(sim.show(&idle("● done")).wait(1500).keys(), "");
}

#[test]
fn a_turn_that_wrapped_up_before_a_limit_is_prompted_again() {
    let mut sim = Sim::in_turn();
    let shown = "❯ go\n\n⏺ Approaching your 5-hour usage limit — Claude will wrap up the current step.\n\n● I stop here.";
    assert!(sim.show(&idle(shown)).wait(1500).keys().contains("is not finished"));
}

#[test]
fn prose_about_limits_is_no_limit() {
    for prose in ["● The file says:\n  5-hour limit reached", "● the rate limit check has a race"] {
        let mut sim = Sim::in_turn();
        sim.outlasts = true;
        assert_eq!(
            (sim.show(&idle(prose)).wait(1500).state(), sim.wait(5000).status()),
            (State::Idle, Some(0))
        );
    }
}

#[test]
fn a_loop_hears_of_a_limit_before_a_message_takes_its_place() {
    let mut sim = Sim::attended("claude");
    sim.outlasts = true;
    sim.pilot.engage(Some(aye_pilot::Engagement::default()));
    sim.pilot.send_for_the_loop(1, "go".into(), sim.now).unwrap();
    sim.take_prompt();
    sim.show(&idle("❯ go\n  ⎿  You've hit your limit · resets 3pm")).wait(1000);
    sim.pilot.send(2, aye_proto::wire::Message { text: "hello".into(), ..Default::default() }).unwrap();
    assert_eq!(sim.wait(500).keys(), "");
    assert!(sim.wait(2000).keys().contains("hello"));
    assert!(matches!(sim.news[..], [_, aye_pilot::Action::Stumbled(_)]), "{:?}", sim.news);
}
