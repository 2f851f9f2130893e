//! Reads the output of a headless call: what to show, and whether the call did its work.
//!
//! A call is judged by its events, since a CLI can fail and exit with status 0.

use aye_proto::ErrorKind;
use aye_proto::text::{beginning, ending, one_line, printable};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::meter::{Meter, Reading};
use crate::profile::{EventMeaning, Profile, Source};
use crate::verdict::Fault;

const MAX_SAID: usize = 8000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// Whole lines, fit for a terminal.
    Text(String),
    Meter(Reading),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub said: String,
    pub failure: Option<(ErrorKind, String)>,
    pub resets_at: Option<i64>,
}

pub struct Stream<'a> {
    profile: &'a Profile,
    meter: Meter,
    said: String,
    /// The last message is whole, so a delta begins another.
    is_whole: bool,
    unfinished_line: String,
    /// The last word on how the call went.
    verdict: Option<Result<(), String>>,
    resets_at: Option<i64>,
    tools: usize,
    denials: usize,
}

impl<'a> Stream<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            meter: Meter::default(),
            said: String::new(),
            is_whole: true,
            unfinished_line: String::new(),
            verdict: None,
            resets_at: None,
            tools: 0,
            denials: 0,
        }
    }

    fn rules(&self) -> &'a [crate::profile::EventRule] {
        self.profile.headless.as_ref().map_or(&[], |headless| &headless.events)
    }

    /// Takes one line of stdout.
    pub fn line(&mut self, line: &str) -> Vec<News> {
        let event = serde_json::from_str::<Value>(line)
            .ok()
            .filter(|event| event.is_object() && !self.rules().is_empty());
        let Some(event) = event else {
            let means = if self.rules().is_empty() { EventMeaning::Delta } else { EventMeaning::Note };
            return self.take(means, format!("{line}\n")).into_iter().collect();
        };
        let mut news: Vec<News> =
            self.meter.read(Source::Stream, &event, self.profile).into_iter().map(News::Meter).collect();
        for rule in self.rules().iter().filter(|rule| rule.when.holds(&event)) {
            let list = rule.each.as_ref().map(|pointer| {
                event.pointer(pointer).and_then(Value::as_array).map_or(&[][..], Vec::as_slice)
            });
            for item in list.unwrap_or(std::slice::from_ref(&event)) {
                let values = rule
                    .at
                    .iter()
                    .filter_map(|pointer| item.pointer(pointer))
                    .filter(|value| !value.is_null());
                let parts: Vec<String> = values
                    .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                    .collect();
                if !parts.is_empty() || matches!(rule.means, EventMeaning::Done | EventMeaning::Failed) {
                    news.extend(self.take(rule.means, parts.join(" ")));
                }
            }
        }
        news
    }

    fn take(&mut self, means: EventMeaning, text: String) -> Option<News> {
        let mut shown = std::mem::take(&mut self.unfinished_line);
        if means != EventMeaning::Delta && !shown.is_empty() {
            shown.push('\n');
        }
        match means {
            EventMeaning::Delta => {
                self.said =
                    ending(&format!("{}{text}", if self.is_whole { "" } else { &self.said }), MAX_SAID);
                shown += &text;
                self.unfinished_line = shown.split_off(shown.rfind('\n').map_or(0, |at| at + 1));
            }
            EventMeaning::Say if text.trim().is_empty() => {}
            EventMeaning::Say => {
                (self.said, shown) = (ending(&text, MAX_SAID), shown + text.trim_end() + "\n")
            }
            EventMeaning::Tool => shown += &format!("  ▸ {}\n", beginning(&one_line(&text), 200)),
            EventMeaning::Note if text.trim().is_empty() => {}
            EventMeaning::Note | EventMeaning::Denied => {
                shown += &format!("  · {}\n", beginning(&one_line(&text), 300))
            }
            EventMeaning::Done => self.verdict = Some(Ok(())),
            EventMeaning::Failed => self.verdict = Some(Err(text)),
            EventMeaning::Reset => self.resets_at = text.parse().ok(),
        }
        self.tools += usize::from(means == EventMeaning::Tool);
        self.denials += usize::from(means == EventMeaning::Denied);
        self.is_whole = means != EventMeaning::Delta;
        (!shown.is_empty()).then(|| News::Text(printable(&shown)))
    }

    /// `status` is `None` for a call that was killed. `stderr` is the end of it.
    pub fn end(mut self, status: Option<i32>, stderr: &str) -> (Option<News>, Outcome) {
        let last = self.take(EventMeaning::Note, String::new());
        let promises_an_end = self.rules().iter().any(|rule| rule.means == EventMeaning::Done);
        let last_words = || {
            [stderr, &self.said]
                .into_iter()
                .find(|it| !it.trim().is_empty())
                .map(|it| ending(it.trim(), 1000))
                .unwrap_or_default()
        };
        let message = match (self.verdict.clone(), status) {
            (Some(Err(message)), _) if !message.trim().is_empty() => Some(message),
            (Some(Ok(())), Some(0)) if self.denials >= self.tools.max(1) => Some(format!(
                "{} was not permitted to run any of the tools that it called",
                self.profile.name
            )),
            (Some(Ok(())), Some(0)) => None,
            (None, Some(0)) if !promises_an_end => None,
            (_, None) => Some(format!("{} was killed. {stderr}", self.profile.name)),
            (_, Some(0)) => Some(format!("{} ended with its turn unfinished. {stderr}", self.profile.name)),
            // With events, the agent's own words are never taken for an error.
            (_, Some(status)) if promises_an_end => {
                Some(format!("{} exited with status {status}. {stderr}", self.profile.name))
            }
            (_, Some(status)) => {
                Some(format!("{} exited with status {status}. {}", self.profile.name, last_words()))
            }
        };
        let failure = message
            .map(|message| Fault::of(&printable(&message), self.profile))
            .map(|fault| (fault.kind, fault.message));
        (last, Outcome { said: printable(&self.said), failure, resets_at: self.resets_at })
    }
}
