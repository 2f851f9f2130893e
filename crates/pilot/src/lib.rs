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
pub mod meter;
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
pub mod stream;
mod transcript;
mod turn;
mod typing;
mod verdict;

pub use pilot::{Action, Audience, Engagement, Judged, Lull, Next, Pilot, Process, Stumble, Ticket};
pub use typing::{MAX_PROMPT, is_command, plain_words};
pub use verdict::Fault;
