//! Watches one process of a CLI and keeps a verdict on it. It never sends a key.
//!
//! A live agent and a replayed recording both go through this.

use std::rc::Rc;
use std::time::{Duration, Instant};

use aye_proto::{Size, State};
use aye_screen::{Page, Screen};
use serde_json::Value;

use crate::clock::{Clock, millis};
use crate::judge::{Evidence, judge};
use crate::profile::{Meaning, Profile};
use crate::read::Reading;
use crate::signals::{Hooked, Signals};
use crate::verdict::Verdict;

/// The screen is read when the output pauses, which is between frames, and now and then if it never does.
const PAUSE: Duration = millis(12);
const MAX_DELAY: Duration = millis(250);
const MAX_DELAY_MID_UPDATE: Duration = millis(1000);
/// An input box that shows for less than this may be a flash before a start-up dialog.
const READY: Duration = millis(1000);

pub struct Observer {
    pub profile: Rc<Profile>,
    untrusted: Option<String>,
    pub screen: Screen,
    pub signals: Signals,
    pub page: Page,
    pub reading: Reading,
    pub verdict: Verdict,
    pub has_been_ready: bool,
    /// When the page last changed.
    pub changed: Instant,
    /// When the verdict's state last changed.
    pub state_since: Instant,
    signalled: Instant,
    pub began: Instant,
    /// The first and the latest output that has not been read.
    unread: Option<(Instant, Instant)>,
}

impl Observer {
    pub fn new(profile: Rc<Profile>, size: Size, untrusted: Option<String>, now: Instant) -> Self {
        Self {
            profile,
            untrusted,
            screen: Screen::new(size),
            signals: Signals::default(),
            page: Page::default(),
            reading: Reading::default(),
            verdict: Verdict::new(State::Starting, "the CLI has drawn nothing yet"),
            has_been_ready: false,
            changed: now,
            state_since: now,
            signalled: now,
            began: now,
            unread: None,
        }
    }

    pub fn output(&mut self, bytes: &[u8], now: Instant) {
        self.screen.feed(bytes);
        for report in self.screen.take_reports() {
            self.signals.report(report, &self.profile);
            self.signalled = now;
        }
        self.touch(now);
    }

    pub fn resize(&mut self, size: Size, now: Instant) {
        self.screen.resize(size);
        self.touch(now);
    }

    /// Returns the conversation's id, if the hook names it.
    pub fn hook(&mut self, told: &Value, now: Instant) -> Option<String> {
        self.signals.hook(told, &self.profile, now)
    }

    /// No hook says that a turn was interrupted, so the last one's word is void.
    pub fn interrupted(&mut self, clock: &mut Clock) {
        if self.signals.hook.take_if(|(hooked, _)| *hooked == Hooked::Working).is_some() {
            clock.wake_in(Duration::ZERO);
        }
    }

    fn touch(&mut self, now: Instant) {
        self.unread = Some((self.unread.map_or(now, |(first, _)| first), now));
    }

    /// The page holds the conversation, and not a dialog, a pager or a half-drawn frame in its place.
    pub fn shows_conversation(&self) -> bool {
        let is_plain_output = !self.screen.on_alternate_screen() || self.profile.input.is_none();
        self.reading.input.is_some() || self.reading.menu.is_none() && is_plain_output
    }

    /// When output that has not been read should be.
    pub fn look_due(&self) -> Option<Instant> {
        let (first, latest) = self.unread?;
        Some(match self.screen.is_mid_update() {
            true => first + MAX_DELAY_MID_UPDATE,
            false => (latest + PAUSE).min(first + MAX_DELAY),
        })
    }

    /// Reads the screen as it is now. Returns whether it had changed.
    pub fn look(&mut self, clock: &mut Clock) -> bool {
        let columns = usize::from(self.screen.size().columns);
        let sidebar = self
            .profile
            .transcript
            .sidebar
            .filter(|it| columns > it.beyond.max(it.width))
            .map_or(0, |it| it.width);
        let page = self
            .unread
            .take()
            .map(|_| self.screen.page_up_to(columns - sidebar))
            .filter(|page| *page != self.page);
        let changed = page.is_some();
        if let Some(page) = page {
            let reading = Reading::of(&page, &self.profile);
            if reading.menu.is_some() != self.reading.menu.is_some() {
                self.signalled = clock.now;
            }
            if reading.sign(Meaning::Busy).is_some() && self.reading.sign(Meaning::Busy).is_none() {
                self.signals.hook.take_if(|(hooked, _)| *hooked == Hooked::Stopped);
            }
            (self.page, self.reading, self.changed) = (page, reading, clock.now);
        }
        self.has_been_ready |= self.verdict.state.is_at_rest()
            && (self.verdict.reported || clock.now >= self.state_since + READY);
        let evidence = Evidence {
            profile: &self.profile,
            reading: &self.reading,
            signals: &self.signals,
            has_been_ready: self.has_been_ready,
            untrusted: self.untrusted.as_deref(),
            changed: self.changed,
            signalled: self.signalled,
            began: self.began,
        };
        let verdict = judge(&evidence, clock);
        if verdict.state != self.verdict.state {
            self.state_since = clock.now;
        }
        self.verdict = verdict;
        changed
    }
}
