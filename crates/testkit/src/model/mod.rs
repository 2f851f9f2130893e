//! A scripted model on loopback, so that real agent CLIs run with no key and no network.
//!
//! The newest prompt is the script:
//!
//! - `@say{text}` replies with text, and `@run{command}` calls the CLI's own shell tool.
//! - `@rows{N}` replies with N numbered rows, which the prompt itself does not hold.
//! - `@drip{}` streams a line every 10 ms, for a minute.
//! - `@tool{Name json}` calls any tool that the CLI offers, and `@patch{text}` Codex's tool for edits.
//! - `@fail{kind}` refuses the request, as for `credits`, `auth`, `overloaded`, `context` or `limit`.
//! - `@fail{kind seconds}` refuses every request to the API that first meets it, for that long.
//!
//! A prompt with no directive gets "ok".

mod apis;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use aye_proto::text::one_line;
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::script::directives;
use apis::Api;

const SHELL_TOOLS: [&str; 6] =
    ["Bash", "bash", "exec_command", "shell_command", "shell", "run_shell_command"];

const DRIP: &str = "A dripping line";

/// One request of the main conversation, whichever API carried it.
#[derive(Clone, Debug)]
pub struct Request {
    /// Every text from the user's side, oldest first. CLIs add notes of their own.
    pub said: Vec<String>,
    /// How many tool results follow the newest prompt.
    pub results: usize,
    /// The whole request.
    pub body: String,
    pub is_refused: bool,
    pub at: Instant,
    /// The texts of the newest turn.
    pub newest: Vec<String>,
}

pub struct Model {
    pub url: String,
    requests: Log,
}

type Log = Arc<Mutex<Served>>;

#[derive(Default)]
struct Served {
    requests: Vec<Request>,
    /// For each `@fail` with seconds: its API, its kind, and the second at which it ends.
    outages: HashMap<String, (Api, String, u64)>,
    limited_until: u64,
}

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

impl Served {
    /// The kind of refusal that this request gets, and when that ends.
    fn refusal(&mut self, api: Api, script: &[(&str, &str)]) -> Option<(String, Option<u64>)> {
        if now() < self.limited_until {
            return Some(("limit".into(), Some(self.limited_until)));
        }
        for (_, argument) in script.iter().filter(|(verb, _)| *verb == "fail") {
            let Some((kind, seconds)) = argument.split_once(' ') else {
                return Some((argument.to_string(), None));
            };
            self.outages.entry(argument.to_string()).or_insert((
                api,
                kind.into(),
                now() + seconds.parse::<u64>().unwrap(),
            ));
        }
        let outage = self.outages.values().find(|(other, _, until)| *other == api && now() < *until);
        outage.map(|(_, kind, until)| (kind.clone(), Some(*until)))
    }
}

enum Item {
    User(String),
    Assistant,
    Result,
}

enum Step {
    Say(String),
    Call(String, Value),
}

impl Model {
    /// It serves until the test's process ends.
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let model =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Log::default() };
        let app = Router::new()
            .fallback(serve)
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&model.requests));
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), app).await
            })
        });
        model
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().requests.clone()
    }

    /// Forgets them too, so that a long run does not fill the memory.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap().requests)
    }

    /// Refuses every request for that long, as at a usage limit.
    pub fn limit(&self, seconds: u64) {
        self.requests.lock().unwrap().limited_until = now() + seconds;
    }

    /// How many turns began with `prompt`, give or take white space, and not marked as pasted.
    pub fn turns_with(&self, prompt: &str) -> usize {
        let prompt = one_line(prompt);
        let is_it =
            |text: &String| one_line(text).matches(&prompt).count() == 1 && !text.contains("<pasted_content");
        self.requests()
            .iter()
            .filter(|request| request.results == 0 && request.newest.iter().any(is_it))
            .count()
    }
}

