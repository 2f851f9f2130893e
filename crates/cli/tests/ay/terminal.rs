//! With a person at the keyboard, it feels like the bare CLI.

use aye_screen::Screen;
use aye_testkit::{Lab, Signal, Terminal, is_alive, kill, until};

use crate::AY;

fn idle_fake(lab: &Lab, args: &[&str]) -> Terminal {
    let mut terminal = lab.terminal(lab.agent("claude", args));
    terminal.expect("? for shortcuts");
    terminal.until("an idle agent", |_| lab.is_in_state("idle"));
    assert!(!terminal.is_restored());
    terminal
}

/// An interactive shell, which has job control, and in it `ay claude`.
fn fake_in_a_shell(lab: &Lab) -> Terminal {
    let mut shell = lab.command("bash");
    shell.args(["--norc", "--noediting", "-i"]).env("PS1", "shell> ");
    let mut terminal = lab.terminal(shell);
    terminal.send("ay claude --event-log ../events.jsonl\r");
    terminal.expect("? for shortcuts");
    terminal
}

/// A notice goes away by itself, so one late read can both draw and remove it.
#[track_caller]
fn expect_notice(terminal: &mut Terminal, text: &str) {
    let (mut screen, mut fed) = (Screen::new(terminal.screen.size()), 0);
    terminal.until(text, |terminal| {
        let unseen = &terminal.raw[fed..];
        fed = terminal.raw.len();
        unseen.split_inclusive(|byte| *byte == 0x1b).find_map(|piece| {
            screen.feed(piece);
            screen.page().text().contains(text).then_some(())
        })
    });
}

/// For a program that shares the terminal with a holder, which may paint over its words at any moment.
#[track_caller]
fn expect_written(terminal: &mut Terminal, text: &str) {
    terminal.until(text, |terminal| String::from_utf8_lossy(&terminal.raw).contains(text).then_some(()));
}

fn parent_of(lab: &Lab, pid: u32) -> u32 {
    let output = lab.command("ps").args(["-o", "ppid=", "-p", &pid.to_string()]).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
}

#[test]
fn output_arrives_byte_for_byte_and_so_does_the_exit_status() {
    let mut lab = Lab::with_script(AY, "stty raw; cat ../output; exit 7");
    lab.set("AYE_NOTIFY_TERMINAL", "off");
    let line = "\x1b[38;2;1;2;3m検証🙂\x1b[m \x1b]8;;http://a\x07link\x1b]8;;\x07\x1b]52;c;aGk=\x07\x1b_Gi=1\x1b\\\r\n";
    let output = line.repeat(80_000);
    lab.write("output", &output);
    let output = format!("ay: the guard sees every command, and there is no sandbox\r\n{output}");
    let mut terminal = lab.terminal(lab.ay(&["claude", "--no-restart"]));
    assert_eq!(terminal.wait().code(), Some(7));
    assert!(terminal.raw.starts_with(output.as_bytes()), "{} of {} bytes", terminal.raw.len(), output.len());
    assert_eq!(&terminal.raw[output.len()..], b"\x1b[1may:\x1b[0m claude exited with status 7\r\n");
}

#[test]
fn keys_pastes_and_the_mouse_arrive_byte_for_byte() {
    let keys = format!(
        "a\x03\x1a\x1c\x13\r\x1b[97;5u\x1b[<0;3;4M\x1bOA\x1b[200~{}\x1d\x1b[201~\x1b",
        "検証🙂\r".repeat(2000)
    );
    let lab = Lab::with_script(AY, &format!("stty raw -echo; echo ready; head -c {} > ../keys", keys.len()));
    let mut terminal = lab.terminal(lab.ay(&["claude"]));
    terminal.expect("ready");
    // Reads end inside characters and sequences.
    keys.as_bytes().chunks(7).for_each(|read| terminal.send(read));
    assert_eq!(terminal.wait().code(), Some(0));
    assert!(lab.read("keys") == keys);
}

#[test]
fn a_resize_reaches_the_agent_as_a_signal_and_a_size() {
    let lab =
        Lab::with_script(AY, "trap 'stty size' WINCH; stty size < /dev/tty; while :; do read -t 0.05; done");
    let mut terminal = lab.terminal(lab.ay(&["claude"]));
    terminal.expect("30 100");
    terminal.resize(200, 50);
    terminal.expect("50 200");
}

