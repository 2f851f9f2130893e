//! Looks like Claude Code, and does what its prompt says:
//!
//! - `@say{text}` replies, and `@run{command}` runs a shell command on its own terminal.
//! - `@ask{command}` asks permission first, and `@menu{}` opens a menu that no rule knows.
//! - `@gated{command}` runs the hook before a tool first, and logs a refusal.
//! - `@fail{text}` ends the turn in that error, the first time that any fake agent of the lab meets it.
//! - `@trip{file}` ends it in the error that the file holds, if there is one, and removes the file.
//! - `@stall{seconds}` reads and draws nothing for that long after Enter.
//!
//! With `-p` it answers stdin once, in Claude Code's JSON. With `FAKE_REPORTS` it reports its turns.
//! `FAKE_START` is a shell command to run before it draws. It writes what happens to `FAKE_LOG`, and a key that
//! had no purpose as `stray`. With `FAKE_SESSIONS`, a folder, it resumes only a conversation that had a prompt.

use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Command;

use aye_testkit::script::directives;
use rustix::termios::{OptionalActions, QueueSelector, tcflush, tcgetattr, tcsetattr};
use serde_json::{Value, json};

const MODES_ON: &str = "\x1b[?1049h\x1b[?2004h\x1b[?1000h\x1b[?1006h\x1b[>1u\x1b[?25l";
const MODES_OFF: &str = "\x1b[?25h\x1b[<u\x1b[?1006l\x1b[?1000l\x1b[?2004l\x1b[?1049l";
const RULE: &str = "────────────────────────────────────────";

const DASHES: &str = "╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌";

#[derive(Debug)]
enum Key {
    Text(Vec<u8>),
    Enter,
    Down,
    Control(u8),
    Sequence(#[expect(dead_code, reason = "it is logged")] String),
}

fn log(mut entry: Value) {
    entry["at"] = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64().into();
    let mut file =
        std::fs::File::options().append(true).create(true).open(std::env::var("FAKE_LOG").unwrap()).unwrap();
    file.write_all(format!("{entry}\n").as_bytes()).unwrap();
}

fn stray(key: &str, place: &str) {
    log(json!({"event": "stray", "key": key, "place": place}));
}

fn value_of(flag: &str) -> Option<String> {
    std::env::args().skip_while(|arg| arg != flag).nth(1)
}

fn session_file(flag: &str) -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("FAKE_SESSIONS")?).join(value_of(flag)?))
}

/// One write, since half a frame can look like another state.
fn show(text: &str) {
    let mut terminal = std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned().unwrap());
    terminal.write_all(text.replace('\n', "\r\n").as_bytes()).unwrap();
}

fn shell(command: &str) {
    Command::new("bash").args(["-c", command]).status().unwrap();
}

fn passes_the_hook(command: &str) -> bool {
    let file = value_of("--settings").unwrap();
    let settings: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let told = json!({"tool_name": "Bash", "tool_input": {"command": command}}).to_string();
    let output =
        Command::new("sh").args(["-c", &format!("printf %s \"$0\" | {hook}"), &told]).output().unwrap();
    let is_blocked = output.status.code() == Some(2) && !output.stderr.is_empty();
    if is_blocked {
        log(json!({"event": "blocked", "why": String::from_utf8_lossy(&output.stderr)}));
    }
    !is_blocked
}

fn read_until(mut is_end: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    while !is_end(&bytes) {
        bytes.push(0);
        let last = bytes.len() - 1;
        std::io::stdin().read_exact(&mut bytes[last..]).unwrap();
    }
    bytes
}

fn key() -> Key {
    match read_until(|bytes| bytes.len() == 1)[0] {
        b'\r' => Key::Enter,
        0x1b => match &read_until(|bytes| bytes.len() > 1 && bytes.last() >= Some(&b'@'))[..] {
            b"[B" => Key::Down,
            b"[200~" => Key::Text(
                read_until(|bytes| bytes.ends_with(b"\x1b[201~")).strip_suffix(b"\x1b[201~").unwrap().into(),
            ),
            other => Key::Sequence(String::from_utf8_lossy(other).into()),
        },
        control @ ..0x20 => Key::Control(control),
        byte => Key::Text(vec![byte]),
    }
}

fn report(state: &str) {
    if std::env::var_os("FAKE_REPORTS").is_some() {
        show(&format!("\x1b]7501;state={state}\x07"));
    }
}

fn log_prompt(prompt: &str) {
    log(json!({"event": "prompt", "text": prompt}));
    session_file("--session-id").into_iter().for_each(|file| std::fs::write(file, "").unwrap());
}

/// The error that this directive ends the turn in.
fn failure(verb: &str, argument: &str) -> Option<String> {
    let is_new = || {
        let logged = std::fs::read_to_string(std::env::var("FAKE_LOG").unwrap()).unwrap();
        !logged.contains(&format!("\"error\":{}", json!(argument)))
    };
    let error = match verb {
        "fail" if is_new() => argument.to_owned(),
        "trip" => {
            std::fs::read_to_string(argument).ok().filter(|_| std::fs::remove_file(argument).is_ok())?
        }
        _ => return None,
    };
    log(json!({"event": "failed", "error": error}));
    Some(error)
}

