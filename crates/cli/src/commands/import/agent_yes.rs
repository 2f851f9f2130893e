//! The settings of agent-yes, and a project's tasks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use aye_pilot::profile::Library;
use aye_tasks::{Block, Draft, Edit, Foreign, Party, TaskId};
use serde_json::{Map, Value};

use super::importer::{Importer, fields, items, leave, read};
use crate::failure::Failure;
use crate::team::Team;

const MAX_TASKS: u64 = 256 << 20;

/// YAML reads a bare `5` or `true` as no text.
fn word(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or(value.to_string(), Into::into))
}

/// Only those in the home folder, since a repository's could name any program.
pub fn settings(to: &mut Importer) -> Result<(), Failure> {
    for ending in ["json", "yml", "yaml"] {
        for (cli, own) in fields(&read(&to.user.join(format!(".agent-yes.config.{ending}")))?["clis"]) {
            let Ok(profile) = Library::default().load(cli) else {
                leave(&format!("agent-yes's CLI {cli}"), "it needs a profile of its own");
                continue;
            };
            let file = format!("profiles/{cli}.toml");
            if own["binary"].is_string() || items(&own["defaultArgs"]).count() > 0 {
                let program = own["binary"].as_str().unwrap_or(&profile.command);
                // It is a command line, unless a file has that very name.
                let is_a_file = Path::new(program).is_file();
                let mut words: Vec<String> = program
                    .split(|it: char| it.is_whitespace() && !is_a_file)
                    .filter(|it| !it.is_empty())
                    .map(Into::into)
                    .collect();
                words.extend(items(&own["defaultArgs"]).filter_map(word));
                to.set(&file, &["command"], shlex::try_join(words.iter().map(String::as_str)).ok())?;
            }
            for (name, value) in fields(&own["env"]) {
                to.set(&file, &["env", name], word(value))?;
            }
            for (key, _) in
                fields(own).filter(|(key, _)| !["binary", "defaultArgs", "env"].contains(&key.as_str()))
            {
                leave(&format!("agent-yes's {cli}.{key}"), "Aye's profile covers that in its own way");
            }
        }
    }
    Ok(())
}

/// Each line changes some fields of a task, or removes it. Also gives the lines that are none.
fn fold(text: &str) -> (BTreeMap<TaskId, Map<String, Value>>, Vec<usize>) {
    let (mut all, mut damaged) = (BTreeMap::<_, Map<_, _>>::new(), Vec::new());
    for (line, number) in
        text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|it| !it.0.trim().is_empty())
    {
        let change = serde_json::from_str::<Map<String, Value>>(line).unwrap_or_default();
        match change.get("_id").and_then(|it| it.as_str()?.parse().ok()) {
            Some(id) if change.get("$$deleted") == Some(&true.into()) => drop(all.remove(&id)),
            Some(id) => all.entry(id).or_default().extend(change),
            None => damaged.push(number),
        }
    }
    (all, damaged)
}

fn foreign(id: TaskId, task: &Value) -> Option<Foreign> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let texts = |value| items(value).filter_map(text).collect::<Vec<_>>();
    let (block, is_orphaned) = (&task["block"], task["state"] == "orphaned");
    let awaited = || Some(Party::named(block["agentId"].as_str()?));
    let block = match block["type"].as_str() {
        None => None,
        Some("waiting-on-agent") => Some(Block::WaitingOnAgent { on: awaited()? }),
        Some("waiting-on-answer") => Some(Block::WaitingOnAnswer { on: awaited()? }),
        Some("blocked-by-human") => Some(Block::BlockedByHuman {
            who: text(&block["who"])?,
            question: text(&block["question"]),
            options: texts(&block["options"]),
            action_link: text(&block["actionLink"]),
        }),
        Some(_) => Some(serde_json::from_value(block.clone()).ok()?),
    };
    let words = Edit {
        summary: Some(text(&task["summary"]).filter(|it| !it.trim().is_empty())?),
        description: text(&task["description"]),
        criteria: text(&task["acceptanceCriteria"]),
        tier: text(&task["targetTier"]),
        tags: texts(&task["tags"]),
        ..Edit::default()
    };
    Some(Foreign {
        id,
        draft: Draft {
            kind: task["kind"].as_str()?.parse().ok()?,
            owner: task["owner"].as_str().filter(|it| !it.is_empty() && !is_orphaned).map(Party::named),
            dependencies: texts(&task["blockedBy"]).iter().filter_map(|it| it.parse().ok()).collect(),
            words,
        },
        stage: task[if is_orphaned { "orphanedFrom" } else { "state" }]
            .as_str()
            .and_then(|it| it.parse().ok()),
        block,
        evidence: items(&task["verifyEvidence"])
            .filter_map(|it| serde_json::from_value(it.clone()).ok())
            .collect(),
        created_at: task["createdAt"].as_str()?.parse().ok()?,
    })
}

/// It lies in the main worktree.
fn list_of(team: &Team) -> Option<PathBuf> {
    let by_git = team.list.folder().ancestors().nth(2).map(Path::to_owned);
    let roots = aye_session::project::folders(&team.root).map(Path::to_owned).chain(by_git);
    roots.map(|it| it.join(".agent-yes/todos.jsonl")).find(|it| it.is_file())
}

pub fn tasks(to: &mut Importer) -> Result<(), Failure> {
    let team = Team::at(None, to.home)?;
    let Some(path) = list_of(&team) else { return Ok(()) };
    if path.metadata()?.len() > MAX_TASKS {
        return Err(Failure::new(format!("{} is over the limit of 256 MiB", path.display())));
    }
    let text = std::fs::read_to_string(&path)
        .map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))?;
    let ((stored, damaged), mut all) = (fold(&text), Vec::new());
    damaged.iter().for_each(|number| leave(&format!("line {number} of {}", path.display()), "it is no task"));
    for (id, task) in stored {
        match foreign(id, &task.into()) {
            Some(task) => all.push(task),
            None => leave(&format!("the task {id}"), "its kind, summary, date or block cannot be read"),
        }
    }
    let added = match to.is_dry {
        true => team.read()?.turn(&team.caller, jiff::Timestamp::now()).adopt(&all)?,
        false => team.change(|turn| turn.adopt(&all))?.0,
    };
    added.iter().for_each(|(old, new)| {
        to.tell(&if old == new { format!("the task {old}") } else { format!("the task {old}, as {new}") })
    });
    Ok(())
}
