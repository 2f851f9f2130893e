//! The ciphertext of one link, which is the same on the relay and on the direct path.
//!
//! A frame is its kind, a counter of 8 bytes, and AES-GCM of a flag and a piece of a message.

use std::collections::BTreeMap;

use ring::aead::{Aad, LessSafeKey, Nonce};

pub const HELLO: u8 = 1;
const SEALED: u8 = 2;
/// Every data channel carries this much whole.
pub const MAX_FRAME: usize = 16 << 10;
pub const MAX_PIECE: usize = 16_000;
pub const MAX_MESSAGE: usize = 4 << 20;
/// Frames on the direct path can overtake the last ones on the relay.
const MAX_EARLY: u64 = 512;
const MORE: u8 = 1;

fn nonce(counter: [u8; 8]) -> Nonce {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&counter);
    Nonce::assume_unique_for_key(nonce)
}

pub struct Sealer {
    key: LessSafeKey,
    next: u64,
}

impl Sealer {
    pub fn new(key: LessSafeKey) -> Self {
        Self { key, next: 0 }
    }

    pub fn seal(&mut self, message: &[u8]) -> Vec<Vec<u8>> {
        let count = message.len().div_ceil(MAX_PIECE);
        let seal = |(index, piece): (usize, &[u8])| {
            let (counter, mut body) =
                (self.next.to_be_bytes(), [&[u8::from(index + 1 < count)], piece].concat());
            self.next += 1;
            self.key
                .seal_in_place_append_tag(nonce(counter), Aad::empty(), &mut body)
                .expect("a short piece");
            [&[SEALED][..], &counter, &body].concat()
        };
        message.chunks(MAX_PIECE).enumerate().map(seal).collect()
    }
}

pub struct Opener {
    key: LessSafeKey,
    next: u64,
    early: BTreeMap<u64, Vec<u8>>,
    /// `None` while the rest of an oversized message goes by.
    partial: Option<Vec<u8>>,
}

impl Opener {
    pub fn new(key: LessSafeKey) -> Self {
        Self { key, next: 0, early: BTreeMap::new(), partial: Some(Vec::new()) }
    }

    /// How many frames have come with no gap before them.
    pub fn taken(&self) -> u64 {
        self.next
    }

    fn decrypt(&self, frame: &[u8]) -> Option<(u64, Vec<u8>)> {
        let (counter, body) = frame.strip_prefix(&[SEALED])?.split_first_chunk()?;
        let number = u64::from_be_bytes(*counter);
        if frame.len() > MAX_FRAME || !(self.next..self.next + MAX_EARLY).contains(&number) {
            return None;
        }
        Some((
            number,
            self.key.open_in_place(nonce(*counter), Aad::empty(), &mut body.to_vec()).ok()?.to_vec(),
        ))
    }

    /// Gives the messages that this frame completes. A damaged, replayed or oversized one changes nothing.
    pub fn open(&mut self, frame: &[u8]) -> Vec<Vec<u8>> {
        self.early.extend(self.decrypt(frame));
        let mut messages = Vec::new();
        while let Some(plain) = self.early.remove(&self.next) {
            self.next += 1;
            let Some((flag, piece)) = plain.split_first() else { continue };
            self.partial.take_if(|partial| partial.len() + piece.len() > MAX_MESSAGE);
            self.partial.iter_mut().for_each(|partial| partial.extend(piece));
            if *flag != MORE {
                messages.extend(self.partial.replace(Vec::new()));
            }
        }
        messages
    }
}
