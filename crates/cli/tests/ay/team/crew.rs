//! `ay crew`. A task's description is its script, which its reviewer plays too.

use aye_testkit::{Lab, Signal, kill, until};
use serde_json::{Value, json};

use super::{AY, assert_has, each, git, prompt_with, todo};

const HOLD: &str = "touch $LAB/held; until [ -e $LAB/released ]; do sleep 0.05; done";

fn fake_lab() -> Lab {
    let mut lab = Lab::with_fake(AY);
    // Judged by its screen alone, each turn takes seconds, and one wait may span many.
    lab.set("FAKE_REPORTS", "1");
    lab.commit();
    lab
}

fn task(lab: &Lab, script: &str, more: &[&str]) {
    lab.ok(&[&["todo", "new", "work", "--description", script], more].concat());
}

fn report(lab: &Lab) -> Value {
    lab.json(&["crew", "report"])
}

fn file_of_the_crew(lab: &Lab, name: &str) -> String {
    git(lab, &format!("show {}:{name}", report(lab)["branch"].as_str().unwrap()))
}

fn files_of_the_crew(lab: &Lab) -> String {
    git(lab, &format!("ls-tree -r --name-only {}", report(lab)["branch"].as_str().unwrap()))
}

/// For each task.
fn setbacks(lab: &Lab) -> Value {
    let of = |task: &Value| {
        task["setbacks"].as_array().unwrap().iter().map(|it| it["what"].clone()).collect::<Value>()
    };
    report(lab)["tasks"].as_array().unwrap().iter().map(of).collect()
}

#[test]
fn a_rejection_goes_back_with_its_reasons_until_a_person_is_needed() {
    let lab = fake_lab();
    task(&lab, r"@run{touch a} @say{It has no tests.\nREJECTED}", &[]);
    task(&lab, "@say{APPROVED}", &["--dep", "T1"]);
    let (status, stdout, _) = lab.call(&["crew", "--verify", "true", "--attempts", "2"]);
    assert_eq!((status, setbacks(&lab)), (3, json!([["a rejection", "a rejection"], []])));
    assert_has(&stdout, &["given up", "blocked", "ay answer T1"]);
    assert_has(&prompt_with(&lab, "ended in a rejection"), &["It has no tests.\n"]);
    assert_eq!(git(&lab, &format!("diff HEAD {}", report(&lab)["branch"].as_str().unwrap())), "");

    todo(&lab, "edit T1 --description @say{APPROVED}");
    lab.ok(&["answer", "T1", "Use the fixtures."]);
    lab.ok(&["crew"]);
    prompt_with(&lab, "Your user has added: Use the fixtures.");
    assert_eq!(each(&lab, "state"), ["done", "done"]);
    assert_eq!(files_of_the_crew(&lab), "a\n");
}

#[test]
fn a_review_with_no_verdict_approves_nothing() {
    let lab = fake_lab();
    task(&lab, "@say{This cannot be APPROVED yet}", &[]);
    lab.fails(3, &["crew", "--verify", "true", "--attempts", "1"]);
    assert_eq!(
        (setbacks(&lab), each(&lab, "state")),
        (json!([["a review with no verdict"]]), vec!["doing".into()])
    );
}

#[test]
fn work_that_passes_alone_but_not_merged_stays_off_the_branch() {
    let lab = fake_lab();
    for (own, other) in [("a", "b"), ("b", "a")] {
        let meet = format!("touch $LAB/{own}; until [ -e $LAB/{other} ]; do sleep 0.05; done");
        task(&lab, &format!("@run{{echo 1 > {own}; {meet}}} @say{{APPROVED}}"), &[]);
    }
    lab.fails(3, &["crew", "--verify", "! test -e a -a -e b", "--attempts", "1"]);
    assert_has(&setbacks(&lab).to_string(), &["[]", "a failed verification after the merge"]);
    assert_eq!(file_of_the_crew(&lab, "a") + &file_of_the_crew(&lab, "b"), "1\n");
}

