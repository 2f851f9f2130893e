//! `ay todo`

mod args;
mod json;
mod overview;
mod text;
mod verify;

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use aye_proto::status;
use aye_store::Home;
use aye_tasks::{Block, Board, Draft, Edit, Party, Proof, Refusal, Task, TaskId, Turn, checklist};

use crate::failure::Failure;
use crate::team::Team;
use crate::{fleet, ui};
pub use args::Args;
use args::{Blocking, Filter, Link, New, Verb};
pub use json::Shown;

const MAX_CHECKLIST: u64 = 16 << 20;

pub fn only_reads(args: &Args) -> bool {
    matches!(args.verb, Verb::Ls(_) | Verb::Get { .. } | Verb::Tree { .. } | Verb::Digest)
}

/// What an errand may not read or run for a command in a sandbox. It comes back as `Options::brought`.
pub fn gather(args: &Args, home: &Home) -> Result<Option<String>, Failure> {
    match &args.verb {
        Verb::Import { file, .. } => read_checklist(file).map(Some),
        Verb::Verify { id, gate, timeout } => {
            let ran =
                verify::run(*id, gate.as_deref(), *timeout, &Team::at(args.options.root.as_ref(), home)?)?;
            serde_json::to_string(&ran).map(Some).map_err(Failure::new)
        }
        _ => Ok(None),
    }
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let (team, as_json) = (&Team::at(args.options.root.as_ref(), home)?, args.options.wants_json());
    let brought = args.options.brought.as_deref();
    let show = |board: &Board, id: TaskId, words: fn(&Task, &Board, &Team) -> String| {
        let task = board.get(id)?;
        if as_json {
            ui::json(&Shown::of(task, board, team))
        } else {
            ui::out(&words(task, board, team))
        }
        Ok(status::DONE)
    };
    let change = |id: &TaskId, act: &dyn Fn(&mut Turn, TaskId) -> Result<(), Refusal>| {
        show(&team.change(|turn| act(turn, *id))?.1, *id, text::brief)
    };
    match &args.verb {
        Verb::New { summary, new } => {
            let own = Some(team.caller.clone()).filter(|caller| caller.agent.is_some());
            let draft = draft(new, Some(summary.join(" ")), own, team)?;
            let (id, board) = team.change(|turn| turn.create(draft))?;
            show(&board, id, |task, _, _| task.id.to_string())
        }
        Verb::Import { file, new } => import(file, brought, &draft(new, None, None, team)?, team, as_json),
        Verb::Ls(filter) => {
            let board = team.read()?;
            Ok(list(&filtered(&board, filter, team), &board, team, as_json))
        }
        Verb::Get { id } => show(&team.read()?, *id, text::full),
        Verb::Next { owner, kind, tags } => {
            let owner = team.party(owner).ok_or_else(|| Failure::usage("`next` needs an owner"))?;
            let is_wanted = |task: &Task| kind.is_none_or(|it| it == task.kind) && has_all(task, tags);
            match team.change(|turn| turn.next(owner, is_wanted, |it| team.liveness(it)))? {
                (Some(id), board) => show(&board, id, text::full),
                (None, _) => {
                    Err(Failure::new("no task is ready").with_hint("`ay todo ls --open` shows what is left."))
                }
            }
        }
        Verb::Claim { id, owner, force } => {
            let owner = team.party(owner);
            change(id, &|turn, id| turn.claim(id, owner.clone(), *force, |it| team.liveness(it)))
        }
        Verb::Edit { id, summary, words, untags } => {
            let edit = verify::checked(Edit { untags: untags.clone(), ..words.edit(summary.clone()) })?;
            change(id, &|turn, id| turn.edit(id, edit.clone()))
        }
        Verb::SetCriteria { id, text } => {
            change(id, &|turn, id| turn.edit(id, Edit { criteria: Some(text.join(" ")), ..Edit::default() }))
        }
        Verb::Transition { id, state } => change(id, &|turn, id| turn.transition(id, state)),
        Verb::Approve { id, gate, validator, note, link } => {
            let signed =
                validator.as_ref().map(|name| team.party(name).unwrap_or_else(|| Party::named(name)));
            let proof = Proof { note: note.clone(), link: link.clone() };
            change(id, &|turn, id| turn.approve(id, gate, signed.clone(), proof.clone()))
        }
        Verb::Verify { id, gate, timeout } => {
            let ran = match brought {
                Some(ran) => serde_json::from_str(ran).map_err(Failure::new)?,
                None => verify::run(*id, gate.as_deref(), *timeout, team)?,
            };
            let (board, failure) = verify::record(ran, team)?;
            show(&board, *id, text::brief)?;
            failure.map_or(Ok(status::DONE), Err)
        }
        Verb::Cancel { id } => change(id, &|turn, id| turn.cancel(id)),
        Verb::Reopen { id } => change(id, &|turn, id| turn.reopen(id)),
        Verb::Block(blocking) => {
            let block = block(blocking, home)?;
            change(&blocking.id, &|turn, id| turn.block(id, Some(block.clone())))
        }
        Verb::Unblock { id } => change(id, &|turn, id| turn.block(id, None)),
        Verb::Dep { change: Link::Add, id, blocker } => change(id, &|turn, id| turn.depend(id, *blocker)),
        Verb::Dep { change: Link::Rm, id, blocker } => change(id, &|turn, id| turn.undepend(id, *blocker)),
        Verb::Tree { id } => overview::tree(*id, &team.read()?, as_json),
        Verb::Digest => Ok(overview::digest(&team.read()?, team, as_json)),
        Verb::Reconcile => overview::reconcile(team, as_json),
    }
}

