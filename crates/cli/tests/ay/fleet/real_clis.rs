//! A fleet of the real Claude Code and Codex.

use std::path::Path;

use aye_testkit::{HOLD, Lab, Terminal, until};
use serde_json::json;

use crate::real_clis::{asking, lab};

fn attached_with_a_draft(lab: &Lab, draft: &str) -> Terminal {
    let mut terminal = lab.terminal(lab.ay(&["attach", "a"]));
    terminal.until("the screen", |it| it.screen.takes_pastes().then_some(()));
    terminal.send(format!("\x1b[200~{draft}\x1b[201~"));
    terminal.expect(draft.lines().last().unwrap());
    terminal
}

fn twenty_concurrent_sends_arrive_once_whole_and_apart(cli: &str) {
    let (lab, model) = lab();
    lab.detach(cli, "a", &[]);
    let message = |number| {
        format!("第{number}号の伝言\n二行目：検証する🙂\n\n한국어 줄\n@say{{受信{number}。}} 終わり")
    };
    let senders: Vec<_> =
        (0..20).map(|number| lab.start(lab.ay(&["send", "a", "-w", &message(number)]))).collect();
    // The first sender may be served last, and twenty turns can outlast one wait.
    for count in 1..=20 {
        until("the next delivery", || (lab.events("prompted").len() >= count).then_some(()));
    }
    for (number, sender) in senders.into_iter().enumerate() {
        assert_eq!(sender.wait(), (0, format!("受信{number}。\n"), String::new()));
    }
    let said = model.requests().pop().unwrap().said;
    let log = lab.ok(&["read", "a"]);
    for number in 0..20 {
        assert_eq!(model.turns_with(&message(number)), 1, "{number}");
        assert_eq!(said.iter().filter(|text| text.trim() == message(number)).count(), 1, "{number}");
        assert_eq!(log.matches(&format!("第{number}号")).count(), 1, "{number} in {log}");
    }
}

fn a_send_harms_neither_a_dialog_nor_a_draft(cli: &str) {
    let (lab, model) = lab();
    let (args, script) = asking(cli, "touch made");
    lab.idle(cli, "a", args);
    let mut terminal = attached_with_a_draft(&lab, "my own 草稿");
    lab.ok(&["send", "a", "during the draft"]);
    assert!(lab.fails(3, &["wait", "a"]).contains("draft"));
    terminal.send("\r");
    terminal.until("both turns", |_| (lab.events("turn_ended").len() == 2).then_some(()));

    terminal.send("\x1d");
    terminal.until("the pause", |_| lab.events("paused").pop());
    lab.ok(&["send", "a", &script]);
    lab.await_state("a", "needs_input");
    lab.ok(&["send", "a", "--now", "--force", "no, 2 during the dialog"]);
    lab.fails(3, &["wait", "a"]);
    assert!(!lab.path("project/made").exists());
    lab.ok(&["approve", "a"]);
    lab.ok(&["wait", "a"]);
    assert!(lab.path("project/made").exists());
    let said = model.requests().pop().unwrap().said;
    for text in ["my own 草稿", "during the draft"] {
        assert_eq!(said.iter().filter(|it| it.trim() == text).count(), 1, "{text}");
    }
    assert_eq!(lab.each("prompted", "bytes").len(), 3);
}

fn a_forced_send_gives_the_draft_back_and_a_steering_one_joins_the_turn(cli: &str) {
    let (lab, model) = lab();
    lab.idle(cli, "a", &["-y"]);
    let draft = "first line\nsecond 草稿";
    let mut terminal = attached_with_a_draft(&lab, draft);
    assert_eq!(lab.ok(&["send", "a", "--force", "--wait", "@say{forced}"]), "forced\n");
    terminal.until("the draft again", |it| it.text().split_once("forced")?.1.contains("草稿").then_some(()));
    terminal.send("\r");
    terminal.until("the draft's turn", |_| (lab.events("turn_ended").len() == 2).then_some(()));
    let said = model.requests().pop().unwrap().said;
    assert_eq!(said.iter().filter(|it| it.trim() == draft).count(), 1);

    lab.ok(&["send", "a", &format!("@run{{{HOLD}}}")]);
    lab.await_file("project/held");
    let steering = lab.start(lab.ay(&["send", "a", "--now", "--wait", "@say{steered}"]));
    until("its delivery", || (lab.events("prompted").len() == 3).then_some(()));
    lab.release();
    assert_eq!(steering.wait(), (0, "steered\n".into(), String::new()));
}

