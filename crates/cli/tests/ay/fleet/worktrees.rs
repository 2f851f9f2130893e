//! A worktree for each agent, and no work lost with it.

use std::path::{Path, PathBuf};

use aye_testkit::Lab;

use crate::AY;

const COMMIT: &str = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m change";

fn repository() -> Lab {
    let lab = Lab::with_fake(AY);
    lab.shell(&format!(
        "printf '.env\\nbuilt\\n' > .gitignore; echo A=1 > .env; touch built; git add .; {COMMIT}"
    ));
    lab
}

/// Runs `script` as an agent on the branch `work`, to its end. Gives its worktree.
fn after(lab: &Lab, script: &str) -> PathBuf {
    lab.ok(&["claude", "--name", "a", "--worktree=work", "--exit-on-idle=0", &format!("@run{{{script}}}")]);
    lab.listed(&["--all"], "cwd").remove(0).into()
}

#[track_caller]
fn assert_is_kept(lab: &Lab, tree: &Path, reason: &str) {
    let said = lab.ok(&["prune", "--all"]);
    assert!(said.contains(reason) && tree.exists(), "{said}");
}

#[test]
fn a_worktree_gets_the_listed_ignored_files_and_goes_when_it_holds_no_work() {
    let lab = repository();
    let tree = after(&lab, "true");
    assert!(tree.join(".env").exists() && !tree.join("built").exists() && tree != lab.path("project"));
    assert_eq!(lab.ok(&["prune", "--all"]), "a forgotten\n");
    assert!(!tree.exists() && !lab.shell("git branch").contains("work"));
}

#[test]
fn edits_with_no_commit_look_merged_but_are_kept() {
    for (script, reason) in [
        ("touch new", "uncommitted changes"),
        ("echo B=2 >> .env", ".env differs"),
        ("git update-index --assume-unchanged .gitignore; echo x >> .gitignore", "not to look"),
    ] {
        let lab = repository();
        assert_is_kept(&lab, &after(&lab, script), reason);
    }
}

#[test]
fn a_clean_worktree_with_an_unpushed_commit_is_kept_until_that_is_merged() {
    let lab = repository();
    let tree = after(&lab, COMMIT);
    assert_is_kept(&lab, &tree, "neither merged nor pushed");
    lab.shell("git merge -q work");
    assert_eq!(lab.ok(&["prune", "a"]), "a forgotten\n");
}

#[test]
fn a_commit_on_no_branch_is_kept() {
    for then in ["true", "git checkout -q work"] {
        let lab = repository();
        let tree = after(&lab, &format!("git checkout -q --detach; {COMMIT}; {then}"));
        assert_is_kept(&lab, &tree, "neither merged nor pushed");
    }
}

#[test]
fn ignored_results_go_only_on_request() {
    let lab = repository();
    let tree = after(&lab, "touch built");
    lab.shell(r#"sed -i.old 's/"state_since":"2[0-9]*/"state_since":"2001/' ~/.aye/agents/*/record.json"#);
    assert!(lab.ok(&["prune"]).contains("ignored files such as built") && tree.exists());
    assert_eq!(lab.ok(&["prune", "a"]), "a forgotten\n");
}

#[test]
fn a_launch_that_fails_names_the_cause_and_leaves_no_worktree() {
    assert!(Lab::with_fake(AY).fails(2, &["claude", "-d", "--worktree"]).contains("no commit yet"));
    let lab = repository();
    assert!(lab.fails(2, &["claude", "-d", "--worktree=a..b"]).contains("`a..b`"));
    lab.detach("claude", "taken", &[]);
    lab.fails(2, &["claude", "-d", "--worktree", "--name", "taken"]);
    assert_eq!(lab.shell("git worktree list; git branch").lines().count(), 2);
}
