//! What keys do: the input box with its completions and its history, and the keys that steer the agent.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use aye_agent::places::Places;
use aye_agent::{Mode, Prompt};
use aye_proto::text::{beginning, one_line};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use crate::app::{App, then};
use crate::composer::Composer;
use crate::dialog::{Choice, Dialog, Picked};
use crate::engine::Input;
use crate::files::Finder;
use crate::recall::Recall;
use crate::{commands, outside, terminal};

const TWICE: Duration = Duration::from_secs(1);
const MAX_PROMPT: usize = 2 << 20;

pub struct Typing {
    pub composer: Composer,
    /// Each completion, and what it is.
    pub offers: Vec<(String, String)>,
    pub selected: usize,
    /// Stands in the footer until the next key.
    pub hint: &'static str,
    /// Of the last key that changed the text.
    pub last_key: Option<Instant>,
    /// The commands and skills, read when a slash is typed.
    commands: Vec<(String, String)>,
    /// Where the word that is being completed begins.
    completes: Option<usize>,
    finder: Finder,
    recall: Recall,
    /// The last key, if pressing it again would mean more.
    armed: Option<(KeyCode, Instant)>,
}

impl Typing {
    pub fn new(places: &Places, inputs: Sender<Input>) -> Self {
        Self {
            composer: Composer::default(),
            offers: Vec::new(),
            selected: 0,
            hint: "",
            last_key: None,
            commands: Vec::new(),
            completes: None,
            finder: Finder::new(places.cwd.clone(), inputs),
            recall: Recall::default(),
            armed: None,
        }
    }

    pub fn index_files(&mut self) {
        self.finder.ask(None);
    }

    pub fn put_back(&mut self, prompts: Vec<Prompt>) {
        let draft = Some(self.composer.prompt()).filter(|it| !it.text.is_empty() && !prompts.is_empty());
        draft.iter().for_each(|_| self.composer.clear());
        for prompt in prompts.into_iter().chain(draft) {
            self.composer.insert(if self.composer.text().is_empty() { "" } else { "\n" });
            self.composer.paste(&prompt.text);
            prompt.images.into_iter().for_each(|it| self.composer.paste_image(it));
        }
    }

    fn word(&self) -> &str {
        self.composer.before_cursor().rsplit(char::is_whitespace).next().unwrap_or_default()
    }

    pub fn offer_files(&mut self, query: &str, paths: Vec<String>) {
        if self.completes.is_some() && self.word().strip_prefix('@') == Some(query) {
            let mention =
                |path: String| if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") };
            self.offers = paths.into_iter().map(|path| (mention(path), String::new())).collect();
            self.selected = self.selected.min(self.offers.len().saturating_sub(1));
        }
    }

    fn close_offers(&mut self) {
        self.offers.clear();
        if self.completes.take().is_some() {
            self.finder.ask(None);
        }
    }

    /// Only typing opens them, so Enter after a paste always sends.
    fn update_offers(&mut self, places: &Places) {
        let word = self.word().to_owned();
        let start = self.composer.before_cursor().len() - word.len();
        match word.split_at_checked(1) {
            Some(("@", query)) => self.finder.ask(Some(query)),
            Some(("/", query)) if start == 0 => {
                if self.completes.is_none() {
                    self.commands = commands::all(places);
                }
                let mut fitting: Vec<_> =
                    self.commands.iter().filter(|(name, _)| name.contains(&query.to_lowercase())).collect();
                fitting.sort_by_key(|(name, _)| (name[1..] != *query, !name[1..].starts_with(query)));
                self.offers = fitting.into_iter().cloned().collect();
            }
            _ => return self.close_offers(),
        }
        (self.completes, self.selected) = (Some(start), 0);
    }

    fn accept_offer(&mut self) {
        if let Some((start, (text, _))) = self.completes.zip(self.offers.get(self.selected)) {
            self.composer.replace(start..self.composer.before_cursor().len(), &format!("{text} "));
        }
        self.close_offers();
    }

    fn walk_history(&mut self, step: isize, places: &Places) {
        let (depth, draft) = self.recall.walk.take().unwrap_or_else(|| (0, self.composer.clone()));
        let depth = depth.saturating_add_signed(step).min(self.recall.all(places).len());
        self.composer = if depth == 0 { draft.clone() } else { Composer::default() };
        if depth > 0 {
            self.composer.paste(&self.recall.all(places)[depth - 1]);
            self.recall.walk = Some((depth, draft));
        }
    }
}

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
            Event::Key(key) if self.dialog.is_some() => {
                if let Some((picked, dialog)) = self
                    .dialog
                    .as_mut()
                    .and_then(|it| it.press(key))
                    .and_then(|it| Some((it, self.dialog.take()?)))
                {
                    (dialog.then)(self, picked);
                    self.go_on();
                }
            }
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
            KeyCode::Home => Some(0),
            KeyCode::End => Some(usize::MAX),
            _ => None,
        };
    }

    fn press(&mut self, key: KeyEvent) {
        use KeyCode::*;
        let (width, is_busy, control) = (
            self.width().saturating_sub(2),
            self.busy_since.is_some(),
            key.modifiers == KeyModifiers::CONTROL,
        );
        let typing = &mut self.typing;
        let is_twice = typing.armed.take().is_some_and(|(code, at)| code == key.code && at.elapsed() < TWICE);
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
                is_command.then(|| self.submit());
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
                app.typing.composer.paste(text);
            }
        };
        self.dialog = Some(Dialog::new("Earlier prompts", choices, take).searching());
    }

    fn edit_outside(&mut self) {
        let Prompt { text, .. } = self.typing.composer.prompt();
        self.put_away();
        match self.terminal.lend(|| outside::edit(&text)) {
            Ok(text) => {
                self.typing.composer.clear();
                self.typing.composer.paste(&text);
            }
            Err(error) => self.fail(error),
        }
        self.typing.close_offers();
    }

    fn paste_image(&mut self) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || {
            let image = outside::image_in_clipboard();
            inputs
                .send(Input::Done(then(|app| match image {
                    Ok(image) => app.typing.composer.paste_image(image),
                    Err(why) => app.note(why),
                })))
                .is_ok()
        });
    }
}
