//! Whatever is done to the files, an undo takes it back, and can be taken back itself.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::project::{Project, isolated};

const PATHS: [&str; 7] = ["a", "a/b", "a/b/c", "a.b", "d", "d/e f", "d/g"];
const CONTENTS: [&str; 5] = ["", r"1\n", r"2\n", r"1\r\n", r"\0\377"];
/// Makes room for a file, whatever is at its path or in the place of its folders.
const CLEAR: &str = r#"clear() {
    for folder in a a/b d; do
        case $1 in $folder/*) if [ -L $folder ] || [ ! -d $folder ]; then rm -f $folder; mkdir $folder; fi; esac
    done
    rm -rf "./$1"
}"#;

fn edits() -> impl Strategy<Value = String> {
    let edit =
        (select(&PATHS[..]), select(&CONTENTS[..]), 0..8).prop_map(|(path, content, kind)| match kind {
            0 => format!("clear '{path}'"),
            1 => format!("clear '{path}'; ln -s nowhere '{path}'"),
            2 => format!("clear '{path}'; printf '{content}' > '{path}'; chmod +x '{path}'"),
            3 => "git add -A".into(),
            4 => "commit".into(),
            _ => format!("clear '{path}'; printf '{content}' > '{path}'"),
        });
    prop::collection::vec(edit, 1..10).prop_map(|edits| format!("{CLEAR}\n{}", edits.join("\n")))
}

#[test]
fn an_undo_restores_every_byte_and_can_be_undone() {
    isolated(|| {
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..ProptestConfig::default() };
        let cases = (any::<bool>(), edits(), edits(), edits());
        let outcome = TestRunner::new(config).run(&cases, |(converts, start, first, second)| {
            let project = Project::new(&format!("git config core.autocrlf {converts}; {start}"));
            project.assert_undoes(&format!("{first}; echo 1 > turn"));
            project.assert_undoes(&format!("{second}; echo 2 > turn"));
            Ok(())
        });
        outcome.unwrap();
    });
}