fn outlives_its_terminal_and_comes_back_after_a_stop(cli: &str) {
    let (lab, model) = lab();
    let mut terminal = lab.terminal(lab.agent(cli, &["--name", "a", "-y", "the oldest @say{first reply}"]));
    terminal.until("the first turn", |_| lab.events("turn_ended").pop());
    terminal.close();
    lab.ok(&["send", "a", "--wait", "@rows{90}"]);
    assert_eq!(lab.ok(&["send", "a", "--wait", "/clear"]), "");
    lab.ok(&["send", "a", "--wait", "remember this @run{setsid sleep 600 > /dev/null 2>&1 &} @say{noted}"]);
    assert!(!model.requests().pop().unwrap().said.concat().contains("the oldest"));

    let mut terminal = lab.terminal(lab.ay(&["attach", "a"]));
    terminal.expect(" noted");
    terminal.send("\x1b[92;5u");
    assert!(terminal.wait().success() && terminal.is_restored());
    lab.ok(&["stop", "a"]);
    lab.assert_no_process_is_left();

    lab.ok(&["resume", "a"]);
    lab.ok(&["send", "a", "--wait", "and now?"]);
    assert!(model.requests().pop().unwrap().said.concat().contains("remember this"));
    lab.ok(&["stop", "a"]);
    let log = lab.ok(&["read", "a"]);
    let count = |end: &str| log.lines().filter(|line| line.ends_with(end)).count();
    assert!([" first reply", " noted", "row 1 of 90", "row 90 of 90"].map(count) == [1; 4], "{log}");
}

fn inline_turns_are_kept_once_through_a_resize_and_a_stop(cli: &str) {
    let (mut lab, _model) = lab();
    lab.set("CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN", "1");
    lab.detach(cli, "a", if cli == "codex" { &["--no-alt-screen"] } else { &[] });
    let turn = |number: usize| lab.ok(&["send", "a", "--wait", &format!("@rows{{{number}}}")]);
    (5..12).for_each(|number| drop(turn(number)));
    let mut terminal = Terminal::run(lab.ay(&["attach", "a"]), 80, 24);
    terminal.until("the screen", |it| it.screen.takes_pastes().then_some(()));
    terminal.send("\x1c");
    terminal.wait();
    (12..15).for_each(|number| drop(turn(number)));
    lab.ok(&["stop", "a"]);
    let log = lab.ok(&["read", "a"]);
    let count = |number| log.lines().filter(|line| line.ends_with(&format!(" of {number}"))).count();
    assert!((5..15).all(|number| count(number) == number), "{log}");
}

fn works_in_a_worktree_and_a_short_window(cli: &str) {
    let (lab, model) = lab();
    let mut commit = lab.command("git");
    commit.args([
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "--allow-empty",
        "-m",
        "first",
    ]);
    assert_eq!(lab.run(commit).0, 0);
    lab.idle(cli, "a", &["--worktree", "-y", "@run{touch made}"]);
    assert!(
        Path::new(&lab.listed(&[], "cwd")[0]).join("made").exists() && !lab.path("project/made").exists()
    );

    let mut terminal = Terminal::run(lab.ay(&["attach", "a"]), 80, 12);
    terminal.until("the screen", |it| it.screen.takes_pastes().then_some(()));
    let tall = "one more line\n".repeat(20) + "b\nc";
    lab.ok(&["send", "a", "--wait", &tall]);
    assert_eq!(model.turns_with(&tall), 1);
}

macro_rules! for_both {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn claude() {
                super::$test("claude");
            }

            #[test]
            fn codex() {
                super::$test("codex");
            }
        }
    )*};
}

for_both!(
    twenty_concurrent_sends_arrive_once_whole_and_apart,
    a_send_harms_neither_a_dialog_nor_a_draft,
    a_forced_send_gives_the_draft_back_and_a_steering_one_joins_the_turn,
    outlives_its_terminal_and_comes_back_after_a_stop,
    inline_turns_are_kept_once_through_a_resize_and_a_stop,
    works_in_a_worktree_and_a_short_window
);

#[test]
fn a_question_of_the_model_is_answered_or_declined_from_outside() {
    let (lab, _model) = lab();
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "a colour"}));
    let question =
        json!({"question": "Which colour?", "header": "Colour", "multiSelect": false, "options": options});
    let script = format!("@tool{{AskUserQuestion {}}}", json!({"questions": [question]}));
    lab.idle("claude", "a", &[]);
    for (answer, shown) in [(&["approve", "a", "blue"][..], "→ Blue"), (&["deny", "a"], "Declined")] {
        assert!(lab.fails(3, &["send", "a", "--wait", &script]).contains("Which colour?"));
        lab.ok(answer);
        lab.ok(&["wait", "a"]);
        until(shown, || lab.ok(&["tail", "a"]).contains(shown).then_some(()));
    }
}
