//! The terminal modes that an agent has switched, so that they can be undone and made again.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::split::osc_body;

const ALTERNATE_SCREENS: [u16; 3] = [47, 1047, 1049];
/// Line wrap and the visible cursor.
const ON_BY_DEFAULT: [u16; 2] = [LINE_WRAP, VISIBLE_CURSOR];
/// Switching these acts once (132 columns, save the cursor) and leaves nothing to undo.
const ONE_SHOT: [u16; 2] = [3, 1048];
const MAX_KEYBOARD_STACK: usize = 16;

pub const APPLICATION_CURSOR: u16 = 1;
pub const ORIGIN: u16 = 6;
pub const LINE_WRAP: u16 = 7;
pub const VISIBLE_CURSOR: u16 = 25;
pub const BRACKETED_PASTE: u16 = 2004;
pub const SYNCHRONIZED_UPDATE: u16 = 2026;

/// The kitty keyboard protocol on one of the two screens.
#[derive(Default)]
struct Keyboard {
    base: u16,
    pushed: Vec<u16>,
}

impl Keyboard {
    fn undo(&self, out: &mut String) {
        if !self.pushed.is_empty() {
            let _ = write!(out, "\x1b[<{}u", self.pushed.len());
        }
        if self.base != 0 {
            out.push_str("\x1b[=0u");
        }
    }

    fn redo(&self, out: &mut String) {
        if self.base != 0 {
            let _ = write!(out, "\x1b[={}u", self.base);
        }
        for flags in &self.pushed {
            let _ = write!(out, "\x1b[>{flags}u");
        }
    }
}

#[derive(Default)]
pub struct Modes {
    /// Private modes that differ from their default.
    private: BTreeMap<u16, bool>,
    alternate_screen: Option<u16>,
    /// The first and last row of the scroll region, from 1.
    pub region: Option<(u16, u16)>,
    keyboards: [Keyboard; 2],
    /// For every other setting in force: the sequence that undoes it, and the one that made it.
    settings: BTreeMap<&'static str, String>,
}

pub fn numbers(text: &[u8]) -> impl Iterator<Item = u16> {
    let number = |digits: &[u8]| std::str::from_utf8(digits).ok()?.parse().ok();
    text.split(|byte| *byte == b';').map(move |digits| number(digits).unwrap_or(0))
}

impl Modes {
    pub fn is_set(&self, mode: u16) -> bool {
        self.private.get(&mode).copied().unwrap_or(ON_BY_DEFAULT.contains(&mode))
    }

    pub fn inserts(&self) -> bool {
        self.settings.contains_key("\x1b[4l")
    }

    pub fn observe(&mut self, sequence: &[u8], rows: u16) {
        let (undo, in_force) = match &sequence[1..] {
            b"c" => return *self = Self::default(),
            [b'[', b'?', list @ .., switch @ (b'h' | b'l')] => {
                return numbers(list).for_each(|mode| self.set_private(mode, *switch == b'h'));
            }
            [b'[', verb @ (b'>' | b'<' | b'='), list @ .., b'u'] => return self.set_keyboard(*verb, list),
            [b'[', b'>', b'4', level @ .., b'm'] => ("\x1b[>4m", numbers(level).any(|level| level > 0)),
            [b'[', shape @ .., b' ', b'q'] => ("\x1b[0 q", numbers(shape).any(|shape| shape > 0)),
            [b'[', b'4', switch @ (b'h' | b'l')] => ("\x1b[4l", *switch == b'h'),
            [b'[', bounds @ .., b'r'] if bounds.iter().all(|byte| matches!(byte, b'0'..=b'9' | b';')) => {
                let mut bounds = numbers(bounds);
                let (top, bottom) = (bounds.next().unwrap_or(0), bounds.next().unwrap_or(0));
                let region = (top.max(1), if bottom == 0 { rows } else { bottom.min(rows) });
                self.region = Some(region).filter(|(top, bottom)| top < bottom).or(self.region);
                // Resetting the margins sends the cursor home.
                ("\x1b7\x1b[r\x1b8", top > 1 || (1..rows).contains(&bottom))
            }
            [keypad @ (b'=' | b'>')] => ("\x1b>", *keypad == b'='),
            [b'(', charset] => ("\x1b(B", *charset != b'B'),
            _ => match osc_body(sequence).and_then(osc_setting) {
                Some(setting) => setting,
                None => return,
            },
        };
        if in_force {
            self.settings.insert(undo, String::from_utf8_lossy(sequence).into_owned());
        } else {
            self.settings.remove(undo);
        }
    }

    fn set_private(&mut self, mode: u16, on: bool) {
        if ALTERNATE_SCREENS.contains(&mode) {
            self.alternate_screen = on.then_some(mode);
        } else if on == ON_BY_DEFAULT.contains(&mode) {
            self.private.remove(&mode);
        } else if !ONE_SHOT.contains(&mode) {
            self.private.insert(mode, on);
        }
    }

    fn set_keyboard(&mut self, verb: u8, list: &[u8]) {
        let keyboard = &mut self.keyboards[usize::from(self.alternate_screen.is_some())];
        let number = numbers(list).next().unwrap_or(0);
        match verb {
            b'>' if keyboard.pushed.len() < MAX_KEYBOARD_STACK => keyboard.pushed.push(number),
            b'<' => keyboard.pushed.truncate(keyboard.pushed.len().saturating_sub(number.max(1).into())),
            _ => *keyboard.pushed.last_mut().unwrap_or(&mut keyboard.base) = number,
        }
    }

    /// Empty when the terminal is as it was found.
    pub fn undo(&self) -> String {
        let mut out: String = self.settings.keys().copied().collect();
        for (mode, on) in &self.private {
            let _ = write!(out, "\x1b[?{mode}{}", if *on { 'l' } else { 'h' });
        }
        if let Some(mode) = self.alternate_screen {
            self.keyboards[1].undo(&mut out);
            let _ = write!(out, "\x1b[?{mode}l");
        }
        self.keyboards[0].undo(&mut out);
        out
    }

    /// Moves a fresh terminal to the screen that the agent is on.
    pub fn redo_screen(&self, out: &mut String) {
        self.keyboards[0].redo(out);
        if let Some(mode) = self.alternate_screen {
            let _ = write!(out, "\x1b[?{mode}h");
            self.keyboards[1].redo(out);
        }
    }

    /// The remaining modes. They come after painting, which some of them would disturb.
    pub fn redo_rest(&self, out: &mut String) {
        out.extend(self.settings.values().map(String::as_str));
        for (mode, on) in &self.private {
            let _ = write!(out, "\x1b[?{mode}{}", if *on { 'h' } else { 'l' });
        }
    }
}

/// The undo sequence for the setting that an OSC touches, and whether it is now in force.
fn osc_setting(body: &[u8]) -> Option<(&'static str, bool)> {
    let body = std::str::from_utf8(body).ok()?;
    let (code, value) = body.split_once(';').unwrap_or((body, ""));
    match code {
        _ if value.starts_with('?') => None,
        "9" => Some(("\x1b]9;4;0\x07", !value.strip_prefix("4;")?.starts_with('0'))),
        "10" | "110" => Some(("\x1b]110\x07", code == "10")),
        "11" | "111" => Some(("\x1b]111\x07", code == "11")),
        "12" | "112" => Some(("\x1b]112\x07", code == "12")),
        "7501" if !value.contains(":id=") => Some((
            "\x1b]7501;state=clear\x07",
            value.contains("state=working") || value.contains("state=blocked"),
        )),
        _ => None,
    }
}
