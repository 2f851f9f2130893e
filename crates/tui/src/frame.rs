//! Turns rows into the bytes that draw them. It never clears the screen, and writes only the rows that changed.

use std::fmt::Write;

use crate::text::Row;

pub struct Frame {
    has_colour: bool,
    live: Vec<Row>,
    /// The row among those, and the column, where the terminal's cursor stands.
    cursor: (usize, usize),
    columns: usize,
}

impl Frame {
    pub fn new(has_colour: bool) -> Self {
        Self { has_colour, live: Vec::new(), cursor: (0, 0), columns: 0 }
    }

    /// `done` goes above the `live` rows for good. Those must fit the screen, with its last column free.
    pub fn draw(
        &mut self,
        done: &[Row],
        live: Vec<Row>,
        cursor: Option<(usize, usize)>,
        columns: usize,
    ) -> String {
        let is_resized = std::mem::replace(&mut self.columns, columns) != columns;
        // A terminal that gets narrower wraps the rows that it has.
        let above = self.live[..self.cursor.0.min(self.live.len())]
            .iter()
            .map(|row| row.width().div_ceil(columns).max(1));
        let mut bytes = String::from("\x1b[?2026h\x1b[?25l\r");
        let up = |bytes: &mut String, count: usize| (count > 0).then(|| write!(bytes, "\x1b[{count}A"));
        up(&mut bytes, above.sum::<usize>() + self.cursor.1 / columns);
        let old = if is_resized || !done.is_empty() { &[][..] } else { &self.live };
        for (index, row) in done.iter().chain(&live).enumerate() {
            bytes += if index == 0 { "" } else { "\r\n" };
            if old.get(index) != Some(row) {
                // Erasing all of it first makes the terminal forget that the row once wrapped.
                let _ = write!(
                    bytes,
                    "{}{}\x1b[K",
                    if is_resized { "\x1b[2K" } else { "" },
                    row.painted(self.has_colour)
                );
            } else if index + 1 == live.len() && row.width() > 0 {
                let _ = write!(bytes, "\x1b[{}C", row.width());
            }
        }
        bytes += if live.is_empty() && !done.is_empty() { "\r\n\x1b[J" } else { "\x1b[J" };
        let last = live.len().saturating_sub(1);
        self.cursor = cursor.unwrap_or((last, 0));
        up(&mut bytes, last.saturating_sub(self.cursor.0));
        let _ = write!(
            bytes,
            "\x1b[{}G{}\x1b[?2026l",
            self.cursor.1 + 1,
            if cursor.is_some() || live.is_empty() { "\x1b[?25h" } else { "" }
        );
        self.live = live;
        bytes
    }

    /// Draws on the whole screen, for the pager.
    pub fn page(&self, rows: &[Row]) -> String {
        let rows: Vec<String> = rows.iter().map(|row| row.painted(self.has_colour) + "\x1b[K").collect();
        format!("\x1b[?2026h\x1b[?25l\x1b[H{}\x1b[J\x1b[?2026l", rows.join("\r\n"))
    }
}
