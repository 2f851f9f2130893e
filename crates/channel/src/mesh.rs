//! Meets the other holders of a secret at the signalling server, and keeps a link to each.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;

use crate::direct::IceServer;
use crate::keys::Secret;
use crate::link::Peer;
use crate::signal::{Notice, Seat, knock};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LAST_PAUSE: Duration = Duration::from_secs(5);
/// More than a room holds, so only a server that lies meets it.
const MAX_PEERS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// It links with every other member.
    Member,
    /// It links with each guest, and guests link with nobody else.
    Host,
}

pub struct Options {
    pub secret: Secret,
    pub part: Part,
    pub is_direct: bool,
    pub servers: Vec<IceServer>,
}

/// An open connection to the server. `from` gives why it ended last of all.
pub struct Line {
    pub to: mpsc::Sender<Vec<u8>>,
    pub from: mpsc::Receiver<Result<Vec<u8>, String>>,
}

pub enum Heard {
    /// The link has left the relay.
    Direct,
    Cargo(Vec<u8>),
}

/// Both ends close when the link breaks, and dropping `outbox` breaks it.
pub struct Link {
    pub outbox: mpsc::Sender<Vec<u8>>,
    pub inbox: mpsc::Receiver<Heard>,
}

pub enum Event {
    Online,
    /// Told once for each cause. It tries again by itself.
    Offline(String),
    Linked(Link),
}

struct Mesh {
    options: Arc<Options>,
    events: mpsc::Sender<Event>,
    tasks: JoinSet<()>,
    /// What was last told: `Ok` for online.
    told: Option<Result<(), String>>,
    pause: Duration,
}

/// It runs until the receiver is dropped.
pub fn start<F>(options: Options, dial: impl Fn() -> F + Send + 'static) -> mpsc::Receiver<Event>
where
    F: Future<Output = Result<Line, String>> + Send,
{
    let (events, receiver) = mpsc::channel(16);
    let mut mesh = Mesh {
        options: Arc::new(options),
        events: events.clone(),
        tasks: JoinSet::new(),
        told: None,
        pause: FIRST_PAUSE,
    };
    let run = async move {
        loop {
            let dialled = dial();
            let why = match dialled.await {
                Ok(line) => mesh.attend(line).await,
                Err(why) => why,
            };
            mesh.tell(Err(why)).await;
            sleep(mesh.pause).await;
            mesh.pause = LAST_PAUSE.min(mesh.pause * 2);
        }
    };
    tokio::spawn(async move {
        tokio::select! {
            () = events.closed() => {}
            () = run => {}
        }
    });
    receiver
}

impl Mesh {
    async fn tell(&mut self, state: Result<(), String>) {
        if self.told.replace(state.clone()).as_ref() != Some(&state) {
            let _ = self.events.send(state.map_or_else(Event::Offline, |()| Event::Online)).await;
        }
    }

    /// Gives why the line ended. Direct links outlive it, until the next line brings new ones.
    async fn attend(&mut self, mut line: Line) -> String {
        let _ = line.to.send(knock(self.options.secret.token())).await;
        let (mut peers, mut is_in) = (HashMap::<Seat, (mpsc::Sender<Vec<u8>>, AbortHandle)>::new(), false);
        loop {
            let packet = match line.from.recv().await {
                Some(Ok(packet)) => packet,
                ended => return ended.and_then(Result::err).unwrap_or_default(),
            };
            while self.tasks.try_join_next().is_some() {}
            match Notice::decode(&packet) {
                Some(Notice::Refused(why)) => return format!("it refuses: {why}"),
                Some(Notice::Welcome) if !is_in => {
                    (is_in, self.pause) = (true, FIRST_PAUSE);
                    self.tasks.abort_all();
                    self.tell(Ok(())).await;
                }
                Some(notice @ (Notice::Present(seat) | Notice::Joined(seat)))
                    if peers.len() < MAX_PEERS && !peers.contains_key(&seat) =>
                {
                    let (sender, relayed) = mpsc::channel(64);
                    let leads = self.options.part == Part::Host || notice == Notice::Joined(seat);
                    let (options, events, relay) =
                        (self.options.clone(), self.events.clone(), line.to.clone());
                    let task = self.tasks.spawn(Peer { options, events, seat, leads, relay, relayed }.run());
                    peers.insert(seat, (sender, task));
                }
                Some(Notice::Left(seat)) => peers.remove(&seat).iter().for_each(|(_, task)| task.abort()),
                Some(Notice::From(seat, frame)) => {
                    if let Some((sender, _)) = peers.get(&seat) {
                        let _ = sender.send(frame.to_vec()).await;
                    }
                }
                _ => {}
            }
        }
    }
}
