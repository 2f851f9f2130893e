//! The zone after a time: a name of the tz database, an offset, an abbreviation or a spoken name.

use jiff::Timestamp;
use jiff::tz::{self, Offset, TimeZone};

use super::cursor::Cursor;

/// Minutes east of UTC.
const ABBREVIATIONS: [(&str, i32); 24] = [
    ("hst", -600),
    ("akst", -540),
    ("pst|akdt", -480),
    ("pdt|mst", -420),
    ("mdt|cst", -360),
    ("cdt|est", -300),
    ("edt|ast", -240),
    ("brt|adt", -180),
    ("z|wet", 0),
    ("bst|cet|mez|wat", 60),
    ("cest|mesz|eet|sast", 120),
    ("eest|msk", 180),
    ("gst", 240),
    ("pkt", 300),
    ("ist", 330),
    ("ict|wib", 420),
    ("sgt|hkt|awst|pht|myt", 480),
    ("jst|kst", 540),
    ("acst", 570),
    ("aest", 600),
    ("acdt", 630),
    ("aedt", 660),
    ("nzst", 720),
    ("nzdt", 780),
];
/// Spoken names, and old ones that some systems' databases leave out.
const NAMES: [(&str, &str); 11] = [
    ("pt|pacific|us/pacific", "America/Los_Angeles"),
    ("mt|mountain|us/mountain", "America/Denver"),
    ("ct|central time|us/central", "America/Chicago"),
    ("et|eastern|us/eastern", "America/New_York"),
    ("central european", "Europe/Berlin"),
    ("beijing|china standard|北京时间", "Asia/Shanghai"),
    ("asia/calcutta|india standard", "Asia/Kolkata"),
    ("asia/saigon", "Asia/Ho_Chi_Minh"),
    ("asia/katmandu", "Asia/Kathmandu"),
    ("asia/rangoon", "Asia/Yangon"),
    ("europe/kiev", "Europe/Kyiv"),
];

/// A bare offset counts only `after_a_time`, since a dash may also lead from a date to its time.
pub fn read(
    cursor: &mut Cursor<'_>,
    after_a_time: bool,
    now: Timestamp,
    local: &TimeZone,
) -> Option<TimeZone> {
    *cursor = cursor.past("([");
    let zone = cursor.attempt(by_path).or_else(|| {
        if cursor.word("utc|gmt").is_some() {
            return Some(cursor.attempt(|it| offset(it, true)).unwrap_or(TimeZone::UTC));
        }
        cursor
            .attempt(|it| offset(it, false).filter(|_| after_a_time))
            .or_else(|| by_word(cursor, now, local))
    })?;
    *cursor = cursor.past(")]");
    Some(zone)
}

fn by_path(cursor: &mut Cursor<'_>) -> Option<TimeZone> {
    let is_part = |it: char| it.is_ascii_alphanumeric() || "/_+- ".contains(it);
    let length = cursor.0.chars().take(48).take_while(|it| is_part(*it)).count();
    let words = &cursor.0[..length];
    // A row may have been broken inside the name, so the longest run of words is tried first.
    std::iter::once(length).chain(words.rmatch_indices(' ').map(|(index, _)| index)).find_map(|end| {
        let name = words[..end].replace(' ', "");
        let (_, city) = name.rsplit_once('/')?;
        // America/Indianapolis is now America/Indiana/Indianapolis.
        let moved = || {
            let is_it =
                |known: &str| known.rsplit('/').next().is_some_and(|it| it.eq_ignore_ascii_case(city));
            TimeZone::get(tz::db().available().find(|known| is_it(known.as_str()))?.as_str()).ok()
        };
        let zone = TimeZone::get(&name).ok().or_else(moved).filter(|zone| !zone.is_unknown())?;
        cursor.0 = &cursor.0[end..];
        Some(zone)
    })
}

/// Unless it `follows_utc`, it must have minutes, so that "3pm - 5 left" has none.
fn offset(cursor: &mut Cursor<'_>, follows_utc: bool) -> Option<TimeZone> {
    let sign = cursor.choice([("+", 1), ("-", -1)]).filter(|_| !cursor.0.starts_with(' '))?;
    let digits = cursor.digits()?;
    let number: i32 = digits.parse().ok()?;
    let minutes = match (digits.len(), cursor.joined(':', |it| it.len() == 2)) {
        (1 | 2, Some(minutes)) => number * 60 + minutes.parse::<i32>().ok()?,
        (1 | 2, None) if follows_utc => number * 60,
        (4, None) => number / 100 * 60 + number % 100,
        _ => return None,
    };
    fixed(sign * minutes)
}

fn by_word(cursor: &mut Cursor<'_>, now: Timestamp, local: &TimeZone) -> Option<TimeZone> {
    // CST and IST each name several zones, and a CLI prints its own machine's.
    let here = local.to_offset_info(now);
    let own = here.abbreviation().to_lowercase();
    if own.starts_with(char::is_alphabetic) && cursor.word(&own).is_some() {
        return Some(TimeZone::fixed(here.offset()));
    }
    match cursor.choice(NAMES) {
        Some(name) => TimeZone::get(name).ok(),
        None => fixed(cursor.choice(ABBREVIATIONS)?),
    }
}

fn fixed(minutes: i32) -> Option<TimeZone> {
    Offset::from_seconds(minutes * 60).ok().map(TimeZone::fixed)
}
