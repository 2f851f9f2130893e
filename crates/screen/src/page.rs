//! The visible screen as rows of text, for rules to read.

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    pub(crate) foreground: Color,
    pub(crate) background: Color,
    pub(crate) flags: Flags,
}

impl Style {
    pub(crate) const PLAIN: Self = Self {
        foreground: Color::Named(NamedColor::Foreground),
        background: Color::Named(NamedColor::Background),
        flags: Flags::empty(),
    };

    pub(crate) fn of(cell: &Cell) -> Self {
        let layout = Flags::WRAPLINE | Flags::WIDE_CHAR | SPACERS;
        Self { foreground: cell.fg, background: cell.bg, flags: cell.flags - layout }
    }

    pub fn is_dim(self) -> bool {
        self.flags.contains(Flags::DIM)
    }

    pub fn is_coloured(self) -> bool {
        self.foreground != Self::PLAIN.foreground
    }
}

/// Cells that only make room for a wide character.
pub(crate) const SPACERS: Flags = Flags::WIDE_CHAR_SPACER.union(Flags::LEADING_WIDE_CHAR_SPACER);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// With no blanks at the end, unless the row wraps.
    pub text: String,
    /// The terminal itself broke the line here.
    pub wraps: bool,
    /// Each style, and the byte of `text` where it begins.
    styles: Vec<(usize, Style)>,
}

/// The cells of a row that hold its text, and whether the line goes on in the next row.
pub(crate) fn written(cells: &[Cell]) -> (&[Cell], bool) {
    if cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE)) {
        return (cells, true);
    }
    let length =
        cells.iter().rposition(|cell| !matches!(cell.c, ' ' | '\t' | '\u{a0}')).map_or(0, |at| at + 1);
    (&cells[..length], false)
}

pub(crate) fn push_cell(text: &mut String, cell: &Cell) {
    if !cell.flags.intersects(SPACERS) {
        text.push(if matches!(cell.c, '\t' | '\u{a0}' | '\x7f') { ' ' } else { cell.c });
        if let Some(marks) = cell.zerowidth() {
            text.extend(marks);
        }
    }
}

pub(crate) fn push_cells(text: &mut String, cells: &[Cell]) {
    let is_plain =
        |cell: &Cell| (' '..='~').contains(&cell.c) & cell.extra.is_none() & !cell.flags.intersects(SPACERS);
    if cells.iter().fold(true, |all, cell| all & is_plain(cell)) {
        // Most rows are plain, and bytes are copied far faster than characters are encoded.
        let bytes: Vec<u8> = cells.iter().map(|cell| cell.c as u8).collect();
        text.push_str(str::from_utf8(&bytes).unwrap_or_default());
    } else {
        cells.iter().for_each(|cell| push_cell(text, cell));
    }
}

impl Row {
    pub(crate) fn of(row: &[Cell]) -> Self {
        let (cells, wraps) = written(row);
        let mut row = Self { text: String::with_capacity(cells.len()), wraps, styles: Vec::new() };
        for cell in cells {
            let style = Style::of(cell);
            if row.styles.last().is_none_or(|(_, last)| *last != style) {
                row.styles.push((row.text.len(), style));
            }
            push_cell(&mut row.text, cell);
        }
        row
    }

    /// The style of the character at this byte of `text`.
    pub fn style_at(&self, byte: usize) -> Style {
        self.styles.iter().rfind(|(start, _)| *start <= byte).map_or(Style::PLAIN, |(_, style)| *style)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub row: usize,
    pub column: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub rows: Vec<Row>,
    pub columns: usize,
    pub cursor: Cursor,
    pub title: String,
}

impl Page {
    pub fn text(&self) -> String {
        let lines: Vec<&str> = self.rows.iter().map(|row| row.text.as_str()).collect();
        lines.join("\n").trim_end().to_owned()
    }
}
