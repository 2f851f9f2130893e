//! A profile's regular expressions, each compiled when it is first used, so that a launch waits for none.
//!
//! `regex-lite` matches in linear time too, and the full `regex` would triple a holder's memory.

use std::sync::{LazyLock, OnceLock};

use regex_lite::{Captures, Regex};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    compiled: OnceLock<Result<Regex, regex_lite::Error>>,
}

/// A matcher keeps room for every group in every state, which came to 5 MiB for the patterns of errors.
/// Only the first group is ever read.
fn with_one_group(source: &str) -> String {
    static ESCAPE_CLASS_OR_GROUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*\]|\(\s*\??").expect("it is a pattern")
    });
    let groups = ESCAPE_CLASS_OR_GROUP.find_iter(source).filter(|it| it.as_str() == "(");
    let (mut rewritten, mut done) = (String::new(), 0);
    for group in groups.skip(1) {
        rewritten.extend([&source[done..group.end()], "?:"]);
        done = group.end();
    }
    rewritten + &source[done..]
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self { source, compiled: OnceLock::new() }
    }
}

impl Pattern {
    pub fn problem(&self) -> Option<String> {
        self.regex().err().map(|error| format!("`{}` is not a pattern: {error}", self.source))
    }

    fn regex(&self) -> Result<&Regex, &regex_lite::Error> {
        self.compiled.get_or_init(|| Regex::new(&with_one_group(&self.source))).as_ref()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_ok_and(|regex| regex.is_match(text))
    }

    pub fn find<'t>(&self, text: &'t str) -> Option<regex_lite::Match<'t>> {
        self.regex().ok()?.find(text)
    }

    /// The first group of the first match, or the whole match if there is no group.
    pub fn capture<'t>(&self, text: &'t str) -> Option<regex_lite::Match<'t>> {
        let captures: Captures<'t> = self.regex().ok()?.captures(text)?;
        captures.get(1).or(captures.get(0))
    }
}

/// False for a pattern that the profile leaves out.
pub fn matches(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_first_group_captures() {
        assert_eq!(with_one_group(r"(?i)(a)\((b|[(\]](c))"), r"(?i)(a)\((?:b|[(\]](?:c))");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn that_changes_no_match(
            source in r"(\(?(a|:|\\\(|\\\\|\[\^?\]?[(a:]\]|\[\[:alpha:\]\(\]|\(\?:a\)|\(a\)|\(:\|\(a\)\))\??){1,5}\)?",
            text in r"[a(:?\]\\]{0,6}",
        ) {
            let (whole, pattern) = (Regex::new(&source), Pattern::from(source));
            prop_assert_eq!(pattern.problem().is_none(), whole.is_ok());
            let found = whole.ok().and_then(|it| it.captures(&text).and_then(|it| it.get(1).or(it.get(0))));
            prop_assert_eq!(pattern.capture(&text).map(|it| it.range()), found.map(|it| it.range()));
        }
    }
}
