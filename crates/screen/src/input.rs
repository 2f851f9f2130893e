//! What a terminal sends: tells a person's keys from the terminal's own replies and reports.
//!
//! Bytes are never held back, since a lone ESC is a key and must arrive at once.

use crate::report;
use crate::split::{ESC, osc_body, sequence_length};

pub(crate) const PASTE_START: &[u8] = b"\x1b[200~";
pub(crate) const PASTE_END: &[u8] = b"\x1b[201~";
/// No key or reply that matters here is longer.
pub(crate) const MAX_UNFINISHED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Enter,
    Escape,
    /// Ctrl with a key, as its control character.
    Control(u8),
    /// An arrow, Tab, or a mouse button or wheel.
    Move,
    Other,
}

#[derive(Debug, Default, PartialEq)]
pub struct Input {
    /// What the agent gets.
    pub forward: Vec<u8>,
    pub keys: Vec<Key>,
}

#[derive(Default)]
pub struct Scanner {
    /// The start of a sequence, already forwarded.
    unfinished: Vec<u8>,
    in_paste: bool,
}

impl Scanner {
    /// Keeps the `hotkeys` from the agent. Also drops a terminal's answer to the status query, since Aye
    /// has given one.
    pub fn scan(&mut self, bytes: &[u8], hotkeys: &[u8]) -> Input {
        self.scan_up_to(None, bytes, hotkeys).0
    }

    /// Stops at the hotkey `last`, and then also returns the bytes after it.
    pub fn scan_up_to<'a>(
        &mut self,
        last: Option<u8>,
        bytes: &'a [u8],
        hotkeys: &[u8],
    ) -> (Input, Option<&'a [u8]>) {
        let mut input = Input::default();
        let forwarded = self.unfinished.len();
        let joined = [&std::mem::take(&mut self.unfinished), bytes].concat();
        let mut at = 0;
        while at < joined.len() {
            let rest = &joined[at..];
            // By themselves, the first bytes of a sequence are Esc, or Alt with a key.
            let alone = !self.in_paste && joined.len() <= 2 && at == 0;
            let length = match rest {
                [ESC, b'O', _, ..] if !self.in_paste => Some(3),
                [ESC, ..0x30 | 0x7f.., ..] if rest[1] != ESC => Some(2),
                [ESC, ..] => sequence_length(rest).or(alone.then_some(rest.len())),
                _ if self.in_paste => Some(memchr::memchr(ESC, rest).unwrap_or(rest.len())),
                _ => Some(1),
            };
            let Some(length) = length else {
                input.forward.extend(&joined[at.max(forwarded)..]);
                self.unfinished = if rest.len() > MAX_UNFINISHED { Vec::new() } else { rest.to_vec() };
                break;
            };
            let piece = &rest[..length];
            self.in_paste = piece == PASTE_START || (self.in_paste && piece != PASTE_END);
            let key = if self.in_paste { Some(Key::Other) } else { key_of(piece) };
            if at >= forwarded && last.is_some_and(|last| key == Some(Key::Control(last))) {
                return (input, Some(&bytes[at + length - forwarded..]));
            }
            let ours = matches!(key, Some(Key::Control(byte)) if hotkeys.contains(&byte))
                || (!self.in_paste && osc_body(piece).is_some_and(|body| body.starts_with(report::PREFIX)));
            if !ours || at < forwarded {
                input.forward.extend(&joined[at.max(forwarded)..(at + length).max(forwarded)]);
            }
            input.keys.extend(key);
            at += length;
        }
        (input, None)
    }
}

/// `None` for what no person did: replies, focus changes, mouse movement and key releases.
pub(crate) fn key_of(piece: &[u8]) -> Option<Key> {
    match piece {
        [byte] => Some(plain_key(*byte)),
        [ESC, b'O', b'A'..=b'D'] => Some(Key::Move),
        [ESC, b']' | b'P' | b'_', _, ..] => None,
        [ESC, b'[', parameters @ .., last] => csi_key(std::str::from_utf8(parameters).ok()?, *last),
        _ => Some(Key::Other),
    }
}

fn plain_key(byte: u8) -> Key {
    match byte {
        b'\r' => Key::Enter,
        b'\t' => Key::Move,
        ESC => Key::Escape,
        ..0x20 => Key::Control(byte),
        _ => Key::Other,
    }
}

