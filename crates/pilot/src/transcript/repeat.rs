//! Text that is in the log already, and that the CLI is expected to draw again, perhaps wrapped anew.

use aye_proto::text::letters;

/// A row with fewer letters can turn up inside other text by chance.
const DISTINCT: usize = 12;
/// After this many unknown rows in a row, the repeat is over.
const MAX_MISSES: usize = 200;

#[derive(Default)]
pub struct Repeat {
    letters: String,
    /// How much of it has come.
    seen: usize,
    misses: usize,
    /// Nothing new is being written, so a short row may come from anywhere in it too.
    pub is_certain: bool,
}

impl Repeat {
    pub fn of(text: &str, is_certain: bool) -> Self {
        Self { letters: letters(text), is_certain, ..Self::default() }
    }

    pub fn is_over(&self) -> bool {
        self.seen == self.letters.len()
    }

    pub fn put_first(&mut self, text: &str) {
        self.letters.replace_range(..std::mem::take(&mut self.seen), &letters(text));
    }

    /// Whether `row` is the next part of it. `None` for a row with no letters.
    pub fn takes(&mut self, row: &str) -> Option<bool> {
        let row = Some(letters(row)).filter(|row| !row.is_empty())?;
        let found = self.letters[self.seen..].find(&row);
        let found = found.filter(|at| *at == 0 || row.len() >= DISTINCT || self.is_certain);
        match found {
            Some(at) => (self.seen, self.misses) = (self.seen + at + row.len(), 0),
            None if self.misses == MAX_MISSES => *self = Self::default(),
            None => self.misses += 1,
        }
        Some(found.is_some())
    }
}
