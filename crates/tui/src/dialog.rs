//! A question with options, which takes the input box's place.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_width::UnicodeWidthStr;

use crate::app::App;
use crate::composer::Composer;
use crate::files::best;
use crate::text::{Row, blank, paragraph};
use crate::theme::{ACCENT, BOLD, DIM, PLAIN};

const MOST_SHOWN: usize = 10;
/// A window of this height can spare a blank row.
const ROOMY: usize = 24;
const SHORT_QUESTION: usize = 60;
const ABOVE: &str = "All of it is above.";

#[derive(Clone, Default)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// It goes on to ask for text.
    pub takes_words: bool,
    /// `None` unless several can be chosen.
    pub is_checked: Option<bool>,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), ..Self::default() }
    }

    pub fn words(label: &str) -> Self {
        Self { takes_words: true, ..Self::new(label, "") }
    }
}

pub enum Picked {
    One(usize),
    Several(Vec<usize>),
    Words(String),
    Nothing,
}

type Body = Box<dyn Fn(usize) -> Vec<Row>>;
type Then = Box<dyn FnOnce(&mut App, Picked)>;

pub struct Dialog {
    pub title: String,
    /// What is being agreed to, at a given width.
    pub body: Option<Body>,
    pub question: String,
    pub choices: Vec<Choice>,
    pub selected: usize,
    /// What the agent waits for, in the words of a status report.
    pub blocks: Option<&'static str>,
    is_secret: bool,
    /// What is typed narrows the choices.
    filter: Option<Composer>,
    words: Option<Composer>,
    shown: Vec<usize>,
    /// Characters that chose nothing.
    stray: String,
    pub then: Then,
}

impl Dialog {
    pub fn new(title: &str, choices: Vec<Choice>, then: impl FnOnce(&mut App, Picked) + 'static) -> Self {
        Self {
            title: title.into(),
            body: None,
            question: String::new(),
            shown: (0..choices.len()).collect(),
            words: choices.is_empty().then(Composer::default),
            choices,
            selected: 0,
            blocks: None,
            is_secret: false,
            filter: None,
            stray: String::new(),
            then: Box::new(then),
        }
    }

    /// For a long list. A last choice that takes words takes what was typed.
    pub fn searching(self) -> Self {
        Self { filter: Some(Composer::default()), ..self }
    }

    pub fn asking(self, question: &str) -> Self {
        Self { question: question.into(), ..self }
    }

    pub fn blocking(self, kind: &'static str) -> Self {
        Self { blocks: Some(kind), ..self }
    }

    pub fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    pub fn about(self, body: impl Fn(usize) -> Vec<Row> + 'static) -> Self {
        Self { body: Some(Box::new(body)), ..self }
    }

    pub fn paste(&mut self, text: &str) {
        if let Some(typed) = self.words.as_mut().or(self.filter.as_mut()) {
            typed.paste(text.trim());
        }
        self.narrow();
    }

    /// All that is agreed to must be there to read, so what is too tall is given up for the scrollback.
    pub fn spill(&mut self, width: usize, height: usize) -> Vec<Row> {
        let mut rows = Vec::new();
        if self.rows(width, height).0.len() <= height {
            return rows;
        }
        rows.extend(self.body.take().into_iter().flat_map(|body| body(width)));
        if self.question.len() > SHORT_QUESTION && !self.question.starts_with(ABOVE) {
            rows.extend(paragraph(BOLD, &std::mem::take(&mut self.question), width, &blank(1)));
        }
        if rows.is_empty() {
            return rows;
        }
        self.question = format!("{ABOVE} {}", self.question).trim_end().into();
        [vec![Row::default()], paragraph(ACCENT.bold(), &self.title, width, &blank(1)), rows].concat()
    }

    fn narrow(&mut self) {
        let Some(filter) = &self.filter else { return };
        let labels: Vec<&str> =
            self.choices.iter().filter(|it| !it.takes_words).map(|it| it.label.as_str()).collect();
        let free = self.choices.iter().position(|it| it.takes_words);
        (self.shown, self.selected) =
            (best(filter.text(), &labels, usize::MAX, false).into_iter().chain(free).collect(), 0);
    }

    fn choose(&mut self) -> Option<Picked> {
        let index = *self.shown.get(self.selected)?;
        let (is_multiple, typed) =
            (self.choices.iter().any(|it| it.is_checked.is_some()), self.filter.as_ref().map(Composer::text));
        match &mut self.choices[index] {
            Choice { is_checked: Some(is_checked), .. } => *is_checked = !*is_checked,
            Choice { takes_words: true, .. } if let Some(typed) = typed.filter(|it| !it.is_empty()) => {
                return Some(Picked::Words(typed.into()));
            }
            Choice { takes_words: true, .. } => self.words = Some(Composer::default()),
            _ if is_multiple => {
                return Some(Picked::Several(
                    (0..index).filter(|it| self.choices[*it].is_checked == Some(true)).collect(),
                ));
            }
            _ => return Some(Picked::One(index)),
        }
        None
    }

