//! Knows a menu by its shape: numbered or aligned options, one of them selected, near the bottom.

use aye_proto::text::{ending, letters, one_line};
use aye_screen::{Page, Style};
use unicode_width::UnicodeWidthStr;

use super::indent_of;
use crate::profile::{Profile, matches};

/// Room for a preview and the key hints, in a narrow window.
const MAX_ROWS_BELOW: usize = 14;
/// How far inside the right edge a CLI may wrap its text.
pub const WRAP_MARGIN: usize = 10;
/// Some CLIs wrap an option beneath its number, such as `2. `.
const NUMBER_WIDTH: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Menu {
    /// The dialog's text above the options, as one line.
    pub title: String,
    /// The same without the command or diff that it quotes between dashed rules.
    pub own_words: String,
    /// The same row by row, and the width at which they may have been wrapped.
    pub rows: Vec<String>,
    pub columns: usize,
    /// The row above those, without an arrow at its end that points to it.
    pub heading: Option<String>,
    /// Each option's label, without its number and its description.
    pub choices: Vec<String>,
    pub selected: Option<usize>,
    pub side_by_side: bool,
    /// The text beneath the options.
    pub below: String,
    pub(super) last_row: usize,
}

/// A row that begins an option.
#[derive(Clone, Copy)]
struct Start<'a> {
    row: usize,
    marked: bool,
    number: Option<u32>,
    column: usize,
    text: &'a str,
}

struct Finder<'a> {
    page: &'a Page,
    lines: &'a [String],
    profile: &'a Profile,
}

impl Menu {
    /// Stays the same while the dialog blinks, counts down or is wrapped anew.
    pub fn identity(&self) -> String {
        let is_a_time = |word: &&str| {
            word.contains(':')
                && word.trim_end_matches([',', '.']).split(':').all(|part| part.parse::<u8>().is_ok())
        };
        self.title.split(' ').filter(|word| !is_a_time(word)).map(letters).collect()
    }

    /// The end of its title, for a person to read.
    pub fn question(&self) -> String {
        ending(&one_line(&self.title.replace(['─', '╌', '╭', '╮', '╰', '╯'], "")), 240)
    }

    pub(super) fn find(page: &Page, lines: &[String], profile: &Profile) -> Option<Self> {
        let finder = Finder { page, lines, profile };
        let rows = (0..lines.len()).rev().filter(|row| !lines[*row].is_empty());
        let menu = rows.clone().find_map(|row| finder.buttons(row).or_else(|| finder.list(row)))?;
        (rows.take_while(|row| *row > menu.last_row).count() <= MAX_ROWS_BELOW).then_some(menu)
    }
}

