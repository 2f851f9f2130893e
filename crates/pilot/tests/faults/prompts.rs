//! A prompt arrives once and whole, or Aye says that it did not.

use aye_proto::{Event, State};

use crate::sim::*;

const PASTE: &str = "\x1b[200~run the tests\x1b[201~";

fn typed() -> String {
    input_box("", "run the tests", "")
}

fn was_delivered(sim: &Sim) -> bool {
    sim.events.iter().any(|event| matches!(event, Event::Prompted { .. }))
}

#[test]
fn the_prompt_is_held_until_the_input_box_is_there() {
    let mut sim = Sim::script("claude");
    assert_eq!(sim.prompt("run the tests").wait(3000).show("Loading…").wait(3000).keys(), "");
    assert_eq!((sim.show(&idle("")).wait(200).keys().as_str(), sim.status()), (PASTE, None));
}

#[test]
fn an_input_box_that_is_drawn_before_start_up_ends_gets_nothing() {
    let loading = format!("{RULE}\n› Ask Codex to do anything\n{RULE}\n  ? for shortcuts");
    assert_eq!(Sim::script("codex").prompt("run the tests").show(&loading).wait(4000).keys(), "");
}

#[test]
fn enter_comes_apart_from_the_text_and_success_only_when_the_text_has_left() {
    let mut sim = Sim::script("claude");
    assert_eq!(sim.prompt("run the tests").show(&idle("")).wait(120).keys(), PASTE);
    assert_eq!(sim.show(&typed()).wait(125).keys(), "");
    assert_eq!(sim.wait(100).keys(), "\r");
    // The CLI took it as a new line.
    assert_eq!(sim.show(&input_box("", "run the tests\n  ", "")).wait(1000).keys(), "\r");
    assert!(!was_delivered(&sim));
    assert!(was_delivered(sim.show(&busy()).wait(100)));
    assert_eq!(sim.wait(HOUR).keys(), "");
}

#[test]
fn a_cli_that_stalls_on_a_prompt_finds_no_second_enter_for_the_menu_that_it_then_opens() {
    let mut sim = Sim::attended("claude");
    sim.prompt("run the tests").show(&idle("")).wait(120).keys();
    assert_eq!(sim.show(&typed()).wait(300).keys(), "\r");
    assert_eq!(sim.stall_at_the_next_key().wait(20_000).keys(), "");
    assert_eq!(sim.show(&menu("Which?", &["This", "That"], 0)).wait(HOUR).keys(), "");
}

#[test]
fn an_enter_that_was_taken_back_is_pressed_again_if_the_first_was_dropped_after_all() {
    let mut sim = Sim::attended("claude");
    sim.prompt("run the tests").show(&idle("")).wait(120).keys();
    sim.show(&typed()).wait(300).keys();
    assert_eq!(sim.stall_at_the_next_key().wait(32_000).keys(), "\r");
}

#[test]
fn a_prompt_that_never_leaves_the_box_is_a_failure_and_is_not_typed_again() {
    let mut sim = Sim::script("claude");
    sim.prompt("run the tests").show(&idle("")).wait(200).keys();
    assert_eq!(sim.show(&typed()).wait(HOUR).keys(), "\r\r\r\r");
    assert!(sim.status() == Some(1) && sim.reason().contains("not delivered"), "{:?}", sim.ending);
}

#[test]
fn a_prompt_that_the_cli_ignores_is_a_failure() {
    let mut sim = Sim::script("claude");
    sim.prompt("run the tests")
        .show(&idle(""))
        .wait(4000)
        .show(&input_box("", "", "a clock ticks"))
        .wait(HOUR);
    assert_eq!((sim.keys().matches(PASTE).count(), sim.status()), (1, Some(1)));
}

#[test]
fn a_dialog_that_swallows_the_paste_gets_no_enter_from_it_and_the_prompt_is_typed_again() {
    let mut sim = Sim::script("claude");
    assert_eq!(sim.prompt("run the tests").show(&idle("")).wait(120).keys(), PASTE);
    assert_eq!(sim.show(&menu("Which?", &["This", "That"], 0)).wait(1500).keys(), "");
    assert_eq!(sim.show(&idle("")).wait(3500).keys(), PASTE);
}

#[test]
fn a_person_s_draft_is_never_mixed_with_the_prompt() {
    let mut sim = Sim::attended("claude");
    sim.prompt("run the tests").show(&input_box("", "half a thou", ""));
    assert_eq!((sim.wait(HOUR).keys().as_str(), sim.state()), ("", State::NeedsInput));
    assert_eq!(sim.show(&idle("")).wait(200).keys(), PASTE);
    assert_eq!(sim.press("x").show(&typed()).wait(300).keys(), "\r");
    assert_eq!(sim.show(&busy()).wait(100).keys(), "x");
}

#[test]
fn a_hint_in_the_box_is_no_draft() {
    let hinted = format!("{RULE}\n❯ \x1b7\x1b[2mrun the linter\x1b[m\n{RULE}\n\x1b8");
    assert_eq!(Sim::script("claude").prompt("run the tests").show(&hinted).wait(200).keys(), PASTE);
}

#[test]
fn a_shell_prompt_is_no_input_box() {
    let mut sim = Sim::script("claude");
    assert_eq!(sim.prompt("rm the tests").show("~/project\n❯ ").wait(HOUR).keys(), "");
    assert_eq!(sim.status(), Some(3));
}

#[test]
fn a_screen_that_takes_the_place_of_the_box_gets_no_enter() {
    let mut sim = Sim::script("claude");
    assert_eq!(sim.prompt("run the tests").show(&idle("")).wait(120).keys(), PASTE);
    assert_eq!(
        sim.show(&typed()).wait(50).show("A new version is out.\nHit return to update now").wait(HOUR).keys(),
        ""
    );
    assert_eq!(sim.status(), Some(3));
}

#[test]
fn keys_that_were_held_for_the_box_never_reach_a_menu() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.prompt("run the tests").show(&idle("")).wait(120).keys(), PASTE);
    sim.press("hi\r").show(&menu("Which?", &["Upgrade your plan", "Stop"], 0)).wait(100);
    assert_eq!(sim.press(DOWN).wait(HOUR).keys(), DOWN);
}

#[test]
fn work_that_is_reported_at_start_up_is_no_turn() {
    let mut sim = Sim::script("claude");
    sim.prompt("run the tests").report("working").show("Loading").wait(500).report("idle").show(&idle("one"));
    assert_eq!(sim.wait(50).show(&idle("two")).wait(1000).keys(), PASTE);
    assert!(sim.results.is_empty());
}

#[test]
fn a_numbered_draft_is_no_menu_in_a_cli_that_hides_its_cursor() {
    let screen = |draft: &str| format!("  ╭{RULE}╮\n  │ ❯ {draft}\n  ╰{RULE}╯\n  enter to select\n");
    let mut sim = Sim::script("grok");
    sim.prompt("1. fix\n2. test").show(&screen("Ask me anything")).wait(600).keys();
    assert_eq!(sim.show(&screen("1. fix\n  │   2. test")).wait(400).keys(), "\r");
}

#[test]
fn a_cli_that_never_shows_its_box_ends_the_run() {
    assert_eq!(Sim::script("claude").prompt("go").report("error").wait(HOUR).status(), Some(1));
    let mut sim = Sim::script("claude");
    sim.prompt("go");
    for second in 0..200 {
        sim.show(&format!("Waiting for sign-in {second}")).wait(1000);
    }
    assert_eq!(sim.status(), Some(3));
}