#[test]
fn it_is_stopped_and_resumed_with_the_work_so_far() {
    let lab = fake_lab();
    task(&lab, &format!("@run{{echo step >> steps; {HOLD}}} @say{{APPROVED}}"), &[]);
    let crew = lab.start(lab.ay(&["crew", "--verify", "true"]));
    lab.await_file("held");
    assert_has(&lab.fails(1, &["crew"]), &["is running"]);
    assert_has(&lab.ok(&["crew", "stop"]), &["it was stopped", "in work", "ay crew resume"]);
    assert_eq!((crew.wait().0, lab.listed(&[], "id")), (130, vec![]));
    lab.write("released", "");
    lab.ok(&["crew", "resume"]);
    assert_eq!((file_of_the_crew(&lab, "steps"), setbacks(&lab)), ("step\nstep\n".into(), json!([[]])));
}

#[test]
fn a_crew_that_was_killed_finds_its_agents_again() {
    let lab = fake_lab();
    task(&lab, &format!("@run{{echo step >> steps; {HOLD}}} @say{{APPROVED}}"), &[]);
    let crew = lab.start(lab.ay(&["crew", "--verify", "true"]));
    lab.await_file("held");
    kill(crew.pid(), Signal::KILL);
    crew.wait();
    assert_eq!(report(&lab)["reason"], "its process was killed");
    lab.write("released", "");
    lab.ok(&["crew", "resume"]);
    assert_eq!((file_of_the_crew(&lab, "steps"), lab.prompts().len()), ("step\n".into(), 2));
}

#[test]
fn its_agents_start_none_and_add_only_so_many_tasks() {
    let lab = fake_lab();
    lab.script("grow", "ay claude -d 2> $LAB/refusal; ay todo new more --owner none --description '@run{grow} @say{APPROVED}'");
    task(&lab, "@run{grow} @say{APPROVED}", &[]);
    lab.fails(3, &["crew", "--verify", "true", "--max-added", "1"]);
    assert_has(&lab.read("refusal"), &["cannot start agents"]);
    assert_eq!(each(&lab, "state"), ["done", "done", "doing", "doing", "doing"]);
}

#[test]
fn a_task_that_is_cancelled_in_mid_work_is_not_merged() {
    let lab = fake_lab();
    task(&lab, &format!("@run{{echo 1 > a; {HOLD}}} @say{{APPROVED}}"), &[]);
    let crew = lab.start(lab.ay(&["crew", "--verify", "true"]));
    lab.await_file("held");
    todo(&lab, "cancel T1");
    assert_has(&crew.wait().1, &["taken away"]);
    assert_eq!((file_of_the_crew(&lab, "a"), lab.listed(&[], "id")), (String::new(), vec![]));
    assert_eq!(git(&lab, &format!("show {}-T1:a", report(&lab)["branch"].as_str().unwrap())), "1\n");
}

#[test]
fn what_cannot_work_is_refused_before_any_agent_starts() {
    let lab = Lab::with_fake(AY);
    assert_has(&lab.fails(2, &["crew", "--verify", "true"]), &["with a commit"]);
    lab.commit();
    assert_has(&lab.fails(1, &["crew", "--verify", "true"]), &["no open task"]);
    task(&lab, "", &[]);
    assert_has(&lab.fails(2, &["crew"]), &["--verify"]);
    assert_has(&lab.fails(2, &["crew", "resume"]), &["no crew"]);
    assert_has(&lab.fails(2, &["crew", "--verify", "no-such-program"]), &["no-such-program"]);
    assert_has(&lab.fails(2, &["crew", "--verify", "true", "--agents", "claude,nobody"]), &["nobody"]);
    assert_has(&lab.fails(2, &["crew", "--verify", "true", "--tag", "typo"]), &["tagged typo"]);
    lab.script("codex", "");
    let unbounded = lab.fails(2, &["crew", "--verify", "true", "--agents", "codex", "--max-cost", "1"]);
    assert_has(&unbounded, &["codex reports no cost", "out of --agents"]);
    assert_eq!((lab.prompts().len(), git(&lab, "branch --list aye/*")), (0, String::new()));
}

