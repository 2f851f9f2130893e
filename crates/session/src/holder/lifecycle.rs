//! Starts the agent's process, starts it again, and stops it with all that it started.

use std::io;
use std::time::{Duration, Instant};

use aye_pilot::{Next, replay};
use aye_proto::wire::ToClient;
use aye_proto::{Ending, Event, Exit, Occasion, State, duration, status};
use aye_store::Home;
use aye_sys::{ChildChange, tree};

use super::Holder;
use super::launcher::Launcher;
use super::link::Role;

use super::requests::Awaited;
use super::sweep::Sweep;
use crate::conversation::Finder;
use crate::environment::marker;
use crate::saved::Saved;

/// How long the CLI's own exit command gets before signals follow.
const EXIT_COMMAND: Duration = Duration::from_secs(3);
/// More than a PTY holds. A process that was left behind could write for ever.
const LAST_READS: usize = 64;

pub enum Phase {
    /// `until` is `None` while a prompt that the start needs has not come.
    Waiting {
        until: Option<Instant>,
        resume: Option<String>,
    },
    Running,
    Sweeping {
        sweep: Sweep,
        then: Next,
    },
    /// Only the clients' last bytes are left to write.
    Over,
}

impl Phase {
    pub fn due(&self) -> Option<Instant> {
        match self {
            Self::Waiting { until, .. } => *until,
            Self::Sweeping { sweep, .. } => Some(sweep.next),
            Self::Running | Self::Over => None,
        }
    }

    pub fn is_ending(&self) -> bool {
        matches!(self, Self::Over | Self::Sweeping { then: Next::End(_), .. })
    }
}

/// The agent's processes. Agents that it started have holders and lives of their own.
fn family(launcher: &Launcher, home: &Home, helpers: &[u32]) -> Vec<u32> {
    let holders = || home.living().into_iter().map(|agent| agent.holder_pid);
    tree::offspring(&marker(&launcher.launch.id), || holders().chain(helpers.iter().copied()).collect())
}

