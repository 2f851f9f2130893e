//! Lengths of time: `8h44m7s`, `2 days, 3 hours and 1 minute`, `an hour`, `01:30:00`.

use std::time::Duration;

use super::cursor::Cursor;

const UNITS: [(&str, f64); 6] = [
    ("ms|msec|millisecond|milliseconds|毫秒", 0.001),
    (
        "s|sec|secs|second|seconds|sekunde|sekunden|seconde|secondes|segundo|segundos|secondi|секунд|秒|秒钟|초",
        1.0,
    ),
    ("m|min|mins|minute|minutes|minuten|minuto|minutos|minuti|минут|минуты|минуту|分|分钟|分鐘|분", 60.0),
    (
        "h|hr|hrs|hour|hours|stunde|stunden|heure|heures|hora|horas|ore|час|часа|часов|小时|个小时|小時|時間|시간",
        3600.0,
    ),
    ("d|day|days|tag|tagen|jour|jours|día|días|dia|dias|giorni|день|дня|дней|天|日|일", 86_400.0),
    ("w|wk|week|weeks|woche|wochen|semaine|semaines|semana|semanas|周", 604_800.0),
];
const COUNTS: [(&str, f64); 13] = [
    ("half a|half an", 0.5),
    ("a|an|one|einer|einem|une|un|una|uma", 1.0),
    ("two", 2.0),
    ("three", 3.0),
    ("four", 4.0),
    ("five", 5.0),
    ("six", 6.0),
    ("ten", 10.0),
    ("twelve", 12.0),
    ("fifteen", 15.0),
    ("twenty", 20.0),
    ("thirty", 30.0),
    ("sixty", 60.0),
];
const HEDGES: &str =
    "~|≈|<|about|around|approximately|approx.|approx|roughly|less than|under|at least|up to|etwa|environ";

pub fn read(cursor: &mut Cursor<'_>) -> Option<Duration> {
    cursor.attempt(|cursor| {
        cursor.word(HEDGES);
        whole_seconds(cursor.attempt(as_a_clock).or_else(|| by_units(cursor))?)
    })
}

/// Rounds up, since a moment too early is refused again.
pub fn whole_seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(((seconds * 1e6).round() / 1e6).ceil()).ok()
}

fn as_a_clock(cursor: &mut Cursor<'_>) -> Option<f64> {
    let hours = cursor.decimal()?;
    let mut next = || cursor.word(":").and_then(|_| cursor.pair()).map(f64::from);
    let seconds = hours * 3600.0 + next()? * 60.0 + next()?;
    // "After 10:30:00 pm" names a time of day.
    (hours > 23.0 || !cursor.is_at("am|pm|utc|gmt|z")).then_some(seconds)
}

fn by_units(cursor: &mut Cursor<'_>) -> Option<f64> {
    let part = |cursor: &mut Cursor<'_>| {
        let count = cursor.decimal().or_else(|| {
            // With no space after it, "a" is the start of "am" or "as".
            cursor.choice(COUNTS).filter(|_| cursor.0.starts_with(' '))
        })?;
        cursor.word("more");
        let unit = cursor.choice(UNITS)?;
        cursor.word("(s)");
        (!cursor.is_at("limit|window|session|usage")).then_some((count, unit))
    };
    let (count, mut unit) = cursor.attempt(part)?;
    let mut seconds = count * unit;
    while let Some((count, smaller)) = cursor.attempt(|cursor| {
        cursor.word(",");
        cursor.word("and|und|et|y|e|и");
        part(cursor).filter(|(_, smaller)| *smaller < unit)
    }) {
        (seconds, unit) = (seconds + count * smaller, smaller);
    }
    Some(seconds)
}
