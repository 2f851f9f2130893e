//! Keys with no dialog open, dialogs missed, wrong or paid options, and a person at the keyboard.

use std::rc::Rc;

use aye_pilot::profile::Library;
use aye_pilot::{Pilot, Process};
use aye_proto::{Event, Size, State};

use crate::sim::*;

fn trust(selected: usize) -> String {
    let marker = |index| if index == selected { '❯' } else { ' ' };
    let (no, yes) = (marker(0), marker(1));
    format!(
        "{RULE}\n Trust this folder?\n\n {no} No, exit\n {yes} Yes, I trust this folder\n\n Enter to confirm · Esc to cancel"
    )
}

#[track_caller]
fn is_left_to_a_person(sim: &mut Sim, screen: &str) {
    assert_eq!(sim.show(screen).wait(HOUR).keys(), "", "{screen}");
    assert_eq!(sim.state(), State::NeedsInput, "{screen}");
}

#[test]
fn prose_that_looks_like_a_dialog_gets_no_keys() {
    let copied = permission().replace('\n', "\n  ");
    for prose in [
        "● Next steps?\n  1. Yes, add tests\n  2. No, ship it",
        &format!("● It said:\n  {copied}"),
        &permission(),
    ] {
        let mut sim = Sim::attended("claude");
        assert_eq!((sim.show(&idle(prose)).wait(HOUR).keys().as_str(), sim.state()), ("", State::Idle));
    }
}

#[test]
fn a_draft_that_looks_like_a_menu_gets_no_keys() {
    let mut sim = Sim::attended("claude");
    sim.show(&input_box("Do you want to proceed?", "1. Yes\n  2. No", ""));
    assert_eq!((sim.wait(HOUR).keys().as_str(), sim.state()), ("", State::Idle));
}

#[test]
fn prose_in_a_pager_gets_no_keys() {
    let mut sim = Sim::attended("claude");
    sim.show(&format!("{}\n{RULE}\n  Showing detailed transcript", permission()));
    assert_eq!(sim.wait(HOUR).keys(), "");
    is_left_to_a_person(sim.report("done"), &permission());
}

#[test]
fn a_dialog_that_closes_by_itself_gets_no_keys() {
    for open_for in [50, 150, 175] {
        let mut sim = Sim::attended("claude");
        assert_eq!(sim.show(&permission()).wait(open_for).show(&busy()).wait(HOUR).keys(), "");
    }
}

#[test]
fn a_half_drawn_frame_gets_no_keys() {
    let mut sim = Sim::attended("claude");
    sim.output("\x1b[?2026h").show(&permission()).wait(900).show(&idle("")).output("\x1b[?2026l");
    assert_eq!(sim.wait(HOUR).keys(), "");
}

#[test]
fn a_menu_that_no_rule_knows_needs_a_person() {
    for screen in [
        "Browser wants to run a script\n❯ 1. Allow\n  2. Deny (esc)",
        "❯ 1. Resume from summary\n  2. Resume in full",
        "Pick one\n ❯ Red\n   Green\n enter to select",
        "╭──────────╮\n│ Go on?   │\n│ ❯ 1. Yes │\n│   2. No  │\n╰──────────╯",
        &menu("Do you want to use this API key?", &["Yes", "No (recommended)"], 1),
        &menu("Select login method:", &["Claude account", "Console account"], 0),
    ] {
        is_left_to_a_person(&mut Sim::attended("claude"), screen);
    }
}

#[test]
fn a_screen_that_no_rule_knows_needs_a_person_in_the_end() {
    is_left_to_a_person(&mut Sim::attended("claude"), "Paste the code here:");
    is_left_to_a_person(Sim::attended("claude").report("blocked:kind=permission"), &idle(""));
}

#[test]
fn the_model_s_question_is_no_permission() {
    is_left_to_a_person(Sim::attended("claude").report("blocked:kind=question"), &permission());
    is_left_to_a_person(
        &mut Sim::attended("claude"),
        &menu("Do you want to proceed?", &["Yes", "No", "Type something else"], 0),
    );
}

#[test]
fn the_cursor_is_moved_and_checked_before_enter() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&trust(0)).wait(500).keys(), DOWN);
    assert_eq!(sim.show(&trust(1)).wait(200).keys(), "\r");
}

#[test]
fn a_cursor_that_will_not_move_never_gets_enter() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&trust(0)).wait(HOUR).keys().replace(DOWN, ""), "");
    assert_eq!(sim.state(), State::NeedsInput);
}

#[test]
fn two_start_up_dialogs_back_to_back_are_each_answered() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&trust(1)).wait(500).keys(), "\r");
    let bypass =
        |selected| menu("WARNING: Bypass Permissions mode", &["No, exit", "Yes, I accept"], selected);
    assert_eq!(sim.show(&format!("{}\n{}", trust(1), bypass(0))).wait(500).keys(), DOWN);
    assert_eq!(sim.show(&bypass(1)).wait(200).keys(), "\r");
    sim.show(&idle("")).wait(100);
    assert_eq!(sim.events.iter().filter(|event| matches!(event, Event::Answered { .. })).count(), 2);
}

#[test]
fn a_dropped_enter_is_pressed_again_but_not_for_ever() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&permission()).wait(1000).keys(), "\r");
    assert_eq!((sim.wait(HOUR).keys().as_str(), sim.state()), ("\r\r\r", State::NeedsInput));
}

#[test]
fn a_stalled_cli_never_finds_two_enters() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&permission()).wait(190).keys(), "\r");
    sim.stalled = true;
    assert_eq!(sim.wait(60_000).keys(), "");
}

