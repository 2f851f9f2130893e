//! Finds what has changed among this machine's agents, from the registry and the journal of events.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use aye_proto::text::beginning;
use aye_proto::wire::{Held, View};
use aye_proto::{AgentId, Record, State, digest};
use aye_session::remote::Remote;
use aye_store::Journal;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc::Sender;

use super::projects::Projects;
use super::{Launches, Machine};
use crate::json;
use crate::protocol::{Agent, Info, Up, key_of};

const POLL: Duration = Duration::from_millis(30);
/// A killed holder writes no event.
const LIVING: Duration = Duration::from_millis(500);
const ALL: Duration = Duration::from_secs(30);
/// For a hub that has joined NATS after the last report expired.
const AFRESH: Duration = Duration::from_hours(1);
const FROZEN: Duration = Duration::from_millis(300);
const BATCH: usize = 256 << 10;
/// In characters.
const MAX_TEXT: usize = 50_000;

/// Until the hub is gone.
pub fn run(machine: &Machine, cursor: Option<String>, up: &Sender<Up>) -> Option<()> {
    let mut follower = Journal::of(&machine.home).follow();
    let mut events: Vec<Value> = follower.entries().into_iter().map(bounded).collect();
    if let Some(stored) = events.iter().rposition(|event| Some(key_of(event)) == cursor) {
        events.drain(..=stored);
    }
    let mut watch = Watch { machine, up, known: HashMap::new(), info: None, projects: Projects::default() };
    let (mut due, mut lately) = ([Instant::now(); 3], HashSet::new());
    while !up.is_closed() {
        let now = Instant::now();
        let mut is_due =
            |which: usize, every| (now >= due[which]).then(|| due[which] = now + every).is_some();
        let (afresh, all, living) = (is_due(0, AFRESH), is_due(1, ALL), is_due(2, LIVING));
        if afresh {
            (watch.known, watch.info) = (HashMap::new(), None);
            machine.keys.forget_the_old();
        }
        let ids =
            events.iter().filter_map(|event| AgentId::try_from(event["agent"].as_str()?.to_owned()).ok());
        // A holder writes its record just after its event.
        let earlier = std::mem::replace(&mut lately, ids.collect());
        if afresh || all {
            watch.all(afresh)?;
        } else {
            watch.some(earlier.union(&lately).cloned().collect(), living)?;
        }
        batches(events).try_for_each(|events| watch.send(Up::Events { events }))?;
        std::thread::sleep(POLL);
        events = follower.entries().into_iter().map(bounded).collect();
    }
    None
}

fn bounded(mut event: Value) -> Value {
    for value in event.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Some(text) = value.as_str().filter(|text| text.len() > MAX_TEXT) {
            *value = beginning(text, MAX_TEXT).into();
        }
    }
    event
}

fn batches<T: Serialize>(items: Vec<T>) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter().peekable();
    std::iter::from_fn(move || {
        let (mut batch, mut size) = (Vec::new(), 0);
        while let Some(item) = items.next_if(|_| size < BATCH) {
            size += json(&item).len();
            batch.push(item);
        }
        Some(batch).filter(|batch| !batch.is_empty())
    })
}

pub fn asking(record: &Record, view: &View) -> String {
    digest(json(&(record.state_since, &record.question, &view.options, &view.held)))[..16].into()
}

struct Watch<'a> {
    machine: &'a Machine,
    up: &'a Sender<Up>,
    known: HashMap<AgentId, Agent>,
    info: Option<Info>,
    projects: Projects,
}

impl Watch<'_> {
    fn send(&self, message: Up) -> Option<()> {
        self.up.blocking_send(message).ok()
    }

    fn all(&mut self, afresh: bool) -> Option<()> {
        let records = self.machine.home.agents();
        let only: HashSet<AgentId> = records.iter().map(|it| it.id.clone()).collect();
        self.report_info(self.machine.clis())?;
        self.report(records)?;
        if afresh || self.known.len() > only.len() {
            self.known.retain(|id, _| only.contains(id));
            self.send(Up::Agents { agents: Vec::new(), only: Some(only.into_iter().collect()) })?;
        }
        Some(())
    }

    fn some(&mut self, mut ids: HashSet<AgentId>, with_the_living: bool) -> Option<()> {
        let mut records = Vec::new();
        if with_the_living {
            records = self.machine.home.living();
            ids.extend(self.known.values().filter(|it| it.record.is_alive()).map(|it| it.record.id.clone()));
            records.iter().for_each(|record| drop(ids.take(&record.id)));
            self.report_info(self.info.as_ref().map(|it| it.clis.clone()).unwrap_or_default())?;
        }
        records.extend(ids.iter().filter_map(|id| self.machine.home.agent(id)));
        self.report(records)
    }

    fn report_info(&mut self, clis: Vec<String>) -> Option<()> {
        let projects = self.projects.of(self.known.values().map(|it| &it.record));
        let info = Info { accepts_launches: self.machine.launches == Launches::Always, clis, projects };
        if self.info.replace(info.clone()).as_ref() == Some(&info) {
            Some(())
        } else {
            self.send(Up::Info(info))
        }
    }

    fn report(&mut self, records: Vec<Record>) -> Option<()> {
        let mut changed = Vec::new();
        for agent in records.into_iter().map(|record| described(record, self.machine)) {
            if self.known.get(&agent.record.id) != Some(&agent) {
                self.known.insert(agent.record.id.clone(), agent.clone());
                changed.push(agent);
            }
        }
        batches(changed).try_for_each(|agents| self.send(Up::Agents { agents, only: None }))
    }
}

fn described(record: Record, machine: &Machine) -> Agent {
    let look = || {
        let mut remote = Remote::to(&machine.home, &record).ok()?;
        remote.set_patience(Some(FROZEN)).and_then(|()| remote.view()).ok()
    };
    let view = (record.state == State::NeedsInput).then(look).flatten();
    let asking = view.as_ref().map(|view| asking(&record, view));
    let View { options, held, .. } = view.unwrap_or_default();
    let held = held.map(|it| Held { act: beginning(&it.act, MAX_TEXT), reason: beginning(&it.reason, 1000) });
    Agent { record, options, held, asking }
}