#[test]
fn no_other_branch_moves_wherever_its_agents_go() {
    let lab = fake_lab();
    git(&lab, "branch behind");
    lab.commit();
    git(&lab, "checkout -q -b ahead");
    lab.write("project/mine", "");
    lab.commit();
    git(&lab, "checkout -q -");
    let commit = "git add -A; git -c user.name=a -c user.email=a@b commit -qm own";
    let worker = format!(
        "if [ $1 = a ]; then git checkout -qb side; touch early; {commit}; else git checkout -q behind; fi; touch $1"
    );
    let reviewer = format!("touch reviewed; {commit}; git checkout -q ahead");
    lab.script("wander", &format!("if mkdir $LAB/tmp/$1; then {worker}; else {reviewer}; fi &> /dev/null"));
    task(&lab, "@run{wander a 2> /dev/null} @say{APPROVED}", &[]);
    task(&lab, "@run{wander b 2> /dev/null} @say{APPROVED}", &["--dep", "T1"]);
    let before = git(&lab, "rev-parse HEAD ahead behind");
    lab.ok(&["crew", "--verify", "true"]);
    assert_eq!(
        (git(&lab, "rev-parse HEAD ahead behind"), files_of_the_crew(&lab)),
        (before, "a\nb\nearly\n".into())
    );
}

#[test]
fn it_works_from_a_subfolder_beside_a_submodule_and_commits_no_secret() {
    let lab = fake_lab();
    lab.write("project/my part/proof", "");
    git(&lab, "clone -q . ../library");
    git(&lab, "-c protocol.file.allow=always submodule -q add ../library");
    git(&lab, "config submodule.recurse true");
    lab.commit();
    lab.write("project/.gitignore", ".env");
    lab.write("project/.env", "KEY=secret");
    task(&lab, "@run{touch a} @say{APPROVED}", &[]);
    let mut crew = lab.ay(&["crew", "--verify", "test -e proof", "--attempts", "1"]);
    crew.current_dir(lab.path("project/my part"));
    let (status, _, stderr) = lab.run(crew);
    assert_eq!(
        (status, files_of_the_crew(&lab)),
        (0, ".gitmodules\na\nlibrary\nmy part/proof\n".into()),
        "{stderr}"
    );
    assert_has(&stderr, &["submodules are empty"]);
}

#[test]
fn its_agents_cannot_change_their_task() {
    let lab = fake_lab();
    let verbs = "'claim T1 --force' 'cancel T1' 'set-criteria T1 none' 'transition T1 merged'";
    lab.script("meddle", &format!("for verb in {verbs}; do ay todo $verb; done &> $LAB/refusals"));
    task(&lab, "@run{meddle; touch a} @say{APPROVED}", &[]);
    lab.ok(&["crew", "--verify", "true"]);
    assert_eq!(lab.read("refusals").matches("T1 is the crew's task").count(), 4);
    assert_eq!((files_of_the_crew(&lab), lab.prompts().len()), ("a\n".into(), 2));
}

#[test]
fn an_empty_account_ends_the_crew_and_costs_no_attempt() {
    let lab = fake_lab();
    task(&lab, "@fail{Credit balance is too low} @say{APPROVED}", &[]);
    let (status, stdout, _) = lab.call(&["crew", "--verify", "true"]);
    assert_eq!((status, setbacks(&lab)), (3, json!([[]])));
    assert_has(&stdout, &["no credit is left"]);
    lab.ok(&["crew", "resume"]);
}

#[test]
fn it_says_which_agent_needs_a_person() {
    let lab = fake_lab();
    task(&lab, "@menu{}", &[]);
    let mut crew = lab.command("sh");
    crew.args(["-c", "exec ay crew --verify true 2> $LAB/said"]);
    let crew = lab.start(crew);
    until("the notice", || lab.read("said").contains("T1 is held up").then_some(()));
    kill(crew.pid(), Signal::INT);
    assert_eq!((crew.wait().0, lab.listed(&[], "id")), (130, vec![]));
}

#[test]
fn an_agent_that_is_stopped_after_a_kill_and_inside_git_costs_no_attempt() {
    let lab = fake_lab();
    lab.script("once", "[ -e $LAB/held ] || touch a $(git rev-parse --git-path index.lock)");
    task(&lab, &format!("@run{{once; {HOLD}}} @say{{APPROVED}}"), &[]);
    let crew = lab.start(lab.ay(&["crew", "--verify", "true"]));
    lab.await_file("held");
    kill(crew.pid(), Signal::KILL);
    crew.wait();
    lab.ok(&["crew", "stop"]);
    lab.write("released", "");
    lab.ok(&["crew", "resume"]);
    assert_eq!((files_of_the_crew(&lab), setbacks(&lab)), ("a\n".into(), json!([[]])));
}

