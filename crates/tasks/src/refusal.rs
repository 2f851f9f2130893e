//! Why a change is not made.

use crate::{Stage, Step, TaskId};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no task {id}; {}", last.map_or("the list is empty".into(), |last| format!("the ids go from T1 to {last}")))]
    NoSuchTask { id: TaskId, last: Option<TaskId> },
    #[error("{0} is empty")]
    Empty(&'static str),
    #[error("{what} is over the limit of {limit}")]
    TooLarge { what: &'static str, limit: usize },
    #[error("`{0}` is not an http or https link")]
    BadLink(String),
    #[error("{id} is {stage}")]
    Closed { id: TaskId, stage: Stage },
    #[error("{0} is open already")]
    Open(TaskId),
    #[error("that would be a cycle: {}", list(.0, " waits for "))]
    Cycle(Vec<TaskId>),
    #[error("{id} does not wait for {blocker}")]
    NoSuchDependency { id: TaskId, blocker: TaskId },
    #[error("{id} belongs to {owner}")]
    Owned { id: TaskId, owner: String },
    #[error("{0} is the crew's task, which its agents cannot change")]
    LeftToTheCrew(TaskId),
    #[error("{id} is {stage}, and can go only to {}", list(allowed, " or "))]
    NoSuchStep { id: TaskId, stage: Stage, allowed: Vec<Step> },
    #[error("{id} has not passed the gate {gate}")]
    GateShut { id: TaskId, gate: &'static str, has_check: bool },
    #[error("{name} worked on {id}, and so cannot approve it")]
    OwnWork { id: TaskId, name: String },
    #[error("{name} asked {id}, and so cannot answer it")]
    OwnQuestion { id: TaskId, name: String },
    #[error("this command runs inside the agent {agent}, which cannot act as {name}")]
    Impostor { agent: String, name: String },
    #[error("only a person can {0}")]
    NeedsAPerson(String),
    #[error("a command decides the gate of {0}")]
    HasCheck(TaskId),
    #[error("{0} has no command to run")]
    NoCheck(TaskId),
    #[error("{0} changed while its command ran")]
    Changed(TaskId),
    #[error("{0} is a question, which stays with those who ask and answer it")]
    Question(TaskId),
    #[error("{0} asks nothing")]
    NoQuestion(TaskId),
}

fn list(items: &[impl ToString], between: &str) -> String {
    const SHOWN: usize = 12;
    let mut words: Vec<String> = items.iter().map(ToString::to_string).collect();
    if words.len() > SHOWN {
        words.splice(SHOWN - 2..words.len() - 1, ["…".into()]);
    }
    words.join(between)
}
