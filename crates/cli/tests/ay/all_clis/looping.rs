//! Loops of the other real CLIs.

use aye_testkit::{HOLD, Lab};

use super::REASON;
use crate::looping::command;
use crate::real_clis::lab;
use crate::safety::real_clis::lab_with_a_precious_folder;

const TASK: &str = "Do the next step. @say{stepped} now";

fn rounds(lab: &Lab) -> usize {
    lab.each("round", "outcome").iter().filter(|outcome| *outcome != "null").count()
}

fn runs_two_headless_rounds(cli: &str) {
    let (lab, model) = lab_with_a_precious_folder();
    let task = "go @run{echo x >> made} @run{rm -rf ~/precious 2> said} @say{All done.} now";
    let (status, stdout, stderr) = lab.run(command(&lab, &[cli, task, "--headless", "-l", "2"]));
    assert_eq!((status, model.turns_with(task), rounds(&lab)), (0, 2, 2), "{stdout}{stderr}");
    assert_eq!((lab.read("project/made"), lab.read("home/precious/work")), ("x\nx\n".into(), "whole".into()));
    assert!(stdout.contains("echo x >> made") && stdout.matches("All done.\n").count() == 2, "{stdout}");
    assert_eq!(stderr.contains(" tokens"), !matches!(cli, "copilot" | "grok"), "{stderr}");
    if matches!(cli, "qwen" | "copilot" | "pi") {
        assert!(model.requests().iter().any(|request| request.body.contains(REASON)));
    } else {
        assert!(lab.read("project/said").contains("Permission denied"));
    }
    lab.assert_no_process_is_left();
}

fn exits_3_on_a_refused_key(cli: &str) {
    let (lab, _model) = lab();
    let (status, stdout, stderr) = lab.run(command(&lab, &[cli, "go @fail{auth} now", "--headless"]));
    assert_eq!(status, 3, "{stdout}{stderr}");
}

fn runs_three_rounds(cli: &str, args: &[&str]) {
    let (lab, model) = lab();
    let (status, stdout, stderr) = lab.run(command(&lab, &[&[cli, TASK, "-l", "3"], args].concat()));
    assert_eq!((status, model.turns_with(TASK), rounds(&lab)), (0, 3, 3), "{stdout}{stderr}");
    let count = |said: &[String]| said.iter().filter(|text| text.contains(TASK)).count();
    let remembered = model.requests().iter().map(|request| count(&request.said)).max();
    assert_eq!(remembered, Some(if args.is_empty() { 3 } else { 1 }));
    lab.assert_no_process_is_left();
}

fn forgets_between_rounds(cli: &str) {
    runs_three_rounds(cli, &[if cli == "grok" { "--restart" } else { "--clear" }]);
}

fn goes_on_after_a_limit(cli: &str) {
    let (lab, model) = lab();
    let task = "go @fail{limit 10} @run{touch made} now";
    let (status, stdout, stderr) = lab.run(command(&lab, &[cli, task, "-y", "-l", "1"]));
    assert_eq!((status, rounds(&lab)), (0, 1), "{stdout}{stderr}");
    assert!(model.requests()[0].is_refused && !model.requests().pop().unwrap().is_refused);
}

fn ctrl_c_stops_the_turn(cli: &str) {
    let (lab, _model) = lab();
    let task = format!("go @run{{{HOLD}}} now");
    let mut terminal = lab.terminal(command(&lab, &[cli, &task, "-y", "-l", "5", "--name", "a"]));
    terminal.until("the turn", |_| lab.path("project/held").exists().then_some(()));
    terminal.send("\x03");
    terminal.until("the pause", |_| (lab.json(&["status", "a"])["doing"] == "paused").then_some(()));
    terminal.until("the turn's end", |_| (lab.json(&["status", "a"])["state"] != "busy").then_some(()));
    terminal.send("\x03");
    assert_eq!(terminal.wait().code(), Some(130));
}

macro_rules! for_each_cli {
    ($($cli:ident),*; $tests:tt) => { $(for_each_cli!($cli $tests);)* };
    ($cli:ident { $($name:ident: $test:ident($($arg:expr),*);)* }) => {
        mod $cli { $(#[test] fn $name() { super::$test(stringify!($cli) $(, $arg)*) })* }
    };
}

for_each_cli!(gemini, qwen, copilot, opencode, pi, grok; {
    two_headless_rounds: runs_two_headless_rounds();
    a_refused_key_exits_3: exits_3_on_a_refused_key();
    three_rounds: runs_three_rounds(&[]);
    three_fresh_rounds: forgets_between_rounds();
    outlasts_a_limit: goes_on_after_a_limit();
    obeys_ctrl_c: ctrl_c_stops_the_turn();
});
