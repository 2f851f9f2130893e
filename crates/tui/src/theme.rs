//! Colours by role. They are the terminal's own sixteen, which suit its background, light or dark.

use anstyle::{AnsiColor, Style};
use aye_agent::Mode;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = PLAIN.bold();
pub const DIM: Style = PLAIN.dimmed();
pub const ACCENT: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();

pub const KEYWORD: Style = AnsiColor::Magenta.on_default();
pub const STRING: Style = GOOD;
pub const NUMBER: Style = WARN;
pub const NAME: Style = ACCENT;

pub fn of_mode(mode: Mode) -> Style {
    match mode {
        Mode::Normal => PLAIN,
        Mode::Auto => KEYWORD,
        Mode::Plan => ACCENT,
    }
}
