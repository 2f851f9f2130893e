//! Reads when a limit ends from its message.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// `zone` is the one that a time with no zone is in.
pub fn resets_at(_text: &str, _now: Timestamp, _zone: &TimeZone) -> Option<Timestamp> {
    None
}
