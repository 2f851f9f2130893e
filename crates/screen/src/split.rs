//! Cuts a stream of output into text and whole escape sequences, however it was cut into reads.
//!
//! The emulator's own parser hides sequences that it does not know, buffers a string without limit, and
//! drops the byte after a two-byte character that a read has split. Whole pieces avoid all three.

use memchr::{memchr, memchr3};

pub const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
pub const CAN: u8 = 0x18;
/// Longer sequences are images and clipboard contents, which say nothing about an agent.
const MAX_SEQUENCE: usize = 64 << 10;

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// Characters and control codes other than ESC. It never ends inside a character.
    Text(&'a [u8]),
    Sequence(&'a [u8]),
}

#[derive(Default)]
pub struct Splitter {
    /// The start of a character or a sequence whose end has not arrived.
    unfinished: Vec<u8>,
    /// The middle of the unfinished sequence was dropped for its length.
    overlong: bool,
}

impl Splitter {
    pub fn unfinished(&self) -> &[u8] {
        &self.unfinished
    }

    pub fn feed(&mut self, bytes: &[u8], mut take: impl FnMut(Piece<'_>)) {
        let mut joined = std::mem::take(&mut self.unfinished);
        let mut rest = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        while let Some(length) = piece_length(rest) {
            let (piece, after) = rest.split_at(length);
            if piece[0] != ESC {
                take(Piece::Text(piece));
            } else if !std::mem::take(&mut self.overlong) && length <= MAX_SEQUENCE {
                take(Piece::Sequence(piece));
            }
            rest = after;
        }
        if rest.len() > MAX_SEQUENCE {
            // The introducer and the last byte are enough to find the end.
            self.unfinished = vec![rest[0], rest[1], rest[rest.len() - 1]];
            self.overlong = true;
        } else {
            self.unfinished = rest.to_vec();
        }
    }
}

/// The length of the first piece, or `None` if it needs more bytes.
fn piece_length(bytes: &[u8]) -> Option<usize> {
    if *bytes.first()? == ESC {
        return sequence_length(bytes);
    }
    let length = memchr(ESC, bytes).unwrap_or_else(|| bytes.len() - partial_character(bytes));
    (length > 0).then_some(length)
}

/// The length of the sequence that `bytes` starts with. Another ESC cuts it short.
pub fn sequence_length(bytes: &[u8]) -> Option<usize> {
    let up_to_final = |skip: usize, lowest: u8| {
        let ends = |byte: &u8| (lowest..=0x7e).contains(byte) || matches!(*byte, ESC | CAN);
        let end = skip + bytes[skip..].iter().position(ends)?;
        Some(if bytes[end] == ESC { end } else { end + 1 })
    };
    match *bytes.get(1)? {
        b'[' => up_to_final(2, 0x40),
        introducer @ (b']' | b'P' | b'X' | b'^' | b'_') => {
            let end = 2 + memchr3(ESC, CAN, if introducer == b']' { BEL } else { CAN }, &bytes[2..])?;
            match bytes[end] {
                ESC if *bytes.get(end + 1)? == b'\\' => Some(end + 2),
                ESC => Some(end),
                _ => Some(end + 1),
            }
        }
        _ => up_to_final(1, 0x30),
    }
}

/// The text between `ESC ]` and the terminator, if `sequence` is an operating system command.
pub fn osc_body(sequence: &[u8]) -> Option<&[u8]> {
    let body = sequence.strip_prefix(b"\x1b]")?;
    body.strip_suffix(b"\x07").or(body.strip_suffix(b"\x1b\\"))
}

/// How many bytes at the end belong to a character that is not complete.
fn partial_character(bytes: &[u8]) -> usize {
    let lead = bytes.iter().rev().take(3).enumerate().find(|(_, byte)| **byte & 0xc0 != 0x80);
    lead.filter(|(after, lead)| lead.leading_ones() as usize > after + 1).map_or(0, |(after, _)| after + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sequences(reads: &[&[u8]]) -> Vec<Vec<u8>> {
        let (mut splitter, mut found) = (Splitter::default(), Vec::new());
        for read in reads {
            splitter.feed(read, |piece| {
                if let Piece::Sequence(sequence) = piece {
                    found.push(sequence.to_vec());
                }
            });
            assert!(splitter.unfinished().len() <= MAX_SEQUENCE);
        }
        found
    }

    #[test]
    fn a_terminator_split_between_reads_still_ends_its_string() {
        assert_eq!(sequences(&[b"a\x1b]0;t\x1b", b"\\b\x1b", b"[m"]), [&b"\x1b]0;t\x1b\\"[..], b"\x1b[m"]);
    }

    #[test]
    fn an_endless_string_is_dropped_and_the_next_sequence_is_kept() {
        let filler = vec![b'x'; 50_000];
        assert_eq!(sequences(&[b"\x1b]52;c;", &filler, &filler, &filler, b"\x07\x1b[H"]), [b"\x1b[H"]);
    }
}
