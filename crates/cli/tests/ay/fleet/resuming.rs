//! `stop`, `restart` and `resume`.

use aye_testkit::{Lab, Signal, is_alive, kill, until};
use serde_json::Value;

use crate::AY;

fn start_number(lab: &Lab, number: usize) -> Value {
    until("a start", || lab.entries("tmp/fake.jsonl", "start").into_iter().nth(number))
}

fn args_of(start: &Value) -> String {
    start["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn stop_all_ends_every_process_even_of_a_stubborn_a_frozen_and_a_killed_agent() {
    let lab = Lab::with_fake(AY);
    let stubborn = "@run{(trap '' TERM HUP; set -m; sleep 600 &) > /dev/null 2>&1}";
    for name in ["stubborn", "frozen", "killed"] {
        lab.idle("claude", name, &[stubborn]);
    }
    kill(lab.pid_of("frozen", "holder_pid"), Signal::STOP);
    kill(lab.pid_of("killed", "holder_pid"), Signal::KILL);
    lab.ok(&["stop", "--all"]);
    assert!(lab.listed(&[], "name").is_empty());
    lab.assert_no_process_is_left();
}

#[test]
fn restart_and_resume_keep_the_conversation_the_flags_and_the_folder() {
    let lab = Lab::with_fake(AY);
    let id = lab.idle("claude", "a", &["--model", "big", "go"]);
    let conversation = lab.each("conversation", "id").remove(0);
    lab.ok(&["restart", "a"]);
    lab.ok(&["wait", "a"]);

    // As after a reboot, the holder had no time to tidy up.
    let pid = lab.pid_of("a", "pid");
    kill(lab.pid_of("a", "holder_pid"), Signal::KILL);
    lab.await_state("a", "exited");
    let mut elsewhere = lab.ay(&["resume", "a"]);
    elsewhere.current_dir(lab.path("tmp"));
    assert_eq!(lab.run(elsewhere), (0, format!("{id}\n"), String::new()));
    for start in [start_number(&lab, 1), start_number(&lab, 2)] {
        let args = args_of(&start);
        assert!(args.contains("--model big") && args.contains(&format!("--resume {conversation}")), "{args}");
        assert_eq!(start["cwd"], lab.path("project").to_str().unwrap());
    }
    lab.ok(&["wait", "a"]);
    assert!(!is_alive(pid) && lab.prompts() == ["go"]);
    assert!(lab.fails(1, &["resume", "a"]).contains("is running"));
}

#[test]
fn no_secret_is_written_and_another_account_is_refused() {
    let mut lab = Lab::with_fake(AY);
    lab.set("ANTHROPIC_API_KEY", "hunter2-of-work");
    lab.write("home/.claude.json", r#"{"oauthAccount": {"accountUuid": "work"}}"#);
    let server = r#"{"mcpServers": {"db": {"env": {"PASS": "hunter2"}}}}"#;
    lab.idle("claude", "a", &["--proxy", "me:hunter2@127.0.0.1:9", "--mcp-config", server, "--", "go"]);
    lab.write("home/.claude.json", r#"{"oauthAccount": {"accountUuid": "private"}}"#);
    assert!(lab.fails(1, &["restart", "a"]).contains("accountUuid in .claude.json has changed"));
    lab.ok(&["stop", "a"]);
    let mut search = lab.command("grep");
    search.args(["-r", "hunter2"]).arg(lab.path("home/.aye"));
    assert_eq!(lab.run(search), (1, String::new(), String::new()));

    lab.env.remove("ANTHROPIC_API_KEY");
    assert!(lab.fails(1, &["resume", "a"]).contains("ANTHROPIC_API_KEY is no longer set"));
    assert!(lab.fails(1, &["resume", "a", "--new-account"]).contains("ay resume a -- --mcp-config"));
    lab.ok(&["resume", "a", "--new-account", "--proxy", "127.0.0.1:9", "--", "--mcp-config", server]);
    assert!(args_of(&start_number(&lab, 1)).contains(server));
}

#[test]
fn an_agent_that_sat_idle_for_weeks_before_a_reboot_is_resumed_and_only_once() {
    let lab = Lab::with_fake(AY);
    let path = format!("home/.aye/live/{}", lab.idle("claude", "a", &["go"]));
    kill(lab.pid_of("a", "holder_pid"), Signal::KILL);
    lab.await_state("a", "exited");
    let mut record: Value = serde_json::from_str(&lab.read(&path)).unwrap();
    record["state_since"] = "2020-01-01T00:00:00Z".into();
    lab.write(&path, &record.to_string());
    assert_eq!(lab.ok(&["prune"]), "");

    let resumes = [(); 4].map(|()| lab.start(lab.ay(&["resume", "a"])));
    assert_eq!(resumes.map(|resume| resume.wait().0).iter().filter(|status| **status == 0).count(), 1);
    lab.ok(&["wait", "a"]);
    assert_eq!(lab.events("started").len(), 2);
}
