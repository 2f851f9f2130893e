//! Gates that a command decides.

use std::time::Duration;

use aye_session::errand::{check, flaw};
use aye_tasks::{Board, Edit, Refusal, Task, TaskId};
use serde::{Deserialize, Serialize};

use crate::commands::guard::objection;
use crate::failure::Failure;
use crate::team::Team;
use crate::ui;

pub fn checked(edit: Edit) -> Result<Edit, Failure> {
    match edit.check.as_ref().filter(|it| !it.trim().is_empty()).and_then(|command| flaw(command, true)) {
        Some(why) => Err(Failure::usage(format!("--check could never pass: {why}"))),
        None => Ok(edit),
    }
}

#[derive(Serialize, Deserialize)]
pub struct Ran {
    task: Task,
    passed: bool,
    report: String,
}

pub fn run(id: TaskId, gate: Option<&str>, timeout: Duration, team: &Team) -> Result<Ran, Failure> {
    let task = team.read()?.open(id)?.clone();
    let command = task.due_check()?;
    if gate
        .is_some_and(|gate| !task.steps().any(|it| it.gate.is_some_and(|own| own.eq_ignore_ascii_case(gate))))
    {
        return Err(Refusal::NoSuchStep { id, stage: task.stage, allowed: task.steps().collect() }.into());
    }
    let folder = aye_session::project::root(&team.root);
    // The guard saw only `ay todo verify`, and whatever can write in the project can write in the journal.
    if let Some(reason) = objection(command, folder, team.home)? {
        return Err(Failure::new(format!("the guard holds the check of {id}, `{command}`: {reason}"))
            .with_hint(format!("A person can change it with `ay todo edit {id} --check COMMAND`.")));
    }
    ui::note(&format!("running `{command}` in {}", folder.display()));
    std::env::set_current_dir(folder)?;
    let ran = check::run(command, timeout)?;
    Ok(Ran { passed: ran.passed(), report: ran.report(command), task })
}

/// Also gives the command's failure, if it failed.
pub fn record(Ran { task, passed, report }: Ran, team: &Team) -> Result<(Board, Option<Failure>), Failure> {
    let ((), board) = team.change(|turn| turn.verify(&task, passed, report.clone()))?;
    Ok((board, (!passed).then(|| Failure::new(report))))
}
