//! `ay report`, on journals that the tests write.

use std::time::Duration;

use aye_proto::guard::{Decider, Decision};
use aye_proto::plan::{Goal, Metric, Plan};
use aye_proto::run::{Changes, EndedBy, Entry, Fate, Line, Verdict, Wait, Work};
use aye_proto::{Ending, Event, Record, Stamped, State};
use aye_store::{AgentFolder, Home, Journal, RunLog};
use aye_testkit::Lab;
use jiff::Timestamp;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::AY;

const HOSTILE: &str = "</pre><script>alert(1)</script><img src=x> \x1b]0;title\x07\x1b[2J";

/// A loop whose holder is this test.
struct Night {
    record: Record,
    place: aye_store::Entry,
    folder: AgentFolder,
    log: RunLog,
    at: Timestamp,
    active: Duration,
}

impl Night {
    /// `day` is of June.
    fn begin(lab: &Lab, name: &str, day: u8, folder: &str, goal: Option<Goal>) -> Self {
        let at: Timestamp = format!("2026-06-{day:02}T22:00Z").parse().unwrap();
        let record = json!({
            "version": 1, "id": format!("night0{day:02}"), "name": name, "cli": "claude", "holder_pid": std::process::id(),
            "cwd": lab.path(folder), "state": "busy", "state_since": at, "why": "it is at work", "started_at": at,
            "has_turns": true, "read_only": false, "protection": "", "confined": false, "queued": 0,
        });
        let (record, home): (Record, _) =
            (serde_json::from_value(record).unwrap(), Home::at(lab.path("home/.aye")));
        let (folder, place) =
            (home.agent_folder(&record.id), aye_store::Entry::create(&home, &record).unwrap());
        let log = RunLog::open(&folder).unwrap();
        let mut night = Self { record, place, folder, log, at, active: Duration::ZERO };
        let metric = goal.map(|goal| Metric { command: "./score".into(), goal });
        night.note(Entry::Planned {
            plan: Plan { task: "make it fast".into(), metric, ..Plan::default() }.into(),
        });
        goal.inspect(|_| night.note(Entry::Baseline { metric: 100.0 }));
        night
    }

    fn note(&mut self, entry: Entry) {
        self.log.append(&Line { version: Line::VERSION, at: self.at, active: self.active, entry }).unwrap();
    }

    fn begin_round(&mut self, round: u32) {
        self.note(Entry::Began { round, agent: "claude".into() });
        let work = Duration::from_secs(90);
        (self.at, self.active) = (self.at + work, self.active + work);
    }

    fn end_round(&mut self, round: u32, fate: Option<Fate>, metric: Option<f64>, said: &str) {
        self.note(Entry::Worked { round, work: Work { ended_by: EndedBy::Report, said: said.into() } });
        let kept_as =
            fate.map(|fate| if fate == Fate::Kept { "c0ffee".into() } else { format!("refs/aye/r/{round}") });
        self.note(Entry::Ended { round, verdict: Verdict { fate, metric, kept_as, ..Verdict::default() } });
        self.note(Entry::Spent { round, cost: Some(0.25), tokens: Some(1000) });
        self.note(Entry::Changed { round, changes: Changes { files: 1, added: 12, removed: 3 } });
    }

    fn round(&mut self, round: u32, fate: Option<Fate>, metric: Option<f64>, said: &str) {
        self.begin_round(round);
        self.end_round(round, fate, metric, said);
    }

    fn decide(&self, act: &str, allowed: bool, by: Decider) {
        let decision = Decision { act: act.into(), allowed, by, reason: "it is risky".into() };
        let entry = Stamped::new(self.at, self.record.id.clone(), None, Event::Decided(decision));
        Journal::audit(&self.folder).append(&serde_json::to_string(&entry).unwrap()).unwrap();
    }

    fn finish(mut self, status: i32, reason: &str, complete: bool) {
        self.note(Entry::Finished { ending: Ending::because(status, reason), complete });
        self.place
            .update(&Record { state: State::Exited, exit_status: Some(status), ..self.record })
            .unwrap();
        self.place.retire();
    }
}

fn eventful_night(lab: &Lab, said: &str) {
    let mut night = Night::begin(lab, "tune", 1, "project", Some(Goal::Min));
    night.round(1, Some(Fate::Kept), Some(80.0), said);
    night.begin_round(2);
    let since = night.at;
    night.at += Duration::from_secs(7200);
    night.note(Entry::Waited { since, reason: Wait::Limit });
    night.note(Entry::Switched { agent: "codex".into(), why: format!("claude is limited {said}") });
    night.end_round(2, Some(Fate::Worse), Some(95.5), said);
    night.round(3, Some(Fate::Broken), None, said);
    night.decide("ls", true, Decider::Guard);
    night.decide(&format!("git push {said}"), false, Decider::Nobody);
    night.finish(0, &format!("the rounds are used up{said} (3 rounds in 2h)"), true);
}

