//! What a crew has done.

use aye_proto::status;
use aye_proto::text::printable;
use aye_store::crew::Crew;
use aye_tasks::crew::{Phase, Progress};
use aye_tasks::{Board, Task};
use serde_json::json;

use super::foreman::is_wanted;
use crate::failure::Failure;
use crate::team::Team;
use crate::ui::{self, BOLD};

fn outcome(task: &Task, progress: Option<&Progress>, board: &Board) -> &'static str {
    match progress.map(|it| (&it.phase, it.is_handed_over)) {
        Some((Phase::Merged { .. }, _)) => "merged",
        Some((Phase::GivenUp, _)) => "given up",
        Some((_, true)) => "taken away",
        Some((Phase::Work, _)) => "in work",
        Some((Phase::Verify { .. }, _)) => "in verification",
        Some((Phase::Review { .. }, _)) => "in review",
        Some((Phase::Merge { .. }, _)) => "in the merge",
        None if board.is_blocked(task) => "blocked",
        None if task.owner.is_some() => "owned by another",
        None => "not begun",
    }
}

pub fn show(crew: &Crew, team: &Team, as_json: bool) -> Result<(), Failure> {
    let (board, (cost, tokens)) = (team.read()?, crew.spent());
    let tasks =
        board.tasks().filter(|it| crew.tasks.contains_key(&it.id) || is_wanted(it, crew) && !it.is_closed());
    let rows: Vec<_> = tasks.map(|task| (task, crew.tasks.get(&task.id))).collect();
    let reason = match crew.ending.as_ref().and_then(|it| it.reason.as_deref()) {
        Some(reason) => reason,
        None if crew.is_running(team.home) => "it is running",
        None => "its process was killed",
    };
    let status = crew.ending.as_ref().map(|it| it.status);
    if as_json {
        let tasks = rows.iter().map(|(task, progress)| {
            let mut jobs: Vec<_> = crew.jobs.iter().filter(|(_, job)| job.task == task.id).collect();
            // The tenth comes after the ninth.
            jobs.sort_by_key(|(name, _)| name.len());
            json!({
                "id": task.id,
                "summary": task.summary,
                "state": task.state(),
                "outcome": outcome(task, *progress, &board),
                "setbacks": progress.map_or(&[][..], |it| &it.setbacks),
                "agents": jobs.iter().map(|(name, job)| json!({"name": name, "cli": job.cli, "cost": job.cost, "tokens": job.tokens})).collect::<Vec<_>>(),
            })
        });
        ui::json(&json!({
            "name": crew.name(), "branch": crew.branch(), "status": status, "reason": reason,
            "cost": cost, "tokens": tokens, "tasks": tasks.collect::<Vec<_>>(),
        }));
        return Ok(());
    }
    let mut out = format!("{BOLD}{}{BOLD:#}: {}\n", crew.name(), printable(reason));
    for (task, progress) in &rows {
        let id = task.id.to_string();
        out += &format!("  {id:4} {:16} {}\n", outcome(task, *progress, &board), printable(&task.summary));
        let setbacks: Vec<&str> =
            progress.iter().flat_map(|it| &it.setbacks).map(|it| it.what.as_str()).collect();
        if !setbacks.is_empty() {
            out += &format!("{:24}after {}\n", "", setbacks.join(", "));
        }
        match progress.map(|it| &it.phase) {
            Some(Phase::GivenUp) if board.is_blocked(task) => {
                out += &format!("{:24}`ay todo get {id}` says why, and `ay answer {id} HINT` frees it\n", "");
            }
            Some(Phase::Merged { .. }) if !task.is_closed() => {
                out += &format!("{:24}it waits for your approval: `ay todo get {id}`\n", "");
            }
            _ => {}
        }
    }
    let spent = [tokens.map(|it| format!(", {it} tokens")), cost.map(|it| format!(", ${it:.2} reported"))];
    out += &format!("Agents: {}{}\n", crew.jobs.len(), spent.into_iter().flatten().collect::<String>());
    if crew.tasks.values().any(|it| matches!(it.phase, Phase::Merged { .. })) {
        out += &format!("To take the merged work: git merge {}\n", crew.branch());
    }
    if status != Some(status::DONE) && (status.is_some() || !crew.is_running(team.home)) {
        out += "To go on: ay crew resume\n";
    }
    ui::out(&out);
    Ok(())
}
