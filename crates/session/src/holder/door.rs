//! The named pipe on which a command knocks from inside the CLI's own sandbox. A knock proves nothing, so
//! the holder only starts an errand for it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use aye_store::task_list::TaskList;
use aye_sys::{Token, door, files};

use super::Holder;
use super::errands::Purpose;

/// Each `ay ask --wait` keeps one.
const MAX_RELAYS: usize = 128;
const MAX_KNOCK: usize = 64;

pub struct Door {
    pub token: Token,
    /// Found before the agent runs, since the agent can change the files that lead to a list.
    lists: Vec<PathBuf>,
}

impl Holder<'_> {
    /// Aye's own sandbox leaves the list and the sockets open, and no CLI's sandbox runs inside it.
    pub(super) fn open_door(&mut self) {
        let is_needed = door::EXISTS && self.launcher.confinement.is_none();
        let Some(records) = self.records.as_ref().filter(|_| is_needed) else { return };
        let Ok(pipe) = files::named_pipe(&records.folder.door()) else { return };
        let chosen = std::env::var_os(TaskList::ROOT_VARIABLE).map(PathBuf::from);
        let roots = chosen.iter().chain([&self.protection.folder]).filter_map(|it| it.canonicalize().ok());
        let lists = roots.map(|root| TaskList::of(&root).folder().to_owned()).collect();
        self.door = Some(Door { token: self.reactor.add(pipe), lists });
    }

    /// A knock is one short write, which a pipe never splits.
    pub(super) fn knocked(&mut self, bytes: &[u8]) {
        let knocks = String::from_utf8_lossy(bytes);
        for knock in knocks.lines().filter(|it| it.len() <= MAX_KNOCK).take(MAX_RELAYS) {
            let has_room = !self.phase.is_ending() && self.errands.count(Purpose::Relay) < MAX_RELAYS;
            let Some(door) = self.door.as_ref().filter(|_| has_room) else { return };
            let mut relay = Command::new(&self.launcher.own_program);
            relay.args(["relay", "--", knock]).arg(&self.protection.folder).args(&door.lists);
            // The visitor reports that nobody came.
            let _ = self.start_errand(relay.stderr(Stdio::null()), Purpose::Relay, None);
        }
    }
}
