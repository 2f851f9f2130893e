//! With no terminal: results, exit statuses, logs, and leaving nothing behind.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;

use aye_testkit::{Lab, Signal, kill, until};

use crate::AY;

const IDLE: &str = "--exit-on-idle=0";
/// A server in a session of its own, two steps removed, that ignores TERM as the command does.
const STUBBORN: &str =
    "@run{trap '' TERM HUP; (setsid bash -c 'echo > ../server; exec sleep 600' &); sleep 600}";

#[test]
fn stdout_gets_the_readable_result_and_the_logs_get_the_rest() {
    let lab = Lab::with_fake(AY);
    lab.write("log.txt", "an earlier run\n");
    let (status, stdout, stderr) =
        lab.run(lab.agent("claude", &[IDLE, "--log-file=../log.txt", "@ask{true} @say{All done}"]));
    assert_eq!((status, stdout.as_str(), stderr.as_str()), (0, "❯ … @say{All done}\n\n● All done\n", ""));
    assert_eq!(lab.read("log.txt"), format!("an earlier run\n{stdout}"));
    assert_eq!(lab.each("answered", "pick"), ["Yes"]);
    let exited = &lab.events("exited")[0];
    assert_eq!((&exited["version"], &exited["status"]), (&1.into(), &0.into()));
    assert_eq!(lab.path("events.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(std::fs::read_dir(lab.path("project")).unwrap().count(), 1, "only .git");
    lab.assert_no_process_is_left();
}

#[test]
fn a_long_prompt_of_many_lines_arrives_whole_and_once() {
    let lab = Lab::with_fake(AY);
    let prompt = (0..30).map(|line| format!("{line} {}", "検証🙂".repeat(14))).collect::<Vec<_>>().join("\n");
    assert_eq!(lab.run(lab.agent("claude", &[IDLE, &prompt])).0, 0);
    assert_eq!(lab.prompts(), [prompt]);
}

#[test]
fn with_no_prompt_given_stdin_is_the_prompt() {
    let lab = Lab::with_fake(AY);
    let piped = |text: &[u8]| {
        std::fs::write(lab.path("task.txt"), text).unwrap();
        let mut command = lab.agent("claude", &[IDLE]);
        command.stdin(File::open(lab.path("task.txt")).unwrap());
        lab.run(command)
    };
    assert_eq!(piped("\u{feff}first\r\nsecond\r\n".as_bytes()).0, 0);
    for (text, cause) in [(&b"caf\xe9"[..], "not UTF-8"), (&vec![b'a'; 2 << 20], "1 MiB")] {
        let (status, _, stderr) = piped(text);
        assert!(status == 2 && stderr.contains(cause), "{status} {stderr}");
    }
    assert_eq!(lab.prompts(), ["first\nsecond"]);
}

#[test]
fn a_need_for_a_person_exits_3_with_the_reason() {
    let lab = Lab::with_fake(AY);
    let (status, stdout, stderr) = lab.run(lab.agent("claude", &[IDLE, "@menu{}"]));
    assert_eq!((status, stdout.as_str()), (3, ""));
    assert_eq!(stderr, "ay: a person is needed: no rule knows this menu: Which way? [Left / Right]\n");
    lab.assert_no_process_is_left();
}

#[test]
fn sigterm_stops_the_agent_and_everything_it_started() {
    let lab = Lab::with_fake(AY);
    let run = lab.start(lab.agent("claude", &[STUBBORN]));
    lab.line_in("server");
    kill(run.pid(), Signal::TERM);
    assert_eq!(run.wait().0, 143);
    lab.assert_no_process_is_left();
    assert_eq!(lab.events("started").len(), 1);
}

#[test]
fn so_does_the_death_of_a_client_with_no_terminal() {
    let lab = Lab::with_fake(AY);
    let run = lab.start(lab.agent("claude", &[STUBBORN]));
    lab.line_in("server");
    kill(run.pid(), Signal::KILL);
    until("every process to end", || lab.processes().is_empty().then_some(()));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_once_and_the_agent_finishes() {
    let lab = Lab::with_fake(AY);
    let (status, stdout, stderr) =
        lab.run(lab.ay(&["claude", IDLE, "--event-log=/dev/full", "@ask{true} @say{All done}"]));
    assert!(status == 0 && stdout.contains("● All done"), "{stderr}");
    assert!(
        stderr.lines().count() == 1 && stderr.contains("No space left") && stderr.contains("Free some space"),
        "{stderr}"
    );
}

#[test]
fn a_home_that_cannot_be_written_is_reported_and_the_agent_finishes() {
    let lab = Lab::with_fake(AY);
    lab.write("home/.aye", "a file in the way");
    let (status, _, stderr) = lab.run(lab.ay(&["claude", IDLE, "go"]));
    assert!(status == 0 && stderr.contains("AYE_HOME"), "{status} {stderr}");
}

#[test]
#[cfg(target_os = "linux")]
fn hooks_reach_a_holder_in_a_deep_folder_with_an_odd_name() {
    let mut lab = Lab::with_fake(AY);
    lab.set(
        "AYE_HOME",
        &lab.path(&format!("it's {{a}} \"$folder\"/{}", "deep/".repeat(30))).display().to_string(),
    );
    let stop = r#"{"hook_event_name": "Stop", "last_assistant_message": "by hook"}"#;
    let hook = format!(r#"@run{{echo '{stop}' | ay hook "$AYE_HOME/agents/$AYE_AGENT/run/socket"}}"#);
    let (status, stdout, stderr) = lab.run(lab.agent("claude", &[IDLE, &hook]));
    assert_eq!((status, stdout.as_str(), stderr.as_str()), (0, "by hook\n", ""));
}

#[test]
fn events_can_go_to_stderr() {
    let lab = Lab::with_fake(AY);
    let (status, _, stderr) = lab.run(lab.ay(&["claude", IDLE, "--event-log=/dev/stderr", "@menu{}"]));
    let lines: Vec<&str> = stderr.lines().collect();
    assert!(
        status == 3
            && lines[0].contains(r#""event":"started""#)
            && lines[lines.len() - 1].starts_with("ay: "),
        "{stderr}"
    );
}

#[test]
fn a_log_that_nobody_reads_does_not_stop_the_agent() {
    let lab = Lab::with_script(AY, "seq 200000; echo > ../written; exec sleep 600");
    let mut command = lab.ay(&["claude", "--log-file=/dev/stdout"]);
    let mut client =
        command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).spawn().unwrap();
    lab.line_in("written");
    kill(client.id(), Signal::TERM);
    assert_eq!(client.wait().unwrap().code(), Some(143));
}