impl Holder<'_> {
    /// The holder's own children. An errand outlives a restart, but not the run.
    fn helpers(&self, now: Instant) -> Vec<u32> {
        self.notifier.pids(now).chain(self.errands.pids().filter(|_| !self.phase.is_ending())).collect()
    }

    pub(super) fn advance_phase(&mut self, buffer: &mut [u8], now: Instant) {
        let helpers = self.helpers(now);
        if let Phase::Sweeping { sweep, .. } = &mut self.phase
            && let Some(left) = sweep.step(|| family(&self.launcher, &self.home, &helpers), now)
        {
            self.swept(&left, buffer, now);
        }
        let Phase::Waiting { until, resume } = &mut self.phase else { return };
        until.take_if(|until| *until <= now);
        if until.is_none() && !self.pilot.needs_prompt_to_start() {
            let resume = resume.take();
            if let Err(error) = self.start(resume, now) {
                let program = self.launcher.launch.command.first().map_or("", String::as_str);
                self.finish(Ending::because(status::FAILED, format!("cannot run {program}: {error}")), now);
            }
        }
    }

    fn start(&mut self, resume: Option<String>, now: Instant) -> io::Result<()> {
        self.take_the_next_seat(now).map_err(io::Error::other)?;
        if self.cruise.is_headless() {
            self.phase = Phase::Running;
            self.save_launch();
            self.answer(|awaited| awaited == Awaited::Start, &[ToClient::Accepted(String::new())]);
            return Ok(());
        }
        let comeback = self.launcher.launch.comeback.take();
        let read_only = comeback.map_or(self.pilot.is_read_only(), |comeback| comeback.read_only);
        let prompt = self.pilot.take_prompt_as_argument(now);
        let (program, process) = self.launcher.prepare(resume, prompt.as_deref(), read_only)?;
        self.finder = Finder::new();
        self.reactor.discard_backlog(self.agent);
        let pid = self.pty.spawn(&program)?;
        (self.pid, self.phase) = (Some(pid), Phase::Running);
        self.event(
            Event::Started { cli: self.launcher.launch.cli.clone(), pid, resumed: process.resumed },
            now,
        );
        self.cruise.meters.meter.starts_midway = process.resumed;
        self.pilot.process_started(process, now);
        if !self.has_had_a_turn {
            self.save_launch();
        }
        self.act(now);
        self.answer(|awaited| awaited == Awaited::Start, &[ToClient::Accepted(String::new())]);
        Ok(())
    }

    pub(super) fn save_launch(&mut self) {
        let is_as_launched = self.is_on_its_first_seat();
        let Some(records) = self.records.as_mut().filter(|_| is_as_launched) else { return };
        let saved = Saved::of(&self.launcher.launch, &self.launcher.profile).and_then(|saved| {
            self.account = saved.account.clone();
            aye_store::save_json(&records.folder.launch(), &saved)
        });
        records.check(saved);
    }

    pub(super) fn find_conversation(&mut self, now: Instant) {
        let helpers = self.helpers(now);
        let family = || family(&self.launcher, &self.home, &helpers);
        if let Some(id) = self.finder.find(&self.launcher.profile, family) {
            self.pilot.conversation_found(id);
        }
    }

    pub(super) fn child_changed(&mut self, buffer: &mut [u8], now: Instant) {
        let change = self.pty.child_change();
        if change.is_some() {
            self.drain(buffer, LAST_READS, now);
        }
        let launcher = self.links.iter_mut().find(|link| link.role == Role::Launcher);
        match (change, launcher) {
            (Some(ChildChange::Ended(exit)), _) => self.process_ended(exit, now),
            (Some(ChildChange::Stopped { .. }), Some(link)) => {
                self.stopped_with_client = true;
                self.pilot.suspend(true, now);
                link.take_keys(self.reactor, false);
                link.send(self.reactor, &ToClient::Suspend);
            }
            // There is no shell to continue it.
            (Some(ChildChange::Stopped { by_job_control: true }), None) => self.pty.continue_child(),
            (Some(ChildChange::Stopped { .. }) | None, _) => {}
        }
    }

    pub(super) fn continue_agent(&mut self, now: Instant) {
        if std::mem::take(&mut self.stopped_with_client) {
            self.pilot.suspend(false, now);
            self.pty.continue_child();
        }
    }

    fn process_ended(&mut self, exit: Exit, now: Instant) {
        self.pid = None;
        self.continue_agent(now);
        self.logs.record(replay::EXIT, &exit.status().to_string(), now);
        if let Phase::Sweeping { sweep, .. } = &mut self.phase {
            return sweep.hurry(now);
        }
        self.find_conversation(now);
        let next = self.pilot.process_ended(exit, now);
        self.act(now);
        match &next {
            // What a person leaves running on purpose stays, as it would after the bare CLI.
            Next::End(ending) if exit == Exit::Code(0) && self.links.iter().any(|link| link.is_active()) => {
                return self.finish(ending.clone(), now);
            }
            Next::End(Ending { status, reason: Some(reason) }) if *status != status::DONE => {
                self.event(
                    Event::Notice {
                        occasion: Occasion::Failed,
                        message: aye_proto::text::beginning(reason, 2000),
                    },
                    now,
                );
            }
            Next::End(_) => {}
            Next::Restart { after, .. } => {
                let note = format!(
                    "{} {exit}; starting it again in {}",
                    self.launcher.launch.cli,
                    duration::show(*after)
                );
                self.event(Event::State { state: State::Starting, error: None, why: note.clone() }, now);
                self.restart_note = Some(note);
            }
        }
        self.phase = Phase::Sweeping { sweep: Sweep::at(now), then: next };
    }

    /// By signals alone.
    pub(super) fn stop(&mut self, ending: Ending, now: Instant) {
        self.pilot.stand_down();
        self.end(Next::End(ending), false, now);
    }

    /// With `asked`, the CLI's own exit command is on the way.
    pub(super) fn end(&mut self, next: Next, asked: bool, now: Instant) {
        match &mut self.phase {
            Phase::Over => {}
            Phase::Sweeping { sweep, then } => {
                sweep.hurry(now);
                *then = next;
            }
            Phase::Waiting { .. } | Phase::Running => {
                let sweep = Sweep::at(if asked { now + EXIT_COMMAND } else { now });
                self.phase = Phase::Sweeping { sweep, then: next };
            }
        }
    }

    fn swept(&mut self, left: &[u32], buffer: &mut [u8], now: Instant) {
        self.pty.child_change();
        self.pid = None;
        self.drain(buffer, LAST_READS, now);
        if !left.is_empty() {
            let trouble = format!("these processes of the agent could not be ended: {left:?}");
            self.answer(|awaited| awaited == Awaited::End, &[ToClient::Note(trouble.clone())]);
            self.warn(trouble, now);
        }
        match std::mem::replace(&mut self.phase, Phase::Over) {
            Phase::Sweeping { then: Next::End(ending), .. } => self.finish(ending, now),
            Phase::Sweeping { then: Next::Restart { after, resume }, .. } => {
                self.phase = Phase::Waiting { until: Some(now + after), resume };
                self.announce_restart(now);
            }
            other => self.phase = other,
        }
    }

    fn announce_restart(&mut self, now: Instant) {
        let note = self.restart_note.take().unwrap_or_else(|| {
            self.pilot.process_stopped(now);
            match self.cruise.progress().filter(|_| self.cruise.is_running()) {
                Some(progress) => format!("starting {}", progress.agent),
                None => format!("starting {} again, as asked", self.launcher.launch.cli),
            }
        });
        self.act(now);
        self.output(format!("{}\x1b[m\r\nay: {note}\r\n", self.pilot.screen().undo()).as_bytes(), now);
        self.script.into_iter().for_each(|script| self.reply(script, &ToClient::Note(note.clone())));
    }

    fn finish(&mut self, ending: Ending, now: Instant) {
        self.phase = Phase::Over;
        let ending = self.end_loop(ending, now);
        self.drain_pipe(now);
        self.pilot.close_process(now);
        self.pilot.abandon_messages(&ending);
        self.act(now);
        let why = ending.reason.clone().unwrap_or_else(|| format!("it ended with status {}", ending.status));
        self.event(Event::State { state: State::Exited, error: None, why }, now);
        self.event(Event::Exited { status: ending.status, reason: ending.reason.clone() }, now);
        self.logs.finish();
        self.act(now);
        self.records.take().into_iter().for_each(|records| records.retire());
        let ended = ToClient::Ended(ending);
        for link in &mut self.links {
            link.take_keys(self.reactor, false);
            link.set_label("");
            link.refresh(self.reactor, self.pilot.screen(), now);
            link.send(self.reactor, &ended);
        }
        self.script.into_iter().for_each(|script| self.reply(script, &ended));
        self.answer(|_| true, &[ended]);
    }
}
