//! Turns the emulator's cells back into escape codes.

use std::fmt::Write;

use alacritty_terminal::grid::Grid;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;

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
