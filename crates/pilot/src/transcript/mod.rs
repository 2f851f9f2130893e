//! Rebuilds the conversation as plain text from a screen that scrolls or is redrawn.
//!
//! A full-screen CLI scrolls by painting again, so each frame is lined up with the one before, and the
//! rows that have left the top are kept. Text that was never drawn cannot be recovered.

mod repeat;

use std::collections::HashMap;

use aye_proto::text::letters;
use aye_screen::Row;

use repeat::Repeat;

const REMEMBERED_BYTES: usize = 128 << 10;
/// How many changing rows a CLI may pin above the conversation.
const MAX_PINNED: usize = 2;

#[derive(Default)]
pub struct Transcript {
    /// The conversation's rows in the latest frame.
    frame: Vec<Row>,
    /// How many of them are in the finished text already.
    kept: usize,
    /// How many of them stood there between two turns, and so are not about to be rewritten.
    settled: usize,
    /// The terminal has scrolled since that frame, so part of the screen is in neither.
    pub lacks_a_frame: bool,
    finished: String,
    /// The end of the finished text that was taken.
    history: String,
    repeat: Repeat,
}

impl Transcript {
    /// The terminal scrolled this text away, so the last frame says nothing that it and the next do not.
    pub fn scrolled(&mut self, mut text: &str) {
        if text.is_empty() {
            return;
        }
        self.repeat.put_first(&text_of(&self.frame[..self.kept.min(self.frame.len())]));
        self.frame.clear();
        (self.kept, self.settled, self.lacks_a_frame) = (0, 0, true);
        let mut is_repeated = true;
        while let Some(line) = text.split_inclusive('\n').next().filter(|_| !self.repeat.is_over()) {
            is_repeated = self.repeat.takes(line).unwrap_or(is_repeated);
            self.append(if is_repeated { "" } else { line });
            text = &text[line.len()..];
        }
        self.append(text);
    }

    pub fn append(&mut self, text: &str) {
        self.finished.push_str(text);
    }

    /// Takes the end of what an earlier run logged, to know it when it is drawn again.
    pub fn recall(&mut self, text: &str) {
        text.clone_into(&mut self.history);
    }

    /// The CLI will draw the conversation again, as after a restart or a change of size.
    pub fn expect_a_repaint(&mut self, is_at_rest: bool) {
        self.flush();
        self.repeat = Repeat::of(&format!("{}{}", self.history, self.finished), is_at_rest);
    }

    /// From here on, a row that reads like an earlier one is new.
    pub fn turn_begins(&mut self) {
        self.repeat = Repeat::default();
    }

    pub fn settle(&mut self) {
        self.settled = self.frame.iter().rposition(|row| !row.text.is_empty()).map_or(0, |row| row + 1);
    }

    pub fn frame(&mut self, rows: &[Row]) {
        match first_shared_row(&self.frame, rows).filter(|at| !self.is_chance(*at, rows)) {
            Some((old, new)) if old >= new => {
                self.keep_up_to(if old > new { old } else { 0 });
                self.keep_what_vanishes(old, &rows[new..]);
                (self.kept, self.settled) = (self.kept + new - old, (self.settled + new).saturating_sub(old));
            }
            // Scrolled back: the rows that return at the top were kept when they left.
            Some((old, new)) => (self.kept, self.settled) = (self.kept + new - old, self.settled + new - old),
            None => self.flush(),
        }
        self.frame = rows.to_vec();
        self.lacks_a_frame = false;
        self.skip_what_returns();
    }

    /// Two frames with nothing in common can both end in a line such as "Worked for 1s".
    fn is_chance(&self, (old, new): (usize, usize), rows: &[Row]) -> bool {
        let is_news = |row: &&Row| !letters(&row.text).is_empty() && !self.shows(row);
        rows[new.saturating_sub(old)..new].iter().filter(is_news).nth(MAX_PINNED).is_some()
    }

