//! The words that every other crate shares: ids, states, events and wire messages.

mod digest;
pub mod duration;
mod event;
pub mod guard;
mod id;
mod launch;
pub mod plan;
mod record;
pub mod run;
mod state;
pub mod text;
pub mod wire;

pub use digest::digest;
pub use event::{Event, Occasion, Stamped};
pub use id::{AgentId, BadId};
pub use launch::{Comeback, Launch, Notify, Policy, Sandbox, Size, Worktree};
pub use record::Record;
pub use state::{Ending, ErrorKind, Exit, State, status};
