//! Loops of the real Claude Code and Codex.

use aye_testkit::model::Model;
use aye_testkit::{HOLD, Lab, until};

use super::{await_doing, command, detach, ends, outcomes};
use crate::real_clis::lab;

const TASK: &str = "Do the next step. @say{stepped}";

/// Claude Code treats a limit as one of a subscription only with such a token.
fn subscriber() -> (Lab, Model) {
    let (mut lab, model) = lab();
    lab.env.remove("ANTHROPIC_AUTH_TOKEN");
    lab.set("CLAUDE_CODE_OAUTH_TOKEN", "mock");
    (lab, model)
}

fn runs_twenty_rounds(cli: &str, args: &[&str]) {
    let (lab, model) = lab();
    let run = lab.start(command(&lab, &[&[cli, TASK, "-l", "20"], args].concat()));
    (1..=20).for_each(|round| until("a round", || (outcomes(&lab).len() >= round).then_some(())));
    let (status, _, stderr) = run.wait();
    assert_eq!((status, model.turns_with(TASK), model.requests().len()), (0, 20, 20), "{stderr}");
    let remembered = model.requests().pop().unwrap().said.iter().filter(|text| text.contains(TASK)).count();
    assert_eq!(remembered, if args.is_empty() || args == ["--no-hooks"] { 20 } else { 1 });
    assert_eq!(stderr.contains("22000 tokens"), args != ["--no-hooks"], "{stderr}");
    assert_eq!(stderr.contains(", $0."), cli == "claude" && args != ["--no-hooks"], "{stderr}");
    lab.assert_no_process_is_left();
}

fn waits_for_a_silent_turn_and_its_shell(cli: &str) {
    let (lab, model) = lab();
    let call = match cli {
        "claude" => format!("Bash {}", serde_json::json!({"command": HOLD, "run_in_background": true})),
        _ => format!("exec_command {}", serde_json::json!({"cmd": HOLD, "yield_time_ms": 3000})),
    };
    let task = format!("@run{{sleep 3}} @tool{{{call}}} @say{{started}}");
    detach(&lab, &[cli, &task, "-y", "-l", "2", "-t", "0.2", "--hard-timeout", "0.5"]);
    lab.await_state("a", "background");
    lab.fails(4, &["wait", "a", "--timeout", "3s"]);
    assert_eq!((model.turns_with(&task), outcomes(&lab).len()), (1, 0));
    lab.release();
    lab.ok(&["wait", "a"]);
    assert_eq!((model.turns_with(&task), outcomes(&lab).len()), (2, 2));
}

fn waits_out_a_limit(cli: &str, args: &[&str]) {
    let (lab, model) = subscriber();
    detach(&lab, &[&[cli, "@fail{limit 8} @run{touch made}", "-y", "--model", "pinned"], args].concat());
    // The wait may be over before `ay status` can show it.
    let is_the_wait = |message: &String| message.starts_with("waiting for a limit to reset");
    until("the wait", || lab.each("progress", "message").into_iter().find(is_the_wait));
    // Claude Code's own wait ends over a minute after the reset.
    for _ in 0..3 {
        lab.call(&["wait", "a", "--timeout", "80s"]);
    }
    assert_eq!((lab.json(&["status", "a"])["exit_status"].as_i64(), outcomes(&lab).len()), (Some(0), 1));
    let refused = model.requests().iter().filter(|request| request.is_refused).count();
    assert!(refused == 1 && model.requests().len() > 1, "{refused} refused");
}

fn hands_over(cli: &str, args: &[&str]) {
    let ((lab, model), other) = (subscriber(), if cli == "claude" { "codex" } else { "claude" });
    let stderr = ends(
        &lab,
        0,
        &[
            &[
                cli,
                "@fail{limit 3000} @run{touch made}",
                "--fallback",
                other,
                "-y",
                "--done-when",
                "test -e made",
            ],
            args,
        ]
        .concat(),
    );
    assert!(
        stderr.contains(&format!("{other}: "))
            && stderr.contains(&format!("{cli} is limited, so {other} takes over")),
        "{stderr}"
    );
    assert_eq!(
        (lab.each("started", "cli"), outcomes(&lab).len()),
        (vec![cli.to_owned(), other.to_owned()], 1)
    );
    assert!(model.requests().pop().unwrap().said.concat().contains("You take over"));
    lab.assert_no_process_is_left();
}

fn pauses_near_its_limit(cli: &str, args: &[&str]) {
    let (lab, model) = subscriber();
    detach(&lab, &[&[cli, TASK, "-l", "9", "--max-usage", "20%"], args].concat());
    await_doing(&lab, "waiting for the usage to reset");
    assert_eq!(model.requests().len(), 1);
}

fn ctrl_c_pauses_and_then_stops(cli: &str) {
    let (lab, model) = lab();
    let mut terminal =
        lab.terminal(command(&lab, &[cli, &format!("@run{{{HOLD}}}"), "-y", "-l", "5", "--name", "a"]));
    terminal.until("the turn", |_| lab.events("prompted").pop());
    terminal.until("its command", |_| lab.path("project/held").exists().then_some(()));
    terminal.send("\x03");
    terminal.until("the pause", |_| (lab.json(&["status", "a"])["doing"] == "paused").then_some(()));
    terminal.send("\x03");
    assert_eq!(terminal.wait().code(), Some(130));
    assert!(terminal.is_restored() && terminal.text().contains("0 rounds in"), "{}", terminal.text());
    assert_eq!(model.requests().iter().filter(|request| request.results == 0).count(), 1);
    lab.assert_no_process_is_left();
}

for_claude_and_codex! {
    twenty_rounds: runs_twenty_rounds &[];
    twenty_rounds_with_clear: runs_twenty_rounds &["--clear"];
    twenty_rounds_with_restart: runs_twenty_rounds &["--restart"];
    twenty_rounds_with_no_hooks: runs_twenty_rounds &["--no-hooks"];
    twenty_rounds_headless: runs_twenty_rounds &["--headless"];
    is_never_cut_short: waits_for_a_silent_turn_and_its_shell;
    outlasts_a_limit: waits_out_a_limit &[];
    outlasts_a_limit_headless: waits_out_a_limit &["--headless"];
    falls_back: hands_over &[];
    falls_back_headless: hands_over &["--headless"];
    keeps_to_max_usage: pauses_near_its_limit &[];
    keeps_to_max_usage_headless: pauses_near_its_limit &["--headless"];
    obeys_ctrl_c: ctrl_c_pauses_and_then_stops;
}

#[test]
fn codex_steps_down_only_after_a_refused_turn_and_says_so() {
    let (lab, model) = lab();
    let stderr = ends(&lab, 4, &["codex", "@fail{limit 90000}", "--headless"]);
    assert!(stderr.contains("codex is limited, so codex:gpt-5.4-mini takes over"), "{stderr}");
    let is_small: Vec<bool> =
        model.requests().iter().map(|request| request.body.contains(r#""model":"gpt-5.4-mini""#)).collect();
    assert_eq!(is_small, [false, true]);
}

#[test]
fn claude_stops_at_its_cost() {
    for way in super::WAYS {
        let (lab, model) = lab();
        assert!(
            ends(&lab, 4, &[way, &["claude", TASK, "--max-cost", "0.015"]].concat())
                .contains("the cost reached")
        );
        // A turn costs $0.006, and interactive Claude Code pays for a title too.
        assert!((1..=3).contains(&model.requests().len()));
    }
}
