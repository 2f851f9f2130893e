//! Follows a parsed command as a shell would, down every branch, and runs nothing.

mod braces;
mod builtins;
mod expand;
mod flow;
mod simple;
mod world;

pub use world::{Machine, Streams, World};
