//! What the pilot does with the guard's verdicts, and when it has a snapshot taken.

use aye_pilot::{Action, Process};
use aye_proto::guard::Act;
use aye_proto::{Event, Policy, State};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sim::{DOWN, HOUR, RULE, Sim, TERMINAL, busy, idle, input_box, judged, policy};

/// Claude Code's dialog for a command.
fn asks(rows: &str, selected: usize, footer: &str) -> String {
    let [yes, no] = [0, 1].map(|index| if index == selected { '❯' } else { ' ' });
    let dashes = RULE.replace('─', "╌");
    format!(
        "{RULE}\n Bash command\n{dashes}\n{rows}\n{dashes}\n Do you want to proceed?\n {yes} 1. Yes\n {no} 2. No\n{footer} esc to cancel"
    )
}

fn working() -> Sim {
    let mut sim = Sim::attended("claude");
    sim.prompt("go").take_prompt();
    sim
}

fn decisions(sim: &Sim) -> Vec<bool> {
    sim.events
        .iter()
        .filter_map(|event| if let Event::Decided(it) = event { Some(it.allowed) } else { None })
        .collect()
}

fn refuses(sim: &mut Sim, rows: &str) {
    assert_eq!(sim.show(&asks(rows, 0, "")).wait(400).keys(), DOWN);
    assert_eq!(sim.show(&asks(rows, 1, "")).wait(200).keys(), "\r");
}

#[test]
fn a_held_dialog_waits_five_minutes_and_then_the_agent_is_told_why() {
    let mut sim = working();
    assert_eq!(sim.show(&asks(" rm -r ~/a", 0, "")).wait(299_000).keys(), "");
    assert_eq!(sim.state(), State::NeedsInput);
    assert_eq!(sim.wait(1400).keys(), DOWN);
    assert_eq!(sim.show(&asks(" rm -r ~/a", 1, "")).wait(200).keys(), "\r");
    let told = sim.show(&idle("")).wait(1200).keys();
    assert!(told.contains("`rm -r ~/a`") && told.contains("since it is a test"), "{told}");
    assert_eq!(decisions(&sim), [false]);
}

#[test]
fn a_refusal_never_lands_on_a_dialog_that_has_not_been_judged() {
    let mut sim = working();
    sim.show(&asks(" rm a", 0, "")).wait(299_000).show(&asks(" ls", 0, ""));
    sim.now += std::time::Duration::from_secs(2);
    assert_eq!(sim.wait(500).keys(), "\r");
}

#[test]
fn an_agent_that_keeps_asking_is_not_prompted_for_ever() {
    let mut sim = Sim::in_turn();
    for _ in 0..5 {
        refuses(&mut sim, " rm a");
        assert!(sim.show(&idle("")).wait(1200).keys().contains("guard stopped"));
        assert_eq!(sim.show(&input_box("", "typed", "")).wait(300).keys(), "\r");
        sim.show(&busy()).wait(100);
    }
    refuses(&mut sim, " rm a");
    assert_eq!(sim.show(&idle("")).wait(5000).status(), Some(3));
}

#[test]
fn a_dialog_that_takes_the_place_of_an_allowed_one_is_judged_anew() {
    let mut sim = working();
    sim.show(&asks(" r ma", 0, "")).wait(100);
    assert_eq!(sim.show(&asks(" rm a", 0, "")).wait(60_000).keys(), "");
    assert_eq!(sim.show(&asks(" ls", 0, "")).wait(500).keys(), "\r");
    assert_eq!(sim.show(&asks(" rm b", 0, "")).wait(60_000).keys(), "");
    assert_eq!(decisions(&sim), [true]);
}

#[test]
fn a_command_that_is_shown_in_part_is_held() {
    let mut sim = working();
    assert_eq!(sim.show(&asks(" ls", 0, " ↑ 38 more lines\n")).wait(60_000).keys(), "");
    assert_eq!(sim.state(), State::NeedsInput);
}

#[test]
fn a_held_act_outlasts_a_pause_and_ends_with_its_hook() {
    let mut sim = working();
    sim.pilot.gate(7, judged(&[Act::Command("rm a".into())]), sim.now);
    assert_eq!(sim.press("\x1d").wait(HOUR).state(), State::NeedsInput);
    sim.pilot.withdraw(7, sim.now);
    assert_eq!((sim.wait(100).state(), decisions(&sim), sim.news.len()), (State::Busy, vec![false], 0));
}

#[test]
fn neither_a_prompt_nor_a_tool_goes_ahead_of_the_snapshot() {
    let mut sim = Sim::new("claude", TERMINAL, Policy { snapshots: true, ..policy() }, Process::default());
    assert!(sim.prompt("go").show(&idle("")).wait(200).keys().contains("go"));
    assert_eq!(sim.show(&input_box("", "go", "")).wait(60_000).keys(), "");
    sim.pilot.snapshot_taken();
    assert_eq!(sim.wait(10).keys(), "\r");
    sim.show(&busy()).wait(100).show(&idle("")).wait(2000);
    assert_eq!(std::mem::take(&mut sim.news), [Action::Snapshot("go".into())]);

    sim.pilot.gate_prompt(1, Some("typed"));
    sim.pilot.gate(2, judged(&[Act::Command("ls".into())]), sim.now);
    assert_eq!(
        sim.show(&busy()).wait(1000).news,
        [Action::Snapshot("typed".into()), Action::Gate(1, Ok(()))]
    );
    sim.pilot.snapshot_taken();
    assert_eq!(sim.collect().news[2..], [Action::Gate(2, Ok(()))]);
}

#[test]
fn a_hook_that_never_runs_is_noticed() {
    for runs in [false, true] {
        let mut sim =
            Sim::new("claude", TERMINAL, policy(), Process { is_gated: true, ..Process::default() });
        sim.prompt("go").take_prompt();
        if runs {
            sim.pilot.gate_prompt(1, None);
        }
        assert_eq!(sim.report("working").wait(61_000).news.contains(&Action::Unguarded), !runs);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, ..ProptestConfig::default() })]

    #[test]
    fn no_wrap_hides_a_held_command(words in prop::collection::vec("[a-c]{1,14}", 0..30), at in 0..30usize) {
        let mut words = words;
        words.insert(at.min(words.len()), "; rm x ;".into());
        let mut rows = vec![" │".to_owned()];
        for word in words.join(" ").split(' ') {
            if rows.last().unwrap().chars().count() + word.len() >= 78 {
                rows.push(" │".into());
            }
            *rows.last_mut().unwrap() += &format!(" {word}");
        }
        prop_assert_eq!(working().show(&asks(&rows.join("\n"), 0, "")).wait(5000).keys(), "");
    }
}
