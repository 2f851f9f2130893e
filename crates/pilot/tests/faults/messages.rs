//! Messages to a running agent, and a person's answers from another terminal.

use std::time::Duration;

use aye_pilot::{Action, Next};
use aye_proto::wire::{Choice, Message};
use aye_proto::{Ending, Event, Exit, Occasion, State};
use serde_json::json;

use crate::sim::{DOWN, HOUR, Sim, busy, idle, input_box, menu, policy};

fn send(sim: &mut Sim, ticket: u64, text: &str) {
    sim.pilot.send(ticket, Message { text: text.into(), ..Message::default() }).unwrap();
}

fn at_rest(cli: &str) -> Sim {
    let mut sim = Sim::attended(cli);
    sim.show(&idle("")).wait(5000);
    sim
}

fn outcome(sim: &Sim) -> Option<i32> {
    sim.pilot.outcome(Duration::from_mins(1)).filter(|(at, _)| *at <= sim.now).map(|(_, it)| it.status)
}

fn notices(sim: &Sim) -> Vec<Occasion> {
    let occasion =
        |event: &Event| if let Event::Notice { occasion, .. } = event { Some(*occasion) } else { None };
    sim.events.iter().filter_map(occasion).collect()
}

fn question(selected: usize) -> String {
    menu("Which way?", &["Left", "Right"], selected)
}

#[test]
fn each_message_waits_for_the_turn_before_it_and_gets_its_own_answer() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "first");
    send(&mut sim, 2, "second");
    assert_eq!(outcome(&sim), None);
    assert_eq!(sim.take_prompt(), "first");
    assert_eq!((sim.wait(HOUR).keys().as_str(), outcome(&sim)), ("", None));
    assert_eq!(sim.show(&idle("● one")).wait(1500).keys(), "\x1b[200~second\x1b[201~");
    assert_eq!(sim.news, [Action::Delivered(1), Action::Answered(vec![1], Ending::quiet(0))]);
    assert_eq!((outcome(&sim), notices(&sim)), (None, vec![]));

    sim.show(&input_box("", "second", "")).wait(300).show(&busy()).wait(100).show(&idle("● two")).wait(HOUR);
    assert_eq!((outcome(&sim), notices(&sim)), (Some(0), vec![Occasion::Finished]));
}

#[test]
fn a_steering_message_goes_into_the_running_turn_and_ahead_of_the_queue() {
    let mut sim = Sim::in_turn();
    send(&mut sim, 1, "later");
    sim.pilot.send(2, Message { text: "now".into(), steers: true, forces: false }).unwrap();
    assert_eq!(sim.wait(500).keys(), "\x1b[200~now\x1b[201~");
    assert_eq!(sim.show(&input_box("❯ go", "now", "esc to interrupt")).wait(300).keys(), "\r");
    assert_eq!(sim.show(&busy()).wait(HOUR).keys(), "");
    assert_eq!(sim.news, [Action::Delivered(2)]);
}

#[test]
fn no_kind_of_message_is_typed_into_a_menu() {
    let mut sim = at_rest("claude");
    sim.show(&question(0)).wait(100);
    sim.pilot.send(1, Message { text: "2".into(), steers: true, forces: true }).unwrap();
    assert_eq!((sim.wait(HOUR).keys().as_str(), outcome(&sim)), ("", Some(3)));
    assert_eq!(notices(&sim), [Occasion::NeedsInput]);
    assert_eq!(sim.take_prompt(), "2");
}

#[test]
fn a_message_waits_for_a_draft_and_says_so() {
    let mut sim = at_rest("claude");
    sim.press("mine").show(&input_box("", "mine", "")).keys();
    send(&mut sim, 1, "theirs");
    assert_eq!((sim.wait(HOUR).keys().as_str(), sim.state()), ("", State::NeedsInput));
    assert_eq!(sim.take_prompt(), "theirs");
}

