//! The hub, which shows the agents of many machines to browsers and scripts.
//!
//! A `machine` reports its agents and carries out orders. The hub turns the reports into facts, which the `bus`
//! shares with other hubs, `storage` keeps and `fleet` folds into what is shown. `server` is the locked door to it.

pub mod address;
pub mod attach;
mod bus;
pub mod client;
mod fleet;
mod hub;
pub mod machine;
pub mod protocol;
pub mod server;
pub mod signalling;
pub mod storage;
mod switchboard;
mod tls;

use std::io;

/// `bytes` random bytes, in hexadecimal.
pub fn random(bytes: usize) -> io::Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(random))
}

fn json(value: &impl serde::Serialize) -> String {
    // Only a path that is not Unicode can fail, and those were made text where they were read.
    serde_json::to_string(value).unwrap_or_default()
}

pub fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().to_lowercase()
}

/// Runs `work` to its end. What it leaves running is dropped.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(outcome)
}
