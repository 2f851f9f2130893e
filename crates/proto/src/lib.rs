//! The words that every other crate shares: ids, states, events and wire messages.

pub mod duration;
mod event;
mod id;
mod launch;
mod state;
pub mod text;
pub mod wire;

pub use event::{Event, Stamped};
pub use id::{AgentId, BadId};
pub use launch::{Launch, Policy, Size};
pub use state::{Ending, ErrorKind, Exit, State, status};
