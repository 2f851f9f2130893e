//! The hours of the day in which rounds may begin.

use aye_proto::plan::Window;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const DAY: u16 = 24 * 60;

pub fn parse(text: &str) -> Result<Window, String> {
    let minutes = |time: &str| {
        let (hour, minute) = time.trim().split_once(':').unwrap_or((time.trim(), "00"));
        let (hour, minute) =
            (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok().filter(|it| *it < 60 && minute.len() == 2)?);
        Some(u16::from(hour) * 60 + u16::from(minute)).filter(|minutes| *minutes <= DAY)
    };
    let ends = text.split_once(['-', '–']).and_then(|(opens, closes)| minutes(opens).zip(minutes(closes)));
    let window = ends
        .filter(|(opens, closes)| opens != closes && *opens < DAY)
        .map(|(opens, closes)| Window { opens, closes });
    window.ok_or_else(|| format!("`{text}` is not two different times of day; write it like 22:00-06:00"))
}

/// When it next opens. `None` while it is open. `known` is the last answer, which spares the search.
pub fn closed_until(
    window: Window,
    now: Timestamp,
    zone: &TimeZone,
    known: Option<Timestamp>,
) -> Option<Timestamp> {
    let is_open = |at: &Timestamp| {
        let time = zone.to_datetime(*at).time();
        let minute = u16::from(time.hour().unsigned_abs()) * 60 + u16::from(time.minute().unsigned_abs());
        match window.opens < window.closes {
            true => (window.opens..window.closes).contains(&minute),
            false => !(window.closes..window.opens).contains(&minute),
        }
    };
    // Going minute by minute is right on the days when an hour is skipped or repeated too.
    let minute = Timestamp::from_second(now.as_second() / 60 * 60).ok().filter(|_| !is_open(&now))?;
    if known.is_some_and(|at| at > now && is_open(&at)) {
        return known;
    }
    (1..=2 * i64::from(DAY))
        .map_while(|count| minute.checked_add(SignedDuration::from_mins(count)).ok())
        .find(is_open)
}
