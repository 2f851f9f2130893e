//! Finds the lines of a flood that would scroll away before anyone could see them, so that they need no cells.

use std::ops::Range;

use aye_proto::Size;
use memchr::{memchr, memchr_iter};
use unicode_width::UnicodeWidthChar;

use crate::split::ESC;

/// The middle of a run of plain lines. One screenful of them comes before it, and leaves the cursor on a new
/// last row. Another comes after it, and replaces all that the screen held.
pub struct Jump {
    pub skipped: Range<usize>,
    pub end: usize,
    /// The lines that have scrolled away by `end`, from the first skipped one on.
    pub text: String,
    /// The sequences among the skipped lines.
    pub styles: Vec<u8>,
}

/// Where a line ends in the output, in the text and in the styles.
#[derive(Clone, Copy)]
struct Mark {
    output: usize,
    text: usize,
    styles: usize,
}

#[derive(Default)]
struct Run {
    marks: Vec<Mark>,
    text: String,
    styles: Vec<u8>,
}

impl Run {
    /// Takes a line of characters and styles that fits in a row.
    fn push(&mut self, line: &[u8], end: usize, columns: usize) -> Option<()> {
        let (mut rest, start) = (str::from_utf8(line).ok()?.strip_suffix("\r\n")?, self.text.len());
        while let Some(at) = memchr(ESC, rest.as_bytes()) {
            let parameters = rest[at..].strip_prefix("\x1b[")?;
            let after = parameters.trim_start_matches(|it| ('0'..=';').contains(&it)).strip_prefix('m')?;
            self.text += &rest[..at];
            self.styles.extend(&rest.as_bytes()[at..rest.len() - after.len()]);
            rest = after;
        }
        self.text += rest;
        let own = &self.text[start..];
        let width = match own.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte)) {
            true => own.len(),
            // A screen reads a no-break space as a space.
            false => own
                .chars()
                .map(|it| it.width().filter(|width| *width > 0 && it != '\u{a0}'))
                .sum::<Option<_>>()?,
        };
        self.text.truncate(start + own.trim_end_matches(' ').len());
        self.text.push('\n');
        let mark = Mark { output: end, text: self.text.len(), styles: self.styles.len() };
        (width <= columns).then(|| self.marks.push(mark))
    }

    fn jump(&self, rows: usize) -> Option<Jump> {
        let count = Some(self.marks.len()).filter(|count| *count > 3 * rows)?;
        let [from, to, gone, last] =
            [rows, count - rows, count - rows + 1, count].map(|it| self.marks[it - 1]);
        Some(Jump {
            skipped: from.output..to.output,
            end: last.output,
            text: self.text[from.text..gone.text].into(),
            styles: self.styles[from.styles..to.styles].into(),
        })
    }
}

pub fn find(output: &[u8], size: Size) -> Option<Jump> {
    let (mut run, mut ends) = (Run::default(), memchr_iter(b'\n', output).map(|at| at + 1));
    ends.clone().nth(3 * usize::from(size.rows))?;
    // The first line may have begun in an earlier read.
    let mut start = ends.next()?;
    for end in ends {
        if run.push(&output[start..end], end, size.columns.into()).is_none() {
            if let Some(jump) = run.jump(size.rows.into()) {
                return Some(jump);
            }
            run = Run::default();
        }
        start = end;
    }
    run.jump(size.rows.into())
}
