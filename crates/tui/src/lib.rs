//! The built-in agent's interface. What is finished flows into the terminal's own scrollback, and only the rows
//! below that are ever drawn again.
//!
//! The agent runs on the `engine` thread, so no request or tool can hold up a key. Everything reaches `run` as
//! an `Input` on one queue, and at rest nothing wakes it.

mod app;
mod background;
mod blocks;
mod commands;
pub mod composer;
mod dialog;
mod diff;
mod engine;
mod events;
mod files;
pub mod frame;
mod highlight;
mod keys;
pub mod markdown;
mod outside;
mod questions;
mod recall;
mod run;
pub mod settling;
mod terminal;
pub mod text;
mod theme;
mod typing;
mod view;

pub use run::run;
