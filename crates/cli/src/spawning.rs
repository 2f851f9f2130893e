//! Bounds on what a command may do from inside an agent.

use aye_proto::AgentId;
use aye_session::identity::Caller;
use aye_store::crew::Crew;
use aye_store::{Home, Settings};

use crate::failure::Failure;

/// Gives the agent that starts another, if it is no person.
pub fn allow(settings: &Settings, home: &Home) -> Result<Option<AgentId>, Failure> {
    let Caller::Agent { id, .. } = Caller::of_this_process(home) else { return Ok(None) };
    let caller = home.agent(&id);
    // What it started would be outside the crew's budget.
    if caller.as_ref().is_some_and(|it| Crew::around(it.cwd.as_ref(), home).is_some()) {
        return Err(Failure::new("an agent of a crew cannot start agents")
            .with_hint("Add a task for the crew instead: ay todo new SUMMARY --owner none"));
    }
    let mut chain = std::iter::successors(caller, |agent| home.agent(agent.parent.as_ref()?));
    match chain.nth(settings.max_depth.saturating_sub(1)) {
        Some(_) => Err(Failure::new(format!("agents may start agents only {} deep", settings.max_depth))
            .with_hint("Do the work here, or add a task. A person can raise `max_depth` in the settings.")),
        None => Ok(Some(id)),
    }
}

pub fn only_a_person(what: &str, home: &Home) -> Result<(), Failure> {
    match Caller::of_this_process(home) {
        Caller::Person => Ok(()),
        _ => Err(Failure::new(format!("only a person can {what}, and this command runs inside an agent"))
            .with_hint("Ask your user to run it.")),
    }
}
