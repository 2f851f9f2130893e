//! Decides whether an agent's command or edit is safe to approve with nobody watching.
//!
//! `syntax` parses a command, `shell` follows it as a shell would without running anything,
//! `programs` knows what each program does with its arguments, and `paths` says which files may
//! be touched. The guard catches accidents. It is no defence against code that hides its aim.

use std::path::Path;

use aye_proto::guard::{Act, Ground, Ruling, Verdict};

mod disk;
mod glob;
mod judge;
mod limits;
mod paths;
mod places;
mod programs;
mod rules;
mod shell;
mod syntax;
mod text;

use judge::Judge;
use paths::Access;
pub use rules::BadRule;
use rules::Subject;
use shell::{Streams, World};

/// Judges `act`, which would start in the folder `cwd`. Nothing is run.
pub fn judge(act: &Act, cwd: &Path, ground: &Ground) -> Verdict {
    follow(act, cwd, ground).verdict()
}

/// Whether an allow rule matches each command and each change in `act`.
pub fn is_allowed_by_rules(act: &Act, cwd: &Path, ground: &Ground) -> bool {
    let judge = follow(act, cwd, ground);
    !judge.is_unruled && judge.verdict().ruling == Ruling::Allow
}

fn follow<'a>(act: &Act, cwd: &Path, ground: &'a Ground) -> Judge<'a> {
    let folder = text::join(&text::UNKNOWN.to_string(), &disk::portable(cwd));
    let mut judge = Judge::new(ground, &folder);
    let world = World::new(folder, &judge.folders);
    let mut touch = |access, path: &Path| {
        let path = disk::portable(path);
        // Some CLIs' file tools expand a tilde.
        let in_home = text::below(&path, "~").map(|rest| text::join(&judge.folders.home, rest));
        judge.touch(&world, access, &in_home.unwrap_or(path));
    };
    match act {
        Act::Write(path) => touch(Access::Write, path),
        Act::Delete(path) => touch(Access::Delete, path),
        Act::Read(path) => {
            touch(Access::Read, path);
            judge.is_unruled = !judge.consult(Subject::Read(&disk::portable(path)));
        }
        Act::Tool(name) => judge.is_unruled = !judge.consult(Subject::Tool(name)),
        Act::Command(source) | Act::Partial(source) => {
            if matches!(act, Act::Partial(_)) {
                judge.hold("only part of it could be seen");
            }
            if source.len() > limits::LENGTH {
                judge.give_up(syntax::Unreadable::TooLong);
            } else {
                judge.child_shell(|judge| {
                    judge.script(&text::unmarked(source), world, &mut Streams::default())
                });
            }
        }
    }
    judge
}

/// Says what is wrong with a rule such as `Bash(rm:*)`, if anything.
pub fn check_rule(rule: &str) -> Result<(), BadRule> {
    rules::Rule::parse(rule).map(drop)
}
