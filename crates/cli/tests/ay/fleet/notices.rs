//! How people hear of an agent.

use aye_testkit::{Lab, until};

use crate::AY;

#[test]
fn a_question_and_a_finish_reach_the_terminal_the_desktop_the_command_and_the_stream() {
    let mut lab = Lab::with_fake(AY);
    lab.set("AYE_NOTIFY_COMMAND", r#"cat >> "$LAB/told.jsonl""#);
    for desktop in ["notify-send", "osascript"] {
        lab.script(desktop, r#"echo "$*" >> "$LAB/desktop""#);
    }
    let mut stream = lab.terminal(lab.ay(&["events", "-f", "--notices"]));
    let mut terminal = lab.terminal(lab.ay(&["claude", "--name", "a", "@menu{}"]));
    let wanted = b"\x1b]9;Aye: a needs you";
    terminal.until("a notification", |it| it.raw.windows(wanted.len()).any(|it| it == wanted).then_some(()));
    stream.expect("needs_input");
    assert!(lab.line_in("desktop").contains("Which way?"));
    // Each notice has a command of its own, and the second could overtake the first.
    lab.line_in("told.jsonl");

    lab.ok(&["approve", "a", "left"]);
    stream.expect("finished");
    let told = until("both", || Some(lab.entries("told.jsonl", "notice")).filter(|told| told.len() == 2));
    assert_eq!(
        [&told[0]["occasion"], &told[1]["occasion"], &told[1]["name"]],
        ["needs_input", "finished", "a"]
    );
}

#[test]
fn the_command_outlives_an_agent_that_exits_when_it_is_done() {
    let mut lab = Lab::with_fake(AY);
    lab.set("AYE_NOTIFY_COMMAND", "until [ -e released ]; do sleep 0.05; done; cat > told");
    lab.ok(&["claude", "--exit-on-idle=0", "go"]);
    lab.release();
    assert!(lab.line_in("project/told").contains(r#""occasion":"finished""#));
}
