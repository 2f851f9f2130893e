//! The task lists of the folders that this machine's agents work in.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use aye_proto::Record;
use aye_proto::text::beginning;
use aye_store::task_list::TaskList;
use aye_tasks::{Block, Kind, Task};

use crate::protocol::{Ask, Project};

const MAX_PROJECTS: usize = 50;
/// Of all projects together.
const MAX_ASKS: usize = 50;

#[derive(Default)]
pub struct Projects(BTreeMap<PathBuf, Project>);

/// By root. A folder with no list yet counts while someone works in it.
pub fn lists<'a>(agents: impl Iterator<Item = &'a Record>) -> BTreeMap<PathBuf, TaskList> {
    let folders: BTreeSet<(PathBuf, bool)> =
        agents.map(|it| (PathBuf::from(&it.cwd), it.is_alive())).collect();
    let own = std::env::current_dir().ok().map(|folder| (folder, false));
    let mut lists = BTreeMap::new();
    for (folder, is_in_use) in own.into_iter().chain(folders).filter(|(folder, _)| folder.is_dir()) {
        let list = TaskList::of(&folder);
        if lists.len() < MAX_PROJECTS && (is_in_use || list.size() > 0) {
            let is_root = |path: &&Path| TaskList::of(path).folder() == list.folder();
            let root = list.folder().ancestors().take(3).filter(is_root).last().unwrap_or(&folder);
            lists.insert(root.to_owned(), list);
        }
    }
    lists
}

impl Projects {
    pub fn of<'a>(&mut self, agents: impl Iterator<Item = &'a Record>) -> Vec<Project> {
        let mut before = std::mem::take(&mut self.0);
        for (root, list) in lists(agents) {
            let revision = list.size();
            let project = before.remove(&root).filter(|it| it.revision == revision).unwrap_or_else(|| {
                let board = list.read().unwrap_or_default().board;
                let asks =
                    board.tasks().filter(|it| board.open_blockers(it).next().is_none()).filter_map(ask_of);
                Project { root: root.to_string_lossy().into(), revision, asks: asks.take(MAX_ASKS).collect() }
            });
            self.0.insert(root, project);
        }
        let (mut projects, mut room) = (self.0.values().cloned().collect::<Vec<_>>(), MAX_ASKS);
        for project in &mut projects {
            project.asks.truncate(room);
            room -= project.asks.len();
        }
        projects
    }
}

fn ask_of(task: &Task) -> Option<Ask> {
    let (question, options, link) = match &task.block {
        Some(Block::BlockedByHuman { question, options, action_link, .. }) => {
            (question, &options[..], action_link)
        }
        None if [Kind::Human, Kind::Decision].contains(&task.kind)
            && task.stage == task.kind.first_stage() =>
        {
            (&task.description, &[][..], &None)
        }
        _ => return None,
    };
    Some(Ask {
        id: task.id.to_string(),
        summary: beginning(&task.summary, 200),
        question: question.as_ref().map(|it| beginning(it, 1000)),
        // A button answers with its whole text.
        options: options.iter().filter(|it| it.len() <= 300).take(12).cloned().collect(),
        link: link.clone().filter(|it| it.len() <= 2000),
    })
}
