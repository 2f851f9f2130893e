//! Finding agents, and reading what they said.

use aye_testkit::{HOLD, Lab, Terminal, until};
use unicode_width::UnicodeWidthStr;

use crate::AY;

#[test]
fn the_list_puts_those_who_need_a_person_first_and_fits_the_window() {
    let lab = Lab::with_fake(AY);
    let id = lab.idle("claude", "quiet", &[&format!("検証 \x1b[31m{}", "long ".repeat(100))]);
    lab.detach("claude", "asking", &["@menu{}"]);
    lab.await_state("asking", "needs_input");
    assert_eq!(lab.listed(&[], "name"), ["asking", "quiet"]);

    let agent = &lab.json(&["ls", "quiet"])[0];
    assert_eq!(
        (&agent["id"], &agent["cli"], &agent["state"]),
        (&id.into(), &"claude".into(), &"idle".into())
    );
    assert_eq!(agent["cwd"], lab.path("project").to_str().unwrap());
    assert_eq!(agent["pid"], lab.events("started")[0]["pid"]);
    assert!(agent["prompt"].as_str().unwrap().starts_with("検証") && agent["started_at"].is_string());

    for columns in [50, 80, 200] {
        let mut terminal = Terminal::run(lab.ay(&["ls"]), columns, 10);
        terminal.wait();
        let text = terminal.text();
        let rows: Vec<&str> = text.lines().collect();
        assert!(rows.len() == 3 && rows.iter().all(|row| row.width() <= usize::from(columns)), "{text}");
        assert!(rows[1].ends_with("Which way?") && rows[2].contains("検証 ␛[31m"), "{text}");
    }
}

#[test]
fn a_command_that_acts_refuses_an_ambiguous_keyword_and_lists_the_matches() {
    let lab = Lab::with_fake(AY);
    let ids =
        [lab.idle("claude", "api", &["fix the login"]), lab.idle("claude", "api-2", &["test the Login"])];
    let refusal = lab.fails(2, &["stop", "login"]);
    assert!(ids.iter().all(|id| refusal.contains(id)), "{refusal}");
    assert!(lab.fails(2, &["send", "nobody", "hi"]).contains("no agent matches `nobody`"));
    assert!(lab.fails(2, &["claude", "-d", "--name", "API"]).contains(&ids[0]));
    assert_eq!(lab.json(&["status", &lab.pid_of("api-2", "pid").to_string()])["name"], "api-2");

    assert_eq!(lab.ok(&["stop", "api"]), "api stopped\n");
    assert_eq!(lab.json(&["status", "login"])["name"], "api-2");
    assert_eq!(lab.listed(&[], "name"), ["api-2"]);
    assert_eq!(lab.listed(&["--all"], "state"), ["idle", "exited"]);
}

#[test]
fn tail_gives_the_last_lines_as_text_while_it_runs_and_after_it_has_ended() {
    let script = r"for n in $(seq 5000); do printf '\e[1mnoise\r\e[K\e[32mline %s\e[m\n' $n; done; touch done; read -r";
    let lab = Lab::with_script(AY, script);
    lab.detach("claude", "a", &[]);
    let lines = |first: usize| (first..=5000).map(|number| format!("line {number}\n")).collect::<String>();
    lab.await_file("project/done");
    until("the last line", || (lab.ok(&["tail", "a", "-n", "2"]) == lines(4999)).then_some(()));
    for _ in ["running", "ended"] {
        assert_eq!(lab.ok(&["tail", "a"]), lines(4905));
        assert!(lab.ok(&["read", "a"]) == lines(1));
        lab.ok(&["stop", "a"]);
    }
    let mut open_to_others = lab.command("find");
    open_to_others.arg(lab.path("home/.aye")).args(["-perm", "-004"]);
    assert_eq!(lab.run(open_to_others), (0, String::new(), String::new()));
}

#[test]
fn tail_follows_until_the_agent_ends() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "a", &["@say{early}"]);
    let mut terminal = lab.terminal(lab.ay(&["tail", "-f", "a"]));
    terminal.expect("● early");
    lab.ok(&["send", "a", "@say{late}"]);
    terminal.expect("● late");
    lab.ok(&["stop", "a"]);
    assert_eq!(terminal.wait().code(), Some(0));
    assert_eq!(
        (terminal.text().matches("● early").count(), terminal.text().matches("● late").count()),
        (1, 1)
    );
}

#[test]
fn explain_gives_the_evidence_for_the_present_state() {
    let lab = Lab::with_fake(AY);
    lab.detach("claude", "a", &[&format!("@run{{{HOLD}}}")]);
    lab.await_file("project/held");
    lab.await_state("a", "busy");
    // A half-drawn frame counts as busy too, before the sign has been read.
    let explained = until("the sign of work", || {
        Some(lab.ok(&["explain", "a"])).filter(|it| it.contains("an input box, the sign `"))
    });
    assert!(explained.starts_with("a is busy"), "{explained}");
}

#[test]
fn top_shows_the_selected_agent_and_its_keys_act_on_it() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "calm", &["@say{all quiet}"]);
    lab.detach("claude", "asking", &["@menu{} @say{went on}"]);
    lab.await_state("asking", "needs_input");
    let mut top = lab.terminal(lab.ay(&["top"]));
    top.expect("2. Right");
    top.send("2");
    top.expect("● went on");
    // The list can be older than the screen beneath it, and `k` needs its new order.
    top.until("nobody to wait", |top| (!top.text().contains("waiting for you")).then_some(()));
    top.send("k");
    top.expect("● all quiet");
    top.send("s@say{got it}\r");
    top.expect("● got it");

    top.send("\r");
    top.until("the agent's own screen", |top| top.text().starts_with('❯').then_some(()));
    top.send("\x1c");
    top.expect("2 running");
    top.send("xy");
    top.expect("1 running");
    top.send("q");
    assert!(top.wait().success() && top.is_restored());
    assert_eq!(lab.listed(&[], "name"), ["asking"]);
}
