//! Reads a terminal's input as keys and text, for a form of Aye's own.

use crate::input::{Key, MAX_UNFINISHED, PASTE_END, PASTE_START, key_of};
use crate::split::{ESC, sequence_length};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stroke {
    Character(char),
    Pasted(char),
    /// Ctrl with this lower-case letter.
    Control(char),
    Enter,
    Escape,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    /// The terminal's answer to a query, or a change of focus.
    Reply,
}

#[derive(Default)]
pub struct Typing {
    unfinished: Vec<u8>,
    in_paste: bool,
}

impl Typing {
    /// Takes the next stroke off `input`, with its bytes. The mouse and unknown keys are skipped.
    pub fn next(&mut self, input: &mut &[u8]) -> Option<(Stroke, Vec<u8>)> {
        while let Some(byte) = input.split_off_first() {
            // An ESC abandons what came before it, unless it ends a string.
            if *byte == ESC && !matches!(self.unfinished[..], [ESC, b']' | b'P' | b'_', _, ..]) {
                self.unfinished.clear();
            }
            self.unfinished.push(*byte);
            let is_whole = match self.unfinished[..] {
                [ESC] => input.is_empty() && !self.in_paste,
                [ESC, b'O' | b']' | b'P' | b'X' | b'^' | b'_'] => input.is_empty(),
                [ESC, ..0x30 | 0x7f..] | [ESC, b'O', _] => true,
                // The old mouse report has three raw bytes.
                [ESC, b'[', b'M', ..] => self.unfinished.len() == 6,
                [ESC, ..] => sequence_length(&self.unfinished).is_some(),
                _ => str::from_utf8(&self.unfinished).err().is_none_or(|error| error.error_len().is_some()),
            };
            if is_whole || self.unfinished.len() > MAX_UNFINISHED {
                let piece = std::mem::take(&mut self.unfinished);
                if let Some(stroke) = self.stroke(&piece) {
                    return Some((stroke, piece));
                }
            }
        }
        None
    }

    fn stroke(&mut self, piece: &[u8]) -> Option<Stroke> {
        self.in_paste = piece == PASTE_START || (self.in_paste && piece != PASTE_END);
        let text = str::from_utf8(piece).ok()?;
        match piece {
            [ESC, ..] if self.in_paste => None,
            _ if self.in_paste => text.chars().next().map(Stroke::Pasted),
            [ESC, b'[', b'<' | b'M', ..] => None,
            [ESC, b'[' | b'O', .., last] if key_of(piece).is_some() => {
                encoded(&text[2..text.len() - 1], *last, key_of(piece)?)
            }
            [ESC, b'[', b'0'..=b'9', .., b'u' | b'~' | b'A'..=b'H'] => None,
            [ESC, b'[' | b']' | b'P' | b'_', _, ..] => Some(Stroke::Reply),
            [ESC, _, ..] => None,
            _ => text.chars().next().map(plain),
        }
    }
}

fn plain(character: char) -> Stroke {
    match character {
        '\r' | '\n' => Stroke::Enter,
        '\x1b' => Stroke::Escape,
        '\x7f' | '\x08' => Stroke::Backspace,
        ..' ' => Stroke::Control(char::from(character as u8 | 0x60)),
        _ => Stroke::Character(character),
    }
}

fn encoded(parameters: &str, last: u8, key: Key) -> Option<Stroke> {
    const KEYPAD_ENTER: u32 = 57414;
    let number = |index: usize, part: usize| -> Option<u32> {
        parameters.split(';').nth(index)?.split(':').nth(part)?.parse().ok()
    };
    let typed = |code: u32| {
        let character = char::from_u32(code).filter(|it| !('\u{e000}'..='\u{f8ff}').contains(it))?;
        // Without Caps Lock and Num Lock.
        match number(1, 0).unwrap_or(1).saturating_sub(1) & 63 {
            0 => Some(plain(character)),
            1 => Some(plain(character.to_ascii_uppercase())),
            _ => None,
        }
    };
    match (last, number(0, 0)) {
        _ if let Key::Control(byte) = key => Some(plain(byte.into())),
        (b'A', _) => Some(Stroke::Up),
        (b'B', _) => Some(Stroke::Down),
        (b'C', _) => Some(Stroke::Right),
        (b'D', _) => Some(Stroke::Left),
        (b'H', _) | (b'~', Some(1 | 7)) => Some(Stroke::Home),
        (b'F', _) | (b'~', Some(4 | 8)) => Some(Stroke::End),
        (b'~', Some(3)) => Some(Stroke::Delete),
        (b'~', Some(27)) => typed(number(2, 0)?),
        (b'u', Some(KEYPAD_ENTER)) => Some(Stroke::Enter),
        (b'u', Some(code)) => typed(number(2, 0).or(number(0, 1)).unwrap_or(code)),
        _ => None,
    }
}
