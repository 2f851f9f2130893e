//! Durations as people write them: `90s`, `5m`, `1h 30m`, or bare seconds.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, de};

/// Far beyond any real wait, and small enough to add to any clock reading.
const MAX: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a duration from 0 to 365 days; write it like 90s, 5m, 1h30m, or as bare seconds")]
pub struct BadDuration(String);

pub fn parse(text: &str) -> Result<Duration, BadDuration> {
    let lower = text.trim().to_lowercase();
    let duration = match lower.parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => lower
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .and_then(Duration::try_from)
            .ok(),
    };
    duration.filter(|duration| *duration <= MAX).ok_or_else(|| BadDuration(text.to_owned()))
}

pub fn show(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}

/// Reads a duration in a settings file, where it is text or a number of seconds.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    parse(&text).map_err(de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn people_s_spellings_are_read() {
        for (text, millis) in [
            ("60", 60_000),
            ("0", 0),
            ("1.5", 1500),
            ("60s", 60_000),
            ("5M", 300_000),
            ("250ms", 250),
            (" 1h 30m ", 5_400_000),
            ("1h30m", 5_400_000),
            ("2 minutes", 120_000),
            ("1d", 86_400_000),
        ] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn nonsense_and_extremes_are_refused() {
        for text in ["", "soon", "-5", "-5s", "5x", "nan", "inf", "1e30", "400d", "5s ago"] {
            assert_eq!(parse(text), Err(BadDuration(text.to_owned())));
        }
    }
}
