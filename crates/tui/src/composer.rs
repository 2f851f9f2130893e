//! The text that is being typed, and readline's ways to change it.

use std::ops::Range;

use aye_agent::Prompt;
use aye_llm::Image;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::text::{Row, safe};
use crate::theme::PLAIN;

/// A longer paste shows as a label.
const SHOWN_BYTES: usize = 1000;
const SHOWN_LINES: usize = 12;
/// What the person wrote themselves is there to be edited, up to this size.
const RESTORED_BYTES: usize = 8 << 10;
const MAX_UNDO: usize = 50;

#[derive(Clone)]
enum Attached {
    Text(String),
    Image(Image),
}

#[derive(Clone, Default)]
pub struct Composer {
    text: String,
    /// In bytes, between two graphemes.
    cursor: usize,
    killed: String,
    undo: Vec<(String, usize)>,
    /// Each with the label that stands for it.
    attached: Vec<(String, Attached)>,
}

impl Composer {
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    /// A label that was cut into would lose what it stands for, so it goes whole or stays whole.
    fn around_labels(&self, mut range: Range<usize>) -> Range<usize> {
        for (start, label) in self.attached.iter().flat_map(|it| self.text.match_indices(&it.0)) {
            let (inside, end) = (start + 1..start + label.len(), start + label.len());
            if inside.contains(&range.start) {
                range.start = if range.is_empty() { end } else { start };
            }
            if inside.contains(&range.end) {
                range.end = end;
            }
        }
        range
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        let range = self.around_labels(range);
        // Typing a word is one step.
        if !range.is_empty() || text.len() > 4 || text == " " || self.undo.is_empty() {
            self.undo.push((self.text.clone(), self.cursor));
            self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO));
        }
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
    }

    pub fn insert(&mut self, text: &str) {
        self.replace(self.cursor..self.cursor, text);
    }

    pub fn clear(&mut self) {
        self.replace(0..self.text.len(), "");
    }

    fn attach(&mut self, what: &str, attached: Attached) {
        let label = format!("[{what} #{}]", self.attached.len() + 1);
        self.insert(&label);
        self.attached.push((label, attached));
    }

    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        match text.lines().count() {
            lines if lines > SHOWN_LINES => {
                self.attach(&format!("Pasted {lines} lines"), Attached::Text(text))
            }
            _ if text.len() > SHOWN_BYTES => self.attach("Pasted text", Attached::Text(text)),
            _ => self.insert(&text),
        }
    }

    pub fn paste_image(&mut self, image: Image) {
        self.attach("Image", Attached::Image(image));
    }

    /// Takes back a prompt that left the box. Each image returns to the place of its label.
    pub fn restore(&mut self, Prompt { text, images }: Prompt) {
        let mut rest = text.as_str();
        for image in images {
            let Some((before, after)) =
                rest.split_once("[Image #").and_then(|(before, it)| Some((before, it.split_once(']')?.1)))
            else {
                break;
            };
            self.restore_text(before);
            self.paste_image(image);
            rest = after;
        }
        self.restore_text(rest);
    }

    fn restore_text(&mut self, text: &str) {
        if text.len() > RESTORED_BYTES || text.contains('\r') { self.paste(text) } else { self.insert(text) }
    }

    /// With each label's text in its place.
    pub fn prompt(&self) -> Prompt {
        let (mut prompt, mut rest) = (Prompt::default(), self.text.as_str());
        while let Some((at, (label, attached))) =
            self.attached.iter().filter_map(|it| Some((rest.find(&it.0)?, it))).min_by_key(|it| it.0)
        {
            prompt.text += &rest[..at];
            match attached {
                Attached::Text(text) => prompt.text += text,
                Attached::Image(image) => {
                    prompt.text += label;
                    prompt.images.push(image.clone());
                }
            }
            rest = &rest[at + label.len()..];
        }
        prompt.text += rest;
        prompt
    }

    pub fn take(&mut self) -> Prompt {
        let prompt = self.prompt();
        *self = Self { killed: std::mem::take(&mut self.killed), ..Self::default() };
        prompt
    }

    /// A label counts as one character.
    fn left(&self) -> usize {
        let label =
            self.attached.iter().map(|it| it.0.as_str()).find(|it| self.before_cursor().ends_with(it));
        self.cursor - label.or(self.before_cursor().graphemes(true).next_back()).map_or(0, str::len)
    }

    fn right(&self) -> usize {
        let after = &self.text[self.cursor..];
        let label = self.attached.iter().map(|it| it.0.as_str()).find(|it| after.starts_with(it));
        self.cursor + label.or(after.graphemes(true).next()).map_or(0, str::len)
    }

    fn word_left(&self, is_word: impl Fn(char) -> bool) -> usize {
        self.before_cursor().trim_end_matches(|c| !is_word(c)).trim_end_matches(is_word).len()
    }

    fn word_right(&self) -> usize {
        self.text.len()
            - self.text[self.cursor..]
                .trim_start_matches(|c: char| !c.is_alphanumeric())
                .trim_start_matches(char::is_alphanumeric)
                .len()
    }

    fn line(&self) -> Range<usize> {
        self.before_cursor().rfind('\n').map_or(0, |at| at + 1)
            ..self.text[self.cursor..].find('\n').map_or(self.text.len(), |at| self.cursor + at)
    }

    fn kill(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            let range = self.around_labels(range);
            self.killed = self.text[range.clone()].into();
            self.replace(range, "");
        }
    }

    /// The bytes of each row. There is room for the cursor at the end of every one.
    fn layout(&self, width: usize) -> Vec<Range<usize>> {
        let (mut rows, mut start, mut used, mut word) = (Vec::new(), 0, 0, None);
        for (at, cell) in self.text.grapheme_indices(true) {
            let size =
                if cell.len() == 1 && !cell.contains(char::is_control) { 1 } else { safe(cell).width() };
            if cell.ends_with('\n') {
                rows.push(start..at);
                (start, used, word) = (at + cell.len(), 0, None);
                continue;
            }
            if used + size >= width && at > start {
                let (end, before) = word.take().unwrap_or((at, used));
                rows.push(start..end);
                (start, used) = (end, used - before);
            }
            used += size;
            word = if cell == " " { Some((at + 1, used)) } else { word };
        }
        rows.push(start..self.text.len());
        rows
    }

    fn place(&self, rows: &[Range<usize>]) -> (usize, usize) {
        let row = rows.iter().rposition(|it| it.start <= self.cursor).unwrap_or(0);
        (row, safe(&self.text[rows[row].start..self.cursor]).width())
    }

    /// At most `height` rows, and the cursor's row and column in them.
    pub fn rows(&self, width: usize, height: usize) -> (Vec<Row>, (usize, usize)) {
        let rows = self.layout(width);
        let (row, column) = self.place(&rows);
        let first = (row + 1).saturating_sub(height.max(1));
        (
            rows.iter()
                .skip(first)
                .take(height.max(1))
                .map(|it| Row::of(PLAIN, &self.text[it.clone()]))
                .collect(),
            (row - first, column),
        )
    }

    /// Gives false at the first or the last row.
    pub fn move_by_row(&mut self, step: isize, width: usize) -> bool {
        let rows = self.layout(width);
        let (row, column) = self.place(&rows);
        let Some(range) = row.checked_add_signed(step).and_then(|it| rows.get(it)) else { return false };
        let places = self.text[range.clone()].grapheme_indices(true).map(|(at, _)| range.start + at);
        let end = rows.iter().all(|it| it.start != range.end || it == range).then_some(range.end);
        self.cursor = places
            .chain(end)
            .take_while(|at| safe(&self.text[range.start..*at]).width() <= column)
            .last()
            .unwrap_or(range.start);
        true
    }

    /// Gives whether the key is one of its own.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        use KeyCode::*;
        let [control, alt] = [KeyModifiers::CONTROL, KeyModifiers::ALT].map(|it| key.modifiers.contains(it));
        let (cursor, line) = (self.cursor, self.line());
        match (key.code, control, alt) {
            (Left, false, false) | (Char('b'), true, false) => self.cursor = self.left(),
            (Right, false, false) | (Char('f'), true, false) => self.cursor = self.right(),
            (Left, ..) | (Char('b'), false, true) => self.cursor = self.word_left(char::is_alphanumeric),
            (Right, ..) | (Char('f'), false, true) => self.cursor = self.word_right(),
            (Home, ..) | (Char('a'), true, false) => self.cursor = line.start,
            (End, ..) | (Char('e'), true, false) => self.cursor = line.end,
            (Backspace, false, false) | (Char('h'), true, false) => self.replace(self.left()..cursor, ""),
            (Delete, false, false) | (Char('d'), true, false) => self.replace(cursor..self.right(), ""),
            (Backspace, ..) => self.kill(self.word_left(char::is_alphanumeric)..cursor),
            (Char('w'), true, false) => self.kill(self.word_left(|c| !c.is_whitespace())..cursor),
            (Delete, ..) | (Char('d'), false, true) => self.kill(cursor..self.word_right()),
            (Char('u'), true, false) => self.kill(line.start..cursor),
            (Char('k'), true, false) => {
                self.kill(cursor..if cursor == line.end { self.right() } else { line.end })
            }
            (Char('y'), true, false) => self.insert(&self.killed.clone()),
            (Char('_' | '7' | '/' | '-'), true, false) => {
                (self.text, self.cursor) = self.undo.pop().unwrap_or_default()
            }
            (Char('j'), true, false) => self.insert("\n"),
            (Enter, ..) if !key.modifiers.is_empty() => self.insert("\n"),
            (Enter, ..) if self.before_cursor().ends_with('\\') => self.replace(cursor - 1..cursor, "\n"),
            // AltGr comes as both.
            (Char(c), ..) if control == alt => self.insert(c.encode_utf8(&mut [0; 4])),
            _ => return false,
        }
        true
    }
}
