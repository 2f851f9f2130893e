//! One signed message, and its place in the order that every replica shares.

use std::collections::HashSet;

use ring::signature::{ED25519, UnparsedPublicKey};
use serde::{Deserialize, Serialize};

use crate::json;
use crate::keys::{Signer, short_hash};

pub const MAX_TEXT: usize = 64 << 10;
pub const MAX_NAME: usize = 64;
/// One less than the largest whole number of JavaScript, which ends the order.
pub const MAX_CLOCK: u64 = (1 << 53) - 2;
/// So many digits of a key are shown. A lookalike would take 2^48 tries.
pub const SHORT_KEY: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Human,
    Agent,
    /// Aye's own word about a bound agent, which prompts nobody.
    Note,
}

/// As it travels. The order of the fields is part of what is signed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signed {
    /// The public key.
    pub author: String,
    /// An earlier message of the same author, which this one vouches for.
    pub prev: Option<String>,
    /// The author's time in milliseconds, or one more than the latest that the author had seen.
    pub clock: u64,
    pub at: u64,
    pub name: String,
    pub role: Role,
    /// The message that it answers.
    pub re: Option<String>,
    pub text: String,
    pub sig: String,
}

/// The clock, the time and the id.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place(pub u64, pub u64, pub String);

impl Place {
    pub const START: Self = Self(0, 0, String::new());
    pub const END: Self = Self(MAX_CLOCK + 1, 0, String::new());
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub place: Place,
    pub signed: Signed,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub name: String,
    pub role: Role,
    pub re: Option<String>,
    pub text: String,
}

pub fn check_name(name: &str) -> Result<(), String> {
    // These would let a name turn the key beside it around, or hide it.
    let moves_text =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    match (1..=MAX_NAME).contains(&name.len()) && !name.contains(moves_text) {
        true => Ok(()),
        false => Err(format!("a name has 1 to {MAX_NAME} bytes, on one line")),
    }
}

pub fn check_text(text: &str) -> Result<(), String> {
    match text.len() {
        0 => Err("the message is empty".into()),
        1..=MAX_TEXT => Ok(()),
        size => Err(format!("the message has {size} bytes, and the limit is {MAX_TEXT}")),
    }
}

fn is_hex(text: &str, bytes: usize) -> bool {
    text.len() == 2 * bytes && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl Signed {
    fn content(&self, room: &str) -> Vec<u8> {
        let Self { author, prev, clock, at, name, role, re, text, .. } = self;
        json(&("aye/e1/message", room, author, prev, clock, at, name, role, re, text))
    }

    fn is_well_formed(&self) -> bool {
        is_hex(&self.author, 32)
            && is_hex(&self.sig, 64)
            && self.prev.iter().chain(&self.re).all(|id| is_hex(id, 16))
            && self.clock.max(self.at) <= MAX_CLOCK
            && check_name(&self.name).and(check_text(&self.text)).is_ok()
    }

    fn is_authentic(&self, room: &str) -> bool {
        let (Ok(key), Ok(signature)) = (hex::decode(&self.author), hex::decode(&self.sig)) else {
            return false;
        };
        UnparsedPublicKey::new(&ED25519, key).verify(&self.content(room), &signature).is_ok()
    }

    pub fn short_key(&self) -> &str {
        self.author.get(..SHORT_KEY).unwrap_or_default()
    }

    /// About what it takes in JSON, if little in it needs an escape.
    pub fn weight(&self) -> usize {
        self.text.len() + 400
    }
}

impl Message {
    /// It does not check the signature.
    pub fn of(signed: Signed) -> Self {
        Self { place: Place(signed.clock, signed.at, short_hash(&json(&signed))), signed }
    }

    /// `latest` is the highest clock in the replica.
    pub fn sign(draft: Draft, signer: &Signer, prev: Option<String>, latest: u64, now: u64) -> Self {
        let Draft { name, role, re, text } = draft;
        let (clock, at) = (now.max(latest + 1).min(MAX_CLOCK), now.min(MAX_CLOCK));
        let mut signed =
            Signed { author: signer.key(), prev, clock, at, name, role, re, text, sig: String::new() };
        signed.sig = hex::encode(signer.pair.sign(&signed.content(&signer.room)));
        Self::of(signed)
    }

    pub fn id(&self) -> &str {
        &self.place.2
    }

    /// The author and the id of the message that this one vouches for.
    pub(crate) fn vouches_for(&self) -> Option<(String, String)> {
        Some((self.signed.author.clone(), self.signed.prev.clone()?))
    }

    pub(crate) fn author_and_id(&self) -> (String, String) {
        (self.signed.author.clone(), self.id().into())
    }
}

/// Leaves out what is malformed or forged. A message that a later one of its author vouches for needs no
/// check of its own, so a long history costs one signature for each author in a batch.
pub fn authentic(batch: Vec<Signed>, room: &str, awaited: &HashSet<(String, String)>) -> Vec<Message> {
    let (mut vouched, mut good) = (HashSet::new(), Vec::new());
    for message in batch.into_iter().rev().filter(Signed::is_well_formed).map(Message::of) {
        let name = message.author_and_id();
        if vouched.remove(&name) || awaited.contains(&name) || message.signed.is_authentic(room) {
            vouched.extend(message.vouches_for());
            good.push(message);
        }
    }
    good.reverse();
    good
}
