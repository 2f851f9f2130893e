//! Starts errands and collects their answers, so that the holder never waits for git.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::{Duration, Instant};

use aye_proto::duration;
use aye_sys::{Token, process, sandbox, tree};
use serde_json::Value;

use super::Holder;
use crate::errand::Errand;

/// A turn goes on without its snapshot after this long.
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(120);
const MAX_ANSWER: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Snapshot,
}

struct Running {
    purpose: Purpose,
    pid: u32,
    answer: Vec<u8>,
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

    pub fn take(&mut self, token: Token, bytes: &[u8]) {
        self.running
            .get_mut(&token)
            .filter(|it| it.answer.len() < MAX_ANSWER)
            .into_iter()
            .for_each(|it| it.answer.extend(bytes));
    }

    pub fn pids(&self) -> impl Iterator<Item = u32> {
        self.running.values().map(|errand| errand.pid)
    }

    pub fn due(&self) -> Option<Instant> {
        self.running.values().filter_map(|errand| errand.deadline).min()
    }
}

impl Holder<'_> {
    pub(super) fn take_snapshot(&mut self, label: String, now: Instant) {
        let errand = Errand::Snapshot { agent: self.launcher.launch.id.clone(), label };
        self.send_on(&errand, Purpose::Snapshot, Some(SNAPSHOT_PATIENCE), now);
    }

    pub(super) fn send_on(
        &mut self,
        errand: &Errand,
        purpose: Purpose,
        patience: Option<Duration>,
        now: Instant,
    ) {
        let confinement = self.launcher.confinement.as_ref();
        let mut command = sandbox::command(&self.own_program, confinement.map(|it| &it.writable[..]));
        command.envs(confinement.and_then(|it| it.temporary.as_ref()).map(|folder| ("TMPDIR", folder)));
        match process::piped(command.arg("errand").current_dir(&self.protection.folder).stderr(Stdio::null()))
        {
            Ok((pid, stream)) => {
                let token = self.reactor.add(stream);
                self.reactor.write(token, format!("{}\n", serde_json::json!(errand)).as_bytes());
                let deadline = patience.map(|patience| now + patience);
                self.errands.running.insert(token, Running { purpose, pid, answer: Vec::new(), deadline });
            }
            Err(error) => self.errand_done(
                purpose,
                Err(format!("cannot run {}: {error}", self.own_program.display())),
                now,
            ),
        }
    }

    pub(super) fn errand_ended(&mut self, token: Token, now: Instant) {
        let Some(errand) = self.errands.running.remove(&token) else { return };
        let outcome =
            serde_json::from_slice(&errand.answer).unwrap_or_else(|_| Err("its process was killed".into()));
        self.errand_done(errand.purpose, outcome, now);
    }

    pub(super) fn end_late_errands(&mut self, now: Instant) {
        let late: Vec<_> = self
            .errands
            .running
            .extract_if(|_, errand| errand.deadline.is_some_and(|it| it <= now))
            .collect();
        for (token, errand) in late {
            self.reactor.close(token);
            tree::end(&tree::family_of(errand.pid), true);
            self.errand_done(
                errand.purpose,
                Err(format!("it took over {}", duration::show(SNAPSHOT_PATIENCE))),
                now,
            );
            self.act(now);
        }
    }

    fn errand_done(&mut self, purpose: Purpose, outcome: Result<Value, String>, now: Instant) {
        match purpose {
            Purpose::Snapshot => {
                self.pilot.snapshot_taken();
                let failed_before = std::mem::replace(&mut self.errands.snapshots_fail, outcome.is_err());
                if let Some(why) = outcome.err().filter(|_| !failed_before && !self.phase.is_ending()) {
                    self.warn(
                        format!("no snapshot was taken, so `ay undo` cannot undo this turn: {why}"),
                        now,
                    );
                }
            }
        }
    }
}
