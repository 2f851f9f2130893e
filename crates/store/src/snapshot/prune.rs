//! Drops old snapshots. Their objects go with the repository's next `git gc`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use jiff::Timestamp;

use super::history::REFS;
use super::{Repository, Result, workbench};

const MAX_PER_AGENT: usize = 100;
pub const MAX_AGE: Duration = Duration::from_hours(14 * 24);
/// A workbench this old belongs to a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(24);

struct Ref<'a> {
    agent: &'a str,
    number: u32,
    second: i64,
}

impl<'a> Ref<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (name, second) = line.split_once(' ')?;
        let (agent, number) = name.split_once('/')?;
        Some(Self { agent, number: number.parse().ok()?, second: second.parse().ok()? })
    }
}

impl Repository {
    /// Drops every agent's snapshots that are too old, or beyond its newest hundred. Gives their count.
    pub fn prune(&self, now: Timestamp) -> Result<usize> {
        self.remove_abandoned_workbenches();
        let format = "--format=%(refname:lstrip=3) %(committerdate:unix)";
        let listed = self.git().text(&["for-each-ref", format, &format!("{REFS}/")])?;
        let old = old(listed.lines().filter_map(Ref::parse).collect(), now);
        if !old.is_empty() {
            let orders: Vec<String> =
                old.iter().map(|it| format!("delete {REFS}/{}/{}\n", it.agent, it.number)).collect();
            self.git().feed(&["update-ref", "--no-deref", "--stdin"], orders.concat().as_bytes())?;
        }
        Ok(old.len())
    }

    fn remove_abandoned_workbenches(&self) {
        for entry in fs::read_dir(self.own_folder()).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
            if entry.file_name().to_string_lossy().starts_with(workbench::PREFIX)
                && age > Some(ABANDONED_AFTER)
            {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

fn old(mut refs: Vec<Ref>, now: Timestamp) -> Vec<Ref> {
    refs.sort_by_key(|it| Reverse(it.number));
    let mut counts = HashMap::new();
    refs.retain(|it| {
        let count = counts.entry(it.agent).or_insert(0);
        *count += 1;
        *count > MAX_PER_AGENT || now.as_second() - it.second >= MAX_AGE.as_secs().cast_signed()
    });
    refs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agent_keeps_its_newest_hundred() {
        let of = |agent, count| (1..=count).map(move |number| Ref { agent, number, second: 0 });
        let old = old(of("a", 102).chain(of("b", 100)).collect(), Timestamp::UNIX_EPOCH);
        assert_eq!(old.iter().map(|it| (it.agent, it.number)).collect::<Vec<_>>(), [("a", 2), ("a", 1)]);
    }
}
