//! One interface to the model providers. Vendor shapes end here.
//!
//! Each of the four `wire` formats builds a request from a neutral history, and folds a stream into a `Reply`.
//! That is pure. The `client` does the I/O and the retries, and `provider` and `models` are data.

mod client;
mod discovery;
mod error;
mod history;
pub mod models;
pub mod provider;
pub mod wire;

pub use client::{Client, Endpoint, Prepared, Progress, cause, http_builder, read_up_to};
pub use error::LlmError;
pub use history::{Call, Delta, Image, Item, Outcome, Reply, Request, Stop, ToolSpec, Usage};
