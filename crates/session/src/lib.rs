//! The holder that an agent lives in, and the clients that launch it, show it and talk to it.

pub mod account;
pub mod client;
mod conversation;
pub mod environment;
pub mod holder;
pub mod hooks;
pub mod launch;
pub mod project;
pub mod remote;
pub mod saved;
mod trust;
