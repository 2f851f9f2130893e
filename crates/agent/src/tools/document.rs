//! A file's text, and changing it so that every other byte stays as it was.

use std::ops::Range;

use super::files::MAX_FILE;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Encoding {
    Utf8,
    Utf16 {
        is_big_endian: bool,
    },
    /// Each byte stands as one character, so only ASCII can be added.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// With its own line ends, and without its BOM.
    pub text: String,
    has_bom: bool,
    encoding: Encoding,
}

/// `text` with less that could differ by accident, and for each of its bytes the range that it stands for.
fn folded(text: &str, is_loose: bool) -> (String, Vec<Range<u32>>) {
    let (mut plain, mut places, mut at) = (String::new(), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let body = line.strip_suffix('\n').map_or(line, |it| {
            if is_loose {
                it.trim_end_matches([' ', '\t', '\r'])
            } else {
                it.strip_suffix('\r').unwrap_or(it)
            }
        });
        for (index, c) in body.char_indices() {
            plain.push(match c {
                '‘' | '’' if is_loose => '\'',
                '“' | '”' if is_loose => '"',
                '\u{2010}'..='\u{2015}' | '−' if is_loose => '-',
                '\u{a0}' | '\u{202f}' if is_loose => ' ',
                _ => c,
            });
            places.resize(plain.len(), (at + index) as u32..(at + index + c.len_utf8()) as u32);
        }
        if line.ends_with('\n') {
            plain.push('\n');
            places.push(
                (at + line.len() - if line.ends_with("\r\n") { 2 } else { 1 }) as u32
                    ..(at + line.len()) as u32,
            );
        }
        at += line.len();
    }
    (plain, places)
}

/// Overlapping matches count, since either could be meant.
fn places_of(text: &str, wanted: &str, overlaps: bool) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> =
        text.match_indices(wanted).map(|(at, _)| at..at + wanted.len()).collect();
    if let ([only], true) = (&found[..], overlaps) {
        let next = text.ceil_char_boundary(only.start + 1);
        found.extend(text[next..].find(wanted).map(|at| next + at..next + at + wanted.len()));
    }
    found
}

fn with_ends(text: &str, is_crlf: bool) -> String {
    let plain = text.replace("\r\n", "\n");
    if is_crlf { plain.replace('\n', "\r\n") } else { plain }
}

impl Document {
    pub fn new(text: &str) -> Self {
        Self { text: text.into(), has_bom: false, encoding: Encoding::Utf8 }
    }

