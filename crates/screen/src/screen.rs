//! One agent's terminal: output goes in; rows, reports and replies come out.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use alacritty_terminal::grid::Grid;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;
use aye_proto::Size;

use crate::emulator::{Emulator, HISTORY, Notice};
use crate::modes::{self, Modes};
use crate::page::{Cursor, Page, Row, Style};
use crate::report::{self, Report};
use crate::split::{Piece, Splitter, osc_body};
use crate::{jump, paint};

/// The answer to a query in the agent's output.
#[derive(Debug, PartialEq, Eq)]
pub struct Reply {
    pub bytes: Vec<u8>,
    /// Aye gives this answer even when a real terminal is there to give the others.
    pub ours: bool,
}

pub struct Screen {
    splitter: Splitter,
    inner: Inner,
}

struct Inner {
    emulator: Emulator,
    modes: Modes,
    title: String,
    replies: Vec<Reply>,
    reports: Vec<Report>,
    scrolled: String,
    wiped: bool,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let inner = Inner {
            emulator: Emulator::new(size.clamped()),
            modes: Modes::default(),
            title: String::new(),
            replies: Vec::new(),
            reports: Vec::new(),
            scrolled: String::new(),
            wiped: false,
        };
        Self { splitter: Splitter::default(), inner }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let Some(jump) = jump::find(bytes, self.size()) {
            self.emulate(&bytes[..jump.skipped.start - 1]);
            if self.line_feed_scrolls_all()
                && self.splitter.unfinished().is_empty()
                && self.inner.emulator.prints_plainly()
            {
                self.inner.emulator.copy_all_but_the_last_row(&mut self.inner.scrolled);
                self.inner.scrolled += &jump.text;
                self.inner.emulator.advance(&jump.styles);
                let scrolled = self.take_scrolled();
                self.emulate(&bytes[jump.skipped.end..jump.end]);
                self.inner.scrolled = scrolled;
            } else {
                self.emulate(&bytes[jump.skipped.start..jump.end]);
            }
            bytes = &bytes[jump.end..];
        }
        self.emulate(bytes);
    }

    /// Feeds one. It keeps no row on the alternate screen, nor under a scroll region that leaves out the first.
    fn line_feed_scrolls_all(&mut self) -> bool {
        let kept = self.inner.scrolled.len();
        self.emulate(b"\n");
        self.inner.scrolled.len() > kept && self.inner.emulator.is_on_the_last_row()
    }

    fn emulate(&mut self, bytes: &[u8]) {
        self.guarded(|screen| screen.splitter.feed(bytes, |piece| screen.inner.take(piece)));
    }

    pub fn resize(&mut self, size: Size) {
        self.inner.modes.region.take_if(|_| size.clamped() != self.inner.emulator.size());
        self.guarded(|screen| screen.inner.emulator.resize(size.clamped()));
    }

    /// A fault in the emulator costs one screen, and not the agent that the holder keeps alive.
    fn guarded(&mut self, change: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| change(self))).is_err() {
            self.inner.emulator = Emulator::new(self.size());
        }
        self.inner.collect();
    }

    pub fn size(&self) -> Size {
        self.inner.emulator.size()
    }

    /// A scroll or a resize leaves megabytes of them, to make the next scroll quick.
    pub fn has_spare_rows(&self) -> bool {
        self.inner.emulator.has_spare_rows
    }

    pub fn shed_spare_rows(&mut self) {
        self.guarded(|screen| screen.inner.emulator.shed_spare_rows());
    }

    /// In the order of the queries.
    pub fn take_replies(&mut self) -> Vec<Reply> {
        std::mem::take(&mut self.inner.replies)
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.inner.reports)
    }

    /// The text that has scrolled off the top since the last call.
    pub fn take_scrolled(&mut self) -> String {
        std::mem::take(&mut self.inner.scrolled)
    }

    /// Whether the main screen has been cleared since the last call.
    pub fn take_wiped(&mut self) -> bool {
        std::mem::take(&mut self.inner.wiped)
    }

    pub fn page(&self) -> Page {
        self.page_up_to(self.size().columns.into())
    }

    /// The page without what stands right of `columns`.
    pub fn page_up_to(&self, columns: usize) -> Page {
        let grid = self.inner.emulator.grid();
        Page {
            rows: (0..self.size().rows.into())
                .map(|line| Row::of(&grid[Line(line)][..][..columns]))
                .collect(),
            columns,
            cursor: self.cursor(),
            title: self.inner.title.clone(),
        }
    }

    pub(crate) fn cursor(&self) -> Cursor {
        let point = self.grid().cursor.point;
        Cursor { row: usize::try_from(point.line.0).unwrap_or(0), column: point.column.0 }
    }

    pub(crate) fn grid(&self) -> &Grid<Cell> {
        self.inner.emulator.grid()
    }

    pub(crate) fn modes(&self) -> &Modes {
        &self.inner.modes
    }

    pub fn title(&self) -> &str {
        &self.inner.title
    }

    pub fn on_alternate_screen(&self) -> bool {
        self.inner.emulator.on_alternate_screen()
    }

    pub fn takes_pastes(&self) -> bool {
        self.inner.modes.is_set(modes::BRACKETED_PASTE)
    }

    pub fn wants_application_arrows(&self) -> bool {
        self.inner.modes.is_set(modes::APPLICATION_CURSOR)
    }

    /// The output has stopped inside a sequence, a character or a synchronized update.
    pub fn is_mid_update(&self) -> bool {
        !self.splitter.unfinished().is_empty() || self.inner.modes.is_set(modes::SYNCHRONIZED_UPDATE)
    }

    /// The escape codes that put a terminal back as the agent found it. Empty if it did that itself.
    pub fn undo(&self) -> String {
        let style = match () {
            // Leaving it brings back the style and the character set from before it.
            () if self.on_alternate_screen() => "\x1b(B\x1b[m",
            () if Style::of(&self.grid().cursor.template) != Style::PLAIN => "\x1b[m",
            () => "",
        };
        self.inner.modes.undo() + style
    }

    /// Brings a terminal with default modes to this screen, ready for the output that follows.
    pub fn snapshot(&self) -> Vec<u8> {
        let (grid, rows) = (self.inner.emulator.grid(), usize::from(self.size().rows));
        let mut out = String::new();
        self.inner.modes.redo_screen(&mut out);
        if !self.on_alternate_screen() {
            // What the terminal shows goes to its scrollback instead of being painted over.
            out.push_str(&"\r\n".repeat(rows));
        }
        (0..rows).for_each(|row| paint::row(&mut out, grid, row));
        self.inner.modes.redo_rest(&mut out);
        paint::cursor(&mut out, grid);
        if !self.inner.title.is_empty() {
            let _ = write!(out, "\x1b]2;{}\x07", self.inner.title);
        }
        [out.as_bytes(), self.splitter.unfinished()].concat()
    }

    /// Draws `lines` over the top rows. Only the alternate screen is known to line up with the real
    /// terminal's rows.
    pub fn overlay(&self, lines: &[String]) -> String {
        let mut out = paint::neutral(self);
        for (row, line) in lines.iter().enumerate() {
            let _ = write!(out, "\x1b[{}H\x1b[m\x1b[2K{line}", row + 1);
        }
        out + &paint::resume(self)
    }

    /// Removes an overlay, wherever scrolling has taken it.
    pub fn repaint(&self) -> String {
        let mut out = paint::neutral(self);
        paint::rows(&mut out, self);
        out + &paint::resume(self)
    }
}

