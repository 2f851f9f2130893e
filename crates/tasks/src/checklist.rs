//! Turns a Markdown checklist into tasks.

use std::collections::{HashMap, HashSet};

use aye_proto::text::{beginning, one_line};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::editing::MAX_SUMMARY;
use crate::{Draft, Edit, Refusal, Task, TaskId, Turn};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub summary: String,
    /// What follows its first line, without the items under it.
    pub description: String,
    pub is_ticked: bool,
    /// The index of the item that it stands under.
    pub parent: Option<usize>,
}

/// Text that is pasted from a web page has no-break spaces, which Markdown does not take for spaces.
fn plain(markdown: &str) -> String {
    markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}

/// The numbers of the lines that begin with an open box, but are no item of a checklist to Markdown.
pub fn strays(markdown: &str) -> Vec<usize> {
    let markdown = plain(markdown);
    let events = Parser::new_ext(&markdown, Options::ENABLE_TASKLISTS).into_offset_iter();
    let mut understood = events
        .filter_map(|(event, range)| match event {
            Event::TaskListMarker(_) | Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => Some(range),
            Event::Start(Tag::HtmlBlock) => {
                markdown[range.clone()].trim_start().starts_with("<!--").then_some(range)
            }
            _ => None,
        })
        .peekable();
    let (mut strays, mut end) = (Vec::new(), 0);
    for (index, line) in markdown.split_inclusive('\n').enumerate() {
        while understood.next_if(|range| range.end <= end).is_some() {}
        end += line.len();
        let rest = line
            .trim_start_matches(|c: char| c.is_whitespace() || c.is_ascii_digit() || "-*+.)>•–".contains(c));
        let has_box = rest.strip_prefix('[').and_then(|it| it.trim_start().strip_prefix(']'));
        if has_box.is_some_and(|words| !words.trim().is_empty())
            && understood.peek().is_none_or(|range| range.start >= end)
        {
            strays.push(index + 1);
        }
    }
    strays
}

pub fn read(markdown: &str) -> Vec<Item> {
    let markdown = plain(markdown);
    let mut items: Vec<Item> = Vec::new();
    // For each list item that is open: its end, and the checkbox that it is or stands under.
    let mut open: Vec<(usize, Option<usize>)> = Vec::new();
    // The text from `taken` on belongs to the innermost checkbox.
    let mut taken = 0;
    for (event, range) in Parser::new_ext(&markdown, Options::ENABLE_TASKLISTS).into_offset_iter() {
        let current = open.last().and_then(|(_, item)| *item);
        let mut take = |until: usize| {
            if let Some(item) = current.and_then(|index| items.get_mut(index)) {
                item.description.push_str(markdown.get(taken..until).unwrap_or_default());
            }
            taken = taken.max(until);
        };
        match event {
            Event::Start(Tag::Item) => {
                take(range.start);
                open.push((range.end, current));
            }
            Event::TaskListMarker(is_ticked) => {
                taken = range.end;
                open.last_mut().into_iter().for_each(|(_, item)| *item = Some(items.len()));
                items.push(Item { is_ticked, parent: current, ..Item::default() });
            }
            Event::End(TagEnd::Item) => take(open.pop().map_or(range.end, |(end, _)| end)),
            _ => {}
        }
    }
    for item in &mut items {
        let text = std::mem::take(&mut item.description);
        let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        item.summary = beginning(&one_line(first), MAX_SUMMARY - 1);
        let rest = if item.summary == one_line(first) { rest } else { &text };
        item.description = rest.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n");
    }
    items
}

impl Turn<'_> {
    /// Adds the open items that the list lacks, and gives their ids. An item waits for those under it.
    pub fn import(&mut self, items: &[Item], like: &Draft) -> Result<Vec<TaskId>, Refusal> {
        // Items may share their words, so each known task stands for one of them.
        let mut known: HashMap<String, Vec<TaskId>> = HashMap::new();
        self.board.tasks().for_each(|task| known.entry(task.summary.clone()).or_default().push(task.id));
        known.values_mut().for_each(|ids| ids.reverse());
        let awaited: HashSet<TaskId> = self.board.tasks().flat_map(Task::blockers).collect();
        let (mut ids, mut added) = (Vec::<Option<TaskId>>::new(), Vec::new());
        for item in items {
            let parent = item.parent.and_then(|index| self.board.get(ids[index]?).ok());
            // "Write tests" under one item is not the task of that name under another.
            let mut id = known.get_mut(&item.summary).and_then(|ids| {
                let fits = |id: &TaskId| {
                    !awaited.contains(id) || parent.is_some_and(|it| it.dependencies.contains(id))
                };
                let any = ids.len().checked_sub(1).filter(|_| parent.is_none());
                Some(ids.remove(ids.iter().rposition(fits).or(any)?))
            });
            let parent = parent.filter(|it| !it.is_closed()).map(|it| it.id);
            if id.is_none() && !item.is_ticked && !item.summary.is_empty() {
                let (summary, description) = (Some(item.summary.clone()), Some(item.description.clone()));
                let words = Edit { summary, description, ..like.words.clone() };
                let new = self.create(Draft { words, ..like.clone() })?;
                parent.map_or(Ok(()), |parent| self.depend(parent, new))?;
                added.push(new);
                id = Some(new);
            }
            ids.push(id);
        }
        Ok(added)
    }
}
