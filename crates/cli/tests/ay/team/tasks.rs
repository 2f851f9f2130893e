//! Making, claiming and blocking tasks.

use aye_testkit::{Lab, Signal, kill};
use serde_json::json;

use super::{AY, assert_has, each, pair, prompt_with, refused, todo};

#[test]
fn next_takes_the_best_ready_task_and_exits_1_with_none() {
    let lab = Lab::new(AY);
    for line in [
        "plain",
        "awaited",
        "waiting --dep T2",
        "choice --kind DECISION",
        "hers --owner sam",
        "tagged --tag x",
    ] {
        todo(&lab, &format!("new {line}"));
    }
    assert_eq!(lab.json(&["todo", "next", "--tag", "x"])["id"], "T6");
    assert_eq!([(); 2].map(|()| lab.json(&["todo", "next"])["id"].clone()), ["T2", "T1"]);
    assert_has(&refused(&lab, 1, "next"), &["no task is ready"]);
    todo(&lab, "cancel T2");
    assert_has(&todo(&lab, "digest"), &["Unblocked: 1", "x: 1 doing"]);
    assert_has(&todo(&lab, "next --owner kim"), &["T3 waiting", "kim"]);
    assert_eq!(each(&lab, "owner"), ["human", "human", "kim", "-", "sam", "human"]);
    assert_eq!(todo(&lab, "ls --format JSON"), todo(&lab, "ls --json"));
    assert_eq!(todo(&lab, "tree t3"), "T3 doing, owner kim: waiting\n  T2 cancelled, owner human: awaited\n");
    assert_eq!(todo(&lab, "ls --owner none").lines().count(), 2);
}

#[test]
fn bad_input_names_what_is_allowed_and_changes_nothing() {
    let lab = Lab::new(AY);
    todo(&lab, "new a");
    todo(&lab, "new b --dep T1");
    todo(&lab, "new c");
    todo(&lab, "block T3 --type blocked-by-task --task T2");
    let before = lab.read("project/.git/aye/todo.jsonl");
    for (status, line, part) in [
        (2, "get T9", "from T1 to T3"),
        (2, "get nine", "such as T4"),
        (2, "new x --dep T4", "from T1 to T3"),
        (2, "new ' '", "summary is empty"),
        (2, "new x --kind chore", "choose from code, decision"),
        (2, "ls --state odd", "choose from doing"),
        (2, &format!("new {}", "x".repeat(1001)), "limit of 1000"),
        (2, "new x --check no-such-program", "could never pass"),
        (2, "ls --root missing", "not a folder"),
        (2, "block T1 --who sam --action-link javascript:x", "http"),
        (1, "dep add T1 T3", "T1 waits for T3 waits for T2 waits for T1"),
        (1, "dep add T1 T1", "cycle"),
        (1, "block T1 --task T2", "cycle"),
        (1, "dep rm T1 T2", "does not wait"),
        (1, "transition T1 done", "can go only to merged"),
        (1, "approve T1 verify-green", "can go only to merged"),
        (1, "reopen T1", "open already"),
    ] {
        assert_has(&refused(&lab, status, line), &[part]);
    }
    assert_eq!(lab.read("project/.git/aye/todo.jsonl"), before);
}

#[test]
fn any_task_can_be_edited_cancelled_and_reopened() {
    let lab = Lab::new(AY);
    todo(&lab, "new a --tag old --description first --owner sam");
    todo(&lab, "cancel T1");
    todo(&lab, "edit T1 --summary b --description '' --untag old --tag new --tier prod");
    todo(&lab, "set-criteria T1 it works");
    assert_has(&refused(&lab, 1, "claim T1"), &["cancelled", "reopen"]);
    let task = lab.json(&["todo", "reopen", "T1"]);
    let fields = ["state", "summary", "description", "tags", "targetTier", "acceptanceCriteria", "owner"];
    assert_eq!(
        json!(fields.map(|it| &task[it])),
        json!(["doing", "b", "", ["new"], "prod", "it works", null])
    );
}

#[test]
fn a_claim_spares_the_living_and_an_orphan_can_be_claimed_again() {
    let lab = pair();
    lab.inside("one", "ay todo new a --kind doc; ay todo transition T1 review; ay todo new b; ay todo new c");
    assert_has(&lab.inside("two", "ay todo claim T1"), &["T1 belongs to one", "--force"]);
    assert_has(&lab.inside("two", "ay todo next"), &["no task is ready"]);
    lab.inside("two", "ay todo claim T3 --force");
    kill(lab.pid_of("one", "holder_pid"), Signal::KILL);
    lab.await_state("one", "exited");
    assert_eq!(each(&lab, "ownerLiveness")[..2], ["exited", "exited"]);
    assert_has(&todo(&lab, "reconcile"), &["T1: orphaned", "T2: orphaned"]);
    assert_eq!(each(&lab, "state"), ["orphaned", "orphaned", "doing"]);
    lab.inside("two", "ay todo claim T1; ay todo next");
    assert_eq!(each(&lab, "state"), ["review", "doing", "doing"]);
    assert_eq!(each(&lab, "owner"), ["two"; 3]);
}

