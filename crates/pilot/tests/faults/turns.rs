//! When a turn has really ended, and what a run then reports.

use aye_pilot::{Audience, Process};
use aye_proto::State;
use serde_json::json;

use crate::sim::*;

const DONE: &str = "❯ go\n\n● All done.";

#[test]
fn a_finished_turn_gives_its_text_and_exits_0_after_the_idle_time() {
    let mut sim = Sim::in_turn();
    assert_eq!(sim.show(&idle(DONE)).wait(2500).status(), None);
    assert_eq!((sim.wait(500).status(), &sim.results[..]), (Some(0), &[DONE.to_owned()][..]));
}

#[test]
fn an_agent_at_rest_needs_no_wake_ups() {
    let mut sim = Sim::attended("claude");
    sim.show(&busy()).wait(100).show(&idle(DONE)).wait(5000);
    assert_eq!(sim.pilot.deadline(sim.now), None);
}

#[test]
fn silence_is_never_the_end_while_any_source_says_busy() {
    let mut by_report = Sim::in_turn();
    assert_eq!(by_report.report("working").show(&idle(DONE)).wait(HOUR).status(), None);
    let mut by_title = Sim::in_turn();
    assert_eq!(by_title.output("\x1b]0;◐ Task\x07").show(&idle(DONE)).wait(HOUR).status(), None);
    let mut by_hook = Sim::in_turn();
    assert_eq!(
        by_hook
            .hook(&json!({"hook_event_name": "UserPromptSubmit"}))
            .show(&idle(DONE))
            .wait(100_000)
            .status(),
        None
    );
    by_hook.hook(&json!({"hook_event_name": "Stop", "last_assistant_message": "The \x1b[31mreply"}));
    assert_eq!(
        (by_hook.wait(2100).status(), &by_hook.results[..]),
        (Some(0), &["The ␛[31mreply".to_owned()][..])
    );
}

#[test]
fn codex_is_working_with_no_interrupt_hint_and_a_fixed_title() {
    let mut sim = Sim::script("codex");
    sim.show(&format!(
        "\x1b]0;project\x07› go\n\n• Working (1m 5s)\n\n{RULE}\n› Ask Codex to do anything\n{RULE}\n  GPT"
    ));
    assert_eq!((sim.wait(HOUR).state(), sim.status()), (State::Busy, None));
}

#[test]
fn a_silent_menu_is_not_idle() {
    let mut sim = Sim::script("claude");
    assert_eq!(sim.show("❯ 1. Resume from summary\n  2. Resume in full").wait(HOUR).status(), Some(3));
    assert!(sim.reason().contains("Resume from summary / Resume in full"), "{}", sim.reason());
}

#[test]
fn a_report_outranks_the_screen() {
    assert_eq!(Sim::in_turn().report("working").report("done").wait(2500).status(), Some(0));
}

#[test]
fn a_gap_between_two_steps_of_a_turn_is_not_its_end() {
    let mut sim = Sim::in_turn();
    sim.show(&idle("")).wait(500).show(&busy()).wait(HOUR);
    assert_eq!((sim.results.len(), sim.status()), (0, None));
}

#[test]
fn a_prompt_that_begins_no_turn_is_no_success() {
    let mut sim = Sim::script("claude");
    sim.prompt("go")
        .report("idle")
        .show(&idle(""))
        .wait(200)
        .show(&input_box("", "go", ""))
        .wait(300)
        .show(&idle(""));
    assert_eq!(sim.wait(HOUR).status(), Some(1));
}

#[test]
fn a_failed_turn_exits_1_and_a_lost_sign_in_exits_3() {
    for (row, status) in
        [("∷ API Error: 500 oops", 1), ("  ⎿  Credit balance too low", 1), ("  ⎿  Not logged in", 3)]
    {
        let mut sim = Sim::in_turn();
        assert_eq!(sim.show(&idle(&format!("❯ go\n{row}"))).wait(HOUR).status(), Some(status));
        assert!(
            sim.reason().ends_with(row.trim_start_matches([' ', '∷', '⎿'])) && sim.results.is_empty(),
            "{}",
            sim.reason()
        );
    }
}

