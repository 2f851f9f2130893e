//! Who can approve, and gates that a command decides.

use aye_testkit::Lab;

use super::{AY, assert_has, each, pair, refused, todo};

const HAND_IN: &str = "for to in merged shipped verifying; do ay todo transition T1 $to; done";

#[test]
fn a_worker_cannot_approve_under_any_name() {
    let lab = pair();
    let two = &lab.listed(&["two"], "id")[0];
    lab.inside("one", &format!("ay todo new a; {HAND_IN}; ay todo claim T1 --owner none"));
    let approve = "ay todo approve T1 verify-green";
    for (script, why) in [
        (approve.to_owned(), "one worked on T1"),
        (format!("{approve} two"), "cannot act as two"),
        (format!("{approve} human"), "cannot act as human"),
        (format!("AYE_AGENT={two} {approve}"), "one worked on T1"),
        (format!("env -u AYE_AGENT {approve}"), "one worked on T1"),
        (format!("HOME=$LAB/tmp {approve}"), "inside the agent one"),
        (format!("env -u AYE_AGENT AYE_HOME=$LAB/tmp/other {approve}"), "inside the agent one"),
        ("ay todo transition T1 done".into(), "has not passed the gate verify-green"),
    ] {
        assert_has(&lab.inside("one", &script), &["ay: ", why]);
    }
    if cfg!(target_os = "linux") {
        let orphan = format!("env -u AYE_AGENT setsid --fork {approve} 2>&1 | cat");
        assert_has(&lab.inside("one", &orphan), &["one worked on T1"]);
    }
    lab.inside("two", &format!("{approve} --note looked"));
    lab.inside("one", "ay todo transition T1 done");
    assert_has(&todo(&lab, "get T1"), &["done", "verify-green by two", "looked"]);
}

#[test]
fn a_human_gate_takes_a_person_and_a_change_of_terms_shuts_it() {
    let lab = pair();
    lab.inside("one", "ay todo new a --kind doc; ay todo transition T1 review");
    assert_has(&lab.inside("two", "ay todo approve T1 human-approved"), &["only a person"]);
    assert_has(&refused(&lab, 1, "approve T1 human-approved ONE"), &["worked on T1"]);
    todo(&lab, "approve T1 human-approved sam");
    lab.inside("one", "ay todo set-criteria T1 anything");
    assert_has(&refused(&lab, 1, "transition T1 done"), &["has not passed"]);
    todo(&lab, "approve T1 Human-Approved");
    assert_has(&todo(&lab, "transition T1 DONE"), &["T1 done"]);
}

#[test]
fn a_command_decides_its_gate_and_only_a_person_sets_it() {
    let lab = pair();
    todo(&lab, "new a --check 'echo looking; test -e proof'");
    assert_has(&lab.inside("one", "ay todo edit T1 --check true"), &["only a person"]);
    assert_has(&lab.inside("one", "ay todo edit T1 --check ''"), &["only a person"]);
    lab.inside("one", HAND_IN);
    assert_has(&lab.inside("two", "ay todo approve T1 verify-green"), &["ay todo verify T1"]);
    assert_has(&refused(&lab, 1, "verify T1"), &["looking"]);
    assert_eq!(each(&lab, "state"), ["verify-failed"]);
    lab.inside("one", &format!("ay todo transition T1 doing; touch proof; {HAND_IN}; ay todo verify T1"));
    assert_has(&todo(&lab, "get T1"), &["done", "verify-red by command", "verify-green by command"]);
}

#[test]
fn a_check_goes_through_the_guard() {
    let lab = Lab::new(AY);
    lab.write("home/.aye/config.toml", "[rules]\nask = ['Bash(touch held:*)']");
    todo(&lab, "new a --kind doc --check 'touch held'");
    todo(&lab, "transition T1 review");
    assert_has(&refused(&lab, 1, "verify T1"), &["the guard holds"]);
    assert!(!lab.path("project/held").exists());
}