#[test]
fn each_query_gets_one_reply_in_order() {
    let script = r#"stty raw -echo; printf '\e[H\e]11;?\a\e[6n\e[c'; IFS= read -r -d c replies; echo "$replies" > ../replies"#;
    let lab = Lab::with_script(AY, script);
    let expected = "\x1b]11;rgb:0000/0000/0000\x07\x1b[1;1R\x1b[?6\n";
    assert_eq!(lab.terminal(lab.ay(&["claude"])).wait().code(), Some(0));
    assert_eq!(lab.read("replies"), expected);
    lab.write("replies", "");
    assert_eq!((lab.run(lab.ay(&["claude"])).0, lab.read("replies").as_str()), (0, expected));
}

#[test]
fn a_person_s_prompt_gets_its_dialog_answered_and_exit_ends_the_run() {
    let lab = Lab::with_fake(AY);
    let mut terminal = idle_fake(&lab, &[]);
    terminal.send("@ask{touch made} @say{made it}\r");
    terminal.expect("● made it");
    terminal.send("/exit\r");
    assert_eq!(terminal.wait().code(), Some(0));
    assert!(lab.path("project/made").exists() && terminal.is_restored());
    assert_eq!(lab.events("started").len(), 1);
}

#[test]
fn the_hotkey_pauses_the_answering_and_shows_it() {
    let lab = Lab::with_fake(AY);
    let mut terminal = idle_fake(&lab, &[]);
    terminal.send("\x1b[93;5u");
    expect_notice(&mut terminal, "Aye: paused");
    terminal.until("the title", |terminal| terminal.screen.title().contains("paused").then_some(()));
    terminal.send("@ask{touch made} @say{made it}\r");
    terminal.until("a held dialog", |_| lab.is_in_state("needs_input"));
    terminal.send("\x1d");
    terminal.expect("● made it");
    assert_eq!(terminal.screen.title(), "");
}

#[test]
fn the_terminal_is_restored_on_every_way_out() {
    let (agent, holder, client) = (0, 1, 2);
    for (generations_up, signal, status, agent_goes_on) in [
        (agent, Signal::KILL, "137", false),
        (holder, Signal::KILL, "1", false),
        (holder, Signal::TERM, "143", false),
        (client, Signal::TERM, "143", false),
        (client, Signal::INT, "130", false),
        (client, Signal::HUP, "129", true),
        (client, Signal::KILL, "137", true),
    ] {
        let lab = Lab::with_fake(AY);
        let mut script = lab.command("sh");
        script.args([
            "-c",
            "ay claude --no-restart --event-log ../events.jsonl; echo $? > ../status; exec sleep 600",
        ]);
        let mut terminal = lab.terminal(script);
        terminal.expect("? for shortcuts");
        terminal.until("an idle agent", |_| lab.is_in_state("idle"));
        // The holder can log the state before it tells its client what to undo, but cannot echo before.
        terminal.send("x");
        terminal.expect("❯ x");
        kill((0..generations_up).fold(lab.agent_pid(), |pid, _| parent_of(&lab, pid)), signal);

        terminal.until(&format!("a restored terminal after {signal:?}"), |terminal| {
            terminal.is_restored().then_some(())
        });
        assert_eq!(lab.line_in("status"), status, "{signal:?}");
        if agent_goes_on {
            until("the holder to notice", || lab.events("detached").pop());
            assert!(is_alive(lab.agent_pid()));
        } else {
            until("the agent to end", || (!is_alive(lab.agent_pid())).then_some(()));
        }
    }
}

#[test]
fn ctrl_z_gives_the_shell_back_and_fg_the_agent() {
    let lab = Lab::with_fake(AY);
    let mut terminal = fake_in_a_shell(&lab);
    terminal.send("\x1a");
    terminal.expect("Stopped");
    assert!(terminal.is_restored());
    terminal.send("fg\r");
    terminal.expect("? for shortcuts");
    terminal.send("@say{still here}\r");
    terminal.expect("● still here");
}

#[test]
fn a_client_that_is_stopped_from_outside_repaints_when_it_goes_on() {
    let lab = Lab::with_fake(AY);
    let mut terminal = fake_in_a_shell(&lab);
    terminal.send("@say{before}\r");
    terminal.expect("● before");
    terminal.expect("? for shortcuts");
    terminal.until("an idle agent", |_| lab.is_in_state("idle"));
    // The notice of the launch covers the top row for its first seconds.
    let shown = |terminal: &Terminal| terminal.text().split_once('\n').unwrap_or_default().1.to_owned();
    let (page, modes) = (shown(&terminal), terminal.screen.undo());
    kill(parent_of(&lab, parent_of(&lab, lab.agent_pid())), Signal::TSTP);
    terminal.expect("Stopped");
    assert!(terminal.is_restored());
    terminal.send("fg\r");
    // A snapshot sets the last of the modes after it has painted the rows.
    terminal.until("the same modes", |terminal| (terminal.screen.undo() == modes).then_some(()));
    assert_eq!(shown(&terminal), page);
}

