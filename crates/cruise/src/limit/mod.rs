//! Reads when a limit ends from its message. Whether it is a limit at all is for the profile's rules to say.

mod cursor;
mod fields;
mod moment;
mod span;
mod zone;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use cursor::Cursor;

/// How many bytes from its cue a time may be.
const REACH: usize = 90;
/// How many cues or fields of one kind are tried. Each costs a search, during which the holder does nothing else.
const MAX_TRIES: usize = 32;
/// Words that a time follows. The server's word comes before the CLI's own plan to retry.
const CUES: [&str; 2] = [
    "reset|resets|resetting|again|retry|until|till|renew|renews|renewed|refresh|refreshes|refreshed|refills|\
     replenishes|regain|restored|available|back|resume|resumes|lifts|unlocks|wait|cooldown|next window|\
     réessayez|réessayer|réinitialisation|réinitialisé|réinitialisée|réinitialise|de nuevo|restablece|\
     restablecerá|reinicia|reiniciará|novamente|redefinido|riprova|erneut|повторите|сброс|сбросится",
    "retrying|continuing|resuming|waiting|continue|continues|expires|ends",
];
/// Words that may follow their time.
const LATE_CUES: &str = "重置|重试|再试|恢复|刷新|重試|恢復|リセット|再試行|お試し|초기화|재설정|다시|zurückgesetzt|\
     erneut|wieder|until reset|until it resets|until your|to reset|before retrying|before trying";

/// `zone` is the one that a time with no zone is in. A time with no date is the next one after `now`.
pub fn resets_at(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let text = cursor::plain(text);
    let by_cue = |cues| {
        let found = Cursor::starts(&text).filter_map(|mut cue| cue.word(cues).map(|_| cue));
        found.take(MAX_TRIES).find_map(|cue| {
            let mut near = Cursor::starts(cue.0).take_while(|it| cue.0.len() - it.0.len() < REACH);
            // A length of time that nothing leads up to is a window's, as in "the 5 hour limit".
            let direct = span::read(&mut cue.past(":(~")).and_then(|span| now.checked_add(span).ok());
            direct.or_else(|| near.find_map(|it| time_at(it, now, zone)))
        })
    };
    let by_late_cue = || {
        Cursor::starts(&text).filter(|it| it.is_at(LATE_CUES)).take(MAX_TRIES).find_map(|cue| {
            let mut near = Cursor::starts(&text)
                .skip_while(|it| it.0.len() > cue.0.len() + REACH)
                .take_while(|it| it.0.len() > cue.0.len());
            near.find_map(|mut it| {
                time_at(it, now, zone).or_else(|| {
                    let span = span::read(&mut it)?;
                    it.word("后|後|之后|후|until|to|before").and_then(|_| now.checked_add(span).ok())
                })
            })
        })
    };
    fields::read(&text, now, zone)
        .or_else(|| by_cue(CUES[0]))
        .or_else(by_late_cue)
        .or_else(|| by_cue(CUES[1]))
}

fn time_at(cursor: Cursor<'_>, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let mut ahead = cursor;
    let span = ahead.word("in|after|within|wait for|another|dans|en|em|tra|через");
    match span.and_then(|_| span::read(&mut ahead.past(":"))) {
        Some(span) => now.checked_add(span).ok(),
        None => moment::read(cursor, now, zone),
    }
}
