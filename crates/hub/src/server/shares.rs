//! The shared console: the dashboard's requests and its socket, carried by a link to each guest.
//!
//! A shared link is a credential like any other, so the same locks bound it, expire it and revoke it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::ws::Message;
use axum::http::{Request, header};
use aye_channel::direct::IceServer;
use aye_channel::frames::MAX_MESSAGE;
use aye_channel::mesh::{self, Event, Heard, Link, Part};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::locks::{Access, Guest};
use super::{App, dashboards};
use crate::protocol::{MAX_REPORT, Reply};
use crate::storage::{Share, Storage};
use crate::{json, signalling};

const POLL: Duration = Duration::from_millis(500);
const MAX_REQUESTS: usize = 32;
/// Even with every character escaped, this much fits one message.
const PIECE: usize = MAX_MESSAGE / 8;

#[derive(Clone)]
pub struct Sharing {
    pub is_direct: bool,
    pub servers: Vec<IceServer>,
}

#[derive(Deserialize)]
#[serde(tag = "t", rename_all = "lowercase")]
enum Ask {
    /// With a body it is a POST.
    Request {
        id: u32,
        path: String,
        body: Option<String>,
    },
    /// Opens the socket anew.
    Open {
        id: u32,
    },
    Text {
        text: String,
    },
}

#[derive(Serialize)]
#[serde(tag = "t", rename_all = "lowercase")]
enum Tell<'a> {
    /// The start of the `text` that follows with the same id.
    Part {
        id: u32,
        text: &'a str,
    },
    Response {
        id: u32,
        status: u16,
        text: &'a str,
    },
    Text {
        id: u32,
        text: &'a str,
    },
    Closed {
        id: u32,
    },
    /// The link has expired or was revoked.
    Ended,
}

