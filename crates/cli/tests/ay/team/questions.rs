//! `ay ask` and `ay answer`

use super::{assert_has, each, pair, prompt_with, refused, todo};

#[test]
fn an_answer_closes_its_question_and_reaches_the_asker() {
    let lab = pair();
    assert_eq!(lab.inside("one", "ay ask two which port?"), "T1\n");
    assert_has(&prompt_with(&lab, "which port?"), &["Question T1 from the agent one", "ay answer T1 --root"]);
    assert_has(&todo(&lab, "ls"), &["question", "one(", "two("]);
    assert_has(&lab.inside("one", "ay answer T1 mine"), &["cannot answer"]);
    assert_has(&lab.inside("one", "ay ask one why?"), &["runs this command"]);
    assert_eq!(lab.inside("two", "echo 'port 8731' | ay answer T1 -"), "T1 answered\n");
    assert_has(&prompt_with(&lab, "port 8731"), &["answer of two to your question T1"]);
    assert_eq!(each(&lab, "state"), ["done"]);
    assert_has(&lab.fails(1, &["answer", "T1", "again"]), &["T1 is done"]);
}

#[test]
fn a_wait_prints_the_answer_in_place_of_a_message() {
    let lab = pair();
    lab.script("reply", "ay answer T1 'port 8731'");
    assert_eq!(lab.inside("one", "ay ask two 'port? @run{reply}' --wait"), "port 8731\n");
    lab.ok(&["wait", "one", "two"]);
    assert!(!lab.prompts().iter().any(|it| it.contains("port 8731")));
    assert_has(&lab.fails(4, &["ask", "two", "ever?", "--wait", "--timeout", "0"]), &["T2 stays open"]);
}

#[test]
fn whoever_died_holding_a_question_is_shown_and_the_question_stays() {
    let lab = pair();
    let waiting = lab.start(lab.ay(&["ask", "two", "first?", "--wait"]));
    prompt_with(&lab, "first?");
    lab.inside("one", "ay ask two second?");
    lab.ok(&["stop", "--all"]);
    let (status, _, stderr) = waiting.wait();
    assert_eq!(status, 1);
    assert_has(&stderr, &["T1"]);
    assert_has(&todo(&lab, "ls"), &["two(exited)", "one(exited)"]);
    assert_has(&todo(&lab, "reconcile"), &["T1: two exited without answering"]);
    assert_eq!(todo(&lab, "ls --open").lines().count(), 3);
    assert_has(&refused(&lab, 1, "unblock T2"), &["is a question"]);
    assert_has(&lab.call(&["answer", "T2", "late"]).2, &["only on the list"]);
    assert_has(&lab.fails(1, &["ask", "two", "third?"]), &["two"]);
    assert_eq!(each(&lab, "state"), ["pending", "done"]);
}
