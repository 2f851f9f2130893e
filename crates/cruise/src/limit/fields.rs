//! The JSON fields and headers that name a reset. The text around them is often cut short, wrapped or
//! escaped twice, so no JSON parser would take it.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::cursor::Cursor;
use super::{MAX_TRIES, moment, span};

/// How the name of such a field ends, in its letters alone.
const NAMES: &str = "resetat|resetsat|resettime|resettimestamp|resetdate|limitreset|retryat|resetsin|resetin|\
    resetafter|resetdelay|retryafter|retrydelay|retryin|resetrequests|resettokens|requestsreset|tokensreset|\
    unifiedreset";
/// A server lists these windows too, though another one has run out.
const OTHER_WINDOWS: [&str; 2] = ["secondary", "overage"];

pub fn read(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let mut tries = 0..MAX_TRIES;
    let found = text.match_indices([':', '=', '|']).filter_map(|(index, mark)| {
        let mut value = Cursor(&text[index + 1..]).past("\"[");
        if mark == "|" {
            return Some((0, moment::epoch(&mut value)?));
        }
        let name = name_before(&text[..index]);
        let (stem, unit) = [("seconds", 1.0), ("secs", 1.0), ("sec", 1.0), ("ms", 0.001), ("minutes", 60.0)]
            .into_iter()
            .find_map(|(suffix, unit)| Some((name.strip_suffix(suffix)?, unit)))
            .unwrap_or((&name, 1.0));
        let has_unit = stem.len() < name.len();
        if !(NAMES.split('|').any(|it| stem.ends_with(it)) || has_unit && stem.ends_with("reset")) {
            return None;
        }
        tries.next()?;
        let rank = if OTHER_WINDOWS.iter().any(|it| name.contains(it)) { 3 } else { 0 };
        if let Some(at) = moment::read(value, now, zone) {
            // If the clocks disagree, a length of time is still right.
            return Some((rank + if at > now { 0 } else { 2 }, at));
        }
        let is_length = !stem.ends_with("at") && !stem.ends_with("stamp") && !stem.ends_with("date");
        let span = span::read(&mut value).or_else(|| span::whole_seconds(value.decimal()? * unit));
        Some((rank + 1, now.checked_add(span.filter(|_| is_length)?).ok()?))
    });
    found.min_by_key(|(rank, _)| *rank).map(|(_, at)| at)
}

fn name_before(text: &str) -> String {
    let name = text.trim_end_matches([' ', '"']).bytes().rev().take(48);
    let name = name.take_while(|it| it.is_ascii_alphanumeric() || b"_- ".contains(it));
    let letters: Vec<u8> = name.filter(u8::is_ascii_alphanumeric).collect();
    letters.into_iter().rev().map(char::from).collect()
}