#[test]
fn a_cli_that_stalls_on_an_answer_finds_no_second_enter_for_its_next_dialog() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&permission()).wait(190).keys(), "\r");
    assert_eq!(sim.stall_at_the_next_key().wait(20_000).keys(), "");
}

#[test]
fn an_answered_dialog_that_stays_drawn_gets_no_second_enter() {
    let mut sim = Sim::attended("claude");
    assert_eq!(sim.show(&permission()).wait(300).keys(), "\r");
    assert_eq!(sim.output("\r\nRestarting…").wait(HOUR).keys(), "");
}

#[test]
fn the_wait_is_chosen_by_its_label_wherever_it_stands() {
    let limit = |options: &[&str], selected| menu("What do you want to do?", options, selected);
    let (upgrade, wait) = ("Upgrade your plan", "Stop and wait for limit to reset");
    assert_eq!(Sim::attended("claude").show(&limit(&[upgrade, wait], 0)).wait(500).keys(), DOWN);
    assert_eq!(Sim::attended("claude").show(&limit(&[wait, upgrade], 1)).wait(500).keys(), UP);
    is_left_to_a_person(&mut Sim::attended("claude"), &limit(&[upgrade, "Switch to extra usage"], 0));
}

#[test]
fn a_yes_that_pays_or_lasts_is_never_chosen() {
    for screen in [
        menu("Do you want to proceed?", &["Yes, and always allow access", "No"], 0),
        menu("Do you want to proceed?", &["Yes (bills your card)", "No"], 0),
        menu("Do you want to proceed?", &["Yes (for this project)", "No"], 0),
        menu("Make Sonnet your default model?\n Do you want to proceed?", &["Yes", "No"], 0),
        menu("Further use will be billed as extra usage.\n Do you want to proceed?", &["Yes", "No"], 0),
    ] {
        is_left_to_a_person(&mut Sim::attended("claude"), &screen);
    }
}

#[test]
fn not_even_a_person_s_own_rule_can_choose_an_upgrade() {
    let rule = "[[dialog]]\nid = 'limit'\nchoose = ['Upgrade your plan']";
    let profile = Library::new([("claude".into(), Ok(rule.into()))]).load("claude").unwrap();
    let mut sim = Sim::attended("claude");
    sim.pilot = Pilot::new(Rc::new(profile), policy(), TERMINAL, Size { columns: 80, rows: 24 }, sim.now);
    is_left_to_a_person(&mut sim, &menu("What do you want to do?", &["Upgrade your plan", "Stop"], 0));
}

#[test]
fn the_words_of_a_quoted_command_are_not_the_dialog_s() {
    let quoted = "Bash command\n╌╌╌╌╌╌╌╌\n echo Dangerous mv operation, extra usage\n╌╌╌╌╌╌╌╌\n Do you want to proceed?";
    assert_eq!(Sim::attended("claude").show(&menu(quoted, &["Yes", "No"], 0)).wait(300).keys(), "\r");
}

#[test]
fn a_folder_that_ships_hooks_is_not_trusted() {
    let process = Process { untrusted: Some("hooks.json".into()), ..Process::default() };
    is_left_to_a_person(&mut Sim::new("claude", TERMINAL, policy(), process), &trust(1));
}

#[test]
fn a_dangerous_dialog_is_a_person_s_for_a_minute_and_then_refused() {
    let dangerous = |left: u64, selected| {
        menu(
            &format!(
                "Dangerous rm operation on /\n blocks in {}:{:02},\n Do you want to proceed?",
                left / 60,
                left % 60
            ),
            &["Yes", "No"],
            selected,
        )
    };
    let mut sim = Sim::attended("claude");
    for left in (61..120).rev() {
        assert_eq!(sim.show(&dangerous(left, 0)).wait(1000).keys(), "");
    }
    assert_eq!(sim.wait(1200).keys(), DOWN);
    assert_eq!(sim.show(&dangerous(59, 1)).wait(200).keys(), "\r");
}

#[test]
fn a_person_who_is_typing_is_not_typed_over() {
    let mut sim = Sim::attended("claude");
    sim.show(&permission());
    for _ in 0..20 {
        assert_eq!(sim.press("a").wait(1000).keys(), "a");
    }
    assert_eq!(sim.wait(1100).keys(), "\r");
}

#[test]
fn a_terminal_s_replies_are_not_typing() {
    let replies = "\x1b[?62c\x1b[I\x1b[<35;1;1M";
    assert_eq!(
        Sim::attended("claude").show(&permission()).press(replies).wait(300).keys(),
        format!("{replies}\r")
    );
}

#[test]
fn a_person_who_moves_through_a_dialog_gets_time_to_decide() {
    let mut sim = Sim::attended("claude");
    sim.show(&permission()).wait(50).press(DOWN).show(&menu(
        "touch a\n Do you want to proceed?",
        &["Yes", "No"],
        1,
    ));
    assert_eq!(sim.wait(29_000).keys(), DOWN);
    assert_eq!(sim.wait(1200).keys(), UP);
}

#[test]
fn a_start_up_dialog_that_a_person_opens_later_is_theirs() {
    let mut sim = Sim::attended("claude");
    sim.show(&idle("")).wait(5000);
    is_left_to_a_person(&mut sim, &menu("Choose the text style", &["Auto (match terminal)", "Dark mode"], 1));
}

#[test]
fn the_hotkey_pauses_the_answering_and_resumes_it() {
    let mut sim = Sim::attended("claude");
    is_left_to_a_person(sim.press("\x1b[93;5u"), &permission());
    assert_eq!(sim.press("\x1d").wait(300).keys(), "\r");
}
