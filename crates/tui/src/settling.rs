//! Decides how much of a reply that is still streaming can no longer change, and so can go into the scrollback.

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use crate::markdown::{parser, render};
use crate::text::Row;

/// A block is settled by force past these, so that drawing the rest stays quick.
const MAX_LINES: usize = 20;
const MAX_BYTES: usize = 8 << 10;

struct Cut<'a> {
    at: usize,
    /// The fence that the rest is still inside.
    reopens: &'a str,
    /// The rest goes on with the same block.
    joins: bool,
}

fn cut(text: &str) -> Option<Cut<'_>> {
    let whole_lines = &text[..text.rfind('\n').map_or(0, |at| at + 1)];
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |it| it + 1);
    let (mut depth, mut blocks, mut items, mut last, mut text_end) = (0, Vec::new(), Vec::new(), None, 0);
    for (event, range) in parser(whole_lines).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                match (depth, &tag) {
                    (0, _) => {
                        blocks.push(line_start(range.start));
                        last = Some(tag);
                    }
                    (1, Tag::Item) => items.push(line_start(range.start)),
                    _ => {}
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            Event::Rule if depth == 0 => {
                blocks.push(line_start(range.start));
                last = None;
            }
            _ => text_end = range.end,
        }
    }
    let plain = |at, joins| Some(Cut { at, reopens: "", joins });
    match (&blocks[..], last) {
        ([_, .., next], _) => plain(*next, false),
        (_, Some(Tag::List(_))) if items.len() > 1 => plain(items[items.len() - 1], true),
        ([start], Some(Tag::CodeBlock(CodeBlockKind::Fenced(_)))) => {
            let fence = whole_lines[*start..].split_inclusive('\n').next()?;
            let is_closed = !whole_lines[text_end.max(start + fence.len())..].trim().is_empty();
            Some(Cut {
                at: whole_lines.len(),
                reopens: if is_closed { "" } else { fence },
                joins: !is_closed,
            })
        }
        (_, Some(Tag::Paragraph))
            if whole_lines.lines().count() > MAX_LINES && !whole_lines.ends_with("\n\n") =>
        {
            plain(line_start(whole_lines.len() - 1), true)
        }
        (_, Some(Tag::Table(_))) if text.len() <= 8 * MAX_BYTES => None,
        _ if text.len() > MAX_BYTES => plain(
            text.rfind(['\n', ' ']).filter(|at| *at > text.len() / 2).map_or(text.len(), |at| at + 1),
            true,
        ),
        _ => None,
    }
}

#[derive(Default)]
pub struct Settling {
    pending: String,
    has_begun: bool,
    needs_gap: bool,
}

impl Settling {
    pub fn push(&mut self, text: &str) {
        self.pending += text;
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    fn rows(&self, text: &str, width: usize) -> Vec<Row> {
        let rows = render(text, width);
        (self.needs_gap && !rows.is_empty()).then(Row::default).into_iter().chain(rows).collect()
    }

    /// What may still change.
    pub fn open(&self, width: usize) -> Vec<Row> {
        self.rows(&self.pending, width)
    }

    /// What is now final.
    pub fn settle(&mut self, width: usize) -> Vec<Row> {
        let mut settled = Vec::new();
        while let Some(Cut { at, reopens, joins }) = cut(&self.pending).filter(|it| it.at > it.reopens.len())
        {
            let rows = self.rows(&self.pending[..at], width);
            self.has_begun |= !rows.is_empty();
            self.needs_gap = !joins && self.has_begun || self.needs_gap && rows.is_empty();
            self.pending = format!("{reopens}{}", &self.pending[at..]);
            settled.extend(rows);
        }
        settled
    }
}
