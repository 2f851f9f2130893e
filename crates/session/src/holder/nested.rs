//! Agents that a confined agent starts.
//!
//! A holder must write in Aye's own folder, so it cannot be a child of the confined command. The
//! parent's holder starts it instead, and it believes nothing in the launch that would reach outside.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use aye_proto::wire::{Client, ToClient};
use aye_proto::{AgentId, Launch};
use aye_store::{Confinement, Home, Settings, worktree};
use aye_sys::{Token, process};

use super::Holder;
use crate::environment::{AGENT_VARIABLE, caller};
use crate::identity::Caller;
use crate::saved::Saved;

impl Holder<'_> {
    pub(super) fn spawn_nested(&mut self, token: Token, id: &AgentId, folder: &Path) {
        let own = self.launcher.launch.id.clone();
        if self.caller(token) != (Caller::Agent { id: own.clone(), confined: true }) {
            self.reply(token, &ToClient::Refused("only a command inside its sandbox can ask that".into()));
            return self.reactor.close(token);
        }
        self.reply(token, &ToClient::Accepted(String::new()));
        let mut hold = Command::new(&self.launcher.own_program);
        hold.args(["hold", "--inside", own.as_str()])
            .env(AGENT_VARIABLE, id.as_str())
            .current_dir(folder)
            .stderr(Stdio::null());
        // The client sees the connection close if this fails.
        if let Ok([input, output]) = self.reactor.hand_over(token) {
            let _ = process::spawn_holder(hold.stdin(input).stdout(output));
        }
    }
}

/// Puts `launch` under the protection of `parent`, and gives that agent's sandbox.
pub fn adopt(
    launch: &mut Launch,
    client: &mut Client,
    parent: &AgentId,
    home: &Home,
) -> io::Result<Confinement> {
    let refuse = |why: String| Err(io::Error::other(format!("inside a sandbox, {why}")));
    let folder = home.agent_folder(parent);
    let confinement = folder.confinement()?.ok_or(io::ErrorKind::NotFound)?;
    let is_its_own = |it: aye_proto::Record| {
        it.confined && it.parent.as_ref() == Some(parent) && launch.comeback.is_some()
    };
    if caller().as_ref() != Some(&launch.id) || !home.agent(&launch.id).is_none_or(is_its_own) {
        return refuse("an agent can bring back only the agents that it started".into());
    }
    let is_outside = |path: &&PathBuf| {
        !path.canonicalize().is_ok_and(|it| confinement.writable.iter().any(|open| it.starts_with(open)))
    };
    let logs = [&launch.log_file, &launch.event_log, &launch.record].into_iter().flatten();
    if let Some(path) = logs
        .chain(&launch.sandbox.allow_write)
        .chain(launch.worktree.iter().map(|it| &it.path))
        .find(is_outside)
    {
        return refuse(format!("{} cannot be opened for writing", path.display()));
    }
    if let Client::Terminal(terminal) = client {
        terminal.device = None;
    }

    launch.parent = Some(parent.clone());
    launch.policy.guard |= Saved::load(&folder)?.guard;
    launch.notify = Settings::load(home).map_err(io::Error::other)?.notify();
    if let Some(worktree) = launch.worktree.as_ref().filter(|it| it.path.starts_with(&confinement.nest)) {
        worktree::note(&home.agent_folder(&launch.id), worktree)?;
    }
    Ok(confinement)
}
