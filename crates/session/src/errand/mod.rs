//! Slow work that a holder has done by a process of its own, inside the agent's sandbox.
//!
//! It reads one errand from stdin, and answers in JSON Lines.

mod call;
pub mod check;
mod round;

use std::io::{self, BufRead, Write};

use aye_cruise::{Assessment, Preparation};
use aye_pilot::stream::News;
use aye_proto::AgentId;
use aye_store::snapshot::Repository;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use call::Call;
pub use check::flaw;
pub use round::read_brief;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Snapshot {
        agent: AgentId,
        label: String,
    },
    /// With no `agent` there is no repository to use.
    Prepare {
        agent: Option<AgentId>,
        preparation: Preparation,
    },
    Assess {
        agent: AgentId,
        assessment: Assessment,
    },
    Call(Call),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    News(News),
    /// The last one.
    End(Result<Value, String>),
}

pub fn run() -> io::Result<()> {
    fn json(outcome: Outcome<impl Serialize>) -> Outcome<Value> {
        Ok(serde_json::to_value(outcome?)?)
    }
    let mut line = String::new();
    io::stdin().lock().read_line(&mut line)?;
    let outcome = match serde_json::from_str(&line)? {
        Errand::Snapshot { agent, label } => json(snapshot(&agent, &label)),
        Errand::Prepare { agent, preparation } => json(round::prepare(agent.as_ref(), &preparation)),
        Errand::Assess { agent, assessment } => json(round::assess(&agent, &assessment)),
        Errand::Call(call) => json(call.run(|news| answer(&Answer::News(news)))),
    };
    answer(&Answer::End(outcome.map_err(|error| error.to_string())))
}

fn answer(answer: &Answer) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(answer)?)
}

fn repository() -> Outcome<Option<Repository>> {
    Ok(Repository::at(&std::env::current_dir()?)?)
}

fn snapshot(agent: &AgentId, label: &str) -> Outcome<()> {
    repository()?.map(|repository| repository.take(agent, label)).transpose()?;
    Ok(())
}
