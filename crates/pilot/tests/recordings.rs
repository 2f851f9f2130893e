//! Every mark in every recording of a real CLI reads as its label says.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use aye_pilot::profile::Library;
use aye_pilot::replay::{Explanation, Replay};
use proptest::prelude::*;
use proptest::test_runner::TestRng;

type Event = (f64, String, String);

/// The label's state, pick and error, as `Explanation` would give them.
fn expected(label: &str) -> String {
    match label.splitn(3, ':').collect::<Vec<_>>()[..] {
        ["dialog", _, pick] => format!("dialog {pick} -"),
        ["question"] => "needs_input - -".into(),
        ["limit"] => "limited - limit".into(),
        ["error", kind] => format!("failed - {kind}"),
        _ => format!("{label} - -"),
    }
}

fn actual(got: &Explanation) -> String {
    let error = got.error.map_or("-".into(), |kind| kind.to_string());
    format!("{} {} {error}", got.state, got.pick.as_deref().unwrap_or("-"))
}

/// Plays each recording with its output passed through `feed`, and lists the marks that read wrong.
fn check(mut feed: impl FnMut(&mut Replay, &str)) {
    let (mut marks, mut wrong) = (0, Vec::new());
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/casts")).unwrap() {
        let path = entry.unwrap().path();
        let Some(name) = path.file_name().unwrap().to_str().unwrap().strip_suffix(".cast") else { continue };
        let profile = Rc::new(Library::default().load(name.split('-').next().unwrap()).unwrap());
        let text = std::fs::read_to_string(&path).unwrap();
        let mut lines = text.lines();
        let mut replay = Replay::new(profile, lines.next().unwrap(), Instant::now()).unwrap();
        for line in lines {
            let (at, code, data): Event = serde_json::from_str(line).unwrap();
            if code == "o" {
                replay.advance(Duration::from_secs_f64(at));
                feed(&mut replay, &data);
            } else if let Some(got) = replay.line(line).unwrap() {
                marks += 1;
                if actual(&got) != expected(&data) {
                    wrong.push(format!("{name} at {at}: {data}, but {} ({})", actual(&got), got.why));
                }
            }
        }
    }
    assert!(marks > 150, "only {marks} marks were found");
    assert!(wrong.is_empty(), "{} of {marks} marks read wrong:\n{}", wrong.len(), wrong.join("\n"));
}

/// Makes the terminal ignore the OSCs with these codes.
fn without(codes: &[&str], output: &str) -> String {
    codes.iter().fold(output.to_owned(), |output, code| output.replace(&format!("\x1b]{code};"), "\x1b]999;"))
}

#[test]
fn every_mark_reads_right() {
    check(|replay, output| replay.output(output.as_bytes()));
}

#[test]
fn every_mark_reads_right_with_the_bytes_split_at_random() {
    let mut random = TestRng::deterministic_rng(Default::default());
    check(|replay, output| {
        let mut rest = output.as_bytes();
        while let Some(read) =
            rest.split_off(..rest.len().min(random.random_range(1..40))).filter(|it| !it.is_empty())
        {
            replay.output(read);
            // A slow link makes Aye read half-drawn frames, which must leave no trace.
            if random.random_ratio(1, 200) {
                replay.explain(0.0);
            }
        }
    });
}

#[test]
fn every_mark_reads_right_with_no_status_reports() {
    check(|replay, output| replay.output(without(&["7501"], output).as_bytes()));
}

#[test]
fn every_mark_reads_right_with_no_status_reports_and_no_title() {
    check(|replay, output| replay.output(without(&["7501", "0", "2"], output).as_bytes()));
}
