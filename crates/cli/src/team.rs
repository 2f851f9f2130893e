//! What the task commands share: the list, who is calling, who is alive, and telling agents of a change.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use aye_proto::wire::{Message, News, ToHolder};
use aye_proto::{AgentId, Record, State, status};
use aye_session::identity::{self, Caller};
use aye_session::remote::RemoteError;
use aye_store::Home;
use aye_store::crew::Crew;
use aye_store::task_list::{Contents, TaskList, TaskListError};
use aye_tasks::{Board, Liveness, Party, Refusal, Task, TaskId, Turn};

use crate::failure::Failure;
use crate::{fleet, ui};

pub const OUTSIDE: &str = "Run the command outside the sandbox, as with escalated permissions.";

#[derive(clap::Args)]
pub struct Options {
    /// Use the list of the project in this folder
    #[arg(long, global = true, value_name = "FOLDER", env = TaskList::ROOT_VARIABLE, display_order = 900)]
    pub root: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true, display_order = 901)]
    json: bool,
    /// `json` is the same as --json
    #[arg(long, global = true, value_parser = ["table", "json"], ignore_case = true, display_order = 902)]
    format: Option<String>,
    /// Set in an errand that acts for a command in a sandbox: the text, the file or the check's outcome
    /// that the command got there.
    #[arg(skip)]
    pub brought: Option<String>,
}

impl Options {
    pub fn wants_json(&self) -> bool {
        self.json || self.format.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("json"))
    }
}

pub fn real_root(root: Option<&PathBuf>) -> Result<PathBuf, Failure> {
    let root = root.cloned().unwrap_or_else(|| ".".into());
    root.canonicalize().ok().filter(|it| it.is_dir()).ok_or_else(|| {
        Failure::usage(format!("{} is not a folder", root.display()))
            .with_hint("Give --root a project's folder.")
    })
}

pub struct Team<'a> {
    pub home: &'a Home,
    pub list: TaskList,
    /// The folder that the list was found from.
    pub root: PathBuf,
    pub caller: Party,
    is_confined: bool,
    liveness: RefCell<HashMap<AgentId, Liveness>>,
}

impl<'a> Team<'a> {
    pub fn at(root: Option<&PathBuf>, home: &'a Home) -> Result<Self, Failure> {
        let root = real_root(root)?;
        let caller = Caller::of_this_process(home);
        let is_confined = caller.is_confined();
        let caller = match caller {
            Caller::Person => Party::person(),
            Caller::Agent { id, .. } if let Some(agent) = home.agent(&id) => Party::from(&agent),
            Caller::Agent { .. } | Caller::Unknown => {
                return Err(Failure::new("cannot tell who runs this command"));
            }
        };
        let team =
            Self { home, list: TaskList::of(&root), root, caller, is_confined, liveness: RefCell::default() };
        match identity::of_another_home(home).find(|agent| team.concerns(agent)) {
            Some(agent) => Err(Failure::new(format!(
                "this command runs inside the agent {}, but with another folder as Aye's own",
                agent.label()
            ))
            .with_hint("Leave HOME and AYE_HOME as the agent got them.")),
            None => Ok(team),
        }
    }

    /// Any other list is one that the agent only tries things on, as a test suite does.
    fn concerns(&self, agent: &Record) -> bool {
        let has_worked = |task: &Task| task.workers.iter().any(|it| it.agent.as_ref() == Some(&agent.id));
        self.is_list_of(agent) || self.list.read().is_ok_and(|it| it.board.tasks().any(has_worked))
    }

    pub fn read(&self) -> Result<Board, Failure> {
        Ok(self.board_of(self.list.read()?))
    }

    /// Stores what `act` does, and wakes the owners of the tasks that it frees.
    pub fn change<T>(
        &self,
        act: impl FnOnce(&mut Turn) -> Result<T, Refusal>,
    ) -> Result<(T, Board), Failure> {
        self.liveness.take();
        let crew = self.agent(&self.caller).and_then(|agent| Crew::around(agent.cwd.as_ref(), self.home));
        let changed = self.list.change(&self.caller, |turn| {
            let outcome = act(turn)?;
            crew.as_ref().map_or(Ok(()), |crew| turn.spare_the_tasks_of(crew)).map(|()| outcome)
        })?;
        let board = self.board_of(changed.contents);
        for task in changed.freed.iter().filter_map(|id| board.get(*id).ok()) {
            if let Some(owner) = task.owner.as_ref().filter(|owner| !owner.is(&self.caller)) {
                self.tell(owner, (task.id, News::Freed), self.waking(task, &board), false)
                    .err()
                    .iter()
                    .for_each(|it| ui::note(&it.message));
            }
        }
        Ok((changed.outcome, board))
    }

    fn waking(&self, task: &Task, board: &Board) -> String {
        let blockers = task.blockers().filter_map(|id| board.get(id).ok());
        let ends: String = blockers.take(10).map(|it| format!(" {} is {}.", it.id, it.stage)).collect();
        let reply = task.evidence.last().filter(|it| it.passed_at == task.updated_at);
        let reply = reply.and_then(|it| Some(format!("\n{} answered: {}", it.validator, it.note.as_ref()?)));
        format!(
            "[From the task list, not from your user.] Your task {} is no longer blocked.{ends} For its text, run: {}{}",
            task.id,
            self.command("todo get", task),
            reply.unwrap_or_default(),
        )
    }

