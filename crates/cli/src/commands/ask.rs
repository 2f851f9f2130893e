//! `ay ask` and `ay answer`

use std::path::PathBuf;
use std::time::{Duration, Instant};

use aye_proto::text::printable;
use aye_proto::wire::News;
use aye_proto::{Ending, duration, status};
use aye_store::Home;
use aye_sys::files;
use aye_tasks::{Board, Kind, Party, Stage, Task, TaskId};
use serde_json::json;

use super::launch::prompt;
use super::todo::Shown;
use crate::failure::Failure;
use crate::team::{Options, Team};
use crate::{fleet, ui};

/// An answer can come from any process, and shows only in the journal.
const POLL: Duration = Duration::from_millis(50);

/// Ask an agent a question, and keep it on the task list until it is answered
#[derive(clap::Args)]
pub struct Ask {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// The question, or - to read it from stdin
    #[arg(required = true)]
    pub question: Vec<String>,
    /// Wait for the answer, and print it
    #[arg(short, long)]
    wait: bool,
    /// Give up that wait after this long, with status 4. The question stays open
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, requires = "wait")]
    timeout: Option<Duration>,
    /// Tag the question's task
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Do not wait for a person's draft; it is put back afterwards
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    pub options: Options,
}

/// Answer a question on the task list, which closes it and tells the asker
#[derive(clap::Args)]
pub struct Answer {
    /// The question's id, such as T4
    pub id: TaskId,
    /// The answer, or - to read it from stdin
    #[arg(required = true)]
    pub text: Vec<String>,
    #[command(flatten)]
    pub options: Options,
}

pub fn text_of(words: &[String], options: &Options) -> Result<String, Failure> {
    match &options.brought {
        Some(text) => Ok(text.clone()),
        None if words == ["-"] => prompt::read_stdin(),
        None => Ok(words.join(" ")),
    }
}

/// Held by an `ask --wait`, which takes the answer in place of a message.
fn waiter(team: &Team, id: TaskId) -> PathBuf {
    team.list.folder().join(format!("waiting-{id}"))
}

fn answer_of(task: &Task) -> Option<&str> {
    task.evidence.last().filter(|_| task.stage != Stage::Cancelled)?.note.as_deref()
}

pub fn ask(args: &Ask, home: &Home) -> Result<i32, Failure> {
    let team = &Team::at(args.options.root.as_ref(), home)?;
    let (agent, question) = (fleet::find(home, &args.agent)?, text_of(&args.question, &args.options)?);
    let whom = Party::from(&agent);
    if whom.is(&team.caller) && team.caller.agent.is_some() {
        return Err(Failure::usage(format!("{} is the agent that runs this command", whom.name))
            .with_hint("`ay ls` lists the others."));
    }
    fleet::with(home, &agent, "ask", |_| Ok(()))?;
    let (id, mut board) = team.change(|turn| turn.ask(whom.clone(), &question, args.tags.clone()))?;
    let held = args.wait.then(|| files::create_held(&waiter(team, id))).transpose()?;
    let from = match team.caller.agent {
        Some(_) => format!("the agent {}, not from your user", team.caller.name),
        None => "your user".into(),
    };
    let command = team.command("answer", board.get(id)?);
    let text = format!("[Question {id} from {from}. To answer, run: {command} \"…\"]\n{question}");
    let mut ending = match team.tell(&whom, (id, News::Asked), text, args.force) {
        Ok(true) => Ending::quiet(status::DONE),
        Ok(false) => {
            Ending::because(status::FAILED, format!("{id} was not delivered: {} has ended", whom.name))
        }
        Err(failure) => {
            Ending::because(status::FAILED, format!("{id} was not delivered: {}", failure.message))
        }
    };
    if held.is_some() {
        if ending.status == status::DONE {
            ending = wait(team, id, &whom, args.timeout)?;
        }
        drop(held);
        let _ = std::fs::remove_file(waiter(team, id));
        // An answer that came just now was sent to nobody.
        board = team.read()?;
    }
    report(board.get(id)?, &board, ending, team, args)
}

fn wait(team: &Team, id: TaskId, whom: &Party, timeout: Option<Duration>) -> Result<Ending, Failure> {
    let (began, mut seen) = (Instant::now(), None);
    loop {
        team.look_again();
        let has_exited = team.liveness(whom).has_exited();
        if seen.replace(team.list.size()) != seen {
            let contents = team.list.read()?;
            let task = contents.board.get(id)?;
            if task.is_closed() || answer_of(task).is_some() {
                return Ok(Ending::because(status::FAILED, format!("{id} was closed without an answer")));
            }
        }
        if has_exited {
            return Ok(Ending::because(
                status::FAILED,
                format!("{} exited without answering {id}", whom.name),
            ));
        }
        if timeout.is_some_and(|timeout| began.elapsed() >= timeout) {
            return Ok(Ending::because(
                status::OUT_OF_TIME,
                format!("no answer came in time; {id} stays open"),
            ));
        }
        std::thread::sleep(POLL);
    }
}

/// `unanswered` is the outcome unless there is an answer.
fn report(task: &Task, board: &Board, unanswered: Ending, team: &Team, args: &Ask) -> Result<i32, Failure> {
    let answer = answer_of(task);
    match answer {
        _ if args.options.wants_json() => {
            let mut shown = json!(Shown::of(task, board, team));
            shown["answer"] = json!(answer);
            ui::json(&shown);
        }
        Some(answer) => ui::out(&printable(answer)),
        None if !args.wait => ui::out(&task.id.to_string()),
        None => {}
    }
    match answer.is_some() || unanswered.status == status::DONE {
        true => Ok(status::DONE),
        false => {
            Err(Failure::of_ending(unanswered).with_hint(format!("`ay todo get {}` shows it.", task.id)))
        }
    }
}

pub fn answer(args: &Answer, home: &Home) -> Result<i32, Failure> {
    let (team, id) = (&Team::at(args.options.root.as_ref(), home)?, args.id);
    let text = text_of(&args.text, &args.options)?;
    let is_awaited = || files::open_and_probe(&waiter(team, id)).is_ok_and(|(_, is_held)| is_held);
    let (is_awaited, board) = team.change(|turn| turn.answer(id, &text).map(|()| is_awaited()))?;
    let task = board.get(id)?;
    // The owner of a task that is still open has been woken.
    if let Some(asker) =
        task.owner.as_ref().filter(|it| it.agent.is_some() && task.is_closed() && !is_awaited)
    {
        let from = &team.caller.name;
        let noun = if task.kind == Kind::Question { "question" } else { "task" };
        let message = format!("[The answer of {from} to your {noun} {id}: {}]\n{text}", task.summary);
        match team.tell(asker, (id, News::Answered), message, false) {
            Ok(true) => {}
            Ok(false) => ui::note(&format!("{} has exited, so the answer is only on the list", asker.name)),
            Err(failure) => ui::note(&format!("the answer is only on the list: {}", failure.message)),
        }
    }
    match args.options.wants_json() {
        true => ui::json(&Shown::of(task, &board, team)),
        false => ui::out(&format!("{id} answered")),
    }
    Ok(status::DONE)
}
