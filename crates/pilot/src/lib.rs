//! What state an agent is in, and which key to press.
//!
//! Everything here is a pure function of events and the time. The holder does the I/O.

pub mod acts;
mod answer;
pub mod args;
mod choose;
mod clock;
mod courier;
mod judge;
mod observer;
mod order;
mod person;
mod pilot;
pub mod profile;
mod read;
mod recovery;
pub mod replay;
mod results;
mod scene;
mod signals;
mod transcript;
mod turn;
mod typing;
mod verdict;

pub use pilot::{Action, Audience, Judged, Next, Pilot, Process, Ticket};
pub use typing::{MAX_PROMPT, is_command};
pub use verdict::Fault;