#[test]
fn a_forced_message_sets_a_draft_aside_only_if_it_can_come_back_whole() {
    let screen = |draft: &str| format!("\n› {draft}\x1b7\n\n  ? for shortcuts\x1b8");
    for (draft, comes_back) in [("mine", true), ("see [Pasted Content 1200 chars]", false)] {
        let mut sim = Sim::attended("codex");
        sim.show(&screen("")).wait(HOUR).press("mine").show(&screen(draft)).wait(100).keys();
        sim.pilot.send(1, Message { text: "theirs".into(), steers: false, forces: true }).unwrap();
        assert_eq!(sim.wait(200).keys().contains('\x15'), comes_back, "{draft}");
        if comes_back {
            assert_eq!(sim.show(&screen("")).press("!").wait(200).keys(), "\x1b[200~theirs\x1b[201~");
            assert_eq!(sim.show(&screen("theirs")).wait(300).keys(), "\r");
            assert_eq!(sim.show(&screen("")).wait(100).keys(), "\x1b[200~mine\x1b[201~!");
        }
    }
}

#[test]
fn a_prompt_that_the_cli_gives_back_after_esc_is_not_fused_with_the_next() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "first");
    sim.take_prompt();
    sim.press("\x1b").show(&input_box("", "first", "")).keys();
    send(&mut sim, 2, "second");
    let keys = sim.wait(2300).keys();
    assert!(keys.contains('\x15') && !keys.contains("second"), "{keys:?}");
    assert_eq!(sim.take_prompt(), "second");
}

#[test]
fn a_command_that_opens_a_panel_counts_as_delivered() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "/status");
    sim.wait(200).show(&input_box("", "/status", "")).wait(300).show("Version: 2\nModel: big").wait(500);
    assert_eq!(sim.news, [Action::Delivered(1)]);
}

#[test]
fn a_wait_straight_after_a_key_does_not_report_the_state_before_it() {
    let mut sim = at_rest("claude");
    assert_eq!(outcome(&sim), Some(0));
    assert_eq!(outcome(sim.press("\r").wait(100)), None);
}

#[test]
fn the_queue_outlasts_a_crash_and_is_reported_when_the_run_ends() {
    let mut sim = Sim::in_turn();
    send(&mut sim, 1, "one");
    send(&mut sim, 2, "two");
    assert!(matches!(sim.pilot.process_ended(Exit::Signal(9), sim.now), Next::Restart { .. }));
    sim.pilot.process_started(aye_pilot::Process::default(), sim.now);
    assert!(sim.take_prompt().contains("Continue the task"));
    assert!(sim.show(&idle("● done")).wait(1500).keys().contains("one"));

    sim.pilot.abandon_messages(&Ending::because(1, "stopped"));
    assert_eq!(sim.collect().news, [1, 2].map(|ticket| Action::Undelivered(ticket, "stopped".into())));
}

#[test]
fn a_full_queue_refuses_instead_of_dropping() {
    let mut sim = Sim::in_turn();
    (0..1000).for_each(|ticket| send(&mut sim, ticket, "more"));
    let refusal = sim.pilot.send(1000, Message { text: "more".into(), ..Message::default() }).unwrap_err();
    assert!(refusal.contains("full") && sim.pilot.queued() == 1000, "{refusal}");
}

#[test]
fn a_choice_is_made_by_number_or_text_and_a_bare_yes_needs_an_option_that_means_it() {
    for wanted in ["2", "right", " R "] {
        let mut sim = at_rest("claude");
        sim.show(&question(0)).wait(1000);
        assert!(sim.pilot.choose(&Choice::Approve).unwrap_err().ends_with("1. Left\n  2. Right"));
        assert!(sim.pilot.choose(&Choice::Option("3".into())).is_err());
        sim.pilot.choose(&Choice::Option(wanted.into())).unwrap();
        assert_eq!(sim.wait(600).keys(), DOWN);
        assert_eq!(sim.show(&question(1)).wait(300).keys(), "\r");
        assert_eq!(sim.show(&idle("")).wait(100).news, [Action::Chosen(Ok("Right".into()))]);
    }
}

