//! End-to-end encrypted channels. docs/channel-protocol.md is the format, which `web/w` speaks too.
//!
//! A `replica` is a set of signed messages, and `sync` decides what to ask a peer for. The `mesh` meets peers
//! through a `signal` server and holds a `link` to each, whose sealed `frames` are relayed or go `direct`.
//! A `member` joins the two for the channel in a `folder`.

pub mod binding;
pub mod direct;
pub mod folder;
pub mod frames;
pub mod invite;
pub mod keys;
mod link;
pub mod log;
pub mod member;
pub mod mesh;
pub mod message;
pub mod replica;
pub mod signal;
pub mod sync;

fn json(value: &impl serde::Serialize) -> Vec<u8> {
    // Text, numbers and lists of them cannot fail.
    serde_json::to_vec(value).unwrap_or_default()
}
