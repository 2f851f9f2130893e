//! An agent's conversation as text: what its log holds, and what is still only on its screen.

use std::time::Duration;

use aye_proto::Record;
use aye_proto::wire::View;
use aye_store::{Home, TextReader};
use serde::{Deserialize, Serialize};

use crate::remote::Remote;

/// The holder's view, or as much of it as an agent without one has left on disk.
pub fn view(home: &Home, agent: &Record) -> View {
    let asked = Remote::to(home, agent).and_then(|mut remote| {
        remote.set_patience(Some(Duration::from_secs(4)))?;
        remote.view()
    });
    asked.unwrap_or_else(|_| {
        let (logged, unlogged) = TextReader::of(&home.agent_folder(&agent.id)).left_behind();
        View { logged, unlogged, is_still: true, ..View::default() }
    })
}

#[derive(Serialize, Deserialize)]
pub struct Page {
    /// From the log, up to the offset `logged`.
    pub finished: String,
    pub logged: u64,
    pub unlogged: String,
    pub is_still: bool,
    pub is_alive: bool,
}

impl Page {
    /// From the offset `after`, or else with the last `lines` of the log.
    pub fn of(home: &Home, agent: &Record, after: Option<u64>, lines: usize) -> Self {
        let is_alive = home.agent(&agent.id).is_some_and(|agent| agent.is_alive());
        let View { logged, unlogged, is_still, .. } = view(home, agent);
        let reader = TextReader::of(&home.agent_folder(&agent.id));
        let bytes = after.map_or_else(|| reader.ending(logged, lines), |after| reader.between(after, logged));
        Self { finished: String::from_utf8_lossy(&bytes).into(), logged, unlogged, is_still, is_alive }
    }

    pub fn last_lines(&self, count: usize) -> String {
        let text = self.finished.clone() + &self.unlogged;
        let lines: Vec<&str> = text.trim_end().lines().collect();
        lines[lines.len().saturating_sub(count)..].join("\n")
    }
}
