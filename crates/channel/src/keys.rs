//! A channel's secret, and all that comes from it.

use std::{fmt, io};

use ring::aead::{AES_256_GCM, LessSafeKey, UnboundKey};
use ring::digest::{SHA256, digest};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Secret(#[serde(with = "hex")] pub [u8; 32]);

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the secret of {}", self.room())
    }
}

fn derive(material: &[u8], salt: &[u8], purpose: &str) -> [u8; 32] {
    let (info, mut key) = ([b"aye/e1/", purpose.as_bytes()], [0; 32]);
    let extracted = Salt::new(HKDF_SHA256, salt).extract(material);
    extracted.expand(&info, HKDF_SHA256).and_then(|it| it.fill(&mut key)).expect("a short key");
    key
}

/// The first half of a SHA-256, in hexadecimal.
pub(crate) fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&digest(&SHA256, bytes).as_ref()[..16])
}

impl Secret {
    pub fn random() -> io::Result<Self> {
        let random = ring::rand::generate(&SystemRandom::new());
        random.map(|it| Self(it.expose())).map_err(|_| io::Error::other("the system gives no random bytes"))
    }

    /// Whoever guesses the text has the secret.
    pub fn of_topic(topic: &str) -> Self {
        Self(derive(topic.as_bytes(), &[], "topic"))
    }

    /// The channel's public name. In an invite it also shows that the secret was copied whole.
    pub fn room(&self) -> String {
        format!("c{}", hex::encode(&derive(&self.0, &[], "room")[..6]))
    }

    /// All that the signalling server gets.
    pub fn token(&self) -> [u8; 32] {
        derive(&self.0, &[], "token")
    }

    /// For one direction of one link. `agreed` comes from the two public keys, and is forgotten with the link.
    pub fn frame_key(&self, agreed: &[u8], sender: &[u8], receiver: &[u8]) -> LessSafeKey {
        let key = derive(&[&self.0, agreed].concat(), &[sender, receiver].concat(), "frames");
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &key).expect("a key of 32 bytes"))
    }
}

/// One member's own key, for one room.
pub struct Signer {
    pub(crate) pair: Ed25519KeyPair,
    pub room: String,
}

impl Signer {
    /// A replica has one `seed`, and a key for each person or agent who writes there.
    pub fn new(seed: &Secret, who: &str, room: String) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(&derive(&seed.0, who.as_bytes(), "member"));
        Self { pair: pair.expect("a seed of 32 bytes"), room }
    }

    pub fn key(&self) -> String {
        hex::encode(self.pair.public_key())
    }
}
