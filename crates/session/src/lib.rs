//! The holder that an agent lives in, and the thin client that shows it on a terminal.

pub mod client;
mod conversation;
pub mod environment;
pub mod holder;
pub mod hooks;
pub mod project;
mod trust;
