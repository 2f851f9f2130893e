//! `/signal`: peers with the same token meet here, and pass each other frames that the server cannot read.
//!
//! It is open to anyone, so it stores nothing, knows nothing of the hub, and bounds all that a peer can use.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::ws::{Message, WebSocket};
use axum::extract::{Extension, State, WebSocketUpgrade};
use axum::response::Response;
use aye_channel::signal::{MAX_PACKET, Notice, Seat, VERSION, address_of};
use aye_sys::locked;
use futures_util::{SinkExt, StreamExt};
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use super::rate::{Ledger, Rate};
use crate::protocol::{BEAT, Reply, SILENCE};

const MAX_SOCKETS: usize = 4096;
const MAX_OF_ONE_ADDRESS: usize = 256;
const MAX_ROOMS: usize = 2048;
const MAX_IN_A_ROOM: usize = 32;
const JOINS: Rate = Rate::each_second(50);
const FRAMES: Rate = Rate::each_second(2000);
/// Frames for one peer. With the limit on sockets, all queues hold at most 1 GiB.
const QUEUE: usize = 16;
/// For the token, and for a peer to take what is queued for it.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Peer {
    frames: mpsc::Sender<Vec<u8>>,
    /// Who came and went, which must not wait and must not get lost.
    changes: mpsc::Sender<Vec<u8>>,
    eject: Arc<Notify>,
}

#[derive(Default)]
struct Lobby {
    rooms: HashMap<[u8; 32], HashMap<Seat, Peer>>,
    sockets: HashMap<IpAddr, usize>,
    last_seat: Seat,
    joins: Ledger,
}

#[derive(Clone, Default)]
pub struct Rooms(Arc<Mutex<Lobby>>);

/// One socket's share of the limits, until it is dropped.
struct Visit {
    rooms: Rooms,
    address: IpAddr,
    place: Option<([u8; 32], Seat)>,
}

impl Peer {
    fn tell(&self, change: &Notice) {
        if self.changes.try_send(change.encode()).is_err() {
            self.eject.notify_one();
        }
    }
}

impl Visit {
    fn begin(rooms: Rooms, address: IpAddr) -> Result<Self, Reply> {
        // One subscriber has a whole /64.
        let address = match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let mut lobby = locked(&rooms.0);
        let is_full = lobby.sockets.values().sum::<usize>() >= MAX_SOCKETS
            || lobby.sockets.get(&address).is_some_and(|count| *count >= MAX_OF_ONE_ADDRESS);
        if is_full || lobby.joins.take(&address.to_string(), JOINS, Instant::now()).is_err() {
            return Err(Reply::error(429, "too many connections; try again later"));
        }
        *lobby.sockets.entry(address).or_default() += 1;
        drop(lobby);
        Ok(Self { rooms, address, place: None })
    }

    fn enter(&mut self, knock: &[u8], own: &Peer) -> Result<([u8; 32], Seat), String> {
        let token = knock.strip_prefix(&[VERSION]).and_then(|it| <[u8; 32]>::try_from(it).ok());
        let token = token.ok_or(format!("this host speaks version {VERSION}; update the older side"))?;
        let mut lobby = locked(&self.rooms.0);
        match lobby.rooms.get(&token).map(HashMap::len) {
            Some(MAX_IN_A_ROOM..) => return Err(format!("the room is full, with {MAX_IN_A_ROOM} peers")),
            None if lobby.rooms.len() >= MAX_ROOMS => {
                return Err(format!("the host has its {MAX_ROOMS} rooms"));
            }
            _ => lobby.last_seat = lobby.last_seat.wrapping_add(1),
        }
        let (seat, room) = (lobby.last_seat, lobby.rooms.entry(token).or_default());
        own.tell(&Notice::Welcome);
        room.keys().for_each(|other| own.tell(&Notice::Present(*other)));
        room.values().for_each(|other| other.tell(&Notice::Joined(seat)));
        room.insert(seat, own.clone());
        Ok(*self.place.insert((token, seat)))
    }

    async fn attend(mut self, mut socket: WebSocket) -> Option<()> {
        let ((frames, mut queued), (changes, mut changed)) =
            (mpsc::channel(QUEUE), mpsc::channel(8 * MAX_IN_A_ROOM));
        let own = Peer { frames, changes, eject: Arc::default() };
        let knock = timeout(PATIENCE, socket.recv()).await.ok()??.ok()?.into_data();
        let (token, seat) = match self.enter(&knock, &own) {
            Ok(place) => place,
            Err(why) => {
                return timeout(PATIENCE, socket.send(Message::binary(Notice::Refused(&why).encode())))
                    .await
                    .ok()?
                    .ok();
            }
        };
        let (mut sink, mut stream) = socket.split();
        let write = async {
            let mut beat = tokio::time::interval_at((Instant::now() + BEAT).into(), BEAT);
            loop {
                let packet = tokio::select! {
                    // A peer must be known before its first frame.
                    biased;
                    packet = changed.recv() => packet?,
                    _ = beat.tick() => {
                        sink.feed(Message::Ping(Default::default())).await.ok()?;
                        Notice::Welcome.encode()
                    }
                    packet = queued.recv() => packet?,
                };
                sink.send(Message::binary(packet)).await.ok()?;
            }
        };
        let read = async {
            let mut paid_off = Instant::now();
            loop {
                FRAMES.pace(&mut paid_off).await;
                let Message::Binary(packet) = timeout(SILENCE, stream.next()).await.ok()??.ok()? else {
                    continue;
                };
                let Some((to, frame)) = address_of(&packet) else { continue };
                let Some(other) = locked(&self.rooms.0).rooms.get(&token)?.get(&to).cloned() else {
                    continue;
                };
                if timeout(PATIENCE, other.frames.send(Notice::From(seat, frame).encode())).await.is_err() {
                    other.eject.notify_one();
                }
            }
        };
        tokio::select! {
            ended = write => ended,
            ended = read => ended,
            () = own.eject.notified() => None,
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        let Lobby { rooms, sockets, .. } = &mut *locked(&self.rooms.0);
        if *sockets.entry(self.address).and_modify(|count| *count -= 1).or_default() == 0 {
            sockets.remove(&self.address);
        }
        let Some((token, seat)) = self.place else { return };
        let room = rooms.entry(token).or_default();
        room.remove(&seat);
        room.values().for_each(|other| other.tell(&Notice::Left(seat)));
        if room.is_empty() {
            rooms.remove(&token);
        }
    }
}

pub async fn open(
    State(rooms): State<Rooms>,
    Extension(address): Extension<IpAddr>,
    upgrade: WebSocketUpgrade,
) -> Result<Response, Reply> {
    let visit = Visit::begin(rooms, address)?;
    let upgrade = upgrade.read_buffer_size(4 << 10).max_message_size(MAX_PACKET).max_frame_size(MAX_PACKET);
    Ok(upgrade.on_upgrade(|socket| async { visit.attend(socket).await.unwrap_or_default() }))
}
