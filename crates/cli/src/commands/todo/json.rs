//! A task as scripts get it.

use aye_proto::AgentId;
use aye_tasks::{Block, Board, Evidence, Kind, Task, TaskId};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::team::Team;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shown<'a> {
    id: TaskId,
    kind: Kind,
    state: &'static str,
    summary: &'a str,
    description: &'a str,
    owner: Option<&'a str>,
    owner_id: Option<&'a AgentId>,
    owner_liveness: Option<&'static str>,
    tags: &'a [String],
    blocked_by: &'a [TaskId],
    blocked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting_on_liveness: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    orphaned_from: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target_tier: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    acceptance_criteria: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<&'a str>,
    satisfied_gates: &'a [String],
    verify_evidence: &'a [Evidence],
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl<'a> Shown<'a> {
    pub fn of(task: &'a Task, board: &Board, team: &Team) -> Self {
        let block = |block: &Block| match block {
            Block::WaitingOnAgent { on } => {
                json!({"type": "waiting-on-agent", "agent": on.name, "agentId": on.agent})
            }
            Block::WaitingOnAnswer { on } => {
                json!({"type": "waiting-on-answer", "agent": on.name, "agentId": on.agent})
            }
            other => json!(other),
        };
        Self {
            id: task.id,
            kind: task.kind,
            state: task.state(),
            summary: &task.summary,
            description: task.description.as_deref().unwrap_or_default(),
            owner: task.owner.as_ref().map(|it| it.name.as_str()),
            owner_id: task.owner.as_ref().and_then(|it| it.agent.as_ref()),
            owner_liveness: task.owner.as_ref().map(|it| team.liveness(it).name()),
            tags: &task.tags,
            blocked_by: &task.dependencies,
            blocked: board.is_blocked(task),
            block: task.block.as_ref().map(block),
            waiting_on_liveness: task.awaited().map(|it| team.liveness(it).name()),
            orphaned_from: task.orphaned.then(|| task.stage.name()),
            target_tier: task.tier.as_deref(),
            acceptance_criteria: task.criteria.as_deref(),
            check: task.check.as_deref(),
            satisfied_gates: task.approved.as_slice(),
            verify_evidence: &task.evidence,
            created_at: task.created_at,
            updated_at: task.updated_at,
        }
    }
}
