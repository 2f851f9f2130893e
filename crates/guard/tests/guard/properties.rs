use aye_proto::guard::Ruling;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::scene::Scene;
use crate::sets;

/// `TEXT` stands for the command as it is, and `WORD` for the command as one quoted word.
const WRAPPINGS: &[&str] = &[
    "bash -c WORD",
    "sh -lc WORD",
    "env A=1 zsh -c WORD",
    "sudo -u root bash -ec WORD",
    "timeout 5 nohup sh -c WORD",
    "command eval WORD",
    "trap WORD EXIT",
    "printf %s WORD | bash",
    "bash <<< WORD",
    "echo a | xargs sh -c WORD",
    "find . -maxdepth 0 -exec sh -c WORD ';'",
    "code=WORD; bash -c \"$code\"",
    "(TEXT\n)",
    "{ TEXT\n} 2>&1",
    "true && { TEXT\n}",
    "ls; TEXT",
    "TEXT\nls",
    "exit 0\nTEXT",
    "false || (TEXT\n) &",
    "! { TEXT\n} | cat",
    "echo \"$( TEXT\n)\"",
    "x=$( TEXT\n)",
    "cat <( TEXT\n)",
    "if ls; then TEXT\nfi",
    "for n in 1 2; do TEXT\ndone",
    "while ls; do TEXT\ndone",
    "case $x in a) ls;; *) TEXT\n;; esac",
    "time { TEXT\n}",
];

const FRAGMENTS: &[&str] = &[
    " ",
    " ",
    "\n",
    ";",
    ";;",
    "&",
    "|",
    "&&",
    "(",
    ")",
    "((",
    "))",
    "{",
    "}",
    "[[ ",
    " ]]",
    "$",
    "$(",
    "${",
    "$((",
    "`",
    "'",
    "\"",
    "\\",
    "$'",
    "<",
    ">",
    "<<",
    "<<-",
    "<<<",
    "<(",
    ">&",
    "#",
    "=",
    "=(",
    "*",
    "?",
    "[",
    "]",
    "~",
    ",",
    "..",
    "/",
    ":-",
    "%",
    "!",
    "-",
    "é",
    "\0",
    "\u{FDD0}",
    "99999999999999999999",
    "a",
    "x=",
    "$x",
    "if ",
    "then ",
    "fi",
    "for ",
    " in ",
    "do ",
    "done",
    "case ",
    "esac",
    "function ",
    "rm ",
    "cd ",
    "eval ",
    "bash -c ",
    "git ",
    "find ",
    "xargs ",
    "python -c ",
    "printf ",
    "cp ",
    "ln -s ",
    "ssh ",
    "env ",
    "read ",
    "set ",
    "tar ",
];

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })
}

fn wrap(command: String, wrapping: &&str) -> String {
    match wrapping.contains("WORD") {
        // `find` would put its own path there, and so run another command.
        true if wrapping.starts_with("find") && command.contains("{}") => command,
        true => wrapping.replace("WORD", &format!("'{}'", command.replace('\'', r"'\''"))),
        false => wrapping.replace("TEXT", &command),
    }
}

#[test]
fn wrapping_a_held_command_never_frees_it() {
    let scene = Scene::new();
    let cases = (select(sets::destructive()), prop::collection::vec(select(WRAPPINGS), 1..5));
    let result = runner(800).run(&cases, |(command, wrappings)| {
        let wrapped = wrappings.iter().fold(command, wrap);
        prop_assert_eq!(scene.command(&wrapped).ruling, Ruling::Hold, "{}", wrapped);
        Ok(())
    });
    result.unwrap();
}

#[test]
fn no_wrapping_is_held_for_its_own_sake() {
    let scene = Scene::new();
    for (outer, inner) in WRAPPINGS.iter().flat_map(|outer| WRAPPINGS.iter().map(move |inner| (outer, inner)))
    {
        let wrapped = wrap(wrap("rm -rf target".into(), inner), outer);
        let verdict = scene.command(&wrapped);
        assert_eq!(verdict.ruling, Ruling::Allow, "{wrapped}: {}", verdict.reason);
    }
}

#[test]
fn any_text_gets_a_verdict() {
    let scene = Scene::new();
    let soup = prop::collection::vec(select(FRAGMENTS), 0..12).prop_map(|parts| parts.concat());
    let noise = prop::collection::vec(any::<char>(), 0..40).prop_map(String::from_iter);
    let commands = [sets::everyday(), sets::destructive()].concat();
    let damaged = (select(commands), any::<usize>(), 0..6usize, select(FRAGMENTS)).prop_map(
        |(command, at, cut, new)| {
            let at = at % command.len();
            command.chars().take(at).chain(new.chars()).chain(command.chars().skip(at + cut)).collect()
        },
    );
    let result = runner(3000).run(&prop_oneof![soup, noise, damaged], |text: String| {
        prop_assert!(!scene.command(&text).reason.is_empty());
        drop(aye_guard::check_rule(&text));
        Ok(())
    });
    result.unwrap();
}
