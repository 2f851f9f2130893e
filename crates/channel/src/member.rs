//! Keeps a channel's log and its peers alike. Other processes reach it through the log.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::{Notify, mpsc};
use tokio::time::sleep_until;

use crate::folder::Channel;
use crate::json;
use crate::log::Follower;
use crate::mesh::{Event, Heard, Link};
use crate::message::Message;
use crate::replica::{Replica, print};
use crate::sync::{MAX_BATCH, PeerId, Say, Sync};

/// Network file systems lose events, and a system can run out of watches.
const POLL: Duration = Duration::from_secs(1);
const QUICK_POLL: Duration = Duration::from_millis(25);
/// A burst of messages is announced once.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(200);

/// Wakes when a file may have grown.
pub struct Growth(Arc<Notify>, Option<RecommendedWatcher>);

impl Growth {
    pub fn of(path: &Path) -> Self {
        let woken = Arc::new(Notify::new());
        let wake = woken.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|it| !it.kind.is_access()) {
                wake.notify_one();
            }
        });
        Self(woken, watcher.and_then(|mut it| it.watch(path, RecursiveMode::NonRecursive).map(|()| it)).ok())
    }

    pub async fn next(&self) {
        let _ =
            tokio::time::timeout(if self.1.is_some() { POLL } else { QUICK_POLL }, self.0.notified()).await;
    }
}

#[derive(Debug)]
pub enum News {
    Online,
    Offline(String),
    /// How many peers are linked, and how many of them directly.
    Peers {
        linked: usize,
        direct: usize,
    },
    /// They are in the log, whoever wrote them.
    Messages(Vec<Message>),
    /// It takes no more messages.
    Full,
}

/// `None` is the end of that peer's link.
type FromPeer = (PeerId, Option<Heard>);

struct Peer {
    outbox: mpsc::Sender<Vec<u8>>,
    is_direct: bool,
}

pub struct Member {
    pub replica: Replica,
    room: String,
    follower: Follower,
    growth: Growth,
    events: mpsc::Receiver<Event>,
    sync: Sync,
    peers: HashMap<PeerId, Peer>,
    last_peer: PeerId,
    heard: (mpsc::Sender<FromPeer>, mpsc::Receiver<FromPeer>),
    announce_at: Option<Instant>,
    _syncing: std::fs::File,
}

impl Member {
    pub fn new(channel: &Channel, events: mpsc::Receiver<Event>) -> io::Result<Self> {
        let (mut follower, mut replica) = (channel.log().follow(), Replica::default());
        let growth = Growth::of(follower.path());
        replica.add(follower.read()?);
        Ok(Self {
            replica,
            room: channel.invite.secret.room(),
            follower,
            growth,
            events,
            sync: Sync::default(),
            peers: HashMap::new(),
            last_peer: 0,
            heard: mpsc::channel(16),
            announce_at: None,
            _syncing: channel.announce_sync()?,
        })
    }

    pub fn has_peers(&self) -> bool {
        !self.peers.is_empty()
    }

    /// A peer has all that is here.
    pub fn is_shared(&self) -> bool {
        self.sync.is_shared(&self.replica)
    }

