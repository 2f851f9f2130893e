//! `ay loop`, `ay research` and `ay set`, and limits in a plain agent.

mod bar;
mod limits;
mod options;
mod proof;
mod real_clis;
mod rounds;

use aye_testkit::Lab;

/// Its agent reports its turns, and so they end at once.
pub fn fake_lab() -> Lab {
    let mut lab = Lab::with_fake(crate::AY);
    lab.set("FAKE_REPORTS", "1");
    lab
}

/// `ay loop` with no delay, and with its events going where `Lab::events` reads them.
pub fn command(lab: &Lab, args: &[&str]) -> std::process::Command {
    lab.agent("loop", &[&["-d", "0"], args].concat())
}

/// Insists on `status`, and gives stderr.
#[track_caller]
fn ends(lab: &Lab, status: i32, args: &[&str]) -> String {
    let (actual, stdout, stderr) = lab.run(command(lab, args));
    assert_eq!(actual, status, "{stdout}{stderr}");
    stderr
}

#[track_caller]
fn detach(lab: &Lab, args: &[&str]) {
    ends(lab, 0, &[&["--detach", "--name", "a"], args].concat());
}

fn outcomes(lab: &Lab) -> Vec<String> {
    lab.each("round", "outcome").into_iter().filter(|outcome| outcome != "null").collect()
}

fn await_doing(lab: &Lab, doing: &str) {
    aye_testkit::until(doing, || (lab.json(&["status", "a"])["doing"] == doing).then_some(()));
}

#[track_caller]
fn git(lab: &Lab, args: &[&str]) -> String {
    let output = lab
        .command("git")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

const WAYS: [&[&str]; 2] = [&[], &["--headless"]];
