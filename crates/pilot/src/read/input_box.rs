//! Finds the input box, and tells a draft in it from a hint.

use aye_proto::text::one_line;
use aye_screen::Page;
use unicode_width::UnicodeWidthStr;

use super::{indent_of, without_borders};
use crate::profile::{Input, matches};

#[derive(Clone, Debug, PartialEq)]
pub struct InputBox {
    /// The first and last rows, with the frame.
    pub top: usize,
    pub bottom: usize,
    /// What is typed, a line for each row.
    pub draft: String,
    /// It has a frame and holds the cursor, so no menu on the screen is live.
    pub(super) is_certain: bool,
}

impl InputBox {
    pub(super) fn find(page: &Page, rules: &Input) -> Option<Self> {
        let framed = framed(page, rules);
        if !rules.frame_optional || framed.as_ref().is_some_and(|framed| framed.is_certain) {
            return framed;
        }
        unframed(page, rules).filter(|bare| framed.as_ref().is_none_or(|it| bare.top > it.bottom)).or(framed)
    }
}

fn framed(page: &Page, rules: &Input) -> Option<InputBox> {
    let text = |row: usize| page.rows[row].text.as_str();
    let mut candidates =
        (2..page.rows.len()).rev().filter(|row| rules.below.is_match(text(*row))).filter_map(|bottom| {
            let top = (0..bottom).rfind(|row| rules.above.is_match(text(*row)))?;
            let end = bottom.checked_sub(rules.status_rows).filter(|end| *end > top + 1)?;
            (rules.prompt.is_match(text(top + 1)) || matches(&rules.scrolled, text(top))).then(|| InputBox {
                top,
                bottom,
                draft: draft(page, rules, top + 1, end),
                is_certain: (top + 1..end).contains(&page.cursor.row),
            })
        });
    let lowest = candidates.next()?;
    // A draft can hold a rule of its own.
    Some(if lowest.is_certain { lowest } else { candidates.find(|it| it.is_certain).unwrap_or(lowest) })
}

/// An echo of an earlier prompt looks the same, but never holds the cursor or the placeholder.
fn unframed(page: &Page, rules: &Input) -> Option<InputBox> {
    let (top, prompt) = page
        .rows
        .iter()
        .enumerate()
        .rev()
        .find_map(|(index, row)| Some((index, rules.prompt.find(&row.text)?)))?;
    let margin = prompt.as_str().trim_end().width() + 1;
    let continues = |row: usize| page.rows[row].text.is_empty() || indent_of(&page.rows[row].text) >= margin;
    let cursor = page.cursor;
    let has_cursor = cursor.row >= top && cursor.column >= margin && (top + 1..=cursor.row).all(continues);
    let bottom = if has_cursor { cursor.row } else { top };
    let is_empty = draft(page, rules, top, top + 1).is_empty();
    let draft = if is_empty { String::new() } else { draft(page, rules, top, bottom + 1) };
    let bottom = if is_empty { top } else { bottom };
    (has_cursor || is_empty).then_some(InputBox { top, bottom, draft, is_certain: false })
}

fn draft(page: &Page, rules: &Input, first: usize, end: usize) -> String {
    let start = |row: usize| rules.prompt.find(&page.rows[row].text).map_or(0, |prompt| prompt.end());
    let typed = |row: usize| without_borders(&page.rows[row].text[start(row)..]);
    let Some(top) = (first..end).find(|row| !typed(*row).is_empty()) else { return String::new() };
    let rows: Vec<String> = (top..end).map(|row| typed(row).trim().to_owned()).collect();
    let text = rows.join("\n").trim_end().to_owned();

    // The first letter may be drawn as the cursor, so the last one tells the style.
    let row = &page.rows[top];
    let style = row.style_at(row.text.rfind(typed(top).trim()).unwrap_or(0) + typed(top).trim().len() - 1);
    let text_column = row.text[..start(top)].width() + indent_of(&typed(top));
    let cursor_at_start = page.cursor.row == top && page.cursor.column <= text_column;
    let is_hint = matches(&rules.placeholder, &one_line(&text))
        || (style.is_dim() || style.is_coloured()) && cursor_at_start;
    if is_hint { String::new() } else { text }
}
