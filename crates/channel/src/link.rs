//! An ordered, encrypted line to one peer. It starts on the relay, and moves to a direct path once one opens.
//!
//! Its keys need both the secret and a fresh key agreement. So the server cannot stand in the middle, no frame
//! of one link fits another, and a secret that leaks later opens no recording.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use ring::agreement::{EphemeralPrivateKey, UnparsedPublicKey, X25519, agree_ephemeral};
use ring::rand::SystemRandom;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, interval, sleep, sleep_until, timeout};

use crate::direct::{Control, Direct};
use crate::frames::{HELLO, Opener, Sealer};
use crate::json;
use crate::mesh::{Event, Heard, Link, Options, Part};
use crate::signal::{Seat, addressed};

const PING: Duration = Duration::from_secs(5);
const SILENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(500);
const OUTBOX: usize = 64;
/// The first byte of a message says whose it is.
const CARGO: u8 = 0;
const CONTROL: u8 = 1;

pub(crate) struct Peer {
    pub options: Arc<Options>,
    pub events: mpsc::Sender<Event>,
    pub seat: Seat,
    /// It begins each link, and makes the offer.
    pub leads: bool,
    pub relay: mpsc::Sender<Vec<u8>>,
    /// It closes with the connection to the server.
    pub relayed: mpsc::Receiver<Vec<u8>>,
}

/// A first hello has a public key. The answer has another, and repeats the first.
fn hello_in(frame: &[u8]) -> Option<(&[u8; 32], &[u8])> {
    frame.strip_prefix(&[HELLO])?.split_first_chunk()
}

impl Peer {
    /// Makes one link after another, for as long as the peer can be reached.
    pub async fn run(mut self) {
        let mut hello = None;
        while !self.relayed.is_closed() {
            if let Some((sealer, opener)) = self.greet(hello.take()).await {
                hello = self.converse(sealer, opener).await;
            }
            if self.leads {
                sleep(PAUSE).await;
            }
        }
    }

    async fn hello(&mut self, echo: &[u8]) -> Option<[u8; 32]> {
        loop {
            if let Some((theirs, _)) = hello_in(&self.relayed.recv().await?).filter(|(_, it)| *it == echo) {
                return Some(*theirs);
            }
        }
    }

    async fn greet(&mut self, hello: Option<[u8; 32]>) -> Option<(Sealer, Opener)> {
        let private = EphemeralPrivateKey::generate(&X25519, &SystemRandom::new()).ok()?;
        let public = private.compute_public_key().ok()?;
        let (own, relay, seat) = (public.as_ref(), self.relay.clone(), self.seat);
        let say = |echo: &[u8]| relay.send(addressed(seat, &[&[HELLO], own, echo].concat()));
        let theirs = match hello {
            _ if self.leads => {
                say(&[]).await.ok()?;
                timeout(SILENCE, self.hello(own)).await.ok()??
            }
            Some(theirs) => theirs,
            None => self.hello(&[]).await?,
        };
        if !self.leads {
            say(&theirs).await.ok()?;
        }
        let secret = &self.options.secret;
        let keys = |agreed: &[u8]| {
            (
                Sealer::new(secret.frame_key(agreed, own, &theirs)),
                Opener::new(secret.frame_key(agreed, &theirs, own)),
            )
        };
        // A server that sends a hello back could do the same with every frame.
        agree_ephemeral(private, &UnparsedPublicKey::new(&X25519, theirs), keys)
            .ok()
            .filter(|_| own != theirs)
    }

    /// Until the link breaks. Gives the hello of the next one, if that is what ended it.
    async fn converse(&mut self, mut sealer: Sealer, mut opener: Opener) -> Option<[u8; 32]> {
        let ((outbox, mut cargo), (heard, inbox)) = (mpsc::channel::<Vec<u8>>(OUTBOX), mpsc::channel(4));
        let ((say, mut said), (negotiate, negotiation)) = (mpsc::channel(OUTBOX), mpsc::channel(2 * OUTBOX));
        let ((frames, mut direct_frames), (opened, path)) = (mpsc::channel(4), watch::channel(None));
        let Self { options, events, seat, leads, relay, relayed } = self;
        let direct = Direct {
            servers: options.servers.clone(),
            offers: *leads,
            lends_servers: options.part == Part::Host,
            heard: negotiation,
            say: say.clone(),
            frames,
            opened,
        };
        // Only a peer that has shown the secret is worth a socket.
        let (proven, mut is_proven) = watch::channel(false);
        let hold_direct = async {
            match options.is_direct && is_proven.wait_for(|it| *it).await.is_ok() {
                true => direct.run().await,
                false => pending().await,
            }
        };
        let write = async {
            let mut pings = interval(PING);
            loop {
                let message = tokio::select! {
                    biased;
                    _ = pings.tick() => [&[CONTROL], &*json(&Control::Ping)].concat(),
                    Some(control) = said.recv() => [&[CONTROL], &*json(&control)].concat(),
                    cargo = cargo.recv() => [&[CARGO], &*cargo?].concat(),
                };
                for frame in sealer.seal(&message) {
                    let channel = path.borrow().clone();
                    match channel {
                        Some(channel) => channel.send(frame[..].into()).await.ok()?,
                        None => relay.send(addressed(*seat, &frame)).await.ok()?,
                    }
                }
            }
        };
        let read = async {
            let (mut link, mut path, mut has_relay) = (Some(Link { outbox, inbox }), path.clone(), true);
            let mut last_heard = Instant::now();
            loop {
                let frame = tokio::select! {
                    () = sleep_until(last_heard + SILENCE) => return None,
                    Ok(()) = path.changed() => {
                        heard.send(Heard::Direct).await.ok()?;
                        continue;
                    }
                    Some(frame) = direct_frames.recv() => frame,
                    frame = relayed.recv(), if has_relay => match frame {
                        Some(frame) => frame,
                        None if path.borrow().is_none() => return None,
                        None => {
                            has_relay = false;
                            continue;
                        }
                    },
                };
                if let Some((theirs, [])) = hello_in(&frame).filter(|_| !*leads) {
                    return Some(*theirs);
                }
                let (before, messages) = (opener.taken(), opener.open(&frame));
                if opener.taken() == before {
                    continue;
                }
                if let Some(link) = link.take() {
                    events.send(Event::Linked(link)).await.ok()?;
                    proven.send_replace(true);
                }
                for message in messages {
                    match message.split_first() {
                        Some((&CARGO, cargo)) => heard.send(Heard::Cargo(cargo.to_vec())).await.ok()?,
                        Some((&CONTROL, control)) => match serde_json::from_slice(control) {
                            // A page in the background may miss its own timers, so a ping gets an answer.
                            Ok(Control::Ping) => drop(say.try_send(Control::Pong)),
                            Ok(Control::Pong) | Err(_) => {}
                            Ok(control) => drop(negotiate.try_send(control)),
                        },
                        _ => {}
                    }
                }
                last_heard = Instant::now();
            }
        };
        tokio::select! {
            hello = read => hello,
            ended = write => ended,
            () = hold_direct => None,
        }
    }
}
