//! Limits and other errors, in loops and in a plain agent.

use aye_testkit::{HOLD, Lab};

use super::{WAYS, await_doing, detach, ends, fake_lab, outcomes};

fn with_a_second_cli(lab: &Lab) {
    lab.write(
        "home/.aye/profiles/spare.toml",
        "extends = 'claude'\nenv = { SEAT = 'spare' }\naccount.variables = ['SEAT']",
    );
}

fn seats(lab: &Lab) -> Vec<String> {
    lab.each("started", "cli")
}

#[test]
fn a_limit_is_waited_out_and_its_round_is_not_counted_twice() {
    for way in WAYS {
        let lab = fake_lab();
        let task = "@fail{You've hit your limit. Try again in 2 seconds} @run{echo x >> file}";
        let stderr = ends(&lab, 0, &[way, &[task, "-l", "2"]].concat());
        assert_eq!((lab.read("project/file").as_str(), outcomes(&lab).len()), ("x\nx\n", 2), "{stderr}");
        let prompts = lab.entries("tmp/fake.jsonl", "prompt");
        assert!(
            prompts.len() == 3 && prompts[1]["text"].as_str().unwrap().starts_with("A usage limit stopped"),
            "{prompts:?}"
        );
        assert!(prompts[1]["at"].as_f64().unwrap() >= prompts[0]["at"].as_f64().unwrap() + 2.0);
    }
}

const SHORT_LIMIT: &str = "@fail{You've hit your limit. Try again in 1 second}";

fn tasks_given(lab: &Lab) -> usize {
    lab.prompts().iter().filter(|prompt| prompt.contains("the task")).count()
}

#[test]
fn an_error_in_a_message_s_turn_leaves_the_round_behind_it_to_be_done_once() {
    for error in [SHORT_LIMIT, "@fail{API Error: 529 Overloaded}"] {
        let lab = fake_lab();
        detach(&lab, &["the task", "-l", "2", "-d", "1h"]);
        aye_testkit::until("the first round", || outcomes(&lab).pop());
        lab.ok(&["send", "a", &format!("@run{{{HOLD}}} {error}")]);
        lab.await_file("project/held");
        lab.ok(&["set", "a", "delay=0"]);
        aye_testkit::until("the second round", || (lab.events("round").len() == 3).then_some(()));
        lab.release();
        lab.await_state("a", "exited");
        assert_eq!((tasks_given(&lab), outcomes(&lab)), (2, vec!["finished".to_owned(); 2]));
    }
}

#[test]
fn a_limit_in_a_message_s_turn_does_not_repeat_the_round_before_it() {
    let lab = fake_lab();
    detach(&lab, &[&format!("the task @run{{{HOLD}}}")]);
    lab.await_file("project/held");
    lab.ok(&["send", "a", SHORT_LIMIT]);
    lab.release();
    lab.await_state("a", "exited");
    assert_eq!((tasks_given(&lab), outcomes(&lab)), (1, vec!["finished".to_owned()]));
}

#[test]
fn a_plain_agent_carries_on_after_a_limit_an_overload_and_a_full_context() {
    for (error, commands) in [
        ("You've hit your limit. Try again in 1 second", &[][..]),
        ("API Error: 529 Overloaded", &[]),
        ("Prompt is too long", &["/compact"]),
    ] {
        let lab = fake_lab();
        lab.idle("claude", "a", &[]);
        assert!(
            lab.ok(&["send", "a", "--wait", &format!("@fail{{{error}}} @say{{finished}}")])
                .contains("finished")
        );
        let prompts = lab.prompts();
        assert_eq!(prompts[1..prompts.len() - 1], *commands);
    }
}

