use aye_testkit::assert_has;
use aye_testkit::strict::{bash, refuse, say};

use super::Desk;

#[test]
fn a_headless_loop_runs_it_in_guarded_auto_and_counts_its_cost() {
    let desk = Desk::new("anthropic");
    desk.lab.write("home/.aye/config.toml", "guard_wait = 0");
    desk.model.script([
        bash("git push --force origin main"),
        say("first"),
        bash("touch done"),
        say("second"),
    ]);
    let said = desk.lab.ok(&[
        "loop",
        "code",
        "work",
        "--headless",
        "--done-when",
        "test -e done",
        "--max-cost",
        "5",
        "--name=night",
    ]);
    assert_has(&said, &["▸ Bash touch done", "second"]);
    assert_has(&desk.lab.ok(&["audit", "night"]), &["force-pushes", "touch done"]);
    let counted: usize = desk.model.requests().iter().map(|it| it.to_string().len() / 4 + 20).sum();
    assert_has(&desk.lab.ok(&["report", "night", "--json"]), &[&format!("\"tokens\":{counted}")]);
}

#[test]
fn a_loop_falls_back_to_it_and_stops_when_its_credit_is_gone() {
    let desk = Desk::new("anthropic");
    std::os::unix::fs::symlink(
        std::path::Path::new(crate::AY).with_file_name("fake-agent"),
        desk.lab.path("bin/claude"),
    )
    .unwrap();
    desk.model.script([bash("touch done")]);
    desk.lab.ok(&[
        "loop",
        "claude",
        "@fail{You've hit your limit · resets in 5h}",
        "--headless",
        "--fallback=code",
        "--done-when",
        "test -e done",
    ]);
    desk.model.script([refuse(400, "", "Your credit balance is too low")]);
    let (status, stdout, stderr) = desk.lab.call(&["loop", "code", "work", "--headless", "--loops=3"]);
    assert!(
        status != 0 && stderr.contains("credit") && desk.model.requests().len() == 3,
        "{status} {stdout} {stderr}"
    );
}