/// Holds the room of each link that is valid, also of those that are made later.
pub async fn host_all(app: Arc<App>, router: Router, sharing: Sharing) {
    let mut hosted = HashMap::new();
    loop {
        for share in app.hub.stored(Storage::shares).await.unwrap_or_default() {
            let id = share.credential.id.clone();
            hosted
                .entry(id)
                .or_insert_with(|| tokio::spawn(host(app.clone(), router.clone(), share, sharing.clone())));
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn host(app: Arc<App>, router: Router, share: Share, sharing: Sharing) {
    let Share { credential, invite } = share;
    let Sharing { is_direct, servers } = sharing;
    let mut events = signalling::join(
        &invite.sighost,
        mesh::Options { secret: invite.secret, part: Part::Host, is_direct, servers },
    );
    let (hash, access, origin) = (credential.hash.clone(), Access(Some(credential)), invite.sighost.origin());
    let (mut guests, mut outboxes, mut was_offline) =
        (JoinSet::new(), Vec::<mpsc::WeakSender<_>>::new(), false);
    let attend = async {
        while let Some(event) = events.recv().await {
            while guests.try_join_next().is_some() {}
            match event {
                Event::Linked(link) => {
                    outboxes.retain(|it| it.strong_count() > 0);
                    outboxes.push(link.outbox.downgrade());
                    guests.spawn(serve(
                        app.clone(),
                        router.clone(),
                        (Guest(hash.clone()), access.clone()),
                        link,
                    ));
                }
                Event::Offline(why) => {
                    was_offline = true;
                    (app.hub.warn)(&format!("no guest can come by {origin}: {why}; trying again"));
                }
                Event::Online if was_offline => (app.hub.warn)(&format!("guests can come by {origin} again")),
                Event::Online => {}
            }
        }
    };
    tokio::select! {
        () = attend => {}
        () = app.outlast(&access) => {}
    }
    let outboxes: Vec<_> = outboxes.iter().filter_map(mpsc::WeakSender::upgrade).collect();
    guests.shutdown().await;
    outboxes.iter().for_each(|outbox| drop(outbox.try_send(json(&Tell::Ended).into())));
    // The links carry that last word, and nothing else.
    tokio::time::sleep(Duration::from_secs(2)).await;
}

/// A text of any length, as parts and then the message that `last` makes of its end.
async fn tell<'a>(
    outbox: &mpsc::Sender<Vec<u8>>,
    id: u32,
    mut text: &'a str,
    last: impl Fn(&'a str) -> Tell<'a>,
) -> bool {
    while text.len() > PIECE {
        let part;
        (part, text) = text.split_at(text.floor_char_boundary(PIECE));
        let _ = outbox.send(json(&Tell::Part { id, text: part }).into()).await;
    }
    outbox.send(json(&last(text)).into()).await.is_ok()
}

async fn serve(app: Arc<App>, router: Router, (guest, access): (Guest, Access), link: Link) {
    let Link { outbox, mut inbox } = link;
    let (mut requests, mut socket, mut to_socket) = (JoinSet::new(), JoinSet::new(), None);
    while let Some(heard) = inbox.recv().await {
        let Heard::Cargo(cargo) = heard else { continue };
        match serde_json::from_slice(&cargo) {
            Ok(Ask::Request { id, path, body }) => {
                while requests.try_join_next().is_some() {}
                if requests.len() >= MAX_REQUESTS {
                    requests.join_next().await;
                }
                let (answer, outbox) = (request(router.clone(), guest.clone(), path, body), outbox.clone());
                requests.spawn(async move {
                    let (status, text) =
                        answer.await.unwrap_or_else(|refusal| (refusal.status, json(&refusal.body)));
                    tell(&outbox, id, &text, |text| Tell::Response { id, status, text }).await
                });
            }
            Ok(Ask::Open { id }) => {
                let (sender, receiver) = mpsc::channel(64);
                socket.shutdown().await;
                socket.spawn(dashboard(
                    app.clone(),
                    access.clone(),
                    id,
                    outbox.clone(),
                    (sender.clone(), receiver),
                ));
                to_socket = Some(sender);
            }
            Ok(Ask::Text { text }) => {
                if let Some(socket) = &to_socket {
                    let _ = socket.send(Message::text(text)).await;
                }
            }
            Err(_) => {}
        }
    }
}

async fn request(
    router: Router,
    guest: Guest,
    path: String,
    body: Option<String>,
) -> Result<(u16, String), Reply> {
    if !["agents", "machines", "events"].iter().any(|start| path.starts_with(start)) {
        return Err(Reply::error(
            403,
            "a shared link only reaches the agents, the machines and their events",
        ));
    }
    let request = if body.is_some() { Request::post } else { Request::get }(format!("/api/{path}"));
    let request =
        request.header(header::HOST, "localhost").extension(guest).body(Body::from(body.unwrap_or_default()));
    let Ok(response) =
        TowerToHyperService::new(router).call(request.map_err(|error| Reply::error(400, error))?).await;
    let status = response.status().as_u16();
    let body = axum::body::to_bytes(response.into_body(), MAX_REPORT)
        .await
        .map_err(|error| Reply::error(502, error))?;
    Ok((status, String::from_utf8_lossy(&body).into()))
}

async fn dashboard(
    app: Arc<App>,
    access: Access,
    id: u32,
    outbox: mpsc::Sender<Vec<u8>>,
    (pongs, mut incoming): (mpsc::Sender<Message>, mpsc::Receiver<Message>),
) {
    let sink =
        futures_util::sink::unfold((outbox.clone(), pongs), move |(outbox, pongs), message| async move {
            match message {
                Message::Text(text) if !tell(&outbox, id, &text, |text| Tell::Text { id, text }).await => {
                    return Err(axum::Error::new("the link has ended"));
                }
                // The link watches for silence itself.
                Message::Ping(payload) => drop(pongs.try_send(Message::Pong(payload))),
                _ => {}
            }
            Ok((outbox, pongs))
        });
    let stream =
        futures_util::stream::poll_fn(move |context| incoming.poll_recv(context).map(|it| it.map(Ok)));
    if let Ok(_seat) = app.sockets.dashboards.take() {
        dashboards::serve(&app, &access, Box::pin(sink), Box::pin(stream)).await;
    }
    let _ = outbox.send(json(&Tell::Closed { id }).into()).await;
}
