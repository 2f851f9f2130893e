//! All tasks, and what waits for what.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use jiff::Timestamp;

use crate::{Block, Party, Refusal, Task, TaskId};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Board {
    tasks: BTreeMap<TaskId, Box<Task>>,
    last_id: Option<TaskId>,
}

/// One caller's changes to a board. After a refusal the board is dropped, so that none of them counts.
pub struct Turn<'a> {
    pub board: &'a mut Board,
    pub(crate) caller: &'a Party,
    pub(crate) now: Timestamp,
    /// Each changed task as it was, unless it is new.
    before: BTreeMap<TaskId, Option<Task>>,
}

impl Board {
    /// Takes in a stored task, unless a later revision is known.
    pub fn recall(&mut self, task: Task) {
        self.last_id = self.last_id.max(Some(task.id));
        if self.tasks.get(&task.id).is_none_or(|known| known.revision <= task.revision) {
            self.tasks.insert(task.id, Box::new(task));
        }
    }

    /// Keeps the id of a task that can no longer be read from going to another.
    pub fn reserve(&mut self, id: TaskId) {
        if id == self.next_id() {
            self.last_id = Some(id);
        }
    }

    pub(crate) fn next_id(&self) -> TaskId {
        TaskId(self.last_id.map_or(1, |last| last.0.saturating_add(1)))
    }

    pub fn get(&self, id: TaskId) -> Result<&Task, Refusal> {
        self.tasks.get(&id).map(Box::as_ref).ok_or(Refusal::NoSuchTask { id, last: self.last_id })
    }

    pub fn open(&self, id: TaskId) -> Result<&Task, Refusal> {
        let task = self.get(id)?;
        if task.is_closed() { Err(Refusal::Closed { id, stage: task.stage }) } else { Ok(task) }
    }

    /// The oldest first.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(Box::as_ref)
    }

    pub fn open_blockers(&self, task: &Task) -> impl Iterator<Item = TaskId> {
        task.blockers().filter(|id| !self.get(*id).is_ok_and(Task::is_closed))
    }

    pub fn is_blocked(&self, task: &Task) -> bool {
        !task.is_closed() && waits(task, |id| self.get(id).ok())
    }

    /// It waited for other tasks, and all of them are closed.
    pub fn is_unblocked(&self, task: &Task) -> bool {
        !task.is_closed() && task.blockers().next().is_some() && !self.is_blocked(task)
    }

    pub(crate) fn allow_waiting(&self, id: TaskId, blocker: TaskId) -> Result<(), Refusal> {
        self.get(blocker)?;
        let (mut reached_from, mut queue) = (HashMap::from([(blocker, None)]), VecDeque::from([blocker]));
        while let Some(at) = queue.pop_front() {
            if at == id {
                let mut cycle: Vec<_> = std::iter::successors(Some(id), |it| reached_from[it]).collect();
                cycle.push(id);
                cycle.reverse();
                return Err(Refusal::Cycle(cycle));
            }
            for next in self.get(at).into_iter().flat_map(Task::blockers) {
                if let Entry::Vacant(entry) = reached_from.entry(next) {
                    entry.insert(Some(at));
                    queue.push_back(next);
                }
            }
        }
        Ok(())
    }

    pub fn turn<'a>(&'a mut self, caller: &'a Party, now: Timestamp) -> Turn<'a> {
        Turn { board: self, caller, now, before: BTreeMap::new() }
    }
}

fn waits<'a>(task: &Task, find: impl Fn(TaskId) -> Option<&'a Task>) -> bool {
    task.block.as_ref().is_some_and(|block| !matches!(block, Block::BlockedByTask { .. }))
        || task.blockers().any(|id| !find(id).is_some_and(Task::is_closed))
}

impl Turn<'_> {
    pub(crate) fn add(&mut self, task: Task) {
        self.before.insert(task.id, None);
        self.board.recall(task);
    }

    pub(crate) fn change(&mut self, id: TaskId) -> Result<&mut Task, Refusal> {
        let missing = Refusal::NoSuchTask { id, last: self.board.last_id };
        let task = self.board.tasks.get_mut(&id).ok_or(missing)?;
        self.before.entry(id).or_insert_with(|| {
            let before = Task::clone(task);
            (task.revision, task.updated_at) = (task.revision.saturating_add(1), self.now);
            Some(before)
        });
        Ok(task)
    }

    /// What has to be stored.
    pub fn changed(&self) -> impl Iterator<Item = &Task> {
        self.before.keys().filter_map(|id| self.board.get(*id).ok())
    }

    /// The tasks that waited before this turn, and can go on now.
    pub fn freed(&self) -> Vec<TaskId> {
        let earlier = |id| self.before.get(&id).map_or_else(|| self.board.get(id).ok(), Option::as_ref);
        let touched: HashSet<TaskId> = self.before.keys().copied().collect();
        let is_freed = |task: &&Task| {
            (touched.contains(&task.id) || task.blockers().any(|id| touched.contains(&id)))
                && !task.is_closed()
                && !self.board.is_blocked(task)
                && earlier(task.id).is_some_and(|before| waits(before, earlier))
        };
        self.board.tasks().filter(is_freed).map(|task| task.id).collect()
    }
}
