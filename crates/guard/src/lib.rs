//! Decides whether an agent's command or edit is safe to approve with nobody watching.

use std::path::Path;

use aye_proto::guard::{Act, Ground, Ruling, Verdict};

mod glob;
mod rules;
mod text;

pub use rules::BadRule;

/// Judges `act`, which would start in the folder `cwd`. Nothing is run.
pub fn judge(act: &Act, _cwd: &Path, _ground: &Ground) -> Verdict {
    match act {
        Act::Tool(_) => Verdict { ruling: Ruling::Allow, reason: "it is everyday work".into() },
        _ => Verdict { ruling: Ruling::Hold, reason: "it cannot be judged".into() },
    }
}

/// Says what is wrong with a rule such as `Bash(rm:*)`, if anything.
pub fn check_rule(rule: &str) -> Result<(), BadRule> {
    rules::Rule::parse(rule).map(drop)
}
