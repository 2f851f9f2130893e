//! What follows the end of a process.

use aye_pilot::{Action, Engagement, Next, Process};
use aye_proto::{Ending, Exit, State};
use serde_json::json;

use crate::sim::*;

const KILLED: Exit = Exit::Signal(9);

fn ends(sim: &mut Sim, exit: Exit) -> Next {
    let next = sim.pilot.process_ended(exit, sim.now);
    if let Next::Restart { resume, .. } = &next {
        let process = Process {
            conversation: resume.clone().or(Some("fresh".into())),
            resumed: resume.is_some(),
            reopened: resume.is_some(),
            ..Process::default()
        };
        sim.pilot.process_started(process, sim.now);
    }
    sim.collect().keys();
    next
}

#[track_caller]
fn resumes(sim: &mut Sim, exit: Exit) -> Option<String> {
    match ends(sim, exit) {
        Next::Restart { resume, .. } => resume,
        Next::End(ending) => panic!("{ending:?}"),
    }
}

#[track_caller]
fn final_status(sim: &mut Sim, exit: Exit) -> i32 {
    match ends(sim, exit) {
        Next::End(ending) => ending.status,
        restart => panic!("{restart:?}"),
    }
}

#[test]
fn an_interrupted_turn_carries_on_in_its_own_conversation() {
    let mut sim = Sim::in_turn();
    sim.hook(&json!({"hook_event_name": "SessionStart", "session_id": "after-clear"}));
    sim.hook(&json!({"hook_event_name": "Stop", "session_id": "a-subagent", "agent_id": "a1"}));
    assert_eq!(resumes(&mut sim, KILLED).as_deref(), Some("after-clear"));
    assert!(sim.take_prompt().starts_with("Your process was restarted"));
}

#[test]
fn a_crash_at_rest_sends_no_prompt_and_keeps_a_failure() {
    let mut sim = Sim::in_turn();
    sim.show(&idle("❯ go\n  ⎿  Credit balance too low")).wait(1000);
    assert_eq!(resumes(&mut sim, KILLED).as_deref(), Some("first"));
    assert_eq!(sim.show(&idle("")).wait(1900).keys(), "");
    assert_eq!(sim.wait(200).status(), Some(1));
}

#[test]
fn a_crash_before_the_prompt_was_taken_starts_afresh_with_it() {
    let mut sim = Sim::script("claude");
    sim.prompt("go").show(&idle("")).wait(200);
    assert_eq!(resumes(&mut sim, KILLED), None);
    assert_eq!(sim.take_prompt(), "go");
}

#[test]
fn a_conversation_that_was_never_saved_is_begun_again_with_a_warning() {
    let mut sim = Sim::in_turn();
    assert!(resumes(&mut sim, KILLED).is_some());
    sim.show("No conversation found with session ID: first").wait(100);
    assert_eq!(resumes(&mut sim, Exit::Code(1)), None);
    // A second crash must not lose the task, or warn twice.
    assert_eq!(resumes(&mut sim, KILLED), None);
    let prompt = sim.take_prompt();
    assert!(prompt.matches("An earlier attempt").count() == 1 && prompt.ends_with("\n\ngo"), "{prompt}");
}

#[test]
fn a_conversation_whose_id_is_unknown_is_never_guessed() {
    let mut sim = Sim::attended("claude");
    sim.show(&busy()).wait(100);
    assert_eq!(final_status(&mut sim, KILLED), 137);
}

#[test]
fn an_id_cannot_pass_for_a_flag() {
    let mut sim = Sim::in_turn();
    sim.hook(&json!({"hook_event_name": "SessionStart", "session_id": "--dangerously-skip-permissions"}));
    assert_eq!(resumes(&mut sim, KILLED).as_deref(), Some("first"));
}

#[test]
fn a_finished_turn_forgives_earlier_crashes() {
    let mut sim = Sim::in_turn();
    for _ in 0..12 {
        resumes(&mut sim, KILLED);
        sim.take_prompt();
        sim.show(&idle("● done")).wait(1500).show(&busy()).wait(100);
    }
    for _ in 0..3 {
        resumes(&mut sim, KILLED);
    }
    assert_eq!(final_status(&mut sim, KILLED), 1);
}

#[test]
fn deliberate_exits_and_refused_arguments_are_no_crashes() {
    assert_eq!(final_status(Sim::attended("claude").show(&idle("")).wait(100), Exit::Code(0)), 0);
    assert_eq!(final_status(Sim::attended("claude").press("\x03"), Exit::Code(1)), 1);
    assert_eq!(final_status(&mut Sim::in_turn(), Exit::Signal(15)), 143);
    assert_eq!(final_status(Sim::script("claude").show("error: unknown option '--x'"), Exit::Code(2)), 2);
}

#[test]
fn a_clean_exit_with_the_work_undone_is_no_success() {
    assert_eq!(final_status(Sim::script("claude").prompt("go").show("Bye"), Exit::Code(0)), 1);
    assert_eq!(
        final_status(Sim::in_turn().report("working").wait(100).report("clear").show("Bye"), Exit::Code(0)),
        1
    );
    assert_eq!(final_status(Sim::in_turn().show(&permission()).wait(50), Exit::Code(0)), 1);
    assert_eq!(final_status(Sim::in_turn().report("done").report("clear").show("Bye"), Exit::Code(0)), 0);
}

#[test]
fn a_request_that_an_old_conversation_may_not_hold_is_made_again() {
    for (ran_for, is_repeated) in [(0, true), (5000, false)] {
        let mut sim = Sim::script("claude");
        sim.pilot.process_started(
            Process { conversation: Some("old".into()), resumed: true, ..Process::default() },
            sim.now,
        );
        sim.prompt("add a README").take_prompt();
        assert_eq!(resumes(sim.wait(ran_for), KILLED).as_deref(), Some("old"));
        assert_eq!(sim.take_prompt().ends_with("add a README"), is_repeated);
    }
}

#[test]
fn a_crash_during_a_cli_s_own_wait_for_a_limit_fails_no_round() {
    // Before the loop has heard of the limit, and after.
    for waited in [1000, 5000] {
        let mut sim = Sim::attended("claude");
        sim.outlasts = true;
        sim.pilot.engage(Some(Engagement::default()));
        sim.pilot.send_for_the_loop(1, "go".into(), sim.now).unwrap();
        sim.take_prompt();
        sim.hook(&json!({"hook_event_name": "SessionStart", "session_id": "limited"}));
        let limit = "❯ go\n  ⎿  You've hit your limit · resets 9pm";
        sim.show(&input_box(limit, "", "Continuing automatically at 9pm")).wait(waited);
        assert_eq!(sim.state(), State::Limited);

        resumes(&mut sim, KILLED);
        assert!(sim.wait(3000).take_prompt().starts_with("Your process was restarted"));
        assert_eq!(sim.news.last(), Some(&Action::Resumed));
        sim.show(&idle("● done")).wait(5000);
        let answers: Vec<_> = sim.news.iter().filter(|it| matches!(it, Action::Answered(..))).collect();
        assert_eq!(answers, [&Action::Answered(vec![1], Ending::quiet(0))]);
    }
}