#[test]
fn a_limit_that_the_cli_waits_out_by_itself_is_left_alone() {
    let mut sim = Sim::in_turn();
    sim.show(&input_box("❯ go\n  ⎿  You've hit your limit", "", "Continuing automatically at 8am"))
        .wait(3 * HOUR);
    assert_eq!((sim.state(), sim.status(), sim.keys().as_str()), (State::Limited, None, ""));
    assert_eq!(sim.show(&busy()).wait(100).show(&idle(DONE)).wait(3000).status(), Some(0));
}

#[test]
fn an_interrupted_turn_is_no_success() {
    assert_eq!(Sim::in_turn().press("\x1b").show(&idle("")).wait(HOUR).status(), Some(1));
}

#[test]
fn a_background_shell_is_waited_for_up_to_the_limit() {
    let mut sim = Sim::in_turn();
    sim.show(&input_box(DONE, "", "manual mode on · 1 shell")).wait(HOUR / 2 - 1000);
    assert_eq!((sim.state(), sim.status()), (State::Background, None));
    assert_eq!(sim.wait(3000).status(), Some(0));
    assert!(sim.reason().contains("after 30m"), "{}", sim.reason());
}

#[test]
fn after_its_terminal_closes_an_agent_finishes_and_exits_ten_minutes_later() {
    let mut sim = Sim::new("claude", TERMINAL, policy(), Process::default());
    sim.show(&busy()).wait(100);
    sim.pilot.set_audience(Audience { abandoned: true, ..Audience::default() }, sim.now);
    assert_eq!(sim.wait(HOUR).show(&permission()).wait(300).keys(), "\r");
    assert_eq!(sim.show(&idle(DONE)).wait(590_000).status(), None);
    assert_eq!(sim.wait(20_000).status(), Some(0));
}

#[test]
fn queries_are_answered_only_when_no_terminal_will() {
    let queries = "\x1b]11;?\x07\x1b]7501;?\x07\x1b[6n";
    assert_eq!(Sim::attended("claude").output(queries).keys(), "\x1b]7501;?\x1b\\");
    assert_eq!(
        Sim::script("claude").output(queries).keys(),
        "\x1b]11;rgb:0000/0000/0000\x07\x1b]7501;?\x1b\\\x1b[1;1R"
    );
}

#[test]
fn an_interruption_voids_the_last_hook_at_once() {
    let mut sim = Sim::in_turn();
    sim.hook(&json!({"hook_event_name": "UserPromptSubmit"})).wait(100).press("\x1b").show(&idle(""));
    assert_eq!(sim.wait(2000).state(), State::Idle);
}

#[test]
fn a_hook_that_comes_before_the_report_of_its_turn_does_not_end_that_turn() {
    let mut sim = Sim::script("claude");
    sim.prompt("go").report("idle").show(&idle("")).wait(200).show(&input_box("", "go", "")).wait(300);
    sim.hook(&json!({"hook_event_name": "UserPromptSubmit"})).show(&idle("❯ go")).wait(3000);
    assert_eq!((sim.state(), sim.status()), (State::Busy, None));
    assert_eq!(sim.report("working").wait(100).report("done").wait(HOUR).status(), Some(0));
}

#[test]
fn a_prompt_that_went_as_an_argument_must_leave_a_trace() {
    let input = "╭──────────────╮\n│ ❯ \x1b7           │\n╰──────────────╯\x1b8";
    for (above, status) in [("Welcome", 1), ("> mend the tests mend the tests mend…\n\nDone.", 0)] {
        let mut sim = Sim::script("grok");
        // A shorter one is typed.
        sim.prompt(&"mend the tests ".repeat(70));
        assert!(sim.pilot.take_prompt_as_argument(sim.now).is_some());
        assert_eq!(
            sim.show(&format!("{above}\n{input}")).wait(30_000).status(),
            Some(status),
            "{}",
            sim.reason()
        );
    }
}
