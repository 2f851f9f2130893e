//! Rounds, their bounds, and steering a loop while it runs.

use aye_testkit::{HOLD, Signal, kill, until};

use super::{WAYS, await_doing, command, detach, ends, fake_lab, outcomes};

#[test]
fn each_round_gets_the_task_once_and_the_run_ends_with_a_summary() {
    for way in WAYS {
        let lab = fake_lab();
        let task = "@run{echo x >> file} @say{added}";
        let (status, stdout, stderr) = lab.run(command(&lab, &[way, &["claude", task, "-l", "3"]].concat()));
        assert_eq!((status, lab.prompts()), (0, vec![task.to_owned(); 3]), "{stderr}");
        assert!(stdout.contains("added\n"), "{stdout}");
        assert!(
            stderr.contains("claude: the account")
                && stderr.contains("round 3 of 3: finished")
                && stderr.contains("3 rounds in"),
            "{stderr}"
        );
        assert!(lab.ok(&["ls", "--all"]).contains("round 3/3"));
        let journal = format!("home/.aye/agents/{}/run.jsonl", lab.listed(&["--all"], "id")[0]);
        assert_eq!(lab.read(&journal).matches(r#""changes":{"files":1,"added":1,"removed":0}"#).count(), 3);
        lab.assert_no_process_is_left();
    }
}

#[test]
fn the_conversation_can_be_cleared_or_the_cli_restarted_between_rounds() {
    let lab = fake_lab();
    ends(&lab, 0, &["go", "-l", "2", "--clear"]);
    assert_eq!(lab.prompts(), ["go", "/clear", "go"]);
    let lab = fake_lab();
    ends(&lab, 0, &["go", "-l", "3", "--restart"]);
    assert_eq!((lab.prompts().len(), lab.each("started", "resumed")), (3, vec!["false".to_owned(); 3]));
}

#[test]
fn only_a_sentinel_on_a_line_of_the_agent_s_own_ends_a_round() {
    for (task, outcome) in [
        (r"@say{all set\nDONE}", "the sentinel came"),
        ("@say{I will print DONE when the last item is done}", "timed out with no sentinel"),
        ("@say{The file says 5-hour limit reached} Print\nDONE", "timed out with no sentinel"),
    ] {
        let lab = fake_lab();
        ends(&lab, 0, &[task, "--until", "DONE", "-t", "0.5"]);
        assert_eq!(outcomes(&lab), [outcome], "{task}");
    }
}

#[test]
fn a_long_round_is_warned_of_and_left_to_finish() {
    let lab = fake_lab();
    detach(&lab, &[&format!("@run{{{HOLD}}}"), "-l", "2", "-t", "0.1", "--hard-timeout", "0.2"]);
    until("the warning", || {
        lab.each("progress", "message").iter().any(|it| it.contains("left to finish")).then_some(())
    });
    lab.await_file("project/held");
    assert_eq!((lab.prompts().len(), outcomes(&lab).len()), (1, 0));
    lab.release();
    lab.ok(&["wait", "a"]);
    assert_eq!(lab.prompts().len(), 2);
}

#[test]
fn the_brief_is_read_anew_each_round() {
    let lab = fake_lab();
    lab.write("project/sub/keep", "");
    lab.write("project/program.md", "\u{feff}first\r\n@run{echo second > ../program.md}\r\n");
    let (status, stdout, stderr) =
        lab.call(&["research", "program.md", "--cwd", "sub", "-l", "2", "-d", "0"]);
    assert_eq!((status, stdout.as_str()), (0, "ok\nok\n"), "{stderr}");
    assert_eq!(lab.prompts(), ["first\n@run{echo second > ../program.md}", "second"]);
    assert!(stderr.contains("$0.50, 2000 tokens"), "{stderr}");
}

#[test]
fn a_condition_and_the_hours_hold_rounds_back() {
    let lab = fake_lab();
    let hour = jiff::Timestamp::now().as_second() / 3600;
    detach(
        &lab,
        &[
            "go",
            "--condition",
            "test -e ready",
            "--time",
            &format!("{}:00-{}:00", (hour + 3) % 24, (hour + 4) % 24),
        ],
    );
    await_doing(&lab, "waiting for its hours");
    assert_eq!(lab.ok(&["set", "a", "time=none"]).trim_end(), "time          none");
    await_doing(&lab, "waiting for the condition");
    assert!(lab.prompts().is_empty());
    lab.write("project/ready", "");
    lab.ok(&["wait", "a"]);
    assert_eq!(lab.prompts(), ["go"]);
}

#[test]
fn a_person_can_change_it_and_its_own_agent_cannot() {
    for way in WAYS {
        let lab = fake_lab();
        detach(&lab, &[way, &[&format!("@run{{ay set a loops=1 2> said; {HOLD}}}"), "-l", "5"]].concat());
        lab.await_file("project/held");
        assert!(lab.read("project/said").contains("only a person"));
        assert_eq!(lab.json(&["set", "a", "loops=-2", "task=next", "paused=on"])["loops"], "3");
        assert!(lab.fails(2, &["set", "a", "loops=-3"]).contains("cannot be below 1"));
        assert!(lab.fails(2, &["set", "a", "loops=+1", "condition=nosuch"]).contains("no such command"));
        assert!(lab.fails(2, &["set", "a", "lops=1"]).contains("choose from"));
        lab.release();
        assert!(lab.fails(3, &["wait", "a"]).contains("paused"));
        lab.ok(&["set", "a", "paused=off"]);
        lab.ok(&["wait", "a"]);
        assert_eq!(lab.prompts()[1..], ["next", "next"]);
    }
}

#[test]
fn after_a_crash_it_goes_on_in_the_same_round() {
    for way in WAYS {
        let lab = fake_lab();
        detach(
            &lab,
            &[
                way,
                &[&format!("@run{{echo x >> count; [ $(wc -l < count) != 2 ] || {{ {HOLD}; }}}}"), "-l", "3"],
            ]
            .concat(),
        );
        lab.await_file("project/held");
        kill(lab.pid_of("a", "holder_pid"), Signal::KILL);
        lab.await_state("a", "exited");
        lab.ok(&["resume", "a"]);
        lab.ok(&["wait", "a"]);
        let prompts = lab.prompts();
        assert!(
            prompts.len() == 4
                && prompts[2].contains("was interrupted")
                && prompts[2].contains("Changed so far: count"),
            "{prompts:?}"
        );
        assert_eq!(lab.each("round", "round"), ["1", "1", "2", "2", "3", "3"]);
    }
}

#[test]
fn a_loop_that_has_ended_can_be_given_more() {
    let lab = fake_lab();
    ends(&lab, 4, &["go", "--headless", "--name", "a", "--max-cost", "0.25"]);
    assert!(lab.fails(1, &["resume", "a"]).contains("--set"));
    lab.ok(&["resume", "a", "--set", "max-cost=0.5"]);
    lab.await_state("a", "exited");
    assert_eq!(lab.json(&["report", "a"])["rounds"].as_array().unwrap().len(), 2);
}

#[test]
fn brakes_stop_it_and_say_why() {
    for (args, status, rounds, why) in [
        (&["go", "--headless", "--max-cost", "0.6"][..], 4, 3, "the cost reached $0.6"),
        (&["go", "--headless", "--max-tokens", "2k"], 4, 2, "the tokens reached 2000"),
        (&["go", "--stall", "2"], 4, 2, "2 rounds changed nothing"),
        (&["@say{}", "--headless", "-l", "50"], 4, 3, "empty reply"),
        (&["@run{kill -9 $PPID}", "--headless", "-l", "50"], 1, 3, "3 rounds in a row failed"),
        (&["@run{kill -9 $PPID}", "--headless"], 1, 1, "the last round failed"),
    ] {
        let lab = fake_lab();
        let stderr = ends(&lab, status, args);
        assert!(stderr.contains(why) && lab.prompts().len() == rounds, "{args:?}: {stderr}");
    }
}

#[test]
fn the_guard_refuses_at_once() {
    for way in WAYS {
        let lab = fake_lab();
        lab.write("home/.aye/config.toml", "[rules]\nask = ['Bash(touch held)']");
        let stderr = ends(&lab, 0, &[way, &["@gated{touch held} @gated{touch next}"]].concat());
        assert!(
            stderr.contains("the guard refused")
                && lab.path("project/next").exists()
                && !lab.path("project/held").exists()
        );
    }
}

#[test]
fn an_interrupt_stops_a_headless_loop_cleanly() {
    let lab = fake_lab();
    let run = lab.start(command(&lab, &[&format!("@run{{{HOLD}}}"), "--headless", "-l", "9"]));
    lab.await_file("project/held");
    kill(run.pid(), Signal::INT);
    let (status, _, stderr) = run.wait();
    assert!(status == 130 && stderr.contains("it was stopped (0 rounds"), "{status} {stderr}");
    lab.assert_no_process_is_left();
}

#[test]
fn on_a_terminal_it_stands_by_at_the_end_and_can_be_given_more() {
    let lab = fake_lab();
    let mut terminal = lab.terminal(command(&lab, &["go", "--name", "a", "--done-when", "false", "-l", "1"]));
    let has_ended =
        |count| lab.each("notice", "message").iter().filter(|it| it.contains("used up")).count() == count;
    terminal.until("the end", |_| has_ended(1).then_some(()));
    lab.fails(4, &["wait", "a"]);
    lab.ok(&["set", "a", "loops=+1"]);
    terminal.until("the next end", |_| has_ended(2).then_some(()));
    lab.fails(4, &["wait", "a"]);
    terminal.send("\x03");
    assert_eq!((terminal.wait().code(), lab.prompts().len()), (Some(4), 2));
    assert!(terminal.is_restored() && terminal.text().contains("2 rounds in"), "{}", terminal.text());
}
