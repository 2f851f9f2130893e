//! What Aye itself draws on a terminal. Nothing here reads a clock or does I/O.

pub mod bar;
mod editor;
pub mod notice;
pub mod panel;
pub mod stage;
