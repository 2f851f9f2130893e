//! Styled rows. All text passes `Row::push`, which is where an escape code becomes plain text.

use std::fmt::Write;

use anstyle::Style;
use aye_proto::text::printable;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::theme;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row(Vec<(Style, String)>);

/// On one line, and with nothing that could make a command read otherwise than it runs.
pub fn safe(text: &str) -> String {
    let shown = |c| match c {
        '\n' => '↵',
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    printable(&text.replace('\r', "␍")).replace('\t', "    ").chars().map(shown).collect()
}

impl Row {
    pub fn of(style: Style, text: &str) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(mut self, style: Style, text: &str) -> Self {
        self.push(style, text);
        self
    }

    pub fn push(&mut self, style: Style, text: &str) {
        self.push_safe(style, &safe(text));
    }

    fn push_safe(&mut self, style: Style, text: &str) {
        match self.0.last_mut() {
            Some((last, own)) if *last == style => own.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push((style, text.into())),
        }
    }

    pub fn join(mut self, other: &Self) -> Self {
        other.0.iter().for_each(|(style, text)| self.push_safe(*style, text));
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    pub fn padded(self, style: Style, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.and(style, &" ".repeat(missing))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn painted(&self, has_colour: bool) -> String {
        self.0.iter().fold(String::new(), |mut all, (style, text)| {
            let style =
                if has_colour { theme::for_background(*style) } else { style.fg_color(None).bg_color(None) };
            let _ = write!(all, "{style}{text}{style:#}");
            all
        })
    }

    fn cells(&self) -> impl Iterator<Item = (Style, &str)> {
        self.0.iter().flat_map(|(style, text)| text.graphemes(true).map(move |it| (*style, it)))
    }

    pub fn clipped(&self, width: usize) -> Self {
        if self.width() <= width {
            return self.clone();
        }
        let (mut row, mut used) = (Self::default(), 1);
        for (style, cell) in self.cells() {
            used += cell.width();
            row.push_safe(style, if used > width { "…" } else { cell });
            if used > width {
                break;
            }
        }
        row
    }

    /// `first` stands before the first row, and `rest` before the others. It breaks between words unless it `is_exact`.
    pub fn wrapped(&self, width: usize, first: &Self, rest: &Self, is_exact: bool) -> Vec<Self> {
        let (cells, mut rows, mut start) = (self.cells().collect::<Vec<_>>(), Vec::new(), 0);
        while start < cells.len() || rows.is_empty() {
            let mut row = if rows.is_empty() { first } else { rest }.clone();
            let (room, mut used) = (width.saturating_sub(row.width()), 0);
            let fits = |cell: &&(Style, &str)| {
                used += cell.1.width();
                used <= room
            };
            let mut end = (start + cells[start..].iter().take_while(fits).count().max(1)).min(cells.len());
            let space = (start + 1..=end)
                .rev()
                .take_while(|_| !is_exact && end < cells.len())
                .find(|at| cells[*at].1 == " ");
            // A word that is longer than a row, or a script without spaces, fills this one first.
            let space = space.filter(|at| {
                cells[at + 1..]
                    .iter()
                    .take(room + 1)
                    .take_while(|it| it.1 != " ")
                    .map(|it| it.1.width())
                    .sum::<usize>()
                    <= room
            });
            end = space.unwrap_or(end);
            cells[start..end].iter().for_each(|(style, cell)| row.push_safe(*style, cell));
            rows.push(row);
            start = end + usize::from(space.is_some());
        }
        rows
    }

    /// With `mark` before it, and as much space before its further rows.
    pub fn hung(&self, width: usize, mark: &Self) -> Vec<Self> {
        self.wrapped(width, mark, &blank(mark.width()), false)
    }
}

pub fn blank(width: usize) -> Row {
    Row::of(Style::new(), &" ".repeat(width))
}

/// Each line of `text`, hung on `mark`.
pub fn paragraph(style: Style, text: &str, width: usize, mark: &Row) -> Vec<Row> {
    let rest = blank(mark.width());
    text.lines()
        .enumerate()
        .flat_map(|(index, line)| Row::of(style, line).hung(width, if index == 0 { mark } else { &rest }))
        .collect()
}