    /// Gives the answer, once there is one.
    pub fn press(&mut self, key: KeyEvent) -> Option<Picked> {
        let (control, count) = (key.modifiers.contains(KeyModifiers::CONTROL), self.shown.len().max(1));
        if !matches!(key.code, KeyCode::Char(_)) {
            self.stray.clear();
        }
        match (key.code, &mut self.words) {
            (KeyCode::Char('c'), _) if control => return Some(Picked::Nothing),
            (KeyCode::Esc, Some(_)) if !self.choices.is_empty() => self.words = None,
            (KeyCode::Esc, _) => return Some(Picked::Nothing),
            (_, Some(words)) => {
                let is_done = !words.press(key) && key.code == KeyCode::Enter;
                return is_done.then(|| Picked::Words(words.prompt().text.trim().into()));
            }
            (KeyCode::Enter, _) => return self.choose(),
            (KeyCode::Up, _) => self.selected = (self.selected + count - 1) % count,
            (KeyCode::Down | KeyCode::Tab, _) => self.selected = (self.selected + 1) % count,
            (KeyCode::Char('r' | 'n'), _) if control => self.selected = (self.selected + 1) % count,
            _ if self.filter.as_mut().is_some_and(|it| it.press(key)) => self.narrow(),
            (KeyCode::Char(' '), _)
                if self.choices.get(self.selected).is_some_and(|it| it.is_checked.is_some()) =>
            {
                return self.choose();
            }
            (KeyCode::Char(digit @ '1'..='9'), _)
                if digit as usize - ('1' as usize) < self.shown.len() && !control =>
            {
                self.selected = digit as usize - '1' as usize;
                return self.choose();
            }
            (KeyCode::Char(c), _) if !control => self.stray.push(c),
            _ => {}
        }
        None
    }

    /// What was typed at one of the agent's questions, but meant for the input box.
    ///
    /// With nothing in that box, the beginning of `yes` or `no` moves to that choice instead.
    pub fn stray_text(&mut self, has_draft: bool) -> Option<String> {
        if self.stray.is_empty() || self.blocks.is_none() {
            return None;
        }
        let typed = self.stray.to_lowercase();
        let word = ["yes", "no"].into_iter().find(|it| !has_draft && it.starts_with(&typed));
        let is_meant = |choice: &Choice| choice.label.to_lowercase().split(',').next() == word;
        match self.choices.iter().position(is_meant) {
            Some(index) => {
                self.selected = index;
                None
            }
            None => Some(std::mem::take(&mut self.stray)),
        }
    }

    fn choice_rows(&self, place: usize, width: usize) -> Vec<Row> {
        let (choice, is_selected) = (&self.choices[self.shown[place]], place == self.selected);
        let number = if self.filter.is_some() { String::new() } else { format!("{}. ", place + 1) };
        let check = choice.is_checked.map_or("", |it| if it { "[x] " } else { "[ ] " });
        let mark = Row::of(ACCENT, if is_selected { " ❯ " } else { "   " }).and(DIM, &number);
        let label =
            Row::of(if is_selected { ACCENT.bold() } else { PLAIN }, &format!("{check}{}", choice.label));
        let whole = if choice.detail.is_empty() {
            label.clone()
        } else {
            let with_detail = self.choices.iter().filter(|it| !it.detail.is_empty() && self.filter.is_none());
            let column = with_detail.map(|it| it.label.width()).max().unwrap_or(0).min(width / 3);
            let gap = blank(column.saturating_sub(choice.label.width()) + 2);
            label.clone().join(&gap).and(DIM, &choice.detail)
        };
        match (self.filter.is_some(), mark.width() + whole.width() <= width) {
            (true, _) | (_, true) => vec![mark.join(&whole).clipped(width)],
            _ => [label.hung(width, &mark), paragraph(DIM, &choice.detail, width, &blank(mark.width() + 2))]
                .concat(),
        }
    }

    /// Also gives where the cursor stands, if text is being typed.
    pub fn rows(&self, width: usize, height: usize) -> (Vec<Row>, Option<(usize, usize)>) {
        let mut rows = [
            vec![Row::of(ACCENT, &"─".repeat(width))],
            paragraph(ACCENT.bold(), &self.title, width, &blank(1)),
        ]
        .concat();
        if let Some(body) = &self.body {
            let rule = || [Row::of(DIM, &"╌".repeat(width))];
            rows.extend(rule().into_iter().chain(body(width)).chain(rule()));
        }
        rows.extend(paragraph(BOLD, &self.question, width, &blank(1)));
        let mut cursor = None;
        if let Some(typed) = self.words.as_ref().or(self.filter.as_ref()) {
            let (lines, (row, column)) = typed.rows(width.saturating_sub(3), 4);
            cursor = Some((rows.len() + row, column + 3));
            let shown =
                |line: Row| if self.is_secret { Row::of(PLAIN, &"•".repeat(line.width())) } else { line };
            rows.extend(lines.into_iter().map(|line| Row::of(DIM, " : ").join(&shown(line))));
        }
        if self.words.is_none() {
            let most = MOST_SHOWN.min(height.saturating_sub(5).max(2));
            let first = (self.selected + 1).saturating_sub(most);
            rows.extend(
                (first..self.shown.len().min(first + most)).flat_map(|place| self.choice_rows(place, width)),
            );
        }
        if height >= ROOMY {
            rows.push(Row::default());
        }
        let more = if self.shown.len() > MOST_SHOWN {
            format!("{} of {} · ", self.selected + 1, self.shown.len())
        } else {
            String::new()
        };
        rows.push(Row::of(DIM, &format!(" {more}Enter to select · Esc to cancel")).clipped(width));
        (rows, cursor)
    }
}
