//! Gives each terminal's stage what it shows, and does what its panel asks.

use std::time::Instant;

use aye_screen::input::Input;

use super::Holder;
use super::display::bar::Bar;
use super::display::panel::Request;
use super::link::Link;

impl Holder<'_> {
    pub(super) fn set_stages(&mut self, now: Instant) {
        let bar = self.links.first().and_then(|_| self.cruise.progress()).map(|progress| Bar {
            progress,
            idle: now.saturating_duration_since(self.last_output),
            is_plain: std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()),
        });
        let mut is_resized = false;
        for index in 0..self.links.len() {
            let link = &mut self.links[index];
            link.stage.bar = bar.clone().filter(|_| !link.follows);
            if link.stage.panel.is_some() {
                link.stage.settings = self.cruise.settings();
            }
            is_resized |= link.lay_out(self.reactor, self.pilot.screen(), now);
            let replies = link.stage.margin().map(|margin| margin.take_replies()).unwrap_or_default();
            self.pass_replies(index, replies, now);
        }
        if is_resized {
            self.terminals_changed(now);
        }
    }

    /// Returns the keys that are left after the panel's first request.
    pub(super) fn panel_keys<'a>(&mut self, index: usize, mut keys: &'a [u8], now: Instant) -> &'a [u8] {
        let (settings, link) = (self.cruise.settings(), &mut self.links[index]);
        match link.stage.panel.as_mut().and_then(|panel| panel.read(&mut keys, &settings)) {
            Some(Request::Set(key, value)) => {
                let outcome = self.set(&key, &value, now);
                if let Some(panel) = &mut self.links[index].stage.panel {
                    panel.answer(outcome);
                }
            }
            Some(Request::Close) => (link.stage.panel, link.awaits_release) = (None, true),
            Some(Request::Pass(key)) => {
                link.stage.panel = None;
                self.agent_keys(index, &key, false, now);
            }
            Some(Request::Reply(reply)) => drop(self.agent_keys(index, &reply, false, now)),
            None => {}
        }
        keys
    }

    /// The agent gets one answer to a query, from the first terminal.
    fn pass_replies(&mut self, index: usize, forward: Vec<u8>, now: Instant) {
        if !forward.is_empty()
            && self.pid.is_some()
            && self.links.iter().position(Link::is_active) == Some(index)
        {
            self.pilot.input(Input { forward, keys: Vec::new() }, now);
            self.act(now);
        }
    }
}
