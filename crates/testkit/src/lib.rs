//! For tests only: a scripted model, a fake agent, a scratch world and a terminal to run things in.
#![cfg(unix)]

mod fleet;
mod lab;
pub mod model;
pub mod script;
pub mod strict;
mod terminal;
mod wait;

pub use fleet::{HOLD, assert_has};
pub use lab::{Lab, Run};
pub use terminal::Terminal;
pub use wait::{Signal, is_alive, kill, until};
