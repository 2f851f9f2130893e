//! Who has a task, and what becomes of it when they are gone.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use crate::editing::name;
use crate::{Block, Board, Kind, Party, Refusal, Stage, Task, TaskId, Turn};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Liveness {
    Active,
    Idle,
    Exited {
        well: bool,
    },
    /// It is no agent.
    Unknown,
}

impl Liveness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Idle => "idle",
            Self::Exited { .. } => "exited",
            Self::Unknown => "unknown",
        }
    }

    pub fn has_exited(self) -> bool {
        matches!(self, Self::Exited { .. })
    }
}

/// What `reconcile` saw. Only the first two change a task.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Finding {
    Orphan { task_id: TaskId, owner: String },
    ClearWaitingOnAgent { task_id: TaskId, agent: String },
    AnswererGone { task_id: TaskId, agent: String },
    NotifyUnblocked { task_id: TaskId, owner: String },
    AutoVerify { task_id: TaskId },
}

impl Board {
    /// It has work left, waits for nothing, and nobody is at it.
    pub fn is_ready(&self, task: &Task, liveness: impl Fn(&Party) -> Liveness) -> bool {
        task.steps().next().is_some_and(|step| step.gate.is_none() && step.to != Stage::Done)
            && !self.is_blocked(task)
            && task.owner.as_ref().is_none_or(|present| liveness(present).has_exited())
    }
}

impl Turn<'_> {
    pub(crate) fn hand(&mut self, id: TaskId, owner: Option<Party>) -> Result<(), Refusal> {
        let task = self.change(id)?;
        if let Some(owner) = &owner {
            name(&owner.name)?;
            task.count_as_worker(owner);
        }
        (task.owner, task.orphaned) = (owner, false);
        Ok(())
    }

    /// With no `owner` the task is free for anyone.
    pub fn claim(
        &mut self,
        id: TaskId,
        owner: Option<Party>,
        force: bool,
        liveness: impl Fn(&Party) -> Liveness,
    ) -> Result<(), Refusal> {
        let task = self.board.open(id)?;
        if task.kind == Kind::Question {
            return Err(Refusal::Question(id));
        }
        // Every command outside an agent has the same name, so a second claim under it may be a rival's.
        let is_its_to_give = |present: &Party| {
            present.is(self.caller)
                && (present.agent.is_some() || !owner.as_ref().is_some_and(|it| it.is(present)))
        };
        match &task.owner {
            Some(present) if !force && !is_its_to_give(present) && !liveness(present).has_exited() => {
                Err(Refusal::Owned { id, owner: present.name.clone() })
            }
            _ => self.hand(id, owner),
        }
    }

    /// Ends the turn of an agent of `crew`. It could else soften its task, close it unmerged, or start it afresh.
    pub fn spare_the_tasks_of(&self, crew: &Party) -> Result<(), Refusal> {
        let touched = self.changed().find(|task| task.revision > 1 && task.workers.contains(crew));
        touched.map_or(Ok(()), |task| Err(Refusal::LeftToTheCrew(task.id)))
    }

    /// Claims the best ready task: one whose owner has gone, then one that most others wait for, then the oldest.
    pub fn next(
        &mut self,
        owner: Party,
        is_wanted: impl Fn(&Task) -> bool,
        liveness: impl Fn(&Party) -> Liveness,
    ) -> Result<Option<TaskId>, Refusal> {
        let mut waiters = HashMap::new();
        for blocker in self.board.tasks().filter(|task| !task.is_closed()).flat_map(Task::blockers) {
            *waiters.entry(blocker).or_insert(0) += 1;
        }
        let ready = self.board.tasks().filter(|task| is_wanted(task) && self.board.is_ready(task, &liveness));
        let best = ready.min_by_key(|task| (task.owner.is_none(), Reverse(waiters.get(&task.id)), task.id));
        best.map(|task| task.id).map(|id| self.hand(id, Some(owner)).map(|()| id)).transpose()
    }

    pub fn reconcile(&mut self, liveness: impl Fn(&Party) -> Liveness) -> Result<Vec<Finding>, Refusal> {
        let mut findings = Vec::new();
        let open: Vec<Task> = self.board.tasks().filter(|task| !task.is_closed()).cloned().collect();
        for task in open {
            let task_id = task.id;
            if let Some(owner) = &task.owner {
                let (is_gone, owner) = (liveness(owner).has_exited(), owner.name.clone());
                // An owner that was resumed has its task back.
                if is_gone != task.orphaned {
                    self.change(task_id)?.orphaned = is_gone;
                }
                if is_gone && !task.orphaned {
                    findings.push(Finding::Orphan { task_id, owner });
                } else if !is_gone && self.board.is_unblocked(&task) {
                    findings.push(Finding::NotifyUnblocked { task_id, owner });
                }
            }
            match task.block.clone() {
                Some(Block::WaitingOnAgent { on })
                    if matches!(liveness(&on), Liveness::Idle | Liveness::Exited { well: true }) =>
                {
                    self.change(task_id)?.block = None;
                    findings.push(Finding::ClearWaitingOnAgent { task_id, agent: on.name });
                }
                Some(Block::WaitingOnAnswer { on } | Block::WaitingOnAgent { on })
                    if liveness(&on).has_exited() =>
                {
                    findings.push(Finding::AnswererGone { task_id, agent: on.name });
                }
                _ => {}
            }
            findings.extend(task.due_check().ok().map(|_| Finding::AutoVerify { task_id }));
        }
        Ok(findings)
    }
}
