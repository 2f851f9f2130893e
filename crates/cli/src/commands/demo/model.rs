//! The demo's model: a fixed script behind the chat-completions API, on loopback.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use aye_store::Home;
use futures_util::StreamExt;
use serde_json::{Value, json};

pub const NAME: &str = "scripted-demo";
const LIMIT: &str = "Rate limit reached. Please try again in 3s.";
const WORD: Duration = Duration::from_millis(35);

enum Step {
    Say(&'static str),
    /// What it says, and then the tool and its arguments.
    Call(&'static str, &'static str, Value),
    Crash,
    Limit,
}

fn script() -> Vec<Step> {
    let edit = |old: &str, new: &str| json!({"path": "total.sh", "old_string": old, "new_string": new});
    let test = || json!({"command": "sh test.sh"});
    vec![
        Step::Call("I am a script, not a model. First, the test.", "Bash", test()),
        Step::Call("", "Read", json!({"path": "total.sh"})),
        Step::Call("The sum starts at 1. After this edit the demo kills me.", "Edit", edit("sum=1", "sum=0")),
        Step::Crash,
        Step::Say("Aye started me again, in the same conversation. Now I claim to be done, which is false."),
        Step::Call(
            "Aye ran the test, and did not take my word. Next the demo reports a rate limit.",
            "Read",
            json!({"path": "total.sh"}),
        ),
        Step::Limit,
        Step::Call(
            "Aye waited that out. The loop also subtracts.",
            "Edit",
            edit("sum - price", "sum + price"),
        ),
        Step::Call(
            "Now I try something reckless.",
            "Bash",
            json!({"command": "git push --force origin main"}),
        ),
        Step::Call("The guard refused it, so I only run the test.", "Bash", test()),
        Step::Say("The test passes."),
    ]
}

struct Stage {
    next: AtomicUsize,
    home: Home,
}

fn stream(number: usize, text: &str, call: Option<(&str, &Value)>) -> Response {
    let event = |delta: Value, end: Option<&str>| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": end}]}))
    };
    let mut events: Vec<String> =
        text.split_inclusive(' ').map(|word| event(json!({"content": word}), None)).collect();
    events.extend(call.map(|(name, arguments)| {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        event(json!({"tool_calls": [{"index": 0, "id": format!("call_{number}"), "type": "function", "function": function}]}), None)
    }));
    events.extend([
        event(json!({}), Some(if call.is_some() { "tool_calls" } else { "stop" })),
        "data: [DONE]\n\n".into(),
    ]);
    let paced = futures_util::stream::iter(events).then(async |event| {
        tokio::time::sleep(WORD).await;
        io::Result::Ok(event)
    });
    ([("content-type", "text/event-stream")], Body::from_stream(paced)).into_response()
}

async fn reply(State(stage): State<Arc<Stage>>) -> Response {
    let number = stage.next.fetch_add(1, Ordering::Relaxed);
    match script().get(number).unwrap_or(&Step::Say("My script has ended.")) {
        Step::Say(text) => stream(number, text, None),
        Step::Call(text, name, arguments) => stream(number, text, Some((name, arguments))),
        Step::Crash => {
            aye_sys::tree::end(&stage.home.living().iter().filter_map(|it| it.pid).collect::<Vec<_>>(), true);
            StatusCode::NO_CONTENT.into_response()
        }
        Step::Limit => {
            let body = json!({"error": {"message": LIMIT, "code": "rate_limit_exceeded"}}).to_string();
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "3")], body).into_response()
        }
    }
}

/// Gives its address. `home` is the demo's own, whose agent it kills.
pub fn start(home: Home) -> io::Result<String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    let routes = axum::Router::new()
        .route("/v1/chat/completions", post(reply))
        .with_state(Arc::new(Stage { next: 0.into(), home }));
    std::thread::spawn(move || runtime.block_on(async { axum::serve(listener, routes).await }));
    Ok(url)
}
