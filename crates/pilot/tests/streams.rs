//! Headless calls of the real CLIs to a scripted model, replayed from `streams/`.
//!
//! The recordings leave out system prompts, lists of tools and events about the CLI's own set-up.

use std::path::Path;
use std::sync::LazyLock;

use aye_pilot::meter::{Meter, Reading, gauges};
use aye_pilot::profile::{Library, Profile, Source};
use aye_pilot::stream::{News, Outcome, Stream};
use aye_proto::ErrorKind;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const RECORDED: [&str; 8] = ["claude", "codex", "gemini", "qwen", "copilot", "opencode", "pi", "grok"];

fn profile(cli: &str) -> Profile {
    Library::default().load(cli).unwrap()
}

fn recording(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/streams");
    std::fs::read_to_string(folder.join(name).with_extension("jsonl")).unwrap()
}

#[derive(Debug, Default)]
struct Call {
    shown: String,
    cost: f64,
    tokens: u64,
    outcome: Outcome,
}

impl Call {
    fn play(profile: &Profile, stdout: &str, status: Option<i32>, stderr: &str) -> Self {
        let mut stream = Stream::new(profile);
        let news: Vec<News> = stdout.lines().flat_map(|line| stream.line(line)).collect();
        let (last, outcome) = stream.end(status, stderr);
        let mut call = Self { outcome, ..Self::default() };
        for news in news.into_iter().chain(last) {
            match news {
                News::Text(text) => call.shown += &text,
                News::Meter(Reading::Spent { cost, tokens }) => {
                    call.cost += cost.unwrap_or_default();
                    call.tokens = call.tokens.saturating_add(tokens.unwrap_or_default());
                }
                News::Meter(Reading::Usage { .. }) => {}
            }
        }
        call
    }

    fn recorded(cli: &str, case: &str, status: i32) -> Self {
        Self::play(&profile(cli), &recording(&format!("{cli}-{case}")), Some(status), "")
    }

    fn kind(&self) -> Option<ErrorKind> {
        self.outcome.failure.as_ref().map(|(kind, _)| *kind)
    }
}

