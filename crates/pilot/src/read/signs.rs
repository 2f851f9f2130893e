//! Parts a screen into regions, and looks for a profile's signs in them.

use std::ops::Range;

use aye_proto::text::one_line;
use aye_screen::Page;

use super::InputBox;
use crate::profile::{Meaning, Region, Sign, Transcript, matches};

/// The footer of a screen with no input box.
const LAST_ROWS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub id: String,
    pub means: Meaning,
    pub text: String,
}

pub struct Regions<'a> {
    page: &'a Page,
    footer: Range<usize>,
    edge: Range<usize>,
    before_last: Range<usize>,
    last: Range<usize>,
    entry: Range<usize>,
}

impl<'a> Regions<'a> {
    pub fn of(page: &'a Page, input: Option<&InputBox>, rules: &Transcript) -> Self {
        let (rows, text) = (page.rows.len(), |row: usize| page.rows[row].text.as_str());
        let footer = match input {
            Some(input) => input.bottom + 1,
            None => (0..rows).rev().filter(|row| !text(*row).is_empty()).take(LAST_ROWS).last().unwrap_or(0),
        };
        let entry_before = |end: usize| {
            let is_content = |row: &usize| !text(*row).is_empty() && !matches(&rules.notice, text(*row));
            let end = (0..end).rfind(is_content).map_or(0, |row| row + 1);
            let begins = |row: &usize| match &rules.entry {
                Some(entry) => entry.is_match(text(*row)),
                None => *row > 0 && text(row - 1).is_empty(),
            };
            (0..end).rfind(begins).unwrap_or(0)..end
        };
        let last = entry_before(input.map_or(rows, |input| input.top));
        let mut entry = last.clone();
        while !entry.is_empty() && matches(&rules.aside, text(entry.start)) {
            entry = entry_before(entry.start);
        }
        let edge = input.map_or(0..0, |input| input.top..input.top + 1);
        Self { page, footer: footer..rows, edge, before_last: entry_before(last.start), last, entry }
    }

    /// Asides at the end are left out, since they change from frame to frame.
    pub fn conversation_rows(&self) -> usize {
        self.entry.end
    }

    pub fn find(&self, signs: &[Sign]) -> Vec<Found> {
        signs.iter().filter_map(|sign| self.look_for(sign)).collect()
    }

    fn text(&self, rows: &Range<usize>) -> String {
        self.page.rows[rows.clone()].iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    fn look_for(&self, sign: &Sign) -> Option<Found> {
        let rows = match sign.region {
            Region::Title => &(0..0),
            Region::Footer => &self.footer,
            Region::Edge => &self.edge,
            Region::Last => &self.last,
            Region::Entry => &self.entry,
        };
        let text = if sign.region == Region::Title { self.page.title.clone() } else { self.text(rows) };
        let found = sign.pattern.capture(&text)?;
        let in_colour = || {
            let before = &text[..found.start()];
            let row = &self.page.rows[rows.start + before.matches('\n').count()];
            row.style_at(before.len() - before.rfind('\n').map_or(0, |at| at + 1)).is_coloured()
        };
        let ruled_out = matches(&sign.unless, &text)
            || matches(&sign.unless_after, &self.text(&self.before_last))
            || matches(&sign.unless_before, &self.text(&(rows.end..self.last.end.max(rows.end))))
            || sign.coloured && !in_colour();
        (!ruled_out).then(|| Found { id: sign.id.clone(), means: sign.means, text: one_line(found.as_str()) })
    }
}
