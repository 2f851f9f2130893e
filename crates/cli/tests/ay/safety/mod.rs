//! The guard, the sandbox and the snapshots. A rule makes `touch held` an act to hold, so that no test
//! of the waiting and the answering needs a harmful command.

mod held;
pub mod real_clis;
mod rules;
mod sandbox;
mod snapshots;

use aye_testkit::Lab;

pub const ASK_FOR_TOUCH: &str = "[rules]\nask = ['Bash(touch held:*)']\ndeny = ['Bash(touch denied:*)']\n";

fn fake_lab() -> Lab {
    let lab = Lab::with_fake(crate::AY);
    lab.write("home/.aye/config.toml", ASK_FOR_TOUCH);
    lab
}

/// Each entry of the audit, as `allowed by guard: act`.
pub fn audit(lab: &Lab) -> Vec<String> {
    let entry = |line: &str| {
        let entry: serde_json::Value = serde_json::from_str(line).unwrap();
        let word = if entry["allowed"] == true { "allowed" } else { "refused" };
        format!("{word} by {}: {}", entry["by"].as_str().unwrap(), entry["act"].as_str().unwrap())
    };
    lab.ok(&["audit", "--json"]).lines().map(entry).collect()
}

pub fn has(lab: &Lab, file: &str) -> bool {
    lab.path("project").join(file).exists()
}
