//! Takes the conversation, the files or both back to before a prompt.
//!
//! It knows the changes of Edit and Write. `ay undo` also covers those of commands.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use aye_proto::digest;

use crate::context::prompt::reminder;
use crate::session::Entry;
use crate::tools::files::{load, replace};
use crate::{Agent, Event, Fault, Prompt};

#[derive(Clone, Debug, PartialEq)]
pub enum Restoring {
    /// It is as the agent left it.
    Safe,
    /// Something else has changed it since the agent first did.
    Overwrites,
    /// It has become a link, or its checkpoint is lost.
    Impossible,
}

#[derive(Clone, Debug)]
pub struct Restore {
    pub path: PathBuf,
    /// The checkpoint. With none, the file is removed.
    pub to: Option<String>,
    pub how: Restoring,
    /// The file's hash when this was planned.
    now: Option<String>,
}

impl Agent {
    fn checkpoint(&self, hash: &str) -> PathBuf {
        self.places.state.join("checkpoints").join(hash)
    }

    /// Keeps what is there, and says so in the log, before it changes the file. `None` is no file.
    pub(crate) fn change_file(
        &self,
        path: &Path,
        before: Option<&[u8]>,
        after: Option<&[u8]>,
    ) -> Result<(), Fault> {
        let hash = before.map(digest);
        if let Some((bytes, hash)) =
            before.zip(hash.as_ref()).filter(|(_, hash)| !self.checkpoint(hash).exists())
        {
            aye_store::save_privately(&self.checkpoint(hash), bytes)?;
        }
        self.log(Entry::Changed { path: path.into(), before: hash.clone(), after: after.map(digest) })?;
        Ok(after.map_or_else(|| fs::remove_file(path), |bytes| replace(path, bytes))?)
    }

    /// Each with the number of its line, oldest first.
    pub fn prompts(&self) -> Vec<(u64, Prompt)> {
        let session = self.session();
        let lines = session.history().0.iter();
        lines
            .filter_map(|line| {
                if let Entry::Prompt(it) = &line.entry { Some((line.number, it.clone())) } else { None }
            })
            .collect()
    }

    /// What would change if the files went back to before the line `number`.
    pub fn plan_restore(&self, number: u64) -> Vec<Restore> {
        let mut files = BTreeMap::new();
        let session = self.session();
        for line in session.history().0.iter().filter(|line| line.number > number) {
            if let Entry::Changed { path, before, after } = &line.entry {
                let (_, last, was_touched) = files.entry(path).or_insert((before, before, false));
                *was_touched |= std::mem::replace(last, after) != before;
            }
        }
        let plan = |(path, (to, last, was_touched)): (&PathBuf, (&Option<String>, &Option<String>, bool))| {
            let content = load(path);
            let now = content.as_ref().ok().and_then(|it| it.as_ref().map(digest));
            let is_kept =
                |hash: &String| fs::read(self.checkpoint(hash)).is_ok_and(|bytes| digest(bytes) == *hash);
            let how = match () {
                () if content.is_err()
                    || path.is_symlink()
                    || aye_session::ground::real(path) != *path
                    || !to.iter().all(is_kept) =>
                {
                    Restoring::Impossible
                }
                () if was_touched || now != *last => Restoring::Overwrites,
                () => Restoring::Safe,
            };
            (now != *to).then(|| Restore { path: path.clone(), to: to.clone(), how, now })
        };
        files.into_iter().filter_map(plan).collect()
    }

    /// What it overwrites gets a checkpoint too. Gives how many it has restored.
    pub fn restore(&self, plan: &[Restore]) -> Result<usize, Fault> {
        let mut names = Vec::new();
        for restore in plan {
            let (shown, now) = (self.places.shown(&restore.path), load(&restore.path));
            match now {
                Ok(now) if restore.how != Restoring::Impossible && now.as_ref().map(digest) == restore.now => {
                    let bytes: io::Result<_> = restore.to.as_ref().map(|hash| fs::read(self.checkpoint(hash))).transpose();
                    self.change_file(&restore.path, now.as_deref(), bytes?.as_deref())?;
                    names.push(shown);
                }
                _ => self.note(format!("{shown} is left as it is: it has just changed or become a link, or its checkpoint is lost")),
            }
        }
        if !names.is_empty() {
            self.log(Entry::Reminder {
                text: reminder(&format!("The user has undone your changes to {}.", names.join(", "))),
                source: None,
            })?;
        }
        Ok(names.len())
    }

    /// It only cuts the end, so the reasoning before that stays valid.
    pub fn rewind(&self, number: u64) -> Result<(), Fault> {
        self.log(Entry::Rewound { to: number })?;
        self.tell(Event::Todos(self.session().history().todos().into()));
        self.tell_status();
        Ok(())
    }
}