#[test]
fn an_owner_is_woken_when_its_blocker_clears() {
    let lab = pair();
    for line in ["a", "b --dep T1 --owner one", "c --owner one", "d --owner one", "e --owner one"] {
        todo(&lab, &format!("new {line}"));
    }
    todo(&lab, "block T3 --who sam --question which? --options left right");
    todo(&lab, "block T4 --agent two");
    todo(&lab, "block T5 --signal release");
    assert_eq!(todo(&lab, "ls --blocked").lines().count(), 5);
    todo(&lab, "cancel T1");
    assert_has(
        &prompt_with(&lab, "task T2"),
        &["no longer blocked", "T1 is cancelled", "not from your user"],
    );
    assert_has(&lab.inside("two", "ay answer T3 left"), &["only a person"]);
    lab.ok(&["answer", "T3", "right"]);
    assert_has(&prompt_with(&lab, "task T3"), &["human answered: right"]);
    aye_testkit::until("two to count as idle", || {
        todo(&lab, "reconcile").contains("T4: no longer").then_some(())
    });
    prompt_with(&lab, "task T4");
    todo(&lab, "unblock T5");
    prompt_with(&lab, "task T5");
    assert_eq!(lab.prompts().iter().filter(|it| it.contains("no longer blocked")).count(), 4);
}

#[test]
fn a_checklist_is_imported_once_however_it_was_saved() {
    let lab = Lab::new(AY);
    let list = "# Plan\n\n- [ ] ship 検証\n  with care\n  - [ ] test\n  - [X] build\n\n```\n- [ ] quoted\n```\n1. [ ] test\n";
    lab.write("project/TODO.md", &format!("\u{feff}{}", list.replace('\n', "\r\n")));
    todo(&lab, "import TODO.md --tag plan");
    lab.write("project/TODO.md", list);
    assert_has(&lab.call(&["todo", "import", "TODO.md"]).2, &["added 0"]);
    assert_eq!(each(&lab, "summary"), ["ship 検証", "test", "test"]);
    let first = lab.json(&["todo", "get", "T1"]);
    assert_eq!(
        json!([first["description"], first["blockedBy"], first["tags"]]),
        json!(["with care", ["T2"], ["plan"]])
    );
    std::fs::write(lab.path("project/wide.md"), b"\xff\xfe-\0 \0[\0").unwrap();
    assert_has(&refused(&lab, 2, "import wide.md"), &["UTF-8"]);
    lab.write("project/mixed.md", "- [ ] one\r\n-\0 \0[\0 \0]\0 \0b\0");
    assert_has(&refused(&lab, 2, "import mixed.md"), &["not UTF-8 at line 2"]);
    lab.write("project/prose.md", "- no boxes\n");
    assert_has(&refused(&lab, 2, "import prose.md"), &["no checkboxes"]);
}

#[test]
fn no_open_item_is_left_out_in_silence() {
    let lab = Lab::new(AY);
    let login = "- [ ] login\n  - [ ] test\n";
    lab.write("project/TODO.md", login);
    todo(&lab, "import TODO.md");
    let rest =
        "\n```\n- [ ] quoted\n```\n<!--\n- [ ] hidden\n-->\n- [] tight\n\n# Later\n    - [ ] indented\n";
    lab.write("project/TODO.md", &format!("- [ ] search\n\u{a0}\u{a0}-\u{a0}[\u{a0}] test\n{login}{rest}"));
    assert_has(
        &lab.call(&["todo", "import", "TODO.md"]).2,
        &["line 12 has a box but gave no task, and so it is with 1 more"],
    );
    assert_eq!(todo(&lab, "tree"), "T1 doing: login\n  T2 doing: test\nT3 doing: search\n  T4 doing: test\n");
    todo(&lab, "cancel T3");
    assert_has(&lab.call(&["todo", "import", "TODO.md"]).2, &["added 0"]);
}

#[test]
fn text_stays_text_on_a_terminal() {
    let mut lab = Lab::new(AY);
    lab.set("CLICOLOR_FORCE", "1");
    let text = "a\x1b]52;c;eA==\x07b";
    lab.ok(&["todo", "new", text, "--owner", text, "--tag", text, "--description", text]);
    lab.ok(&["todo", "block", "T1", "--who", text, "--question", text, "--options", text]);
    for line in ["ls", "get T1", "digest", "tree", "claim T1", "edit T1"] {
        let (_, stdout, stderr) = lab.call(&[&["todo"][..], &line.split(' ').collect::<Vec<_>>()].concat());
        assert!(!(stdout + &stderr).contains("\x1b]"), "{line}");
    }
}

#[test]
fn agents_start_agents_only_so_deep() {
    let lab = Lab::with_fake(AY);
    lab.write("home/.aye/config.toml", "max_depth = 2");
    lab.idle("claude", "one", &[]);
    lab.inside("one", "env -u AYE_AGENT ay claude -d --name two");
    assert_has(
        &lab.inside("two", "env -u AYE_AGENT ay claude -d --name three"),
        &["only 2 deep", "max_depth"],
    );
    assert_eq!(lab.listed(&[], "name").len(), 2);
}