    /// As by `/clear`, which leaves the header standing. `rows` line up with the frame from `from` on.
    fn keep_what_vanishes(&mut self, from: usize, rows: &[Row]) {
        let end = self.settled.max(self.kept).min(self.frame.len());
        let old: Vec<String> = self.frame.iter().take(end).skip(from).map(|row| letters(&row.text)).collect();
        let new: Vec<String> = rows.iter().map(|row| letters(&row.text)).collect();
        let agreeing = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let standing = old[..agreeing].iter().rposition(|row| !row.is_empty()).map_or(0, |row| row + 1);
        // One row alone is a status line.
        let lost = old[standing..].iter().filter(|row| !row.is_empty() && !new.contains(row)).count();
        // A tip at the bottom was kept, and the conversation grows into the gap above it.
        let fills_a_gap = from + agreeing < self.kept
            && old.get(agreeing).is_some_and(String::is_empty)
            && agreeing < new.len();
        if lost > 1 || fills_a_gap {
            self.keep_up_to(end);
            self.repeat.put_first(&old[standing..].concat());
            (self.kept, self.settled) = (from + standing, 0);
        }
    }

    fn skip_what_returns(&mut self) {
        for (index, row) in self.frame.iter().enumerate().skip(self.kept) {
            match self.repeat.takes(&row.text) {
                Some(true) => self.kept = index + 1,
                Some(false) if !self.repeat.is_certain => return,
                _ => {}
            }
        }
    }

    /// Puts a reply in whole, in place of the end of it that the frame shows.
    pub fn complete(&mut self, reply: &str) {
        let whole = letters(reply);
        let is_part = |row: &Row| whole.contains(&letters(&row.text));
        let last = self.frame.iter().rposition(|row| is_part(row) && !letters(&row.text).is_empty());
        let end = last.map_or(self.frame.len(), |row| row + 1);
        self.keep_up_to(self.frame[..end].iter().rposition(|row| !is_part(row)).map_or(0, |row| row + 1));
        self.kept = self.kept.max(end);
        self.finished.push_str(&format!("{}\n", reply.trim_end()));
    }

    /// The frame is gone for good.
    pub fn flush(&mut self) {
        self.keep_up_to(self.frame.len());
        self.frame.clear();
        (self.kept, self.settled) = (0, 0);
    }

    fn keep_up_to(&mut self, end: usize) {
        self.finished.push_str(&text_of(self.frame.get(self.kept..end).unwrap_or_default()));
        self.kept = self.kept.max(end);
    }

    /// The text that has left the screen since the last call.
    pub fn take_finished(&mut self) -> String {
        let from = |text: &str| text.ceil_char_boundary(text.len().saturating_sub(REMEMBERED_BYTES));
        self.history.push_str(&self.finished[from(&self.finished)..]);
        if self.history.len() > 2 * REMEMBERED_BYTES {
            self.history.drain(..from(&self.history));
        }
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

/// How well two frames agree under one shift.
#[derive(Default)]
struct Agreement {
    first: (usize, usize),
    /// The letters in the best stretch of rows, less those that differ within it.
    best: usize,
    stretch: usize,
    /// How many letters of the new frame come up to the end of that stretch.
    end: usize,
}

/// Where the two frames begin to agree, under the shift that lines up the best stretch of text. Turns that
/// look alike line up under a wrong shift too, but only with differences between their shared rows.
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
    let (mut shifts, mut before) = (HashMap::<isize, Agreement>::new(), 0);
    for (index, words) in words(new) {
        for &place in places.get(&words).into_iter().flatten() {
            let it = shifts
                .entry(place.cast_signed() - index.cast_signed())
                .or_insert(Agreement { first: (place, index), ..Agreement::default() });
            it.stretch = it.stretch.saturating_sub(before - it.end) + words.len();
            (it.best, it.end) = (it.best.max(it.stretch), before + words.len());
        }
        before += words.len();
    }
    shifts.into_iter().max_by_key(|(shift, it)| (it.best, -shift.abs(), *shift)).map(|(_, it)| it.first)
}

#[cfg(test)]
mod tests {
    use aye_proto::Size;
    use aye_screen::Screen;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn rows(frame: &str) -> Vec<Row> {
        let mut screen = Screen::new(Size { columns: 20, rows: 9 });
        screen.feed(frame.replace(' ', "\r\n").as_bytes());
        screen.page().rows[..frame.split(' ').count()].to_vec()
    }

