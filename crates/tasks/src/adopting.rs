//! Takes over the tasks of another tool's list.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::{Block, Draft, Evidence, Refusal, Stage, TaskId, Turn};

/// Its ids are those of the other list.
#[derive(Clone, Debug)]
pub struct Foreign {
    pub id: TaskId,
    pub draft: Draft,
    pub stage: Option<Stage>,
    pub block: Option<Block>,
    pub evidence: Vec<Evidence>,
    pub created_at: Timestamp,
}

impl Turn<'_> {
    /// Gives the old and the new id of each that it adds. One that was taken over earlier is known by its age.
    pub fn adopt(&mut self, all: &[Foreign]) -> Result<Vec<(TaskId, TaskId)>, Refusal> {
        let mut known: HashMap<Timestamp, Vec<TaskId>> = HashMap::new();
        self.board.tasks().for_each(|it| known.entry(it.created_at).or_default().push(it.id));
        let (mut ids, mut added) = (HashMap::new(), Vec::new());
        for task in all {
            let id = match known.get_mut(&task.created_at).filter(|it| !it.is_empty()) {
                Some(earlier) => earlier.remove(0),
                None => {
                    added.push(task);
                    self.create(Draft { dependencies: Vec::new(), ..task.draft.clone() })?
                }
            };
            ids.insert(task.id, id);
        }
        for task in &added {
            let id = ids[&task.id];
            task.draft
                .dependencies
                .iter()
                .filter_map(|it| ids.get(it))
                .try_for_each(|it| self.depend(id, *it))?;
            let block = match &task.block {
                Some(Block::BlockedByTask { task_id }) => {
                    ids.get(task_id).map(|it| Block::BlockedByTask { task_id: *it })
                }
                other => other.clone(),
            };
            self.block(id, block)?;
            let own = self.change(id)?;
            (own.created_at, own.evidence) = (task.created_at, task.evidence.clone());
            own.enter(
                task.stage
                    .filter(|stage| own.kind.steps().iter().any(|it| it.to == *stage))
                    .unwrap_or(own.stage),
            );
        }
        Ok(added.iter().map(|it| (it.id, ids[&it.id])).collect())
    }
}
