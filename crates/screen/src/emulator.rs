//! Alacritty's terminal, set up to run with no window.

use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::{Charsets, Cursor, Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, Osc52, TermMode};
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb, Timeout};
use aye_proto::Size;

use crate::page::{push_cells, written};
use crate::split::CAN;

/// The most rows that can scroll away between two calls of `take_history`.
pub const HISTORY: usize = 1000;
const FEW_ROWS: usize = 32;

struct Bounds(Size);

impl Dimensions for Bounds {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.0.rows.into()
    }

    fn columns(&self) -> usize {
        self.0.columns.into()
    }
}

/// Applies a synchronized update as it arrives. The reader of the screen waits for its end instead.
#[derive(Default)]
struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

pub enum Notice {
    Reply(String),
    Title(String),
}

struct Listener(Sender<Event>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        let _ = self.0.send(event);
    }
}

fn push_rows(text: &mut String, grid: &Grid<Cell>, rows: Range<i32>) {
    for row in rows {
        let (cells, wraps) = written(&grid[Line(row)][..]);
        push_cells(text, cells);
        if !wraps {
            text.push('\n');
        }
    }
}

pub struct Emulator {
    term: Term<Listener>,
    parser: Processor<Unbuffered>,
    events: Receiver<Event>,
    size: Size,
    pub has_spare_rows: bool,
    /// The rows that the grid has for its history.
    room: usize,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let (sender, events) = channel();
        let config = Config { scrolling_history: HISTORY, osc52: Osc52::Disabled, ..Config::default() };
        Self {
            term: Term::new(config, &Bounds(size), Listener(sender)),
            parser: Processor::new(),
            events,
            size,
            has_spare_rows: false,
            room: 0,
        }
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn grid(&self) -> &Grid<Cell> {
        self.term.grid()
    }

    pub fn on_alternate_screen(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        self.term.resize(Bounds(size));
        (self.has_spare_rows, self.room) = (true, 0);
    }

    pub fn shed_spare_rows(&mut self) {
        self.term.grid_mut().truncate();
        // Only a switch reaches the hidden screen, and a switch changes the one that is shown.
        let shown = self.grid().clone();
        self.term.swap_alt();
        self.term.grid_mut().truncate();
        self.term.swap_alt();
        *self.term.grid_mut() = shown;
        (self.has_spare_rows, self.room) = (false, 0);
    }

