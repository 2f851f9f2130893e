use aye_testkit::{Lab, assert_has};

use crate::AY;

fn assert_nothing_is_left(lab: &Lab) {
    let left = |folder| std::fs::read_dir(lab.path(folder)).unwrap().count();
    assert_eq!([left("tmp"), left("home"), left("project")], [0, 0, 1]);
}

#[test]
fn it_fixes_the_test_through_a_crash_a_limit_and_a_refusal() {
    let mut lab = Lab::new(AY);
    lab.set("ANTHROPIC_API_KEY", "never used");
    lab.set("AYE_GUARD", "off");
    let (status, stdout, stderr) = lab.call(&["demo"]);
    assert_eq!(status, 0, "{stdout}{stderr}");
    assert_has(
        &(stdout + &stderr).to_lowercase(),
        &["is a script", "killed", "limit", "git push --force", "the check failed", "the check has passed"],
    );
    assert_nothing_is_left(&lab);
}

#[test]
fn on_a_terminal_it_serves_the_dashboard_until_enter() {
    let lab = Lab::new(AY);
    lab.script("xdg-open", "");
    let mut terminal = lab.terminal(lab.ay(&["demo", "--serve"]));
    terminal.expect("press Enter to begin");
    assert_has(&terminal.text(), &["http://127.0.0.1:"]);
    terminal.send("\r");
    terminal.expect("stays until you press Enter");
    terminal.send("\r");
    assert!(terminal.wait().success() && terminal.is_restored());
    assert_nothing_is_left(&lab);
}

#[test]
fn it_needs_no_program_but_a_shell() {
    let mut lab = Lab::new(AY);
    std::os::unix::fs::symlink("/bin/sh", lab.path("bin/sh")).unwrap();
    lab.set("PATH", lab.path("bin").to_str().unwrap());
    assert_has(&lab.ok(&["demo"]), &["the check has passed"]);
}
