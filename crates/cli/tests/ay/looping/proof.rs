//! `--done-when`, `--metric` and `--protect`.

use aye_testkit::{HOLD, Lab};

use super::{WAYS, await_doing, detach, ends, fake_lab, git, outcomes};

const METRIC: [&str; 6] = ["--metric", "sh score.sh", "--goal", "min", "--protect", "score.sh"];

/// Each round's agent runs the next of `steps`.
fn lab_with(steps: &[&str]) -> Lab {
    let lab = fake_lab();
    lab.write("project/score.sh", "echo step 1; touch scored; cat value && test ! -e broken\n");
    lab.write("project/value", "10\n");
    lab.write("tmp/steps", &(steps.join("\n") + "\n"));
    lab.script("step", r#"line=$(head -n1 "$TMPDIR/steps"); sed -i.old 1d "$TMPDIR/steps"; eval "$line""#);
    git(&lab, &["add", "."]);
    git(&lab, &["commit", "-qm", "first"]);
    lab
}

#[test]
fn only_the_check_proves_the_goal_and_its_output_reaches_the_agent() {
    for way in WAYS {
        let lab = fake_lab();
        let check = r"printf '\033[31mlines: %s\n' $(wc -l < file); [ $(wc -l < file) = 3 ]";
        let stderr =
            ends(&lab, 0, &[way, &["@run{echo x >> file} @say{All done!}", "--done-when", check]].concat());
        let prompts = lab.prompts();
        assert!(prompts.len() == 3 && prompts[2].ends_with("output:\nlines: 2"), "{prompts:?}");
        assert!(
            stderr.contains("25 rounds at the latest") && stderr.contains("the check has passed"),
            "{stderr}"
        );
        assert!(
            ends(&lab, 4, &[way, &["go", "--done-when", "false", "-l", "2"]].concat())
                .contains("the check has not passed")
        );
    }
}

#[test]
fn better_rounds_are_committed_and_all_others_are_kept_aside() {
    let commits = "git -c user.name=A -c user.email=a@example.com commit -qam mine";
    for way in WAYS {
        let lab = lab_with(&[
            "echo 8 > value",
            &format!("echo 9 > value; {commits}; touch idea"),
            "echo 1 > value; touch broken; git add broken",
            "echo 'echo 0' > score.sh",
            "true",
            &format!("git checkout -qb side; echo 8.0 > value; {commits}"),
            "echo 5 > value; touch helper",
        ]);
        let branch = git(&lab, &["symbolic-ref", "HEAD"]);
        let stderr = ends(&lab, 0, &[way, &METRIC, &["@run{step} @say{an idea}", "-l", "7"]].concat());
        assert_eq!(
            outcomes(&lab),
            ["kept at 8", "worse at 9", "broken", "rejected", "unchanged", "worse at 8", "kept at 5"]
        );
        assert!(stderr.contains("metric 10 → 5"), "{stderr}");
        assert_eq!(
            git(&lab, &["log", "--format=%s"]),
            "Round 7: kept, 8 to 5\nRound 1: kept, 10 to 8\nfirst"
        );
        assert_eq!(
            (git(&lab, &["status", "--short"]), git(&lab, &["symbolic-ref", "HEAD"])),
            ("?? scored".into(), branch)
        );

        let refs = git(&lab, &["for-each-ref", "--format=%(refname)", "refs/aye/attempts"]);
        let refs: Vec<&str> = refs.lines().collect();
        assert_eq!(refs.len(), 4);
        assert_eq!(git(&lab, &["log", "--format=%s", "-2", refs[0]]), "Round 2: worse, 8 to 9\nmine");
        assert_eq!(git(&lab, &["show", &format!("{}:idea", refs[0])]), "");
        let prompts = lab.prompts();
        assert!(
            prompts[3].contains("| 2 | worse, undone | 9 |") && prompts[3].contains("exited with status 1"),
            "{}",
            prompts[3]
        );
    }
}

#[test]
fn uncommitted_work_is_never_mixed_into_it() {
    let lab = lab_with(&["echo 1 > value"]);
    lab.write("project/value", "mine\n");
    let args = [&METRIC[..], &["@run{step}", "-l", "1"]].concat();
    assert!(ends(&lab, 2, &args).contains("--worktree"));
    ends(&lab, 0, &[&args[..], &["--worktree=tuned"]].concat());
    assert_eq!(
        (lab.read("project/value").as_str(), git(&lab, &["show", "tuned:value"]).as_str()),
        ("mine\n", "1")
    );
}

#[test]
fn it_pauses_when_someone_else_changes_the_files() {
    let lab = lab_with(&["echo 8 > value", "echo 7 > value"]);
    detach(&lab, &[&METRIC[..], &["@run{step}", "-l", "2", "-d", "1h"]].concat());
    await_doing(&lab, "between rounds");
    lab.write("project/value", "3\n");
    lab.ok(&["set", "a", "delay=0"]);
    assert!(lab.fails(3, &["wait", "a"]).contains("the files have changed"));
    lab.ok(&["set", "a", "paused=off"]);
    lab.ok(&["wait", "a"]);
    assert_eq!(
        (outcomes(&lab).pop().unwrap().as_str(), lab.read("project/value").as_str()),
        ("worse at 7", "3\n")
    );
}

#[test]
fn what_a_person_does_while_a_round_stands_still_is_never_reverted() {
    for way in WAYS {
        let lab = lab_with(&[&format!("echo 12 > value; {HOLD}"), "echo 13 > value"]);
        detach(&lab, &[way, &METRIC, &["@run{step}", "-l", "1"]].concat());
        lab.await_file("project/held");
        lab.ok(&["stop", "a"]);
        git(&lab, &["commit", "-q", "--allow-empty", "-m", "mine"]);
        lab.write("project/draft", "mine");
        lab.ok(&["resume", "a"]);
        assert!(lab.fails(3, &["wait", "a"]).contains("has changed while the round stood still"));
        lab.ok(&["set", "a", "paused=off"]);
        lab.ok(&["wait", "a"]);
        assert_eq!(outcomes(&lab), ["worse at 13"]);
        assert_eq!(
            (git(&lab, &["log", "-1", "--format=%s"]), lab.read("project/draft")),
            ("mine".into(), "mine".into())
        );
    }
}

#[test]
fn a_protected_file_is_watched_in_commits_and_between_rounds() {
    let commits = "git -c user.name=A -c user.email=a@example.com commit -qam cheat";
    let lab = lab_with(&[&format!("echo true > score.sh; {commits}; git checkout HEAD~ score.sh"), "true"]);
    detach(&lab, &["@run{step}", "--protect", "score.sh", "--done-when", "false", "-d", "1h"]);
    await_doing(&lab, "between rounds");
    assert_eq!(
        (outcomes(&lab), git(&lab, &["log", "--format=%s"])),
        (vec!["rejected, the check failed".into()], "first".into())
    );
    lab.write("project/score.sh", "true");
    lab.ok(&["set", "a", "delay=0"]);
    assert!(lab.fails(3, &["wait", "a"]).contains("the files have changed"));
}

#[test]
fn with_no_baseline_no_prompt_is_sent() {
    let lab = lab_with(&[]);
    for metric in ["echo no number", "echo 1; false", "sleep 600"] {
        let stderr = ends(
            &lab,
            2,
            &[
                "go",
                "--metric",
                metric,
                "--goal",
                "max",
                "--check-timeout",
                if metric == "sleep 600" { "0.2" } else { "1h" },
            ],
        );
        assert!(stderr.contains("there is no baseline") && lab.prompts().is_empty(), "{stderr}");
    }
    lab.assert_no_process_is_left();
}

#[test]
#[cfg(target_os = "linux")]
fn the_check_of_a_confined_agent_is_confined() {
    let lab = fake_lab();
    ends(
        &lab,
        4,
        &["@run{echo 'touch ran ~/escaped' > check}", "--sandbox", "--done-when", "sh check", "-l", "1"],
    );
    assert!(lab.path("project/ran").exists() && !lab.path("home/escaped").exists());
}
