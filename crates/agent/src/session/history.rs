//! What a log comes to: the history that the model is sent, and how large that is.
//!
//! Results are paired with their calls here, so any prefix of a log gives a history that a provider accepts.

use std::sync::LazyLock;

use aye_llm::{Image, Item, Outcome, Reply};

use super::entry::{Entry, Line, Setup};
use crate::Mode;

const IMAGE_TOKENS: u64 = 1600;

fn stand_in(text: &str) -> Outcome {
    Outcome { text: text.into(), is_error: true, images: Vec::new() }
}

static NOT_STARTED: LazyLock<Outcome> =
    LazyLock::new(|| stand_in("This call was interrupted before it started. Nothing was done."));
static MAY_HAVE_RUN: LazyLock<Outcome> = LazyLock::new(|| {
    stand_in(
        "This call was interrupted, and may have run in part or in full. Check its effects before you repeat it.",
    )
});

const NO_IMAGE: &str = "[An image is left out, since the provider refused it or another one.]";
static REFUSED_IMAGE: LazyLock<Outcome> = LazyLock::new(|| stand_in(NO_IMAGE));

fn shows_an_image(item: &Item) -> bool {
    matches!(item, Item::Image(_))
        || matches!(item, Item::Result { outcome, .. } if !outcome.images.is_empty())
}

fn announcement(mode: Mode) -> &'static str {
    match mode {
        Mode::Normal => {
            "<reminder>The mode is NORMAL: the user is asked before each change or command.</reminder>"
        }
        Mode::Auto => {
            "<reminder>The mode is AUTO: changes and commands run without asking. Work on until the task is done.</reminder>"
        }
        Mode::Plan => {
            "<reminder>The mode is PLAN: you can read and search, but change nothing and run no command. \
             When you know what to do, present the plan with ExitPlanMode.</reminder>"
        }
    }
}

pub fn tokens(text: &str) -> u64 {
    text.len().div_ceil(4) as u64
}

fn of_images(images: &[Image]) -> u64 {
    images.len() as u64 * IMAGE_TOKENS
}

impl Entry {
    /// About how many tokens it adds to a request.
    pub fn size(&self) -> u64 {
        match self {
            Self::Prompt(prompt) => tokens(&prompt.text) + of_images(&prompt.images),
            Self::Reminder { text, .. } => tokens(text),
            Self::Mode { mode } => tokens(announcement(*mode)),
            Self::Reply(reply) => {
                tokens(&reply.text) + reply.calls.iter().map(|it| tokens(&it.arguments) + 10).sum::<u64>()
            }
            Self::Result { outcome, .. } => tokens(&outcome.text) + of_images(&outcome.images) + 10,
            _ => 0,
        }
    }
}

impl Setup {
    pub fn tools_size(&self) -> u64 {
        self.tools.iter().map(|it| tokens(&it.description) + tokens(&it.schema.to_string())).sum()
    }
}

/// The lines that count, after rewinds.
#[derive(Clone, Copy)]
pub struct History<'a>(pub &'a [Line]);

impl<'a> History<'a> {
    pub fn last<T>(self, find: impl FnMut(&'a Entry) -> Option<T>) -> Option<T> {
        self.0.iter().rev().map(|line| &line.entry).find_map(find)
    }

    pub fn setup(self) -> Option<&'a Setup> {
        self.last(|entry| if let Entry::Setup(setup) = entry { Some(setup) } else { None })
    }

    pub fn mode(self) -> Option<Mode> {
        self.last(|entry| if let Entry::Mode { mode } = entry { Some(*mode) } else { None })
    }

