//! One agent's trouble stays its own, and nothing piles up.

use std::fs;
use std::io::Write;

use aye_testkit::{HOLD, Lab, Signal, kill, until};

use crate::AY;

#[track_caller]
fn assert_works(lab: &Lab, agent: &str) {
    assert!(lab.ok(&["send", agent, "--wait", "@say{alive}"]).contains("● alive"));
    assert!(lab.listed(&[], "name").contains(&agent.to_owned()));
}

fn kilobytes(lab: &Lab) -> usize {
    let mut du = lab.command("du");
    du.arg("-sk").arg(lab.path("home/.aye"));
    lab.run(du).1.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_killed_holder_is_not_alive_even_when_its_pids_are_in_use_again() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "other", &[]);
    let id = lab.idle("claude", "victim", &["@say{last words}"]);
    lab.ok(&["send", "victim", &format!("@run{{{HOLD}}}")]);
    lab.await_file("project/held");
    lab.ok(&["send", "victim", "never typed"]);
    // The message that runs stays queued until the holder has seen it arrive.
    until("one message left", || (lab.json(&["status", "victim"])["queued"] == 1).then_some(()));
    kill(lab.pid_of("victim", "holder_pid"), Signal::KILL);
    lab.await_state("victim", "exited");

    let path = format!("home/.aye/live/{id}");
    let mut record: serde_json::Value = serde_json::from_str(&lab.read(&path)).unwrap();
    for field in ["pid", "holder_pid"] {
        record[field] = lab.pid_of("other", field).into();
    }
    lab.write(&path, &record.to_string());
    assert_eq!(lab.listed(&[], "name"), ["other"]);
    lab.ok(&["stop", "victim"]);
    assert_works(&lab, "other");
    assert!(lab.ok(&["read", "victim"]).contains("last words"));
    let undelivered = lab.json(&["status", "victim"])["undelivered"].clone();
    assert_eq!(fs::read_to_string(undelivered[0].as_str().unwrap()).unwrap(), "never typed");
    lab.fails(1, &["wait", "victim"]);
    lab.ok(&["resume", "victim"]);
    assert_eq!(lab.events("undelivered").len(), 1);
}

#[test]
fn a_torn_journal_line_and_a_damaged_record_cost_nothing_else() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "a", &[]);
    let mut journal = fs::File::options().append(true).open(lab.path("home/.aye/events.jsonl")).unwrap();
    journal.write_all(b"{\"version\":1,\"event\":\"sta\xe6").unwrap();
    lab.write("home/.aye/live/aaaaaaaa", "{\"version\":1,\"id");
    lab.write("home/.aye/agents/bbbbbbbb/record.json", "");
    assert_works(&lab, "a");
    assert_eq!(lab.listed(&["--all"], "name"), ["a"]);
    lab.ok(&["stop", "a"]);
    assert_eq!(lab.ok(&["events", "--json"]), lab.read("events.jsonl"));
}

#[test]
fn when_no_file_can_grow_the_agents_and_the_list_go_on() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "other", &[]);
    lab.write("home/.aye/events.jsonl", &"\n".repeat(100_000));
    let within = |blocks: &str, name: &str| {
        let mut command = lab.command("bash");
        let script = format!(
            "set -o pipefail; (trap '' XFSZ; ulimit -f {blocks}; FAKE_LOG=/dev/null exec ay claude -d --name {name}) 2>&1 | cat"
        );
        command.args(["-c", &script]);
        lab.run(command)
    };
    let (status, said, _) = within("0", "refused");
    assert!(status == 1 && said.contains("Free some space"), "{said}");

    let (status, said, _) = within("32", "cramped");
    assert!(status == 0 && said.contains("the agent carries on"), "{said}");
    lab.ok(&["send", "cramped", "@run{printf '\\e[?1049l'; seq 30000; printf '\\e[?1049h'}"]);
    assert!(lab.call(&["send", "cramped", &"long ".repeat(10_000)]).2.contains("queued but not saved"));
    let sent = lab.json(&["send", "cramped", &"more ".repeat(10_000)]);
    assert!(sent["status"] == 0 && sent["reason"].as_str().unwrap().contains("queued but not saved"));
    assert_works(&lab, "cramped");
    assert_works(&lab, "other");
    lab.ok(&["stop", "cramped"]);
    assert_eq!(lab.listed(&["--all"], "state"), ["idle", "exited"]);
}

#[test]
fn hours_of_redrawing_and_a_flood_leave_a_bounded_log() {
    // As many frames as 30 a second come to in an hour.
    let redraw =
        r#"seq 108000 | awk '{ printf "\033[H\033[Jheader\nframe %d\nfooter", $1 }'; touch redrawn; read -r"#;
    let lab =
        Lab::with_script(AY, &format!("{redraw}; yes $(seq 30) | head -c 20000000; echo; echo the end"));
    lab.detach("claude", "a", &[]);
    until("the last frame", || lab.ok(&["tail", "a"]).ends_with("frame 108000\nfooter\n").then_some(()));
    assert!(kilobytes(&lab) < 200);
    lab.ok(&["send", "a", "--code=enter"]);
    lab.ok(&["wait", "a"]);
    assert!(kilobytes(&lab) < 9000 && lab.ok(&["tail", "a"]).ends_with("the end\n"));
}

#[test]
fn five_hundred_agents_leave_no_process_socket_or_pipe_and_are_pruned_to_two_hundred() {
    let lab = Lab::with_script(AY, "");
    let mut launches = lab.command("bash");
    launches.args(["-ec", "for n in $(seq 100); do ay claude -d --name $BASHPID-$n; done"]);
    for _ in 0..5 {
        assert!(launches.output().unwrap().status.success());
    }
    until("the last holder", || lab.processes().is_empty().then_some(()));
    let mut handles = lab.command("find");
    handles.arg(lab.path("home/.aye")).args(["-type", "s", "-o", "-type", "p", "-o", "-path", "*/live/*"]);
    assert_eq!((lab.run(handles).1.as_str(), lab.listed(&["--all"], "id").len()), ("", 500));
    lab.ok(&["prune"]);
    assert_eq!(lab.listed(&["--all"], "id").len(), 200);
}

#[test]
fn a_detached_agent_keeps_no_descriptor_of_its_caller_but_those_that_it_was_told_of() {
    let lab = Lab::with_script(AY, "cat $(grep -o '/dev/fd/[0-9]*' <<< $*) > config; exec sleep 600");
    let mut caller = lab.command("bash");
    caller.args(["-c", "ay claude -d --mcp-config <(echo given) 7>&1 | cat"]);
    assert_eq!(lab.run(caller).0, 0);
    assert_eq!(lab.line_in("project/config"), "given");
}

#[test]
#[cfg(target_os = "linux")]
fn a_holder_has_as_many_open_files_after_many_clients_and_restarts_as_before() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "a", &["go"]);
    let holder = lab.pid_of("a", "holder_pid");
    let open_files = || fs::read_dir(format!("/proc/{holder}/fd")).unwrap().count();
    let round = || {
        let mut terminal = lab.terminal(lab.ay(&["attach", "a"]));
        terminal.expect("? for shortcuts");
        terminal.close();
        for command in ["restart", "wait", "status", "tail"] {
            lab.ok(&[command, "a"]);
        }
    };
    // The text log is opened by its first line.
    round();
    let before = open_files();
    (0..5).for_each(|_| round());
    until("the count to return", || (open_files() <= before).then_some(()));
}
