//! An agent's output: the splitter of escape sequences, the status reports, and the screen behind them.

#![no_main]

#[allow(dead_code)]
#[path = "../../../crates/screen/src/split.rs"]
mod split;

use aye_fuzz::{fields, prepare, reads};
use aye_proto::Size;
use aye_screen::{Margin, ReportState, Screen};
use split::{Piece, Splitter};

const SIZE: Size = Size { columns: 12, rows: 4 };
const REPORT: &str = "\x1b]7501;state=blocked:id=a/b:kind=auth:msg=5qSc6Ki8\x1b\\";

fn seeds() -> impl Iterator<Item = String> {
    let output = fields("pilot/tests/casts", "/2").into_iter().enumerate();
    let chosen =
        output.filter(|(index, text)| text.len() < 400 && (text.contains("7501") || index % 20 == 0));
    chosen.map(|(_, text)| text).chain([REPORT.into()])
}

/// Each sequence with its place, and all the bytes that came out.
fn pieces<'a>(reads: impl IntoIterator<Item = &'a [u8]>) -> (Vec<(usize, usize)>, Vec<u8>) {
    let (mut splitter, mut sequences, mut all) = (Splitter::default(), Vec::new(), Vec::new());
    for read in reads {
        splitter.feed(read, |piece| match piece {
            Piece::Text(text) => all.extend(text),
            Piece::Sequence(sequence) => {
                sequences.push((all.len(), sequence.len()));
                all.extend(sequence);
            }
        });
    }
    (sequences, [&all, splitter.unfinished()].concat())
}

fn check(output: &[u8]) {
    let whole = pieces([output]);
    assert_eq!(whole.1, output);
    assert_eq!(pieces(reads(output)), whole);

    let (mut whole, mut split) = (Screen::new(SIZE), Screen::new(SIZE));
    whole.feed(output);
    reads(output).for_each(|read| split.feed(read));
    assert_eq!(split.take_reports(), whole.take_reports());
    assert_eq!(split.take_replies(), whole.take_replies());
    assert_eq!((split.page(), split.undo()), (whole.page(), whole.undo()));

    let mut margin = Margin::new(Size { columns: 7, rows: 6 }, 1, Some(&split));
    margin.feed(output);
    margin.remove();

    // No earlier output can swallow a report.
    whole.feed(REPORT.as_bytes());
    let report = whole.take_reports().pop().unwrap();
    assert_eq!(
        (report.state, &*report.id, &*report.kind, &*report.message),
        (ReportState::Blocked, "a/b", "auth", "検証")
    );
}

libfuzzer_sys::fuzz_target!(
    init: prepare(seeds(), &["screen/src/report.rs"], &["\x1b[", "\x1b[?", "\x1b]7501;", "\x1b\\", "検", "\u{301}"]),
    |output: &[u8]| check(output)
);