#[test]
fn a_bare_yes_never_pays() {
    let mut sim = at_rest("claude");
    sim.show(&menu("You are out of usage", &["Yes, buy credits", "Stop"], 0)).wait(1000);
    assert!(sim.pilot.choose(&Choice::Approve).is_err());
}

#[test]
fn a_choice_never_lands_on_the_next_dialog() {
    let mut sim = at_rest("claude");
    sim.show(&question(0)).wait(1000).pilot.choose(&Choice::Option("2".into())).unwrap();
    assert_eq!(sim.wait(600).keys(), DOWN);
    assert_eq!(sim.show(&menu("Delete it all?", &["Keep", "Delete"], 1)).wait(HOUR).keys(), "");
    assert!(matches!(sim.news[..], [Action::Chosen(Err(_))]));
}

#[test]
fn the_exit_command_is_never_typed_after_a_paste_that_has_not_been_drawn() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "first");
    assert!(sim.wait(10).keys().contains("first"));
    sim.pilot.restart(sim.now).unwrap();
    assert_eq!((sim.wait(3000).keys().as_str(), sim.pilot.queued()), ("", 1));
}

#[test]
fn a_stop_after_enter_says_that_the_message_may_have_arrived() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "first");
    sim.wait(200).show(&input_box("", "first", "")).wait(300);
    sim.pilot.quit(sim.now);
    assert!(
        matches!(&sim.collect().news[..], [Action::Undelivered(1, why)] if why.contains("may have arrived"))
    );
}

#[test]
fn a_detached_agent_that_exits_0_in_mid_turn_has_failed() {
    let mut sim = Sim::new("claude", Default::default(), policy(), Default::default());
    sim.prompt("go").take_prompt();
    sim.report("working").wait(5000);
    let next = sim.pilot.process_ended(Exit::Code(0), sim.now);
    assert!(matches!(next, Next::End(Ending { status: 1, .. })), "{next:?}");
}

#[test]
fn a_denial_never_grants_and_a_dead_process_takes_no_choice() {
    let mut sim = at_rest("claude");
    sim.show(&menu("Go on?", &["Yes", "Don't ask again, always allow", "No"], 1)).wait(1000);
    sim.pilot.choose(&Choice::Deny).unwrap();
    assert_eq!(sim.wait(600).keys(), DOWN);
    sim.pilot.process_ended(Exit::Signal(9), sim.now);
    assert!(sim.pilot.choose(&Choice::Approve).is_err());
}

#[test]
fn a_usage_limit_holds_the_queue_until_someone_sends_again() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "first");
    send(&mut sim, 2, "second");
    sim.take_prompt();
    sim.hook(&json!({"hook_event_name": "StopFailure", "error": "rate_limit"})).show(&idle(""));
    assert_eq!((sim.wait(HOUR).keys().as_str(), sim.state()), ("", State::Limited));
    assert_eq!((outcome(&sim), notices(&sim)), (Some(1), vec![Occasion::Limited]));
    send(&mut sim, 3, "third");
    assert_eq!(sim.take_prompt(), "second");
}

#[test]
fn an_interruption_between_enter_and_the_start_of_the_turn_stops_that_turn() {
    let mut sim = at_rest("claude");
    send(&mut sim, 1, "go");
    assert!(sim.wait(200).show(&input_box("", "go", "")).wait(300).keys().ends_with('\r'));
    sim.pilot.interrupt(&[1], sim.now);
    assert_eq!(sim.wait(100).keys(), "");
    assert_eq!(sim.show(&busy()).wait(100).keys(), "\x1b");
    assert!(sim.show(&idle("")).wait(5000).pilot.was_interrupted());
}

#[test]
fn an_interruption_stops_the_turn_that_would_carry_a_task_on() {
    let mut sim = Sim::attended("claude");
    sim.prompt("go on");
    sim.pilot.interrupt(&[], sim.now);
    sim.take_prompt();
    assert_eq!(sim.keys(), "\x1b");
}
