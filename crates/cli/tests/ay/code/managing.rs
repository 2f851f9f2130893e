//! The commands of the interface, and its first run.

use aye_testkit::strict::{KEY, say};
use aye_testkit::{Terminal, assert_has};

use super::{Desk, ask, at_rest, edit, read, write};

#[track_caller]
fn turn(terminal: &mut Terminal, line: &str, answer: &str) {
    ask(terminal, line, answer);
    at_rest(terminal, answer);
}

#[test]
fn a_conversation_is_compacted_cleared_and_resumed() {
    let desk = Desk::new("anthropic");
    desk.model.script(["first reply", "second reply", "third reply", "fourth reply"].map(say));
    let mut terminal = desk.open(&[], 100, 80);
    turn(&mut terminal, "the old prompt", "first reply");
    turn(&mut terminal, "/compact", "ompacted");
    turn(&mut terminal, "after", "second reply");
    assert_has(&desk.model.last_request(), &["the summary"]);

    turn(&mut terminal, "/clear", "A new conversation");
    turn(&mut terminal, "elsewhere", "third reply");
    assert!(!desk.model.last_request().contains("second reply"));
    ask(&mut terminal, "/resume", "Resume a conversation");
    terminal.send("old\r");
    at_rest(&mut terminal, "Resumed.");
    turn(&mut terminal, "back", "fourth reply");
    assert_has(&desk.model.last_request(), &["second reply"]);
    terminal.send("\x04");
    assert!(terminal.wait().success() && terminal.is_restored());

    let mut terminal = desk.open(&["--continue"], 100, 80);
    at_rest(&mut terminal, "fourth reply");
    terminal.send("\x1b[A\x1b[A");
    terminal.expect("❯ /resume");
}

#[test]
fn rewind_asks_before_it_overwrites_a_later_edit() {
    let desk = Desk::new("anthropic");
    desk.lab.write("project/kept", "old");
    desk.model.script([
        say("before"),
        read("kept"),
        edit("kept", "old", "new"),
        write("made", "x"),
        say("changed"),
    ]);
    let mut terminal = desk.open(&["--mode=auto"], 100, 80);
    turn(&mut terminal, "one", "before");
    turn(&mut terminal, "two", "changed");
    desk.lab.write("project/kept", "mine");
    ask(&mut terminal, "/rewind", "which prompt?");
    terminal.send("\r");
    terminal.expect("kept (has other edits)");
    terminal.send("\r");
    terminal.expect("Overwrite them");
    terminal.send("\r");
    at_rest(&mut terminal, "Rewound the conversation and 1 file");
    assert!(desk.lab.read("project/kept") == "mine" && !desk.lab.path("project/made").exists());
    terminal.send(" again\r");
    at_rest(&mut terminal, "● ok");
    let request = desk.model.last_request();
    assert!(request.contains("two again") && !request.contains("\"changed\""));
}

#[test]
fn every_report_answers_and_an_unknown_command_reaches_no_model() {
    let desk = Desk::new("anthropic");
    desk.lab
        .write("project/.claude/skills/greet/SKILL.md", "---\ndescription: Greets\n---\nGreet $ARGUMENTS");
    desk.lab.write("project/AGENTS.md", "notes");
    desk.lab.commit();
    desk.lab.write("project/AGENTS.md", "other notes");
    let mut terminal = desk.open(&[], 120, 100);
    terminal.send("/gree");
    terminal.expect("Greets");
    terminal.send("\tthe sea\r");
    at_rest(&mut terminal, "● ok");
    assert_has(&desk.model.last_request(), &["Greet the sea"]);
    for (command, answer) in [
        ("/help", "As in readline"),
        ("/context", "System prompt"),
        ("/cost", "from the cache"),
        ("/usage", "claude-"),
        ("/status", "anthropic"),
        ("/doctor", "answers"),
        ("/config", "code.toml"),
        ("/memory", "AGENTS.md"),
        ("/skills", "greet"),
        ("/agents", "verification"),
        ("/mcp", "MCP"),
        ("/permissions", "rule"),
        ("/diff", "other notes"),
        ("/btw why", "the summary"),
        ("/export out.md", "Saved in"),
        ("/routing fastest", "routes by fastest"),
        ("/model other-model", "Now using other-model"),
        ("/nothing", "Unknown command"),
    ] {
        terminal.send("\x0c");
        terminal.until("a clear screen", |it| it.text().trim_start().starts_with('─').then_some(()));
        turn(&mut terminal, command, answer);
    }
    assert_eq!(desk.model.requests().len(), 1);
    assert_has(&desk.lab.read("project/out.md"), &["the sea"]);
}

#[test]
fn the_first_run_leads_to_a_key_which_is_never_shown() {
    let mut desk = Desk::new("anthropic");
    desk.lab.env.remove("ANTHROPIC_API_KEY");
    desk.lab.set("OLLAMA_BASE_URL", "http://127.0.0.1:1");
    let mut terminal = desk.lab.terminal(desk.lab.ay(&["code"]));
    terminal.expect("8. a Claude plan");
    terminal.send("8");
    terminal.expect("`ay claude`");
    ask(&mut terminal, "/provider anthropic", "Paste your");
    turn(&mut terminal, KEY, "Now using");
    turn(&mut terminal, "hello", "● ok");
    assert!(!String::from_utf8_lossy(&terminal.raw).contains(&KEY[8..]));
    assert_eq!(desk.sh("cd ~; grep -rl sk-test . | xargs stat -c '%a %n'"), "600 ./.aye/keys.json\n");
    assert_eq!(desk.lab.ok(&["code", "-p", "hello"]), "ok\n");
}

#[test]
fn the_first_run_finds_a_running_ollama() {
    let desk = Desk::new("ollama");
    let mut terminal = desk.lab.terminal(desk.lab.ay(&["code"]));
    at_rest(&mut terminal, "small on the Ollama");
    turn(&mut terminal, "hello", "● ok");
}

#[test]
fn another_name_of_a_command_outranks_a_skill_that_begins_with_it() {
    let desk = Desk::new("anthropic");
    let mut terminal = desk.open(&[], 100, 40);
    terminal.send("/new\r");
    at_rest(&mut terminal, "A new conversation");
    assert!(desk.model.requests().is_empty());
}

#[test]
fn the_last_mode_is_the_one_that_a_resume_finds() {
    let desk = Desk::new("anthropic");
    let mut terminal = desk.open(&["--mode=auto"], 100, 40);
    turn(&mut terminal, "hello", "● ok");
    terminal.send("\x1b[Z\x04");
    assert!(terminal.wait().success());
    let mut terminal = desk.open(&["--continue"], 100, 40);
    assert_has(&terminal.text(), &["PLAN ("]);
    ask(&mut terminal, "again", "❯ again");
    terminal.until("a second reply", |it| (it.text().matches("● ok").count() == 2).then_some(()));
}

#[test]
fn a_prompt_that_is_queued_behind_a_dialog_waits_for_it() {
    let desk = Desk::new("anthropic");
    desk.model.script([aye_testkit::strict::bash(aye_testkit::HOLD), say("first reply")]);
    let mut terminal = desk.open(&["--mode=auto"], 100, 40);
    ask(&mut terminal, "one", "Bash(");
    ask(&mut terminal, "/rewind", "↳ /rewind");
    ask(&mut terminal, "two", "↳ two");
    desk.lab.release();
    terminal.expect("which prompt?");
    terminal.send("\r");
    terminal.expect("What should go back?");
    assert_eq!(desk.model.requests().len(), 2);
}
