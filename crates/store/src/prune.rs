//! Forgets ended agents, with their logs and any worktree that holds no work.

use std::fs;
use std::path::Path;
use std::time::Duration;

use aye_proto::Record;
use jiff::Timestamp;
use serde::Serialize;

use crate::{Home, worktree};

const MAX_AGE: Duration = Duration::from_hours(7 * 24);
const MAX_ENDED: usize = 200;
const EVERY: Duration = Duration::from_hours(1);

#[derive(Serialize)]
pub struct Pruned {
    #[serde(flatten)]
    pub agent: Record,
    /// Why it stays, if it does.
    pub kept: Option<String>,
}

/// The ended agents that are older than a week, or beyond the newest 200.
pub fn old(mut agents: Vec<Record>, now: Timestamp) -> Vec<Record> {
    agents.retain(|agent| !agent.is_alive());
    agents.sort_by_key(|agent| std::cmp::Reverse(agent.state_since));
    let is_recent =
        |agent: &&Record| now.duration_since(agent.state_since).as_secs() < MAX_AGE.as_secs().cast_signed();
    agents.split_off(agents.iter().take(MAX_ENDED).take_while(is_recent).count())
}

pub fn prune(home: &Home, agents: Vec<Record>) -> Vec<Pruned> {
    let living = home.living();
    agents.into_iter().map(|agent| Pruned { kept: forget(home, &agent, &living).err(), agent }).collect()
}

fn forget(home: &Home, agent: &Record, living: &[Record]) -> Result<(), String> {
    let folder = home.agent_folder(&agent.id);
    if agent.is_alive() {
        return Err("it is running".into());
    }
    if let Some(message) = folder.undelivered(false).first() {
        return Err(format!("a message was never delivered; read {}, then remove it", message.display()));
    }
    if let Some(worktree) = worktree::of(&folder).map_err(|error| error.to_string())? {
        let stays = |reason| format!("its worktree {} stays, since {reason}", worktree.path.display());
        let real_path = worktree.path.canonicalize().unwrap_or_else(|_| worktree.path.clone());
        if let Some(other) = living.iter().find(|other| Path::new(&other.cwd).starts_with(&real_path)) {
            return Err(stays(format!("{} is running in it", other.label())));
        }
        worktree::remove(&worktree).map_err(stays)?;
    }
    home.forget(&agent.id)
        .map_err(|error| error.to_string())?
        .then_some(())
        .ok_or_else(|| "it is running".into())
}

/// Whether an hour has passed since this last said so. The first call only starts the clock.
pub fn is_due(home: &Home) -> bool {
    let stamp = home.path().join("pruned");
    let age = fs::metadata(&stamp).and_then(|it| it.modified()).ok().map(|at| at.elapsed().unwrap_or(EVERY));
    let restart = || {
        aye_sys::files::private()
            .write(true)
            .create(true)
            .truncate(true)
            .open(&stamp)?
            .set_modified(std::time::SystemTime::now())
    };
    age.is_none_or(|age| age >= EVERY) && restart().is_ok() && age.is_some()
}
