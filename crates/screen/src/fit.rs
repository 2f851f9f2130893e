//! Fits anyone's text into cells. What comes out holds no control character.

use unicode_width::UnicodeWidthChar;

/// One line, in which each character that would steer a terminal shows as a mark.
pub fn inert(text: &str) -> String {
    let mark = |character: char| match character {
        '\n' => '↵',
        '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => '\u{fffd}',
        _ if character.is_control() => '\u{fffd}',
        _ => character,
    };
    text.chars().map(mark).collect()
}

pub fn width(text: &str) -> usize {
    text.chars().filter_map(char::width).sum()
}

/// How many bytes of `characters` fit.
fn fitting(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fits = |character: &char| {
        used += character.width().unwrap_or(0);
        used <= columns
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// The start of `text`, with an ellipsis if that is not all.
pub fn start(text: &str, columns: usize) -> String {
    let text = inert(text);
    match columns {
        _ if width(&text) <= columns => text,
        0 => String::new(),
        _ => format!("{}…", &text[..fitting(text.chars(), columns - 1)]),
    }
}

/// The end of `text`, with an ellipsis if that is not all.
pub fn end(text: &str, columns: usize) -> String {
    let text = inert(text);
    match columns {
        _ if width(&text) <= columns => text,
        0 => String::new(),
        _ => format!("…{}", &text[text.len() - fitting(text.chars().rev(), columns - 1)..]),
    }
}

/// Up to `rows` lines. Text that needs more loses its middle to an ellipsis.
pub fn wrap(text: &str, columns: usize, rows: usize) -> Vec<String> {
    let (text, mut lines) = (inert(text), Vec::new());
    let mut rest = text.as_str();
    while lines.len() + 1 < rows && width(rest) > columns {
        let (line, after) = rest.split_at(fitting(rest.chars(), columns));
        lines.push(line.to_owned());
        rest = after;
    }
    let kept = if width(rest) > columns && lines.is_empty() { columns / 2 } else { 0 };
    let (head, tail) = rest.split_at(fitting(rest.chars(), kept));
    lines.push(format!("{head}{}", end(tail, columns - width(head))));
    lines
}
