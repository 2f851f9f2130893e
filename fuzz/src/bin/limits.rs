//! The time at which a limit ends, as it is read from a message.

#![no_main]

use aye_cruise::limit::resets_at;
use aye_fuzz::{Dice, fields, prepare};
use jiff::tz::TimeZone;

const ZONES: [&str; 4] = ["UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"];
/// Clocks are about to change, a year to end, or a leap day to begin.
const NOWS: [&str; 4] =
    ["2026-10-25T00:30:00Z", "2026-09-06T03:59:59Z", "2026-12-31T23:59:59Z", "2028-02-28T23:00:00Z"];

fn check(text: &str) {
    let mut dice = Dice::of(text);
    let (now, zone) =
        (dice.pick(&NOWS).parse().unwrap(), TimeZone::get(ZONES[dice.below(ZONES.len())]).unwrap());
    let read = resets_at(text, now, &zone);
    // An escape or a backslash takes the next letters with it, and the length of a message is bounded.
    if !text.contains(['\x1b', '\\']) {
        let shown = text.to_ascii_uppercase().replace(' ', " \x1b[0m│\r\n│ \x1b[31m");
        assert!(shown.len() > 16_000 || resets_at(&shown, now, &zone) == read, "{read:?}");
    }
    assert!(aye_cruise::last_number(text).is_none_or(f64::is_finite));
}

libfuzzer_sys::fuzz_target!(
    init: prepare(fields("cli/tests/fixtures", "/text"), &["cruise/src/limit"], &["99999999999999999999"]),
    |text: &[u8]| check(&String::from_utf8_lossy(text))
);
