//! Slow work that a holder has done by a process of its own, inside the agent's sandbox.

use std::io::{self, BufRead};

use aye_proto::AgentId;
use aye_store::snapshot::Repository;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Snapshot { agent: AgentId, label: String },
}

/// Reads one errand from stdin, and prints what came of it.
pub fn run() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let outcome: Result<serde_json::Value, String> = match serde_json::from_str(&line)? {
        Errand::Snapshot { agent, label } => {
            snapshot(&agent, &label).map(|()| serde_json::Value::Null).map_err(|error| error.to_string())
        }
    };
    Ok(serde_json::to_writer(io::stdout(), &outcome)?)
}

fn snapshot(agent: &AgentId, label: &str) -> Result<(), Box<dyn std::error::Error>> {
    if let Some(repository) = Repository::at(&std::env::current_dir()?)? {
        repository.take(agent, label)?;
    }
    Ok(())
}
