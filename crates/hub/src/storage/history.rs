//! The machines, their agents and their events.

use std::collections::HashSet;
use std::sync::Arc;

use aye_proto::AgentId;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior, params};
use serde_json::Value;

use super::{Result, Storage};
use crate::fleet::Fact;
use crate::json;
use crate::protocol::{Agent, key_of};

const KEPT_SECONDS: i64 = 30 * 24 * 3600;
const KEPT_EVENTS: i64 = 2_000_000;
/// The setting that says how much of NATS's stream is stored.
pub const POSITION: &str = "nats-position";

/// A fact, and its place in NATS's stream.
pub type Placed = (Fact, Option<String>);

impl Storage {
    /// All or none. Gives the events that were new.
    pub(crate) fn store(&self, facts: &[Placed]) -> Result<Vec<Value>> {
        let (transaction, mut new) =
            (Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate)?, Vec::new());
        for (fact, position) in facts {
            match fact {
                Fact::Machine { id, .. } => {
                    let sql =
                        "INSERT INTO machines VALUES (?1, ?2, NULL) ON CONFLICT DO UPDATE SET fact = ?2";
                    self.0.prepare_cached(sql)?.execute([id, &json(fact)])?;
                }
                Fact::Agents { machine, agents, only } => {
                    self.store_agents(machine, agents, only.as_deref())?
                }
                Fact::Events { machine, events } => self.store_events(machine, events, &mut new)?,
                Fact::Credential(credential) => self.keep(credential, false)?,
            }
            position.iter().try_for_each(|position| self.set(POSITION, position))?;
        }
        transaction.commit()?;
        Ok(new)
    }

    fn store_agents(&self, machine: &str, agents: &[Arc<Agent>], only: Option<&[AgentId]>) -> Result<()> {
        let sql = "INSERT INTO agents VALUES (?1, ?2, ?3, NULL) ON CONFLICT DO UPDATE SET json = ?3";
        for agent in agents {
            self.0.prepare_cached(sql)?.execute([machine, agent.record.id.as_str(), &json(agent)])?;
        }
        if let Some(only) = only {
            let sql = "DELETE FROM agents WHERE machine = ? AND id NOT IN (SELECT value FROM json_each(?))";
            self.0.execute(sql, [machine, &json(&only)])?;
        }
        Ok(())
    }

    fn store_events(&self, machine: &str, events: &[Value], new: &mut Vec<Value>) -> Result<()> {
        let mut insert =
            self.0.prepare_cached("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?)")?;
        for event in events {
            let (agent, now) = (event["agent"].as_str().unwrap_or_default(), Timestamp::now().as_second());
            if insert.execute(params![machine, agent, key_of(event), now, event.to_string()])? > 0 {
                new.push(numbered(event.clone(), self.0.last_insert_rowid(), machine));
            }
        }
        let sql = "INSERT INTO machines VALUES (?1, NULL, ?2) ON CONFLICT DO UPDATE SET cursor = coalesce(?2, cursor)";
        self.0.prepare_cached(sql)?.execute(params![machine, events.last().map(key_of)])?;
        Ok(())
    }

    /// The facts that give the fleet as it was last known.
    pub(crate) fn recall(&self) -> Result<Vec<Fact>> {
        let revoked: Vec<_> = self.credentials()?.into_iter().filter(|it| it.revoked).collect();
        let gone: HashSet<String> = revoked.iter().map(|it| it.id.clone()).collect();
        let mut facts: Vec<Fact> = revoked.into_iter().map(Fact::Credential).collect();
        for fact in self.parsed::<Fact>("SELECT fact FROM machines WHERE fact NOTNULL", [])? {
            if let Fact::Machine { id, .. } = &fact
                && !gone.contains(id)
            {
                let agents = self.parsed("SELECT json FROM agents WHERE machine = ?", [id])?;
                let agents = Fact::Agents { machine: id.clone(), agents, only: None };
                facts.extend([fact, agents]);
            }
        }
        Ok(facts)
    }

    pub(crate) fn cursor(&self, machine: &str) -> Result<Option<String>> {
        let mut query = self.0.prepare_cached("SELECT cursor FROM machines WHERE id = ?")?;
        Ok(query.query_row([machine], |row| row.get(0)).optional()?.flatten())
    }

    /// The oldest first: those that follow `after`, or else the latest.
    pub(crate) fn events(
        &self,
        of: Option<(&str, &str)>,
        after: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Value>> {
        let whose = if of.is_some() { "machine = ?1 AND agent = ?2" } else { "?1 = ?2" };
        let (order, (machine, agent)) =
            (if after.is_some() { "ASC" } else { "DESC" }, of.unwrap_or_default());
        let sql = format!(
            "SELECT json_array(number, machine, json(json)) FROM events WHERE {whose} AND number > ?3 ORDER BY number {order} LIMIT ?4"
        );
        let mut rows: Vec<(i64, String, Value)> =
            self.parsed(&sql, params![machine, agent, after.unwrap_or(0), limit])?;
        rows.sort_by_key(|row| row.0);
        Ok(rows.into_iter().map(|(number, machine, event)| numbered(event, number, &machine)).collect())
    }

    pub(crate) fn keep_report(&self, machine: &str, agent: &Agent, report: &Value) -> Result<()> {
        let sql = "INSERT INTO agents VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET report = ?4";
        self.0.execute(sql, [machine, agent.record.id.as_str(), &json(agent), &report.to_string()])?;
        Ok(())
    }

    pub(crate) fn report(&self, machine: &str, agent: &str) -> Result<Option<Value>> {
        Ok(self
            .parsed(
                "SELECT report FROM agents WHERE machine = ? AND id = ? AND report NOTNULL",
                [machine, agent],
            )?
            .pop())
    }

    /// Its events stay.
    pub(super) fn forget_machine(&self, id: &str) -> Result<()> {
        self.0.execute("DELETE FROM agents WHERE machine = ?", [id])?;
        self.0.execute("DELETE FROM machines WHERE id = ?", [id])?;
        Ok(())
    }

    pub(crate) fn prune(&self) -> Result<()> {
        let sql = "DELETE FROM events WHERE number <= (SELECT max(number) FROM events) - ?1
                   OR number < coalesce((SELECT number FROM events WHERE stored_at > ?2 ORDER BY number LIMIT 1), 1 << 62)";
        self.0.execute(sql, [KEPT_EVENTS, Timestamp::now().as_second() - KEPT_SECONDS])?;
        Ok(())
    }
}

fn numbered(mut event: Value, number: i64, machine: &str) -> Value {
    if let Some(fields) = event.as_object_mut() {
        fields.extend([("number".into(), number.into()), ("machine".into(), machine.into())]);
    }
    event
}
