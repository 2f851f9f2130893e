//! The status bar and the panel.

use aye_testkit::{HOLD, Lab, Signal, Terminal, kill};

use super::{command, detach, fake_lab};

/// The bar is the last row, and no other.
#[track_caller]
fn expect_bar(terminal: &mut Terminal, text: &str) {
    terminal.until(text, |terminal| {
        let rows = terminal.screen.page().rows;
        (rows.iter().position(|row| row.text.contains(text)) == Some(rows.len() - 1)).then_some(())
    });
}

/// A loop whose agent is `script`, in raw mode, and never shows an input box.
fn scripted(script: &str) -> (Lab, Terminal) {
    let lab = Lab::with_script(crate::AY, &format!("stty raw -echo; echo \"size $(stty size)\"; {script}"));
    let mut terminal = lab.terminal(command(&lab, &["-l", "3", "task"]));
    terminal.expect("size 29 100");
    expect_bar(&mut terminal, "Ctrl+O settings");
    (lab, terminal)
}

#[test]
fn the_bar_follows_a_resize_and_goes_with_a_killed_client() {
    let (_lab, mut terminal) =
        scripted("trap 'stty size' WINCH; echo trapped; while :; do read -t 0.05; done");
    terminal.expect("trapped");
    terminal.resize(120, 40);
    terminal.expect("39 120");
    expect_bar(&mut terminal, "Ctrl+O settings");
    terminal.send("\x0f");
    terminal.expect("loop settings");
    kill(terminal.pid(), Signal::KILL);
    terminal.until("a clean terminal", |terminal| {
        let is_clean = terminal.screen.undo().is_empty() && !terminal.text().contains("Ctrl+O");
        (is_clean && terminal.text().contains("39 120")).then_some(())
    });
}

#[test]
fn behind_the_panel_the_agent_gets_answers_and_no_keys_and_loses_no_output() {
    let (lab, mut terminal) = scripted(
        r#"until [ -s ../go ]; do sleep 0.02; done; seq -f $'line %g\r' 100; printf '\e[6n'
        IFS= read -r -d R reply; echo "${reply#?}" > ../reply; head -c 2 > ../keys; echo > ../done; sleep 600"#,
    );
    terminal.send("\x1b[111;5ujk\x1b[<0;3;4M");
    terminal.expect("loop settings");
    lab.write("go", "1");
    terminal.until("the reply", |_| lab.path("keys").exists().then_some(()));
    assert_eq!(lab.read("reply"), "[29;1\n");
    terminal.send("q");
    terminal.expect("line 100");
    expect_bar(&mut terminal, "Ctrl+O settings");
    let all = terminal.screen.take_scrolled() + &terminal.text();
    assert!(all.contains(&(2..=100).map(|line| format!("line {line}\n")).collect::<String>()), "{all}");
    terminal.send("\x0f\x0fx");
    terminal.until("two keys", |_| lab.path("done").exists().then_some(()));
    assert_eq!(lab.read("keys"), "\x0fx");
}

#[test]
fn an_attached_terminal_changes_the_loop_and_is_left_clean() {
    let lab = fake_lab();
    detach(&lab, &["-l", "1", &format!("@run{{{HOLD}}}")]);
    let mut terminal = lab.terminal(lab.ay(&["attach", "a"]));
    expect_bar(&mut terminal, "round 1/1");
    terminal.send("\x0fj\rx\r");
    terminal.expect("is not a whole number");
    terminal.send("\x15+5\rq");
    expect_bar(&mut terminal, "round 1/6");
    terminal.send("\x1c");
    assert!(terminal.wait().success() && terminal.is_restored());
    assert!(!terminal.text().contains("round 1/6"));
}

#[test]
fn ctrl_z_takes_the_bar_away_and_fg_brings_it_back() {
    let lab =
        Lab::with_script(crate::AY, "stty raw -echo; echo ready; read -r -n 1; kill -STOP $$; sleep 600");
    let mut shell = lab.command("bash");
    shell.args(["--norc", "--noediting", "-i"]);
    let mut terminal = lab.terminal(shell);
    terminal.send("ay loop -l 3 task\r");
    terminal.expect("ready");
    expect_bar(&mut terminal, "Ctrl+O settings");
    terminal.send("z");
    terminal.expect("Stopped");
    assert!(terminal.screen.undo().is_empty() && !terminal.text().contains("Ctrl+O"));
    terminal.send("fg\r");
    expect_bar(&mut terminal, "Ctrl+O settings");
}

#[test]
fn a_loop_that_ends_takes_its_bar_along() {
    let lab = fake_lab();
    let mut terminal = lab.terminal(command(&lab, &["-l", "2", "--exit-on-done", "@say{hi}"]));
    assert!(terminal.wait().success() && terminal.is_restored());
    assert!(!(terminal.screen.take_scrolled() + &terminal.text()).contains(" · idle"));
}

#[test]
fn the_protection_line_is_repeated_over_a_full_screen_cli() {
    let lab = Lab::with_script(crate::AY, r"printf '\e[?1049h\e[Hunder\n\nready'; sleep 600");
    let mut terminal = lab.terminal(lab.ay(&["claude"]));
    terminal.until("the line", |it| {
        String::from_utf8_lossy(&it.raw).contains("Aye: the guard sees").then_some(())
    });
    terminal.expect("under");
}
