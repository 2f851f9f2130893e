//! A channel's messages as a set that only grows. Merging is a union, so its order does not matter.

use std::collections::HashSet;

use crate::keys::short_hash;
use crate::message::{Message, Place, Signed, authentic};

const MAX_MESSAGES: usize = 1_000_000;
pub const MAX_WEIGHT: usize = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Replica {
    messages: Vec<Message>,
    /// The author and id of each message that is vouched for and missing.
    awaited: HashSet<(String, String)>,
    ids: HashSet<String>,
    weight: usize,
}

/// Equal for equal runs of messages.
pub fn print(messages: &[Message]) -> String {
    short_hash(messages.iter().map(Message::id).collect::<String>().as_bytes())
}

impl Replica {
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub fn is_full(&self) -> bool {
        self.messages.len() >= MAX_MESSAGES || self.weight >= MAX_WEIGHT
    }

    /// From `from`, and before `to`.
    pub fn between(&self, from: &Place, to: &Place) -> &[Message] {
        let index = |place: &Place| self.messages.partition_point(|it| it.place < *place);
        self.messages.get(index(from)..index(to)).unwrap_or_default()
    }

    /// Takes what a peer sent. Gives the messages that are authentic and new, in order.
    pub fn merge(&mut self, batch: Vec<Signed>, room: &str) -> Vec<Message> {
        self.add(authentic(batch, room, &self.awaited))
    }

    /// Takes messages that are known to be authentic. Gives the new ones, in order.
    pub fn add(&mut self, mut batch: Vec<Message>) -> Vec<Message> {
        batch.retain(|message| self.ids.insert(message.id().into()));
        batch.sort_by(|a, b| a.place.cmp(&b.place));
        for message in &batch {
            self.weight += message.signed.weight();
            if !self.awaited.is_empty() {
                self.awaited.remove(&message.author_and_id());
            }
            if message.signed.prev.as_ref().is_some_and(|id| !self.ids.contains(id)) {
                self.awaited.extend(message.vouches_for());
            }
        }
        let Some(first) = batch.first() else { return batch };
        let settled = self.messages.partition_point(|it| it.place < first.place);
        self.messages.extend(batch.iter().cloned());
        self.messages[settled..].sort_by(|a, b| a.place.cmp(&b.place));
        batch
    }
}
