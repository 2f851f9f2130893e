//! A provider for Aye's own agent, which refuses what the real ones do: an unanswered call, a blank message,
//! or reasoning that was altered or that follows a changed history.
//!
//! Every reply reasons first. It also serves any page that a test gives it.

mod checks;
mod streams;

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

use crate::Lab;

pub const KEY: &str = "sk-test-0123456789abcdef";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Messages,
    Responses,
    Chat,
    Ollama,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    text: String,
    calls: Vec<(String, String)>,
    end: End,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum End {
    #[default]
    Well,
    AtTheLimit,
    /// The last events never come.
    Cut,
    Silent,
    Refused(u16, String, String),
}

pub fn say(text: &str) -> Step {
    Step { text: text.into(), ..Step::default() }
}

pub fn call(name: &str, arguments: Value) -> Step {
    Step::default().and(name, arguments)
}

pub fn bash(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

/// `headers` are whole lines.
pub fn refuse(status: u16, headers: &str, message: &str) -> Step {
    Step {
        end: End::Refused(status, headers.into(), json!({"error": {"message": message}}).to_string()),
        ..Step::default()
    }
}

impl Step {
    /// Arguments that are a string go as they are.
    pub fn and(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.into(), arguments.as_str().map_or(arguments.to_string(), Into::into)));
        self
    }

    pub fn cut(self) -> Self {
        Self { end: End::Cut, ..self }
    }

    pub fn falling_silent(self) -> Self {
        Self { end: End::Silent, ..self }
    }

    pub fn at_the_limit(self) -> Self {
        Self { end: End::AtTheLimit, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    /// In lower case.
    pub headers: String,
    pub body: Value,
}

#[derive(Default)]
pub struct State {
    /// Each is for the subagent whose prompt holds its name. The main agent's has the empty name.
    scripts: HashMap<String, VecDeque<Step>>,
    /// The answer to a request with no tools.
    pub aside: Step,
    pub pages: HashMap<String, (u16, String, String)>,
    pub seen: Vec<Seen>,
    /// Every reply has the same call ids, as with some local servers.
    pub repeats_ids: bool,
    /// Why each request that a real API would refuse was refused.
    pub refusals: Vec<String>,
}

pub struct Strict {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Strict {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { aside: say("the summary"), ..State::default() }));
        let own = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        own.page("/api/tags", 200, "", r#"{"models": [{"name": "small"}]}"#);
        let info = json!({"general.architecture": "x", "x.context_length": 16384});
        own.page(
            "/api/show",
            200,
            "",
            &json!({"capabilities": ["tools", "thinking"], "model_info": info}).to_string(),
        );
        own.page("/v1/models", 200, "", r#"{"data": [{"id": "served", "context_length": 200000}]}"#);
        own
    }

    /// Makes this `provider` the only one that the lab has.
    pub fn serve(&self, lab: &mut Lab, provider: &str) {
        lab.env.retain(|name, _| !name.ends_with("_API_KEY") && !name.ends_with("_BASE_URL"));
        let prefix = if provider == "compatible" { "OPENAI".into() } else { provider.to_uppercase() };
        let path = match provider {
            "anthropic" | "ollama" | "dario" => "".into(),
            "deepseek" => format!("/{provider}"),
            _ => "/v1".to_owned(),
        };
        lab.set(&format!("{prefix}_BASE_URL"), &format!("{}{path}", self.url));
        lab.env.extend((provider != "ollama").then(|| (format!("{prefix}_API_KEY"), KEY.into())));
        lab.env.remove("AYE_PROVIDER");
        lab.env.extend((provider == "openai").then(|| ("AYE_PROVIDER".into(), provider.into())));
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// With its steps used up, a conversation gets "ok".
    pub fn script(&self, steps: impl IntoIterator<Item = Step>) {
        self.script_for("", steps);
    }

    pub fn script_for(&self, subagent: &str, steps: impl IntoIterator<Item = Step>) {
        self.state().scripts.insert(subagent.into(), steps.into_iter().collect());
    }

    pub fn page(&self, path: &str, status: u16, headers: &str, body: &str) {
        self.state().pages.insert(path.into(), (status, headers.into(), body.into()));
    }

    /// The requests that offered tools.
    pub fn requests(&self) -> Vec<Value> {
        self.state().seen.iter().filter(|it| has_tools(&it.body)).map(|it| it.body.clone()).collect()
    }

    pub fn last_request(&self) -> String {
        self.requests().pop().unwrap_or_default().to_string()
    }
}

impl Drop for Strict {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(self.state().refusals, [""; 0]);
        }
    }
}

fn has_tools(body: &Value) -> bool {
    body["tools"][0].is_object() && body["tools"][0]["name"] != "web_search"
}

fn read_request(stream: &TcpStream) -> Option<Seen> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).ok()? > 2 {}
    let (path, headers) = (head.split(' ').nth(1)?.to_owned(), head.to_lowercase());
    let mut body =
        vec![
            0;
            headers.lines().find_map(|it| it.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0)
        ];
    reader.read_exact(&mut body).ok()?;
    Some(Seen { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

/// The status, the headers, the body, and whether the connection then stays open.
fn answer(seen: &Seen, state: &mut State) -> (u16, String, String, bool) {
    let formats = [
        ("/messages", Format::Messages),
        ("/responses", Format::Responses),
        ("/completions", Format::Chat),
        ("/api/chat", Format::Ollama),
    ];
    let Some((_, format)) = formats.into_iter().find(|(end, _)| seen.path.ends_with(end)) else {
        let (status, headers, body) = state
            .pages
            .get(seen.path.split('?').next().unwrap())
            .cloned()
            .unwrap_or((404, "".into(), "".into()));
        return (status, headers, body, false);
    };
    let seal = match checks::check(format, seen) {
        Ok(seal) => seal,
        Err(why) => {
            state.refusals.push(why.clone());
            return (400, String::new(), json!({"error": {"message": why}}).to_string(), false);
        }
    };
    let whole = seen.body.to_string();
    let is_meant = |name: &String| {
        name.is_empty() != whole.contains("You are a subagent") && whole.contains(name.as_str())
    };
    let step = match has_tools(&seen.body) {
        true => state
            .scripts
            .iter_mut()
            .find(|(name, _)| is_meant(name))
            .and_then(|(_, steps)| steps.pop_front())
            .unwrap_or(say("ok")),
        false => state.aside.clone(),
    };
    match &step.end {
        End::Refused(status, headers, body) => (*status, headers.clone(), body.clone(), false),
        end => (
            200,
            String::new(),
            streams::stream(
                format,
                &step,
                &seal,
                if state.repeats_ids { 0 } else { state.seen.len() },
                whole.len() / 4,
            ),
            *end == End::Silent,
        ),
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let seen = read_request(&stream)?;
    let (status, headers, body, stays_open) = {
        let state = &mut state.lock().unwrap();
        state.seen.push(seen.clone());
        answer(&seen, state)
    };
    stream
        .write_all(format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n{body}").as_bytes())
        .ok()?;
    stays_open.then(|| stream.read(&mut [0]).ok().map(drop))?
}
