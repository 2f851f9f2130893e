//! What follows the end of a process: the end of the run, or a new process in the same conversation.

use std::time::{Duration, Instant};

use aye_proto::text::{ending, printable};
use aye_proto::{Ending, Event, Exit, State, status};

use super::{Audience, Pilot};
use crate::clock::Clock;
use crate::courier::Courier;
use crate::profile::matches;
use crate::recovery::is_deliberate;

const CARRY_ON: &str = "Your process was restarted after a crash, which ended any commands that were running. \
    Continue the task from where it stopped. Check what is already done before you repeat anything.";
const START_OVER: &str = "An earlier attempt at this task crashed, and its conversation is lost. \
    Check what is already done before you repeat anything.";
/// How much of its last screen is quoted when a CLI fails with no terminal to show it on.
const LAST_WORDS: usize = 1500;

#[derive(Debug, PartialEq)]
pub enum Next {
    End(Ending),
    /// Start again after a wait, in this conversation or else a new one.
    Restart {
        after: Duration,
        resume: Option<String>,
    },
}

impl Pilot {
    /// Takes a last look and finishes the log. Call it for a process that Aye stopped, too.
    pub fn close_process(&mut self, now: Instant) {
        let seen = &mut self.flight.seen;
        if seen.look(&mut Clock::at(now)) && !self.flight.ending && seen.shows_conversation() {
            self.transcript.frame(&seen.page.rows[..seen.reading.conversation_rows]);
        }
        if self.results.is_due() {
            self.flush_result();
        }
        self.transcript.flush();
        self.log_finished_text();
    }

    /// The process ended without Aye asking it to.
    pub fn process_ended(&mut self, exit: Exit, now: Instant) -> Next {
        let before = &self.flight.seen.verdict;
        let was_working =
            self.turns.is_under_way() || before.state == State::Background || before.carries_on();
        let was_busy = self.turns.is_running() && before.state == State::Busy;
        self.close_process(now);
        self.turns.process_ended();
        self.flight.ending = true;
        if is_deliberate(exit) || self.person.just_quit(now) {
            return Next::End(self.deliberate_end(exit, was_busy));
        }

        let (shown, ready) = (self.flight.seen.page.text(), self.flight.seen.has_been_ready);
        let never_saved = !ready
            && self.failures.count() > 0
            && self.flight.process.resumed
            && matches(&self.profile.conversation.missing, &aye_proto::text::one_line(&shown));
        let refused = !ready
            && !never_saved
            && matches!(exit, Exit::Code(_))
            && [&self.profile.args.refused, &self.profile.conversation.missing]
                .into_iter()
                .any(|it| matches(it, &shown));
        if !self.policy.restart || refused {
            return Next::End(self.failure(exit.status(), exit, ""));
        }
        let status = if self.policy.exit_on_idle.is_some() { status::FAILED } else { exit.status() };
        let Some(after) = self.failures.record(now - self.flight.began) else {
            return Next::End(self.failure(
                status,
                exit,
                &format!(", {} times in a row", self.failures.count()),
            ));
        };

        let may_have_arrived = self.courier.as_ref().is_some_and(Courier::may_have_arrived);
        let has_turns = (self.conversation.has_turns || was_working || may_have_arrived) && !never_saved;
        let can_resume = has_turns && !self.profile.conversation.resume.is_empty();
        let resume = self.conversation.id.clone().filter(|_| can_resume);
        let undelivered = self.courier.take().filter(|_| !may_have_arrived).map(|courier| courier.prompt);
        let prompt = match (&resume, &self.task) {
            (Some(_), _) => undelivered.or((was_working || may_have_arrived).then(|| CARRY_ON.to_owned())),
            (None, Some(task)) if undelivered.as_ref() == Some(task) && (!has_turns || !ready) => undelivered,
            (None, Some(task)) if never_saved || !self.flight.process.resumed => {
                Some(format!("{START_OVER}\n\n{task}"))
            }
            (None, _) if never_saved && undelivered.is_some() => {
                return Next::End(self.failure(status, exit, ", and the interrupted turn was never saved"));
            }
            (None, _) if !has_turns => None,
            (None, _) if self.flight.process.resumed && !ready => undelivered,
            (None, _) => {
                return Next::End(self.failure(
                    status,
                    exit,
                    ", and Aye cannot tell which conversation to reopen",
                ));
            }
        };
        self.courier = prompt.map(|prompt| Courier::new(prompt, now));
        let restart_in_ms = u64::try_from(after.as_millis()).unwrap_or(u64::MAX);
        self.event(Event::Crashed { status: exit.status(), restart_in_ms });
        self.published = None;
        Next::Restart { after, resume }
    }

    /// Its own status stands, unless that would pass unfinished work off as done.
    fn deliberate_end(&mut self, exit: Exit, was_busy: bool) -> Ending {
        if exit.status() != status::DONE {
            let is_obvious = self.audience == Audience::Terminal;
            return if is_obvious {
                Ending::quiet(exit.status())
            } else {
                self.failure(exit.status(), exit, "")
            };
        }
        if self.policy.exit_on_idle.is_some() && self.person.last_key().is_none() {
            if self.courier.as_ref().is_some_and(|courier| !courier.may_have_arrived()) {
                return self.failure(status::FAILED, exit, " before it took the prompt");
            }
            if was_busy && self.flight.seen.verdict.state == State::Busy && self.flight.seen.verdict.reported
            {
                return self.failure(status::FAILED, exit, " in the middle of a turn");
            }
            if let Some(trouble) = self.turns.trouble.take() {
                return trouble;
            }
        }
        if self.turns.ended.is_none() || was_busy {
            self.flush_result();
        }
        Ending::quiet(status::DONE)
    }

    fn failure(&self, status: i32, exit: Exit, circumstance: &str) -> Ending {
        let mut reason = format!("{} {exit}{circumstance}", self.profile.name);
        let shown = self.flight.seen.page.text();
        if self.audience != Audience::Terminal && !shown.is_empty() {
            let lines: Vec<&str> = shown.lines().filter(|line| !line.is_empty()).collect();
            reason += &format!(". Its last screen:\n{}", printable(&ending(&lines.join("\n"), LAST_WORDS)));
        }
        Ending::because(status, reason)
    }
}
