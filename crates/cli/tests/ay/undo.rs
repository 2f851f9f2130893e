//! `ay diff` and `ay undo`.

use aye_proto::AgentId;
use aye_store::snapshot::Repository;
use aye_testkit::{HOLD, Lab};
use serde_json::json;

use crate::AY;

/// With an agent `a` that has exited without a turn.
fn lab() -> Lab {
    let lab = Lab::with_fake(AY);
    // The library runs in this process, whose home is not the lab's.
    lab.shell("git config core.excludesFile /dev/null; echo 0 > file");
    lab.idle("claude", "a", &[]);
    lab.ok(&["stop", "a"]);
    lab
}

/// Runs `script` as a turn of `a`.
fn turn(lab: &Lab, script: &str) {
    let id = AgentId::try_from(lab.listed(&["--all"], "id").remove(0)).unwrap();
    Repository::at(&lab.path("project")).unwrap().unwrap().take(&id, script).unwrap();
    lab.shell(script);
}

#[test]
fn a_diff_covers_all_turns_or_one() {
    let lab = lab();
    turn(&lab, "echo 1 > file");
    turn(&lab, "echo 2 > new");
    assert_eq!(
        lab.ok(&["diff", "a", "--stat"]),
        "    +1     -1  file\n    +1     -0  new\n2 files changed, +2 -1\n"
    );
    assert_eq!(
        lab.json(&["diff", "a", "--turn=1"])["files"],
        json!([{"path": "file", "added": 1, "removed": 1}])
    );
    assert_eq!(
        lab.json(&["diff", "a", "--turn=2"])["files"],
        json!([{"path": "new", "added": 1, "removed": 0}])
    );
    assert_eq!(lab.json(&["diff", "a", "--list"])[1]["label"], "echo 2 > new");
    assert!(lab.ok(&["diff", "a", "--list"]).ends_with("echo 2 > new\n"));
}

#[test]
fn a_piped_diff_is_a_patch_that_git_applies() {
    let lab = lab();
    turn(&lab, r"printf '\033[31m\377\r\nend' > file; printf '\0\1' > 'é b'; chmod +x file; ln -s file link");
    let state = "cksum ./*; find . -name file -perm -100";
    let after = lab.shell(state);
    lab.shell("ay diff a > ../patch; ay undo a; [ ! -e link ]; git apply --whitespace=nowarn ../patch");
    assert_eq!(lab.shell(state), after);
}

#[test]
fn an_agents_text_does_nothing_to_a_terminal() {
    let lab = lab();
    turn(&lab, "echo '\x1b[2Jline' > '\x1b[2Jname'");
    let mut command = lab.command("sh");
    command.args(["-c", "ay diff a; ay diff a --stat; ay diff a --list; ay undo a"]);
    let mut terminal = lab.terminal(command);
    assert!(terminal.wait().success());
    for text in ["+␛[2Jline", "-0  ␛[2Jname", "echo '␛[2Jline'", "deleted   ␛[2Jname"] {
        terminal.expect(text);
    }
}

#[test]
fn each_undo_goes_one_change_further_back_and_says_how_to_return() {
    let lab = lab();
    for script in ["echo 1 > file", "echo 2 > file; touch new", "true"] {
        turn(&lab, script);
    }
    let said = lab.ok(&["undo", "a"]);
    assert!(said.starts_with("restored  file\ndeleted   new\nThe files are now as before turn 2"), "{said}");
    assert_eq!(lab.json(&["undo", "a"])["turn"], 1);
    assert_eq!(lab.read("project/file"), "0\n");
    assert!(lab.fails(1, &["undo", "a"]).contains("no change left"));

    lab.shell(said.split_once("To get back: ").unwrap().1);
    assert!(lab.read("project/file") == "2\n" && lab.path("project/new").exists());
    assert_eq!(lab.json(&["undo", "a"])["turn"], 2);
}

#[test]
fn an_undo_leaves_commits_alone_and_says_so() {
    let lab = lab();
    turn(&lab, "echo 1 > file; git add .; git -c user.name=t -c user.email=t@example.com commit -qm work");
    assert!(lab.ok(&["undo", "a"]).contains("Commits were made"));
    assert_eq!(lab.shell("git log --format=%s; git status --short"), "work\n M file\n");
}

#[test]
fn an_undo_waits_for_every_agent_in_the_working_tree() {
    let lab = lab();
    turn(&lab, "echo 1 > file");
    lab.detach("claude", "other", &[&format!("@run{{{HOLD}}}")]);
    lab.await_file("project/held");
    lab.await_state("other", "busy");
    for agent in ["other", "a"] {
        assert!(lab.fails(1, &["undo", agent]).contains("while other is busy"));
    }
    lab.release();
    lab.await_state("other", "idle");
    lab.ok(&["undo", "a"]);
    assert_eq!(lab.read("project/file"), "0\n");
}

#[test]
fn each_failure_names_a_next_step() {
    let mut lab = lab();
    lab.set("GIT_CEILING_DIRECTORIES", &lab.path("").display().to_string());
    let assert_both_say = |status, args: &[&str], text| {
        for command in ["diff", "undo"] {
            let said = lab.fails(status, &[&[command, "a"], args].concat());
            assert!(said.contains(text), "{said}");
        }
    };
    assert_both_say(1, &[], "before each turn");
    turn(&lab, "true");
    assert_both_say(2, &["--turn=7"], "--list");
    lab.shell("rm -rf .git");
    assert_both_say(1, &[], "git init");
}
