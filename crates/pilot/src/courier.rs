//! Delivers one prompt: waits for an empty input box, pastes, presses Enter, and sees the text leave.
//!
//! Once Enter has been pressed the text is never typed again, so no prompt arrives twice.

use std::time::{Duration, Instant};

use aye_proto::State;

use crate::clock::{Clock, millis, seconds};
use crate::profile::{DialogKind, Meaning, Prompt};
use crate::scene::Scene;
use crate::typing::keystrokes;

/// How long a paste may take to show before Enter is pressed regardless.
const ECHO: Duration = seconds(3);
/// The waits before Enter is pressed again, and then before giving up.
const REPEAT_ENTER: [Duration; 4] = [millis(700), millis(1500), seconds(3), seconds(5)];

#[derive(Debug, PartialEq)]
pub enum Step {
    Wait,
    Keys(String),
    Delivered,
    Failed(&'static str),
}

enum Stage {
    Waiting,
    /// `disturbed`: something else came up in place of the box, and may have taken the paste.
    Pasted {
        at: Instant,
        disturbed: bool,
    },
    Submitted {
        at: Instant,
        presses: usize,
        turns_before: u64,
    },
}

pub struct Courier {
    pub prompt: String,
    stage: Stage,
    /// The text in the box, and since when it has stood so.
    draft: (String, Instant),
    showed: bool,
    /// How often the prompt's end stood on screen before the paste.
    copies_before: usize,
}

impl Courier {
    pub fn new(prompt: String, now: Instant) -> Self {
        Self { prompt, stage: Stage::Waiting, draft: (String::new(), now), showed: false, copies_before: 0 }
    }

    /// Its text is in the box, so a person's keys would mix with it.
    pub fn has_the_keyboard(&self) -> bool {
        !matches!(self.stage, Stage::Waiting)
    }

    pub fn may_have_arrived(&self) -> bool {
        matches!(self.stage, Stage::Submitted { .. })
    }

    pub fn step(&mut self, scene: &Scene<'_>, rules: &Prompt, clock: &mut Clock) -> Step {
        let seen = scene.seen;
        let draft = seen.reading.draft();
        if let Some(text) = draft.filter(|text| *text != self.draft.0) {
            self.draft = (text.to_owned(), clock.now);
        }
        self.showed |= self.has_the_keyboard() && !self.draft.0.is_empty();
        let in_dialog =
            seen.reading.menu.is_some() || matches!(seen.verdict.state, State::Dialog | State::NeedsInput);

        // So a draft that is taller than the window shows, and a prompt that was sent before it was drawn.
        let is_echoed = self.has_the_keyboard() && copies(&self.prompt, scene) > self.copies_before;
        let has_its_box = draft.is_some() || is_echoed;

        match &mut self.stage {
            Stage::Waiting => {
                let ready = seen.verdict.state.is_at_rest()
                    && draft == Some("")
                    && clock.elapsed(seen.state_since, rules.settle)
                    && !scene.person.is_typing(seen.state_since, clock)
                    && scene.is_current();
                if !ready {
                    return Step::Wait;
                }
                (self.stage, self.showed) = (Stage::Pasted { at: clock.now, disturbed: false }, false);
                self.copies_before = copies(&self.prompt, scene);
                Step::Keys(keystrokes(&self.prompt, rules, seen.screen.takes_pastes()))
            }
            Stage::Pasted { disturbed, .. } if in_dialog || !has_its_box => {
                *disturbed = true;
                Step::Wait
            }
            Stage::Pasted { disturbed: true, .. } if draft == Some("") => {
                if !clock.elapsed(seen.changed, ECHO) {
                    return Step::Wait;
                }
                self.stage = Stage::Waiting;
                self.step(scene, rules, clock)
            }
            Stage::Pasted { at, .. } => {
                let wait = if self.showed { rules.enter_gap } else { ECHO };
                if !scene.has_had(wait, self.draft.1.max(*at), clock) || !scene.is_current() {
                    return Step::Wait;
                }
                self.stage =
                    Stage::Submitted { at: clock.now, presses: 1, turns_before: seen.signals.turns_begun };
                Step::Keys("\r".into())
            }
            Stage::Submitted { at, presses, turns_before } => {
                let asks_to_go_on =
                    seen.verdict.answer.as_ref().is_some_and(|it| it.kind == DialogKind::Permission);
                let left_the_box = draft == Some("") && (self.showed || is_echoed);
                let at_work = seen.reading.sign(Meaning::Busy).is_some() && draft.is_none_or(str::is_empty);
                if seen.signals.turns_begun > *turns_before || left_the_box || at_work || asks_to_go_on {
                    return Step::Delivered;
                }
                if in_dialog
                    || draft.is_none()
                    || !scene.has_had(REPEAT_ENTER[*presses - 1], *at, clock)
                    || !scene.is_current()
                {
                    return Step::Wait;
                }
                if *presses == REPEAT_ENTER.len() {
                    return Step::Failed(if self.showed {
                        "it stays in the input box"
                    } else {
                        "the CLI ignored it"
                    });
                }
                (*at, *presses) = (clock.now, *presses + 1);
                // On an empty box, Enter can accept a suggestion.
                if draft.is_some_and(|text| !text.is_empty()) {
                    Step::Keys("\r".into())
                } else {
                    self.step(scene, rules, clock)
                }
            }
        }
    }
}

/// How often the end of `prompt` stands on screen, however it is wrapped.
fn copies(prompt: &str, scene: &Scene<'_>) -> usize {
    let mut end: Vec<char> = prompt.chars().rev().filter(|c| c.is_alphanumeric()).take(40).collect();
    end.reverse();
    let shown = scene.seen.page.text().replace(|c: char| !c.is_alphanumeric(), "");
    // A word or two can be on any screen.
    if end.len() < 10 { 0 } else { shown.matches(&String::from_iter(end)).count() }
}
