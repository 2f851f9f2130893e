//! Starts errands and collects their answers, so that the holder never waits for git or a check.

use std::collections::HashMap;
use std::io;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use aye_cruise::Input;
use aye_proto::duration;
use aye_sys::{Token, process, sandbox, tree};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Holder;
use crate::errand::{Answer, Errand};

/// A turn goes on without its snapshot after this long.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(120);
const MAX_ANSWER: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Snapshot,
    Prepare,
    Assess,
    Call,
    /// It answers a knock on the door, and has nothing to tell the holder.
    Relay,
}

struct Running {
    purpose: Purpose,
    pid: u32,
    unfinished_line: Vec<u8>,
    deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Errands {
    running: HashMap<Token, Running>,
    /// A failure is reported once, until a snapshot has worked again.
    snapshots_fail: bool,
}

impl Errands {
    pub fn has(&self, token: Token) -> bool {
        self.running.contains_key(&token)
    }

    pub fn pid_of(&self, purpose: Purpose) -> Option<u32> {
        self.running.values().find(|errand| errand.purpose == purpose).map(|errand| errand.pid)
    }

    pub fn count(&self, purpose: Purpose) -> usize {
        self.running.values().filter(|errand| errand.purpose == purpose).count()
    }

    pub fn pids(&self) -> impl Iterator<Item = u32> {
        self.running.values().map(|errand| errand.pid)
    }

    pub fn due(&self) -> Option<Instant> {
        self.running.values().filter_map(|errand| errand.deadline).min()
    }
}

fn typed<T: DeserializeOwned>(outcome: Result<Value, String>) -> Result<T, String> {
    serde_json::from_value(outcome?).map_err(|error| error.to_string())
}

impl Holder<'_> {
    pub(super) fn send_on(&mut self, errand: &Errand, now: Instant) {
        let purpose = match errand {
            Errand::Snapshot { .. } => Purpose::Snapshot,
            Errand::Prepare { .. } => Purpose::Prepare,
            Errand::Assess { .. } => Purpose::Assess,
            Errand::Call(_) => Purpose::Call,
        };
        let confinement = self.launcher.confinement.as_ref();
        let mut command =
            sandbox::command(&self.launcher.own_program, confinement.map(|it| &it.writable[..]));
        command.envs(confinement.and_then(|it| it.temporary.as_ref()).map(|folder| ("TMPDIR", folder)));
        command.arg("errand").current_dir(&self.protection.folder).stderr(Stdio::null());
        let deadline = (purpose == Purpose::Snapshot).then(|| now + SNAPSHOT_PATIENCE);
        match self.start_errand(&mut command, purpose, deadline) {
            Ok(token) => self
                .reactor
                .write(token, format!("{}\n", serde_json::to_string(errand).unwrap_or_default()).as_bytes()),
            Err(error) => self.errand_done(
                purpose,
                Err(format!("cannot run {}: {error}", self.launcher.own_program.display())),
                now,
            ),
        }
    }

    pub(super) fn start_errand(
        &mut self,
        command: &mut Command,
        purpose: Purpose,
        deadline: Option<Instant>,
    ) -> io::Result<Token> {
        let (pid, stream) = process::piped(command)?;
        let token = self.reactor.add(stream);
        self.errands.running.insert(token, Running { purpose, pid, unfinished_line: Vec::new(), deadline });
        Ok(token)
    }

    pub(super) fn errand_says(&mut self, token: Token, bytes: &[u8], now: Instant) {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let Some(errand) = self.errands.running.get_mut(&token) else { return };
            errand
                .unfinished_line
                .extend(part.iter().take(MAX_ANSWER.saturating_sub(errand.unfinished_line.len())));
            if part.ends_with(b"\n") {
                match serde_json::from_slice(&std::mem::take(&mut errand.unfinished_line)) {
                    Ok(Answer::News(news)) => self.call_says(news, now),
                    Ok(Answer::End(outcome)) => self.errand_ended(token, outcome, now),
                    Err(_) => {}
                }
            }
        }
    }

    pub(super) fn errand_ended(&mut self, token: Token, outcome: Result<Value, String>, now: Instant) {
        self.reactor.close(token);
        if let Some(errand) = self.errands.running.remove(&token).filter(|_| !self.phase.is_ending()) {
            self.errand_done(errand.purpose, outcome, now);
        }
    }

    pub(super) fn end_late_errands(&mut self, now: Instant) {
        let late =
            self.errands.running.iter().find(|(_, errand)| errand.deadline.is_some_and(|it| it <= now));
        if let Some((token, pid)) = late.map(|(token, errand)| (*token, errand.pid)) {
            tree::end(&tree::family_of(pid), true);
            self.errand_ended(token, Err(format!("it took over {}", duration::show(SNAPSHOT_PATIENCE))), now);
            self.act(now);
        }
    }

    fn errand_done(&mut self, purpose: Purpose, outcome: Result<Value, String>, now: Instant) {
        match purpose {
            Purpose::Snapshot => {
                self.pilot.snapshot_taken();
                let failed_before = std::mem::replace(&mut self.errands.snapshots_fail, outcome.is_err());
                if let Some(why) = outcome.err().filter(|_| !failed_before) {
                    self.warn(
                        format!("no snapshot was taken, so `ay undo` cannot undo this turn: {why}"),
                        now,
                    );
                }
            }
            Purpose::Prepare => {
                self.pilot.snapshot_taken();
                self.cruise.tell(Input::Prepared(typed(outcome)), now);
            }
            Purpose::Assess => {
                self.pilot.snapshot_taken();
                self.cruise.tell(Input::Assessed(typed(outcome)), now);
            }
            Purpose::Call => self.call_ended(typed(outcome), now),
            Purpose::Relay => {}
        }
    }
}