fn headless() {
    let (prompt, mut reply) = (std::io::read_to_string(std::io::stdin()).unwrap(), "ok");
    log_prompt(&prompt);
    for (verb, argument) in directives(&prompt) {
        if let Some(error) = failure(verb, argument) {
            return println!("{}", json!({"type": "result", "is_error": true, "result": error}));
        }
        match verb {
            "say" => reply = argument,
            "run" => shell(argument),
            "gated" if passes_the_hook(argument) => shell(argument),
            _ => {}
        }
    }
    log(json!({"event": "finished"}));
    println!("{}", json!({"type": "assistant", "message": {"content": [{"text": reply}]}}));
    println!(
        "{}",
        json!({"type": "result", "is_error": false, "total_cost_usd": 0.25, "usage": {"input_tokens": 1000}})
    );
}

#[derive(Default)]
struct Agent {
    conversation: String,
}

impl Agent {
    fn draw(&self, draft: &str, footer: &str) {
        let draft = aye_proto::text::ending(&aye_proto::text::one_line(draft), 15);
        show(&format!("\x1b[2J\x1b[H{}\n{RULE}\n❯ {draft}\x1b7\n{RULE}\n  {footer}\x1b8", self.conversation));
    }

    /// Returns the option that was chosen.
    fn menu(&self, title: &str, options: [&'static str; 2]) -> &'static str {
        // Like the real CLI, it takes no key that came before the menu.
        if rustix::io::ioctl_fionread(std::io::stdin()).is_ok_and(|count| count > 0) {
            stray("one that came early", title);
        }
        tcflush(std::io::stdin(), QueueSelector::IFlush).unwrap();
        let mut selected = 0;
        loop {
            let row = |index: usize| {
                format!(" {} {}. {}", if index == selected { '❯' } else { ' ' }, index + 1, options[index])
            };
            show(&format!(
                "\x1b[2J\x1b[H{}\n{RULE}\n {title}\n{}\n{}\n\n esc to cancel",
                self.conversation,
                row(0),
                row(1)
            ));
            match key() {
                Key::Down => selected = 1,
                Key::Enter => {
                    log(json!({"event": "chose", "title": title, "option": options[selected]}));
                    return options[selected];
                }
                other => stray(&format!("{other:?}"), title),
            }
        }
    }

    /// Returns the state that it ends in.
    fn turn(&mut self, prompt: &str) -> &'static str {
        log_prompt(prompt);
        for (_, seconds) in directives(prompt).into_iter().filter(|(verb, _)| *verb == "stall") {
            std::thread::sleep(std::time::Duration::from_secs_f64(seconds.parse().unwrap()));
        }
        report("working");
        self.conversation =
            format!("❯ {}\n", aye_proto::text::ending(&aye_proto::text::one_line(prompt), 15));
        let mut reply = "ok";
        for (verb, argument) in directives(prompt) {
            let asks = || {
                self.menu(
                    &format!("Bash command\n{DASHES}\n {argument}\n{DASHES}\n Do you want to proceed?"),
                    ["Yes", "No"],
                )
            };
            let runs = verb == "run" || verb == "ask" && asks() == "Yes";
            if let Some(error) = failure(verb, argument) {
                self.conversation += &format!("  ⎿  {error}\n");
                return "error";
            }
            if verb == "menu" {
                self.menu("Which way?", ["Left", "Right"]);
            }
            self.draw("", "esc to interrupt");
            if runs || verb == "gated" && passes_the_hook(argument) {
                shell(argument);
            } else if verb == "say" {
                reply = argument;
            }
        }
        self.conversation += &format!("\n● {}\n", reply.replace("\\n", "\n  "));
        log(json!({"event": "finished"}));
        "done"
    }
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args.iter().any(|arg| arg == "--version") {
        return println!("2.1.358 (Claude Code)");
    }
    let env: serde_json::Map<_, _> = std::env::vars().map(|(name, value)| (name, value.into())).collect();
    log(json!({"event": "start", "args": args, "env": env, "cwd": std::env::current_dir().unwrap()}));
    shell(&std::env::var("FAKE_START").unwrap_or_default());

    if args.iter().any(|arg| arg == "-p") {
        return headless();
    }
    if session_file("--resume").is_some_and(|file| !file.exists()) {
        eprintln!("No conversation found with that session ID");
        std::process::exit(1);
    }
    let cooked = tcgetattr(std::io::stdin()).unwrap();
    let mut raw = cooked.clone();
    raw.make_raw();
    let switch = |modes, escapes| {
        tcsetattr(std::io::stdin(), OptionalActions::Now, modes).unwrap();
        show(escapes);
    };
    switch(&raw, MODES_ON);
    let (mut agent, mut draft, mut ended) = (Agent::default(), Vec::new(), None);
    loop {
        agent.draw(&String::from_utf8_lossy(&draft[draft.len().saturating_sub(200)..]), "? for shortcuts");
        if let Some(state) = ended.take() {
            log(json!({"event": "ended"}));
            report(state);
        }
        match key() {
            Key::Text(text) => draft.extend(text),
            Key::Enter if draft == b"/exit" => return switch(&cooked, MODES_OFF),
            Key::Enter if !draft.is_empty() => {
                ended = Some(agent.turn(&String::from_utf8(std::mem::take(&mut draft)).unwrap()))
            }
            Key::Control(0x1a) => {
                switch(&cooked, MODES_OFF);
                rustix::process::kill_current_process_group(rustix::process::Signal::TSTP).unwrap();
                switch(&raw, MODES_ON);
            }
            other => stray(&format!("{other:?}"), "the input box"),
        }
    }
}
