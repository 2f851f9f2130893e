//! Whose a process is: a person's, or an agent's. Descent decides, which a process cannot change.

use std::path::PathBuf;

use aye_proto::{AgentId, Record};
use aye_store::Home;
use aye_sys::tree;

use crate::environment::AGENT_VARIABLE;

#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    Person,
    Agent {
        id: AgentId,
        confined: bool,
    },
    /// It ended before it could be looked at, and gets the fewest rights.
    Unknown,
}

impl Caller {
    /// For a holder, which no sandbox confines. `lineage` is a process and its ancestors.
    pub fn of(lineage: &[u32], home: &Home) -> Self {
        Self::find(lineage, home, || None)
    }

    fn find(lineage: &[u32], home: &Home, by_hidden_holder: impl FnOnce() -> Option<Record>) -> Self {
        if lineage.is_empty() {
            return Self::Unknown;
        }
        let named = |pid: &u32| home.agent(&AgentId::try_from(tree::variable(*pid, AGENT_VARIABLE)?).ok()?);
        let claims: Vec<(u32, Record)> = lineage.iter().filter_map(|pid| Some((*pid, named(pid)?))).collect();
        let by_holder = claims.iter().find(|(pid, agent)| agent.holder_pid == *pid).map(|(_, it)| it.clone());

        // Only Linux hands orphans to the holder, and only while that lives. A command can change its own
        // variables, so the claim of its farthest ancestor counts.
        let by_variable = || claims.into_iter().map(|(_, it)| it).rfind(|it| it.exit_status.is_none());
        by_holder
            .or_else(by_hidden_holder)
            .or_else(by_variable)
            .map_or(Self::Person, |agent| Self::Agent { id: agent.id, confined: agent.confined })
    }

    pub fn of_this_process(home: &Home) -> Self {
        let lineage = tree::lineage(std::process::id());
        // Aye's sandbox hides the holder's variables from what runs inside.
        Self::find(&lineage, home, || by_descent(&lineage, home.living()).filter(|agent| agent.confined))
    }

    pub fn is_confined(&self) -> bool {
        matches!(self, Self::Agent { confined: true, .. } | Self::Unknown)
    }
}

/// The agents that this process descends from, but that `home` does not know.
pub fn of_another_home(home: &Home) -> impl Iterator<Item = Record> {
    tree::lineage(std::process::id()).into_iter().filter_map(move |pid| {
        let id = AgentId::try_from(tree::variable(pid, AGENT_VARIABLE)?).ok()?;
        let variable = |name| tree::variable(pid, name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let theirs = variable("AYE_HOME").or_else(|| Some(variable("HOME")?.join(".aye")))?;
        Home::at(theirs).agent(&id).filter(|agent| agent.exit_status.is_none() && home.agent(&id).is_none())
    })
}

/// The agent of the nearest holder in `lineage`.
pub(crate) fn by_descent(lineage: &[u32], living: Vec<Record>) -> Option<Record> {
    let distance = |agent: &Record| lineage.iter().position(|pid| *pid == agent.holder_pid);
    living.into_iter().filter(|agent| distance(agent).is_some()).min_by_key(distance)
}

/// It is not from inside a sandbox with process ids of its own.
pub(crate) fn holder_is_in_sight(agent: &Record) -> bool {
    tree::variable(agent.holder_pid, AGENT_VARIABLE).is_some_and(|id| id == agent.id.as_str())
}
