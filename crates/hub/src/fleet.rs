//! What a hub knows of the machines and their agents: a fold over facts, with no I/O.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use aye_proto::AgentId;
use aye_store::keyword::{self, FindError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Agent, Info, Reply};
use crate::storage::Credential;

pub const MAX_AGENTS: usize = 20_000;

/// Each may come twice without harm.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "fact", rename_all = "snake_case")]
pub enum Fact {
    Machine { id: String, name: String, info: Info },
    Agents { machine: String, agents: Vec<Arc<Agent>>, only: Option<Vec<AgentId>> },
    Events { machine: String, events: Vec<Value> },
    Credential(Credential),
}

#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Machine {
    pub id: String,
    pub name: String,
    pub online: bool,
    #[serde(flatten)]
    pub info: Info,
}

/// An agent as the API shows it.
#[derive(Clone, Serialize)]
pub struct Shown {
    /// `MACHINE:ID`. A machine chooses its agents' ids, so an id alone could be another machine's too.
    pub key: String,
    pub machine: String,
    pub machine_name: String,
    pub online: bool,
    #[serde(flatten)]
    pub agent: Arc<Agent>,
}

/// What dashboards are told.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Change {
    Machine { machine: Machine },
    MachineGone { id: String },
    Agents { agents: Vec<Shown> },
    AgentsGone { keys: Vec<String> },
    Events { events: Vec<Value> },
}

#[derive(Default)]
struct Entry {
    machine: Machine,
    agents: HashMap<AgentId, Arc<Agent>>,
}

impl Entry {
    fn show(&self, agent: &Arc<Agent>) -> Shown {
        let Machine { id, name, online, .. } = &self.machine;
        let key = format!("{id}:{}", agent.record.id);
        Shown { key, machine: id.clone(), machine_name: name.clone(), online: *online, agent: agent.clone() }
    }
}

#[derive(Default)]
pub struct Fleet {
    entries: BTreeMap<String, Entry>,
    /// Their tokens are revoked.
    gone: HashSet<String>,
}

impl Fleet {
    pub fn apply(&mut self, fact: &Fact) -> Vec<Change> {
        match fact {
            Fact::Machine { id, name, info } if !self.gone.contains(id) => {
                let known = &mut self.entries.entry(id.clone()).or_default().machine;
                let machine =
                    Machine { id: id.clone(), name: name.clone(), online: known.online, info: info.clone() };
                let is_news = std::mem::replace(known, machine.clone()) != machine;
                is_news.then_some(Change::Machine { machine }).into_iter().collect()
            }
            Fact::Agents { machine, agents, only } if let Some(entry) = self.entries.get_mut(machine) => {
                let (mut changed, mut keys) = (Vec::new(), Vec::new());
                for agent in agents {
                    if entry.agents.insert(agent.record.id.clone(), agent.clone()).as_ref() != Some(agent) {
                        changed.push(entry.show(agent));
                    }
                }
                if let Some(only) = only.as_ref().map(HashSet::<&AgentId>::from_iter) {
                    keys.extend(
                        entry
                            .agents
                            .extract_if(|id, _| !only.contains(id))
                            .map(|(id, _)| format!("{machine}:{id}")),
                    );
                }
                let changed = (!changed.is_empty()).then_some(Change::Agents { agents: changed });
                changed.into_iter().chain((!keys.is_empty()).then_some(Change::AgentsGone { keys })).collect()
            }
            Fact::Credential(Credential { id, revoked: true, .. }) => {
                self.gone.insert(id.clone());
                self.entries.remove(id).map(|_| Change::MachineGone { id: id.clone() }).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn set_online(&mut self, id: &str, online: bool) -> Option<Change> {
        let machine = &mut self.entries.get_mut(id)?.machine;
        (std::mem::replace(&mut machine.online, online) != online)
            .then(|| Change::Machine { machine: machine.clone() })
    }

    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.entries.values().map(|entry| &entry.machine)
    }

    pub fn agents(&self) -> impl Iterator<Item = Shown> {
        self.entries.values().flat_map(|entry| entry.agents.values().map(|agent| entry.show(agent)))
    }

    /// How many agents the machine would have with `agents`.
    pub fn count_with(&self, machine: &str, agents: &[Agent]) -> usize {
        let Some(known) = self.entries.get(machine).map(|entry| &entry.agents) else { return agents.len() };
        known.len() + agents.iter().filter(|it| !known.contains_key(&it.record.id)).count()
    }

    /// By its id or name.
    pub fn machine(&self, word: &str) -> Result<&Machine, Reply> {
        let named: Vec<&Machine> = match self.entries.get(word) {
            Some(entry) => vec![&entry.machine],
            None => self.machines().filter(|it| it.name.eq_ignore_ascii_case(word)).collect(),
        };
        match named.iter().filter(|it| it.online || named.len() == 1).collect::<Vec<_>>()[..] {
            [machine] => Ok(machine),
            _ if named.is_empty() => Err(Reply::error(404, format!("no machine is called `{word}`"))),
            _ => Err(Reply::error(409, format!("{} machines are called `{word}`; use an id", named.len()))),
        }
    }

    /// `keyword` may begin with a machine and a colon.
    fn scope<'a>(&self, keyword: &'a str) -> (Vec<Shown>, &'a str) {
        let narrowed = keyword.split_once(':').and_then(|(machine, rest)| {
            let entry = self.entries.get(&self.machine(machine).ok()?.id)?;
            Some((entry.agents.values().map(|agent| entry.show(agent)).collect(), rest))
        });
        narrowed.unwrap_or_else(|| (self.agents().collect(), keyword))
    }

    pub fn select(&self, keyword: &str, with_the_ended: bool) -> Vec<Shown> {
        let (mut agents, keyword) = self.scope(keyword);
        agents.retain(|it| with_the_ended || it.agent.record.is_alive());
        if keyword.is_empty() { agents } else { keyword::select(agents, keyword) }
    }

    pub fn find(&self, keyword: &str) -> Result<Shown, Reply> {
        let (agents, keyword) = self.scope(keyword);
        keyword::the_one(agents, keyword).map_err(|error| match &error {
            FindError::NoMatch(_) => Reply::error(404, error),
            FindError::Ambiguous { matches, .. } => {
                let keys =
                    matches.iter().take(10).map(|it| format!("{}:{}", it.machine_name, it.agent.record.id));
                Reply::error(409, format!("{error}; name one of {}", keys.collect::<Vec<_>>().join(", ")))
            }
        })
    }
}

impl std::borrow::Borrow<aye_proto::Record> for Shown {
    fn borrow(&self) -> &aye_proto::Record {
        &self.agent.record
    }
}
