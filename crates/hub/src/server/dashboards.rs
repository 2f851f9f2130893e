//! `/dashboard`: a snapshot, the changes that follow it, and the terminals that are watched.
//!
//! Nothing waits for a browser. One that falls behind gets a new snapshot, and loses its terminals.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::ws::{Message, Utf8Bytes};
use axum::extract::{Extension, State, WebSocketUpgrade};
use axum::response::Response;
use aye_sys::locked;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::App;
use super::locks::Access;
use super::rate::Rate;
use crate::fleet::Change;
use crate::json;
use crate::protocol::{BEAT, Down, Input, LEASE, MAX_REQUEST, Output, Reply, SILENCE, Up, VERSION};

const MAX_TERMINALS: usize = 32;
const MESSAGES: Rate = Rate::each_second(500);

/// In both directions. The dashboard numbers its own terminals.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "terminal")]
struct Terminal<T> {
    stream: u32,
    #[serde(flatten)]
    content: T,
}

pub async fn open(
    State(app): State<Arc<App>>,
    Extension(access): Extension<Access>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Reply> {
    let seat = app.sockets.dashboards.take()?;
    let upgrade = upgrade
        .protocols(["aye"])
        .read_buffer_size(4 << 10)
        .max_message_size(MAX_REQUEST)
        .max_frame_size(MAX_REQUEST);
    Ok(upgrade.on_upgrade(move |socket| async move {
        let (sink, stream) = socket.split();
        serve(&app, &access, Box::pin(sink), stream.boxed()).await;
        drop(seat);
    }))
}

type Outgoing = Pin<Box<dyn futures_util::Sink<Message, Error = axum::Error> + Send>>;
type Incoming = BoxStream<'static, Result<Message, axum::Error>>;

pub async fn serve(app: &Arc<App>, access: &Access, sink: Outgoing, stream: Incoming) {
    let (shown, to_show) = mpsc::channel(4);
    tokio::select! {
        _ = write(app, access, Sink(sink), to_show) => {}
        _ = read(app, access, stream, shown) => {}
        () = app.outlast(access) => {}
    }
}

struct Sink(Outgoing);

impl Sink {
    async fn feed(&mut self, message: Message) -> Option<()> {
        timeout(SILENCE, self.0.feed(message)).await.ok()?.ok()
    }

    async fn tell(&mut self, message: &impl Serialize) -> Option<()> {
        self.feed(Message::text(json(message))).await
    }
}

async fn write(
    app: &App,
    access: &Access,
    mut sink: Sink,
    mut to_show: mpsc::Receiver<Utf8Bytes>,
) -> Option<()> {
    let mut beat = tokio::time::interval_at((Instant::now() + BEAT).into(), BEAT);
    loop {
        let (mut changes, machines, agents) = {
            let fleet = locked(&app.hub.fleet);
            let machines: Vec<_> = fleet.machines().map(|it| app.hub.shown(it)).collect();
            (app.hub.changes.subscribe(), machines, fleet.agents().collect::<Vec<_>>())
        };
        sink.tell(&json!({"type": "hello", "version": VERSION, "access": access.kind()})).await?;
        for machine in machines {
            sink.tell(&Change::Machine { machine }).await?;
        }
        for agents in agents.chunks(100) {
            sink.tell(&Change::Agents { agents: agents.to_vec() }).await?;
        }
        drop(agents);
        sink.tell(&json!({"type": "ready"})).await?;
        loop {
            if changes.is_empty() {
                timeout(SILENCE, sink.0.flush()).await.ok()?.ok()?;
            }
            let text = tokio::select! {
                change = changes.recv() => match change {
                    Ok(text) => text,
                    Err(_) => break,
                },
                Some(text) = to_show.recv() => text,
                _ = beat.tick() => {
                    // A page cannot see a ping, and its browser answers nothing else by itself.
                    sink.feed(Message::Ping(Default::default())).await?;
                    r#"{"type":"beat"}"#.into()
                }
            };
            sink.feed(Message::Text(text)).await?;
        }
    }
}

async fn read(
    app: &Arc<App>,
    access: &Access,
    mut socket: Incoming,
    shown: mpsc::Sender<Utf8Bytes>,
) -> Option<()> {
    let (mut terminals, mut paid_off) = (HashMap::<u32, mpsc::Sender<Input>>::new(), Instant::now());
    loop {
        MESSAGES.pace(&mut paid_off).await;
        let Message::Text(text) = timeout(SILENCE, socket.next()).await.ok()??.ok()? else { continue };
        let Terminal { stream, content } = match serde_json::from_str(&text) {
            Ok(message) => message,
            Err(error) => {
                shown.send(json(&json!({"type": "error", "error": error.to_string()})).into()).await.ok()?;
                continue;
            }
        };
        match content {
            Input::Watch { agent, size, typing } => {
                terminals.retain(|number, terminal| *number != stream && !terminal.is_closed());
                let ((sender, inputs), (app, shown)) = (mpsc::channel(1024), (app.clone(), shown.clone()));
                let allowed = match terminals.len() {
                    MAX_TERMINALS.. => {
                        Err(Reply::error(429, format!("a dashboard may watch {MAX_TERMINALS} terminals")))
                    }
                    _ if typing => access.may_write(),
                    _ => Ok(()),
                };
                terminals.insert(stream, sender);
                tokio::spawn(async move {
                    let show = |content| {
                        shown.send(json(&Terminal { stream, content }).into()).map(|sent| sent.is_ok())
                    };
                    let watched = async {
                        allowed?;
                        relay(&app, Input::Watch { agent, size, typing }, inputs, &show).await
                    };
                    if let Err(refusal) = watched.await {
                        show(Output::Lost { why: refusal.body["error"].as_str().unwrap_or_default().into() })
                            .await;
                    }
                });
            }
            Input::Close => drop(terminals.remove(&stream)),
            input => {
                if let Some(terminal) = terminals.get(&stream) {
                    let _ = terminal.send(input).await;
                }
            }
        }
    }
}

/// Until either side closes the terminal. `watch` names its agent by a keyword.
async fn relay<F: Future<Output = bool>>(
    app: &App,
    mut watch: Input,
    mut inputs: mpsc::Receiver<Input>,
    show: &impl Fn(Output) -> F,
) -> Result<(), Reply> {
    let Input::Watch { agent, .. } = &mut watch else { return Ok(()) };
    let found = locked(&app.hub.fleet).find(agent)?;
    *agent = found.agent.record.id.to_string();
    let (_seat, mut call) = (app.sockets.terminals.take()?, app.hub.call(&found.machine));
    let (stream, mut expected) = (call.id.clone(), 0);
    let down = |input| Down::Terminal { stream: stream.clone(), input };
    let mut renew = tokio::time::interval_at((Instant::now() + LEASE / 4).into(), LEASE / 4);
    call.send(down(watch))?;
    let outcome = loop {
        let input = tokio::select! {
            _ = renew.tick() => Input::Renew,
            input = inputs.recv() => match input {
                // The holder takes no key from a terminal that only watches, but the one that detaches it.
                Some(input) => input,
                None => break Ok(()),
            },
            answer = call.answers.recv() => match answer {
                Some(Up::Terminal { number, output, .. }) if number == expected => {
                    let goes_on = matches!(output, Output::Data { .. } | Output::Size { .. } | Output::Undo { .. });
                    if !show(output).await || !goes_on {
                        break Ok(());
                    }
                    expected += 1;
                    continue;
                }
                _ => break Err(Reply::error(503, "the connection broke, or did not keep up")),
            },
        };
        if let Err(refusal) = call.send(down(input)) {
            break Err(refusal);
        }
    };
    let _ = call.send(down(Input::Close));
    outcome
}
