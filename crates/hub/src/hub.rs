//! The way of a fact: to the other hubs if there are any, then into the fleet, to the dashboards and to disk.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::ws::Utf8Bytes;
use aye_store::Home;
use aye_sys::locked;
use tokio::sync::{broadcast, mpsc, watch};

use crate::bus::Bus;
use crate::fleet::{Change, Fact, Fleet};
use crate::storage::history::Placed;
use crate::storage::{self, Kind, Storage, StorageError};
use crate::switchboard::Switchboard;
use crate::{json, random};

/// A dashboard that is further behind starts again from a snapshot.
const BACKLOG: usize = 4096;
const UNSTORED: usize = 4096;
/// `ay serve token` changes the file from another process.
const POLL: Duration = Duration::from_millis(200);
const TIDY: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct Counters {
    pub events: AtomicU64,
    pub terminal_bytes: AtomicU64,
    pub refused: AtomicU64,
}

pub struct Hub {
    /// New with each start.
    pub id: String,
    /// The machine that it runs on.
    pub own_machine: String,
    pub launches_here: bool,
    pub fleet: Mutex<Fleet>,
    pub storage: Mutex<Storage>,
    pub switchboard: Switchboard,
    pub bus: Option<Bus>,
    pub counters: Counters,
    pub changes: broadcast::Sender<Utf8Bytes>,
    /// Tells open sockets to check their tokens again.
    pub revocations: watch::Sender<()>,
    /// Tells its machines to report afresh.
    pub new_streams: watch::Sender<()>,
    pub warn: fn(&str),
    unstored: mpsc::Sender<Placed>,
}

impl Hub {
    pub fn start(
        home: &Home,
        bus: Option<Bus>,
        launches_here: bool,
        warn: fn(&str),
    ) -> storage::Result<Arc<Self>> {
        let (storage, mut fleet) = (Storage::open(home)?, Fleet::default());
        storage.recall()?.iter().for_each(|fact| drop(fleet.apply(fact)));
        let own_machine = storage.setting("machine")?.map_or_else(|| random(6), Ok)?;
        storage.set("machine", &own_machine)?;
        let (unstored, facts) = mpsc::channel(UNSTORED);
        let hub = Arc::new(Self {
            id: random(8)?,
            own_machine,
            launches_here,
            fleet: Mutex::new(fleet),
            storage: Mutex::new(storage),
            switchboard: Switchboard::default(),
            bus,
            counters: Counters::default(),
            changes: broadcast::Sender::new(BACKLOG),
            revocations: watch::Sender::default(),
            new_streams: watch::Sender::default(),
            warn,
            unstored,
        });
        let (writer, storage) = (hub.clone(), Storage::open(home)?);
        std::thread::spawn(move || writer.write(&storage, facts));
        tokio::spawn(hub.clone().share_credentials());
        Ok(hub)
    }

    /// On an error the fact may be lost, and its machine has to report it again.
    pub async fn publish(&self, fact: Fact) -> Result<(), String> {
        match &self.bus {
            Some(bus) => bus.publish(&fact).await,
            None => {
                self.apply(fact, None).await;
                Ok(())
            }
        }
    }

    pub async fn apply(&self, fact: Fact, position: Option<String>) {
        self.change(|fleet| fleet.apply(&fact));
        if let Fact::Machine { id, .. } = &fact {
            self.note_presence(id);
        }
        let _ = self.unstored.send((fact, position)).await;
    }

    /// Dashboards hear of changes in the order in which they were made.
    pub fn change<T: IntoIterator<Item = Change>>(&self, act: impl FnOnce(&mut Fleet) -> T) {
        let mut fleet = locked(&self.fleet);
        for mut change in act(&mut fleet).into_iter().filter(|_| self.changes.receiver_count() > 0) {
            if let Change::Machine { machine } = &mut change {
                *machine = self.shown(machine);
            }
            let _ = self.changes.send(json(&change).into());
        }
    }

    pub fn shown(&self, machine: &crate::fleet::Machine) -> crate::fleet::Machine {
        let mut shown = machine.clone();
        shown.info.accepts_launches |= self.launches_here && machine.id == self.own_machine;
        shown
    }

    pub async fn stored<T: Send + 'static>(
        self: &Arc<Self>,
        act: impl FnOnce(&Storage) -> storage::Result<T> + Send + 'static,
    ) -> storage::Result<T> {
        let hub = self.clone();
        let done = tokio::task::spawn_blocking(move || act(&locked(&hub.storage))).await;
        done.map_err(|error| StorageError::Io(error.into()))?
    }

    fn write(&self, storage: &Storage, mut facts: mpsc::Receiver<Placed>) {
        let mut batch = Vec::new();
        while facts.blocking_recv_many(&mut batch, UNSTORED) > 0 {
            // A later cursor must never pass over these, so a full disk holds everything up.
            let events = (0..).find_map(|attempt| {
                let failed = |error: StorageError| {
                    if attempt % 60 == 0 {
                        (self.warn)(&format!("{error}; trying again"));
                    }
                    std::thread::sleep(Duration::from_secs(1));
                };
                storage.store(&batch).map_err(failed).ok()
            });
            for events in events.unwrap_or_default().chunks(500) {
                self.counters.events.fetch_add(events.len() as u64, Ordering::Relaxed);
                self.change(|_| [Change::Events { events: events.to_vec() }]);
            }
            if batch.iter().any(
                |(fact, _)| matches!(fact, Fact::Credential(it) if it.revoked || it.kind == Kind::Password),
            ) {
                self.revocations.send_replace(());
            }
            batch.clear();
        }
    }

    async fn share_credentials(self: Arc<Self>) {
        let (mut poll, mut tidy) = (tokio::time::interval(POLL), tokio::time::interval(TIDY));
        poll.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = tidy.tick() => {
                    let has_peers = self.bus.is_some();
                    let tidied = self.stored(move |it| if has_peers { it.make_all_news() } else { Ok(()) }.and(it.prune())).await;
                    tidied.unwrap_or_else(|error| (self.warn)(&error.to_string()));
                }
                _ = poll.tick() => {
                    let news = self.stored(Storage::news).await.unwrap_or_default();
                    // This much must not wait for NATS.
                    if news.iter().any(|it| it.revoked) {
                        self.revocations.send_replace(());
                    }
                    for credential in news {
                        if self.publish(Fact::Credential(credential.clone())).await.is_err() {
                            break;
                        }
                        let _ = self.stored(move |storage| storage.told(&credential)).await;
                    }
                }
            }
        }
    }
}
