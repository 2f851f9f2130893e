//! What the CLI itself has said: its status reports and its hooks.

use std::time::Instant;

use aye_screen::{Report, ReportState};
use serde_json::Value;

use crate::profile::{HookMeaning, Profile, matches};

const MAX_TASKS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub enum Hooked {
    Working,
    Stopped,
    /// The CLI's name for the error, and its text.
    Failed {
        name: String,
        message: String,
    },
}

#[derive(Default)]
pub struct Signals {
    /// The latest report about the whole session.
    pub session: Option<Report>,
    /// Reports with an id: background tasks and start-up dialogs.
    tasks: Vec<Report>,
    pub hook: Option<(Hooked, Instant)>,
    /// Rises whenever a turn begins, so that one too quick to see on screen is still counted.
    pub turns_begun: u64,
    /// It has sent a report, or a hook of a set that includes one for prompts.
    pub announces_turns: bool,
    pub has_heard_a_hook: bool,
    /// It has said that the latest turn ended well. A later `idle` or `clear` does not take that back.
    pub turn_finished: bool,
    /// A hook has announced a turn, and the last report is from before it.
    pub report_lags: bool,
    /// The last turn's final message.
    pub reply: Option<String>,
}

impl Signals {
    pub fn report(&mut self, report: Report, profile: &Profile) {
        let beneath =
            |task: &Report| task.id.strip_prefix(&report.id).is_some_and(|rest| rest.starts_with('/'));
        match (report.state, report.id.is_empty()) {
            (ReportState::Clear, true) => (self.session, self.tasks) = (None, Vec::new()),
            (ReportState::Clear, false) => self.tasks.retain(|task| task.id != report.id && !beneath(task)),
            (_, true) => {
                let in_turn = |report: &Report| match report.state {
                    ReportState::Working => !matches(&profile.reports.background, &report.message),
                    state => {
                        state == ReportState::Blocked && report.kind != "auth" && !report.kind.is_empty()
                    }
                };
                if report.state == ReportState::Working
                    && in_turn(&report)
                    && !self.session.as_ref().is_some_and(in_turn)
                {
                    self.begin_turn();
                }
                self.announces_turns = true;
                self.report_lags &= report.state != ReportState::Working;
                self.turn_finished |= report.state == ReportState::Done
                    || report.state == ReportState::Working && !in_turn(&report);
                self.session = Some(report);
            }
            (state, false) => {
                self.tasks.retain(|task| task.id != report.id);
                if matches!(state, ReportState::Working | ReportState::Blocked)
                    && self.tasks.len() < MAX_TASKS
                {
                    self.tasks.push(report);
                }
            }
        }
    }

    /// Returns the conversation's id, if the hook names it.
    pub fn hook(&mut self, told: &Value, profile: &Profile, now: Instant) -> Option<String> {
        let rules = &profile.hooks;
        let field = |pointer: &str| told.pointer(pointer).and_then(Value::as_str);
        let optional = |pointer: &Option<String>| pointer.as_deref().and_then(field).map(str::to_owned);
        if rules
            .ignore
            .iter()
            .any(|(pointer, pattern)| field(pointer).is_some_and(|text| pattern.is_match(text)))
        {
            return None;
        }
        self.has_heard_a_hook = true;
        self.announces_turns |= rules.events.values().any(|meaning| *meaning == HookMeaning::Prompt);
        match field(&rules.event).and_then(|event| rules.events.get(event)) {
            Some(HookMeaning::Prompt) => {
                self.begin_turn();
                self.report_lags = !self.session_is(ReportState::Working);
                self.hook = Some((Hooked::Working, now));
            }
            Some(HookMeaning::Stop) => {
                (self.reply, self.turn_finished) = (optional(&rules.reply), true);
                self.hook = Some((Hooked::Stopped, now));
            }
            Some(HookMeaning::Failure) => {
                let [name, message] = [&rules.error, &rules.reply].map(|it| optional(it).unwrap_or_default());
                self.hook = Some((Hooked::Failed { name, message }, now));
            }
            Some(HookMeaning::Session) => {
                self.hook.take_if(|(hooked, _)| matches!(hooked, Hooked::Failed { .. }));
            }
            None => {}
        }
        optional(&rules.id)
    }

    fn begin_turn(&mut self) {
        self.turns_begun += 1;
        self.forget_last_turn();
    }

    pub fn forget_last_turn(&mut self) {
        (self.reply, self.turn_finished) = (None, false);
        self.hook.take_if(|(hooked, _)| *hooked != Hooked::Working);
    }

    pub fn session_is(&self, state: ReportState) -> bool {
        self.session.as_ref().is_some_and(|report| report.state == state)
    }

    pub fn blocked(&self) -> Option<&Report> {
        self.session.iter().chain(&self.tasks).find(|report| report.state == ReportState::Blocked)
    }

    pub fn has_running_task(&self) -> bool {
        self.tasks.iter().any(|task| task.state == ReportState::Working)
    }
}
