//! Alacritty's terminal, set up to run with no window.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener, WindowSize};
use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::term::{Config, Osc52, TermMode};
use alacritty_terminal::vte::ansi::{NamedColor, Processor, Rgb, Timeout};
use aye_proto::Size;

use crate::page::{push_cell, written};

/// The most rows that can scroll away between two calls of `take_history`.
pub const HISTORY: usize = 1000;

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

pub struct Emulator {
    term: Term<Listener>,
    parser: Processor<Unbuffered>,
    events: Receiver<Event>,
    size: Size,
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
    }

    pub fn advance(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.term, bytes);
    }

    pub fn history_is_half_full(&self) -> bool {
        self.grid().history_size() >= HISTORY / 2
    }

    /// Moves the text of the rows that have scrolled off the top to `text`.
    pub fn take_history(&mut self, text: &mut String) {
        let grid = self.term.grid_mut();
        for line in grid.topmost_line().0..0 {
            let (cells, wraps) = written(&grid[Line(line)]);
            cells.iter().for_each(|cell| push_cell(text, cell));
            if !wraps {
                text.push('\n');
            }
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
