//! Colours by role. The sixteen of a terminal's own are often too dark on black or too pale on white.
//!
//! Each is written here for a dark background, and can still be read on a light one that was not recognised.

use anstyle::{Ansi256Color, Color, Style};
use aye_agent::Mode;

use crate::background;

const fn ink(index: u8) -> Style {
    Ansi256Color(index).on_default()
}

/// It sets the text's colour too, so it can be read on any background.
const fn band(index: u8) -> Style {
    ink(255).bg_color(Some(Color::Ansi256(Ansi256Color(index))))
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.bold();
pub const DIM: Style = PLAIN.dimmed();
pub const ACCENT: Style = ink(38);
pub const GOOD: Style = ink(71);
pub const BAD: Style = ink(203);
pub const WARN: Style = ink(172);

pub const KEYWORD: Style = ink(140);
pub const STRING: Style = GOOD;
pub const NUMBER: Style = WARN;
pub const NAME: Style = ACCENT;

pub const PROMPT: Style = band(237);
pub const ADDED: Style = band(22);
pub const ADDED_WORDS: Style = band(28).bold();
pub const REMOVED: Style = band(52);
pub const REMOVED_WORDS: Style = band(124).bold();

/// Each colour above, and what takes its place on a light background.
const ON_LIGHT: [(u8, u8); 11] = [
    (38, 25),
    (71, 28),
    (203, 160),
    (172, 130),
    (140, 91),
    (255, 234),
    (237, 254),
    (22, 194),
    (28, 120),
    (52, 224),
    (124, 217),
];

pub fn for_background(style: Style) -> Style {
    if !background::is_light() {
        return style;
    }
    let swap = |colour: Color| {
        let pair = ON_LIGHT.iter().find(|(dark, _)| colour == Color::from(*dark));
        pair.map_or(colour, |(_, light)| Color::from(*light))
    };
    style.fg_color(style.get_fg_color().map(swap)).bg_color(style.get_bg_color().map(swap))
}

pub fn of_mode(mode: Mode) -> Style {
    match mode {
        Mode::Normal => PLAIN,
        Mode::Auto => KEYWORD,
        Mode::Plan => ACCENT,
    }
}
