//! Arranges one terminal: the agent's screen, with a bar or a notice under it, or the panel over it.

use std::time::{Duration, Instant};

use aye_proto::Size;
use aye_proto::wire::Held;
use aye_screen::{Margin, Screen};

use super::bar::{self, Bar};
use super::notice;
use super::panel::Panel;

const FLASH: Duration = Duration::from_secs(4);
/// A CLI that redraws for its new size hides its dialog for a moment, which must not resize it again.
const LINGER: Duration = Duration::from_secs(1);
/// A full-screen CLI that takes longer to start has left time to read.
const COVERED_WITHIN: Duration = Duration::from_secs(30);
/// The most output that waits behind the panel.
const MAX_BACKLOG: usize = 1 << 20;

#[derive(Default)]
pub struct Stage {
    pub is_loop: bool,
    pub bar: Option<Bar>,
    pub held: Option<Held>,
    pub panel: Option<Panel>,
    /// What the panel lists.
    pub settings: Vec<(String, String)>,
    margin: Option<Margin>,
    /// The margin's rows for a held act, and when they were last needed.
    held_rows: Option<(u16, Instant)>,
    /// Each message comes with the time that it ends.
    flash: Option<(String, Instant)>,
    launch_line: Option<(String, Instant)>,
    launch_line_is_covered: bool,
    /// The rows drawn over the top of a full-screen CLI, and whether its output may have damaged them.
    overlay: Vec<String>,
    overlay_is_damaged: bool,
    frame: String,
}

impl Stage {
    /// What is left for the agent.
    pub fn inner(&self, terminal: Size) -> Size {
        Size { rows: terminal.rows.saturating_sub(self.rows(terminal)), ..terminal }
    }

    fn rows(&self, terminal: Size) -> u16 {
        let rows = self.held_rows.map_or(0, |(rows, _)| rows) + bar::rows(terminal) * u16::from(self.is_loop);
        // A scroll region has at least two rows.
        rows.min(terminal.rows.saturating_sub(2))
    }

    pub fn margin(&mut self) -> Option<&mut Margin> {
        self.margin.as_mut()
    }

    pub fn flash(&mut self, text: &str, now: Instant) {
        self.flash = Some((text.into(), now + FLASH));
    }

    /// Shows `line` again if a full-screen CLI covers it.
    pub fn said_at_launch(&mut self, line: &str, now: Instant) {
        self.launch_line = Some((line.into(), now + COVERED_WITHIN));
    }

    /// What the terminal gets for the agent's `bytes`. `None`: those very bytes.
    pub fn translate(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        self.overlay_is_damaged = true;
        let margin = self.margin.as_mut()?;
        margin.feed(bytes);
        Some(margin.take_output())
    }

    /// Makes, resizes or removes the margin. `is_shown`: the terminal shows `screen` already.
    pub fn lay_out(&mut self, terminal: Size, screen: &Screen, is_shown: bool, now: Instant) -> Vec<u8> {
        if !self.is_loop && self.margin.is_none() && screen.is_mid_update() {
            return Vec::new();
        }
        match self.held.as_ref().filter(|_| !screen.on_alternate_screen()) {
            Some(held) => self.held_rows = Some((notice::held(held, terminal).len() as u16, now)),
            None => drop(self.held_rows.take_if(|(_, needed)| now >= *needed + LINGER)),
        }
        if !self.is_loop && self.held_rows.is_none() {
            return self.margin.take().map(Margin::remove).unwrap_or_default();
        }
        let (rows, shown) = (self.rows(terminal), Some(screen).filter(|_| is_shown && !self.is_loop));
        self.margin.get_or_insert_with(|| Margin::new(terminal, rows, shown)).resize(terminal, rows);
        Vec::new()
    }

