//! Keeps other people's text from acting on a terminal.

/// Replaces each control character but tab and line feed with its visible sign, such as `␛`.
pub fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        '\t' | '\n' => c,
        '\r' => '\n',
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f' => '␡',
        '\u{80}'..='\u{9f}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// The words of `text` with one space between them.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first `limit` characters of `text`.
pub fn beginning(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((index, _)) => format!("{}…", &text[..index]),
        None => text.to_owned(),
    }
}

/// The letters and digits of `text`, which stay the same however it is wrapped or decorated.
pub fn letters(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric(), "")
}

/// The last `limit` characters of `text`.
pub fn ending(text: &str, limit: usize) -> String {
    match text.char_indices().rev().nth(limit) {
        Some((index, c)) => format!("…{}", &text[index + c.len_utf8()..]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_text() {
        assert_eq!(printable("a\x1b[201~\x03\r\nb\tc\u{9b}"), "a␛[201~␃\nb\tc\u{fffd}");
    }

    #[test]
    fn an_ending_is_cut_between_characters() {
        assert_eq!(ending("検証する", 2), "…する");
        assert_eq!(ending("ok", 2), "ok");
    }
}
