//! Delivers one prompt: waits for an empty input box, pastes, presses Enter, and sees the text leave.
//!
//! Once Enter has been pressed the text is never typed again, so no prompt arrives twice.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use aye_proto::State;
use aye_proto::text::letters;

use crate::clock::{Clock, millis, seconds};
use crate::profile::{DialogKind, Meaning, Pattern, Prompt};
use crate::scene::Scene;
use crate::typing::{is_command, keystrokes};

/// How long a paste may take to show before Enter is pressed regardless.
const ECHO: Duration = seconds(3);
/// The waits before Enter is pressed again, and then before giving up.
const REPEAT_ENTER: [Duration; 4] = [millis(700), millis(1500), seconds(3), seconds(5)];
/// How long an attempt to empty the box gets, and how many may have no effect.
const CLEARING: Duration = millis(400);
const MAX_VAIN_CLEARINGS: usize = 4;
const MAX_RETYPED_ROWS: usize = 4;
static STAND_IN: LazyLock<Pattern> = LazyLock::new(|| r"(?i)\[\W*(paste|image|file)".to_owned().into());

#[derive(Debug, PartialEq)]
pub enum Step {
    Wait,
    Keys(String),
    /// The last Enter seems to have been dropped.
    EnterAgain,
    Delivered,
    Failed(&'static str),
}

/// What to do about text that is in the box already.
#[derive(Clone, Copy, PartialEq)]
pub enum OtherDraft {
    WaitFor,
    /// It is a person's, and must come back afterwards.
    SetAside,
    /// It is what the CLI kept or gave back of an earlier prompt of Aye's.
    Erase,
}

impl OtherDraft {
    fn makes_room(self, draft: &str, rules: &Prompt) -> bool {
        // A box that scrolls, or a stand-in such as `[Pasted 80 lines]`, hides text that Aye could not type back.
        let shows_it_all = || draft.lines().count() <= MAX_RETYPED_ROWS && !STAND_IN.is_match(draft);
        self == Self::Erase || self == Self::SetAside && (rules.stash.is_some() || shows_it_all())
    }
}

#[derive(Clone, Copy)]
enum Stage {
    Waiting,
    /// `vain` counts the attempts since the draft last changed.
    Clearing {
        at: Instant,
        vain: usize,
    },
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
    /// It may go into a running turn.
    pub steers: bool,
    /// The CLI has just ended a turn, and gets no time to settle if it said so itself.
    pub is_hurried: bool,
    /// A person's draft that made room, and whether the CLI itself will put it back.
    pub set_aside: Option<String>,
    pub is_stashed: bool,
    /// It was interrupted too late to be kept back, so the turn that it begins must be stopped.
    pub is_recalled: bool,
    stage: Stage,
    /// The text in the box, and since when it has stood so.
    draft: (String, Instant),
    showed: bool,
    /// How often the prompt's end stood on screen before the paste.
    copies_before: usize,
    into_a_turn: bool,
}

impl Courier {
    pub fn new(prompt: String, now: Instant) -> Self {
        Self {
            prompt,
            steers: false,
            is_hurried: false,
            set_aside: None,
            is_stashed: false,
            is_recalled: false,
            stage: Stage::Waiting,
            draft: (String::new(), now),
            showed: false,
            copies_before: 0,
            into_a_turn: false,
        }
    }

    /// It is at work in the box, so a person's keys would mix with its own.
    pub fn has_the_keyboard(&self) -> bool {
        !matches!(self.stage, Stage::Waiting)
    }

    pub fn has_pasted(&self) -> bool {
        matches!(self.stage, Stage::Pasted { .. } | Stage::Submitted { .. })
    }

    pub fn may_have_arrived(&self) -> bool {
        matches!(self.stage, Stage::Submitted { .. })
    }

    pub fn step(&mut self, scene: &Scene<'_>, other_draft: OtherDraft, clock: &mut Clock) -> Step {
        let draft = scene.seen.reading.draft();
        if let Some(text) = draft.filter(|text| *text != self.draft.0) {
            self.draft = (text.to_owned(), clock.now);
        }
        self.showed |= self.has_pasted() && !self.draft.0.is_empty();
        match self.stage {
            Stage::Waiting | Stage::Clearing { .. } => self.paste(scene, other_draft, clock),
            Stage::Pasted { at, disturbed } => self.submit(at, disturbed, scene, other_draft, clock),
            Stage::Submitted { at, presses, turns_before } => {
                self.confirm(at, presses, turns_before, scene, clock)
            }
        }
    }

    fn paste(&mut self, scene: &Scene<'_>, other_draft: OtherDraft, clock: &mut Clock) -> Step {
        let (seen, rules) = (scene.seen, &scene.seen.profile.prompt);
        let state = seen.verdict.state;
        let ready = (state.is_at_rest() || self.steers && state == State::Busy)
            && (self.is_hurried && seen.verdict.reported || clock.elapsed(seen.state_since, rules.settle))
            && (self.has_the_keyboard()
                || other_draft == OtherDraft::SetAside
                || !scene.person.is_typing(seen.state_since, clock))
            && scene.is_current();
        match seen.reading.draft().filter(|_| ready) {
            None => Step::Wait,
            Some("") => {
                (self.stage, self.showed) = (Stage::Pasted { at: clock.now, disturbed: false }, false);
                (self.copies_before, self.into_a_turn) = (copies(&self.prompt, scene), state == State::Busy);
                Step::Keys(keystrokes(&self.prompt, rules, seen.screen.takes_pastes()))
            }
            Some(draft) if self.has_the_keyboard() || other_draft.makes_room(draft, rules) => {
                self.clear(draft, other_draft, scene, clock)
            }
            Some(_) => Step::Wait,
        }
    }

