//! Turns a prompt into the bytes that make a CLI take it as the person's own words.

use aye_proto::text::printable;

use crate::profile::{Prompt, matches};

/// Codex refuses more.
pub const MAX_PROMPT: usize = 1 << 20;
const IMAGES: [&str; 7] = [".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".svg"];

/// `/clear` and `/review this` are commands. `/tmp/log is empty` is not, nor is anything after a space.
pub fn is_command(prompt: &str) -> bool {
    let name = prompt.split(char::is_whitespace).next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
    })
}

/// Apart from control characters, which become their signs, only white space differs from `prompt`.
pub fn plain_words(prompt: &str, rules: &Prompt) -> String {
    let mut text = printable(prompt).trim_end().trim_start_matches('\n').to_owned();
    if !is_command(&text) && matches(&rules.special_start, &text) {
        text.insert_str(0, rules.escape.as_deref().unwrap_or(" "));
    }
    text
}

/// Everything up to the Enter.
pub fn keystrokes(prompt: &str, rules: &Prompt, bracketed: bool) -> String {
    let mut text = plain_words(prompt, rules);
    if matches(&rules.special_end, text.rsplit(char::is_whitespace).next().unwrap_or_default()) {
        text.push(' ');
    }

    if !bracketed {
        return text.replace(|c| c == '\t' || c == '\n' && !rules.bare_newlines, " ");
    }
    let pieces = match rules.paste_limit {
        Some(limit) => text.split_inclusive('\n').flat_map(|line| pieces(line, limit.get())).collect(),
        None => vec![text.as_str()],
    };
    pieces.into_iter().flat_map(apart_from_images).map(|piece| format!("\x1b[200~{piece}\x1b[201~")).collect()
}

fn pieces(mut line: &str, limit: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = line.split_at(line.char_indices().nth(limit).map_or(line.len(), |(at, _)| at));
        line = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// A paste that ends in an image's path is taken as a dropped file, and the text is lost.
fn apart_from_images(piece: &str) -> Vec<&str> {
    let path = piece.trim_end().trim_end_matches(['\'', '"']);
    match path.rfind('.').filter(|dot| IMAGES.iter().any(|kind| path[*dot..].eq_ignore_ascii_case(kind))) {
        Some(dot) => vec![&piece[..=dot], &piece[dot + 1..]],
        None => vec![piece],
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::profile::Library;

    static RULES: LazyLock<Prompt> = LazyLock::new(|| Library::default().load("codex").unwrap().prompt);

    fn pastes(prompt: &str, limit: usize) -> Vec<String> {
        let keys = keystrokes(prompt, &Prompt { paste_limit: limit.try_into().ok(), ..RULES.clone() }, true);
        keys.split_terminator("\x1b[201~")
            .map(|paste| paste.strip_prefix("\x1b[200~").unwrap().to_owned())
            .collect()
    }

    #[test]
    fn what_the_cli_would_act_on_is_padded() {
        for (prompt, typed) in [
            ("!important: read", " !important: read"),
            ("/tmp/log is empty", " /tmp/log is empty"),
            ("/review this", "/review this"),
            ("-v is broken", "-v is broken"),
            ("see @main", "see @main "),
            ("in C:\\", "in C:\\ "),
            ("a\r\nb\r\n", "a\nb"),
        ] {
            assert_eq!(pastes(prompt, 0), [typed]);
        }
    }

    #[test]
    fn no_paste_is_only_an_image() {
        assert_eq!(pastes("see\n/tmp/a.PNG\nok", 300), ["see\n", "/tmp/a.", "PNG\n", "ok"]);
    }

    #[test]
    fn without_bracketed_paste_a_line_break_cannot_submit() {
        assert_eq!(keystrokes("a\n\tb", &Prompt::default(), false), "a  b");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn only_white_space_changes(prompt in r"([a-z!/@\\ \t\n-]|\r\n|検証|🙂|\.png){1,200}", limit in 0..20usize) {
            let pastes = pastes(&prompt, limit);
            prop_assert!(pastes.concat().split_whitespace().eq(prompt.split_whitespace()));
            prop_assert!(limit == 0 || pastes.iter().all(|paste| paste.chars().count() <= limit));
        }

        #[test]
        fn no_prompt_can_end_its_paste_or_press_a_key(prompt in r"(\x1b\[201~|[\x00-\x1f\x7f-\x9f]|a){1,40}") {
            prop_assert!(pastes(&prompt, 0).concat().chars().all(|c| !c.is_control() || "\t\n".contains(c)));
        }
    }
}
