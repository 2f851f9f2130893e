//! From a first look to an update.

mod config;
mod demo;
mod import;
mod migration;
mod setup;
mod update;
