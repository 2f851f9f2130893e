//! The panel that changes a loop's settings: keys in, changes and frames out.

use std::fmt::Write;

use aye_proto::Size;
use aye_proto::plan::THEMES;
use aye_screen::fit;
use aye_screen::typing::{Stroke, Typing};

use super::bar::Bar;
use super::editor::Editor;

const SWITCHES: [&str; 4] = ["paused", "clear", "restart", "exit-on-done"];
const KEY_WIDTH: usize = 13;

type Settings = [(String, String)];

#[derive(Debug, PartialEq)]
pub enum Request {
    Set(String, String),
    Close,
    /// Close, and give the agent this key.
    Pass(Vec<u8>),
    /// The terminal has answered an earlier query of the agent's.
    Reply(Vec<u8>),
}

#[derive(Default)]
pub struct Panel {
    typing: Typing,
    selected: usize,
    editor: Option<Editor>,
    error: Option<String>,
    is_used: bool,
}

impl Panel {
    /// Takes keys off `input` until one of them asks for something.
    pub fn read(&mut self, input: &mut &[u8], settings: &Settings) -> Option<Request> {
        while let Some((stroke, bytes)) = self.typing.next(input) {
            let request = match stroke {
                Stroke::Reply => Some(Request::Reply(bytes)),
                Stroke::Control('o') if !self.is_used => Some(Request::Pass(bytes)),
                Stroke::Control('o') => Some(Request::Close),
                _ => self.press(stroke, settings),
            };
            if request.is_some() {
                return request;
            }
        }
        None
    }

    /// What became of a `Set`. A refused value stays in its editor.
    pub fn answer(&mut self, outcome: Result<String, String>) {
        self.error = outcome.err();
        self.editor.take_if(|_| self.error.is_none());
    }

    fn press(&mut self, stroke: Stroke, settings: &Settings) -> Option<Request> {
        (self.is_used, self.error) = (true, None);
        let Some((key, value)) = settings.get(self.selected) else { return Some(Request::Close) };
        let set = |value: &str| Some(Request::Set(key.clone(), value.into()));
        match (&mut self.editor, stroke) {
            (Some(editor), Stroke::Enter) if editor.text() != *value => return set(&editor.text()),
            (Some(_), Stroke::Enter | Stroke::Escape | Stroke::Control('c')) => self.editor = None,
            (Some(editor), _) => editor.press(stroke),
            (None, Stroke::Escape | Stroke::Character('q') | Stroke::Control('c')) => {
                return Some(Request::Close);
            }
            (None, Stroke::Up | Stroke::Character('k')) => {
                self.selected = (self.selected + settings.len() - 1) % settings.len()
            }
            (None, Stroke::Down | Stroke::Character('j')) => {
                self.selected = (self.selected + 1) % settings.len()
            }
            (None, Stroke::Home) => self.selected = 0,
            (None, Stroke::End) => self.selected = settings.len() - 1,
            (None, Stroke::Enter) if SWITCHES.contains(&key.as_str()) => {
                return set(if value == "on" { "off" } else { "on" });
            }
            (None, Stroke::Enter) if key == "theme" => {
                let index = THEMES.iter().position(|theme| theme == value).unwrap_or(0);
                return set(THEMES[(index + 1) % THEMES.len()]);
            }
            (None, Stroke::Enter) => self.editor = Some(Editor::new(value)),
            (None, _) => {}
        }
        None
    }

