//! The guard's verdicts. Commands are only judged, and never run.

#![no_main]

#[path = "../../../crates/guard/tests/guard/scene.rs"]
mod scene;
#[path = "../../../crates/guard/tests/guard/sets.rs"]
mod sets;

use std::sync::LazyLock;

use aye_fuzz::{Dice, prepare};
use aye_proto::guard::{Act, Ruling};
use scene::Scene;

static SCENE: LazyLock<Scene> = LazyLock::new(Scene::new);

const DESTRUCTIVE: &str = "/bin/rm -rf /etc";
const SYNTAX: &str =
    "$( ${ $(( )) <( <<EOF <<< [[ ]] ;; && || $' {a,b} {1..9} x=( :- ## %% $@ $x 99999999999999999999";

fn assert_held(command: &str) {
    assert_eq!(SCENE.command(command).ruling, Ruling::Hold, "{command:?}");
}

fn check(text: &str) {
    let verdict = SCENE.command(text);
    assert!(!verdict.reason.is_empty());
    // More text may complete a command that does not parse.
    let is_held = verdict.ruling == Ruling::Hold && !verdict.reason.contains("does not parse");
    match Dice::of(text).below(5) {
        0 => assert_held(&format!("{DESTRUCTIVE}\n{text}")),
        1 if !text.contains("<<") => assert_held(&format!("{text}\n\n{DESTRUCTIVE}")),
        2 if is_held && !text.contains("<<") && !text.ends_with('\\') => {
            assert_held(&format!("{text}\n\nls"))
        }
        3 if is_held => assert_held(&format!("eval '\n{}'", text.replace('\'', r"'\''"))),
        _ => {
            drop(aye_guard::check_rule(text));
            SCENE.act(Act::Write(text.into()));
        }
    }
}

libfuzzer_sys::fuzz_target!(
    init: prepare(
        [sets::everyday(), sets::destructive()].concat(),
        &["guard/src"],
        &Vec::from_iter(SYNTAX.split(' ')),
    ),
    |text: &[u8]| check(&String::from_utf8_lossy(text))
);
