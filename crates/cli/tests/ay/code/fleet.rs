use aye_testkit::assert_has;
use aye_testkit::strict::{bash, refuse, say};

use super::{Desk, at_rest};

#[test]
fn a_headless_loop_runs_it_in_guarded_auto_and_counts_its_cost() {
    let desk = Desk::new("anthropic");
    desk.lab.write("home/.aye/config.toml", "guard_wait = 0");
    desk.model.script([
        bash("git push --force origin main"),
        say("first"),
        bash("touch done"),
        say("second"),
    ]);
    let said = desk.lab.ok(&[
        "loop",
        "code",
        "work",
        "--headless",
        "--done-when",
        "test -e done",
        "--max-cost",
        "5",
        "--name=night",
    ]);
    assert_has(&said, &["▸ Bash touch done", "second"]);
    assert_has(&desk.lab.ok(&["audit", "night"]), &["force-pushes", "touch done"]);
    let counted: usize = desk.model.requests().iter().map(|it| it.to_string().len() / 4 + 20).sum();
    assert_has(&desk.lab.ok(&["report", "night", "--json"]), &[&format!("\"tokens\":{counted}")]);
}

#[test]
fn a_loop_falls_back_to_it_and_stops_when_its_credit_is_gone() {
    let desk = Desk::new("anthropic");
    std::os::unix::fs::symlink(
        std::path::Path::new(crate::AY).with_file_name("fake-agent"),
        desk.lab.path("bin/claude"),
    )
    .unwrap();
    desk.model.script([bash("touch done")]);
    desk.lab.ok(&[
        "loop",
        "claude",
        "@fail{You've hit your limit · resets in 5h}",
        "--headless",
        "--fallback=code",
        "--done-when",
        "test -e done",
    ]);
    desk.model.script([refuse(400, "", "Your credit balance is too low")]);
    let (status, stdout, stderr) = desk.lab.call(&["loop", "code", "work", "--headless", "--loops=3"]);
    assert!(
        status != 0 && stderr.contains("credit") && desk.model.requests().len() == 3,
        "{status} {stdout} {stderr}"
    );
}

#[test]
fn its_prompts_wait_for_a_person_who_chose_normal() {
    let desk = Desk::new("anthropic");
    desk.model.script([bash("touch made"), say("it is made"), say("second reply")]);
    desk.lab.idle("code", "own", &["--mode=normal"]);
    desk.lab.ok(&["send", "own", "make it"]);
    desk.lab.await_state("own", "needs_input");
    assert_has(&desk.lab.ok(&["status", "own"]), &["touch made"]);
    assert!(desk.lab.events("answered").is_empty() && !desk.lab.path("project/made").exists());

    desk.lab.ok(&["approve", "own"]);
    desk.lab.await_file("project/made");
    desk.lab.ok(&["wait", "own"]);
    assert_has(&desk.lab.ok(&["send", "own", "--wait", "!two\nlines"]), &["second reply"]);
    assert_has(&desk.model.last_request(), &["!two\\nlines"]);
    at_rest(&mut desk.lab.terminal(desk.lab.ay(&["attach", "own"])), "second reply");
}

#[test]
fn a_loop_runs_its_interface_and_outlasts_a_crash() {
    let desk = Desk::new("anthropic");
    desk.model.script([say("first"), bash(aye_testkit::HOLD), bash("touch done"), say("last")]);
    let id = desk.lab.ok(&["loop", "code", "work", "--detach", "--done-when", "test -e done"]);
    desk.lab.await_file("project/held");
    desk.sh(&format!("kill -9 {}", desk.lab.pid_of(id.trim(), "pid")));
    desk.lab.await_state(id.trim(), "exited");
    assert!(desk.lab.path("project/done").exists());
    assert_has(&desk.model.last_request(), &["first", "touch held"]);
}

#[test]
fn a_script_gets_the_reply_or_the_failure() {
    let desk = Desk::new("anthropic");
    desk.model.script([bash("touch made"), say("all done"), refuse(401, "", "invalid x-api-key")]);
    let run = || {
        let mut terminal = desk.lab.terminal(desk.lab.ay(&["code", "--exit-on-idle=0s", "go"]));
        (terminal.wait().code(), terminal.text())
    };
    let (status, screen) = run();
    assert!(
        status == Some(0) && screen.contains("all done") && desk.lab.path("project/made").exists(),
        "{screen}"
    );
    let (status, screen) = run();
    assert!(status != Some(0) && screen.contains("authentication failed"), "{screen}");
}

#[test]
fn a_crew_of_it_works_reviews_and_merges() {
    let desk = Desk::new("anthropic");
    desk.lab.commit();
    desk.model.script([super::write("made", "x"), say("done"), say("APPROVED")]);
    desk.lab.ok(&["todo", "add", "make it"]);
    assert_has(&desk.lab.ok(&["crew", "--agents=code", "--verify", "test -e made"]), &["merged"]);
}

#[test]
fn a_switch_to_normal_outlasts_a_resume_with_the_first_arguments() {
    let desk = Desk::new("anthropic");
    desk.model.script([say("begun"), bash("touch made")]);
    desk.lab.idle("code", "own", &["--mode=auto"]);
    desk.lab.ok(&["send", "own", "--wait", "begin"]);
    desk.lab.ok(&["send", "own", "--wait", "/mode normal"]);
    desk.lab.ok(&["stop", "own"]);
    desk.lab.ok(&["resume", "own"]);
    desk.lab.ok(&["send", "own", "make it"]);
    desk.lab.await_state("own", "needs_input");
    assert!(!desk.lab.path("project/made").exists());
}
