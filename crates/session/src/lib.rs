//! The holder that an agent lives in, and the clients that launch it, show it and talk to it.

pub mod account;
pub mod client;
pub mod confinement;
mod conversation;
pub mod environment;
pub mod errand;
pub mod ground;
pub mod holder;
pub mod hooks;
pub mod identity;
pub mod launch;
pub mod project;
pub mod protection;
pub mod reading;
pub mod relay;
pub mod remote;
pub mod saved;
pub mod seat;
mod trust;
