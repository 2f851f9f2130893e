//! An agent's snapshots: one commit each, under `refs/aye/snapshots/ID/N`.
//!
//! The commits have no parents, so that pruning one frees what only it holds.

use std::collections::BTreeSet;

use aye_proto::AgentId;
use aye_proto::text::beginning;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::capture::both;
use super::workbench::Workbench;
use super::{Repository, Result, SnapshotError, Tree};
use crate::git;

pub const REFS: &str = "refs/aye/snapshots";
const VERSION: u32 = 1;
const MAX_LABEL_CHARACTERS: usize = 200;
/// How often a number may be lost to someone who takes a snapshot for the same agent.
const MAX_RACES: u32 = 20;
/// The next round of a loop waits for its snapshot, and pruning reads every ref.
const PRUNE_EVERY: u32 = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub number: u32,
    pub commit: String,
    pub tree: Tree,
    pub taken_at: Timestamp,
    pub label: String,
    /// The commit that was checked out.
    pub head: Option<String>,
    /// For one taken before an undo, the snapshot that was then restored.
    pub undone_to: Option<u32>,
    worktree: String,
}

/// Where a new snapshot stands among the commits and among the agent's others.
pub(super) struct Place {
    head: Option<String>,
    number: u32,
}

/// The body of the commit's message.
#[derive(Serialize, Deserialize)]
struct Note {
    version: u32,
    taken_at: Timestamp,
    label: String,
    head: Option<String>,
    undone_to: Option<u32>,
    worktree: String,
    left_out: BTreeSet<String>,
}

impl Note {
    fn into_snapshot(self, number: u32, commit: String, tree: String) -> Snapshot {
        let Self { taken_at, label, head, undone_to, worktree, left_out, .. } = self;
        Snapshot {
            number,
            commit,
            tree: Tree { id: tree, left_out },
            taken_at,
            label,
            head,
            undone_to,
            worktree,
        }
    }
}

impl Repository {
    /// Saves the working tree as the agent's next snapshot, and now and then prunes old ones.
    pub fn take(&self, agent: &AgentId, label: &str) -> Result<Snapshot> {
        let (tree, place) = both(|| self.capture(), || self.next_place(agent));
        let snapshot = self.save(agent, tree?, place?, label, None)?;
        if snapshot.number % PRUNE_EVERY == 1 {
            // The snapshot is safe, and a later one prunes again.
            let _ = self.prune(snapshot.taken_at);
        }
        Ok(snapshot)
    }

    pub fn find(&self, agent: &AgentId, number: u32) -> Result<Option<Snapshot>> {
        Ok(self.matching(&format!("{REFS}/{agent}/{number}"))?.pop())
    }

    /// Oldest first. It passes over those in a format that it does not know.
    pub fn list(&self, agent: &AgentId) -> Result<Vec<Snapshot>> {
        self.matching(&format!("{REFS}/{agent}/"))
    }

    fn matching(&self, refs: &str) -> Result<Vec<Snapshot>> {
        let format = "--format=%(refname:lstrip=4) %(objectname) %(tree) %(contents:body)";
        let listed = self.git().text(&["for-each-ref", format, refs])?;
        let snapshot = |line: &str| {
            let [number, commit, tree, note] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            let note = serde_json::from_str::<Note>(note).ok().filter(|note| note.version == VERSION)?;
            Some(note.into_snapshot(number.parse().ok()?, commit.into(), tree.into()))
        };
        let mut snapshots: Vec<Snapshot> = listed.lines().filter_map(snapshot).collect();
        snapshots.sort_by_key(|snapshot| snapshot.number);
        Ok(snapshots)
    }

    /// All worktrees see the same refs, but a snapshot says nothing of another one's files.
    pub fn check_is_own(&self, snapshot: &Snapshot) -> Result<()> {
        if snapshot.worktree == self.worktree_name() {
            Ok(())
        } else {
            Err(SnapshotError::OtherWorktree(snapshot.number))
        }
    }

    pub(super) fn save(
        &self,
        agent: &AgentId,
        tree: Tree,
        Place { head, mut number }: Place,
        label: &str,
        undone_to: Option<u32>,
    ) -> Result<Snapshot> {
        let note = Note {
            version: VERSION,
            taken_at: Timestamp::now(),
            label: beginning(label, MAX_LABEL_CHARACTERS),
            head,
            undone_to,
            worktree: self.worktree_name(),
            left_out: tree.left_out,
        };
        let body = serde_json::to_string(&note).map_err(std::io::Error::from)?;
        let message = format!("Aye snapshot for {agent}\n\n{body}\n");
        let commit =
            git::text(&Workbench::new(self)?.git().feed(&["commit-tree", &tree.id], message.as_bytes())?);
        let mut races = 0..MAX_RACES;
        // The empty old value makes git refuse a ref that exists.
        while let Err(error) =
            self.git().run(&["update-ref", &format!("{REFS}/{agent}/{number}"), &commit, ""])
        {
            races.next().ok_or(error)?;
            number = self.next_number(agent)?.max(number.saturating_add(1));
        }
        Ok(note.into_snapshot(number, commit, tree.id))
    }

    pub(super) fn next_place(&self, agent: &AgentId) -> Result<Place> {
        Ok(Place { head: self.head()?, number: self.next_number(agent)? })
    }

    fn next_number(&self, agent: &AgentId) -> Result<u32> {
        let listed = self.git().text(&[
            "for-each-ref",
            "--format=%(refname:lstrip=4)",
            &format!("{REFS}/{agent}/"),
        ])?;
        Ok(listed.lines().filter_map(|it| it.parse::<u32>().ok()).max().unwrap_or(0).saturating_add(1))
    }
}
