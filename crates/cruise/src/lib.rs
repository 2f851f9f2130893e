//! Keeps an agent at work: through limits and errors, and round after round.
//!
//! Everything here is a pure function of events and the time, so a night runs in a test in milliseconds.
//! The holder carries the orders out, in a terminal or headless.

mod engine;
pub mod limit;
mod lull;
mod messages;
mod outlast;
mod prompt;
pub mod settings;
mod tally;
mod window;

pub use engine::Engine;
pub use lull::Lull;
pub use messages::{
    Assessed, Assessment, Input, Now, Order, Preparation, Prepared, Setback, Tidy, Turn, Watch,
};
pub use tally::Tally;

/// The last number in `output`, as a score is printed.
pub fn last_number(output: &str) -> Option<f64> {
    // Digits that end a name, as in `p99` or `utf-8`, are no number. Commas count only between thousands.
    let pattern = r"(?i)\x1b\[[0-9;]*[a-z]|([-+]?(?:\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)*|\.\d+)(?:e[-+]?\d+)?)|\b(nan|inf)\b|[a-z_](?:\w|[-.]\d)*";
    let numbers = regex_lite::Regex::new(pattern).ok()?;
    let last = numbers.captures_iter(output).filter_map(|found| found.get(1).or(found.get(2))).last()?;
    last.as_str().replace(',', "").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_score_is_the_last_number_printed() {
        for (output, number) in [
            ("step 1\r\nscore: 0.25\r\n", Some(0.25)),
            ("loss=-1.5e-3", Some(-0.0015)),
            ("took 1,234.5ms.", Some(1234.5)),
            ("3,4", Some(4.0)),
            ("12 ms at p99 in utf-8", Some(12.0)),
            ("\x1b[32m7\x1b[0m", Some(7.0)),
            (".5", Some(0.5)),
            ("epoch 3 loss NaN", None),
            ("version 1.2.3", None),
            ("no number", None),
        ] {
            assert_eq!(super::last_number(output), number, "{output}");
        }
    }
}