async fn serve(State(log): State<Log>, method: Method, uri: Uri, body: Bytes) -> Response {
    let json = |status: StatusCode, body: Value| {
        (status, [(header::CONTENT_TYPE, "application/json")], body.to_string()).into_response()
    };
    let path = uri.path();
    if path.ends_with("/models") {
        return json(
            StatusCode::OK,
            json!({"object": "list", "data": [{"id": "mock", "object": "model"}], "models": []}),
        );
    }
    if path.ends_with("count_tokens") || path.ends_with("countTokens") {
        return json(StatusCode::OK, json!({"input_tokens": 1000, "totalTokens": 1000}));
    }
    let (Some(api), Ok(body)) = (Api::at(path), serde_json::from_slice::<Value>(&body)) else {
        return json(
            if method == Method::HEAD { StatusCode::OK } else { StatusCode::NOT_FOUND },
            json!({"error": {"message": "not found"}}),
        );
    };

    let request = newest_turn(&api.items(&body));
    let shell = api.tools(&body).into_iter().find(|(name, _)| SHELL_TOOLS.contains(&name.as_str()));
    // Gemini forgets a refused call, so the guard's follow-up comes right after the script that it ends.
    let is_prompt = |text: &&String| !directives(text).is_empty() || text.starts_with("You asked to run");
    // Side requests, such as for a title, quote the prompt but offer no shell.
    let script = request.newest.iter().rfind(is_prompt).filter(|_| shell.is_some());
    let script = directives(script.map_or("", String::as_str));
    let refusal = shell.as_ref().and_then(|_| log.lock().unwrap().refusal(api, &script));
    if shell.is_some() {
        log.lock().unwrap().requests.push(Request {
            body: body.to_string(),
            is_refused: refusal.is_some(),
            ..request.clone()
        });
    }
    if let Some((kind, until)) = refusal {
        let (status, mut error) = api.failure(&kind);
        let until = until.filter(|_| kind == "limit");
        until.into_iter().for_each(|until| error["error"]["resets_at"] = until.into());
        let headers = until.map(|until| api.quota(100, until)).unwrap_or_default();
        return (AppendHeaders(headers), json(StatusCode::from_u16(status).unwrap(), error)).into_response();
    }
    let steps = next_steps(&script, request.results, shell.as_ref());
    if body["stream"] == true || path.ends_with(":streamGenerateContent") {
        (
            AppendHeaders(api.quota(25, now() + 3600)),
            [(header::CONTENT_TYPE, "text/event-stream")],
            paced(api.stream(&body, &steps)),
        )
            .into_response()
    } else {
        json(StatusCode::OK, api.whole(&body, &steps))
    }
}

/// Repeats the event that carries a drip.
fn paced(stream: String) -> Body {
    let is_drip = |event: &&str| event.contains(DRIP) && event.contains("delta");
    let Some(drip) = stream.split_inclusive("\n\n").find(is_drip) else { return stream.into() };
    let (before, after) = stream.split_once(drip).unwrap();
    let parts: Vec<String> =
        [before].into_iter().chain([drip; 6000]).chain([after]).map(Into::into).collect();
    Body::from_stream(futures_util::stream::iter(parts).then(async |part| {
        tokio::time::sleep(Duration::from_millis(10)).await;
        std::io::Result::Ok(part)
    }))
}

/// Between two replies, text that comes with a tool's result is the CLI's own note, unless it is a script.
fn newest_turn(items: &[Item]) -> Request {
    let texts = |items: &[Item]| -> Vec<String> {
        items
            .iter()
            .filter_map(|item| if let Item::User(text) = item { Some(text.clone()) } else { None })
            .collect()
    };
    let mut request = Request {
        said: texts(items),
        results: 0,
        body: String::new(),
        is_refused: false,
        at: Instant::now(),
        newest: Vec::new(),
    };
    for block in items.rsplit(|item| matches!(item, Item::Assistant)).filter(|block| !block.is_empty()) {
        request.newest = texts(block);
        if request.newest.len() == block.len()
            || request.newest.iter().any(|text| !directives(text).is_empty())
        {
            break;
        }
        request.results += block.len() - request.newest.len();
    }
    request
}

/// The steps after the calls that are answered, up to and including the next call.
fn next_steps(script: &[(&str, &str)], mut answered: usize, shell: Option<&(String, Value)>) -> Vec<Step> {
    let mut steps = Vec::new();
    for (verb, argument) in script {
        let call = match (*verb, shell) {
            ("run", Some((name, schema))) => {
                Step::Call(name.clone(), shell_arguments(argument, &schema["properties"]))
            }
            ("patch", _) => Step::Call("apply_patch".into(), argument.replace("\\n", "\n").into()),
            ("tool", _) => {
                let (name, arguments) = argument.split_once(' ').unwrap_or((argument, "{}"));
                Step::Call(name.into(), serde_json::from_str(arguments).unwrap())
            }
            _ => {
                let text = match *verb {
                    "say" => Some(argument.replace("\\n", "\n")),
                    "drip" => Some(format!("{DRIP} with `code` and **bold** words\n")),
                    "rows" => Some(
                        (1..=argument.parse().unwrap())
                            .map(|row: u32| format!("row {row} of {argument}\n"))
                            .collect(),
                    ),
                    _ => None,
                };
                steps.extend(text.filter(|_| answered == 0).map(Step::Say));
                continue;
            }
        };
        if answered == 0 {
            steps.push(call);
            break;
        }
        answered -= 1;
    }
    if steps.is_empty() { vec![Step::Say("ok".into())] } else { steps }
}

fn shell_arguments(command: &str, fields: &Value) -> Value {
    let key = if fields.get("cmd").is_some() { "cmd" } else { "command" };
    let mut arguments = json!({key: if fields[key]["type"] == "array" { json!(["bash", "-c", command]) } else { json!(command) }});
    if fields.get("description").is_some() {
        arguments["description"] = "Run the scripted command".into();
    }
    arguments
}
