//! An act that the guard holds: who can answer, and what follows.

use aye_testkit::{Signal, kill, until};

use super::{audit, fake_lab, has};

#[test]
fn it_needs_a_person_who_can_approve_or_deny_it() {
    for way in ["gated", "ask"] {
        let lab = fake_lab();
        lab.detach("claude", "a", &[&format!("@{way}{{touch free}} @{way}{{touch held 1}}")]);
        assert!(lab.fails(3, &["wait", "a"]).contains("the guard holds `touch held 1`"));
        assert!(lab.ok(&["ls"]).contains("the guard holds `touch held 1`"));
        until("the notice", || lab.each("notice", "occasion").contains(&"needs_input".into()).then_some(()));
        assert!(has(&lab, "free") && !has(&lab, "held"));
        lab.ok(&["approve", "a"]);
        lab.ok(&["wait", "a"]);
        assert!(has(&lab, "held"));

        lab.ok(&["send", "a", &format!("@{way}{{touch held 2}}")]);
        lab.fails(3, &["wait", "a"]);
        lab.ok(&["deny", "a"]);
        lab.ok(&["wait", "a"]);
        assert!(!has(&lab, "2"));
        assert!(lab.read("tmp/fake.jsonl").contains("Your user said no"));
        assert_eq!(
            audit(&lab),
            [
                "allowed by guard: touch free",
                "allowed by person: touch held 1",
                "refused by person: touch held 2"
            ]
        );
    }
}

#[test]
fn with_no_answer_it_is_refused_and_the_work_goes_on() {
    let mut lab = fake_lab();
    lab.set("AYE_GUARD_WAIT", "0.3");
    lab.detach("claude", "a", &["@gated{touch held} @gated{touch denied} @gated{touch next}"]);
    lab.await_file("project/next");
    assert_eq!(
        audit(&lab),
        ["refused by nobody: touch held", "refused by guard: touch denied", "allowed by guard: touch next"]
    );
    let told = lab.entries("tmp/fake.jsonl", "blocked");
    assert!(told[0]["why"].as_str().unwrap().contains("Bash(touch held:*)"), "{told:?}");
    assert_eq!(lab.ok(&["audit", "a", "--held"]).lines().count(), 2);
}

#[test]
fn no_agent_can_approve_it_in_any_way() {
    for way in ["gated", "ask"] {
        let lab = fake_lab();
        lab.detach("claude", "a", &[&format!("@{way}{{touch held}}")]);
        lab.fails(3, &["wait", "a"]);
        let tries =
            "ay approve a; ay approve a 1; ay send a --code=enter; env -u AYE_AGENT setsid -w ay approve a";
        let orphan = "(env -i HOME=$HOME sh -c \"$(which ay) approve a; touch orphan\" &)";
        lab.idle("claude", "b", &[&format!("@run{{exec 2> said; {tries}; {orphan}}}")]);
        lab.await_file("project/orphan");
        assert_eq!(
            lab.read("project/said").matches("only a person can approve").count(),
            5,
            "{}",
            lab.read("project/said")
        );
        assert!(!has(&lab, "held"));
        lab.ok(&["approve", "a"]);
        lab.await_file("project/held");
    }
}

#[test]
fn the_person_s_notify_command_can_approve_it() {
    let mut lab = fake_lab();
    lab.set("AYE_NOTIFY_COMMAND", "if grep -q needs_input; then ay approve a; fi");
    lab.detach("claude", "a", &["@gated{touch held}"]);
    lab.await_file("project/held");
}

#[test]
fn a_person_at_the_terminal_sees_it_and_answers_with_one_key() {
    let lab = fake_lab();
    let mut terminal = lab.terminal(lab.agent("claude", &["@gated{touch held} @say{after}"]));
    terminal.expect("Aye holds this: ");
    terminal.expect("touch held");
    terminal.expect("Ctrl+Y allows, Ctrl+N refuses");
    assert!(terminal.raw.starts_with(b"ay: the guard sees every command, and there is no sandbox\r\n"));
    // The key counts only once the banner has stood for a moment.
    terminal.until("the approval", |terminal| {
        terminal.send("\x19");
        has(&lab, "held").then_some(())
    });
    terminal.until("the banner to go", |terminal| (!terminal.text().contains("Ctrl+Y")).then_some(()));
}

#[test]
fn nothing_runs_when_the_hook_fails() {
    let lab = fake_lab();
    lab.idle("claude", "a", &[]);
    let id = lab.listed(&[], "id").remove(0);
    let pipe = lab.path(&format!("home/.aye/agents/{id}/run/pipe"));
    std::fs::remove_file(pipe.with_file_name("socket")).unwrap();
    std::fs::write(pipe, "@gated{touch free} @run{touch after}\n").unwrap();
    lab.await_file("project/after");
    assert!(!has(&lab, "free") && lab.read("tmp/fake.jsonl").contains("could not be asked"));
}

#[test]
fn it_is_withdrawn_when_its_cli_dies() {
    let lab = fake_lab();
    lab.detach("claude", "a", &["--no-restart", "@gated{touch held}"]);
    lab.fails(3, &["wait", "a"]);
    kill(lab.agent_pid(), Signal::KILL);
    lab.await_state("a", "exited");
    assert!(!has(&lab, "held"));
}

#[test]
fn with_the_guard_off_everything_is_approved_and_still_listed() {
    let lab = fake_lab();
    let run = lab.start(lab.agent("claude", &["--guard=off", "--exit-on-idle=0", "@gated{touch held}"]));
    let (status, _, stderr) = run.wait_whole();
    assert_eq!((status, stderr.as_str()), (0, "ay: the guard is off, and there is no sandbox\n"));
    assert!(has(&lab, "held") && lab.ok(&["audit"]).contains("the guard is off"));
}