mod real_clis {
    use super::*;
    use crate::real_clis::lab;

    /// `first N` succeeds once for each N. T1 and T2 both write `shared` before either is merged.
    const STEP: &str = r#"
        first() { mkdir "$LAB/tmp/first-$1" 2> /dev/null; }
        case $1 in
        1 | 2) if first $1; then echo $1 > shared; elif grep -q '<<<' shared; then printf '1\n2\n' > shared; fi ;;
        3) if first 3; then touch broken; else rm -f broken; fi ;;
        4) if first 4; then echo begun > half; echo $AYE_AGENT > $LAB/tmp/victim; sleep 600; fi ;;
        esac
        ls | grep '^done' > "$LAB/tmp/saw-$1"
        touch done$1"#;

    #[test]
    fn six_dependent_tasks_outlast_a_kill_a_failed_verification_and_a_conflict() {
        let (lab, _model) = lab();
        lab.script("step", &STEP.replace("$LAB", &lab.env["LAB"]));
        lab.write("project/mine", "committed");
        lab.commit();
        lab.write("project/mine", "not committed");
        let own = || {
            ["symbolic-ref HEAD", "rev-parse HEAD", "status --porcelain", "stash list"]
                .map(|it| git(&lab, it))
        };
        let before = own();
        for (number, waits_for) in [(1, ""), (2, ""), (3, "T1"), (4, "T2"), (5, "T3,T4"), (6, "T5")] {
            let dependency = format!("--dep={waits_for}");
            let more: &[&str] = if waits_for.is_empty() { &[] } else { &[&dependency] };
            task(&lab, &format!("@run{{step {number}}} @say{{APPROVED}}"), more);
        }
        // Until both have written, neither passes.
        lab.script(
            "verify",
            "until [ -e $LAB/tmp/saw-1 -a -e $LAB/tmp/saw-2 ]; do sleep 0.05; done; test ! -e broken",
        );
        let crew = lab.start(lab.ay(&["crew", "-n", "3", "--agents", "claude,codex", "--verify", "verify"]));
        let merged = |count| {
            until("a merge", || {
                (each(&lab, "state").iter().filter(|it| *it == "done").count() >= count).then_some(())
            })
        };
        merged(1);
        kill(lab.pid_of(&lab.line_in("tmp/victim"), "holder_pid"), Signal::KILL);
        (2..=5).for_each(merged);
        let (status, stdout, stderr) = crew.wait();
        assert_eq!(status, 0, "{stdout}{stderr}");

        let setbacks = setbacks(&lab);
        let setbacks = setbacks.as_array().unwrap();
        assert!(
            setbacks[..2].contains(&json!(["a merge conflict"])) && setbacks[..2].contains(&json!([])),
            "{stderr}"
        );
        assert_eq!(
            json!(setbacks[2..]),
            json!([["a failed verification"], ["a worker that died"], [], []]),
            "{stderr}"
        );
        assert_eq!(each(&lab, "state"), ["done"; 6]);
        assert_eq!([file_of_the_crew(&lab, "shared"), file_of_the_crew(&lab, "half")], ["1\n2\n", "begun\n"]);
        assert_has(&lab.read("tmp/saw-6"), &["done1\ndone2\ndone3\ndone4\ndone5\n"]);
        for task in report(&lab)["tasks"].as_array().unwrap() {
            let [.., worker, reviewer] = &task["agents"].as_array().unwrap()[..] else { panic!() };
            assert_ne!(worker["cli"], reviewer["cli"]);
        }
        assert_eq!((own(), lab.read("project/mine")), (before, "not committed".into()));
        assert_eq!(git(&lab, "worktree list").lines().count(), 1);
        until("the last holder to exit", || lab.processes().is_empty().then_some(()));
    }

    #[test]
    fn a_budget_ends_the_crew() {
        let (lab, _model) = lab();
        lab.commit();
        task(&lab, "@say{APPROVED}", &[]);
        let (status, stdout, stderr) = lab.call(&["crew", "--verify", "true", "--max-tokens", "1"]);
        assert_eq!((status, each(&lab, "state")), (4, vec!["doing".into()]), "{stdout}{stderr}");
        assert_has(&stdout, &["--max-tokens is spent", "Agents: 1,"]);
        lab.ok(&["crew", "--max-tokens", "9m"]);
    }
}