    /// `None` for a file that is no text.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let wide = |is_big_endian: bool| {
            let (pairs, []) = bytes.as_chunks() else { return None };
            let units: Vec<u16> = pairs
                .iter()
                .map(|it| if is_big_endian { u16::from_be_bytes(*it) } else { u16::from_le_bytes(*it) })
                .collect();
            Some((String::from_utf16(&units).ok()?, Encoding::Utf16 { is_big_endian }))
        };
        let (text, encoding) = match (bytes, str::from_utf8(bytes)) {
            ([0xff, 0xfe, ..], _) => wide(false)?,
            ([0xfe, 0xff, ..], _) => wide(true)?,
            _ if bytes.contains(&0) => return None,
            (_, Ok(text)) => (text.into(), Encoding::Utf8),
            (_, Err(_)) => (bytes.iter().copied().map(char::from).collect(), Encoding::Unknown),
        };
        let bare = text.strip_prefix('\u{feff}').map(str::to_owned);
        Some(Self { has_bom: bare.is_some(), text: bare.unwrap_or(text), encoding })
    }

    pub fn encode(&self) -> Vec<u8> {
        let text = format!("{}{}", if self.has_bom { "\u{feff}" } else { "" }, self.text);
        match self.encoding {
            Encoding::Utf8 => text.into(),
            Encoding::Utf16 { is_big_endian: true } => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Encoding::Utf16 { is_big_endian: false } => {
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Encoding::Unknown => text.chars().map(|c| c as u8).collect(),
        }
    }

    /// A character is safe if it can only have been copied from `known`.
    fn check_fits(&self, new: &str, known: &str) -> Result<(), String> {
        match new.chars().find(|c| self.encoding == Encoding::Unknown && !c.is_ascii() && !known.contains(*c))
        {
            Some(c) => Err(format!(
                "The file is not UTF-8, and its encoding is unknown, so `{c}` cannot be written in it. Use only ASCII."
            )),
            None => Ok(()),
        }
    }

    /// All new text, with this file's line ends, BOM and encoding.
    pub fn rewritten(&self, text: &str) -> Result<Self, String> {
        self.check_fits(text, &self.text)?;
        let (all, crlf) = (self.text.matches('\n').count(), self.text.matches("\r\n").count());
        let text = if self.has_bom { text.trim_start_matches('\u{feff}') } else { text };
        Ok(Self { text: if all == 0 { text.into() } else { with_ends(text, 2 * crlf > all) }, ..*self })
    }

    /// Apart from line ends, then from trailing space and the shapes of quotes and dashes. Never by likeness.
    fn find(&self, old: &str, is_all: bool) -> Vec<Range<usize>> {
        let by = |is_loose| {
            let ((text, places), (wanted, _)) = (folded(&self.text, is_loose), folded(old, is_loose));
            let found = places_of(&text, &wanted, !is_all).into_iter();
            found
                .map(|it| places[it.start].start as usize..places[it.end - 1].end as usize)
                .collect::<Vec<_>>()
        };
        let exact = if self.text.contains('\r') || old.contains('\r') {
            by(false)
        } else {
            places_of(&self.text, old, !is_all)
        };
        if exact.is_empty() && !old.trim().is_empty() { by(true) } else { exact }
    }

    fn line_of(&self, at: usize) -> usize {
        self.text[..at].matches('\n').count() + 1
    }

    /// Where the longest start of `old` that is there stops fitting.
    fn miss(&self, old: &str) -> String {
        let (text, old) = (self.text.replace("\r\n", "\n"), old.replace("\r\n", "\n"));
        let ends: Vec<usize> = old.char_indices().map(|(at, _)| at).collect();
        let fits = ends[ends.partition_point(|end| text.contains(&old[..*end])) - 1];
        let Some(at) = text.find(&old[..fits]).filter(|_| old[..fits].trim().len() >= 4) else {
            return "old_string is not in the file. Read the file again, and copy the text exactly.".into();
        };
        let next = |text: &str| text.chars().take(60).collect::<String>();
        let line = text[..at + fits].matches('\n').count() + 1;
        format!(
            "old_string is not in the file. It fits up to line {line}, where you have {:?} and the file has {:?}.",
            next(&old[fits..]),
            next(&text[at + fits..])
        )
    }

    /// Also gives how many places it changed.
    pub fn edited(&self, old: &str, new: &str, is_all: bool) -> Result<(Self, usize), String> {
        if old.is_empty() || old == new {
            return Err("old_string is empty, or the same as new_string. Use Write for a new file.".into());
        }
        self.check_fits(new, old)?;
        let found = self.find(old, is_all);
        if found.is_empty() {
            return Err(self.miss(old));
        }
        if found.len() > 1 && !is_all {
            let lines: Vec<String> =
                found.iter().take(10).map(|it| self.line_of(it.start).to_string()).collect();
            return Err(format!(
                "old_string is there {} times, in lines {}. Add text around it, or set replace_all.",
                found.len(),
                lines.join(", ")
            ));
        }
        if found.len().saturating_mul(new.len()) as u64 > MAX_FILE {
            return Err("The file would be over the limit of 32 MiB.".into());
        }
        let (mut text, mut kept) = (String::new(), 0);
        let (mut ends, last_end) =
            (self.text.match_indices('\n').map(|(at, _)| at).peekable(), self.text.rfind('\n'));
        for place in &found {
            // New lines end as the line that they replace does, or else as the last one.
            while ends.next_if(|end| *end < place.start).is_some() {}
            let line_end = ends.peek().copied().or(last_end);
            text += &self.text[kept..place.start];
            text += &with_ends(new, line_end.is_some_and(|end| self.text[..end].ends_with('\r')));
            kept = place.end;
        }
        Ok((Self { text: text + &self.text[kept..], ..*self }, found.len()))
    }
}
