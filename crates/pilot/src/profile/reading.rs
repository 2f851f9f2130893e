//! The part of a profile that says how to read a CLI's screen.

use std::time::Duration;

use aye_proto::{ErrorKind, duration};
use serde::Deserialize;

use super::Pattern;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reports {
    /// Matches the message of a `working` report that only means a shell is left.
    pub background: Option<Pattern>,
}

/// The input box. Each pattern matches one row.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub above: Pattern,
    /// Matches the start of the first row, up to the text.
    pub prompt: Pattern,
    pub below: Pattern,
    /// Matches the top row when the first row of the draft has scrolled out of the box.
    pub scrolled: Option<Pattern>,
    /// Without `above` and `below`, the cursor or the placeholder is enough to know the box by.
    #[serde(default)]
    pub frame_optional: bool,
    /// The CLI draws its own cursor, so a list inside the box is a draft wherever the real cursor is.
    #[serde(default)]
    pub hides_cursor: bool,
    /// Rows at the bottom of the box that hold no typed text.
    #[serde(default)]
    pub status_rows: usize,
    pub placeholder: Option<Pattern>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Menu {
    /// How long a dialog must stand before it gets a key. CLIs drop keys that come sooner, and a dialog
    /// that a hook answers is gone by then.
    #[serde(deserialize_with = "duration::deserialize")]
    pub settle: Duration,
    #[serde(deserialize_with = "duration::deserialize")]
    pub permission_settle: Duration,
    /// The characters that point at the selected option.
    pub markers: String,
    /// Matches the row of key hints beneath a menu.
    pub hint: Option<Pattern>,
    /// Only its colour shows which option is selected.
    pub by_colour: bool,
    /// Captures a row of options side by side.
    pub buttons: Option<Pattern>,
}

/// The conversation above the input box.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transcript {
    /// Matches the first row of each entry. Without it, blank rows part them.
    pub entry: Option<Pattern>,
    /// Matches an entry that only comments on the one before, such as a spinner or a timing.
    pub aside: Option<Pattern>,
    /// Matches a row just above the box that belongs to no entry.
    pub notice: Option<Pattern>,
    pub sidebar: Option<Sidebar>,
}

/// Columns at the right that hold something else, in a window wider than `beyond`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sidebar {
    pub beyond: usize,
    pub width: usize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    pub id: String,
    pub means: Meaning,
    #[serde(rename = "in")]
    pub region: Region,
    /// For an error, the first group is its text.
    pub pattern: Pattern,
    pub unless: Option<Pattern>,
    /// Rules the sign out by the entry before the one that it is in, or by the entries after it.
    pub unless_after: Option<Pattern>,
    pub unless_before: Option<Pattern>,
    /// The text must not be in the terminal's plain colour, as a model's prose is.
    #[serde(default)]
    pub coloured: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// The input box is drawn, but start-up has not finished.
    Loading,
    Busy,
    Background,
    /// For a profile with no input box.
    Idle,
    Error,
    /// An error that the CLI is still retrying.
    Retrying,
    /// The CLI will go on by itself after a limit.
    CarriesOn,
    Interrupted,
    /// The agent may only read, as in plan mode.
    ReadOnly,
    /// The conversation is shown with no input box, so a menu in it is only prose.
    Viewer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Region {
    Title,
    /// The rows beneath the input box, or the last rows of a screen that has none.
    Footer,
    /// The top row of the input box.
    Edge,
    /// The last entry of the conversation.
    Last,
    /// The last entry that is not an aside.
    Entry,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DialogRule {
    pub id: String,
    pub kind: DialogKind,
    /// Matches the dialog's text above its options, as one line.
    pub title: Option<Pattern>,
    /// Matches one of its options.
    pub option: Option<Pattern>,
    /// Labels in order of preference. A label on screen may add its key in parentheses.
    #[serde(default)]
    pub choose: Vec<String>,
    /// For a dialog that is no menu: the keys to send. `title` then matches the whole screen.
    pub press: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DialogKind {
    /// Answered only before the CLI is first ready. Later, a person opened it.
    Startup,
    Trust,
    /// Asks to run one tool, in the middle of a turn.
    Permission,
    /// Any other dialog that the CLI opens by itself.
    Offer,
    /// Left to a person for a while, then refused.
    Dangerous,
    /// Follows a command, so a person who typed that command gets time to answer.
    Personal,
    /// Always left to a person.
    Question,
    /// Its text is the error that stopped the turn.
    Error,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ErrorRule {
    pub id: String,
    pub kind: ErrorKind,
    pub pattern: Pattern,
    pub unless: Option<Pattern>,
}