#[test]
fn a_reset_beyond_the_longest_wait_ends_an_unattended_run() {
    let lab = fake_lab();
    let task = |days| format!("@fail{{You've hit your weekly limit. Try again in {days} days}}");
    for (days, way) in WAYS.into_iter().enumerate() {
        assert!(ends(&lab, 4, &[way, &[&task(days + 2)]].concat()).contains("beyond --max-wait (6h)"));
    }
    assert!(lab.fails(4, &["claude", "--exit-on-idle=0", &task(5)]).contains("beyond --max-wait"));
    assert_eq!(lab.prompts().len(), 3);
}

#[test]
fn another_loop_on_the_account_sends_nothing_until_the_reset() {
    let lab = fake_lab();
    lab.detach("claude", "first", &["@fail{You've hit your limit. Please try again in 2 hours}"]);
    aye_testkit::until("the wait", || lab.events("progress").pop());
    detach(&lab, &["go"]);
    await_doing(&lab, "waiting for a limit to reset");
    assert_eq!(lab.prompts().len(), 1);
}

#[test]
fn a_fallback_takes_over_the_work_and_hands_it_back_after_the_reset() {
    for way in WAYS {
        let lab = fake_lab();
        with_a_second_cli(&lab);
        let task = "@run{touch begun} @fail{You've hit your limit. Try again in 3 seconds} @say{did it}";
        detach(&lab, &[way, &[task, "-l", "2", "-d", "1h", "--fallback", "spare:small"]].concat());
        await_doing(&lab, "between rounds");
        let handover = lab.prompts().pop().unwrap();
        assert!(
            handover.contains("from another agent (claude)")
                && handover.contains("Changed so far: begun")
                && handover.ends_with(task),
            "{handover}"
        );
        assert!(
            lab.entries("tmp/fake.jsonl", "start")[1]["args"].to_string().contains(r#""--model","small""#)
        );

        let limits = lab.path("home/.aye/limits");
        let stored =
            std::fs::read(std::fs::read_dir(limits).unwrap().next().unwrap().unwrap().path()).unwrap();
        let until: jiff::Timestamp = serde_json::from_value(
            serde_json::from_slice::<serde_json::Value>(&stored).unwrap()["until"].take(),
        )
        .unwrap();
        aye_testkit::until("the reset", || (jiff::Timestamp::now() > until).then_some(()));
        lab.ok(&["set", "a", "delay=0"]);
        lab.ok(&["wait", "a"]);
        assert_eq!(
            (seats(&lab), lab.prompts().len()),
            (["claude", "spare", "claude"].map(String::from).to_vec(), 3)
        );
    }
}

#[test]
fn a_fallback_that_is_a_wrapper_is_run_as_one() {
    let lab = fake_lab();
    lab.script("cch", r#"touch $TMPDIR/wrapped; exec claude "$@""#);
    let stderr = ends(&lab, 0, &["@fail{Credit balance too low}", "--headless", "--fallback", "cch"]);
    assert!(stderr.contains("cch: its launcher may choose") && lab.path("tmp/wrapped").exists(), "{stderr}");
}

#[test]
fn a_context_that_stays_full_fails_the_round() {
    let lab = fake_lab();
    ends(&lab, 1, &["@fail{Prompt is too long 1} @fail{Prompt is too long 2} @fail{Prompt is too long 3}"]);
    assert_eq!(
        lab.prompts().into_iter().filter(|it| it.starts_with('/')).collect::<Vec<_>>(),
        ["/compact", "/clear"]
    );
}

#[test]
fn no_credit_needs_a_fallback_and_a_lost_sign_in_a_person() {
    for way in WAYS {
        let lab = fake_lab();
        with_a_second_cli(&lab);
        assert!(
            ends(&lab, 1, &[way, &["@fail{Credit balance too low 1}"]].concat())
                .contains("no credit is left")
        );
        assert!(
            ends(&lab, 0, &[way, &["@fail{Credit balance too low 2}", "--fallback", "spare"]].concat())
                .contains("out of credit, so spare")
        );
        assert!(
            ends(&lab, 3, &[way, &["@fail{Not logged in}", "--fallback", "spare"]].concat())
                .contains("must sign in")
        );
    }
}
