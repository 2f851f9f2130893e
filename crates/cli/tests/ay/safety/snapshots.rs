//! The holder saves the working tree before each turn.

use super::{fake_lab, has};

#[test]
fn each_turn_can_be_shown_and_undone() {
    let lab = fake_lab();
    lab.write("project/notes", "mine\n");
    lab.idle("claude", "a", &["@run{echo first > notes}"]);
    lab.ok(&["send", "a", "--wait", "@run{echo second > notes; touch new}"]);
    let diff = lab.ok(&["diff", "a"]);
    assert!(diff.contains("-mine") && diff.contains("+second"), "{diff}");
    lab.ok(&["undo", "a"]);
    assert_eq!((lab.read("project/notes").as_str(), has(&lab, "new")), ("first\n", false));
    lab.ok(&["undo", "a"]);
    assert_eq!(lab.read("project/notes"), "mine\n");
    assert!(!lab.path("project/.git/index").exists());
}

#[test]
fn a_snapshot_that_fails_is_reported_once_and_the_turn_goes_on() {
    let lab = fake_lab();
    lab.script("git", "echo broken >&2; exit 128");
    lab.idle("claude", "a", &["@run{touch one}"]);
    lab.ok(&["send", "a", "--wait", "@run{touch two}"]);
    let warnings = lab.each("warning", "message");
    assert!(has(&lab, "two") && warnings.len() == 1 && warnings[0].contains("no snapshot"), "{warnings:?}");
}
