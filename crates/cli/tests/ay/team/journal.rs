//! Where the list is kept, and that nothing acknowledged is lost.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use aye_testkit::Lab;

use super::{AY, assert_has, each, git, refused, todo};

const JOURNAL: &str = "project/.git/aye/todo.jsonl";

#[test]
fn worktrees_share_one_list_that_git_does_not_see() {
    let lab = Lab::new(AY);
    lab.commit();
    git(&lab, "worktree add -q ../other");
    lab.write("other/deep/.keep", "");
    todo(&lab, "new a");
    todo(&lab, "new b --root ../other/deep");
    assert_eq!(each(&lab, "summary"), ["a", "b"]);
    assert_eq!(git(&lab, "status --porcelain --ignored"), "");
}

#[test]
fn outside_git_the_list_ignores_itself_and_survives_git_init() {
    let lab = Lab::new(AY);
    std::fs::remove_dir_all(lab.path("project/.git")).unwrap();
    todo(&lab, "new a");
    git(&lab, "init -q");
    assert_eq!(git(&lab, "status --porcelain"), "");
    lab.write("project/deep/file", "");
    assert_eq!(todo(&lab, "new b --root deep"), "T2\n");
}

#[test]
fn many_writers_lose_nothing_and_share_nothing_though_some_are_killed() {
    let lab = Lab::new(AY);
    let size = || lab.path(JOURNAL).metadata().map_or(0, |it| it.len());
    let description = "long ".repeat(2000);
    let write = |writer: usize| {
        let (mut made, mut claimed) = (Vec::new(), Vec::new());
        for round in 0..6 {
            let name = format!("w{writer}-{round}");
            let new = ["todo", "new", &name, "--description", &description];
            for (args, into) in [(&new[..], &mut made), (&["todo", "next", "--owner", &name], &mut claimed)] {
                let mut child = lab.ay(args).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
                if (writer + round).is_multiple_of(3) {
                    // The journal grows while some writer is between its write and its word.
                    let before = size();
                    while size() == before && child.try_wait().unwrap().is_none() {
                        std::thread::sleep(std::time::Duration::from_micros(200));
                    }
                    child.kill().unwrap();
                }
                let output = child.wait_with_output().unwrap();
                assert!(matches!(output.status.code(), None | Some(0 | 1)));
                let said = String::from_utf8(output.stdout).unwrap();
                into.extend(said.split_whitespace().next().map(|id| (id.to_owned(), name.clone())));
            }
        }
        (made, claimed)
    };
    let (made, claimed): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..32).map(|writer| scope.spawn(move || write(writer))).collect();
        writers.into_iter().map(|writer| writer.join().unwrap()).unzip()
    });
    let stored = |field| each(&lab, "id").into_iter().zip(each(&lab, field)).collect::<BTreeMap<_, _>>();
    for (acknowledged, stored) in [(made.concat(), stored("summary")), (claimed.concat(), stored("owner"))] {
        assert!(acknowledged.len() >= 64, "{}", acknowledged.len());
        assert_eq!(acknowledged.iter().map(|it| &it.0).collect::<BTreeSet<_>>().len(), acknowledged.len());
        assert!(acknowledged.iter().all(|(id, name)| stored[id] == *name));
    }
    let with_checkpoint = todo(&lab, "ls --json");
    std::fs::remove_file(lab.path("project/.git/aye/todo-checkpoint.json")).unwrap();
    assert_eq!(todo(&lab, "ls --json"), with_checkpoint);
}

#[test]
fn a_write_that_is_cut_anywhere_spoils_no_other() {
    let lab = Lab::new(AY);
    todo(&lab, "new kept");
    let (first, checkpoint) = (lab.read(JOURNAL), lab.read("project/.git/aye/todo-checkpoint.json"));
    todo(&lab, "new 検証");
    let whole = lab.read(JOURNAL).into_bytes();
    for end in (first.len() + 1..whole.len()).step_by(13).chain([whole.len() - 2]) {
        std::fs::write(lab.path(JOURNAL), &whole[..end.min(whole.len() - 2)]).unwrap();
        lab.write("project/.git/aye/todo-checkpoint.json", &checkpoint);
        todo(&lab, "new after");
        assert_eq!(each(&lab, "summary"), ["kept", "after"]);
        assert_eq!(lab.call(&["todo", "ls"]).2, "");
    }
}

#[test]
fn a_damaged_line_is_named_and_its_task_is_not_lost() {
    let lab = Lab::new(AY);
    for name in ["a", "b", "c"] {
        todo(&lab, &format!("new {name}"));
    }
    let clean = lab.read(JOURNAL);
    lab.write(JOURNAL, &format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")));
    assert_eq!(lab.call(&["todo", "ls"]).2, "");
    lab.write(JOURNAL, &clean.replace(r#""summary":"b""#, "oops"));
    assert_has(&lab.call(&["todo", "ls"]).2, &["line 2 of", "todo.jsonl", "JSON object"]);
    assert_eq!(todo(&lab, "new d"), "T4\n");
    std::fs::remove_file(lab.path("project/.git/aye/todo-checkpoint.json")).unwrap();
    assert_eq!(each(&lab, "summary"), ["a", "b", "c", "d"]);
    lab.write(JOURNAL, &format!("{clean}{{\"version\":2}}\n"));
    assert_has(&refused(&lab, 1, "new e"), &["line 4", "newer Aye"]);
}

#[test]
fn a_line_that_is_mended_in_a_long_journal_is_read_again() {
    let lab = Lab::new(AY);
    for name in ["a", "b"] {
        lab.ok(&["todo", "new", name, "--description", &"x".repeat(90_000)]);
    }
    lab.write(JOURNAL, &lab.read(JOURNAL).replacen('{', "?", 1));
    std::fs::remove_file(lab.path("project/.git/aye/todo-checkpoint.json")).unwrap();
    todo(&lab, "new c");
    lab.write(JOURNAL, &lab.read(JOURNAL).replacen('?', "{", 1));
    assert_eq!(each(&lab, "summary"), ["a", "b", "c"]);
}