impl Inner {
    fn take(&mut self, piece: Piece<'_>) {
        match piece {
            Piece::Text(text) => {
                // One byte scrolls at most one row, so the history cannot overflow.
                for part in whole_characters(text, HISTORY / 2) {
                    self.emulator.print(part);
                    if self.emulator.history_is_due() {
                        self.emulator.take_history(&mut self.scrolled);
                    }
                }
            }
            Piece::Sequence(colour @ [_, b'[', b'0'..=b'9' | b'm', ..]) if colour.ends_with(b"m") => {
                self.emulator.advance(colour);
            }
            Piece::Sequence(sequence) => {
                self.take_sequence(sequence);
                self.emulator.settle();
            }
        }
    }

    fn take_sequence(&mut self, sequence: &[u8]) {
        self.modes.observe(sequence, self.emulator.size().rows);
        if let Some(fields) = osc_body(sequence).and_then(|body| body.strip_prefix(report::PREFIX)) {
            if fields.starts_with(b"?") {
                self.collect();
                self.replies.push(Reply { bytes: report::SUPPORTED.to_vec(), ours: true });
            }
            self.reports.extend(Report::parse(fields));
            return;
        }
        if hides_or_wipes_history(sequence) {
            // The rows that a clear pushes into it are only an old frame.
            self.emulator.take_history(&mut self.scrolled);
            self.emulator.advance(sequence);
            self.emulator.take_history(&mut String::new());
            self.wiped |= !self.emulator.on_alternate_screen();
        } else if let [_, b'[', count @ .., b'b'] = sequence
            && count.first().is_some_and(u8::is_ascii_digit)
        {
            self.emulator.repeat(modes::numbers(count).next().unwrap_or(1));
        } else {
            self.emulator.advance(sequence);
        }
    }

    fn collect(&mut self) {
        self.emulator.take_history(&mut self.scrolled);
        for notice in self.emulator.notices() {
            match notice {
                Notice::Reply(reply) => self.replies.push(Reply { bytes: reply.into_bytes(), ours: false }),
                Notice::Title(title) => self.title = title.replace(char::is_control, ""),
            }
        }
    }
}

fn hides_or_wipes_history(sequence: &[u8]) -> bool {
    match &sequence[1..] {
        b"c" => true,
        [b'[', b'?', list @ .., b'h'] => modes::numbers(list).any(|mode| mode == 1049),
        [b'[', list @ .., b'J'] => matches!(modes::numbers(list).next(), Some(2 | 3)),
        _ => false,
    }
}

/// Parts of about `size` bytes that never end inside a character.
fn whole_characters(mut text: &[u8], size: usize) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let rest_of_character =
            text.iter().skip(size).take(3).take_while(|byte| **byte & 0xc0 == 0x80).count();
        text.split_off(..text.len().min(size + rest_of_character)).filter(|part| !part.is_empty())
    })
}