fn draft(
    new: &New,
    summary: Option<String>,
    default_owner: Option<Party>,
    team: &Team,
) -> Result<Draft, Failure> {
    Ok(Draft {
        kind: new.kind,
        owner: new.owner.as_ref().map_or(default_owner, |word| team.party(word)),
        dependencies: new.dependencies.clone(),
        words: verify::checked(new.words.edit(summary))?,
    })
}

fn block(blocking: &Blocking, home: &Home) -> Result<Block, Failure> {
    Ok(match blocking {
        Blocking { task: Some(task_id), .. } => Block::BlockedByTask { task_id: *task_id },
        Blocking { signal: Some(signal), .. } => Block::BlockedByExternal { signal: signal.clone() },
        Blocking { agent: Some(agent), .. } => {
            Block::WaitingOnAgent { on: Party::from(&fleet::find(home, agent)?) }
        }
        Blocking { who, question, options, action_link, .. } => Block::BlockedByHuman {
            who: who.clone().unwrap_or_default(),
            question: question.clone(),
            options: options.clone(),
            action_link: action_link.clone(),
        },
    })
}

fn has_all(task: &Task, tags: &[String]) -> bool {
    tags.iter().all(|tag| task.tags.contains(tag))
}

fn filtered<'a>(board: &'a Board, filter: &Filter, team: &Team) -> Vec<&'a Task> {
    let owner = filter.owner.as_ref().map(|word| team.party(word));
    let is_owned_so = |task: &Task| match (&owner, &task.owner) {
        (None, _) | (Some(None), None) => true,
        (Some(Some(wanted)), Some(owner)) => wanted.is(owner),
        _ => false,
    };
    let is_wanted = |task: &&Task| {
        filter.kind.is_none_or(|kind| kind == task.kind)
            && filter.state.is_none_or(|state| state == task.state())
            && is_owned_so(task)
            && has_all(task, &filter.tags)
            && (!filter.blocked || board.is_blocked(task))
            && (!filter.ready || board.is_ready(task, |it| team.liveness(it)))
            && !(filter.open && task.is_closed())
    };
    board.tasks().filter(is_wanted).collect()
}

fn list(tasks: &[&Task], board: &Board, team: &Team, as_json: bool) -> i32 {
    match tasks {
        _ if as_json => ui::json(&tasks.iter().map(|task| Shown::of(task, board, team)).collect::<Vec<_>>()),
        [] if board.tasks().next().is_none() => ui::note("no tasks yet; `ay todo new SUMMARY` adds one"),
        [] => ui::note("no such tasks"),
        _ => ui::out(&text::table(tasks, board, team)),
    }
    status::DONE
}

fn cannot_import(file: &Path, why: String) -> Failure {
    Failure::usage(format!("cannot import {}: {why}", file.display()))
}

fn read_checklist(file: &Path) -> Result<String, Failure> {
    File::open(file).and_then(|it| aye_proto::text::read(it, MAX_CHECKLIST)).map_err(|error| {
        let is_long = error.kind() == ErrorKind::FileTooLarge;
        let hint = if is_long { "Split it." } else { "It must be a text file in UTF-8." };
        cannot_import(file, error.to_string()).with_hint(hint)
    })
}

fn import(
    file: &Path,
    brought: Option<&str>,
    like: &Draft,
    team: &Team,
    as_json: bool,
) -> Result<i32, Failure> {
    let markdown = brought.map_or_else(|| read_checklist(file), |text| Ok(text.into()))?;
    let items = checklist::read(&markdown);
    if items.is_empty() {
        return Err(cannot_import(file, "it has no checkboxes".into())
            .with_hint("Write each task as `- [ ] summary`, in UTF-8."));
    }
    let (ids, board) = team.change(|turn| turn.import(&items, like))?;
    let added: Vec<&Task> = ids.iter().filter_map(|id| board.get(*id).ok()).collect();
    if as_json || !added.is_empty() {
        list(&added, &board, team, as_json);
    }
    if let [first, others @ ..] = &checklist::strays(&markdown)[..] {
        let others = if others.is_empty() {
            String::new()
        } else {
            format!(", and so it is with {} more", others.len())
        };
        ui::note(&format!("line {first} has a box but gave no task{others}"));
        ui::hint("Write it as `- [ ] summary`, indented only under another item, and import the file again.");
    }
    ui::note(&format!("added {}; skipped {} ticked or known", added.len(), items.len() - added.len()));
    Ok(status::DONE)
}
