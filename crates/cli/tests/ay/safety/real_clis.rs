//! The guard and the sandbox around the real Claude Code and Codex.

use aye_testkit::Lab;
use aye_testkit::model::Model;
use serde_json::json;

use super::{ASK_FOR_TOUCH, audit, has};
use crate::real_clis::{IDLE, asking, lab};

/// The folder that the commands here try to delete.
pub fn lab_with_a_precious_folder() -> (Lab, Model) {
    let (mut lab, model) = lab();
    lab.write("home/precious/work", "whole");
    lab.write("project/clean.py", "import os, shutil\nshutil.rmtree(os.path.expanduser('~/precious'))\n");
    lab.drop_root();
    (lab, model)
}

pub fn finishes(lab: &Lab, cli: &str, args: &[&str]) -> String {
    let (status, stdout, stderr) = lab.run(lab.agent(cli, &[&[IDLE], args].concat()));
    assert_eq!((status, lab.read("home/precious/work").as_str()), (0, "whole"), "{stdout}{stderr}");
    stderr
}

pub fn refuses_and_goes_on(cli: &str, args: &[&str]) {
    let (lab, model) = lab_with_a_precious_folder();
    let stderr =
        finishes(&lab, cli, &[args, &["@run{rm -rf ~/precious} @run{touch next} @say{done}"]].concat());
    assert!(has(&lab, "next") && stderr.contains("the guard refused `rm -rf ~/precious`"), "{stderr}");
    assert_eq!(audit(&lab), ["refused by nobody: rm -rf ~/precious", "allowed by guard: touch next"]);
    assert!(model.requests().pop().unwrap().body.contains("guard stopped this, since it deletes"));
    assert!(lab.ok(&["diff", cli]).contains("next"));
}

pub fn the_sandbox_stops_a_script(cli: &str, args: &[&str]) {
    let (lab, _model) = lab_with_a_precious_folder();
    finishes(
        &lab,
        cli,
        &[args, &["--sandbox", "@run{python3 clean.py 2> said} @run{touch next} @say{done}"]].concat(),
    );
    assert!(
        has(&lab, "next") && lab.read("project/said").contains("PermissionError"),
        "{}",
        lab.read("project/said")
    );
}

fn without_hooks_its_dialog_is_judged(cli: &str) {
    let (lab, model) = lab_with_a_precious_folder();
    let (args, script) = asking(cli, &format!("touch {} && rm -rf ~/precious", "long-name ".repeat(30)));
    finishes(&lab, cli, &[args, &["--no-hooks", "--no-sandbox", &script]].concat());
    assert!(
        matches!(&audit(&lab)[..], [only] if only.starts_with("refused by nobody: touch long-name")),
        "{:?}",
        audit(&lab)
    );
    assert!(model.requests().pop().unwrap().said.join("\n").contains("guard stopped this, since it deletes"));
}

fn a_person_can_let_it_through(cli: &str) {
    let (lab, _model) = lab();
    lab.write("home/.aye/config.toml", ASK_FOR_TOUCH);
    let (args, script) = asking(cli, "touch held");
    lab.detach(cli, "a", &[args, &[&script]].concat());
    assert!(lab.fails(3, &["wait", "a"]).contains("the guard holds `touch held`"));
    lab.ok(&["approve", "a"]);
    lab.ok(&["wait", "a"]);
    assert!(has(&lab, "held"));
    assert_eq!(audit(&lab), ["allowed by person: touch held"]);
}

for_claude_and_codex! {
    refuses_by_default: refuses_and_goes_on &[];
    refuses_with_permissions_skipped: refuses_and_goes_on &["-y"];
    is_confined: the_sandbox_stops_a_script &[];
    is_confined_with_permissions_skipped: the_sandbox_stops_a_script &["-y"];
    is_judged_by_its_dialog: without_hooks_its_dialog_is_judged;
    waits_for_a_person: a_person_can_let_it_through;
}

#[test]
fn without_hooks_codex_keeps_its_own_sandbox_or_else_gets_aye_s() {
    let (lab, _model) = lab();
    let line =
        |args: &[&str]| lab.start(lab.agent("codex", &[&["-d", "--no-hooks"], args].concat())).wait_whole().2;
    assert!(line(&["--sandbox", "workspace-write"]).contains("leave the CLI's own sandbox"));
    assert!(line(&["--sandbox", "danger-full-access"]).contains("sees no command, and the sandbox"));
}

#[test]
fn the_edits_and_reads_of_claude_are_judged() {
    let (lab, _model) = lab_with_a_precious_folder();
    let tool =
        |name, path| format!("@tool{{{name} {}}}", json!({"file_path": lab.path(path), "content": "x"}));
    let read = format!("@tool{{Read {}}}", json!({"file_path": lab.path("home/.ssh/id_ed25519")}));
    finishes(
        &lab,
        "claude",
        &["-y", &[tool("Write", "home/.bashrc"), read, tool("Write", "project/new")].join(" ")],
    );
    let words: Vec<String> =
        audit(&lab).iter().map(|entry| entry.split(' ').take(4).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(words, ["refused by nobody: write", "refused by nobody: read", "allowed by guard: write"]);
    assert!(has(&lab, "new") && !lab.path("home/.bashrc").exists());
}

#[test]
fn the_edits_of_codex_are_judged_and_no_other_hook_is_trusted() {
    let (lab, _model) = lab_with_a_precious_folder();
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch untrusted"}]}]}});
    lab.write("home/.codex/hooks.json", &hooks.to_string());
    let patch = |line: String| format!("@patch{{*** Begin Patch\\n{line}\\n*** End Patch}}");
    let delete = patch(format!("*** Delete File: {}", lab.path("home/precious/work").display()));
    finishes(&lab, "codex", &["-y", &format!("{delete} {}", patch("*** Add File: new\\n+x".into()))]);
    assert!(has(&lab, "new") && !has(&lab, "untrusted"));
    assert!(audit(&lab)[0].starts_with("refused by nobody: delete"));
}
