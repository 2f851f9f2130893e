//! A unified diff as rows, with the numbers of its lines and the words that changed.

use anstyle::Style;

use crate::highlight::highlight;
use crate::text::{Row, blank};
use crate::theme::{ADDED, ADDED_WORDS, DIM, REMOVED, REMOVED_WORDS};

/// The first old and new line of the hunk that `@@ -1,2 +1,3 @@` opens.
fn starts(header: &str) -> Option<[usize; 2]> {
    let number = |sign| header.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
    header.starts_with("@@").then_some([number('-')?, number('+')?])
}

/// For each line, the one that it replaces or that replaces it, where as many came as went.
fn partners(lines: &[(&str, &str)]) -> Vec<Option<usize>> {
    let (mut partners, mut at) = (vec![None; lines.len()], 0);
    let run = |from: usize, sign| lines[from..].iter().take_while(|it| it.0 == sign).count();
    while at < lines.len() {
        let removed = run(at, "-");
        if run(at + removed, "+") == removed {
            for old in at..at + removed {
                (partners[old], partners[old + removed]) = (Some(old + removed), Some(old));
            }
        }
        at += removed.max(1);
    }
    partners
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// The whole words in which `code` differs from `partner` stand out, unless that is most of it.
fn changed(code: &str, partner: Option<&str>, band: Style, strong: Style) -> Row {
    let Some(partner) = partner else { return Row::of(band, code) };
    let start = shared_bytes(code.chars(), partner.chars());
    let end = code.len() - shared_bytes(code[start..].chars().rev(), partner[start..].chars().rev());
    // Only ASCII bounds a word, so that no character is parted from its accent.
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii();
    let (before, after) = (code[..start].trim_end_matches(is_word), code[end..].trim_start_matches(is_word));
    let words = &code[before.len()..code.len() - after.len()];
    let style = if 3 * words.len() > 2 * code.trim().len() { band } else { strong };
    Row::of(band, before).and(style, words).and(band, after)
}

/// `path` tells its language.
pub fn rows(text: &str, path: &str, width: usize, indent: usize) -> Vec<Row> {
    let (language, room) = (path.rsplit('.').next().unwrap_or_default(), width.saturating_sub(indent));
    let mut lines: Vec<(&str, &str)> =
        text.split_terminator('\n').map(|line| line.split_at_checked(1).unwrap_or((" ", line))).collect();
    // A carriage return is worth showing only where some lines lack it.
    if lines.iter().all(|(sign, code)| ["@", "\\"].contains(sign) || code.ends_with('\r')) {
        lines.iter_mut().for_each(|(_, code)| *code = code.strip_suffix('\r').unwrap_or(code));
    }
    let highest = text.lines().filter_map(starts).flatten().max().unwrap_or(0) + lines.len();
    let digits = highest.to_string().len();
    let widest =
        lines.iter().filter(|it| ["+", "-"].contains(&it.0)).map(|it| Row::of(DIM, it.1).width()).max();
    let band_width = room.min(digits + 4 + widest.unwrap_or(0));

    let (mut rows, [mut old, mut new]) = (Vec::new(), [1, 1]);
    for (&(sign, code), partner) in lines.iter().zip(partners(&lines)) {
        let partner = partner.map(|it| lines[it].1);
        let (style, number, row) = match sign {
            "-" => (REMOVED, old, changed(code, partner, REMOVED, REMOVED_WORDS)),
            "+" => (ADDED, new, changed(code, partner, ADDED, ADDED_WORDS)),
            " " => (DIM, new, highlight(language, code)),
            "@" => {
                [old, new] = starts(&format!("@{code}")).unwrap_or([old, new]);
                rows.extend((!rows.is_empty()).then(|| blank(digits - 1).and(DIM, "⋮")));
                continue;
            }
            // A remark, such as that the last line has no ending.
            _ => {
                rows.extend(Row::of(DIM, &format!("{sign}{code}")).hung(room, &blank(digits + 1)));
                continue;
            }
        };
        let gutter = Row::of(style, &format!("{number:>digits$} {sign} "));
        let wrapped = row.wrapped(room, &gutter, &Row::default().padded(style, gutter.width()), true);
        rows.extend(wrapped.into_iter().map(|it| it.padded(style, if sign == " " { 0 } else { band_width })));
        old += usize::from(sign != "+");
        new += usize::from(sign != "-");
    }
    rows.iter().map(|row| blank(indent).join(row)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_takes_no_number_and_uniform_line_ends_do_not_show() {
        let plain = |text| {
            rows(text, "a", 60, 0).iter().map(|it| it.plain().trim_end().to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(plain("@@ -1 +1 @@\n-a\n\\ No newline\n+b\n"), ["1 - a", "  \\ No newline", "1 + b"]);
        assert_eq!(plain("@@ -4,2 +4,2 @@\n a\r\n-b\r\n+c\r\n"), ["4   a", "5 - b", "5 + c"]);
        assert_eq!(plain("@@ -1 +1 @@\n-a\r\n+a\n"), ["1 - a␍", "1 + a"]);
    }

    #[test]
    fn whole_words_stand_out() {
        let row = changed("let total = 検証(cost);", Some("let total = 検証(coast);"), ADDED, ADDED_WORDS);
        assert_eq!(row, Row::of(ADDED, "let total = 検証(").and(ADDED_WORDS, "cost").and(ADDED, ");"));
    }
}
