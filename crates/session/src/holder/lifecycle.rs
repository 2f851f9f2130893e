//! Starts the agent's process, starts it again after a crash, and stops it with all that it started.

use std::io;
use std::time::{Duration, Instant};

use aye_pilot::{Next, replay};
use aye_proto::wire::ToClient;
use aye_proto::{Ending, Event, Exit, State, duration, status};
use aye_sys::ChildChange;

use super::Holder;
use super::sweep::{Progress, Sweep};
use crate::conversation::Finder;

/// How long the CLI's own exit command gets before signals follow.
const EXIT_COMMAND: Duration = Duration::from_secs(3);
/// More than a PTY holds. A process that was left behind could write for ever.
const LAST_READS: usize = 64;

pub enum Phase {
    Waiting {
        until: Instant,
        resume: Option<String>,
    },
    Running,
    Sweeping {
        sweep: Sweep,
        then: Next,
    },
    /// Only the client's last bytes are left to write.
    Over,
}

impl Holder<'_> {
    /// Returns when the phase next needs the time.
    pub(super) fn advance_phase(&mut self, buffer: &mut [u8], now: Instant) -> Option<Instant> {
        match &mut self.phase {
            Phase::Running | Phase::Over => return None,
            Phase::Waiting { until, .. } if *until > now => return Some(*until),
            Phase::Waiting { .. } if self.pilot.needs_prompt_to_start() => return None,
            Phase::Waiting { resume, .. } => {
                let resume = resume.take();
                if let Err(error) = self.start(resume, now) {
                    let program = self.launcher.launch.command.first().map_or("", String::as_str);
                    self.finish(
                        Ending::because(status::FAILED, format!("cannot run {program}: {error}")),
                        now,
                    );
                }
            }
            Phase::Sweeping { sweep, .. } => match sweep.step(&self.marker, now) {
                Progress::Again(at) => return Some(at),
                Progress::Done(left) => self.swept(&left, buffer, now),
            },
        }
        self.advance_phase(buffer, now)
    }

    fn start(&mut self, resume: Option<String>, now: Instant) -> io::Result<()> {
        let prompt = self.pilot.take_prompt_as_argument(now);
        let (program, process) =
            self.launcher.prepare(resume, prompt.as_deref(), self.pilot.is_read_only())?;
        self.finder = Finder::new();
        self.reactor.discard_backlog(self.agent);
        let pid = self.pty.spawn(&program)?;
        (self.pid, self.phase) = (Some(pid), Phase::Running);
        self.event(
            Event::Started { cli: self.launcher.launch.cli.clone(), pid, resumed: process.resumed },
            now,
        );
        self.pilot.process_started(process, now);
        Ok(())
    }

    pub(super) fn child_changed(&mut self, buffer: &mut [u8], now: Instant) {
        let change = self.pty.child_change();
        if change.is_some() {
            self.drain(buffer, LAST_READS, now);
        }
        match change {
            Some(ChildChange::Ended(exit)) => self.process_ended(exit, now),
            Some(ChildChange::Stopped { .. }) if self.link.as_ref().is_some_and(|link| link.on_terminal) => {
                self.stopped_with_client = true;
                self.pilot.suspend(true, now);
                self.link.iter().for_each(|link| link.take_keys(self.reactor, false));
                self.tell(&ToClient::Suspend);
            }
            // There is no shell to continue it.
            Some(ChildChange::Stopped { by_job_control: true }) => self.pty.continue_child(),
            Some(ChildChange::Stopped { .. }) | None => {}
        }
    }

    pub(super) fn continue_agent(&mut self) {
        if std::mem::take(&mut self.stopped_with_client) {
            self.pty.continue_child();
        }
    }

    fn process_ended(&mut self, exit: Exit, now: Instant) {
        self.pid = None;
        self.logs.record(replay::EXIT, &exit.status().to_string(), now);
        if let Phase::Sweeping { sweep, .. } = &mut self.phase {
            return sweep.hurry(now);
        }
        self.find_conversation();
        let next = self.pilot.process_ended(exit, now);
        self.act(now);
        let on_terminal = self.link.as_ref().is_some_and(|link| link.on_terminal);
        match next {
            // What a person leaves running on purpose stays, as it would after the bare CLI.
            Next::End(ending) if on_terminal && exit == Exit::Code(0) => self.finish(ending, now),
            Next::End(_) => self.phase = Phase::Sweeping { sweep: Sweep::at(now), then: next },
            Next::Restart { after, .. } => {
                let note = format!(
                    "{} {exit}; starting it again in {}",
                    self.launcher.launch.cli,
                    duration::show(after)
                );
                self.restart_note = Some(note);
                self.phase = Phase::Sweeping { sweep: Sweep::at(now), then: next };
            }
        }
    }

    pub(super) fn stop(&mut self, ending: Ending, now: Instant) {
        self.pilot.stand_down();
        self.end(ending, false, now);
    }

    /// With `asked`, the CLI's own exit command is on the way.
    pub(super) fn end(&mut self, ending: Ending, asked: bool, now: Instant) {
        match &mut self.phase {
            Phase::Over => {}
            Phase::Sweeping { sweep, then } => {
                sweep.hurry(now);
                *then = Next::End(ending);
            }
            Phase::Waiting { .. } | Phase::Running => {
                let sweep = Sweep::at(if asked { now + EXIT_COMMAND } else { now });
                self.phase = Phase::Sweeping { sweep, then: Next::End(ending) };
            }
        }
    }

    fn swept(&mut self, left: &[u32], buffer: &mut [u8], now: Instant) {
        self.pty.child_change();
        self.pid = None;
        self.drain(buffer, LAST_READS, now);
        if !left.is_empty() {
            self.warn(format!("these processes of the agent could not be ended: {left:?}"), now);
        }
        match std::mem::replace(&mut self.phase, Phase::Over) {
            Phase::Sweeping { then: Next::End(ending), .. } => self.finish(ending, now),
            Phase::Sweeping { then: Next::Restart { after, resume }, .. } => {
                self.announce_restart(now);
                self.phase = Phase::Waiting { until: now + after, resume };
            }
            other => self.phase = other,
        }
    }

    fn announce_restart(&mut self, now: Instant) {
        let note = self.restart_note.take().unwrap_or_default();
        let undo = self.pilot.screen().undo();
        match &self.link {
            Some(link) if link.on_terminal => {
                self.output(format!("{undo}\x1b[m\r\nay: {note}\r\n").as_bytes(), now)
            }
            _ => self.tell(&ToClient::Note(note)),
        }
    }

    fn finish(&mut self, ending: Ending, now: Instant) {
        self.pilot.close_process(now);
        self.act(now);
        self.event(Event::State { state: State::Exited, error: None, why: "the run is over".into() }, now);
        self.event(Event::Exited { status: ending.status, reason: ending.reason.clone() }, now);
        self.logs.finish();
        self.act(now);
        // It holds only the socket and the hook files.
        let _ = std::fs::remove_dir_all(&self.folder);
        if let Some(link) = &mut self.link {
            link.take_keys(self.reactor, false);
            link.set_label("");
            link.refresh(self.reactor, self.pilot.screen(), now);
        }
        self.tell(&ToClient::Ended(ending));
        self.phase = Phase::Over;
    }
}
