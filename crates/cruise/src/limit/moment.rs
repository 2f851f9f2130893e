//! A point in time as people and servers write it: a day, a time of day and a zone, in any order.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::cursor::Cursor;
use super::zone;

const MONTHS: [&str; 12] = [
    "jan|january|januar|janvier|enero|janeiro",
    "feb|february|februar|février|febrero|fevereiro",
    "mar|march|märz|mars|marzo|março",
    "apr|april|avril|abril",
    "may|mai|mayo|maio",
    "jun|june|juni|juin|junio|junho",
    "jul|july|juli|juillet|julio|julho",
    "aug|august|août|agosto",
    "sep|sept|september|septembre|septiembre|setembro",
    "oct|october|oktober|octobre|octubre|outubro",
    "nov|november|novembre|noviembre|novembro",
    "dec|december|dezember|décembre|diciembre|dezembro",
];
const WEEKDAYS: [&str; 7] = [
    "mon|monday|montag|lundi|lunes",
    "tue|tues|tuesday|dienstag|mardi|martes",
    "wed|wednesday|mittwoch|mercredi|miércoles",
    "thu|thur|thurs|thursday|donnerstag|jeudi|jueves",
    "fri|friday|freitag|vendredi|viernes",
    "sat|saturday|samstag|samedi|sábado",
    "sun|sunday|sonntag|dimanche|domingo",
];
const NEAR_DAYS: [(&str, i8); 2] = [
    ("today|heute|hoy|hoje|今天|今日|오늘", 0),
    ("tomorrow|morgen|demain|mañana|amanhã|завтра|明天|明日|내일", 1),
];
const HALVES: [(&str, i8); 2] =
    [("am|a.m.|a.m|上午|凌晨|午前|오전", 0), ("pm|p.m.|p.m|下午|晚上|午後|오후", 12)];
const JOINTS: &str = ",|at|on|@|t|-|the|um|à|a las|às|в|の";
/// A date with no year that passed this recently does not mean next year.
const STALE: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Copy)]
enum Day {
    Date {
        year: Option<i16>,
        month: i8,
        day: i8,
    },
    Ahead(i8),
    /// From 0 for Monday.
    Weekday(i8),
}

pub fn read(mut cursor: Cursor<'_>, now: Timestamp, local: &TimeZone) -> Option<Timestamp> {
    if let Some(at) = epoch(&mut cursor) {
        return Some(at);
    }
    let (mut day, mut time, mut named) = (None, None, None);
    loop {
        // A date says more than the weekday before it.
        let wants_day = matches!(day, None | Some(Day::Weekday(_)));
        let has_begun = day.is_some() || time.is_some();
        if wants_day && let Some(found) = cursor.attempt(read_day) {
            day = Some(found);
        } else if time.is_none()
            && let Some(found) = cursor.attempt(read_time)
        {
            time = Some(found);
        } else if has_begun
            && named.is_none()
            && let Some(found) = cursor.attempt(|it| zone::read(it, time.is_some(), now, local))
        {
            named = Some(found);
        } else if !has_begun || cursor.word(JOINTS).is_none() {
            break;
        }
    }
    // "Try again tomorrow" is advice, and names no time.
    let time = time.or(matches!(day, Some(Day::Date { .. } | Day::Weekday(_))).then(Time::midnight));
    resolve(day, time?, named.as_ref().unwrap_or(local), now)
}

/// Seconds or milliseconds since 1970, for the years 2001 to 2096.
pub fn epoch(cursor: &mut Cursor<'_>) -> Option<Timestamp> {
    cursor.attempt(|cursor| {
        let mut digits = cursor.digits()?.to_owned();
        if digits.len() < 10 {
            digits.push_str(cursor.digits()?);
        }
        let number: i64 = digits.parse().ok().filter(|_| digits.starts_with(['1', '2', '3']))?;
        match digits.len() {
            10 => Timestamp::from_second(number).ok(),
            13 => Timestamp::from_millisecond(number).ok(),
            _ => None,
        }
    })
}

fn resolve(day: Option<Day>, time: Time, zone: &TimeZone, now: Timestamp) -> Option<Timestamp> {
    let today = zone.to_datetime(now).date();
    let coming = || std::iter::successors(Some(today), |date| date.tomorrow().ok());
    let dates: Vec<Date> = match day {
        None => coming().take(3).collect(),
        Some(Day::Ahead(days)) => coming().skip(days.try_into().ok()?).take(1).collect(),
        Some(Day::Weekday(weekday)) => {
            coming().take(8).filter(|date| date.weekday().to_monday_zero_offset() == weekday).collect()
        }
        Some(Day::Date { year: Some(year), month, day }) => vec![Date::new(year, month, day).ok()?],
        Some(Day::Date { year: None, month, day }) => {
            let oldest = zone.to_datetime(now.checked_sub(STALE).ok()?).date();
            let dates = (0..=1).filter_map(|years| Date::new(oldest.year() + years, month, day).ok());
            dates.filter(|date| *date >= oldest).take(1).collect()
        }
    };
    // When the clocks go back a time comes twice. One that they skip comes that much later.
    let readings = dates.into_iter().flat_map(|date| {
        let reading = || zone.to_ambiguous_timestamp(date.to_datetime(time));
        [reading().compatible().ok(), reading().later().ok()]
    });
    let readings: Vec<Timestamp> = readings.flatten().collect();
    readings.iter().find(|at| **at > now).or(readings.last()).copied()
}

