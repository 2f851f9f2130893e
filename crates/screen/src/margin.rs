//! Keeps a terminal's last rows for Aye, and makes the rest behave like a whole, shorter terminal.
//!
//! A scroll region that starts at the top row guards the margin and still feeds the scrollback. A mirror
//! of the upper part says where the cursor belongs, which leaves the terminal's saved cursor to the agent.

use std::fmt::Write;

use aye_proto::Size;

use crate::modes::{BRACKETED_PASTE, VISIBLE_CURSOR, numbers};
use crate::split::{ESC, Piece, Splitter, sequence_length};
use crate::{Screen, paint};

pub struct Margin {
    splitter: Splitter,
    mirror: Screen,
    terminal: Size,
    lines: Vec<String>,
    is_drawn: bool,
    /// A resize has moved the main screen's rows while the alternate one hid them.
    main_has_moved: bool,
    cover: Option<Cover>,
    replies: Vec<u8>,
    out: Vec<u8>,
}

/// Something else fills the terminal.
struct Cover {
    /// Brings back the terminal as it was, and then all the output since.
    backlog: Vec<u8>,
    undo: String,
}

fn upper(terminal: Size, rows: u16) -> Size {
    Size { rows: terminal.rows.saturating_sub(rows), ..terminal }.clamped()
}

impl Margin {
    /// Takes `rows` of a terminal that shows `shown`, or nothing of the agent yet.
    pub fn new(terminal: Size, rows: u16, shown: Option<&Screen>) -> Self {
        let mut mirror = Screen::new(shown.map_or(terminal, Screen::size));
        shown.into_iter().for_each(|screen| mirror.feed(&screen.snapshot()));
        mirror.resize(upper(terminal, rows));
        // Above the agent's first row, the terminal may hold the shell's.
        let page = mirror.page();
        let first = page.rows.iter().position(|row| !row.text.is_empty()).unwrap_or(page.cursor.row);
        let mut margin = Self {
            splitter: Splitter::default(),
            mirror,
            terminal,
            lines: Vec::new(),
            is_drawn: false,
            main_has_moved: false,
            cover: None,
            replies: Vec::new(),
            out: Vec::new(),
        };
        margin.line_up(first);
        margin
    }

    /// What the terminal shows above the margin.
    pub fn screen(&self) -> &Screen {
        &self.mirror
    }

    pub fn shed_spare_rows(&mut self) {
        self.mirror.shed_spare_rows();
    }

    /// The bytes that the terminal is owed.
    pub fn take_output(&mut self) -> Vec<u8> {
        self.draw();
        std::mem::take(&mut self.out)
    }

