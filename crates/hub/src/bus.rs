//! Several hubs as one, through NATS. Facts go through one JetStream stream, which each hub reads whole and in
//! order. Orders and terminal bytes go straight from one hub to another, and are never stored.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::jetstream::consumer::{DeliverPolicy, push};
use async_nats::jetstream::{self, stream};
use async_nats::{Client, ConnectOptions, Error, ServerAddr, Subscriber};
use axum::body::Bytes;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::fleet::Fact;
use crate::hub::Hub;
use crate::json;
use crate::protocol::{Down, Up};
use crate::storage::Storage;
use crate::storage::history::POSITION;

/// The version of the format is in the names.
const STREAM: &str = "AYE_V1";
const FACTS: &str = "aye.v1.facts";
const PRESENCE: &str = "aye.v1.presence";
/// Followed by the receiver, the sender, and `more` or `end`.
const LETTERS: &str = "aye.v1.letters";
/// NATS takes 1 MiB by default.
const PART: usize = 512 << 10;
const TICK: Duration = Duration::from_millis(100);
const BEAT: Duration = Duration::from_secs(1);
/// Orders that wait for a hub are given up with it, so one that is only slow must not count as gone.
const SILENCE: Duration = Duration::from_secs(15);
const CATCH_UP: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Letter {
    Down { machine: String, message: Down },
    Up { machine: String, message: Up },
}

pub struct Bus {
    client: Client,
    jetstream: jetstream::Context,
    letters: mpsc::Sender<(String, Letter)>,
}

/// The letters that wait to be sent.
pub struct Outbox(mpsc::Receiver<(String, Letter)>);

impl Bus {
    /// `urls` are parted by commas, and may hold a user and password or a token.
    pub async fn connect(urls: &str) -> Result<(Self, Outbox), Error> {
        let servers =
            urls.split(',').map(|url| url.trim().parse()).collect::<Result<Vec<ServerAddr>, _>>()?;
        let options = match (servers[0].username(), servers[0].password()) {
            (Some(user), Some(password)) => {
                ConnectOptions::with_user_and_password(user.into(), password.into())
            }
            (Some(token), None) => ConnectOptions::with_token(token.into()),
            _ => ConnectOptions::new(),
        };
        let client = options.name("aye").connect(servers).await?;
        let (letters, outbox) = mpsc::channel(1024);
        let bus = Self { jetstream: jetstream::new(client.clone()), client, letters };
        bus.stream().await?;
        Ok((bus, Outbox(outbox)))
    }