fn read_day(cursor: &mut Cursor<'_>) -> Option<Day> {
    let date = cursor.attempt(in_figures).or_else(|| cursor.attempt(with_a_month_s_name));
    date.or_else(|| cursor.choice(NEAR_DAYS).map(Day::Ahead))
        .or_else(|| cursor.choice(WEEKDAYS.into_iter().zip(0..)).map(Day::Weekday))
}

fn read_year(cursor: &mut Cursor<'_>) -> Option<i16> {
    cursor.attempt(|it| it.digits()?.parse().ok().filter(|year| (2000..2200).contains(year)))
}

fn in_figures(cursor: &mut Cursor<'_>) -> Option<Day> {
    let year = cursor.attempt(|it| read_year(it).filter(|_| it.word("-|/|.|年|년").is_some()));
    let (first, mark, second) = (cursor.small()?, cursor.word("-|/|.|月|월")?, cursor.small()?);
    if cursor.word("日|일|号").is_some() || year.is_some() {
        return Some(Day::Date { year, month: first, day: second });
    }
    let year = cursor.attempt(|it| it.word(mark).and_then(|_| read_year(it)));
    // Without a year, `1/5` counts attempts more often than it names a day.
    year?;
    let (month, day) = if mark == "." || first > 12 { (second, first) } else { (first, second) };
    Some(Day::Date { year, month, day })
}

fn with_a_month_s_name(cursor: &mut Cursor<'_>) -> Option<Day> {
    let month = |it: &mut Cursor<'_>| it.choice(MONTHS.into_iter().zip(1..)).inspect(|_| _ = it.word("."));
    let day = |it: &mut Cursor<'_>| it.small().inspect(|_| _ = it.word("st|nd|rd|th|er"));
    let (month, day) = match month(cursor) {
        Some(month) => (month, day(cursor)?),
        None => {
            let day = day(cursor)?;
            cursor.word(".|of|de|-");
            (month(cursor)?, day)
        }
    };
    let year = cursor.attempt(|it| {
        it.word(",|de|-");
        read_year(it)
    });
    Some(Day::Date { year, month, day })
}

fn read_time(cursor: &mut Cursor<'_>) -> Option<Time> {
    if let Some(hour) = cursor.choice([("midnight|mitternacht|minuit|medianoche", 0), ("noon|midday", 12)]) {
        return Time::new(hour, 0, 0, 0).ok();
    }
    // Only East Asian languages put it first. In German, "am" leads to a date.
    let early_half = if cursor.is_at("am|pm") { None } else { cursor.choice(HALVES) };
    let hour = cursor.small()?;
    let next = |cursor: &mut Cursor<'_>| cursor.attempt(|it| it.word(":").and_then(|_| it.pair()));
    let mut minute = next(cursor);
    let second = minute.and_then(|_| next(cursor));
    let fraction = second.and_then(|_| cursor.joined('.', |_| true));
    if minute.is_none() {
        minute = cursor.attempt(|it| {
            let minute = it.joined('.', |digits| digits.len() == 2)?.parse().ok();
            minute.filter(|_| it.is_at("am|pm|uhr"))
        });
    }
    if minute.is_none() && !cursor.is_at("時間|시간") && cursor.word("点|點|時|时|시").is_some() {
        minute = cursor.attempt(|it| it.small().filter(|_| it.word("分|분").is_some())).or(Some(0));
    }
    minute = minute
        .or_else(|| cursor.attempt(|it| it.word("h").and_then(|_| it.pair()).filter(|_| !it.is_at("m|min"))));
    let is_on_the_hour = cursor.word("uhr|o\"clock").is_some() || cursor.is_at("utc|gmt");
    let hour = match early_half.or_else(|| cursor.choice(HALVES)) {
        Some(half) if hour <= 12 => hour % 12 + half,
        Some(_) => hour,
        None if minute.is_some() || is_on_the_hour => hour,
        None => return None,
    };
    let nanoseconds = format!("{:0<9.9}", fraction.unwrap_or_default()).parse().ok()?;
    Time::new(if hour == 24 { 0 } else { hour }, minute.unwrap_or(0), second.unwrap_or(0), nanoseconds).ok()
}