#[test]
fn a_good_call_shows_its_tool_and_its_reply() {
    for (cli, tool) in [
        ("gemini", "run_shell_command touch made"),
        ("qwen", "run_shell_command touch made"),
        ("copilot", "bash touch made"),
        ("opencode", "bash touch made"),
        ("pi", "bash touch made"),
        ("grok", r#"bash {"command": "touch made"}"#),
    ] {
        let call = Call::recorded(cli, "ok", 0);
        assert_eq!(
            call.shown.replace("Using tools to help you...\n", ""),
            format!("  ▸ {tool}\nAll done.\n")
        );
        assert_eq!(call.outcome, Outcome { said: "All done.".into(), ..Outcome::default() }, "{cli}");
    }
    for cli in ["claude", "codex"] {
        let call = Call::recorded(cli, "ok", 0);
        assert!(call.kind().is_none() && call.shown.contains("  ▸ "), "{call:?}");
        assert!(call.shown.ends_with(&format!("\n{}\n", call.outcome.said)), "{call:?}");
    }
}

#[test]
fn spending_is_counted_once() {
    // Gemini also asks a model which model to use.
    for (cli, tokens, cost) in [
        ("claude", 2200, 0.012),
        ("codex", 2200, 0.0),
        ("gemini", 3300, 0.0),
        ("qwen", 2200, 0.0),
        ("copilot", 0, 0.0),
        ("opencode", 2200, 0.009),
        ("pi", 2200, 0.009),
        ("grok", 0, 0.0),
    ] {
        let (call, promised) = (Call::recorded(cli, "ok", 0), gauges(&profile(cli), &[Source::Stream]));
        assert!(call.tokens == tokens && (call.cost - cost).abs() < 1e-9, "{cli}: {call:?}");
        assert_eq!((promised.tokens, promised.cost), (tokens > 0, cost > 0.0), "{cli}");
    }
}

#[test]
fn glm_takes_neither_the_prices_nor_the_names_of_claude() {
    let glm = profile("glm");
    let call = Call::play(&glm, &recording("claude-ok"), Some(0), "");
    assert_eq!((call.tokens, call.cost), (2200, 0.0));
    let promised = gauges(&glm, &[Source::Hook, Source::Ledger, Source::Stream]);
    assert!(promised.tokens && !promised.cost && !promised.usage);
    assert!(glm.aliases.is_empty() && glm.headless.unwrap().cap.is_empty());
}

#[test]
fn a_failure_has_its_kind_whatever_the_exit_status() {
    for (case, kind, clis) in [
        ("auth", ErrorKind::Auth, &RECORDED[..]),
        ("limit", ErrorKind::Limit, &["claude", "codex", "gemini", "copilot", "pi", "grok"]),
        ("credits", ErrorKind::Credits, &["claude", "codex"]),
        ("context", ErrorKind::Context, &["claude", "codex"]),
        ("overloaded", ErrorKind::Overloaded, &["claude", "codex"]),
    ] {
        for (cli, status) in clis.iter().flat_map(|cli| [(cli, 0), (cli, 1)]) {
            let call = Call::recorded(cli, case, status);
            assert_eq!(call.kind(), Some(kind), "{cli}: {call:?}");
        }
    }
    assert!(Call::recorded("claude", "limit", 1).outcome.resets_at.is_some());
}

#[test]
fn a_call_that_stops_after_its_tool_has_failed() {
    for cli in RECORDED {
        let (profile, whole) = (profile(cli), recording(&format!("{cli}-ok")));
        let lines: Vec<&str> = whole.lines().collect();
        let mut parts =
            (1..lines.len()).map(|count| Call::play(&profile, &lines[..count].join("\n"), Some(0), ""));
        assert_eq!(
            parts.find(|call| call.shown.contains('▸')).unwrap().kind(),
            Some(ErrorKind::Other),
            "{cli}"
        );
        assert!(Call::play(&profile, &whole, None, "").kind().is_some(), "{cli}");
    }
}

#[test]
fn a_call_fails_if_none_of_its_tools_was_permitted() {
    let failure = Call::recorded("copilot", "denied", 0).outcome.failure.unwrap();
    assert!(failure.0 == ErrorKind::Other && failure.1.contains("not permitted"), "{failure:?}");
    let found_a_way = recording("copilot-denied") + &recording("copilot-ok");
    assert_eq!(Call::play(&profile("copilot"), &found_a_way, Some(0), "").kind(), None);
}

#[test]
fn a_retry_that_succeeds_is_no_failure() {
    let retried = recording("pi-limit") + &recording("pi-ok");
    assert_eq!(Call::play(&profile("pi"), &retried, Some(0), "").kind(), None);
}

/// These events follow published descriptions, and are no recording.
#[test]
fn agy_is_judged_by_its_result() {
    let step = |step: Value| json!({"event": "step_update", "step_update": step});
    let tool = |state| {
        let info = json!({"parameters": {"CommandLine": "ls"}});
        step(json!({"step_type": "tool", "state": state, "tool_name": "run_command", "tool_info": info}))
    };
    let text = |text| step(json!({"step_type": "agent_response", "text_delta": text}));
    let play = |result: Value| {
        let result = json!({"event": "result", "result": result});
        let events = [tool("ACTIVE"), tool("DONE"), text("All "), text("done."), result];
        Call::play(&profile("agy"), &events.map(|event| event.to_string()).join("\n"), Some(0), "")
    };
    let call = play(json!({"status": "SUCCESS", "usage": {"input_tokens": 10, "output_tokens": 2}}));
    assert_eq!((&*call.shown, call.tokens, call.kind()), ("  ▸ run_command ls\nAll done.\n", 12, None));
    assert_eq!(
        play(json!({"status": "ERROR", "error": "RESOURCE_EXHAUSTED"})).kind(),
        Some(ErrorKind::Limit)
    );
    assert_eq!(play(json!({"status": "CANCELED"})).kind(), Some(ErrorKind::Other));
}

#[test]
fn plain_text_is_judged_by_the_exit_status() {
    let auggie = profile("auggie");
    let call = Call::play(&auggie, "Error: 429\n{}", Some(0), "");
    assert_eq!((&*call.shown, call.kind()), ("Error: 429\n{}\n", None));
    assert_eq!(Call::play(&auggie, "", Some(1), "No auth provided").kind(), Some(ErrorKind::Auth));
}

#[test]
fn running_totals_count_by_their_growth() {
    let claude = profile("claude");
    let costs = |starts_midway, totals: &[(&str, f64)]| {
        let mut meter = Meter::default();
        meter.starts_midway = starts_midway;
        let told =
            totals.iter().map(|(id, total)| json!({"session_id": id, "cost": {"total_cost_usd": total}}));
        told.flat_map(|told| meter.read(Source::Hook, &told, &claude)).collect::<Vec<_>>()
    };
    let spent = |cost| Reading::Spent { cost: Some(cost), tokens: None };
    let totals = [("a", 1.0), ("a", 1.0), ("a", 1.5), ("b", 2.0), ("b", -1.0)];
    assert_eq!(costs(false, &totals), [1.0, 0.5, 2.0].map(spent));
    assert_eq!(costs(true, &totals), [0.5, 2.0].map(spent));
}

/// Each profile, with the events that it was seen to get.
static SAMPLES: LazyLock<Vec<(Profile, Vec<Value>)>> = LazyLock::new(|| {
    let sample = |cli: &str, source: &str| {
        let lines = recording(&format!("{source}-ok")) + &recording(&format!("{source}-auth"));
        (profile(cli), lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    };
    RECORDED.iter().map(|cli| sample(cli, cli)).chain([sample("auggie", "grok")]).collect()
});

/// Puts `junk` in the place of the values for which the low bits of `choice` are 0. Short words become
/// junk less often, since they say what an event is.
fn spoil(value: &mut Value, junk: &Value, choice: &mut u64) {
    *choice = choice.rotate_right(3);
    let is_prose = value.as_str().is_some_and(|text| text.contains(' '));
    match value {
        _ if choice.trailing_zeros() >= if is_prose { 1 } else { 4 } => *value = junk.clone(),
        Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, junk, choice)),
        Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, junk, choice)),
        _ => {}
    }
}

const NOISE: &str = "[\\x00-\\xa0検🙂]{0,40}";

fn junk() -> impl Strategy<Value = Value> {
    prop_oneof![
        4 => NOISE.prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => Just(json!([null, {"text": "\x1b[2J\u{9b}"}])),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_output_panics_or_passes_a_control_character(
        cli: Index,
        lines in prop::collection::vec((any::<Index>(), junk(), any::<u64>(), NOISE), 0..20),
        status in prop::option::of(0..2),
        stderr in NOISE,
    ) {
        let (profile, events) = cli.get(&SAMPLES);
        let mut stdout = String::new();
        for (event, junk, mut choice, noise) in lines {
            let mut event = event.get(events).clone();
            spoil(&mut event, &junk, &mut choice);
            stdout += &format!("{event}\n{noise}\n");
        }
        let Call { shown, outcome, .. } = Call::play(profile, &stdout, status, &stderr);
        prop_assert!(shown.is_empty() || shown.ends_with('\n'));
        let all = shown + &outcome.said + &outcome.failure.map(|(_, message)| message).unwrap_or_default();
        prop_assert!(!all.contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')), "{all:?}");
    }
}
