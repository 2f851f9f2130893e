//! What keys do, in the input box, a dialog and the pager.

use std::time::Instant;

use aye_agent::{Mode, Prompt};
use aye_proto::text::{beginning, one_line};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use crate::app::{App, then};
use crate::dialog::{Choice, Dialog, Picked};
use crate::engine::Input;
use crate::{commands, outside, terminal};

const MAX_PROMPT: usize = 2 << 20;

impl App {
    pub fn handle(&mut self, event: Event) {
        let opens_the_editor = terminal::opens_the_editor(&event);
        match event {
            Event::Key(key) if key.code == KeyCode::Char('z') && key.modifiers == KeyModifiers::CONTROL => {
                self.suspend()
            }
            Event::Key(key) if self.pager.is_some() => self.page(key),
            Event::Key(key) if key.code == KeyCode::Char('o') && key.modifiers == KeyModifiers::CONTROL => {
                self.pager = Some(usize::MAX)
            }
            Event::Key(key) if self.dialog.is_some() => self.answer(key),
            Event::Key(key) => self.press(key),
            Event::Paste(text) if text.len() > MAX_PROMPT => {
                self.fail("that paste is over the limit of 2 MiB; put it in a file, and name the file")
            }
            Event::Paste(text) if let Some(dialog) = &mut self.dialog => dialog.paste(&text),
            Event::Paste(text) => self.paste(&text),
            _ => {}
        }
        if opens_the_editor {
            self.terminal.read_on();
        }
    }

    fn answer(&mut self, key: KeyEvent) {
        let Some(mut dialog) = self.dialog.take() else { return };
        if let Some(picked) = dialog.press(key) {
            (dialog.then)(self, picked);
            return self.go_on();
        }
        // Whoever types on has not seen the question, and the Enter that ends their sentence is no yes.
        match dialog.stray_text(!self.typing.composer.text().is_empty()) {
            Some(text) => {
                self.typing.composer.insert(&text);
                self.typing.last_key = Some(Instant::now());
                self.waiting_dialog = Some(dialog);
            }
            None => self.dialog = Some(dialog),
        }
    }

    /// A file that is dropped on a terminal arrives as its path.
    fn paste(&mut self, text: &str) {
        let is_image = |path: &String| {
            [".png", ".jpg", ".jpeg", ".gif", ".webp"].iter().any(|it| path.to_lowercase().ends_with(it))
        };
        let path = shlex::split(text)
            .filter(|words| words.len() == 1)
            .and_then(|mut it| it.pop())
            .filter(|it| is_image(it) && self.places.named(it).is_file());
        self.typing.composer.paste(&path.map_or(text.into(), |path| format!("@\"{path}\" ")));
        self.typing.close_offers();
        (self.typing.last_key, self.pager) = (Some(Instant::now()), None);
    }

