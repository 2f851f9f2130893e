//! Backslash escapes, as `$'…'`, `printf` and `echo -e` read them.

use std::iter::Peekable;
use std::str::Chars;

use crate::text;

pub fn unescape(source: &str) -> String {
    let mut result = String::new();
    let mut chars = source.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '\\' {
            result.push(c);
        } else if chars.peek().is_some_and(|c| c.is_digit(8)) {
            result.push(number(&mut chars, 8, 3));
        } else {
            match chars.next() {
                Some('n') => result.push('\n'),
                Some('t') => result.push('\t'),
                Some('r') => result.push('\r'),
                Some('x') => result.push(number(&mut chars, 16, 2)),
                Some('u') => result.push(number(&mut chars, 16, 4)),
                Some('U') => result.push(number(&mut chars, 16, 8)),
                Some(c @ ('\\' | '\'' | '"')) => result.push(c),
                other => result.extend(['\\'].into_iter().chain(other)),
            }
        }
    }
    result
}

fn number(chars: &mut Peekable<Chars>, radix: u32, most_digits: usize) -> char {
    let digits = std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix));
    let code = digits.take(most_digits).fold(0, |code, digit| code * radix + digit);
    char::from_u32(code).filter(|c| !text::is_mark(*c)).unwrap_or(char::REPLACEMENT_CHARACTER)
}
