//! Finds what a replica lacks, and asks peers for just that.
//!
//! Each side only pulls. It compares the prints of ranges with a peer's, splits the ranges that differ, and
//! fetches those that are small. One peer is asked at a time, so a newcomer gets the history once.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::message::{Message, Place, Signed};
use crate::replica::{Replica, print};

/// A range with no more messages is fetched, by naming them.
const SMALL: usize = 16;
const PARTS: usize = 8;
const MAX_BOUNDS: usize = 2 * PARTS;
pub const MAX_BATCH: usize = 256 << 10;
/// A peer that gives nothing new for this long loses its turn to the next.
const TURN: Duration = Duration::from_secs(3);

pub type PeerId = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "t", rename_all = "lowercase")]
pub enum Say {
    /// The print of a whole replica.
    Have {
        print: String,
    },
    /// Messages that were just written.
    Push {
        messages: Vec<Signed>,
    },
    /// A print for the range between each two bounds. Answered by `Differ`.
    Compare {
        bounds: Vec<Place>,
        prints: Vec<String>,
    },
    Differ {
        parts: Vec<usize>,
    },
    /// Answered by `Found`.
    Fetch {
        from: Place,
        to: Place,
        held: Vec<String>,
    },
    /// The range goes on at `rest`.
    Found {
        messages: Vec<Signed>,
        rest: Option<Place>,
    },
}

#[derive(Default)]
struct Peer {
    print: Option<String>,
    /// Its print has not been looked at.
    has_news: bool,
    ranges: Vec<(Place, Place)>,
    /// The bounds of the question that it has yet to answer.
    asked: Option<Vec<Place>>,
}

#[derive(Default)]
pub struct Sync {
    peers: BTreeMap<PeerId, Peer>,
    turn: Option<(PeerId, Instant)>,
}

/// What comes of one thing that a peer said.
#[derive(Default)]
pub struct Outcome {
    pub answer: Option<Say>,
    pub fresh: Vec<Message>,
}

fn question(replica: &Replica, from: Place, to: Place) -> (Vec<Place>, Say) {
    let own = replica.between(&from, &to);
    if own.len() <= SMALL {
        let held = own.iter().map(|it| it.id().into()).collect();
        return (vec![from.clone(), to.clone()], Say::Fetch { from, to, held });
    }
    let cuts: Vec<usize> = match to == Place::END {
        // Most differences are recent, so the parts shrink towards the end.
        true => (1..PARTS as u32).rev().filter_map(|power| own.len().checked_sub(PARTS.pow(power))).collect(),
        false => (1..PARTS).map(|part| own.len() * part / PARTS).collect(),
    };
    let cuts = cuts.into_iter().filter(|cut| *cut > 0).map(|cut| own[cut].place.clone());
    let bounds: Vec<Place> = [from].into_iter().chain(cuts).chain([to]).collect();
    let prints = bounds.array_windows().map(|[from, to]| print(replica.between(from, to))).collect();
    (bounds.clone(), Say::Compare { bounds, prints })
}

fn differences(replica: &Replica, bounds: &[Place], prints: &[String]) -> Say {
    let ranges = bounds.array_windows().zip(prints).take(MAX_BOUNDS).enumerate();
    let parts = ranges.filter_map(|(part, ([from, to], theirs))| {
        let own = replica.between(from, to);
        (!own.is_empty() && print(own) != *theirs).then_some(part)
    });
    Say::Differ { parts: parts.collect() }
}

fn found(replica: &Replica, from: &Place, to: &Place, held: &[String]) -> Say {
    let held: HashSet<&str> = held.iter().map(String::as_str).collect();
    let (mut messages, mut weight) = (Vec::new(), 0);
    for message in replica.between(from, to).iter().filter(|it| !held.contains(it.id())) {
        weight += message.signed.weight();
        if weight > MAX_BATCH {
            return Say::Found { messages, rest: Some(message.place.clone()) };
        }
        messages.push(message.signed.clone());
    }
    Say::Found { messages, rest: None }
}

impl Sync {
    pub fn forget(&mut self, peer: PeerId) {
        self.peers.remove(&peer);
    }

    /// Some peer has said that it holds just what `replica` does.
    pub fn is_shared(&self, replica: &Replica) -> bool {
        let own = Some(print(replica.messages()));
        self.peers.values().any(|peer| peer.print == own)
    }

    pub fn hear(
        &mut self,
        id: PeerId,
        said: Say,
        replica: &mut Replica,
        room: &str,
        now: Instant,
    ) -> Outcome {
        let (peer, mut outcome) = (self.peers.entry(id).or_default(), Outcome::default());
        match said {
            Say::Have { print } => (peer.print, peer.has_news) = (Some(print), true),
            Say::Push { .. } | Say::Found { .. } if replica.is_full() => peer.asked = None,
            Say::Push { messages } => outcome.fresh = replica.merge(messages, room),
            Say::Compare { bounds, prints } => outcome.answer = Some(differences(replica, &bounds, &prints)),
            Say::Fetch { from, to, held } => outcome.answer = Some(found(replica, &from, &to, &held)),
            Say::Differ { parts } => {
                let bounds = peer.asked.take().unwrap_or_default();
                let differing = bounds.array_windows().enumerate().filter(|(part, _)| parts.contains(part));
                peer.ranges.extend(differing.rev().map(|(_, [from, to])| (from.clone(), to.clone())));
            }
            Say::Found { messages, rest } => {
                if let Some(([from, to], rest)) =
                    peer.asked.take().as_deref().and_then(<[_]>::as_array).zip(rest)
                    && *from < rest
                {
                    peer.ranges.push((rest, to.clone()));
                }
                outcome.fresh = replica.merge(messages, room);
                if let Some((_, since)) =
                    self.turn.as_mut().filter(|it| it.0 == id && !outcome.fresh.is_empty())
                {
                    *since = now;
                }
            }
        }
        outcome
    }

    /// When `ask` may have something to say though nothing was heard.
    pub fn deadline(&self) -> Option<Instant> {
        self.turn.map(|(_, since)| since + TURN)
    }

    /// The next question, and whom it is for.
    pub fn ask(&mut self, replica: &Replica, now: Instant) -> Option<(PeerId, Say)> {
        let last = self.turn.take();
        let current = last.filter(|(_, since)| now < *since + TURN);
        if current.is_some_and(|(id, _)| self.peers.get(&id).is_some_and(|peer| peer.asked.is_some())) {
            self.turn = current;
            return None;
        }
        let first = current.map(|(id, _)| id).or(last.map(|(id, _)| id + 1)).unwrap_or(0);
        let in_turn: Vec<PeerId> =
            self.peers.range(first..).chain(self.peers.range(..first)).map(|it| *it.0).collect();
        in_turn.into_iter().find_map(|id| {
            let peer = self.peers.get_mut(&id).filter(|peer| peer.asked.is_none())?;
            if peer.ranges.is_empty()
                && std::mem::take(&mut peer.has_news)
                && peer.print != Some(print(replica.messages()))
            {
                peer.ranges.push((Place::START, Place::END));
            }
            let (from, to) = peer.ranges.pop()?;
            let (bounds, question) = question(replica, from, to);
            peer.asked = Some(bounds);
            self.turn = current.filter(|it| it.0 == id).or(Some((id, now)));
            Some((id, question))
        })
    }
}