    fn page(&mut self, key: KeyEvent) {
        let page = terminal::size().1.saturating_sub(2) as isize;
        self.pager = match key.code {
            KeyCode::Up | KeyCode::Char('k') => self.pager.map(|it| it.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.pager.map(|it| it.saturating_add(1)),
            KeyCode::PageUp | KeyCode::Char('b') => self.pager.map(|it| it.saturating_add_signed(-page)),
            KeyCode::PageDown | KeyCode::Char(' ') => self.pager.map(|it| it.saturating_add_signed(page)),
            KeyCode::Home | KeyCode::Char('g') => Some(0),
            KeyCode::End | KeyCode::Char('G') => Some(usize::MAX),
            _ => None,
        };
        self.typing.last_key = Some(Instant::now());
    }

    fn press(&mut self, key: KeyEvent) {
        use KeyCode::*;
        let (width, is_busy, control) = (
            self.width().saturating_sub(2),
            self.busy_since.is_some(),
            key.modifiers == KeyModifiers::CONTROL,
        );
        let typing = &mut self.typing;
        typing.drop_old_hint();
        let is_twice = typing.armed.take().is_some_and(|(code, _)| code == key.code);
        let (is_empty, offers) = (typing.composer.text().is_empty(), typing.offers.len());
        let mut arm = |hint| {
            typing.armed = Some((key.code, Instant::now()));
            hint
        };
        typing.hint = match (key.code, control) {
            (Char('c'), true) if is_empty && !is_busy && !is_twice => arm("Press ctrl+c again to exit"),
            (Esc, _) if offers == 0 && !is_busy && !is_twice => {
                arm(if is_empty { "Press esc again to rewind" } else { "Press esc again to clear" })
            }
            _ => "",
        };
        match (key.code, control) {
            _ if !typing.hint.is_empty() => {}
            (Up, _) | (Char('p'), true) if offers > 0 => {
                typing.selected = (typing.selected + offers - 1) % offers
            }
            (Down, _) | (Char('n'), true) if offers > 0 => typing.selected = (typing.selected + 1) % offers,
            (Esc, _) if offers > 0 => typing.close_offers(),
            (Tab, _) => typing.accept_offer(),
            (Enter, false) if offers > 0 && key.modifiers.is_empty() => {
                let is_command = typing.offers[typing.selected].0.starts_with('/');
                typing.accept_offer();
                if is_command {
                    self.submit();
                }
            }
            (Esc, _) if is_busy => self.engine.controls.interrupt(),
            (Esc, _) | (Char('c'), true) if !is_empty => {
                typing.composer.clear();
                typing.close_offers();
            }
            (Char('c'), true) if is_busy => self.engine.controls.interrupt(),
            (Esc, _) => commands::dispatch(self, "/rewind".into()),
            (Char('c' | 'd'), true) if is_empty => self.exit = Some(0),
            (BackTab, _) => {
                let index = Mode::ALL.iter().position(|it| *it == self.engine.controls.mode()).unwrap_or(0);
                self.engine.controls.set_mode(Mode::ALL[(index + 1) % Mode::ALL.len()]);
            }
            (Up, _) | (Char('p'), true) if !typing.composer.move_by_row(-1, width) => {
                let queued = self.later.pop_back().or_else(|| self.engine.controls.waiting().pop_back());
                match queued {
                    Some(prompt) => typing.put_back(vec![prompt]),
                    None => typing.walk_history(1, &self.places),
                }
            }
            (Down, _) | (Char('n'), true) if !typing.composer.move_by_row(1, width) => {
                typing.walk_history(-1, &self.places)
            }
            (Char('r'), true) => self.search_history(),
            (Char('g'), true) => self.edit_outside(),
            (Char('v'), true) => self.paste_image(),
            (Char('l'), true) => {
                self.put_away();
                terminal::write("\x1b[H\x1b[2J");
            }
            _ if typing.composer.press(key) => {
                typing.last_key = Some(Instant::now());
                typing.update_offers(&self.places);
            }
            (Enter, _) => self.submit(),
            _ => {}
        }
    }

    fn submit(&mut self) {
        let mut prompt = self.typing.composer.take();
        prompt.text.truncate(prompt.text.trim_end().len());
        self.typing.close_offers();
        self.typing.last_key = None;
        if prompt.text.is_empty() {
            return;
        }
        self.typing.recall.remember(&self.places, &self.keys.hide(&prompt.text));
        match self.busy_since {
            Some(_) if commands::runs_at_once(&prompt.text) => commands::dispatch(self, prompt),
            Some(_) if self.later.is_empty() && !prompt.text.starts_with(['/', '!']) => {
                self.engine.controls.waiting().push_back(prompt)
            }
            _ => self.later.push_back(prompt),
        }
        self.go_on();
    }

    fn search_history(&mut self) {
        let prompts = self.typing.recall.all(&self.places).to_vec();
        let choices = prompts
            .iter()
            .map(|it| Choice::new(one_line(&beginning(it, 300)), ""))
            .chain(prompts.is_empty().then(|| Choice::new("(none yet)", "")))
            .collect();
        let take = move |app: &mut App, picked| {
            if let Picked::One(index) = picked
                && let Some(text) = prompts.get(index)
            {
                app.typing.composer.clear();
                app.typing.composer.restore(text.as_str().into());
            }
        };
        self.dialog = Some(Dialog::new("Earlier prompts", choices, take).searching());
    }

    fn edit_outside(&mut self) {
        let Prompt { text, images } = self.typing.composer.prompt();
        self.put_away();
        match self.terminal.lend(|| outside::edit(&text)) {
            Ok(text) => {
                self.typing.composer.clear();
                self.typing.composer.restore(Prompt { text, images });
            }
            Err(error) => self.fail(error),
        }
        self.typing.close_offers();
    }

    fn paste_image(&mut self) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || {
            let image = outside::image_in_clipboard();
            let _ = inputs.send(Input::Done(then(|app| match image {
                Ok(image) => app.typing.composer.paste_image(image),
                Err(why) => app.note(why),
            })));
        });
    }
}
