//! The tools that speak to the person: a question, and the way into and out of PLAN.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aye_llm::Delta;
use aye_sys::files;

use super::{Choice, Offer};
use crate::session::Entry;
use crate::turn::Thread;
use crate::{Agent, Answer, CallView, Event, Mode, Permission, Question};

const FIRST_WORDS: &str = "amber bold brisk calm clear deep eager fair fresh gentle keen level lucky merry north plain quick quiet \
    ready royal salty sharp silver sound steady still sunny swift tidy true warm wise";
const SECOND_WORDS: &str = "anchor beacon breeze cabin canvas chart compass cove current deck ferry fjord galley harbour helm island \
    keel lagoon lantern mast oar otter pier pilot reef rudder sail sextant star tern tide voyage";

fn save_plan(folder: &Path, text: &str) -> io::Result<PathBuf> {
    files::create_private_folder(folder)?;
    let pick = |words: &'static str| {
        words.split(' ').nth(getrandom::u32().unwrap_or(0) as usize % 32).unwrap_or("plan")
    };
    let mut attempt = 0;
    loop {
        attempt += 1;
        let number = if attempt > 100 { format!("-{attempt}") } else { String::new() };
        let path = folder.join(format!("{}-{}{number}.md", pick(FIRST_WORDS), pick(SECOND_WORDS)));
        match files::private().write(true).create_new(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            file => return writeln!(file?, "{}", text.trim_end()).map(|()| path),
        }
    }
}

impl Agent {
    fn switch_to(&self, mode: Mode) {
        self.controls.set_mode(mode);
        self.tell(Event::Mode(mode));
    }

    pub(crate) async fn ask_choice(
        &self,
        thread: &Thread<'_>,
        call: &CallView,
        choice: &Choice,
    ) -> Result<String, String> {
        if !(2..=4).contains(&choice.options.len()) {
            return Err("Give 2 to 4 options.".into());
        }
        let options = choice.options.iter().map(|offer| match offer {
            Offer::Bare(label) => (label.clone(), String::new()),
            Offer::Described { label, description } => {
                (label.clone(), description.clone().unwrap_or_default())
            }
        });
        let question = choice.question.clone();
        match self
            .ask(Question::Choice {
                call: call.clone(),
                question,
                options: options.collect(),
                is_multiple: choice.is_multiple,
            })
            .await
        {
            Some(Answer::Chosen(labels)) => Ok(format!("The user chose: {}", labels.join(", "))),
            Some(Answer::No(words)) if !words.trim().is_empty() => Ok(format!("The user answered: {words}")),
            Some(_) => {
                thread.is_over.set(true);
                Err("The user did not answer. Wait for what they say next.".into())
            }
            None if self.controls.mode() != Mode::Normal => {
                Err("Nobody is there to answer. Choose what is safest, and say what you assumed.".into())
            }
            None => {
                self.refused.borrow_mut().get_or_insert(format!("a choice: {}", choice.question));
                Err("Nobody is there to answer. Say what you need to know, and stop.".into())
            }
        }
    }

    pub(crate) async fn enter_plan_mode(
        &self,
        thread: &Thread<'_>,
        call: &CallView,
    ) -> Result<String, String> {
        if self.controls.mode() != Mode::Plan {
            if !self.options.is_attended {
                return Err("Nobody is there to accept a plan. Go on in the present mode.".into());
            }
            self.ask_leave(
                thread,
                Permission { call: call.clone(), diff: None, warning: None, always: None },
            )
            .await?;
            self.switch_to(Mode::Plan);
        }
        Ok("The mode is PLAN.".into())
    }

    pub(crate) async fn present_plan(
        &self,
        thread: &Thread<'_>,
        call: &CallView,
        plan: &str,
    ) -> Result<String, String> {
        if self.controls.mode() != Mode::Plan || plan.trim().is_empty() {
            return Err("This needs a plan, and the mode PLAN. In another mode, just do the work.".into());
        }
        let text = self.hide_keys(plan);
        let path = save_plan(&self.places.state.join("plans"), &text)
            .map_err(|error| format!("The plan cannot be saved: {error}."))?;
        self.record(thread, Entry::Planned { path: path.clone(), text: text.clone() })
            .map_err(|fault| fault.message)?;
        let mode = match self
            .ask(Question::Plan { call: call.clone(), text: text.clone(), path: path.clone() })
            .await
        {
            Some(Answer::Yes) => Mode::Normal,
            Some(Answer::Always) => Mode::Auto,
            Some(Answer::No(why)) if !why.trim().is_empty() => {
                return Err(format!("The user did not accept the plan, and says: {why}"));
            }
            Some(_) => {
                thread.is_over.set(true);
                return Err("The user did not accept the plan. Wait for what they say next.".into());
            }
            None => {
                thread.is_over.set(true);
                self.tell(Event::Delta(Delta::Text(text.clone())));
                self.tell(Event::Replied(text.clone()));
                thread.said.replace(text);
                self.note(format!("the plan is saved in {}", path.display()));
                return Ok("The plan is saved. The user has yet to read it.".into());
            }
        };
        self.switch_to(mode);
        Ok(format!("The user accepted the plan, which is saved in {}. Carry it out.", path.display()))
    }
}
