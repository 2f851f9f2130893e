//! Terminals that come and go.

use aye_screen::Cursor;
use aye_testkit::{Lab, Terminal, until};

use crate::AY;

fn attach(lab: &Lab, args: &[&str], columns: u16, rows: u16) -> Terminal {
    Terminal::run(lab.ay(&[&["attach", "a"], args].concat()), columns, rows)
}

#[test]
fn attach_repaints_the_exact_screen_and_each_form_of_the_detach_key_gives_the_terminal_back() {
    let paint = r"stty raw -echo; printf '\e[?1049h\e[>1u\e[?2004h\e[?1000h\e[3;5H\e[1;38;5;99m検証\e[m ok\e[9;2H'; cat > keys";
    let lab = Lab::with_script(AY, paint);
    let mut first = lab.terminal(lab.ay(&["claude", "--name", "a"]));
    first.until("the cursor", |it| (it.screen.page().cursor.row == 8).then_some(()));
    for key in ["\x1c", "\x1b[92;5u", "\x1b[92;133:1u", "\x1b[27;5;92~"] {
        let mut second = attach(&lab, &[], 100, 30);
        second.until("the cursor", |it| {
            (it.screen.page().cursor == Cursor { row: 8, column: 1 }).then_some(())
        });
        // The first terminal shows the line about protection for a while.
        first.until("the same screen", |it| (it.screen.snapshot() == second.screen.snapshot()).then_some(()));
        second.send(format!("x{key}"));
        assert!(second.wait().success() && second.is_restored(), "{key:?}");
    }
    until("the other keys alone", || (lab.read("project/keys") == "xxxx").then_some(()));
}

#[test]
fn the_agent_fits_the_smallest_terminal_that_can_type_and_a_watcher_changes_nothing() {
    let lab = Lab::with_script(AY, r#"while read -r word; do echo "$word: $(stty size)"; done"#);
    lab.detach("claude", "a", &[]);
    let mut large = attach(&lab, &[], 200, 50);
    large.send("alone\r");
    large.expect("alone: 50 200");
    let mut watcher = attach(&lab, &["--read-only"], 90, 40);
    watcher.expect("alone: 50 200");
    watcher.send("unheard\r\x03\x1c");
    assert!(watcher.wait().success());

    let mut small = attach(&lab, &[], 80, 24);
    small.expect("alone");
    small.send("both\r");
    large.expect("both: 24 80");
    small.send("\x1c");
    small.wait();
    large.send("again\r");
    large.expect("again: 50 200");
    assert!(!large.text().contains("unheard"));
    lab.ok(&["stop", "a"]);
    large.expect("a has ended");
}

#[test]
fn a_stalled_client_does_not_hold_the_agent_up_and_then_gets_the_present_screen() {
    let flood = "echo ready; read -r; yes 'a line of output' | head -c 12000000; echo; echo the end; touch done; read -r";
    let lab = Lab::with_script(AY, flood);
    lab.detach("claude", "a", &[]);
    let mut stalled = attach(&lab, &[], 100, 30);
    stalled.expect("ready");
    stalled.send("\r");
    lab.await_file("project/done");
    stalled.expect("the end");
    assert!(stalled.raw.len() < 12_000_000);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_holder_gives_back_the_memory_that_resizes_took() {
    let lab = Lab::with_fake(AY);
    lab.idle("claude", "a", &[]);
    let status = format!("/proc/{}/status", lab.pid_of("a", "holder_pid"));
    let kibibytes = || -> u64 {
        let status = lab.read(&status);
        status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let before = kibibytes();
    // The last of them changes only the height.
    for (columns, rows) in (400..410).map(|columns| (columns, 420 - columns)).chain([(409, 12)]) {
        let mut terminal = Terminal::run(lab.ay(&["attach", "a"]), columns, rows);
        terminal.expect("? for shortcuts");
        terminal.close();
    }
    until("the memory", || (kibibytes() < before + 2048).then_some(()));
}
