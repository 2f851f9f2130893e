//! `send`, the pipe, `wait` and `approve`.

use std::fs;

use aye_testkit::{HOLD, Lab, until};

use crate::AY;

fn busy(lab: &Lab, name: &str) {
    lab.detach("claude", name, &[&format!("@run{{{HOLD}}}")]);
    lab.await_file("project/held");
}

#[test]
fn messages_wait_behind_a_turn_and_arrive_in_order_by_every_way_in() {
    let lab = Lab::with_fake(AY);
    busy(&lab, "a");
    lab.ok(&["send", "a", "two", "words"]);
    lab.write("message", "\u{feff}from\r\nstdin \x1b[201~\r\n");
    let mut from_stdin = lab.ay(&["send", "a", "-"]);
    from_stdin.stdin(fs::File::open(lab.path("message")).unwrap());
    assert_eq!(lab.run(from_stdin).0, 0);
    fs::write(lab.json(&["status", "a"])["pipe"].as_str().unwrap(), "piped\r\n\nwith no end").unwrap();
    until("the queue", || (lab.json(&["status", "a"])["queued"] == 4).then_some(()));
    assert_eq!(lab.prompts().len(), 1);

    lab.release();
    lab.ok(&["wait", "a"]);
    assert_eq!(lab.prompts()[1..], ["two words", "from\nstdin ␛[201~", "piped", "with no end"]);
}

#[test]
fn a_wait_straight_after_a_send_never_returns_early() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "a", &[]);
    let pipe = lab.json(&["status", "a"])["pipe"].as_str().unwrap().to_owned();
    for round in 0..4 {
        let message = format!("@run{{sleep 0.3; touch {round}}}");
        if round < 2 {
            drop(lab.ok(&["send", "a", &message]))
        } else {
            fs::write(&pipe, message + "\n").unwrap()
        }
        assert_eq!(lab.ok(&["wait", "a"]), "a idle\n");
        assert!(lab.path(&format!("project/{round}")).exists());
    }
}

#[test]
fn wait_tells_idle_from_failed_from_a_question_from_a_timeout() {
    let lab = Lab::with_fake(AY);
    busy(&lab, "slow");
    lab.idle("claude", "calm", &[]);
    lab.detach("claude", "asking", &["@menu{}"]);
    lab.detach("claude", "broken", &["--no-restart", "@run{kill -9 $PPID}"]);
    assert!(lab.fails(3, &["wait", "asking", "calm"]).contains("Which way?"));
    assert!(lab.fails(1, &["wait", "broken"]).contains("signal 9"));
    assert_eq!(lab.ok(&["wait", "--any", "slow", "calm"]), "calm idle\n");
    lab.fails(4, &["wait", "slow", "calm", "--timeout", "0.2s"]);
    lab.fails(4, &["send", "slow", "--wait", "--timeout", "0.2s", "stays queued"]);
    lab.release();
    lab.ok(&["wait", "slow", "calm"]);
    assert_eq!(lab.prompts().last().unwrap(), "stays queued");
}

#[test]
fn a_message_that_is_never_delivered_is_reported_and_kept() {
    let lab = Lab::with_fake(AY);
    busy(&lab, "a");
    let sender = lab.start(lab.ay(&["send", "a", "--wait", "precious words"]));
    until("the queue", || (lab.json(&["status", "a"])["queued"] == 1).then_some(()));
    assert!(lab.call(&["stop", "a"]).2.contains("never seen to get the message"));
    let (status, _, stderr) = sender.wait();
    assert!(status == 1 && stderr.contains("not delivered"), "{stderr}");
    assert_eq!(fs::read_to_string(&lab.each("undelivered", "file")[0]).unwrap(), "precious words");
    assert!(lab.fails(1, &["prune", "a"]).is_empty() && lab.listed(&["--all"], "name") == ["a"]);
    assert!(lab.fails(1, &["send", "a", "more"]).contains("it has ended"));
}

#[test]
fn lines_in_the_pipe_beyond_a_full_queue_are_not_dropped() {
    let lab = Lab::with_fake(AY);
    busy(&lab, "a");
    let jobs: Vec<String> = (0..1003).map(|number| format!("job {number}")).collect();
    fs::write(lab.json(&["status", "a"])["pipe"].as_str().unwrap(), jobs.join("\n") + "\n").unwrap();
    until("the queue", || (lab.json(&["status", "a"])["queued"] == 1000).then_some(()));
    lab.ok(&["stop", "a"]);
    let files = lab.json(&["status", "a"])["undelivered"].as_array().unwrap().clone();
    let kept: Vec<String> =
        files.iter().map(|file| fs::read_to_string(file.as_str().unwrap()).unwrap()).collect();
    assert!(kept.join("\n") == jobs.join("\n"));
}

#[test]
fn a_key_goes_through_at_once_and_a_wrong_one_is_named() {
    let lab = Lab::with_script(AY, "stty raw -echo; touch ready; head -c 6 > keys; echo >> keys");
    lab.detach("claude", "a", &[]);
    lab.await_file("project/ready");
    assert!(lab.fails(2, &["send", "a", "--code=ctrl-1"]).contains("ctrl-a to ctrl-z"));
    assert!(lab.fails(2, &["send", "a", " "]).contains("empty"));
    for key in ["Ctrl+C", "esc", "up", "enter"] {
        lab.ok(&["send", "a", "--code", key]);
    }
    assert_eq!(lab.line_in("project/keys"), "\x03\x1b\x1b[A\r");
}

#[test]
fn approve_and_deny_answer_a_held_dialog_and_nothing_else() {
    let lab = Lab::with_fake(AY);
    let mut terminal = lab.terminal(lab.agent("claude", &["--name", "a"]));
    terminal.until("an idle agent", |_| lab.is_in_state("idle"));
    assert!(lab.fails(1, &["approve", "a"]).contains("no menu"));
    terminal.send("\x1d");
    terminal.until("the pause", |_| lab.events("paused").pop());
    for (command, said, runs) in [("approve", "a: Yes\n", true), ("deny", "a: No\n", false)] {
        lab.ok(&["send", "a", &format!("@ask{{touch {command}}}")]);
        lab.fails(3, &["wait", "a"]);
        assert_eq!(lab.ok(&[command, "a"]), said);
        lab.ok(&["wait", "a"]);
        assert_eq!(lab.path(&format!("project/{command}")).exists(), runs);
    }
}

#[test]
fn an_agent_knows_itself_signs_its_messages_and_is_outlived_by_its_child() {
    let lab = Lab::with_fake(AY);
    let script = "ay whoami > who; ay claude -d --name child; ay send child hello; ay wait boss 2> refused";
    let boss = lab.idle("claude", "boss", &[&format!("@run{{{{ {script}; }} > /dev/null < /dev/null}}")]);
    assert!(lab.read("project/who").contains(&boss) && lab.read("project/refused").contains("itself"));
    assert_eq!(lab.listed(&["child"], "parent"), [boss.as_str()]);
    lab.ok(&["stop", "boss"]);
    lab.ok(&["wait", "child"]);
    let message = lab.prompts().pop().unwrap();
    assert!(
        message.contains("from the agent boss") && message.contains(&boss) && message.ends_with("\nhello")
    );
    assert!(lab.fails(1, &["whoami"]).contains("inside an agent"));
}