fn csi_key(parameters: &str, last: u8) -> Option<Key> {
    let number = |index: usize, part: usize| -> Option<u32> {
        parameters.trim_start_matches('<').split(';').nth(index)?.split(':').nth(part)?.parse().ok()
    };
    const RELEASE: u32 = 3;
    const MOUSE_MOTION: u32 = 32;
    match last {
        _ if parameters.starts_with(['?', '>', '=']) || number(1, 1) == Some(RELEASE) => None,
        b'I' | b'O' | b'R' | b'n' | b't' | b'y' | b'm' => None,
        b'M' => (number(0, 0)? & MOUSE_MOTION == 0).then_some(Key::Move),
        b'A'..=b'D' | b'Z' => Some(Key::Move),
        // The kitty protocol, then xterm's modifyOtherKeys.
        b'u' => encoded_key(number(0, 0)?, number(1, 0).unwrap_or(1)),
        b'~' if number(0, 0) == Some(27) => encoded_key(number(2, 0)?, number(1, 0)?),
        _ => Some(Key::Other),
    }
}

fn encoded_key(code: u32, modifiers: u32) -> Option<Key> {
    const CTRL: u32 = 4;
    const LOCKS: u32 = 64 | 128;
    const MODIFIER_KEYS: std::ops::RangeInclusive<u32> = 57441..=57454;
    match (u8::try_from(code), modifiers.saturating_sub(1) & !LOCKS) {
        (Ok(byte), 0) => Some(plain_key(byte)),
        (Ok(byte @ b'@'..=b'z'), CTRL) => Some(Key::Control(byte & 0x1f)),
        _ => (!MODIFIER_KEYS.contains(&code)).then_some(Key::Other),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const HOTKEY: &[u8] = &[0x1d];

    fn scan(bytes: &[u8]) -> Input {
        Scanner::default().scan(bytes, HOTKEY)
    }

    #[test]
    fn the_hotkey_is_known_in_every_encoding_and_kept_from_the_agent() {
        for encoding in ["\x1d", "\x1b[93;5u", "\x1b[93;133:1u", "\x1b[27;5;93~"] {
            let input = scan(format!("a{encoding}").as_bytes());
            assert_eq!(input, Input { forward: b"a".to_vec(), keys: vec![Key::Other, Key::Control(0x1d)] });
        }
    }

    #[test]
    fn a_terminal_s_own_words_are_not_typing() {
        let replies = b"\x1b[?62;22c\x1b[3;4R\x1b]11;rgb:0/0/0\x07\x1bP>|tmux\x1b\\\x1b[I\x1b[<35;9;9M\x1b[?1u\x1b[97;1:3u";
        assert_eq!(scan(replies), Input { forward: replies.to_vec(), keys: vec![] });
    }

    #[test]
    fn a_second_answer_to_the_status_query_is_dropped() {
        assert_eq!(scan(b"\x1b]7501;?:states=idle\x1b\\\x1b[?6c").forward, b"\x1b[?6c");
    }

    #[test]
    fn a_paste_is_only_text() {
        let paste = b"\x1b[200~a\x1d\r\x03\x1b[201~";
        let input = scan(paste);
        assert_eq!(input.forward, paste);
        assert!(input.keys.iter().all(|key| *key == Key::Other));
    }

    #[test]
    fn escape_and_alt_keys_do_not_swallow_the_next_key() {
        let mut scanner = Scanner::default();
        let keys =
            [&b"\x1b"[..], b"\x1b]", b"\r", b"\x1b\r", b"\x03"].map(|read| scanner.scan(read, HOTKEY).keys);
        assert_eq!(keys.concat(), [Key::Escape, Key::Other, Key::Enter, Key::Other, Key::Control(3)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_other_byte_is_forwarded_with_its_read(
            text in r"(\x1b|\x1b\[|\x1b\]|\x1b\[20[01]~|[a-cOP;0-2\\\x07\r]|検|🙂){0,60}",
            step in 1..9usize,
        ) {
            let mut scanner = Scanner::default();
            for read in text.as_bytes().chunks(step) {
                prop_assert_eq!(scanner.scan(read, HOTKEY).forward, read);
            }
        }
    }
}