impl<'a> Finder<'a> {
    fn start(&self, row: usize) -> Option<Start<'a>> {
        let line = self.lines.get(row)?;
        let rest = line.trim_start();
        let after =
            |is_sign: &dyn Fn(char) -> bool| rest.strip_prefix(is_sign).filter(|rest| rest.starts_with(' '));
        let marked = after(&|c| self.profile.menu.markers.contains(c));
        let rest = marked.or(after(&|c| "↑↓".contains(c))).unwrap_or(rest).trim_start();
        let numbered = rest.split_once(". ").and_then(|(number, text)| Some((number.parse().ok()?, text)));
        let text = numbered.map_or(rest, |(_, text)| text).trim_start_matches([' ', '✔', '✓']);
        let column = line[..line.len() - text.len()].width();
        let number = numbered.map(|(number, _)| number);
        (!text.is_empty()).then_some(Start { row, marked: marked.is_some(), number, column, text })
    }

    fn list(&self, row: usize) -> Option<Menu> {
        let anchor =
            self.start(row).filter(|it| it.marked || it.number.is_some() && self.profile.menu.by_colour)?;
        let starts = if anchor.number.is_some() { self.numbered(anchor) } else { self.aligned(anchor) };
        let last = starts.last().filter(|_| starts.len() >= 2)?;
        let margin = last.column - last.number.map_or(0, |_| NUMBER_WIDTH);
        let goes_on = |row: &usize| !self.lines[*row].is_empty() && indent_of(&self.lines[*row]) >= margin;
        let last_row = (last.row + 1..self.lines.len()).take_while(goes_on).last().unwrap_or(last.row);
        let ends = starts.iter().skip(1).map(|next| next.row).chain([last_row + 1]);
        let choices = starts.iter().zip(ends).map(|(start, end)| self.choice(start, end)).collect();
        let selected = match starts.iter().position(|start| start.marked) {
            None => odd_one_out(&starts.iter().map(|it| self.style(it.row, it.text)).collect::<Vec<_>>()),
            marked => marked,
        };
        let menu = self.menu(starts[0].row, last_row, choices, selected);
        // Without a marker or without numbers, any list in the conversation has this shape.
        let plain_to_see = anchor.number.is_some() && starts.iter().any(|start| start.marked);
        (plain_to_see || matches(&self.profile.menu.hint, &menu.below)).then_some(menu)
    }

    /// The options whose numbers run on from `anchor`'s, up and down, with only their own text between them.
    fn numbered(&self, anchor: Start<'a>) -> Vec<Start<'a>> {
        let neighbour = |from: &Start<'a>, step: i32| {
            let rows = (1..).map_while(|distance| from.row.checked_add_signed(distance * step as isize));
            for row in rows.take_while(|row| *row < self.lines.len()) {
                let line = &self.lines[row];
                match self.start(row) {
                    Some(it) if it.column.abs_diff(from.column) <= 2 && it.number.is_some() => {
                        return (it.number == from.number?.checked_add_signed(step)).then_some(it);
                    }
                    Some(_)
                        if indent_of(line) + NUMBER_WIDTH + 1 < from.column
                            && !is_rule(line.trim_start()) =>
                    {
                        return None;
                    }
                    _ => {}
                }
            }
            None
        };
        let first = std::iter::successors(Some(anchor), |from| neighbour(from, -1)).last();
        std::iter::successors(first, |from| neighbour(from, 1)).collect()
    }

    /// The rows that line up with `anchor`, without those that only finish the row before.
    fn aligned(&self, anchor: Start<'a>) -> Vec<Start<'a>> {
        let sibling = |row: usize| self.start(row).filter(|it| it.column == anchor.column && !it.marked);
        let first = (0..anchor.row).rev().map_while(sibling).last().map_or(anchor.row, |it| it.row);
        let rows = (first..).map_while(|row| if row == anchor.row { Some(anchor) } else { sibling(row) });
        let begins = |it: &Start<'a>| {
            it.marked || it.row == first || !self.is_wrapped(it.row) || is_capitalised(it.text)
        };
        rows.filter(begins).collect()
    }

    /// Whether the first word of this row would not have fitted on the row before.
    fn is_wrapped(&self, row: usize) -> bool {
        let word = self.lines[row].split_whitespace().next().unwrap_or_default();
        self.lines[row - 1].width() + 1 + word.width() + WRAP_MARGIN > self.page.columns
    }

    fn choice(&self, start: &Start<'a>, end: usize) -> String {
        let left_column = |text: &'a str| text.split("  ").next().unwrap_or_default();
        let rest = (start.row + 1..end).map(|row| (row, &self.lines[row]));
        let wrapped = rest.take_while(|(row, line)| self.is_wrapped(*row) && indent_of(line) <= start.column);
        let label = wrapped.fold(left_column(start.text).to_owned(), |label, (_, line)| {
            format!("{label} {}", left_column(line.trim_start()))
        });
        one_line(label.trim_end_matches([' ', '✔', '✓']))
    }

    fn buttons(&self, row: usize) -> Option<Menu> {
        let found = self.profile.menu.buttons.as_ref()?.capture(&self.lines[row])?;
        let labels: Vec<&str> =
            found.as_str().split("  ").map(str::trim).filter(|it| !it.is_empty()).collect();
        let selected = odd_one_out(&labels.iter().map(|label| self.style(row, label)).collect::<Vec<_>>());
        let choices = labels.iter().map(|&label| label.to_owned()).collect();
        Some(Menu { side_by_side: true, ..self.menu(row, row, choices, selected) })
    }

    fn style(&self, row: usize, text: &str) -> Style {
        let row = &self.page.rows[row];
        row.style_at(row.text.find(text).unwrap_or(0))
    }

    fn menu(&self, first_row: usize, last_row: usize, choices: Vec<String>, selected: Option<usize>) -> Menu {
        let raw = |row: usize| self.page.rows[row].text.as_str();
        let is_outside = |row: &usize| {
            let text = raw(*row);
            is_rule(text) && !text.starts_with('╌')
                || text.strip_prefix(' ').is_some_and(|text| text.starts_with('╭'))
                || !text.starts_with(['│', '╌'])
                    && matches(&self.profile.transcript.entry, text)
                    && !begins_with_word(text)
        };
        let top = (0..first_row).rfind(is_outside).map_or(0, |row| row + 1);
        let mut fences = (top..first_row).rev().filter(|row| raw(*row).starts_with('╌'));
        let (quote_end, quote_start) =
            (fences.next().map_or(top, |row| row + 1), fences.next().unwrap_or(top));
        let text = |lines: &[String]| one_line(&lines.join(" "));
        Menu {
            title: text(&self.lines[top..first_row]),
            own_words: text(&[&self.lines[top..quote_start], &self.lines[quote_end..first_row]].concat()),
            rows: self.lines[top..first_row].to_vec(),
            columns: self.page.columns,
            heading: self.lines[..top].last().map(|row| row.trim_end_matches([' ', '←']).to_owned()),
            choices,
            selected,
            side_by_side: false,
            below: text(&self.lines[last_row + 1..]),
            last_row,
        }
    }
}

fn is_rule(text: &str) -> bool {
    text.chars().take(6).filter(|c| "─━▔╌╭╰┌└".contains(*c)).count() == 6
}

fn begins_with_word(text: &str) -> bool {
    text.trim_start().starts_with(char::is_alphanumeric)
}

/// "Use" begins an option; "server", "MCP" and "(y)" finish one.
fn is_capitalised(text: &str) -> bool {
    text.starts_with(char::is_uppercase) && !text.chars().nth(1).is_some_and(char::is_uppercase)
}

/// The one style that differs from all the others, which two styles cannot tell.
fn odd_one_out(styles: &[Style]) -> Option<usize> {
    let alone = |index: &usize| styles.iter().filter(|style| **style == styles[*index]).count() == 1;
    match (0..styles.len()).filter(alone).collect::<Vec<_>>()[..] {
        [index] => Some(index),
        _ => None,
    }
}
