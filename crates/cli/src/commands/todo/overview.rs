//! The verbs that look at the whole list: `tree`, `digest` and `reconcile`.

use std::collections::{BTreeMap, HashSet, VecDeque};

use aye_proto::text::printable;
use aye_proto::{State, status};
use aye_tasks::{Board, Finding, Task, TaskId};
use serde::Serialize;
use serde_json::json;

use super::{Shown, text};
use crate::failure::Failure;
use crate::team::Team;
use crate::ui::{self, BOLD};

/// A deeper branch goes on as a tree of its own.
const DEEPEST: usize = 30;
const CANDIDATES: usize = 3;

#[derive(Serialize)]
struct Node<'a> {
    id: TaskId,
    state: &'static str,
    summary: &'a str,
    owner: Option<&'a str>,
    /// What it waits for. They are given once for each task.
    children: Vec<Node<'a>>,
}

struct Forest<'a> {
    board: &'a Board,
    roots: VecDeque<&'a Task>,
    opened: HashSet<TaskId>,
}

impl<'a> Forest<'a> {
    fn node(&mut self, task: &'a Task, depth: usize) -> Node<'a> {
        let (board, mut children) = (self.board, Vec::new());
        if depth == DEEPEST {
            self.roots.extend(task.blockers().next().map(|_| task));
        } else if self.opened.insert(task.id) {
            children.extend(
                task.blockers().filter_map(|id| board.get(id).ok()).map(|it| self.node(it, depth + 1)),
            );
        }
        let owner = task.owner.as_ref().map(|it| it.name.as_str());
        Node { id: task.id, state: task.state(), summary: &task.summary, owner, children }
    }
}

fn draw(node: &Node, depth: usize, out: &mut String) {
    let owner = node.owner.map(|name| format!(", owner {name}")).unwrap_or_default();
    *out +=
        &printable(&format!("{}{} {}{owner}: {}\n", "  ".repeat(depth), node.id, node.state, node.summary));
    node.children.iter().for_each(|child| draw(child, depth + 1, out));
}

pub fn tree(top: Option<TaskId>, board: &Board, as_json: bool) -> Result<i32, Failure> {
    let awaited: HashSet<TaskId> = board.tasks().flat_map(Task::blockers).collect();
    let roots = match top {
        Some(id) => [board.get(id)?].into(),
        None => board.tasks().filter(|task| !awaited.contains(&task.id)).collect(),
    };
    let (mut forest, mut nodes, mut out) =
        (Forest { board, roots, opened: HashSet::new() }, Vec::new(), String::new());
    while let Some(root) = forest.roots.pop_front() {
        if !forest.opened.contains(&root.id) {
            nodes.push(forest.node(root, 0));
        }
    }
    nodes.iter().for_each(|node| draw(node, 0, &mut out));
    if as_json {
        ui::json(&nodes)
    } else {
        ui::out(&out)
    }
    Ok(status::DONE)
}

pub fn digest(board: &Board, team: &Team, as_json: bool) -> i32 {
    let unblocked: Vec<TaskId> = board.tasks().filter(|it| board.is_unblocked(it)).map(|it| it.id).collect();
    if as_json {
        let tasks: Vec<Shown> = board.tasks().map(|task| Shown::of(task, board, team)).collect();
        ui::json(&json!({"tasks": tasks, "unblocked": unblocked}));
        return status::DONE;
    }
    let mut groups: BTreeMap<&str, Vec<&Task>> = BTreeMap::new();
    for task in board.tasks() {
        for tag in task.tags.iter().map(String::as_str).chain(task.tags.is_empty().then_some("(no tag)")) {
            groups.entry(tag).or_default().push(task);
        }
    }
    let (line, mut out) = (|task: &Task| format!("  {}\n", text::brief(task, board, team)), String::new());
    for (tag, tasks) in groups {
        let mut counts = BTreeMap::new();
        tasks.iter().for_each(|task| *counts.entry(task.state()).or_insert(0) += 1);
        let counts: Vec<String> = counts.iter().map(|(state, count)| format!("{count} {state}")).collect();
        out += &format!("{BOLD}{}{BOLD:#}: {}\n", printable(tag), counts.join(", "));
        out.extend(tasks.into_iter().filter(|task| !task.is_closed()).map(line));
    }
    out += &format!("{BOLD}Unblocked{BOLD:#}: {}\n", unblocked.len());
    out.extend(unblocked.iter().filter_map(|id| board.get(*id).ok()).map(line));
    ui::out(&out);
    status::DONE
}

pub fn reconcile(team: &Team, as_json: bool) -> Result<i32, Failure> {
    let (findings, _) = team.change(|turn| turn.reconcile(|party| team.liveness(party)))?;
    let living = team.home.living();
    let idle: Vec<&str> =
        living.iter().filter(|it| it.state == State::Idle).map(|it| it.label()).take(CANDIDATES).collect();
    let sentence = |finding: &Finding| match finding {
        Finding::Orphan { task_id, owner } if idle.is_empty() => {
            format!("{task_id}: orphaned, since {owner} exited")
        }
        Finding::Orphan { task_id, owner } => {
            format!("{task_id}: orphaned, since {owner} exited; idle now: {}", idle.join(", "))
        }
        Finding::ClearWaitingOnAgent { task_id, agent } => format!("{task_id}: no longer waits for {agent}"),
        Finding::AnswererGone { task_id, agent } => format!("{task_id}: {agent} exited without answering"),
        Finding::NotifyUnblocked { task_id, owner } => format!("{task_id}: unblocked, so {owner} can go on"),
        Finding::AutoVerify { task_id } => format!("{task_id}: ready for `ay todo verify {task_id}`"),
    };
    let sentences: Vec<String> = findings.iter().map(sentence).collect();
    match as_json {
        true => ui::json(&json!({"actions": findings, "applied": sentences, "reassignCandidates": idle})),
        false if sentences.is_empty() => ui::note("nothing to reconcile"),
        false => ui::out(&printable(&sentences.join("\n"))),
    }
    Ok(status::DONE)
}
