//! Rebuilds the conversation as plain text from a screen that scrolls or is redrawn.
//!
//! A full-screen CLI scrolls by painting again, so each frame is lined up with the one before, and the
//! rows that have left the top are kept. Text that was never drawn cannot be recovered.

use std::collections::{HashMap, VecDeque};

use aye_proto::text::letters;
use aye_screen::Row;

const REMEMBERED_ROWS: usize = 500;

#[derive(Default)]
pub struct Transcript {
    /// The conversation's rows in the latest frame.
    frame: Vec<Row>,
    /// How many of them are in the finished text already.
    kept: usize,
    finished: String,
    /// The letters of the latest rows that were kept.
    recent: VecDeque<String>,
    /// The CLI is drawing an earlier part of the conversation again, as after a restart.
    pub repainting: bool,
}

impl Transcript {
    /// The terminal scrolled this text away, so the last frame says nothing that it and the next do not.
    pub fn scrolled(&mut self, text: &str) {
        if !text.is_empty() {
            self.finished.push_str(text);
            self.frame.clear();
            self.kept = 0;
        }
    }

    pub fn frame(&mut self, rows: &[Row]) {
        match first_shared_row(&self.frame, rows) {
            Some((old, new)) if old > new => {
                self.keep_up_to(old);
                self.kept = self.kept - old + new;
            }
            // Scrolled back: the rows that return at the top were kept when they left.
            Some((old, new)) => self.kept += new - old,
            None => self.flush(),
        }
        self.frame = rows.to_vec();
        if self.repainting {
            let is_known = |row: &Row| {
                Some(letters(&row.text)).is_some_and(|it| !it.is_empty() && self.recent.contains(&it))
            };
            self.kept = self.kept.max(rows.iter().rposition(is_known).map_or(0, |row| row + 1));
        }
    }

    /// Puts a reply in whole, in place of the end of it that the frame shows.
    pub fn complete(&mut self, reply: &str) {
        let whole = letters(reply);
        let before = self.frame.iter().rposition(|row| !whole.contains(&letters(&row.text)));
        self.keep_up_to(before.map_or(0, |row| row + 1));
        self.remember(self.frame.len());
        self.finished.push_str(&format!("{}\n", reply.trim_end()));
    }

    fn remember(&mut self, end: usize) {
        self.recent
            .extend(self.frame.get(self.kept..end).unwrap_or_default().iter().map(|row| letters(&row.text)));
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED_ROWS));
        self.kept = self.kept.max(end);
    }

    /// The frame is gone for good.
    pub fn flush(&mut self) {
        self.keep_up_to(self.frame.len());
        self.frame.clear();
        self.kept = 0;
    }

    fn keep_up_to(&mut self, end: usize) {
        self.finished.push_str(&text_of(self.frame.get(self.kept..end).unwrap_or_default()));
        self.remember(end);
    }

    /// The text that has left the screen since the last call.
    pub fn take_finished(&mut self) -> String {
        std::mem::take(&mut self.finished)
    }

    pub fn shows(&self, row: &Row) -> bool {
        let wanted = letters(&row.text);
        self.frame.iter().any(|other| letters(&other.text) == wanted)
    }

    /// The text that follows it, and may still change.
    pub fn unfinished(&self) -> String {
        text_of(self.frame.get(self.kept..).unwrap_or_default())
    }
}

pub fn text_of(rows: &[Row]) -> String {
    // A full-screen CLI pads with blank rows down to its input box.
    let mut rows: Vec<&Row> = rows.iter().collect();
    rows.dedup_by(|row, before| row.text.is_empty() && before.text.is_empty());
    rows.iter().flat_map(|row| [row.text.as_str(), if row.wraps { "" } else { "\n" }]).collect()
}

/// Where the two frames begin to agree, under the shift that lines up the most text.
fn first_shared_row(old: &[Row], new: &[Row]) -> Option<(usize, usize)> {
    // Bullets blink and logos move, so rows are known by their letters and digits.
    let words = |rows: &[Row]| -> Vec<(usize, String)> {
        let all = rows.iter().map(|row| letters(&row.text)).enumerate();
        all.filter(|(_, words)| !words.is_empty()).collect()
    };
    let mut places: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, words) in words(old) {
        places.entry(words).or_default().push(index);
    }
    let mut shifts: HashMap<isize, (usize, (usize, usize))> = HashMap::new();
    for (index, words) in words(new) {
        for &place in places.get(&words).into_iter().flatten() {
            shifts.entry(place.cast_signed() - index.cast_signed()).or_insert((0, (place, index))).0 +=
                words.len();
        }
    }
    shifts
        .into_iter()
        .max_by_key(|(shift, (weight, _))| (*weight, -shift.abs(), *shift))
        .map(|(_, (_, first))| first)
}

#[cfg(test)]
mod tests {
    use aye_proto::Size;
    use aye_screen::Screen;

    use super::*;

    fn after(frames: &[&str]) -> String {
        let mut transcript = Transcript::default();
        for frame in frames {
            let mut screen = Screen::new(Size { columns: 20, rows: 9 });
            screen.feed(frame.replace(' ', "\r\n").as_bytes());
            transcript.frame(&screen.page().rows[..frame.split(' ').count()]);
        }
        transcript.flush();
        transcript.take_finished().replace('\n', " ")
    }

    #[test]
    fn rows_that_scroll_by_redrawing_are_kept_once() {
        assert_eq!(after(&["a b", "a b c", "b c d", "b c d", "d e f"]), "a b c d e f ");
    }

    #[test]
    fn a_row_that_is_rewritten_keeps_only_its_last_form() {
        assert_eq!(after(&["a running", "a ran b"]), "a ran b ");
    }

    #[test]
    fn a_pinned_header_is_not_repeated() {
        assert_eq!(after(&["H a b c d", "H b c d e", "H c d e f"]), "H a b c d e f ");
    }

    #[test]
    fn scrolling_back_and_forth_adds_nothing() {
        assert_eq!(
            after(&["a b c", "b c d", "c d e", "b c d", "a b c", "b c d", "c d e", "d e f"]),
            "a b c d e f "
        );
    }

    #[test]
    fn a_cleared_screen_is_kept() {
        assert_eq!(after(&["a b", "x y"]), "a b x y ");
    }
}