    fn help(&self, key: &str) -> &'static str {
        match (&self.editor, key) {
            (Some(_), "loops") => "Enter saves · Esc cancels · +5 adds rounds, -2 takes them away",
            (Some(_), _) => "Enter saves · Esc cancels · Ctrl+U clears",
            (None, _) if !self.is_used => {
                "↑↓ select · Enter changes · q closes · Ctrl+O again goes to the agent"
            }
            (None, _) => "↑↓ select · Enter changes · q closes",
        }
    }

    /// Paints every row of the terminal, with `bar` as the last.
    pub fn frame(&self, settings: &Settings, bar: &Bar, terminal: Size) -> String {
        let (columns, rows) = (usize::from(terminal.columns), usize::from(terminal.rows));
        let (room, has_trim) = (columns.saturating_sub(2), rows >= 6);
        let error = self.error.iter().flat_map(|why| fit::wrap(why, room.saturating_sub(2), 2));
        let error: Vec<String> = error.map(|line| format!("   \x1b[1m{line}")).collect();
        let listed = rows.saturating_sub(if has_trim { 3 } else { 0 } + error.len()).max(1);
        let first = self.selected.saturating_sub(listed / 2).min(settings.len().saturating_sub(listed));
        let (mut lines, mut cursor) = (Vec::new(), None);
        if has_trim {
            let title = format!("Aye · loop settings · {}/{}", self.selected + 1, settings.len());
            lines.push(format!(" \x1b[1m{}", fit::start(&title, room)));
        }
        for (index, (key, value)) in settings.iter().enumerate().skip(first).take(listed) {
            let (key, indent) = (format!("{key:KEY_WIDTH$}"), KEY_WIDTH + 4);
            let room = columns.saturating_sub(indent + 1);
            let value = match self.editor.as_ref().filter(|_| index == self.selected) {
                Some(editor) => {
                    let (text, column) = editor.view(room);
                    cursor = Some((lines.len() + 1, indent + column + 1));
                    text
                }
                None => fit::start(value, room),
            };
            if index == self.selected {
                lines.push(format!(" › \x1b[7m{key}\x1b[m {value}"));
                lines.extend(error.iter().cloned());
            } else {
                lines.push(format!("   {key} {value}"));
            }
        }
        lines.resize(if has_trim { rows - 2 } else { rows }, String::new());
        if has_trim {
            let help = self.help(settings.get(self.selected).map_or("", |(key, _)| key));
            lines.extend([format!(" {}", fit::start(help, room)), bar.line(columns, None)]);
        }
        let mut frame = String::from("\x1b[?25l");
        for (row, line) in lines.iter().enumerate() {
            let _ = write!(frame, "\x1b[{}H\x1b[m\x1b[2K{line}", row + 1);
        }
        if let Some((row, column)) = cursor {
            let _ = write!(frame, "\x1b[{row};{column}H\x1b[?25h");
        }
        format!("\x1b[?2026h{frame}\x1b[?2026l")
    }
}

#[cfg(test)]
mod tests {
    use aye_screen::Screen;

    use super::*;

    fn settings() -> Vec<(String, String)> {
        [("paused", "off"), ("loops", "3"), ("command", "one\n\ttwo\x1b[2J"), ("theme", "dark")]
            .map(|(key, value)| (key.into(), value.into()))
            .into()
    }

    fn requests(panel: &mut Panel, reads: &[&str]) -> Vec<Request> {
        let mut all = Vec::new();
        for mut read in reads.iter().map(|read| read.as_bytes()) {
            all.extend(std::iter::from_fn(|| panel.read(&mut read, &settings())));
        }
        all
    }

    #[test]
    fn keys_ask_for_changes_in_every_encoding() {
        for (reads, key, value) in [
            (&["\r"][..], "paused", "on"),
            (&["\x1bOA\r"], "theme", "light"),
            (&["j\r+5\r"], "loops", "+5"),
            (&["\x1b[1;1:1B\x1b[1;1:3B\x1b[13u\x1b[127u\x1b[55u\x1b[55;1:3u\x1b[13u"], "loops", "7"),
            (&["j\r\x1b[27;5;117~\x1b[<0;3;4M\x1b[M !!12\x1b[", "D0\r"], "loops", "102"),
            (&["jj\r\x15a b\x17\x1b[200~検\r\nq\x1b", "[201~\x01\x1b[3~\r"], "command", " 検\nq"),
            (&["jj\r\x01!\r"], "command", "!one\n\ttwo\x1b[2J"),
        ] {
            assert_eq!(requests(&mut Panel::default(), reads), [Request::Set(key.into(), value.into())]);
        }
    }

    #[test]
    fn leaving_an_editor_changes_nothing() {
        assert_eq!(requests(&mut Panel::default(), &["jj\r\r\rq\x1b", "\x1b[27u"]), [Request::Close]);
    }

    #[test]
    fn only_a_second_ctrl_o_and_replies_are_the_agent_s() {
        let wanted = [Request::Reply(b"\x1b[3;4R".into()), Request::Pass(b"\x1b[111;5u".into())];
        assert_eq!(requests(&mut Panel::default(), &["\x1b[111;5:3u\x1b[3;4R\x1b[111;5u"]), wanted);
        assert_eq!(requests(&mut Panel::default(), &["j\x0f"]), [Request::Close]);
    }

    #[test]
    fn the_selection_and_its_error_stay_in_view() {
        let mut panel = Panel::default();
        requests(&mut panel, &["jj\r!\r"]);
        panel.answer(Err("refused".into()));
        for rows in 2..9 {
            let size = Size { columns: 40, rows };
            let mut screen = Screen::new(size);
            screen.feed(panel.frame(&settings(), &Bar::default(), size).as_bytes());
            assert!(screen.page().text().contains("one↵ two\u{fffd}[2J!\n   refused"), "{rows} rows");
            panel.frame(&settings(), &Bar::default(), Size { columns: rows - 2, rows: rows - 2 });
        }
    }
}
