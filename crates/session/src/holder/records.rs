//! What a holder keeps in Aye's own folder: its record, its text and its events.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use aye_pilot::{Pilot, Ticket};
use aye_proto::guard::Decider;
use aye_proto::text::{beginning, one_line, printable};
use aye_proto::{Event, Launch, Record, State, status};
use aye_store::{AgentFolder, Entry, EntryError, Home, Journal, TextLog, Trouble};
use jiff::Timestamp;

const MAX_PROMPT: usize = 2000;
const MAX_WHY: usize = 600;

pub struct Records {
    pub record: Record,
    written: Record,
    entry: Entry,
    journal: Journal,
    audit: Journal,
    pub text: TextLog,
    pub folder: AgentFolder,
    /// For the text, and for all the rest.
    troubles: [Trouble; 2],
    warnings: Vec<String>,
    /// The messages that a full disk did not take.
    unsaved: HashMap<Ticket, String>,
}

impl Records {
    pub fn create(home: &Home, launch: &Launch) -> Result<Self, EntryError> {
        let (now, folder) = (Timestamp::now(), home.agent_folder(&launch.id));
        let comeback = launch.comeback.clone().unwrap_or_default();
        let record = Record {
            version: Record::VERSION,
            id: launch.id.clone(),
            name: launch.name.clone(),
            cli: launch.cli.clone(),
            pid: None,
            holder_pid: std::process::id(),
            cwd: std::env::current_dir()?.to_string_lossy().into_owned(),
            state: State::Starting,
            state_since: now,
            error: None,
            why: "the CLI has drawn nothing yet".into(),
            question: None,
            prompt: launch
                .prompt
                .clone()
                .or(launch.plan.as_ref().map(|plan| plan.title()))
                .as_deref()
                .map(summary)
                .or(comeback.prompt),
            started_at: now,
            parent: launch.parent.clone(),
            has_turns: comeback.conversation.is_some(),
            conversation: comeback.conversation,
            read_only: comeback.read_only,
            protection: String::new(),
            confined: false,
            queued: 0,
            round: None,
            loops: None,
            doing: None,
            pipe: None,
            branch: launch.worktree.as_ref().map(|worktree| worktree.branch.clone()),
            exit_status: None,
        };
        let entry = Entry::create(home, &record)?;
        folder.prepare()?;
        let (journal, text) = (Journal::of(home), TextLog::open(&folder));
        Ok(Self {
            written: record.clone(),
            record,
            entry,
            journal,
            audit: Journal::audit(&folder),
            text,
            folder,
            troubles: Default::default(),
            warnings: Vec::new(),
            unsaved: HashMap::new(),
        })
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub fn check(&mut self, written: io::Result<()>) {
        self.warnings.extend(self.troubles[1].warning(self.folder.path(), written));
    }

    pub fn text(&mut self, text: &str) {
        self.warnings.extend(self.troubles[0].warning(self.folder.path(), self.text.write(text)));
    }

    pub fn keep_message(&mut self, ticket: Ticket, text: &str) -> io::Result<()> {
        self.folder
            .keep_message(ticket, text)
            .inspect_err(|_| drop(self.unsaved.insert(ticket, text.to_owned())))
    }

    pub fn message_delivered(&mut self, ticket: Ticket) {
        self.unsaved.remove(&ticket);
        self.folder.message_delivered(ticket);
    }

    /// Returns the file that holds its text. One that could not be written stays empty, as a sign.
    pub fn message_undelivered(&mut self, ticket: Ticket) -> Option<PathBuf> {
        let saved =
            self.unsaved.remove(&ticket).map_or(Ok(()), |text| self.folder.keep_message(ticket, &text));
        self.folder.message_undelivered(ticket).filter(|_| saved.is_ok())
    }

    pub fn first_prompt(&mut self, prompt: &str) {
        self.record.prompt.get_or_insert_with(|| summary(prompt));
    }

    /// `line` is the event as JSON.
    pub fn event(&mut self, event: &Event, line: &str, pilot: &Pilot) {
        let record = &mut self.record;
        match event {
            Event::Started { pid, .. } => record.pid = Some(*pid),
            Event::State { state, error, why } => {
                (record.state, record.error, record.state_since) = (*state, *error, Timestamp::now());
                record.why = beginning(&one_line(&printable(why)), MAX_WHY);
                record.question = pilot.question().filter(|_| *state == State::NeedsInput);
                // The text log reports a full disk, and has the same text in the end.
                let _ = self.text.keep_screen(&pilot.unlogged());
            }
            Event::Exited { status, .. } => (record.exit_status, record.pipe) = (Some(*status), None),
            Event::Decided(decision) => {
                let written = self.audit.append(line);
                self.check(written);
                // Everyday approvals would soon push every other event out of the journal.
                if decision.allowed && decision.by == Decider::Guard {
                    return;
                }
            }
            _ => {}
        }
        let written = self.journal.append(line);
        // A warning about the journal cannot go into the journal.
        if !matches!(event, Event::Warning { .. }) {
            self.warnings.extend(self.troubles[1].warning(self.journal.path(), written));
        }
    }

    /// Writes the record, if anything in it has changed.
    pub fn publish(&mut self, pilot: &Pilot) {
        let record = &mut self.record;
        let (id, has_turns) = pilot.conversation();
        // Until a process has started, the pilot knows less than the record.
        if record.pid.is_some() {
            if record.conversation.as_deref() != id.filter(|_| has_turns) {
                record.conversation = id.filter(|_| has_turns).map(str::to_owned);
            }
            (record.has_turns, record.read_only) = (has_turns, pilot.is_read_only());
        }
        record.queued = pilot.queued();
        if *record != self.written {
            self.written.clone_from(record);
            if let Err(error) = self.entry.update(&self.written) {
                self.check(Err(error));
            }
        }
    }

    /// For a launch that was refused before its CLI started.
    pub fn take_back(mut self, home: &Home, has_run_before: bool) {
        (self.record.state, self.record.exit_status, self.record.pipe) =
            (State::Exited, Some(status::USAGE), None);
        self.record.why = "it could not be protected".into();
        let _ = self.entry.update(&self.record);
        let (id, has_worktree) = (self.record.id.clone(), self.folder.worktree().exists());
        self.retire();
        if !has_run_before && !has_worktree {
            let _ = home.forget(&id);
        }
    }

    pub fn retire(self) {
        let _ = std::fs::remove_dir_all(self.folder.run());
        // Only if no worktree is left in it.
        let _ = self
            .folder
            .confinement()
            .ok()
            .flatten()
            .filter(|it| it.nest.ends_with(format!("of-{}", self.record.id)))
            .map(|it| std::fs::remove_dir(it.nest));
        self.entry.retire();
    }
}

fn summary(prompt: &str) -> String {
    beginning(prompt.trim(), MAX_PROMPT)
}
