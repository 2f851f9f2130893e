//! The rules of the shared task list: who may own, move and approve a task.
//!
//! The caller, the time and who is alive are arguments. The journal belongs to `store`.

mod adopting;
mod board;
pub mod checklist;
pub mod crew;
mod editing;
mod gates;
mod kind;
mod ownership;
mod refusal;
mod task;

pub use adopting::Foreign;
pub use board::{Board, Turn};
pub use editing::{Draft, Edit};
pub use gates::Proof;
pub use kind::{Kind, Stage, Step};
pub use ownership::{Finding, Liveness};
pub use refusal::Refusal;
pub use task::{Block, Evidence, Party, Task, TaskId};
