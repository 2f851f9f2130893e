//! Turns the emulator's cells back into escape codes.

use std::fmt::Write;

use alacritty_terminal::grid::{Cursor, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{CharsetIndex, Color, StandardCharset};

use crate::Screen;
use crate::modes::{LINE_WRAP, ORIGIN};
use crate::page::{Style, push_cell};

const ATTRIBUTES: [(Flags, u8); 7] = [
    (Flags::BOLD, 1),
    (Flags::DIM, 2),
    (Flags::ITALIC, 3),
    (Flags::ALL_UNDERLINES, 4),
    (Flags::INVERSE, 7),
    (Flags::HIDDEN, 8),
    (Flags::STRIKEOUT, 9),
];

fn set_style(out: &mut String, style: Style) {
    out.push_str("\x1b[0");
    for (_, code) in ATTRIBUTES.iter().filter(|(flags, _)| style.flags.intersects(*flags)) {
        let _ = write!(out, ";{code}");
    }
    for (colour, base) in [(style.foreground, 30), (style.background, 40)] {
        let _ = match colour {
            Color::Named(name) => match name as usize {
                index @ 0..8 => write!(out, ";{}", base + index),
                index @ 8..16 => write!(out, ";{}", base + 52 + index),
                _ => Ok(()),
            },
            Color::Indexed(index) => write!(out, ";{};5;{index}", base + 8),
            Color::Spec(rgb) => write!(out, ";{};2;{};{};{}", base + 8, rgb.r, rgb.g, rgb.b),
        };
    }
    out.push('m');
}

pub fn row(out: &mut String, grid: &Grid<Cell>, index: usize) {
    let cells = &grid[Line::from(index)][..];
    let length = cells.iter().rposition(|cell| cell.c != ' ' || Style::of(cell) != Style::PLAIN);
    let _ = write!(out, "\x1b[{}H\x1b[m\x1b[2K", index + 1);
    let mut style = Style::PLAIN;
    for cell in &cells[..length.map_or(0, |last| last + 1)] {
        if Style::of(cell) != style {
            style = Style::of(cell);
            set_style(out, style);
        }
        push_cell(out, cell);
    }
}

/// Leaves the cursor where the agent left it, in the style that it had chosen.
pub fn cursor(out: &mut String, grid: &Grid<Cell>) {
    let point = grid.cursor.point;
    let _ = write!(out, "\x1b[{};{}H", point.line.0 + 1, point.column.0 + 1);
    set_style(out, Style::of(&grid.cursor.template));
}

pub fn rows(out: &mut String, screen: &Screen) {
    (0..screen.size().rows.into()).for_each(|index| row(out, screen.grid(), index));
}

/// Puts the agent's saved cursor back into the terminal.
pub fn saved_cursor(out: &mut String, screen: &Screen) {
    let saved = &screen.grid().saved_cursor;
    let _ = write!(out, "\x1b[{};{}H", saved.point.line.0 + 1, saved.point.column.0 + 1);
    set_style(out, Style::of(&saved.template));
    out.push_str(if draws_lines(saved) { "\x1b(0\x1b7\x1b(B" } else { "\x1b(B\x1b7" });
}

fn draws_lines(cursor: &Cursor<Cell>) -> bool {
    cursor.charsets[CharsetIndex::G0] != StandardCharset::Ascii
}

/// The settings in force that change what printing does: what undoes each, and what makes it.
fn printing(screen: &Screen) -> impl Iterator<Item = (&'static str, &'static str)> {
    let inserts = screen.modes().inserts().then_some(("\x1b[4l", "\x1b[4h"));
    inserts.into_iter().chain(draws_lines(&screen.grid().cursor).then_some(("\x1b(B", "\x1b(0")))
}

/// Turns off whatever would bend Aye's own drawing. `resume` is its opposite.
pub fn neutral(screen: &Screen) -> String {
    let mut out = String::from("\x1b[?7l");
    out.extend(printing(screen).map(|(undo, _)| undo));
    if screen.modes().is_set(ORIGIN) {
        out.push_str("\x1b[?6l");
    }
    if screen.grid().cursor.template.hyperlink().is_some() {
        out.push_str("\x1b]8;;\x1b\\");
    }
    out
}

/// Restores the cursor, and all else that the agent's next byte depends on.
pub fn resume(screen: &Screen) -> String {
    let (grid, modes, at, mut out) = (screen.grid(), screen.modes(), screen.cursor(), String::new());
    let mut top = 1;
    if modes.is_set(LINE_WRAP) {
        out.push_str("\x1b[?7h");
    }
    if modes.is_set(ORIGIN) {
        out.push_str("\x1b[?6h");
        top = modes.region.map_or(1, |(top, _)| top.into());
    }
    let (cells, wraps) = (&grid[grid.cursor.point.line][..], grid.cursor.input_needs_wrap);
    let is_second_half = wraps && cells[at.column].flags.contains(Flags::WIDE_CHAR_SPACER);
    let column = at.column.saturating_sub(is_second_half.into());
    let _ = write!(out, "\x1b[{};{}H", (at.row + 2).saturating_sub(top).max(1), column + 1);
    if wraps {
        // Only printing in the last column leaves a wrap pending.
        out.extend(printing(screen).map(|(undo, _)| undo));
        set_style(&mut out, Style::of(&cells[column]));
        push_cell(&mut out, &cells[column]);
    }
    out.extend(printing(screen).map(|(_, redo)| redo));
    set_style(&mut out, Style::of(&grid.cursor.template));
    if let Some(link) = grid.cursor.template.hyperlink() {
        let _ = write!(out, "\x1b]8;;{}\x1b\\", link.uri());
    }
    out
}