    /// A command line about `task` that works from any folder.
    pub fn command(&self, verb: &str, task: &Task) -> String {
        let root = self.root.to_string_lossy();
        let own = aye_sys::own_program().ok().filter(|_| which::which("ay").is_err());
        let program = own.as_ref().map_or("ay".into(), |path| path.to_string_lossy());
        let [program, root] = [&program, &root].map(|word| shlex::try_quote(word).unwrap_or_default());
        format!("{program} {verb} {} --root {root}", task.id)
    }

    fn board_of(&self, contents: Contents) -> Board {
        if let [first, others @ ..] = contents.damaged_lines() {
            let others =
                if others.is_empty() { String::new() } else { format!(", like {} more", others.len()) };
            ui::note(&format!(
                "line {first} of {} is damaged and was skipped{others}",
                self.list.journal().display()
            ));
            ui::hint("Each line must be one JSON object with `version` and `task`. Mend it or delete it.");
        }
        contents.board
    }

    /// Says whether `party` is a living agent, which then has the message.
    pub fn tell(
        &self,
        party: &Party,
        (task, news): (TaskId, News),
        text: String,
        forces: bool,
    ) -> Result<bool, Failure> {
        let Some(agent) = self.agent(party).filter(Record::is_alive) else { return Ok(false) };
        let request = ToHolder::Send { message: Message { text, steers: true, forces }, wait: false };
        let told = fleet::with(self.home, &agent, "send to", |mut remote| match remote.order(&request) {
            // Words from a sandbox are no prompt for an agent outside it, which can read them on the list.
            Err(RemoteError::Refused(_)) if self.is_confined && self.is_list_of(&agent) => {
                remote.order(&ToHolder::Notify { task: task.0, news })
            }
            told => told,
        });
        told.map(|_| true)
    }

    fn is_list_of(&self, agent: &Record) -> bool {
        TaskList::of(agent.cwd.as_ref()).folder() == self.list.folder()
    }

    fn agent(&self, party: &Party) -> Option<Record> {
        self.home.agent(party.agent.as_ref()?)
    }

    /// `me`, an agent's exact id or name, or any other name. `None` for `none`.
    pub fn party(&self, word: &str) -> Option<Party> {
        let named = || {
            let by_id = AgentId::try_from(word.to_lowercase()).ok().and_then(|id| self.home.agent(&id));
            let by_name = |agents: Vec<Record>| {
                agents.into_iter().filter(|it| it.is_named(word)).max_by_key(|it| it.started_at)
            };
            by_id.or_else(|| by_name(self.home.living())).or_else(|| by_name(self.home.agents()))
        };
        match word.to_lowercase().as_str() {
            "none" => None,
            "me" => Some(self.caller.clone()),
            _ => Some(named().map_or_else(|| Party::named(word), |agent| Party::from(&agent))),
        }
    }

    /// As of the first look since the latest change.
    pub fn liveness(&self, party: &Party) -> Liveness {
        let Some(id) = &party.agent else { return Liveness::Unknown };
        *self.liveness.borrow_mut().entry(id.clone()).or_insert_with(|| match self.agent(party) {
            Some(agent) if agent.state == State::Idle && agent.queued == 0 => Liveness::Idle,
            Some(agent) if agent.is_alive() => Liveness::Active,
            agent => Liveness::Exited { well: agent.is_some_and(|it| it.exit_status == Some(status::DONE)) },
        })
    }

    pub fn look_again(&self) {
        self.liveness.take();
    }
}

impl From<TaskListError> for Failure {
    fn from(error: TaskListError) -> Self {
        match error {
            TaskListError::Refused(refusal) => refusal.into(),
            TaskListError::Io { error: ref cause, .. }
                if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) =>
            {
                Self::new(error).with_hint(format!("A sandbox, such as Codex's, may forbid it. {OUTSIDE}"))
            }
            TaskListError::Io { .. } | TaskListError::Newer { .. } => Self::new(error),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        use Refusal::*;
        let hint = match &refusal {
            Empty(_) => return Self::usage(refusal).with_hint("Give it some text."),
            TooLarge { .. } => {
                return Self::usage(refusal).with_hint("Put the rest in a file, and name that.");
            }
            BadLink(_) => return Self::usage(refusal).with_hint("Give the whole address."),
            NoSuchTask { .. } => return Self::usage(refusal).with_hint("`ay todo ls` lists them."),
            Closed { id, .. } => {
                format!("`ay todo get {id}` shows it, and `ay todo reopen {id}` starts it again.")
            }
            Cycle(_) => "Remove a link with `ay todo dep rm` or `ay todo unblock` first.".into(),
            Owned { id, .. } => format!("`ay todo claim {id} --force` takes it all the same."),
            GateShut { id, has_check: true, .. } | HasCheck(id) => format!("Run `ay todo verify {id}`."),
            GateShut { id, gate, .. } => {
                format!("Someone who did not work on it has to run `ay todo approve {id} {gate}`.")
            }
            OwnWork { .. } | Impostor { .. } => "Ask a person or another agent to check it: `ay ask`.".into(),
            OwnQuestion { id, .. } | Question(id) => format!("`ay todo cancel {id}` withdraws it."),
            LeftToTheCrew(_) => {
                "Do the work in your files, and end your turn. The crew moves the task.".into()
            }
            NeedsAPerson(_) => "Ask your user to run this command.".into(),
            NoCheck(id) => format!("A person sets one with `ay todo edit {id} --check COMMAND`."),
            Changed(id) => format!("Run `ay todo verify {id}` again."),
            NoSuchStep { id, .. } => format!("`ay todo transition {id} STATE` takes one step."),
            Open(id) | NoSuchDependency { id, .. } | NoQuestion(id) => {
                format!("`ay todo get {id}` shows it.")
            }
        };
        Self::new(refusal).with_hint(hint)
    }
}
