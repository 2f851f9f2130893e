//! Text that is known only in part.
//!
//! A mark stands in for each part that only running the command would tell. Marks are Unicode
//! noncharacters, so they pass through variables, pipes and a second shell like any other text.

/// Any text, or none.
pub const UNKNOWN: char = '\u{FDD0}';
/// Some text with no slash in it, such as a pid or a date.
pub const NAME: char = '\u{FDD1}';
/// Some of the paths below a folder, as picked by `find -name` or `grep -l`.
pub const SOME: char = '\u{FDD2}';
/// Text from the network.
pub const FETCHED: char = '\u{FDD3}';
/// A listing of every process or container.
pub const LISTING: char = '\u{FDD4}';
/// An unquoted `*`.
pub const STAR: char = '\u{FDD5}';
/// An unquoted `?`.
pub const ANY: char = '\u{FDD6}';
/// An unquoted `[`.
pub const CLASS: char = '\u{FDD7}';

pub fn is_mark(c: char) -> bool {
    (UNKNOWN..=CLASS).contains(&c)
}

pub fn is_opaque(c: char) -> bool {
    matches!(c, UNKNOWN | FETCHED | LISTING)
}

pub fn is_wild(c: char) -> bool {
    matches!(c, STAR | ANY | CLASS)
}

pub fn is_known(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_mark)
}

/// Text from outside must not pose as a mark.
pub fn unmarked(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.replace(is_mark, "\u{FFFD}") }
}

/// Makes `*`, `?` and `[` act as wildcards.
pub fn wild(text: &str) -> String {
    let activate = |c| match c {
        '*' => STAR,
        '?' => ANY,
        '[' => CLASS,
        other => other,
    };
    text.chars().map(activate).collect()
}

/// Spells wildcards as they were written.
pub fn tame(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    text.replace(STAR, "*").replace(ANY, "?").replace(CLASS, "[")
}

/// For a reason: one short line, with an ellipsis for what is not known.
pub fn shown(text: &str) -> String {
    const LONGEST: usize = 160;
    let text = tame(text);
    let mut chars = text.chars().map(|c| if is_mark(c) || c.is_control() { '…' } else { c });
    let start: String = chars.by_ref().take(LONGEST).collect();
    if chars.next().is_some() { start + "…" } else { start }
}

/// Whether `word` is in a list of words that are separated by spaces, as in this crate's tables.
pub fn among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_identifier_char)
}

pub fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// A path without its last part, as `dirname` prints it.
pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}

/// The rest of `path` if it is `folder` (then empty) or lies inside it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// `path` as seen from `folder`.
pub fn join(folder: &str, path: &str) -> String {
    if path.starts_with(|c| c == '/' || is_opaque(c)) {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}