    pub fn todos(self) -> &'a [crate::Todo] {
        self.last(|entry| if let Entry::Todos { todos } = entry { Some(&todos[..]) } else { None })
            .unwrap_or_default()
    }

    /// The last summary, and the lines that are sent after it.
    pub fn live(self) -> (Option<&'a str>, &'a [Line]) {
        let compacted = self.last(|entry| match entry {
            Entry::Compacted { summary, keeps_from } => Some((summary.as_str(), *keeps_from)),
            _ => None,
        });
        let from = compacted.map_or(0, |(_, from)| self.0.partition_point(|line| line.number < from));
        (compacted.map(|(summary, _)| summary), &self.0[from..])
    }

    /// The text of the last reminder from `wanted`, if the model still has it.
    pub fn reminder(self, wanted: &str) -> Option<&'a str> {
        Self(self.live().1).last(|entry| match entry {
            Entry::Reminder { text, source: Some(source) } if source == wanted => Some(text.as_str()),
            _ => None,
        })
    }

    /// The lines since the start of the request last changed.
    fn unchanged(self) -> &'a [Line] {
        let changed = self.0.iter().rposition(|line| {
            matches!(line.entry, Entry::Setup(_) | Entry::Compacted { .. } | Entry::ImagesRefused)
        });
        &self.0[changed.unwrap_or(0)..]
    }

    pub fn upstream(self) -> Option<&'a str> {
        self.unchanged().iter().find_map(|line| {
            if let Entry::Reply(reply) = &line.entry { reply.upstream.as_deref() } else { None }
        })
    }

    pub fn items(self) -> Vec<Item<'a>> {
        let ((summary, lines), native_from) =
            (self.live(), self.unchanged().first().map_or(0, |line| line.number));
        let mut items: Vec<Item> = summary.map(Item::User).into_iter().collect();
        for (index, line) in lines.iter().enumerate() {
            match &line.entry {
                Entry::Prompt(prompt) => {
                    items.extend(prompt.images.iter().map(Item::Image).chain([Item::User(&prompt.text)]))
                }
                Entry::Reminder { text, .. } => items.push(Item::User(text)),
                Entry::ImagesRefused => {
                    for item in items.iter_mut().filter(|it| shows_an_image(it)) {
                        match item {
                            Item::Result { outcome, .. } => *outcome = &REFUSED_IMAGE,
                            _ => *item = Item::User(NO_IMAGE),
                        }
                    }
                }
                Entry::Mode { mode } => items.push(Item::User(announcement(*mode))),
                // After a damaged line, a reply may have nothing before it.
                Entry::Reply(reply) if !items.is_empty() => {
                    items.extend(answered(reply, &lines[index + 1..], line.number >= native_from))
                }
                _ => {}
            }
        }
        items
    }

    pub(crate) fn has_images(self) -> bool {
        self.items().iter().any(shows_an_image)
    }

    pub(crate) fn call_ids(self) -> impl Iterator<Item = &'a str> {
        let calls =
            |line: &'a Line| if let Entry::Reply(reply) = &line.entry { &reply.calls[..] } else { &[] };
        self.live().1.iter().flat_map(calls).map(|call| call.id.as_str())
    }

    pub fn estimate(self) -> u64 {
        let (summary, lines) = self.live();
        let fixed = self.setup().map_or(0, |setup| tokens(&setup.system) + setup.tools_size());
        fixed + summary.map_or(0, tokens) + lines.iter().map(|line| line.entry.size()).sum::<u64>()
    }

    /// What the provider last counted and an estimate of what is new, unless all of it is estimated at more.
    pub fn size(self) -> u64 {
        let mut newer = 0;
        let counted = Self(self.unchanged()).last(|entry| match entry {
            Entry::Reply(reply) if reply.usage.prompt() > 0 => {
                Some(reply.usage.tokens().saturating_add(newer))
            }
            _ => {
                newer += entry.size();
                None
            }
        });
        self.estimate().max(counted.unwrap_or(0))
    }
}

fn answered<'a>(reply: &'a Reply, later: &'a [Line], is_native: bool) -> impl Iterator<Item = Item<'a>> {
    let own = History(later.split(|line| matches!(line.entry, Entry::Reply(_))).next().unwrap_or_default());
    let results = reply.calls.iter().map(move |call| {
        let outcome = own.last(|entry| match entry {
            Entry::Result { call: id, outcome, .. } if *id == call.id => Some(outcome),
            Entry::Started { call: id } if *id == call.id => Some(&*MAY_HAVE_RUN),
            _ => None,
        });
        Item::Result { call, outcome: outcome.unwrap_or(&NOT_STARTED), is_native }
    });
    [Item::Reply { reply, is_native }].into_iter().chain(results)
}
