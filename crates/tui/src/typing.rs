//! The input box with its completions, its history and its hints.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use aye_agent::Prompt;
use aye_agent::places::Places;
use crossterm::event::KeyCode;

use crate::commands;
use crate::composer::Composer;
use crate::engine::Input;
use crate::files::Finder;
use crate::recall::Recall;

const TWICE: Duration = Duration::from_secs(1);
/// A key that was meant for the input box must not answer a question.
const PAUSE: Duration = Duration::from_millis(700);

pub struct Typing {
    pub composer: Composer,
    /// Each completion, and what it is.
    pub offers: Vec<(String, String)>,
    pub selected: usize,
    /// Stands in the footer for as long as a second press would count.
    pub hint: &'static str,
    /// Of the last key that was typed or scrolled with.
    pub last_key: Option<Instant>,
    /// The commands and skills, read when a slash is typed.
    commands: Vec<(String, String)>,
    /// Where the word that is being completed begins.
    completes: Option<usize>,
    finder: Finder,
    pub recall: Recall,
    /// The last key, if pressing it again would mean more.
    pub armed: Option<(KeyCode, Instant)>,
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

    pub fn has_paused(&self) -> bool {
        self.last_key.is_none_or(|at| at.elapsed() >= PAUSE)
    }

    pub fn drop_old_hint(&mut self) {
        if self.armed.take_if(|(_, at)| at.elapsed() >= TWICE).is_some() {
            self.hint = "";
        }
    }

    /// They go before what is in the box.
    pub fn put_back(&mut self, mut prompts: Vec<Prompt>) {
        if prompts.is_empty() {
            return;
        }
        prompts.extend(Some(self.composer.take()).filter(|it| !it.text.is_empty()));
        for (index, prompt) in prompts.into_iter().enumerate() {
            if index > 0 {
                self.composer.insert("\n");
            }
            self.composer.restore(prompt);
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

    pub fn close_offers(&mut self) {
        self.offers.clear();
        if self.completes.take().is_some() {
            self.finder.ask(None);
        }
    }

    /// Only typing opens them, so Enter after a paste always sends.
    pub fn update_offers(&mut self, places: &Places) {
        let word = self.word().to_owned();
        let start = self.composer.before_cursor().len() - word.len();
        match word.split_at_checked(1) {
            Some(("@", query)) => self.finder.ask(Some(query)),
            Some(("/", query)) if start == 0 => {
                if self.completes.is_none() {
                    self.commands = commands::all(places);
                }
                let query = query.to_lowercase();
                let meant = commands::main_name(&query);
                let mut fitting: Vec<_> = self
                    .commands
                    .iter()
                    .filter(|(name, _)| name.contains(&query) || name[1..] == *meant)
                    .collect();
                fitting.sort_by_key(|(name, _)| (name[1..] != *meant, !name[1..].starts_with(&query)));
                self.offers = fitting.into_iter().cloned().collect();
            }
            _ => return self.close_offers(),
        }
        (self.completes, self.selected) = (Some(start), 0);
    }

    pub fn accept_offer(&mut self) {
        if let Some((start, (text, _))) = self.completes.zip(self.offers.get(self.selected)) {
            self.composer.replace(start..self.composer.before_cursor().len(), &format!("{text} "));
        }
        self.close_offers();
    }

    pub fn walk_history(&mut self, step: isize, places: &Places) {
        let (depth, draft) = self.recall.walk.take().unwrap_or_else(|| (0, self.composer.clone()));
        let depth = depth.saturating_add_signed(step).min(self.recall.all(places).len());
        self.composer = if depth == 0 { draft.clone() } else { Composer::default() };
        if depth > 0 {
            self.composer.restore(self.recall.all(places)[depth - 1].as_str().into());
            self.recall.walk = Some((depth, draft));
        }
    }
}
