//! Finds agents by a keyword: an id, a pid, a name, a CLI, a folder or words of the prompt.

use std::borrow::Borrow;

use aye_proto::{AgentId, Record};

use crate::Home;

#[derive(Debug, thiserror::Error)]
pub enum FindError<T = Record> {
    #[error("no agent matches `{0}`")]
    NoMatch(String),
    #[error("`{keyword}` matches {} agents", matches.len())]
    Ambiguous { keyword: String, matches: Vec<T> },
}

/// The agents that `keyword` names exactly, or else all that it fits.
pub fn select<T: Borrow<Record>>(agents: Vec<T>, keyword: &str) -> Vec<T> {
    let exists = agents.iter().any(|agent| is_exactly(agent.borrow(), keyword));
    agents
        .into_iter()
        .filter(
            |agent| if exists { is_exactly(agent.borrow(), keyword) } else { fits(agent.borrow(), keyword) },
        )
        .collect()
}

fn is_exactly(agent: &Record, keyword: &str) -> bool {
    // An ended agent's pid may be anyone's by now.
    let is_its_pid = agent.is_alive() && agent.pid.is_some_and(|pid| keyword.parse() == Ok(pid));
    agent.id.as_str().eq_ignore_ascii_case(keyword) || agent.is_named(keyword) || is_its_pid
}

fn fits(agent: &Record, keyword: &str) -> bool {
    if keyword == "." {
        return std::env::current_dir().is_ok_and(|here| here.as_os_str() == agent.cwd.as_str());
    }
    let keyword = keyword.to_lowercase();
    let texts = [agent.name.as_ref(), Some(&agent.cli), Some(&agent.cwd), agent.prompt.as_ref()];
    !keyword.trim().is_empty()
        && (agent.id.as_str().starts_with(&keyword)
            || agent.pid.is_some_and(|pid| keyword.parse() == Ok(pid))
            || texts.into_iter().flatten().any(|text| text.to_lowercase().contains(&keyword)))
}

/// The one agent that is meant. An exact id or name wins, and the living come before the ended.
pub fn find(home: &Home, keyword: &str) -> Result<Record, FindError> {
    if let Some(agent) = AgentId::try_from(keyword.to_lowercase()).ok().and_then(|id| home.agent(&id)) {
        return Ok(agent);
    }
    // The usual case needs no look at the ended ones.
    match home.living().into_iter().find(|agent| is_exactly(agent, keyword)) {
        Some(agent) => Ok(agent),
        None => the_one(home.agents(), keyword),
    }
}

pub fn the_one<T: Borrow<Record>>(agents: Vec<T>, keyword: &str) -> Result<T, FindError<T>> {
    let (mut matches, is_alive) = (select(agents, keyword), |agent: &T| agent.borrow().is_alive());
    if matches.iter().any(is_alive) {
        matches.retain(is_alive);
    }
    matches.sort_by_key(|agent| agent.borrow().state_since);
    // A name is free again when its agent ends, and then means the last to have had it.
    if matches.len() > 1 && (is_alive(&matches[0]) || !matches[0].borrow().is_named(keyword)) {
        return Err(FindError::Ambiguous { keyword: keyword.to_owned(), matches });
    }
    matches.pop().ok_or_else(|| FindError::NoMatch(keyword.to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn agent(id: &str, name: &str, state: &str, prompt: &str, second: u8) -> Record {
        let at = format!("2026-01-01T00:00:0{second}Z");
        serde_json::from_value(json!({
            "version": 1, "id": id, "name": name, "cli": "claude", "pid": 70 + second, "holder_pid": 1, "cwd": "/src/shop",
            "state": state, "state_since": at, "why": "", "prompt": prompt, "started_at": at, "has_turns": true,
            "read_only": false, "protection": "", "confined": false, "queued": 0,
        }))
        .unwrap()
    }

    #[test]
    fn exact_beats_loose_and_living_beats_ended() {
        let agents = vec![
            agent("aaaa0001", "api", "exited", "fix the login", 1),
            agent("aaaa0002", "api", "exited", "again", 2),
            agent("bbbb0003", "api-tests", "busy", "fix the Login tests", 3),
            agent("cccc0004", "docs", "idle", "write about 73", 4),
        ];
        let found = |keyword| {
            the_one(agents.clone(), keyword).map(|it| it.id.to_string()).map_err(|it| it.to_string())
        };
        for (keyword, id) in [
            ("API", "aaaa0002"),
            ("login", "bbbb0003"),
            ("73", "bbbb0003"),
            ("cc", "cccc0004"),
            ("again", "aaaa0002"),
        ] {
            assert_eq!(found(keyword).as_deref(), Ok(id), "{keyword}");
        }
        assert_eq!(found("shop").unwrap_err(), "`shop` matches 2 agents");
        assert_eq!(found("").unwrap_err(), "no agent matches ``");
    }
}