#[test]
fn keys_for_the_shell_never_reach_the_agent_of_a_frozen_client() {
    let lab = Lab::with_fake(AY);
    let mut terminal = fake_in_a_shell(&lab);
    kill(parent_of(&lab, parent_of(&lab, lab.agent_pid())), Signal::STOP);
    expect_written(&mut terminal, "Stopped");
    for number in 0..20 {
        terminal.send(format!("echo $((100 + {number}))!\r"));
        expect_written(&mut terminal, &format!("{}!", 100 + number));
    }
    terminal.send("fg\r");
    terminal.until("raw mode", |terminal| terminal.is_raw().then_some(()));
    terminal.send("@say{still here}\r");
    terminal.expect("● still here");
    assert_eq!(lab.prompts(), ["@say{still here}"]);
}

#[test]
fn a_terminal_that_the_holder_cannot_open_is_relayed_by_the_client() {
    let lab = Lab::with_fake(AY);
    let mut script = lab.command("sh");
    script.args(["-c", "ay claude < /dev/tty"]);
    let mut terminal = lab.terminal(script);
    terminal.expect("? for shortcuts");
    terminal.send("@ask{true} @say{relayed}\r");
    terminal.expect("● relayed");
    terminal.send("/exit\r");
    assert!(terminal.wait().success() && terminal.is_restored());
}

#[test]
fn with_its_terminal_closed_an_agent_finishes_its_turn_and_later_exits() {
    let mut lab = Lab::with_fake(AY);
    lab.set("AYE_DETACHED_IDLE", "100ms");
    let prompt = "@run{touch began; until [ -e go ]; do sleep 0.05; done} @ask{touch made}";
    let mut terminal = lab.terminal(lab.agent("claude", &[prompt]));
    terminal.until("the turn", |_| lab.path("project/began").exists().then_some(()));
    terminal.close();
    until("the holder to notice", || lab.events("detached").pop());
    lab.write("project/go", "");
    assert_eq!(until("the end", || lab.each("exited", "status").pop()), "0");
    assert!(lab.path("project/made").exists());
    until("every process to end", || lab.processes().is_empty().then_some(()));
}

#[test]
fn a_terminal_that_stalls_does_not_stop_the_agent_and_then_shows_the_latest_screen() {
    let lab = Lab::with_script(AY, "seq 1500000; echo the end; echo > ../written; read -r");
    let mut terminal = lab.terminal(lab.ay(&["claude"]));
    lab.line_in("written");
    terminal.expect("1499999\n1500000\nthe end");
}

#[test]
fn what_a_person_leaves_running_outlives_a_clean_exit() {
    let lab =
        Lab::with_script(AY, "setsid bash -c 'echo $$ > ../server; exec sleep 600' &> /dev/null & read -r");
    let mut terminal = lab.terminal(lab.ay(&["claude"]));
    let server = lab.line_in("server").parse().unwrap();
    terminal.send("\r");
    assert_eq!(terminal.wait().code(), Some(0));
    assert!(is_alive(server));
}

#[test]
fn the_keyboard_comes_back_after_another_program_has_borrowed_the_terminal() {
    let mut lab = Lab::with_fake(AY);
    lab.set(
        "BORROW",
        r#"modes=$(stty -g); stty sane; echo PIN?; read -r pin; echo "$pin" > ../pin; stty "$modes""#,
    );
    let mut script = lab.command("sh");
    script.args(["-c", "GPG_TTY=$(tty) exec ay claude"]);
    let mut terminal = lab.terminal(script);
    terminal.expect("? for shortcuts");
    terminal.send("@run{setsid -w sh -c \"$BORROW\" <$GPG_TTY >$GPG_TTY} @say{signed}\r");
    expect_written(&mut terminal, "PIN?");
    terminal.send("1234\r");
    terminal.expect("● signed");
    terminal.send("@say{still here}\r");
    terminal.expect("● still here");
    assert_eq!((lab.read("pin").as_str(), lab.prompts().len()), ("1234\n", 2));
}
