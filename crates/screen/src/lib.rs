//! Terminal emulation: what an agent's output looks like, and what it asks of its terminal.
//!
//! Nothing here does I/O or knows any CLI.

mod emulator;
pub mod fit;
pub mod input;
mod jump;
mod margin;
mod modes;
mod page;
mod paint;
mod report;
mod screen;
mod split;
pub mod typing;

pub use margin::Margin;
pub use page::{Cursor, Page, Row, Style};
pub use report::{Report, ReportState};
pub use screen::{Reply, Screen};