    /// Waits for one thing to happen, and deals with it. Dropping the future loses nothing.
    pub async fn step(&mut self) -> io::Result<Vec<News>> {
        let due = self.announce_at.into_iter().chain(self.sync.deadline()).min();
        let was_full = self.replica.is_full();
        let mut news = tokio::select! {
            () = self.growth.next() => vec![News::Messages(self.read_log()?)],
            () = sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => Vec::new(),
            Some(event) = self.events.recv() => vec![match event {
                Event::Online => News::Online,
                Event::Offline(why) => News::Offline(why),
                Event::Linked(link) => self.admit(link),
            }],
            Some((id, heard)) = self.heard.1.recv() => self.hear(id, heard)?,
        };
        let now = Instant::now();
        if self.announce_at.take_if(|at| *at <= now).is_some() {
            let have = self.have();
            self.peers.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.say(id, &have));
        }
        if let Some((id, question)) = self.sync.ask(&self.replica, now) {
            self.say(id, &question);
        }
        news.extend((self.replica.is_full() && !was_full).then_some(News::Full));
        Ok(news)
    }

    /// Takes up what this or another process has posted.
    pub fn read_log(&mut self) -> io::Result<Vec<Message>> {
        self.follower.read().map(|written| self.push(written))
    }

    fn have(&self) -> Say {
        Say::Have { print: print(self.replica.messages()) }
    }

    /// A peer that takes nothing for this long loses its link, and catches up on the next.
    fn say(&mut self, id: PeerId, say: &Say) {
        if self.peers.get(&id).is_some_and(|peer| peer.outbox.try_send(json(say)).is_err()) {
            self.peers.remove(&id);
        }
    }

    fn count(&self) -> News {
        News::Peers {
            linked: self.peers.len(),
            direct: self.peers.values().filter(|it| it.is_direct).count(),
        }
    }

    fn admit(&mut self, Link { outbox, mut inbox }: Link) -> News {
        self.last_peer += 1;
        let (id, heard) = (self.last_peer, self.heard.0.clone());
        tokio::spawn(async move {
            while let Some(one) = inbox.recv().await {
                let _ = heard.send((id, Some(one))).await;
            }
            heard.send((id, None)).await.is_ok()
        });
        self.peers.insert(id, Peer { outbox, is_direct: false });
        self.say(id, &self.have());
        self.count()
    }

    fn hear(&mut self, id: PeerId, heard: Option<Heard>) -> io::Result<Vec<News>> {
        let cargo = match heard {
            Some(Heard::Cargo(cargo)) => cargo,
            Some(Heard::Direct) => {
                self.peers.entry(id).and_modify(|peer| peer.is_direct = true);
                return Ok(vec![self.count()]);
            }
            None => {
                self.peers.remove(&id);
                self.sync.forget(id);
                return Ok(vec![self.count()]);
            }
        };
        let Ok(said) = serde_json::from_slice(&cargo) else { return Ok(Vec::new()) };
        let outcome = self.sync.hear(id, said, &mut self.replica, &self.room, Instant::now());
        outcome.answer.iter().for_each(|answer| self.say(id, answer));
        if outcome.fresh.is_empty() {
            return Ok(Vec::new());
        }
        // The next batch can be on its way while this one is stored.
        if let Some((id, question)) = self.sync.ask(&self.replica, Instant::now()) {
            self.say(id, &question);
        }
        let written = self.follower.store(&outcome.fresh)?;
        self.announce_at.get_or_insert(Instant::now() + ANNOUNCE_AFTER);
        // What another process wrote meanwhile may be the question that a peer's message answers.
        let mut fresh = outcome.fresh;
        fresh.extend(self.push(written));
        fresh.sort_by(|a, b| a.place.cmp(&b.place));
        Ok(vec![News::Messages(fresh)])
    }

    /// What is too much to push at once, peers pull after the announcement.
    fn push(&mut self, written: Vec<Message>) -> Vec<Message> {
        let fresh = self.replica.add(written);
        if fresh.is_empty() {
            return fresh;
        }
        self.announce_at.get_or_insert(Instant::now() + ANNOUNCE_AFTER);
        if fresh.iter().map(|it| it.signed.weight()).sum::<usize>() <= MAX_BATCH / 2 {
            let push = json(&Say::Push { messages: fresh.iter().map(|it| it.signed.clone()).collect() });
            let has_room = |peer: &&Peer| peer.outbox.capacity() > peer.outbox.max_capacity() / 2;
            self.peers.values().filter(has_room).for_each(|peer| drop(peer.outbox.try_send(push.clone())));
        }
        fresh
    }
}
