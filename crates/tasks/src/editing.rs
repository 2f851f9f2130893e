//! Making tasks, and changing their words and what they wait for.

use aye_proto::text::{beginning, one_line};

use crate::{Block, Kind, Party, Refusal, Stage, Task, TaskId, Turn};

const MAX_TASKS: usize = 100_000;
const MAX_DEPENDENCIES: usize = 1000;
const MAX_TAGS: usize = 64;
/// In characters.
const MAX_NAME: usize = 200;
pub(crate) const MAX_SUMMARY: usize = 1000;
const MAX_TEXT: usize = 100_000;
const QUESTION_SUMMARY: usize = 72;

/// `None` leaves a field as it is, and an empty text clears it.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub summary: Option<String>,
    pub description: Option<String>,
    pub criteria: Option<String>,
    pub tier: Option<String>,
    pub check: Option<String>,
    pub tags: Vec<String>,
    pub untags: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub kind: Kind,
    pub owner: Option<Party>,
    pub dependencies: Vec<TaskId>,
    pub words: Edit,
}

fn at_most(what: &'static str, count: usize, limit: usize) -> Result<(), Refusal> {
    if count > limit { Err(Refusal::TooLarge { what, limit }) } else { Ok(()) }
}

fn line(what: &'static str, words: &str, limit: usize) -> Result<String, Refusal> {
    let words = one_line(words);
    at_most(what, words.chars().count(), limit)?;
    if words.is_empty() { Err(Refusal::Empty(what)) } else { Ok(words) }
}

pub(crate) fn name(words: &str) -> Result<String, Refusal> {
    line("a name", words, MAX_NAME)
}

pub(crate) fn text(words: Option<&str>) -> Result<Option<String>, Refusal> {
    let words = words.unwrap_or_default().trim();
    at_most("the number of characters in a text", words.chars().count(), MAX_TEXT)?;
    Ok(Some(words.to_owned()).filter(|words| !words.is_empty()))
}

impl Turn<'_> {
    pub fn create(&mut self, draft: Draft) -> Result<TaskId, Refusal> {
        draft.dependencies.iter().try_for_each(|blocker| self.board.get(*blocker).map(drop))?;
        let id = self.board.next_id();
        at_most("the number of tasks", id.0 as usize, MAX_TASKS)?;
        self.add(Task {
            id,
            revision: 1,
            kind: draft.kind,
            stage: draft.kind.first_stage(),
            summary: String::new(),
            description: None,
            criteria: None,
            tier: None,
            tags: Vec::new(),
            owner: None,
            orphaned: false,
            workers: Vec::new(),
            dependencies: Vec::new(),
            block: None,
            check: None,
            approved: None,
            evidence: Vec::new(),
            created_at: self.now,
            updated_at: self.now,
        });
        self.edit(
            id,
            Edit { summary: Some(draft.words.summary.clone().unwrap_or_default()), ..draft.words },
        )?;
        draft.dependencies.iter().try_for_each(|blocker| self.depend(id, *blocker))?;
        self.hand(id, draft.owner)?;
        Ok(id)
    }

    pub fn ask(&mut self, whom: Party, question: &str, tags: Vec<String>) -> Result<TaskId, Refusal> {
        let first_line = question.trim().lines().next().ok_or(Refusal::Empty("the question"))?;
        let summary = Some(beginning(first_line, QUESTION_SUMMARY));
        let words = Edit { summary, description: Some(question.into()), tags, ..Edit::default() };
        let owner = Some(self.caller.clone());
        let id = self.create(Draft { kind: Kind::Question, owner, words, ..Draft::default() })?;
        self.change(id)?.block = Some(Block::WaitingOnAnswer { on: whom });
        Ok(id)
    }

    pub fn edit(&mut self, id: TaskId, edit: Edit) -> Result<(), Refusal> {
        if edit.check.is_some() && self.caller.agent.is_some() {
            return Err(Refusal::NeedsAPerson("set the command that decides a gate".into()));
        }
        let task = self.change(id)?;
        let terms = |task: &Task| {
            (task.summary.clone(), task.description.clone(), task.criteria.clone(), task.check.clone())
        };
        let approved_terms = terms(task);
        if let Some(summary) = &edit.summary {
            task.summary = line("the summary", summary, MAX_SUMMARY)?;
        }
        for (field, words) in [
            (&mut task.description, edit.description),
            (&mut task.criteria, edit.criteria),
            (&mut task.tier, edit.tier),
            (&mut task.check, edit.check),
        ] {
            if words.is_some() {
                *field = text(words.as_deref())?;
            }
        }
        task.tags.retain(|tag| !edit.untags.contains(tag));
        for tag in &edit.tags {
            let tag = line("a tag", tag, MAX_NAME)?;
            if !task.tags.contains(&tag) {
                task.tags.push(tag);
            }
            at_most("the number of tags", task.tags.len(), MAX_TAGS)?;
        }
        if terms(task) != approved_terms {
            task.approved = None;
        }
        Ok(())
    }

    pub fn depend(&mut self, id: TaskId, blocker: TaskId) -> Result<(), Refusal> {
        self.board.open(id)?;
        self.board.allow_waiting(id, blocker)?;
        let dependencies = &mut self.change(id)?.dependencies;
        if !dependencies.contains(&blocker) {
            dependencies.push(blocker);
        }
        at_most("the number of dependencies", dependencies.len(), MAX_DEPENDENCIES)
    }

    pub fn undepend(&mut self, id: TaskId, blocker: TaskId) -> Result<(), Refusal> {
        let dependencies = &mut self.change(id)?.dependencies;
        let found = dependencies.iter().position(|other| *other == blocker);
        dependencies.remove(found.ok_or(Refusal::NoSuchDependency { id, blocker })?);
        Ok(())
    }

    /// `None` clears the block.
    pub fn block(&mut self, id: TaskId, block: Option<Block>) -> Result<(), Refusal> {
        if matches!(self.board.open(id)?.block, Some(Block::WaitingOnAnswer { .. })) {
            return Err(Refusal::Question(id));
        }
        match &block {
            Some(Block::BlockedByTask { task_id }) => self.board.allow_waiting(id, *task_id)?,
            Some(Block::BlockedByExternal { signal }) => drop(line("the signal", signal, MAX_SUMMARY)?),
            Some(Block::BlockedByHuman { who, question, options, action_link }) => {
                name(who)?;
                for words in [question.as_deref(), Some(&options.concat()), action_link.as_deref()] {
                    text(words)?;
                }
                let is_web = |link: &str| {
                    link.split_once("://")
                        .is_some_and(|(it, _)| ["http", "https"].contains(&&*it.to_lowercase()))
                };
                if let Some(link) = action_link.as_ref().filter(|link| !is_web(link)) {
                    return Err(Refusal::BadLink(link.clone()));
                }
            }
            Some(Block::WaitingOnAgent { .. } | Block::WaitingOnAnswer { .. }) | None => {}
        }
        self.change(id)?.block = block;
        Ok(())
    }

    pub fn cancel(&mut self, id: TaskId) -> Result<(), Refusal> {
        self.change(id)?.enter(Stage::Cancelled);
        Ok(())
    }

    pub fn reopen(&mut self, id: TaskId) -> Result<(), Refusal> {
        let task = self.change(id)?;
        if task.kind == Kind::Question {
            return Err(Refusal::Question(id));
        }
        if !task.is_closed() {
            return Err(Refusal::Open(id));
        }
        task.enter(task.kind.first_stage());
        task.owner = None;
        Ok(())
    }
}
