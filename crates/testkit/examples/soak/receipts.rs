//! What an agent really got and did, by its own log or by its model's. Nothing here comes from Aye.

use aye_testkit::model::Model;
use serde_json::Value;

use crate::now;

pub const TASK: &str = "Do the next step.";
pub const MESSAGE: &str = "Message number ";
/// Each prompt that takes up earlier work says so.
const AGAIN: &str = "heck what is already done before you repeat anything";

#[derive(Clone, Debug)]
pub struct Receipt {
    pub at: f64,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    /// `is_marked`: the prompt says that some of it may be done.
    Request {
        subject: Subject,
        is_marked: bool,
    },
    /// A prompt that only goes on with the last one, or tidies up.
    Aside,
    Finished,
    Limited,
    Chose {
        title: String,
        option: String,
    },
    /// A key or a text that had no purpose.
    Stray(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subject {
    Task,
    Message(u32),
}

fn prompt(text: &str) -> What {
    let numbers = text.split(MESSAGE).skip(1).filter_map(|rest| rest.split_once('.')?.0.parse().ok());
    let subjects: Vec<Subject> =
        text.matches(TASK).map(|_| Subject::Task).chain(numbers.map(Subject::Message)).collect();
    let is_marked = text.contains(AGAIN);
    match subjects[..] {
        [subject] => What::Request { subject, is_marked },
        [] if is_marked || text == "/clear" || text.starts_with("You asked to run") => What::Aside,
        _ => What::Stray(format!("the prompt {text:?}")),
    }
}

pub fn of_the_fake(log: &[Value]) -> Vec<Receipt> {
    let receipt = |entry: &Value| {
        let text = |field: &str| entry[field].as_str().unwrap().to_owned();
        let what = match text("event").as_str() {
            "prompt" => prompt(&text("text")),
            "finished" => What::Finished,
            "failed" => What::Limited,
            "chose" => What::Chose { title: text("title"), option: text("option") },
            "stray" => What::Stray(format!("the key `{}` at {:?}", text("key"), text("place"))),
            _ => return None,
        };
        Some(Receipt { at: entry["at"].as_f64()?, what })
    };
    log.iter().filter_map(receipt).collect()
}

/// Finds a real CLI's prompts in its requests, each of which repeats the whole conversation.
pub struct Listener {
    pub model: Model,
    known: Vec<String>,
    was_refused: bool,
    receipts: Vec<Receipt>,
}

impl Listener {
    pub fn new(model: Model) -> Self {
        Self { model, known: Vec::new(), was_refused: false, receipts: Vec::new() }
    }

    pub fn listen(&mut self) -> &[Receipt] {
        // A CLI adds notes of its own.
        let is_ours = |text: &String| [TASK, MESSAGE, AGAIN].iter().any(|sign| text.contains(sign));
        for request in self.model.take_requests() {
            let at = now() - request.at.elapsed().as_secs_f64();
            // Claude Code adds a line break to a prompt that got no reply.
            let said: Vec<String> =
                request.said.into_iter().filter(is_ours).map(|it| it.trim().into()).collect();
            let mut old = said.iter().zip(&self.known).take_while(|(a, b)| a == b).count();
            // A CLI that was killed can forget its last turn, and then get the same words anew.
            if old == said.len()
                && request.results == 0
                && !self.was_refused
                && request.newest.iter().any(is_ours)
            {
                old -= 1;
            }
            let calls_a_tool =
                request.results == 0 && request.newest.iter().any(|text| text.contains("@run"));
            let end = if request.is_refused {
                Some(What::Limited)
            } else {
                (!calls_a_tool).then_some(What::Finished)
            };
            self.receipts.extend(
                said[old..].iter().map(|text| prompt(text)).chain(end).map(|what| Receipt { at, what }),
            );
            (self.known, self.was_refused) = (said, request.is_refused);
        }
        &self.receipts
    }
}
