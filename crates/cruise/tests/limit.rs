//! Reset times in made-up wordings. The real ones are in the tests of `ay explain`.

use aye_cruise::limit::resets_at;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const ZONES: [&str; 6] =
    ["UTC", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Lord_Howe", "America/Santiago"];

fn assert_read(now: &str, cases: &[(&str, &str)]) {
    let berlin = TimeZone::get("Europe/Berlin").unwrap();
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let read = resets_at(text, now.parse().unwrap(), &berlin);
        let read = read.map(|at| at.strftime("%m-%d %T").to_string()).unwrap_or_default();
        (read != *expected).then(|| format!("{text}: {read}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

/// A Wednesday, at noon in Berlin.
const NOW: &str = "2026-06-10T10:00:00Z";

#[test]
fn fields_come_before_words() {
    assert_read(
        NOW,
        &[
            (r#"try again in 1h {\"retryDelay\": \"34s\"}"#, "06-10 10:00:34"),
            (r#"{"resets_in_seconds":60,"resets_at":1781089200}"#, "06-10 11:00:00"),
            (r#"{"resets_at":1700000000,"resets_in_seconds":60}"#, "06-10 10:01:00"),
            ("{'X-RateLimit-Reset': '1781089200000'}", "06-10 11:00:00"),
            (r#"{"overageResetsAt":1790000000,"resetsAt":17810 89200}"#, "06-10 11:00:00"),
            ("Retry-After: 120", "06-10 10:02:00"),
            ("retry-after-ms: 1500", "06-10 10:00:02"),
            ("Retry-After: Wed, 10 Jun 2026 12:28:00 GMT", "06-10 12:28:00"),
            ("x-ratelimit-reset-tokens: 6m0s", "06-10 10:06:00"),
            (r#"{"resets_at":null,"max_retry":3}"#, ""),
        ],
    );
}

#[test]
fn only_the_first_cues_of_a_message_are_searched_from() {
    for (cue, time) in
        [("reset ", "reset at 3pm"), ("wieder ", "15:00 wieder"), ("resetdate:x ", "resetdate:1781096400")]
    {
        let [few, many] = [5, 1000].map(|count| format!("{}{} {time}", cue.repeat(count), "x".repeat(99)));
        assert_eq!(resets_at(&few, NOW.parse().unwrap(), &TimeZone::UTC).map(|_| cue), Some(cue));
        assert_eq!(resets_at(&many, NOW.parse().unwrap(), &TimeZone::UTC), None);
    }
}

#[test]
fn days_times_and_zones_are_read_in_any_order() {
    assert_read(
        NOW,
        &[
            ("resets 12pm", "06-11 10:00:00"),
            ("resets tomorrow at 3\u{202f}p.m.", "06-11 13:00:00"),
            ("resets 9am tomorrow (Asia/Tokyo)", "06-11 00:00:00"),
            ("resets Mon 12:00am", "06-14 22:00:00"),
            ("resets Wednesday at 9am", "06-17 07:00:00"),
            ("(resets 14:32 on 15 Jun)", "06-15 12:32:00"),
            ("resets Jan 2, 9am", "01-02 08:00:00"),
            ("will refresh on 6/12/2026, 3:04:05 PM.", "06-12 13:04:05"),
            ("resets at midnight Pacific Time", "06-11 07:00:00"),
            ("resets at 3 PM PDT", "06-10 22:00:00"),
            ("resets at 8:00 PM GMT+5:30", "06-10 14:30:00"),
            ("resets at 8:00 PM GMT−3.", "06-10 23:00:00"),
            ("reset at 2026-06-11 08:00:00 +0800 CST", "06-11 00:00:00"),
            ("until 2026-06-11T08:00:00.5-04:00", "06-11 12:00:00"),
            ("│ resets 3:3 │\n│ 0pm (America/Los_An │\n│ geles) │", "06-10 22:30:00"),
            ("resets \x1b[1m3pm\x1b[0m - 5 left", "06-10 13:00:00"),
            ("Das Limit wird am 12.06.2026 um 15:00 Uhr zurückgesetzt", "06-12 13:00:00"),
            ("réinitialisation à 15h30", "06-10 13:30:00"),
            ("将于6月12日下午3点重置", "06-12 13:00:00"),
            ("resets at 25:61", ""),
            ("resets Feb 30, 2027", ""),
            ("2026-06-10 09:59:00 limit reached, try again later", ""),
        ],
    );
}

#[test]
fn lengths_are_read_in_any_spelling() {
    assert_read(
        NOW,
        &[
            ("try again in 1 day, 2 hrs and 3 mins", "06-11 12:03:00"),
            ("Try again in ~90 min.", "06-10 11:30:00"),
            ("try again in an hour", "06-10 11:00:00"),
            ("try again in less than a minute", "06-10 10:01:00"),
            ("Resets in: 1.5h", "06-10 11:30:00"),
            ("resets in 01:30:00", "06-10 11:30:00"),
            ("Please wait 1,200 seconds before retrying", "06-10 10:20:00"),
            ("2h 5m until reset", "06-10 12:05:00"),
            ("Retrying in 4s. It will reset in 2h", "06-10 12:00:00"),
            ("请在 5 分钟后重试", "06-10 10:05:00"),
            ("3時間後にリセットされます", "06-10 13:00:00"),
            ("Inténtalo de nuevo en 2 horas", "06-10 12:00:00"),
            ("Versuche es in 2 Stunden erneut", "06-10 12:00:00"),
            ("it resets every 5 hours", ""),
            ("try again in a moment", ""),
            ("try again in 99999999999999999999 days", ""),
        ],
    );
}

#[test]
fn a_skipped_time_comes_later_and_a_repeated_one_comes_next() {
    assert_read("2026-03-29T00:00:00Z", &[("resets 2:30am", "03-29 01:30:00")]);
    assert_read("2026-10-25T00:00:00Z", &[("resets 2:30am", "10-25 00:30:00")]);
    assert_read("2026-10-25T00:45:00Z", &[("resets 2:30am", "10-25 01:30:00")]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_formatted_instant_reads_back(
        [zone, local] in [select(&ZONES[..]), select(&ZONES[..])],
        // The days on which those zones change their clocks, and a year's end.
        day in select(&["03-08", "03-29", "04-04", "09-06", "10-03", "10-25", "11-01", "12-31"][..]),
        (start, ahead) in (-1440..1440i64, 1..1380i64),
        format in select(&["%-I:%M%P (%Q)", "%b %-d, %-I:%M %p (%Q)", "%A at %H:%M %Q", "%FT%T%:z", "%-d %B %Y %R UTC%:z", "%s"][..]),
        wrap in any::<prop::sample::Index>(),
    ) {
        let midnight: Timestamp = format!("2026-{day}T00:00Z").parse().unwrap();
        let [now, at] = [start, start + ahead].map(|it| Timestamp::from_second(midnight.as_second() + it * 60).unwrap());
        let zone = TimeZone::get(zone).unwrap();
        let mut text = format!("Limit reached, resets {}", at.to_zoned_datetime(zone.clone()).strftime(format));
        let breaks: Vec<usize> = text.match_indices(' ').map(|(index, _)| index).collect();
        text.insert_str(*wrap.get(&breaks), " │\n│");
        let read = resets_at(&text, now, &TimeZone::get(local).unwrap());
        // Of a time that comes twice, the first may be meant.
        let is_its_twin = |read| now < read && read < at && zone.to_datetime(read) == zone.to_datetime(at);
        prop_assert!(read.is_some_and(|read| read == at || is_its_twin(read)), "{text}: {read:?}");
    }

    #[test]
    fn no_text_and_no_time_panics(
        text in r"(resets |retry-after:|in |重置|UTC|Jan |pm|mon|tomorrow|Asia/|2026-|[-+:./|( hd\\]|[0-9]{1,2}|[0-9]{3,22}|\PC){0,24}",
        now in select(&[Timestamp::MIN, Timestamp::UNIX_EPOCH, Timestamp::MAX][..]),
        zone in select(&ZONES[..]),
    ) {
        resets_at(&text, now, &TimeZone::get(zone).unwrap());
    }
}
