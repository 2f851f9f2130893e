//! Snapshots, with real git in scratch folders.
#![cfg(unix)]

mod history;
mod project;
mod property;
mod repositories;
mod restoring;
