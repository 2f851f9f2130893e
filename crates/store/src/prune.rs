//! Forgets ended agents, with their logs and any worktree that holds no work.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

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

/// The ended agents that are older than a week, or beyond the newest 200. A reboot can kill more at once.
fn old(mut agents: Vec<Record>, now: Timestamp) -> Vec<Record> {
    agents.retain(|agent| !agent.is_alive());
    agents.sort_by_key(|agent| std::cmp::Reverse(agent.state_since));
    let is_old = |(rank, agent): &(usize, Record)| {
        now.duration_since(agent.state_since).as_secs() >= MAX_AGE.as_secs().cast_signed()
            || *rank >= MAX_ENDED && agent.exit_status.is_some()
    };
    agents.into_iter().enumerate().filter(is_old).map(|(_, agent)| agent).collect()
}

/// Nobody asked for these by name, so a worktree's ignored files keep it too.
pub fn by_rule(home: &Home) -> io::Result<Vec<Pruned>> {
    home.note_the_killed()?;
    Ok(prune(home, old(home.agents(), Timestamp::now()), true))
}

pub fn prune(home: &Home, agents: Vec<Record>, spare_ignored: bool) -> Vec<Pruned> {
    agents
        .into_iter()
        .map(|agent| Pruned { kept: forget(home, &agent, spare_ignored).err(), agent })
        .collect()
}

fn forget(home: &Home, agent: &Record, spare_ignored: bool) -> Result<(), String> {
    let _no_resume = home.lock_the_ended().map_err(|error| error.to_string())?;
    let folder = home.agent_folder(&agent.id);
    if home.agent(&agent.id).is_some_and(|now| now.is_alive() || now.started_at != agent.started_at) {
        return Err("it is running".into());
    }
    if let Some(message) = folder.undelivered(false).first() {
        return Err(format!("a message was never delivered; read {}, then remove it", message.display()));
    }
    if let Some(worktree) = worktree::of(&folder).map_err(|error| error.to_string())? {
        let stays = |reason| format!("its worktree {} stays, since {reason}", worktree.path.display());
        let real_path = worktree.path.canonicalize().unwrap_or_else(|_| worktree.path.clone());
        if let Some(other) = home.living().iter().find(|other| Path::new(&other.cwd).starts_with(&real_path))
        {
            return Err(stays(format!("{} is running in it", other.label())));
        }
        if let Some(file) = spare_ignored.then(|| worktree::ignored_in(&worktree)).flatten() {
            let reason = format!("it has ignored files such as {file}; `ay prune {}` removes them", agent.id);
            return Err(stays(worktree::work_in(&worktree).unwrap_or(reason)));
        }
        worktree::remove(&worktree).map_err(stays)?;
    }
    home.forget(&agent.id).map_err(|error| error.to_string())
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
