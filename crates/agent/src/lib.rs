//! The built-in coding agent, with no interface of its own: prompts go in, and `Event`s come out.
//!
//! A `session` is an append-only log, and each request is a pure view of it, so a crash leaves nothing to
//! repair. A `turn` asks the model and runs its `calls`, each past `permission` and the `hooks`.

mod agent;
mod calls;
mod compaction;
pub mod config;
pub mod connect;
pub mod consents;
pub mod context;
mod controls;
mod event;
mod fault;
mod holder;
mod hooks;
mod intake;
pub mod keys;
mod mcp;
mod options;
mod permission;
pub mod places;
mod replay;
pub mod rewind;
pub mod session;
mod shell;
mod side;
mod spending;
mod subagent;
pub mod sweeper;
pub mod tools;
mod turn;

pub use agent::Agent;
pub use controls::Controls;
pub use event::{
    Answer, CallView, Ending, Event, Mode, Permission, Prompt, Question, Status, Todo, TodoState, Turn,
};
pub use fault::Fault;
pub use mcp::ServerState;
pub use options::{Opening, Options};