    pub fn advance(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.term, bytes);
    }

    /// Ends a broken character or sequence that the parser is inside, since `print` goes past the parser.
    pub fn settle(&mut self) {
        self.advance(&[CAN]);
    }

    /// Repeats the last character, but an accent only once: they would pile up in one cell without limit.
    pub fn repeat(&mut self, count: u16) {
        let place = |it: &Self| (it.grid().cursor.point, it.grid().cursor.input_needs_wrap);
        let before = place(self);
        self.advance(b"\x1b[b");
        if count > 1 && place(self) != before {
            self.advance(format!("\x1b[{}b", count - 1).as_bytes());
        }
    }

    /// Like `advance`, for bytes with no ESC. Runs of plain ASCII go straight into their row, which is
    /// several times faster than the emulator's way of one character at a time.
    pub fn print(&mut self, mut text: &[u8]) {
        const WORTHWHILE: usize = 4;
        let is_plain = |byte: &u8| (b' '..=b'~').contains(byte);
        while !text.is_empty() {
            let plain = text.iter().position(|byte| !is_plain(byte)).unwrap_or(text.len());
            // The parser gets the last character, since a later sequence may repeat it.
            let copied = if plain > WORTHWHILE { self.copy_into_row(&text[..plain - 1]) } else { 0 };
            let end = match plain - copied {
                left if left > WORTHWHILE && copied > 0 => copied + 2,
                _ => plain + text[plain..].iter().position(is_plain).unwrap_or(text.len() - plain),
            };
            self.advance(&text[copied..end]);
            if !text[end - 1].is_ascii() {
                self.settle();
            }
            text = &text[end..];
        }
    }

    /// Returns how much it wrote. The last column, wide characters and special modes are left to the emulator.
    fn copy_into_row(&mut self, ascii: &[u8]) -> usize {
        let inserts = self.term.mode().contains(TermMode::INSERT);
        let grid = self.term.grid_mut();
        let Cursor { point, template, charsets, input_needs_wrap } = &grid.cursor;
        if inserts || *input_needs_wrap || template.extra.is_some() || *charsets != Charsets::default() {
            return 0;
        }
        let (point, fg, bg, flags) = (*point, template.fg, template.bg, template.flags);
        let end = grid.last_column().min(point.column + ascii.len());
        let mut count = 0;
        for (cell, byte) in grid[point.line][point.column..end].iter_mut().zip(ascii) {
            if cell.flags.intersects(Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER) || cell.extra.is_some() {
                break;
            }
            (cell.c, cell.fg, cell.bg, cell.flags) = (char::from(*byte), fg, bg, flags);
            count += 1;
        }
        grid.cursor.point.column += count;
        count
    }

    pub fn history_is_due(&self) -> bool {
        self.grid().history_size() >= FEW_ROWS / 2
    }

    /// Whether a character shows as itself.
    pub fn prints_plainly(&self) -> bool {
        self.grid().cursor.charsets == Charsets::default()
    }

    pub fn is_on_the_last_row(&self) -> bool {
        self.grid().cursor.point.line == self.grid().bottommost_line()
    }

    pub fn copy_all_but_the_last_row(&self, text: &mut String) {
        push_rows(text, self.grid(), 0..self.grid().bottommost_line().0);
    }

    /// Moves the text of the rows that have scrolled off the top to `text`.
    pub fn take_history(&mut self, text: &mut String) {
        let grid = self.term.grid_mut();
        let count = grid.history_size();
        push_rows(text, grid, grid.topmost_line().0..0);
        if count > self.room {
            // The grid has just taken 1000 rows more, and goes round all that it has. Few stay in the processor's cache.
            self.room = count.next_power_of_two().clamp(FEW_ROWS, HISTORY);
            grid.update_history(self.room);
            grid.initialize_all();
            grid.truncate();
            grid.update_history(HISTORY);
            self.has_spare_rows = true;
        }
        grid.clear_history();
    }

    pub fn notices(&self) -> impl Iterator<Item = Notice> {
        let window = WindowSize {
            num_lines: self.size.rows,
            num_cols: self.size.columns,
            cell_width: 8,
            cell_height: 16,
        };
        self.events.try_iter().filter_map(move |event| match event {
            Event::PtyWrite(reply) => Some(Notice::Reply(reply)),
            Event::TextAreaSizeRequest(reply) => Some(Notice::Reply(reply(window))),
            Event::ColorRequest(index, reply) => {
                let grey = if index == NamedColor::Background as usize { 0 } else { 0xd0 };
                Some(Notice::Reply(reply(Rgb { r: grey, g: grey, b: grey })))
            }
            Event::Title(title) => Some(Notice::Title(title)),
            Event::ResetTitle => Some(Notice::Title(String::new())),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_quick_way_to_print_gives_the_same_cells(
            steps in prop::collection::vec(
                (r"\x1b(\[[0-9]{0,2}[mHbGK]|\[4[hl]|\[\?7[hl]|\([0B])", r"([a-z ]{1,30}|検|e\u{301}|\r|\n|\t){0,4}"),
                0..12,
            ),
        ) {
            let [mut quick, mut slow] = [(); 2].map(|()| Emulator::new(Size { columns: 17, rows: 4 }));
            for (sequence, text) in &steps {
                quick.advance(sequence.as_bytes());
                quick.print(text.as_bytes());
                slow.advance(format!("{sequence}{text}").as_bytes());
            }
            prop_assert_eq!(&quick.grid().cursor, &slow.grid().cursor);
            prop_assert!(quick.grid().display_iter().eq(slow.grid().display_iter()));
        }
    }
}
