//! `ay code`, on a provider that refuses what the real ones do.

mod acp;
mod context;
mod extensions;
mod fleet;
mod input;
mod interface;
mod managing;
mod permissions;
mod providers;
mod sessions;
mod tools;
mod web;

use aye_testkit::strict::{Step, Strict};
use aye_testkit::{Lab, Terminal};
use serde_json::{Value, json};

use crate::AY;

const PROVIDERS: [&str; 6] = ["anthropic", "openai", "compatible", "openrouter", "deepseek", "ollama"];

struct Desk {
    lab: Lab,
    model: Strict,
}

/// What a headless run printed.
struct Ran {
    status: i32,
    events: Vec<Value>,
    stderr: String,
}

impl Desk {
    fn new(provider: &str) -> Self {
        let (mut lab, model) = (Lab::new(AY), Strict::start());
        model.serve(&mut lab, provider);
        lab.set("DUCKDUCKGO_BASE_URL", &model.url);
        Self { lab, model }
    }

    fn run(&self, args: &[&str], steps: impl IntoIterator<Item = Step>) -> Ran {
        self.model.script(steps);
        let (status, stdout, stderr) =
            self.lab.call(&[&["code", "-p", "go", "--output-format=stream-json"], args].concat());
        Ran { status, events: stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect(), stderr }
    }

    /// Insists on success, and gives each result.
    #[track_caller]
    fn auto(&self, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
        let ran = self.run(&["--mode=auto"], steps);
        assert_eq!(ran.status, 0, "{} {:?}", ran.stderr, ran.results());
        ran.results()
    }

    /// The interface, at its input box.
    fn open(&self, args: &[&str], columns: u16, rows: u16) -> Terminal {
        let mut terminal = Terminal::run(self.lab.ay(&[&["code"], args].concat()), columns, rows);
        at_rest(&mut terminal, "$");
        terminal
    }

    fn configure(&self, text: &str) {
        self.lab.write("home/.aye/code.toml", text);
    }

    fn sh(&self, script: &str) -> String {
        let mut shell = self.lab.command("sh");
        shell.args(["-ec", script]);
        let (status, stdout, stderr) = self.lab.run(shell);
        assert_eq!(status, 0, "{stderr}");
        stdout
    }
}

impl Ran {
    fn all(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |it| it["type"] == kind)
    }

    /// In the order of their calls.
    fn results(&self) -> Vec<String> {
        let result = |call: &Value| self.all("tool_result").find(|it| it["id"] == call["id"]);
        self.all("tool_call").filter_map(result).map(|it| it["text"].as_str().unwrap().into()).collect()
    }

    fn notes(&self) -> String {
        self.all("note").map(|it| it["text"].as_str().unwrap()).collect()
    }

    fn end(&self) -> &Value {
        self.events.last().unwrap()
    }
}

fn read(path: &str) -> Step {
    aye_testkit::strict::call("Read", json!({"path": path}))
}

fn edit(path: &str, old: &str, new: &str) -> Step {
    aye_testkit::strict::call("Edit", json!({"path": path, "old_string": old, "new_string": new}))
}

fn write(path: &str, content: &str) -> Step {
    aye_testkit::strict::call("Write", json!({"path": path, "content": content}))
}

#[track_caller]
fn assert_each(results: &[String], parts: &[&str]) {
    assert!(
        results.len() == parts.len() && results.iter().zip(parts).all(|(text, part)| text.contains(part)),
        "{parts:#?} is not in {results:#?}"
    );
}

/// Waits until `text` shows, with the footer below it and no work under way.
#[track_caller]
fn at_rest(terminal: &mut Terminal, text: &str) {
    terminal.until(text, |it| {
        let (screen, is_spinner) = (it.text(), |c| ('\u{2801}'..='\u{28ff}').contains(&c));
        let has_footer = screen.trim_end().rsplit('\n').next()?.contains("% ");
        (screen.contains(text) && has_footer && !screen.contains(is_spinner) && !it.screen.is_mid_update())
            .then_some(())
    });
}

/// Pastes a line and sends it, and waits for `answer`.
#[track_caller]
fn ask(terminal: &mut Terminal, line: &str, answer: &str) {
    terminal.send(format!("\x1b[200~{line}\x1b[201~\r"));
    terminal.expect(answer);
}

fn node(lab: &Lab, script: &str) -> std::process::Command {
    let mut node = lab.command(std::env::var("AYE_TEST_CLIS").expect("run scripts/test") + "/node");
    node.arg(format!("{}/tests/ay/code/{script}", env!("CARGO_MANIFEST_DIR")));
    node
}