    async fn stream(&self) -> Result<stream::Stream, Error> {
        let (name, subjects) = (STREAM.into(), vec![FACTS.into()]);
        let config =
            stream::Config { name, subjects, max_age: Duration::from_hours(7 * 24), ..Default::default() };
        Ok(self.jetstream.get_or_create_stream(config).await?)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    pub async fn publish(&self, fact: &Fact) -> Result<(), String> {
        // What the client kept back would reach the stream long after its machine was told otherwise.
        if !self.is_connected() {
            return Err("NATS is out of reach".into());
        }
        let stored = async { self.jetstream.publish(FACTS, json(fact).into()).await?.await };
        stored.await.map(drop).map_err(|error| format!("NATS did not store a fact: {error}"))
    }

    pub fn post(&self, hub: String, letter: Letter) -> bool {
        self.is_connected() && self.letters.try_send((hub, letter)).is_ok()
    }

    pub async fn join(&self, hub: &Arc<Hub>, outbox: Outbox) -> Result<(), Error> {
        let letters = self.client.subscribe(format!("{LETTERS}.{}.>", hub.id)).await?;
        let presence = self.client.subscribe(PRESENCE).await?;
        tokio::spawn(receive_letters(hub.clone(), letters));
        tokio::spawn(send_letters(hub.id.clone(), self.client.clone(), outbox));
        tokio::spawn(keep_company(hub.clone(), self.client.clone(), presence));
        let (follower, mut position) = (hub.clone(), hub.stored(|storage| storage.setting(POSITION)).await?);
        tokio::spawn(async move {
            let hub = follower;
            while let Some(bus) = &hub.bus {
                if let Err(error) = bus.follow(&hub, &mut position).await {
                    (hub.warn)(&format!("NATS: {error}; trying again"));
                    tokio::time::sleep(BEAT).await;
                }
            }
        });
        self.catch_up(hub).await
    }

    /// Until then the hub would take tokens that are revoked, and end the links whose tokens it has yet to learn.
    async fn catch_up(&self, hub: &Arc<Hub>) -> Result<(), Error> {
        let (stream, began) = (self.stream().await?, Instant::now());
        let state = &stream.cached_info().state;
        while state.messages > 0
            && taken_from(&stream, hub.stored(|storage| storage.setting(POSITION)).await?.as_deref())
                < Some(state.last_sequence)
        {
            if began.elapsed() > CATCH_UP {
                (hub.warn)(
                    "NATS holds more than a minute's reading; the hub opens with the rest still to come",
                );
                break;
            }
            tokio::time::sleep(TICK).await;
        }
        Ok(())
    }

    /// `position` is when the stream was made, and the number of the last fact taken from it.
    async fn follow(&self, hub: &Arc<Hub>, position: &mut Option<String>) -> Result<(), Error> {
        let stream = self.stream().await?;
        let (made, taken) = (made(&stream), taken_from(&stream, position.as_deref()));
        if taken.is_none() && position.is_some() {
            // NATS may have lost its data, and a hub that joins later has no other source.
            hub.stored(Storage::make_all_news).await?;
            hub.new_streams.send_replace(());
        }
        *position = Some(format!("{made} {}", taken.unwrap_or(0)));
        let deliver_policy =
            taken.map_or(DeliverPolicy::All, |it| DeliverPolicy::ByStartSequence { start_sequence: it + 1 });
        let config = push::OrderedConfig {
            deliver_subject: self.client.new_inbox(),
            deliver_policy,
            ..Default::default()
        };
        let connects = || self.client.statistics().connects.load(std::sync::atomic::Ordering::Relaxed);
        let (connection, mut messages) =
            (connects(), stream.create_consumer(config).await?.messages().await?);
        // A server that has started again may have another stream of the same name.
        while connects() == connection {
            let Ok(message) = tokio::time::timeout(BEAT, messages.next()).await else { continue };
            let message = message.ok_or("the stream has ended")??;
            *position = Some(format!("{made} {}", message.info()?.stream_sequence));
            match serde_json::from_slice(&message.payload) {
                Ok(fact) => hub.apply(fact, position.clone()).await,
                Err(error) => (hub.warn)(&format!("a fact in NATS was skipped: {error}")),
            }
        }
        Ok(())
    }
}

fn made(stream: &stream::Stream) -> i128 {
    stream.cached_info().created.unix_timestamp_nanos()
}

/// `None` if `position` is in another stream.
fn taken_from(stream: &stream::Stream, position: Option<&str>) -> Option<u64> {
    position?.strip_prefix(&format!("{} ", made(stream)))?.parse().ok()
}

async fn send_letters(own: String, client: Client, Outbox(mut outbox): Outbox) {
    while let Some((hub, letter)) = outbox.recv().await {
        let mut rest = Bytes::from(json(&letter));
        while !rest.is_empty() {
            let part = rest.split_to(rest.len().min(PART));
            let subject = format!("{LETTERS}.{hub}.{own}.{}", if rest.is_empty() { "end" } else { "more" });
            // Its sender notices that no answer comes.
            let _ = client.publish(subject, part).await;
        }
    }
}

async fn receive_letters(hub: Arc<Hub>, mut parts: Subscriber) {
    let mut begun = HashMap::<String, Vec<u8>>::new();
    while let Some(part) = parts.next().await {
        let Some((sender, which)) = part.subject.rsplit_once('.') else { continue };
        begun.entry(sender.into()).or_default().extend(&part.payload);
        match (which == "end")
            .then(|| begun.remove(sender))
            .flatten()
            .and_then(|it| serde_json::from_slice(&it).ok())
        {
            Some(Letter::Down { machine, message }) => drop(hub.send_down_here(&machine, message)),
            Some(Letter::Up { machine, message }) => hub.send_up(&machine, message),
            None => {}
        }
    }
}

async fn keep_company(hub: Arc<Hub>, client: Client, mut presence: Subscriber) {
    let (mut tick, mut told) = (tokio::time::interval(TICK), None::<(Instant, HashSet<String>)>);
    loop {
        tokio::select! {
            Some(heard) = presence.next() => {
                let heard = serde_json::from_slice::<(String, _)>(&heard.payload).ok().filter(|(id, _)| *id != hub.id);
                heard.into_iter().for_each(|(id, machines)| hub.hear_peer(id, machines));
            }
            _ = tick.tick() => {
                hub.forget_silent_peers(SILENCE);
                let machines = hub.machines_here();
                let is_due = told.as_ref().is_none_or(|(at, before)| at.elapsed() >= BEAT || *before != machines);
                if is_due && hub.bus.as_ref().is_some_and(Bus::is_connected) {
                    let _ = client.publish(PRESENCE, json(&(&hub.id, &machines)).into()).await;
                    told = Some((Instant::now(), machines));
                }
            }
        }
    }
}
