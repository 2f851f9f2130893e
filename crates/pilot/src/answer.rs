//! Answers one dialog: moves to the option, checks the selection, confirms, and checks that it closed.
//!
//! Only arrows and Enter are used. A digit selects at once in some menus, does nothing in others, and
//! would land in the input box if the dialog had just closed.

use std::time::{Duration, Instant};

use aye_proto::text::letters;

use crate::clock::{Clock, millis, seconds};
use crate::profile::DialogKind;
use crate::read::Menu;
use crate::scene::Scene;
use crate::verdict::{Answer, Way};

/// How long the selection must rest before the next key. Longer once an arrow was sent twice, since
/// both may yet take effect.
const STEADY: Duration = millis(60);
const STEADY_AFTER_REPEAT: Duration = millis(1500);
const REPEAT_ARROW: Duration = millis(800);
/// The waits before Enter is pressed again, and then before giving up.
const REPEAT_ENTER: [Duration; 4] = [millis(1500), seconds(2), seconds(3), seconds(5)];
/// How long an answered dialog may stay on screen while the CLI gets on with something else.
const LINGER: Duration = seconds(30);
const SPARE_ARROWS: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Step {
    Wait,
    Keys(String),
    /// The same keys seem to have been dropped.
    Again(String),
    /// The dialog has closed after Aye's answer.
    Taken(Answer),
}

#[derive(Default)]
pub struct Answerer {
    open: Option<Open>,
}

struct Open {
    answer: Answer,
    identity: String,
    since: Instant,
    selected: (Option<usize>, Instant),
    arrows: usize,
    /// The last arrow, while it has had no effect.
    arrow_sent: Option<Instant>,
    repeated_arrow: bool,
    confirms: usize,
    /// When Enter was pressed, and what stood beneath the options then.
    confirmed: Option<(Instant, String)>,
    stuck: bool,
}

impl Answerer {
    /// The open dialog has taken none of Aye's keys.
    pub fn is_stuck(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.stuck)
    }

    /// `hold` keeps the keys back, and `dangerous_wait` is how long a dangerous dialog is left to a person.
    pub fn step(
        &mut self,
        answer: Option<&Answer>,
        scene: &Scene<'_>,
        hold: bool,
        dangerous_wait: Duration,
        clock: &mut Clock,
    ) -> Step {
        let menu = scene.seen.reading.menu.as_ref();
        let identity = answer.map(|answer| identity(answer, menu));
        if let Some(closed) = self.open.take_if(|open| Some(&open.identity) != identity.as_ref())
            && closed.confirmed.is_some()
        {
            return Step::Taken(closed.answer);
        }
        let (Some(answer), Some(identity)) = (answer, identity) else { return Step::Wait };
        let open = self.open.get_or_insert_with(|| Open::new(answer.clone(), identity, clock.now));
        let selected = menu.and_then(|menu| menu.selected);
        if selected != open.selected.0 {
            (open.selected, open.arrow_sent) = ((selected, clock.now), None);
        }

        let rules = &scene.seen.profile.menu;
        let settle = match answer.kind {
            DialogKind::Permission => rules.permission_settle,
            DialogKind::Dangerous => dangerous_wait.max(rules.settle),
            _ => rules.settle,
        };
        let ready = !hold
            && !open.stuck
            && clock.elapsed(open.since, settle)
            && !scene.person.is_typing(open.since, clock)
            && !scene.person.is_deciding(open.since, answer.kind == DialogKind::Personal, clock)
            && scene.is_current()
            && match open.repeated_arrow {
                true => scene.has_had(STEADY_AFTER_REPEAT, open.selected.1, clock),
                false => clock.elapsed(open.selected.1, STEADY),
            };
        let confirms_before = open.confirms;
        let keys = match (&answer.way, menu) {
            _ if !ready => None,
            (Way::Select(index), Some(menu)) if selected != Some(*index) => {
                open.arrow(*index, menu, scene, clock)
            }
            (Way::Select(_), _) => open.confirm("\r", menu, scene, clock),
            (Way::Press(keys), _) => open.confirm(keys, None, scene, clock),
        };
        keys.map_or(Step::Wait, if open.confirms > confirms_before.max(1) { Step::Again } else { Step::Keys })
    }
}

impl Open {
    fn new(answer: Answer, identity: String, now: Instant) -> Self {
        Self {
            answer,
            identity,
            since: now,
            selected: (None, now),
            arrows: 0,
            arrow_sent: None,
            repeated_arrow: false,
            confirms: 0,
            confirmed: None,
            stuck: false,
        }
    }

    fn arrow(&mut self, target: usize, menu: &Menu, scene: &Scene<'_>, clock: &mut Clock) -> Option<String> {
        if self.arrow_sent.is_some_and(|sent| !scene.has_had(REPEAT_ARROW, sent, clock)) {
            return None;
        }
        self.stuck = self.arrows >= menu.choices.len() + SPARE_ARROWS;
        self.repeated_arrow |= self.arrow_sent.is_some();
        (self.arrows, self.arrow_sent) = (self.arrows + 1, Some(clock.now));
        let direction = match (menu.side_by_side, Some(target) > menu.selected) {
            (false, false) => 'A',
            (false, true) => 'B',
            (true, true) => 'C',
            (true, false) => 'D',
        };
        let introducer = if scene.seen.screen.wants_application_arrows() { 'O' } else { '[' };
        (!self.stuck).then(|| format!("\x1b{introducer}{direction}"))
    }

    fn confirm(
        &mut self,
        keys: &str,
        menu: Option<&Menu>,
        scene: &Scene<'_>,
        clock: &mut Clock,
    ) -> Option<String> {
        let below = menu.map(|menu| letters(&menu.below)).unwrap_or_default();
        if let Some((sent, below_then)) = &self.confirmed {
            // New text beneath the dialog shows that the key was taken, though the dialog is still drawn.
            let taken = *below_then != below;
            let wait = if taken { LINGER } else { REPEAT_ENTER[self.confirms - 1] };
            if !scene.has_had(wait, *sent, clock) {
                return None;
            }
            self.stuck = taken || self.confirms == REPEAT_ENTER.len();
        }
        if self.stuck {
            return None;
        }
        (self.confirms, self.confirmed) = (self.confirms + 1, Some((clock.now, below)));
        Some(keys.to_owned())
    }
}

/// Tells one dialog, and one answer to it, from the next.
fn identity(answer: &Answer, menu: Option<&Menu>) -> String {
    format!("{} {:?} {}", answer.rule, answer.way, menu.map(Menu::identity).unwrap_or_default())
}