#[test]
fn the_outcome_comes_first_and_then_everything_that_happened() {
    let lab = Lab::new(AY);
    eventful_night(&lab, "");
    let text = lab.ok(&["report"]);
    assert!(text.starts_with("Done: the rounds are used up\n"), "{text}");
    let words = aye_proto::text::one_line(&text);
    for part in [
        "100 → 80 (-20.0%)",
        "2 22:01 1m 30s claude → codex worse +12 -3 $0.25 1000 95.5",
        "refs/aye/r/2 worse refs/aye/r/3 broken",
        "2h 00m waiting for a limit to reset",
        "to codex: claude is limited",
        "unanswered git push",
    ] {
        assert!(words.contains(part), "{part}\n{text}");
    }
    let report = lab.json(&["report", "tune"]);
    assert_eq!(
        (&report["outcome"], &report["cost"], &report["can_resume"]),
        (&json!("done"), &json!(0.75), &json!(false))
    );
    assert_eq!(
        (&report["rounds"][0]["commit"], &report["rounds"][1]["ref"]),
        (&json!("c0ffee"), &json!("refs/aye/r/2"))
    );
    assert_eq!(
        (&report["rounds"][1]["best"], &report["waits"][0]["seconds"]),
        (&json!(80.0), &json!(7200.0))
    );
    assert_eq!(report["held"].as_array().unwrap().len(), 1);
}

#[test]
fn a_loop_that_has_not_finished_says_what_to_do_next() {
    let lab = Lab::new(AY);
    let mut night = Night::begin(&lab, "open", 1, "project", None);
    night.note(Entry::Finished { ending: Ending::because(1, "it failed"), complete: false });
    night.note(Entry::Planned { plan: Box::default() });
    night.begin_round(1);
    assert!(lab.ok(&["report"]).starts_with("Still running"));
    assert_eq!(lab.json(&["report"])["rounds"][0]["outcome"], "running");

    // A killed holder leaves a record that says it is busy, and that nobody has locked.
    std::fs::remove_file(lab.path("home/.aye/live/night001")).unwrap();
    lab.write("home/.aye/live/night001", &serde_json::to_string(&night.record).unwrap());
    let text = lab.ok(&["report"]);
    assert!(text.starts_with("Cut off by a crash") && text.contains("`ay resume night001`"), "{text}");
    assert_eq!(lab.json(&["report"])["rounds"][0]["outcome"], "unfinished");

    Night::begin(&lab, "stalled", 2, "project", None).finish(4, "it has stalled", false);
    assert!(lab.ok(&["report"]).starts_with("Stopped short: it has stalled\n`ay resume night002`"));
}

#[test]
fn the_default_is_the_latest_loop_of_this_folder_or_else_of_any() {
    let lab = Lab::new(AY);
    assert!(lab.fails(2, &["report"]).contains("no loop"));
    for (name, day, folder, latest) in
        [("a", 5, "tmp", "a"), ("b", 2, "project", "b"), ("c", 3, "project", "c"), ("d", 9, "tmp", "c")]
    {
        Night::begin(&lab, name, day, folder, None).finish(0, "", true);
        assert_eq!(lab.json(&["report"])["name"], latest);
    }
    lab.write("home/.aye/agents/night003/run.jsonl", "{\"version\": 2}\n");
    assert!(lab.fails(1, &["report"]).contains("version 2"));
    std::fs::remove_file(lab.path("home/.aye/agents/night003/run.jsonl")).unwrap();
    assert!(lab.fails(2, &["report", "night003"]).contains("not a loop"));
}

#[test]
fn ten_thousand_rounds_are_short_as_text_and_whole_as_json() {
    let mut lab = Lab::new(AY);
    let mut night = Night::begin(&lab, "long", 1, "project", Some(Goal::Max));
    for round in 1..=10_000 {
        let fate = if round == 77 { Fate::Kept } else { Fate::Worse };
        night.round(
            round,
            Some(fate),
            Some(if round == 77 { 123.0 } else { 99.0 }),
            "検証しました。検証しました。検証しました。",
        );
    }
    night.finish(0, "the rounds are used up", true);
    for width in [40, 100] {
        lab.set("COLUMNS", &width.to_string());
        let text = lab.ok(&["report"]);
        assert!(text.lines().count() < 45 && text.lines().all(|line| line.width() <= width), "{text}");
        assert!(text.lines().any(|line| line.trim_start().starts_with("77 ")), "{text}");
    }
    assert_eq!(lab.json(&["report"])["rounds"].as_array().unwrap().len(), 10_000);
}

#[test]
fn an_agent_s_text_stays_text() {
    let mut lab = Lab::new(AY);
    eventful_night(&lab, HOSTILE);
    lab.set("CLICOLOR_FORCE", "1");
    let text = lab.ok(&["report"]);
    assert!(text.contains("␛[2J") && !text.contains("\x1b[2J") && !text.contains('\x07'), "{text}");
    lab.ok(&["report", "--html", "night.html"]);
    let page = lab.read("project/night.html");
    assert!(page.contains("&lt;script&gt;") && page.contains("Round 2: 95.5, worse"));
    for never in ["<script", "<img", "\x1b", "://", "href", "url(", "NaN"] {
        assert!(!page.contains(never), "{never}");
    }
}

#[test]
fn a_page_replaces_only_an_earlier_report() {
    let lab = Lab::new(AY);
    let mut night = Night::begin(&lab, "plain", 1, "project", None);
    lab.ok(&["report", "--html", "night.html"]);
    night.round(1, None, None, "done");
    lab.ok(&["report", "--html", "night.html"]);
    let page = lab.read("project/night.html");
    assert!(page.contains("Time by round") && page.contains("Cost by round"));

    lab.write("project/index.html", "<!doctype html>\nmine");
    assert!(lab.fails(2, &["report", "--html", "index.html"]).contains("not a report"));
    assert_eq!(lab.read("project/index.html"), "<!doctype html>\nmine");
    lab.fails(1, &["report", "--html", "missing/night.html"]);
}