    /// All that has changed since the last call.
    pub fn draw(&mut self, terminal: Size, screen: &Screen, now: Instant) -> Vec<u8> {
        if let Some((text, _)) = self.flash.take_if(|(_, until)| *until <= now) {
            let rest = bar::rest_of(&text, terminal.columns.into()).filter(|_| self.is_loop);
            self.flash = rest.map(|rest| (rest, now + FLASH));
        }
        self.launch_line.take_if(|(_, until)| *until <= now);
        let overlay = self.draw_overlay(terminal, screen, now);
        let Some(margin) = &mut self.margin else { return overlay.into_bytes() };
        let mut lines = Vec::new();
        if let Some((rows, _)) = self.held_rows {
            lines.extend(self.held.iter().flat_map(|held| notice::held(held, terminal)));
            lines.resize(rows.into(), String::new());
        }
        let flash = self.flash.as_ref().map(|(text, _)| text.as_str());
        lines.extend(self.bar.iter().map(|bar| bar.line(terminal.columns.into(), flash)));
        margin.set_lines(lines);
        if self.panel.is_none() || margin.covered() > Some(MAX_BACKLOG) {
            margin.uncover();
        }
        let Some((panel, bar)) = self.panel.as_ref().zip(self.bar.as_ref()) else {
            return [margin.take_output(), overlay.into_bytes()].concat();
        };
        if margin.covered().is_none() {
            margin.cover();
            self.frame.clear();
        }
        let (mut out, frame) = (margin.take_output(), panel.frame(&self.settings, bar, terminal));
        if frame != self.frame {
            out.extend(frame.bytes());
            self.frame = frame;
        }
        out
    }

    fn draw_overlay(&mut self, terminal: Size, screen: &Screen, now: Instant) -> String {
        let screen = self.margin.as_ref().map_or(screen, Margin::screen);
        if !screen.on_alternate_screen() || self.panel.is_some() {
            (self.overlay, self.overlay_is_damaged) = (Vec::new(), true);
            return String::new();
        }
        if screen.is_mid_update() {
            return String::new();
        }
        if let Some((_, until)) = &mut self.launch_line
            && !std::mem::replace(&mut self.launch_line_is_covered, true)
        {
            *until = now + FLASH;
        }
        let message = self.flash.as_ref().filter(|_| !self.is_loop).or(self.launch_line.as_ref());
        let lines = match (&self.held, message) {
            (Some(held), _) => notice::held(held, terminal),
            (None, Some((text, _))) => notice::message(text, terminal),
            (None, None) => Vec::new(),
        };
        let is_damaged = std::mem::take(&mut self.overlay_is_damaged) && !lines.is_empty();
        let mut out = if lines.len() < self.overlay.len() { screen.repaint() } else { String::new() };
        if is_damaged || lines != self.overlay {
            out += &screen.overlay(&lines);
        }
        self.overlay = lines;
        out
    }

    /// When `draw` or `lay_out` next has something to do.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        let tick = |bar: &Bar| now + Duration::from_secs(1) - Duration::new(0, bar.idle.subsec_nanos());
        let launch_line = self.launch_line.iter().filter(|_| self.launch_line_is_covered);
        let messages = self.flash.iter().chain(launch_line).map(|(_, until)| *until);
        let linger = self.held_rows.filter(|_| self.held.is_none()).map(|(_, needed)| needed + LINGER);
        messages.chain(linger).chain(self.bar.as_ref().map(tick)).filter(|due| *due > now).min()
    }

    /// Gives the terminal up. Returns what takes the margin off it.
    pub fn clear(&mut self) -> Vec<u8> {
        (self.panel, self.held_rows, self.overlay) = (None, None, Vec::new());
        self.margin.take().map(Margin::remove).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inline_agent_has_a_margin_only_while_an_act_is_held() {
        let (size, now, mut stage) = (Size { columns: 40, rows: 10 }, Instant::now(), Stage::default());
        let (mut agent, mut terminal) = (Screen::new(size), Screen::new(size));
        agent.feed(b"one\r\ntwo");
        terminal.feed(b"$ ay\r\none\r\ntwo");
        let mut show = |stage: &mut Stage, now| {
            terminal.feed(&[stage.lay_out(size, &agent, true, now), stage.draw(size, &agent, now)].concat());
            terminal.take_scrolled() + &terminal.page().text()
        };
        stage.held = Some(Held { reason: "it deletes".into(), act: "rm x".into() });
        let notice = " Aye holds this: it deletes\n rm x\n Ctrl+Y allows, Ctrl+N refuses";
        assert_eq!(show(&mut stage, now), format!("$ ay\none\ntwo\n\n\n\n\n\n{notice}"));
        assert_eq!(stage.inner(size).rows, 7);
        stage.held = None;
        assert_eq!(show(&mut stage, now + LINGER), "one\ntwo");
        assert_eq!((stage.inner(size), stage.translate(b"x"), stage.due(now)), (size, None, None));
    }
}
