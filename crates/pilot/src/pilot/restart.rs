//! What follows the end of a process: the end of the run, or a new process in the same conversation.

use std::time::{Duration, Instant};

use aye_proto::text::{ending, printable};
use aye_proto::{Ending, Event, Exit, State, status};

use super::{Action, Flight, Pilot};
use crate::clock::Clock;
use crate::courier::Courier;
use crate::profile::matches;
use crate::recovery::is_deliberate;

const CARRY_ON: &str = "Your process was restarted, which ended any commands that were running. \
    Continue the task from where it stopped. Check what is already done before you repeat anything.";
const START_OVER: &str = "An earlier attempt at this task crashed, and its conversation is lost. \
    Check what is already done before you repeat anything.";
const ASK_AGAIN: &str = "Your process was restarted just as it was given the request below. \
    Carry it out, and check what is already done before you repeat anything.";
/// Claude Code can run a tool before it has written the prompt to disk.
const SAVED_WITHIN: Duration = Duration::from_secs(2);
/// How much of its last screen is quoted when a CLI fails with no terminal to show it on.
const LAST_WORDS: usize = 1500;

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    End(Ending),
    /// Start again after a wait, in this conversation or else a new one.
    Restart {
        after: Duration,
        resume: Option<String>,
    },
}

/// What a process left undone.
#[derive(PartialEq)]
enum Work {
    None,
    Unsent(String),
    /// The conversation may or may not hold the prompt.
    InDoubt,
    Begun,
}

/// What became of its conversation.
#[derive(PartialEq)]
enum History {
    Empty,
    Known(String),
    /// A resume has shown that the CLI wrote nothing down.
    Unsaved,
    Lost,
}

impl History {
    fn id(self) -> Option<String> {
        if let Self::Known(id) = self { Some(id) } else { None }
    }
}

impl Pilot {
    /// Takes a last look and finishes the log. Call it for a process that Aye stopped, too.
    pub fn close_process(&mut self, now: Instant) {
        self.look(&mut Clock::at(now));
        if self.results.is_due() {
            self.flush_result();
        }
        let last_screen = self.in_place_of_the_box();
        self.transcript.flush();
        self.transcript.append(&last_screen);
        if self.flight.order.take().is_some() {
            self.actions.push(Action::Chosen(Err("the CLI ended first".into())));
        }
        self.log_finished_text();
    }

    /// The process ended without Aye asking it to.
    pub fn process_ended(&mut self, exit: Exit, now: Instant) -> Next {
        self.settle_message_in_hand(now);
        let work = self.work(now);
        self.close_process(now);
        let seen = &self.flight.seen;
        let in_mid_turn = self.turns.is_running()
            && !seen.signals.turn_finished
            && (seen.signals.announces_turns || seen.verdict.state != State::Idle);
        self.turns.process_ended();
        self.flight.ending = true;
        if is_deliberate(exit) || self.person.just_quit(now) {
            return Next::End(self.deliberate_end(exit, &work, in_mid_turn, now));
        }

        let shown = seen.page.text();
        let says =
            |pattern| !seen.has_been_ready && matches!(exit, Exit::Code(_)) && matches(pattern, &shown);
        let not_found = says(&self.profile.conversation.missing);
        let never_saved = not_found && self.flight.process.reopened;
        if !never_saved && (!self.policy.restart || not_found || says(&self.profile.args.refused)) {
            return Next::End(self.failure(exit.status(), exit, ""));
        }
        let status = if self.policy.exit_on_idle.is_some() { status::FAILED } else { exit.status() };
        let Some(after) = self.failures.record(now - seen.began) else {
            return Next::End(self.failure(
                status,
                exit,
                &format!(", {} times in a row", self.failures.count()),
            ));
        };
        let history = self.history(&work, never_saved);
        match self.hand_on(work, &history) {
            Ok(prompt) => self.courier = prompt.map(|prompt| Courier::new(prompt, now)),
            Err(circumstance) => return Next::End(self.failure(status, exit, circumstance)),
        }
        let restart_in_ms = u64::try_from(after.as_millis()).unwrap_or(u64::MAX);
        self.event(Event::Crashed { status: exit.status(), restart_in_ms });
        if never_saved {
            self.event(Event::Warning {
                message: "the CLI has no record of the conversation, so a new one begins".into(),
            });
        }
        Next::Restart { after, resume: history.id() }
    }

    /// Stops the process and starts another in the same conversation, or says why that cannot be done.
    pub fn restart(&mut self, now: Instant) -> Result<(), String> {
        if self.flight.ending {
            return Err("it is already stopping or starting again".into());
        }
        let is_in_doubt = self.courier.as_ref().is_some_and(Courier::may_have_arrived);
        if self.history(&if is_in_doubt { Work::Begun } else { self.work(now) }, false) == History::Lost {
            return Err(
                "Aye cannot tell which conversation to reopen. Stop it, then resume it with --fresh".into()
            );
        }
        self.settle_message_in_hand(now);
        let work = self.work(now);
        let history = self.history(&work, false);
        self.after_restart = self.hand_on(work, &history).unwrap_or_default();
        self.leave(Next::Restart { after: Duration::ZERO, resume: history.id() }, now);
        Ok(())
    }

