//! What the agent's events do to the conversation on the screen.

use std::time::Instant;

use aye_agent::Event;
use aye_llm::Delta;

use crate::app::App;
use crate::blocks::{Block, marked, reply_mark};
use crate::questions;
use crate::text::Row;

const REPLAYED_EVENTS: usize = 200;

impl App {
    fn end_thinking(&mut self) {
        if let Some((text, since)) = self.work.thinking.take().filter(|(text, _)| !text.trim().is_empty()) {
            self.show(Block::Thinking(text, since.elapsed()));
        }
    }

    pub fn commit_reply(&mut self, is_all: bool) {
        let (width, is_first) = (self.width().saturating_sub(2), !self.work.reply.has_begun());
        let mut rows = self.work.reply.settle(width);
        if is_all {
            rows.extend(std::mem::take(&mut self.work.reply).open(width));
        }
        self.done.extend((is_first && !rows.is_empty()).then(Row::default));
        self.done.extend(marked(rows, is_first.then(reply_mark).as_ref(), 2));
    }

    pub fn end_reply(&mut self) {
        self.end_thinking();
        self.commit_reply(true);
        self.work.drafts.clear();
    }

    pub fn replay(&mut self, events: Vec<Event>) {
        let skipped = events.len().saturating_sub(REPLAYED_EVENTS);
        if skipped > 0 {
            self.note("Earlier messages are left out here. /export has them all.");
        }
        events.into_iter().skip(skipped).for_each(|event| self.hear(event));
    }

    pub fn hear(&mut self, event: Event) {
        self.work.retry.take_if(|_| matches!(event, Event::Delta(_)));
        match event {
            Event::Prompted(text) => self.show(Block::Prompt(text)),
            Event::Delta(Delta::Thinking(text)) => {
                self.work.thinking.get_or_insert((String::new(), Instant::now())).0 += &text
            }
            Event::Delta(Delta::Text(text)) => {
                self.end_thinking();
                self.work.reply.push(&text);
            }
            Event::Delta(Delta::Arguments { index, name, text }) => {
                self.end_thinking();
                self.work.drafts.entry(index).or_insert((name, String::new())).1 += &text;
            }
            Event::Replied(text) => {
                self.end_reply();
                if !text.trim().is_empty() {
                    self.keep(Block::Reply(text));
                }
            }
            Event::Retry { why, wait, .. } => {
                if std::mem::take(&mut self.work).reply.has_begun() {
                    self.note("That reply broke off, and is asked for again.");
                }
                self.work.retry = Some((why, Instant::now() + wait));
            }
            Event::Called(call) => self.work.calls.push((call, String::new())),
            Event::Progress { id, text } => {
                self.work.calls.iter_mut().filter(|it| it.0.id == id).for_each(|it| it.1.clone_from(&text))
            }
            Event::Finished { id, outcome, diff } => {
                if let Some(index) = self.work.calls.iter().position(|it| it.0.id == id) {
                    let call = self.work.calls.remove(index).0;
                    self.show(Block::Call(call, outcome, diff));
                }
            }
            Event::Todos(todos) => self.todos = todos,
            Event::Status(status) => self.status = status,
            Event::Doing(what) => self.work.doing = what.into(),
            Event::Note(text) => self.note(text),
            Event::Ask(question, reply) => {
                self.waiting_dialog = Some(questions::dialog(self, question, reply))
            }
            Event::Mode(_) | Event::Spent(_) => {}
        }
    }
}