    /// The answers to the queries that came under a cover, which the terminal never gets.
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.replies)
    }

    /// Each line may hold colours, and no other control.
    pub fn set_lines(&mut self, lines: Vec<String>) {
        self.is_drawn &= lines == self.lines;
        self.lines = lines;
    }

    /// A change also ends a cover.
    pub fn resize(&mut self, terminal: Size, rows: u16) {
        if (terminal, upper(terminal, rows)) != (self.terminal, self.mirror.size()) {
            self.uncover();
            self.terminal = terminal;
            self.mirror.resize(upper(terminal, rows));
            self.main_has_moved = self.mirror.on_alternate_screen();
            self.line_up(0);
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        let mut splitter = std::mem::take(&mut self.splitter);
        splitter.feed(bytes, |piece| match piece {
            Piece::Text(text) => {
                self.pass(text);
                self.mend_last_row();
            }
            Piece::Sequence(sequence) => self.take_sequence(sequence),
        });
        self.splitter = splitter;
        self.mirror.take_scrolled();
        self.mirror.take_reports();
    }

    /// Takes the margin's rows off the sizes that the terminal reports.
    pub fn correct_replies(&self, mut input: &[u8]) -> Vec<u8> {
        let mut corrected = Vec::new();
        while let Some(start) = memchr::memchr(ESC, input) {
            let end = sequence_length(&input[start..]).map_or(input.len(), |length| start + length);
            corrected.extend(&input[..start]);
            match str::from_utf8(&input[start..end]).unwrap_or("").splitn(3, ';').collect::<Vec<_>>()[..] {
                [kind @ ("\x1b[8" | "\x1b[48"), rows, rest]
                    if let (Ok(rows), true) = (rows.parse::<u16>(), rest.ends_with('t')) =>
                {
                    let rows = rows.saturating_sub(self.terminal.rows.saturating_sub(self.rows()));
                    corrected.extend(format!("{kind};{rows};{rest}").bytes());
                }
                _ => corrected.extend(&input[start..end]),
            }
            input = &input[end..];
        }
        [&corrected, input].concat()
    }

    /// Lends the whole terminal out, with pastes bracketed. The agent's output waits for `uncover`.
    pub fn cover(&mut self) {
        if self.cover.is_some() {
            return;
        }
        let (screen, mut back) = (&self.mirror, String::new());
        let mut enter = paint::neutral(screen) + "\x1b[?2026l\x1b[?2004h";
        let mut undo = String::from("\x1b[m\x1b[?2004l\x1b[?25h\x1b[?7h");
        if screen.on_alternate_screen() {
            paint::rows(&mut back, screen);
        } else {
            enter.push_str("\x1b[?1049h");
            undo.push_str("\x1b[?1049l");
            // The switch has used the saved cursor.
            back.push_str("\x1b[?1049l");
            paint::saved_cursor(&mut back, screen);
        }
        for mode in [BRACKETED_PASTE, VISIBLE_CURSOR] {
            let _ = write!(back, "\x1b[?{mode}{}", if screen.modes().is_set(mode) { 'h' } else { 'l' });
        }
        back += &(self.region() + &paint::resume(screen));
        undo += &self.undo();
        self.out.extend(enter.bytes());
        self.cover = Some(Cover { backlog: back.into_bytes(), undo });
    }

    pub fn uncover(&mut self) {
        if let Some(cover) = self.cover.take() {
            self.out.extend(cover.backlog);
            self.is_drawn = false;
        }
    }

    /// How many bytes wait under the cover, if there is one.
    pub fn covered(&self) -> Option<usize> {
        self.cover.as_ref().map(|cover| cover.backlog.len())
    }

    /// Puts the terminal back as the agent found it.
    pub fn undo(&self) -> String {
        match &self.cover {
            Some(cover) => cover.undo.clone(),
            None => format!("{}\x1b7\x1b[r{}\x1b8\x1b[m\x1b(B", self.mirror.undo(), self.erasure()),
        }
    }

    /// Gives the agent the whole terminal. Returns the last bytes.
    pub fn remove(mut self) -> Vec<u8> {
        self.uncover();
        let region = if self.has_short_region() { self.region() } else { "\x1b[r".into() };
        self.aside(&(self.erasure() + &region));
        [&self.out, self.splitter.unfinished()].concat()
    }

    fn take_sequence(&mut self, sequence: &[u8]) {
        let is_plain = |list: &[u8]| list.iter().all(|byte| matches!(byte, b'0'..=b'9' | b';'));
        let any_of = |list, modes: &[u16]| numbers(list).any(|mode| modes.contains(&mode));
        match &sequence[1..] {
            [b'[', list @ .., b'r'] if is_plain(list) => self.set_region(list),
            [b'[', list @ .., b'J'] => {
                // Terminals move a cleared screen to their scrollback.
                if numbers(list).next() == Some(2) || self.mirror.cursor() == crate::Cursor::default() {
                    self.aside(&self.erasure());
                }
                self.pass(sequence);
                self.is_drawn = false;
            }
            b"c" | b"[!p" | b"#8" => self.start_over(sequence),
            [b'[', b'?', list @ .., b'h' | b'l'] if any_of(list, &[3, 47, 1047, 1049]) => {
                self.start_over(sequence)
            }
            // Within the update, a margin that it has erased does not flicker.
            b"[?2026l" => {
                self.draw();
                self.pass(sequence);
            }
            [b'[', .., b'H' | b'f' | b'd' | b'e' | b'B' | b'E'] | b"8" | b"[u" => {
                self.pass(sequence);
                if self.is_on_last_row() {
                    self.send(paint::resume(&self.mirror).as_bytes());
                }
            }
            b"D" | b"E" | [b'[', .., b'b'] => {
                self.pass(sequence);
                self.mend_last_row();
            }
            // The mirror has no answer to these, and a late one would be taken for typing.
            b"[?u" | b"[>q" | b"[>0q" | [b'P', b'+' | b'$', b'q', ..] if self.cover.is_some() => {}
            _ => self.pass(sequence),
        }
    }

    fn set_region(&mut self, list: &[u8]) {
        let mut bounds = numbers(list);
        let top = bounds.next().unwrap_or(0).max(1);
        let bottom = bounds.next().filter(|row| *row > 0).unwrap_or(u16::MAX).min(self.rows());
        if top < bottom {
            self.pass(format!("\x1b[{top};{bottom}r").as_bytes());
        }
    }

    /// For a sequence that swaps or clears the screen, and may drop the scroll region.
    fn start_over(&mut self, sequence: &[u8]) {
        self.aside(&self.erasure());
        self.pass(sequence);
        if !self.mirror.on_alternate_screen() && std::mem::take(&mut self.main_has_moved) {
            self.line_up(0);
        }
        self.aside(&self.region());
        self.is_drawn = false;
    }

    /// Beneath the agent's own scroll region, nothing stops a new line from entering the margin.
    fn mend_last_row(&mut self) {
        if self.has_short_region() && self.is_on_last_row() {
            let mut row = String::new();
            paint::row(&mut row, self.mirror.grid(), self.mirror.cursor().row);
            self.aside(&row);
            self.is_drawn = false;
        }
    }

    /// Makes the terminal's rows the mirror's. Only the cursor is known to stand on the same text in both,
    /// so what is above the mirror's row `first` is found from there, and goes to the scrollback.
    fn line_up(&mut self, first: usize) {
        let mut out = String::new();
        if !self.mirror.on_alternate_screen() {
            out.push_str("\x1b7\x1b[r\x1b8\x1b[m\r");
            out.push_str(&"\x1b[A".repeat(self.mirror.cursor().row.saturating_sub(first)));
            // From the very first cell, tmux would keep what is erased.
            out.push_str("\x1b[2K\x1b[C\x1b[J\r");
            out.push_str(&"\n".repeat(usize::from(self.terminal.rows.saturating_sub(1))));
        }
        out += &(paint::neutral(&self.mirror) + &self.region());
        paint::rows(&mut out, &self.mirror);
        paint::saved_cursor(&mut out, &self.mirror);
        self.send((out + &paint::resume(&self.mirror)).as_bytes());
        self.is_drawn = false;
    }

    fn draw(&mut self) {
        if self.cover.is_none() && !std::mem::replace(&mut self.is_drawn, true) {
            let mut out = self.erasure();
            for (row, line) in (self.rows()..self.terminal.rows).zip(&self.lines) {
                let _ = write!(out, "\x1b[{}H\x1b[m{line}", row + 1);
            }
            self.aside(&out);
        }
    }

    fn erasure(&self) -> String {
        (self.rows()..self.terminal.rows).map(|row| format!("\x1b[{}H\x1b[m\x1b[2K", row + 1)).collect()
    }

    fn region(&self) -> String {
        let (top, bottom) = self.mirror.modes().region.unwrap_or((1, self.rows()));
        format!("\x1b[{top};{bottom}r")
    }

    fn rows(&self) -> u16 {
        self.mirror.size().rows
    }

    fn has_short_region(&self) -> bool {
        self.mirror.modes().region.is_some_and(|(_, bottom)| bottom < self.rows())
    }

    fn is_on_last_row(&self) -> bool {
        self.mirror.cursor().row + 1 == usize::from(self.rows())
    }

    /// Sends Aye's own drawing, and leaves no trace of it in the terminal's state.
    fn aside(&mut self, drawing: &str) {
        self.send((paint::neutral(&self.mirror) + drawing + &paint::resume(&self.mirror)).as_bytes());
    }

    fn pass(&mut self, bytes: &[u8]) {
        self.mirror.feed(bytes);
        let replies = self.mirror.take_replies();
        if self.cover.is_none() || replies.is_empty() {
            return self.send(bytes);
        }
        self.replies.extend(replies.into_iter().filter(|reply| !reply.ours).flat_map(|reply| reply.bytes));
    }

    fn send(&mut self, bytes: &[u8]) {
        self.cover.as_mut().map_or(&mut self.out, |cover| &mut cover.backlog).extend(bytes);
    }
}