    /// The process that `restart` stopped is gone.
    pub fn process_stopped(&mut self, now: Instant) {
        self.close_process(now);
        self.turns.process_ended();
        self.courier = self.after_restart.take().map(|prompt| Courier::new(prompt, now));
    }

    /// A message that may have arrived counts as delivered, and the restart makes sure of it.
    fn settle_message_in_hand(&mut self, now: Instant) {
        let carries_a_message = self.carried.is_some();
        self.flight.has_dropped_a_paste = self.is_typing();
        match self.courier.take_if(|courier| carries_a_message && courier.may_have_arrived()) {
            Some(courier) => self.delivered(&courier.prompt, now),
            None => self.put_back(),
        }
    }

    fn work(&self, now: Instant) -> Work {
        let verdict = &self.flight.seen.verdict;
        // A new conversation that resumes at all holds its first prompt.
        let may_be_unsaved =
            self.task_added.is_some_and(|at| !self.turns.is_running() || now < at + SAVED_WITHIN);
        match &self.courier {
            Some(courier) if courier.may_have_arrived() && self.task.as_ref() == Some(&courier.prompt) => {
                if self.conversation.has_turns {
                    Work::InDoubt
                } else {
                    Work::Begun
                }
            }
            Some(courier) => Work::Unsent(courier.prompt.clone()),
            None if self.turns.is_under_way() && may_be_unsaved => Work::InDoubt,
            None if self.turns.is_under_way()
                || verdict.state == State::Background
                || verdict.carries_on() =>
            {
                Work::Begun
            }
            None => Work::None,
        }
    }

    fn history(&self, work: &Work, never_saved: bool) -> History {
        let Flight { process, seen, .. } = &self.flight;
        match &self.conversation.id {
            _ if never_saved => History::Unsaved,
            _ if !self.conversation.has_turns && matches!(work, Work::None | Work::Unsent(_)) => {
                History::Empty
            }
            Some(id) if !self.profile.conversation.resume.is_empty() => History::Known(id.clone()),
            // The person's own arguments are as good as they were.
            _ if process.resumed && !seen.has_been_ready => History::Empty,
            _ => History::Lost,
        }
    }

    /// Passes the work to the next process, and returns its prompt.
    fn hand_on(&mut self, work: Work, history: &History) -> Result<Option<String>, &'static str> {
        if matches!(work, Work::InDoubt | Work::Begun) {
            self.take_up_after_restart();
        }
        self.next_prompt(work, history)
    }

    /// What the next process is told, or why there can be none.
    fn next_prompt(&self, work: Work, history: &History) -> Result<Option<String>, &'static str> {
        let is_whole_story = *history == History::Unsaved || !self.flight.process.resumed;
        Ok(match (history, work, &self.task) {
            (History::Empty | History::Known(_) | History::Unsaved, Work::None, _) => None,
            (History::Empty | History::Known(_), Work::Unsent(prompt), _) => Some(prompt),
            (History::Unsaved, Work::Unsent(prompt), Some(task)) if prompt == *task => Some(prompt),
            (History::Known(_), Work::InDoubt, Some(task)) => Some(format!("{ASK_AGAIN}\n\n{task}")),
            (History::Known(_), _, _) => Some(CARRY_ON.to_owned()),
            (History::Empty, _, task) => task.clone(),
            (_, _, Some(task)) if is_whole_story => Some(format!("{START_OVER}\n\n{task}")),
            (History::Unsaved, ..) => return Err(", and the interrupted turn was never saved"),
            (History::Lost, ..) => return Err(", and Aye cannot tell which conversation to reopen"),
        })
    }

    /// Its own status stands, unless that would pass unfinished work off as done.
    fn deliberate_end(&mut self, exit: Exit, work: &Work, in_mid_turn: bool, now: Instant) -> Ending {
        if exit.status() != status::DONE {
            let is_obvious = self.audience.terminal;
            return if is_obvious {
                Ending::quiet(exit.status())
            } else {
                self.failure(exit.status(), exit, "")
            };
        }
        let is_detached = !self.audience.terminal && !self.audience.script;
        if self.policy.exit_on_idle.is_some() && self.person.last_key().is_none()
            || is_detached && !self.person.just_quit(now)
        {
            if matches!(work, Work::Unsent(_)) {
                return self.failure(status::FAILED, exit, " before it took the prompt");
            }
            if in_mid_turn {
                return self.failure(status::FAILED, exit, " in the middle of a turn");
            }
            if let Some(trouble) = self.turns.trouble.take() {
                return trouble;
            }
        }
        if self.turns.ended.is_none() || *work != Work::None {
            self.flush_result();
        }
        Ending::quiet(status::DONE)
    }

    fn failure(&self, status: i32, exit: Exit, circumstance: &str) -> Ending {
        let mut reason = format!("{} {exit}{circumstance}", self.profile.name);
        let shown = self.flight.seen.page.text();
        if !self.audience.terminal && !shown.is_empty() {
            let lines: Vec<&str> = shown.lines().filter(|line| !line.is_empty()).collect();
            reason += &format!(". Its last screen:\n{}", printable(&ending(&lines.join("\n"), LAST_WORDS)));
        }
        Ending::because(status, reason)
    }
}
