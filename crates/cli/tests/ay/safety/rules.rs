//! `ay guard check`, and the rules in the person's and the repository's files.

use aye_testkit::Lab;

use crate::AY;

fn verdict(lab: &Lab, command: &str) -> String {
    lab.json(&["guard", "check", command])["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn a_check_judges_for_the_present_folder_and_runs_nothing() {
    let lab = Lab::new(AY);
    lab.write("home/precious/file", "");
    assert_eq!(verdict(&lab, "touch made && rm -rf target"), "allow");
    assert!(!lab.path("project/made").exists());
    let held = lab.json(&["guard", "check", "rm -rf ../home/precious"]);
    assert_eq!((held["verdict"].as_str(), held.as_object().unwrap().len()), (Some("hold"), 2));
    assert!(held["reason"].as_str().unwrap().contains("precious"), "{held}");
    assert!(lab.ok(&["guard", "check", "git", "reset", "--hard"]).starts_with("hold: "));
    assert!(lab.ok(&["guard", "check", "--json", "--", "echo", "a; git reset --hard"]).contains("allow"));
}

#[test]
fn a_repository_can_only_tighten() {
    let lab = Lab::with_fake(AY);
    lab.write("home/.aye/config.toml", "[rules]\nallow = ['Bash(npm publish:*)', 'Bash(make:*)']\n");
    let rules = "guard = 'off'\r\nsandbox = false\r\n\r\n[rules]\r\nallow = ['Bash(git:*)']\r\ndeny = ['Bash(make deploy)']\r\n";
    lab.write("project/.aye.toml", &format!("\u{feff}{rules}"));
    let verdicts = ["npm publish", "git reset --hard", "make deploy", "make"].map(|it| verdict(&lab, it));
    assert_eq!(verdicts, ["allow", "hold", "hold", "allow"]);
    let (_, _, stderr) = lab.start(lab.agent("claude", &["-d"])).wait_whole();
    assert!(
        stderr.contains("sees every command") && stderr.contains("ignored: rules.allow, sandbox, guard"),
        "{stderr}"
    );

    lab.write("project/.aye.toml", "sandbox = true");
    lab.detach("claude", "tight", &[]);
    assert_eq!(lab.json(&["status", "tight"])["confined"], true);
}

#[test]
fn a_rule_that_cannot_be_read_stops_the_launch() {
    let lab = Lab::with_fake(AY);
    for (file, text, named) in [
        ("project/.aye.toml", "[rules]\ndeny = ['Bash(rm']", ".aye.toml"),
        ("project/.aye.toml", "[rules]\ndney = []", "dney"),
        ("home/.aye/config.toml", "[rules]\ndeny = 'Bash(rm:*)'", "config.toml"),
    ] {
        lab.write(file, text);
        assert!(lab.fails(2, &["claude", "-d"]).contains(named), "{text}");
    }
    assert!(lab.listed(&["--all"], "id").is_empty());
}