    fn clear(&mut self, draft: &str, other_draft: OtherDraft, scene: &Scene<'_>, clock: &mut Clock) -> Step {
        let vain = match self.stage {
            Stage::Clearing { at, .. } if !scene.has_had(CLEARING, at, clock) => return Step::Wait,
            Stage::Clearing { at, vain } if self.draft.1 <= at => vain + 1,
            _ => 0,
        };
        if vain == MAX_VAIN_CLEARINGS {
            return Step::Failed("the input box could not be emptied");
        }
        let is_first = !self.has_the_keyboard();
        self.stage = Stage::Clearing { at: clock.now, vain };
        if is_first && other_draft == OtherDraft::SetAside {
            self.set_aside = Some(draft.to_owned());
        }
        let stash = scene.seen.profile.prompt.stash.as_ref().filter(|_| is_first && self.set_aside.is_some());
        self.is_stashed = stash.is_some();
        if let Some(stash) = stash {
            return Step::Keys(stash.clone());
        }
        // End of line, erase the line, and join the line before: once for each row that the box can hold.
        let rows = scene.seen.reading.input.as_ref().map_or(1, |input| input.bottom - input.top + 1);
        let by_character = if vain > 0 { "\x7f".repeat(draft.chars().count()) } else { String::new() };
        Step::Keys("\x05\x15\x7f".repeat(rows) + &by_character)
    }

    fn submit(
        &mut self,
        at: Instant,
        disturbed: bool,
        scene: &Scene<'_>,
        other_draft: OtherDraft,
        clock: &mut Clock,
    ) -> Step {
        let (seen, draft) = (scene.seen, scene.seen.reading.draft());
        // A draft that is taller than the window has no box around it.
        if in_dialog(scene) || draft.is_none() && !self.is_echoed(scene) {
            self.stage = Stage::Pasted { at, disturbed: true };
            return Step::Wait;
        }
        if disturbed && draft == Some("") {
            if !clock.elapsed(self.draft.1.max(seen.state_since), ECHO) {
                return Step::Wait;
            }
            self.stage = Stage::Waiting;
            return self.paste(scene, other_draft, clock);
        }
        let wait = match self.showed {
            true if self.is_hurried && seen.profile.prompt.is_quick => Duration::ZERO,
            true => seen.profile.prompt.enter_gap,
            false => ECHO,
        };
        if !scene.has_had(wait, self.draft.1.max(at), clock) || !scene.is_current() {
            return Step::Wait;
        }
        self.stage = Stage::Submitted { at: clock.now, presses: 1, turns_before: seen.signals.turns_begun };
        Step::Keys("\r".into())
    }

    fn confirm(
        &mut self,
        at: Instant,
        presses: usize,
        turns_before: u64,
        scene: &Scene<'_>,
        clock: &mut Clock,
    ) -> Step {
        let (seen, draft) = (scene.seen, scene.seen.reading.draft());
        // A CLI that had stashed a person's draft shows that next.
        let is_other_text = draft.is_some_and(|text| Some(text) == self.set_aside.as_deref());
        let left_the_box = (draft == Some("") || is_other_text) && (self.showed || self.is_echoed(scene));
        let is_at_work = seen.reading.sign(Meaning::Busy).is_some() && draft.is_none_or(str::is_empty)
            || seen.verdict.answer.as_ref().is_some_and(|it| it.kind == DialogKind::Permission);
        let opened_a_panel =
            is_command(&self.prompt) && self.showed && draft.is_none() && !self.is_echoed(scene);
        if seen.signals.turns_begun > turns_before
            || left_the_box
            || opened_a_panel
            || is_at_work && !self.into_a_turn
        {
            return Step::Delivered;
        }
        if in_dialog(scene)
            || draft.is_none()
            || !scene.has_had(REPEAT_ENTER[presses - 1], at, clock)
            || !scene.is_current()
        {
            return Step::Wait;
        }
        if presses == REPEAT_ENTER.len() {
            return Step::Failed(if self.showed {
                "it stays in the input box"
            } else {
                "the CLI ignored it"
            });
        }
        self.stage = Stage::Submitted { at: clock.now, presses: presses + 1, turns_before };
        // On an empty box, Enter can accept a suggestion.
        if draft == Some("") {
            self.confirm(clock.now, presses + 1, turns_before, scene, clock)
        } else {
            Step::EnterAgain
        }
    }

    fn is_echoed(&self, scene: &Scene<'_>) -> bool {
        copies(&self.prompt, scene) > self.copies_before
    }
}

fn in_dialog(scene: &Scene<'_>) -> bool {
    scene.seen.reading.menu.is_some() || matches!(scene.seen.verdict.state, State::Dialog | State::NeedsInput)
}

/// How often the end of `prompt` stands on screen, however it is wrapped.
fn copies(prompt: &str, scene: &Scene<'_>) -> usize {
    let mut end: Vec<char> = prompt.chars().rev().filter(|c| c.is_alphanumeric()).take(40).collect();
    end.reverse();
    // A word or two can be on any screen.
    if end.len() < 10 { 0 } else { letters(&scene.seen.page.text()).matches(&String::from_iter(end)).count() }
}
