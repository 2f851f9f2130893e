//! A profile's regular expressions, each compiled when it is first used, so that a launch waits for none.
//!
//! `regex-lite` matches in linear time too, and the full `regex` would triple a holder's memory.

use std::sync::OnceLock;

use regex_lite::{Captures, Regex};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    source: String,
    compiled: OnceLock<Result<Regex, regex_lite::Error>>,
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
        self.compiled.get_or_init(|| Regex::new(&self.source)).as_ref()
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
