//! `/agent`, where machines dial in. A machine is whatever its token says, and claims nothing itself.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Extension, State, WebSocketUpgrade};
use axum::response::Response;
use aye_proto::text::{beginning, one_line, printable};
use aye_sys::locked;
use futures_util::{SinkExt, Stream, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::App;
use super::locks::Access;
use super::rate::Rate;
use crate::fleet::{Fact, MAX_AGENTS};
use crate::hub::Hub;
use crate::json;
use crate::machine::{Machine, QUEUE};
use crate::protocol::{BEAT, Down, MAX_FACT, MAX_REPORT, Output, Reply, SILENCE, Up, VERSION};
use crate::storage::{Credential, Kind};

const MESSAGES: Rate = Rate::each_second(5000);

enum Parting {
    /// It may dial again.
    Broken(String),
    Refused(String),
}

/// Takes one report of a machine.
async fn take(hub: &Hub, (id, name): (&str, &str), report: Up) -> Result<(), Parting> {
    let machine = id.to_owned();
    let fact = match report {
        Up::Info(info) => Fact::Machine { id: machine, name: name.into(), info },
        Up::Agents { agents, .. } if locked(&hub.fleet).count_with(id, &agents) > MAX_AGENTS => {
            return Err(Parting::Refused(format!("a machine may have {MAX_AGENTS} agents; run `ay prune`")));
        }
        Up::Agents { agents, only } => {
            Fact::Agents { machine, agents: agents.into_iter().map(Arc::new).collect(), only }
        }
        Up::Events { events } => Fact::Events { machine, events },
        answer => {
            if let Up::Terminal { output: Output::Data { data }, .. } = &answer {
                hub.counters.terminal_bytes.fetch_add(data.len() as u64 * 3 / 4, Ordering::Relaxed);
            }
            hub.send_up(id, answer);
            return Ok(());
        }
    };
    hub.publish(fact).await.map_err(Parting::Broken)
}

/// Returns once the hub shows the agents of its own machine, or has tried long enough.
pub async fn serve_own(hub: &Arc<Hub>, machine: Arc<Machine>, name: String) {
    let (hub, (shown, is_shown)) = (hub.clone(), oneshot::channel());
    tokio::spawn(async move {
        let (id, mut shown) = (&hub.own_machine, Some(shown));
        loop {
            let cursor = locked(&hub.storage).cursor(id).unwrap_or_default();
            let ((line, down), (up, mut reports)) = (hub.plug_in(id), mpsc::channel(QUEUE));
            tokio::spawn(machine.clone().serve(cursor, up, down));
            let mut new_streams = hub.new_streams.subscribe();
            while let Some(report) =
                tokio::select! { report = reports.recv() => report, _ = new_streams.changed() => None }
            {
                let is_whole = matches!(report, Up::Agents { only: Some(_), .. });
                if let Err(Parting::Broken(why) | Parting::Refused(why)) =
                    take(&hub, (id, &name), report).await
                {
                    (hub.warn)(&why);
                    break;
                }
                shown.take_if(|_| is_whole).map(|shown| shown.send(()));
            }
            drop(line);
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    });
    let _ = timeout(Duration::from_secs(5), is_shown).await;
}

pub async fn dial_in(
    State(app): State<Arc<App>>,
    Extension(access): Extension<Access>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Reply> {
    let seat = app.sockets.machines.take()?;
    let upgrade = upgrade.read_buffer_size(2 << 10).write_buffer_size(0).max_message_size(MAX_REPORT);
    Ok(upgrade.on_upgrade(move |mut socket| async move {
        if let Err(Parting::Refused(why)) = Box::pin(converse(&app, access, &mut socket)).await {
            let _ = timeout(BEAT, socket.send(Message::text(json(&Down::Refused { why })))).await;
            // A close with unread reports would reset the connection, and take the reason along.
            let _ = timeout(Duration::from_secs(2), socket.count()).await;
        }
        drop(seat);
    }))
}

fn broken(error: impl ToString) -> Parting {
    Parting::Broken(error.to_string())
}

async fn next(
    socket: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin),
) -> Result<Up, Parting> {
    loop {
        let message =
            timeout(SILENCE, socket.next()).await.map_err(broken)?.ok_or_else(|| broken("closed"))?;
        if let Message::Text(text) = message.map_err(broken)? {
            return match serde_json::from_str(&text) {
                Ok(report) if text.len() <= MAX_FACT || matches!(report, Up::Reply { .. }) => Ok(report),
                Ok(_) => Err(Parting::Refused(format!("a report is over the limit of {MAX_FACT} bytes"))),
                Err(error) => Err(Parting::Refused(format!("the hub cannot read a message: {error}"))),
            };
        }
    }
}

async fn converse(app: &App, access: Access, socket: &mut WebSocket) -> Result<(), Parting> {
    let Up::Hello { version: VERSION, name } = next(socket).await? else {
        return Err(Parting::Refused(format!(
            "the hub speaks version {VERSION}, and expects `hello` first; update the older side"
        )));
    };
    // What the machine keeps on its disk must open nothing else, since its agents can read it.
    let (own, token) = match access.0.filter(|it| it.kind == Kind::Machine) {
        Some(own) => (own, None),
        None => {
            let (own, token) = Credential::new(Kind::Machine, &beginning(&one_line(&printable(&name)), 64))
                .map_err(broken)?;
            let kept = own.clone();
            app.hub.stored(move |storage| storage.keep(&kept, true)).await.map_err(broken)?;
            (own, Some(token))
        }
    };
    let (hub, id, name) = (&app.hub, own.id.clone(), own.name.clone());
    let cursor = locked(&hub.storage).cursor(&id).map_err(broken)?;
    let ((_line, mut orders), mut new_streams) = (hub.plug_in(&id), hub.new_streams.subscribe());
    socket
        .send(Message::text(json(&Down::Welcome { name: name.clone(), cursor, token })))
        .await
        .map_err(broken)?;
    let (mut sink, mut stream) = socket.split();
    let read = async {
        let mut paid_off = Instant::now();
        loop {
            take(hub, (&id, &name), next(&mut stream).await?).await?;
            MESSAGES.pace(&mut paid_off).await;
        }
    };
    let write = async {
        let mut beat = tokio::time::interval_at((Instant::now() + BEAT).into(), BEAT);
        loop {
            let message = tokio::select! {
                _ = beat.tick() => Message::Ping(Default::default()),
                order = orders.recv() => match order.ok_or_else(|| broken("replaced"))? {
                    Down::Refused { why } => return Err(Parting::Refused(why)),
                    order => Message::text(json(&order)),
                },
            };
            sink.send(message).await.map_err(broken)?;
        }
    };
    let access = Access(Some(own));
    tokio::select! {
        parting = read => parting,
        parting = write => parting,
        _ = new_streams.changed() => Err(broken("NATS has lost its data")),
        () = app.outlast(&access) => Err(Parting::Refused("this machine's token was revoked".into())),
    }
}
