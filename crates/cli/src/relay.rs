//! The task commands from inside a CLI's own sandbox: what the command does there, and what its holder's
//! errand will do for it outside. The errand runs no check, reads no file of the caller's choice, and writes
//! only in the agent's own list.

use std::path::{Path, PathBuf};

use aye_proto::status;
use aye_session::relay::{self, Guest, Refusal, RelayError, Request};
use aye_store::Home;
use aye_sys::{door, files};
use aye_tasks::{Block, TaskId};
use clap::Parser;

use crate::commands::{ask, todo};
use crate::failure::Failure;
use crate::names::AS_AY;
use crate::team::{self, Options, Team};
use crate::ui;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    Todo(todo::Args),
    Ask(ask::Ask),
    Answer(ask::Answer),
}

#[derive(Parser)]
struct Line {
    #[command(subcommand)]
    command: TaskCommand,
}

impl TaskCommand {
    /// `self` must be this process's own command line.
    pub fn run(mut self, home: &Home) -> Result<i32, Failure> {
        if matches!(&self, Self::Todo(args) if todo::only_reads(args)) {
            return self.run_here(home);
        }
        let root = team::real_root(self.options().root.as_ref())?;
        let request =
            Request { words: std::env::args().skip(1).skip_while(|word| word == AS_AY).collect(), root };
        let Some(accepted) = relay::offer(&request, home)? else { return self.run_here(home) };
        let outcome = accepted.run(self.gather(home)?.as_deref())?;
        ui::relayed(&outcome.stdout, &outcome.stderr);
        Ok(outcome.status)
    }

    fn run_here(&self, home: &Home) -> Result<i32, Failure> {
        match self {
            Self::Todo(args) => todo::run(args, home),
            Self::Ask(args) => ask::ask(args, home),
            Self::Answer(args) => ask::answer(args, home),
        }
    }

    /// Does the part that must stay in the sandbox.
    fn gather(&self, home: &Home) -> Result<Option<String>, Failure> {
        match self {
            Self::Todo(args) => todo::gather(args, home),
            Self::Ask(args) => ask::text_of(&args.question, &args.options).map(Some),
            Self::Answer(args) => ask::text_of(&args.text, &args.options).map(Some),
        }
    }

    fn options(&mut self) -> &mut Options {
        match self {
            Self::Todo(args) => &mut args.options,
            Self::Ask(args) => &mut args.options,
            Self::Answer(args) => &mut args.options,
        }
    }
}

#[derive(clap::Args)]
pub struct Errand {
    knock: String,
    /// Where the agent works
    folder: PathBuf,
    /// The folders of its task lists
    lists: Vec<PathBuf>,
}

impl Errand {
    pub fn run(&self, home: &Home) -> Result<i32, Failure> {
        let Some(guest) = Guest::of(&self.knock, home) else { return Ok(status::FAILED) };
        match self.admit(&guest, home) {
            Ok(mut command) => guest.serve(|brought| {
                // Even if nothing was brought, nothing is fetched or run here in its place.
                command.options().brought = Some(brought.unwrap_or_default());
                command.run_here(home).unwrap_or_else(|failure| failure.report())
            })?,
            Err(failure) => guest.refuse(Refusal { why: failure.message, hint: failure.hint })?,
        }
        Ok(status::DONE)
    }

    fn admit(&self, guest: &Guest, home: &Home) -> Result<TaskCommand, Failure> {
        let Request { words, root } = guest.request()?;
        let mut command = Line::try_parse_from(std::iter::once("ay".into()).chain(words))
            .map_err(|_| {
                Failure::new("this agent's holder does not know that command").with_hint(team::OUTSIDE)
            })?
            .command;
        let team = Team::at(Some(&root), home)?;
        let (list, project) = (team.list.folder(), self.folder.canonicalize()?);
        let can_write = guest.can_write(&project);
        if !self.is_own(list, &project, can_write) {
            let why = format!("{} is not this agent's task list, and a sandbox is in force", list.display());
            return Err(Failure::new(why).with_hint(team::OUTSIDE));
        }
        if !can_write && !matches!(&command, TaskCommand::Answer(args) if is_put_to_caller(args.id, &team)) {
            return Err(Failure::new(
                "a read-only agent can only read the list, and answer what it is asked",
            )
            .with_hint(team::OUTSIDE));
        }
        files::create_private_folder(list).and_then(|()| door::write_only_in(list)).map_err(|error| {
            Failure::new(format!("cannot use {} from a sandbox: {error}", list.display()))
                .with_hint(team::OUTSIDE)
        })?;
        command.options().root = Some(team.root);
        Ok(command)
    }

    /// A list can appear in the agent's folder later, as after `git init`.
    fn is_own(&self, list: &Path, project: &Path, can_write: bool) -> bool {
        self.lists.iter().any(|own| own == list) || can_write && list.starts_with(project)
    }
}

fn is_put_to_caller(id: TaskId, team: &Team) -> bool {
    let block = team.read().ok().and_then(|board| board.get(id).ok()?.block.clone());
    matches!(block, Some(Block::WaitingOnAnswer { on }) if on.is(&team.caller))
}

impl From<RelayError> for Failure {
    fn from(error: RelayError) -> Self {
        let hint = match &error {
            RelayError::Refused(refusal) => refusal.hint.as_deref(),
            RelayError::Unanswered(_) => None,
        };
        Self::new(&error).with_hint(hint.unwrap_or(team::OUTSIDE))
    }
}
