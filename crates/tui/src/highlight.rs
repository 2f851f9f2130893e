//! Colours one line of code by its comments, strings, numbers and keywords.
//!
//! A grammar engine would be more exact, but takes longer to load one language than a key may take to echo.

use crate::text::Row;
use crate::theme::{BAD, DIM, GOOD, KEYWORD, NAME, NUMBER, PLAIN, STRING};

/// The names and extensions of each family, how its comments begin, its quotes, and its keywords.
#[rustfmt::skip]
const FAMILIES: [(&str, &str, &str, &str); 8] = [
    ("rust rs", "//", "\"", "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match mod move mut pub ref return self static struct super trait true type unsafe use where while"),
    ("javascript js jsx mjs cjs typescript ts tsx json jsonc vue svelte", "//", "\"'`", "as async await break case catch class const continue default delete else enum export extends false finally for from function if implements import in instanceof interface let new null of return static switch this throw true try type typeof undefined var void while yield"),
    ("c h cpp c++ cc hpp java kotlin kt cs csharp go golang swift scala dart php zig css scss", "//", "\"'`", "auto bool break case catch char class const continue default defer do double else enum extends false final float for fun func function go if implements import include int interface let long namespace new nil null override package private protected public range return static string struct switch template this throw true try type typedef using val var void while"),
    ("python py pyi ruby rb elixir ex r perl pl", "#", "\"'", "and as assert async await begin break class continue def del do elif else elsif end except False finally for from if import in is lambda module nil None not or pass raise require rescue return self True try unless while with yield"),
    ("sh bash zsh fish shell console dockerfile make makefile powershell ps1", "#", "\"'", "case do done elif else esac export fi for function if in local return set then until while CMD COPY ENV FROM RUN WORKDIR"),
    ("toml yaml yml ini conf tf hcl nix", "#", "\"'", "false null true"),
    ("sql lua haskell hs", "--", "\"'", "alter and as by case create data delete do drop else end from function group if in index insert into join key let limit local module nil not null of on or order primary return select set table then update values where"),
    ("html xml svg", "<!--", "\"", ""),
];

pub fn highlight(language: &str, line: &str) -> Row {
    let language = language.to_lowercase();
    if ["diff", "patch"].contains(&language.as_str()) {
        return Row::of(
            if line.starts_with('+') {
                GOOD
            } else if line.starts_with('-') {
                BAD
            } else {
                PLAIN
            },
            line,
        );
    }
    let Some(&(_, comment, quotes, keywords)) =
        FAMILIES.iter().find(|it| it.0.split(' ').any(|name| name == language))
    else {
        return Row::of(PLAIN, line);
    };
    if comment == "//" && (line.trim_start().starts_with("* ") || ["*", "*/"].contains(&line.trim())) {
        return Row::of(DIM, line);
    }
    let (mut row, mut rest, mut follows_space) = (Row::default(), line, true);
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let (style, length) = match first {
            _ if rest.starts_with(comment) && (follows_space || comment != "#") => (DIM, rest.len()),
            '/' if comment == "//" && rest.starts_with("/*") => {
                (DIM, rest.find("*/").map_or(rest.len(), |at| at + 2))
            }
            _ if quotes.contains(first) => {
                let mut is_escaped = false;
                let closes = |c: char| {
                    let was_escaped = is_escaped;
                    is_escaped = c == '\\' && !was_escaped;
                    c == first && !was_escaped
                };
                (STRING, rest[1..].find(closes).map_or(rest.len(), |at| at + 2))
            }
            _ if is_word(first) => {
                let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
                let is_keyword = keywords
                    .split(' ')
                    .any(|it| it == word || language == "sql" && it.eq_ignore_ascii_case(word));
                (
                    if is_keyword {
                        KEYWORD
                    } else if first.is_ascii_digit() {
                        NUMBER
                    } else if after.starts_with('(') {
                        NAME
                    } else {
                        PLAIN
                    },
                    word.len(),
                )
            }
            _ => (PLAIN, first.len_utf8()),
        };
        row.push(style, &rest[..length]);
        (rest, follows_space) = (&rest[length..], first.is_whitespace());
    }
    row
}