    /// A frame that ends in a full stop stands between two turns.
    fn after(frames: &[&str]) -> String {
        let mut transcript = Transcript::default();
        for frame in frames {
            transcript.frame(&rows(frame));
            if frame.ends_with('.') {
                transcript.settle();
            }
        }
        transcript.flush();
        transcript.take_finished().replace('\n', " ")
    }

    #[test]
    fn rows_that_scroll_by_redrawing_are_kept_once() {
        assert_eq!(after(&["a b", "a b c", "b c d", "b c d", "d e f"]), "a b c d e f ");
    }

    #[test]
    fn turns_that_look_alike_are_kept_once_when_frames_are_missed() {
        let frames = [
            "ask1 alike said1 ask2 alike said2 ask3 alike said3",
            "ask3 alike said3 ask4 alike said4 ask5 alike said5",
        ];
        let all: String = (1..=5).map(|turn| format!("ask{turn} alike said{turn} ")).collect();
        assert_eq!(after(&frames), all);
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
    fn turns_that_are_cleared_from_under_a_header_are_kept() {
        assert_eq!(after(&["H a b c.", "H", "H x y.", "H", "H z"]), "H a b c. x y. z ");
    }

    #[test]
    fn rows_that_are_covered_or_wrapped_anew_are_kept_once() {
        assert_eq!(after(&["a b c d.", "a b X Y", "a b c d.", "a b c d e"]), "a b c d. e ");
        assert_eq!(after(&["head bc de.", "head b cd e.", "head b cd e f"]), "head bc de. f ");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_turn_that_was_shown_is_lost(heights in prop::collection::vec(3..20usize, 1..12)) {
            let (mut rows, mut frames) = (Vec::new(), Vec::new());
            for (turn, height) in heights.into_iter().enumerate() {
                rows.extend((0..height).map(|row| format!("t{turn}r{row}x")).chain(["WorkedForOneSecond.".into()]));
                frames.push(rows[rows.len().saturating_sub(9)..].join(" "));
            }
            let text = after(&frames.iter().map(String::as_str).collect::<Vec<_>>());
            for row in frames.iter().flat_map(|frame| frame.split(' ')) {
                prop_assert!(text.contains(row), "{row} is not in {text}");
            }
        }
    }

    #[test]
    fn a_repaint_is_not_kept_again_and_does_not_hide_what_follows_it() {
        let mut transcript = Transcript::default();
        transcript.recall("head\nold\ntip\n");
        transcript.expect_a_repaint(true);
        transcript.frame(&rows("head old   tip"));
        transcript.turn_begins();
        transcript.frame(&rows("head old new  tip"));
        assert_eq!(transcript.unfinished(), "new\n\ntip\n");
    }

    #[test]
    fn history_that_is_printed_again_at_another_width_is_kept_once() {
        let mut transcript = Transcript::default();
        transcript.scrolled("one two\nok\n");
        transcript.frame(&rows("three ok"));
        transcript.expect_a_repaint(false);
        transcript.scrolled("one\ntwo\n\nok\n");
        transcript.frame(&rows("three ok"));
        transcript.turn_begins();
        transcript.scrolled("three\n");
        transcript.frame(&rows("ok four ok"));
        transcript.flush();
        assert_eq!(transcript.take_finished(), "one two\nok\nthree\nok\nfour\nok\n");
    }

    #[test]
    fn a_cleared_screen_is_kept() {
        assert_eq!(after(&["a b", "x y"]), "a b x y ");
    }
}
