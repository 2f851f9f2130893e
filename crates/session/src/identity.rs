//! Whose a process is: a person's, or an agent's. Descent decides, which a process cannot change.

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
    /// `lineage` is a process and its ancestors.
    pub fn of(lineage: &[u32], home: &Home) -> Self {
        if lineage.is_empty() {
            return Self::Unknown;
        }
        let named = |pid: &u32| home.agent(&AgentId::try_from(tree::variable(*pid, AGENT_VARIABLE)?).ok()?);
        let claims: Vec<(u32, Record)> = lineage.iter().filter_map(|pid| Some((*pid, named(pid)?))).collect();
        let by_holder = claims.iter().find(|(pid, agent)| agent.holder_pid == *pid);
        // Only Linux hands orphans to the holder, and only while that lives.
        let by_variable = || claims.iter().find(|(_, agent)| agent.exit_status.is_none());
        by_holder
            .or_else(by_variable)
            .map_or(Self::Person, |(_, agent)| Self::Agent { id: agent.id.clone(), confined: agent.confined })
    }

    pub fn of_this_process(home: &Home) -> Self {
        Self::of(&tree::lineage(std::process::id()), home)
    }

    pub fn is_confined(&self) -> bool {
        matches!(self, Self::Agent { confined: true, .. } | Self::Unknown)
    }
}
