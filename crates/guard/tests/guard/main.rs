//! Every act here is only judged, and never run.
#![cfg(unix)]

mod labelled;
mod limits;
mod paths;
mod properties;
mod repositories;
mod rules;
mod scene;
mod sets;
