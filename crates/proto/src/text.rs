//! Other people's text: reads it as they save it, and keeps it from acting on a terminal.

use std::io::{self, ErrorKind, Read};

/// A file that a person wrote, of up to `limit` bytes, with no BOM and with `\n` for every line end.
pub fn read(file: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let size =
            if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {size}")));
    }
    // What PowerShell's `>>` adds is UTF-16 with no BOM, which is valid UTF-8 with a NUL after each letter.
    let valid = bytes.utf8_chunks().next().and_then(|it| it.valid().split('\0').next()).unwrap_or_default();
    let text = valid.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if valid.len() < bytes.len() {
        let problem = format!("it is not UTF-8 at line {}; save it as that", text.split('\n').count());
        return Err(io::Error::new(ErrorKind::InvalidData, problem));
    }
    Ok(text)
}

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

/// `1 file` or `2 files`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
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

    #[test]
    fn a_file_reads_the_same_from_any_editor() {
        for saved in ["é\n\nb", "\u{feff}é\r\n\r\nb", "\u{feff}\u{feff}é\r\rb"] {
            assert_eq!(read(saved.as_bytes(), 1024).unwrap(), "é\n\nb");
        }
        assert_eq!(read(io::empty(), 1024).unwrap(), "");
    }

    #[test]
    fn another_encoding_is_named_with_its_line() {
        for (saved, line) in
            [(&b"\xff\xfea\0"[..], 1), (b"\0a", 1), (b"a\r\nb\0\r\0\n\0", 2), (b"\n\ncaf\xe9", 3)]
        {
            let problem = read(saved, 1024).unwrap_err().to_string();
            assert_eq!(problem, format!("it is not UTF-8 at line {line}; save it as that"));
        }
    }

    #[test]
    fn a_long_file_is_refused_for_its_length_wherever_it_is_cut() {
        assert!(read("é".repeat(512).as_bytes(), 1024).is_ok());
        let problem = read("é".repeat(513).as_bytes(), 1024).unwrap_err().to_string();
        assert_eq!(problem, "it is over the limit of 1 KiB");
    }
}
