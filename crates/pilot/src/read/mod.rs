//! Reads one screen by a profile's rules. It remembers nothing and decides nothing.
//!
//! A model's prose can copy any row, so every finding rests on structure: a menu counts only with no
//! input box beneath it, and a sign only in the region where the CLI itself draws it.

mod input_box;
mod menu;
mod signs;

use aye_proto::text::one_line;
use aye_screen::Page;

pub use input_box::InputBox;
pub use menu::{Menu, WRAP_MARGIN};
pub use signs::Found;

use crate::profile::{Meaning, Profile};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub input: Option<InputBox>,
    pub menu: Option<Menu>,
    signs: Vec<Found>,
    /// The whole screen as one line, when it has no input box.
    pub bare_text: String,
    /// How many rows from the top hold the conversation.
    pub conversation_rows: usize,
}

impl Reading {
    pub fn of(page: &Page, profile: &Profile) -> Self {
        let lines: Vec<String> = page.rows.iter().map(|row| without_borders(&row.text)).collect();
        let mut input = profile.input.as_ref().and_then(|rules| InputBox::find(page, rules));
        let hides_cursor = profile.input.as_ref().is_some_and(|rules| rules.hides_cursor);
        let mut menu = match &input {
            Some(input) if input.is_certain => None,
            _ => Menu::find(page, &lines, profile).filter(|menu| {
                input.as_ref().is_none_or(|it| menu.last_row >= if hides_cursor { it.bottom } else { it.top })
            }),
        };
        if menu.is_some() {
            input = None;
        }
        let regions = signs::Regions::of(page, input.as_ref(), &profile.transcript);
        let signs = regions.find(&profile.signs);
        if signs.iter().any(|sign| sign.means == Meaning::Viewer) {
            menu = None;
        }
        let bare_text = if input.is_none() { one_line(&lines.join(" ")) } else { String::new() };
        Self { input, menu, signs, bare_text, conversation_rows: regions.conversation_rows() }
    }

    pub fn sign(&self, meaning: Meaning) -> Option<&Found> {
        self.signs.iter().find(|sign| sign.means == meaning)
    }

    pub fn sign_ids(&self) -> impl Iterator<Item = String> {
        self.signs.iter().map(|sign| format!("the sign `{}`", sign.id))
    }

    /// The text in the input box, if there is a box.
    pub fn draft(&self) -> Option<&str> {
        self.input.as_ref().map(|input| input.draft.as_str())
    }
}

/// Blanks the sides of a frame and a scroll bar, and keeps the columns of what is inside.
fn without_borders(row: &str) -> String {
    let is_border = |c: char| matches!(c, ' ' | '│' | '┃' | '║' | '█');
    let inside = row.trim_start_matches(is_border);
    let indent = row[..row.len() - inside.len()].chars().count();
    format!("{:indent$}{}", "", inside.trim_end_matches(is_border)).trim_end().to_owned()
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
