//! A conversation in a terminal, from the first turn to the last.

use aye_testkit::strict::{bash, call, say};
use aye_testkit::{Terminal, assert_has};
use serde_json::json;

use super::{Desk, ask, at_rest, edit, read, write};

const REPLY: &str = "## Fixed\n\nThe sum was a **difference**, so `add(2, 3)` gave a wrong answer in 日本語 too 🙂.\n\n\
```python\ndef add(a, b):\n    return a + b  # was a - b\n```\n\n- one\n  1. nested\n\n| File | Tests |\n|-|-:|\n| calc.py | 1 |";

/// The screen from the first prompt on, without what depends on the clock or the scratch folder.
fn conversation(terminal: &Terminal) -> String {
    let text = terminal.text();
    let steady = regex_lite::Regex::new(r" for \d+s| +\S+ · \d+%.*").unwrap();
    steady.replace_all(text[text.find('❯').unwrap()..].trim_end(), "").into_owned() + "\n"
}

#[test]
fn a_turn_with_a_denied_and_an_approved_edit_looks_right_at_three_widths() {
    for columns in [40, 80, 160] {
        let desk = Desk::new("anthropic");
        desk.lab.write("project/calc.py", "def add(a, b):\n    return a - b\n");
        let todos = json!([{"content": "Fix the sum", "status": "completed"}, {"content": "Test it", "status": "in_progress"}]);
        desk.model.script([
            read("calc.py"),
            edit("calc.py", "a - b", "a * b"),
            edit("calc.py", "a - b", "a + b"),
            call("TodoWrite", json!({"todos": todos})),
            bash("seq 9"),
            say(REPLY),
        ]);
        let mut terminal = desk.open(&[], columns, 100);
        ask(&mut terminal, "fix the sum", "Esc to cancel");
        let mut screens = conversation(&terminal);
        terminal.send("4no product\r");
        terminal.until("the second edit", |it| it.text().split_once("a + b")?.1.find("Esc to cancel"));
        assert_has(&desk.lab.read("project/calc.py"), &["a - b"]);
        terminal.send("1");
        terminal.expect("Run it?");
        terminal.send("1");
        at_rest(&mut terminal, "Tests");
        assert_has(&desk.lab.read("project/calc.py"), &["a + b"]);
        assert_has(&desk.model.last_request(), &["no product"]);

        screens += &format!("\n=====\n\n{}", conversation(&terminal));
        let path = format!("{}/tests/ay/code/screens/{columns}.txt", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("AYE_TEST_ACCEPT").is_some() {
            std::fs::write(&path, &screens).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == screens,
            "AYE_TEST_ACCEPT=1 accepts this:\n{screens}"
        );
    }
}

#[test]
fn always_holds_for_that_command_and_a_plain_no_ends_the_turn() {
    let desk = Desk::new("anthropic");
    desk.model.script([bash("touch a"), bash("touch a"), bash("mkdir b"), say("never said")]);
    let mut terminal = desk.open(&[], 100, 50);
    ask(&mut terminal, "go", "Esc to cancel");
    terminal.send("2");
    terminal.until("the other command", |it| it.text().split_once("mkdir b")?.1.find("Esc to cancel"));
    terminal.send("\x1b");
    at_rest(&mut terminal, "Bash(mkdir b)");
    assert!(desk.lab.path("project/a").exists() && !desk.lab.path("project/b").exists());
    assert_eq!(desk.model.requests().len(), 3);
}

#[test]
fn plan_mode_changes_nothing_until_its_plan_is_accepted() {
    let desk = Desk::new("openai");
    desk.model.script([
        write("early", "x"),
        call("ExitPlanMode", json!({"plan": "1. Write the file"})),
        write("late", "x"),
        say("carried out"),
    ]);
    let mut terminal = desk.open(&[], 100, 50);
    for mode in ["AUTO (", "PLAN ("] {
        terminal.send("\x1b[Z");
        terminal.expect(mode);
    }
    ask(&mut terminal, "plan it", "Esc to cancel");
    let name = regex_lite::Regex::new(r"(?s)Write the file.*saved as [a-z]+-[a-z]+\.md").unwrap();
    assert!(name.is_match(&terminal.text()), "{}", terminal.text());
    terminal.send("2");
    at_rest(&mut terminal, "carried out");
    assert_has(&terminal.text(), &["AUTO ("]);
    assert!(!desk.lab.path("project/early").exists() && desk.lab.path("project/late").exists());
}

#[test]
fn a_question_takes_one_choice_or_several() {
    let desk = Desk::new("anthropic");
    let question = |text: &str, several: bool| {
        call(
            "AskUserQuestion",
            json!({"question": text, "options": [{"label": "red"}, {"label": "green"}, {"label": "blue"}], "multiSelect": several}),
        )
    };
    desk.model.script([question("Which one?", false), question("Which ones?", true), say("noted")]);
    let mut terminal = desk.open(&[], 100, 50);
    ask(&mut terminal, "go", "3. blue");
    terminal.send("\x1b[B\r");
    terminal.expect("[ ] blue");
    terminal.send(" 34");
    at_rest(&mut terminal, "noted");
    assert_has(&terminal.text(), &["green", "red, blue"]);
}

#[test]
fn escape_ends_a_stream_or_a_command_and_leaves_a_history_that_is_accepted() {
    for provider in ["anthropic", "openai", "compatible"] {
        let desk = Desk::new(provider);
        desk.model.script([
            say("half a reply").falling_silent(),
            bash("echo $$ > pid; exec sleep 600").and("Bash", json!({"command": "touch second"})),
            say("going on"),
        ]);
        let mut terminal = desk.open(&["--mode=auto"], 100, 60);
        ask(&mut terminal, "one", "half a");
        terminal.send("\x1b");
        at_rest(&mut terminal, "Interrupted");
        ask(&mut terminal, "two", "sleep 600");
        let pid = desk.lab.line_in("project/pid").parse().unwrap();
        ask(&mut terminal, "queued", "↳ queued");
        terminal.send("\x1b");
        at_rest(&mut terminal, "❯ queued");
        terminal.until("the command to end", |_| (!desk.lab.processes().contains(&pid)).then_some(()));
        terminal.send("\r");
        at_rest(&mut terminal, "going on");
        assert!(!desk.lab.path("project/second").exists());
    }
}

#[test]
fn what_is_typed_during_a_turn_reaches_the_model_after_the_running_call() {
    let desk = Desk::new("anthropic");
    desk.model.script([bash(aye_testkit::HOLD), say("both done")]);
    let mut terminal = desk.open(&["--mode=auto"], 100, 50);
    ask(&mut terminal, "one", "Bash(");
    ask(&mut terminal, "and this", "↳ and this");
    desk.lab.release();
    at_rest(&mut terminal, "both done");
    assert_has(&desk.model.last_request(), &["and this"]);
}

#[test]
fn a_resize_leaves_one_input_box_and_the_whole_conversation() {
    let desk = Desk::new("anthropic");
    desk.model.script([say("first reply")]);
    let mut terminal = desk.open(&[], 120, 50);
    ask(&mut terminal, "one", "first reply");
    at_rest(&mut terminal, "first reply");
    terminal.send("a draft");
    at_rest(&mut terminal, "❯ a draft");
    let mut scrolled = String::new();
    for columns in [50, 160, 40, 80] {
        terminal.resize(columns, 50);
        terminal.until("two rules of the new width", |it| {
            let text = it.text();
            let rules = text.lines().filter(|it| it.contains('─')).map(|it| it.trim_end().chars().count());
            (rules.eq([usize::from(columns) - 1; 2]) && text.contains("$0.") && !it.screen.is_mid_update())
                .then_some(())
        });
        scrolled += &terminal.screen.take_scrolled();
        let all = scrolled.clone() + &terminal.text();
        assert_eq!(["a draft", "first reply", "NORMAL"].map(|it| all.matches(it).count()), [1; 3], "{all}");
    }
}

#[test]
fn escape_codes_from_a_model_or_a_tool_stay_text() {
    let desk = Desk::new("anthropic");
    let codes = "\x1b]0;owned\x07\x1b[2J\x1b]52;c;eA==\x07\u{9b}31m";
    desk.lab.write("project/codes", codes);
    desk.model.script([
        bash("cat codes"),
        bash(&format!("echo '{codes}'")),
        write("b", codes),
        say(&format!("{codes} &#27;[2J `{codes}` end")),
    ]);
    let mut terminal = desk.open(&["--mode=auto"], 100, 60);
    ask(&mut terminal, "go", " end");
    at_rest(&mut terminal, "❯ go");
    terminal.send("\x0f");
    terminal.expect("Showing everything");
    let raw = String::from_utf8_lossy(&terminal.raw);
    assert!(!["\x1b]0;owned", "\x1b]52", "\u{9b}"].iter().any(|it| raw.contains(it)));
}

#[test]
fn the_terminal_is_restored_after_a_panic_a_signal_and_an_exit() {
    for (how, status) in [("/panic here", 101), ("/panic there", 1), ("TERM", 143), ("/exit", 0)] {
        let desk = Desk::new("anthropic");
        // With no holder, which would tidy up for it.
        let mut terminal = Terminal::run(desk.lab.ay(&["code-here"]), 100, 30);
        at_rest(&mut terminal, "$");
        match how {
            "TERM" => drop(desk.sh(&format!("kill {}", terminal.pid()))),
            _ => terminal.send(format!("{how}\r")),
        }
        assert_eq!(terminal.wait().code(), Some(status), "{}", terminal.text());
        assert!(terminal.is_restored(), "{how}");
        assert_eq!(terminal.text().contains("asked to"), how.contains("panic"));
    }
}

#[test]
fn typing_at_a_question_is_never_a_yes() {
    let desk = Desk::new("anthropic");
    desk.model.script([bash("touch a"), bash("touch b")]);
    let mut terminal = desk.open(&[], 100, 50);
    ask(&mut terminal, "go", "Esc to cancel");
    terminal.send("no\r");
    at_rest(&mut terminal, "You said no.");
    ask(&mut terminal, "again", "Esc to cancel");
    terminal.send("you forgot 1 thing");
    terminal.until("the question to return", |it| {
        let was_drafted = String::from_utf8_lossy(&it.raw).contains("you forgot 1 thing");
        (was_drafted && !it.screen.is_mid_update() && it.text().contains("Esc to cancel")).then_some(())
    });
    terminal.send("3");
    at_rest(&mut terminal, "❯ you forgot 1 thing");
    assert!(!desk.lab.path("project/a").exists() && !desk.lab.path("project/b").exists());
}

#[test]
fn a_question_that_is_taller_than_the_window_can_be_read_above_it() {
    let desk = Desk::new("anthropic");
    let question: String = (0..30).map(|it| format!("point {it}.\n")).collect();
    desk.model.script([call(
        "AskUserQuestion",
        json!({"question": question, "options": [{"label": "red"}, {"label": "blue"}]}),
    )]);
    let mut terminal = desk.open(&[], 80, 12);
    ask(&mut terminal, "go", "All of it is above");
    assert_has(&(terminal.screen.take_scrolled() + &terminal.text()), &["point 0.\n", "point 29."]);
}

#[test]
fn a_light_background_gets_its_own_colours_and_its_answer_is_not_typed() {
    for end in ["\x07", "\x1b\\"] {
        let desk = Desk::new("anthropic");
        let mut terminal = desk.open(&[], 100, 30);
        terminal.send(format!("he\x1b]11;rgb:ffff/FFFF/eeee{end}llo\r"));
        at_rest(&mut terminal, "● ok");
        assert_has(&String::from_utf8_lossy(&terminal.raw), &["48;5;254m❯ hello "]);
    }
}

#[test]
fn a_hint_to_press_again_goes_when_that_no_longer_counts() {
    let desk = Desk::new("anthropic");
    let mut terminal = desk.open(&[], 100, 30);
    terminal.send("\x03");
    terminal.until("the hint", |it| String::from_utf8_lossy(&it.raw).find("again to exit"));
    at_rest(&mut terminal, "NORMAL");
}
