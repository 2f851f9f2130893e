//! Restarts, with real processes.

use aye_testkit::{Lab, Signal, is_alive, kill};
use serde_json::json;

use crate::AY;

#[test]
fn a_restart_keeps_the_folder_the_flags_and_the_variables_but_no_parent_s_markers() {
    let mut lab = Lab::with_fake(AY);
    for name in
        ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CODEX_THREAD_ID", "CLAUDE_CODE_USE_BEDROCK", "MINE"]
    {
        lab.set(name, "1");
    }
    lab.write("project/sub/file", "");
    let mut command = lab
        .agent("claude", &["--model", "opus", "--exit-on-idle=0", "@run{echo $$ > ../../shell; sleep 600}"]);
    command.current_dir(lab.path("project/sub"));
    let run = lab.start(command);
    let shell = lab.line_in("shell").parse().unwrap();
    kill(lab.agent_pid(), Signal::KILL);
    let (status, _, stderr) = run.wait();
    assert_eq!(
        (status, stderr.as_str()),
        (0, "ay: claude was killed by signal 9; starting it again in 500ms\n")
    );
    assert!(!is_alive(shell));

    let [mut first, second] = lab.entries("tmp/fake.jsonl", "start").try_into().unwrap();
    assert_eq!((first["args"][0].take(), &first["args"][5]), (json!("--session-id"), &json!("opus")));
    (first["args"][0], first["at"]) = (json!("--resume"), second["at"].clone());
    assert_eq!(first, second);
    assert_eq!(first["cwd"], json!(lab.path("project/sub")));
    let has = |name: &str| first["env"].get(name).is_some();
    assert!(has("MINE") && has("CLAUDE_CODE_USE_BEDROCK"));
    assert!(!has("CLAUDECODE") && !has("CLAUDE_CODE_CHILD_SESSION") && !has("CODEX_THREAD_ID"));
    assert!(lab.prompts().len() == 2 && lab.prompts()[1].contains("Continue the task"));
}

#[test]
fn repeated_quick_failures_end_the_run_with_the_cli_s_last_words() {
    let lab = Lab::with_script(AY, "echo 'out of cheese'; exit 9");
    let (status, _, stderr) = lab.run(lab.agent("claude", &["--exit-on-idle=1s", "go"]));
    assert!(
        status == 1 && stderr.ends_with("status 9, 4 times in a row. Its last screen:\nout of cheese\n"),
        "{stderr}"
    );
    assert_eq!(lab.each("crashed", "restart_in_ms"), ["500", "1000", "2000"]);
}

#[test]
fn with_no_restart_a_crash_gives_its_status() {
    let lab = Lab::with_script(AY, "exit 9");
    assert_eq!(lab.run(lab.agent("claude", &["--no-restart", "--exit-on-idle=1s", "go"])).0, 9);
    assert_eq!(lab.events("started").len(), 1);
}

#[test]
fn on_a_terminal_a_crash_leaves_no_modes_on_for_the_next_process() {
    let lab = Lab::with_fake(AY);
    let mut terminal = lab.terminal(lab.agent("claude", &[]));
    terminal.expect("? for shortcuts");
    kill(lab.agent_pid(), Signal::KILL);
    terminal.until("a second process", |_| {
        (lab.events("started").len() == 2).then_some(()).and(lab.is_in_state("idle"))
    });
    terminal.send("/exit\r");
    assert_eq!(terminal.wait().code(), Some(0));
    assert!(terminal.is_restored(), "{:?}", terminal.screen.undo());
    assert!(terminal.text().contains("starting it again"), "{}", terminal.text());
}
