//! `ay explain --message`, on real messages and on the wordings around them.

use aye_pilot::Fault;
use aye_pilot::profile::Library;
use aye_proto::ErrorKind;
use aye_testkit::Lab;
use serde_json::{Value, json};

use crate::AY;

fn explain(lab: &Lab, cli: &str, text: &str, now: &str) -> Value {
    lab.json(&["explain", "--cli", cli, "--message", text, "--now", now])
}

fn assert_each_reads_as_labelled(lines: &str) {
    let lab = Lab::new(AY);
    for line in lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let [cli, text, now] = ["cli", "text", "now"].map(|field| line[field].as_str().unwrap());
        let label = json!({"kind": line["kind"], "resets_at": line["resets_at"]});
        assert_eq!(explain(&lab, cli, text, now), label, "{text}");
    }
}

#[test]
fn real_messages_read_as_labelled() {
    assert_each_reads_as_labelled(include_str!("../fixtures/limit-messages.jsonl"));
}

#[test]
fn more_real_messages_read_as_labelled() {
    assert_each_reads_as_labelled(include_str!("../fixtures/more-limit-messages.jsonl"));
}

#[test]
fn only_a_refusal_has_a_kind() {
    use ErrorKind::{Auth, Credits, Limit, Other, Overloaded};
    let profile = Library::default().load("claude").unwrap();
    for (text, kind) in [
        ("I'll retry when the server says rate limit exceeded.", Other),
        ("⏺ Added a backoff for 429 Too Many Requests", Other),
        ("The handler returns 503 Service Unavailable when the pool is overloaded", Other),
        ("It prints `5-hour limit reached` and exits", Other),
        ("⚠ Heads up, you have less than 25% of your weekly limit left.", Other),
        ("You've reached 90% of your weekly limit · resets 3pm", Other),
        ("You're now using extra usage · Your session limit resets 3pm", Other),
        ("5h limit: [████░░] 40% left (resets 14:32)", Other),
        ("Context left until auto-compact: 8%", Other),
        ("This adds a backoff when the rate limit is reached.", Other),
        ("The previous agent hit the usage limit, so it stopped halfway.", Other),
        ("Your limit will reset at 3pm", Other),
        ("Read 429 lines", Other),
        ("You've used 100% of your weekly limit", Limit),
        ("API rate limit: retry in 20s", Limit),
        ("Disk quota exceeded", Other),
        ("You've hit your usage li\nmit.", Limit),
        ("│ Usage limit │\n│ reached │", Limit),
        ("Spending cap reached · resets 11pm", Limit),
        ("You've hit your usage limit. Try again later.\n100% context left", Limit),
        // The names that Claude Code's hooks give.
        ("rate_limit", Limit),
        ("billing_error", Credits),
        ("authentication_failed", Auth),
        ("server_error", Overloaded),
    ] {
        assert_eq!(Fault::of(text, &profile).kind, kind, "{text}");
    }
}

#[test]
fn the_time_may_have_only_an_offset_and_the_text_may_begin_with_a_dash() {
    let (lab, text) = (Lab::new(AY), "-- limit reached, resets 3pm");
    assert_eq!(
        explain(&lab, "claude", text, "2026-05-01T10:00:00+02:00")["resets_at"],
        "2026-05-01T13:00:00Z"
    );
    assert_eq!(explain(&lab, "claude", text, "2026-05-01T10:00:00Z")["resets_at"], "2026-05-01T15:00:00Z");
    assert!(lab.ok(&["explain", "--cli", "claude", "--message", text]).starts_with("limit: it resets at"));
    lab.fails(2, &["explain", "--cli", "claude", "--message", text, "--now", "noon"]);
    lab.fails(2, &["explain", "--message", text]);
}
