//! `ay undo`

use std::path::Path;

use aye_proto::text::{beginning, one_line};
use aye_proto::{Record, State};
use aye_store::Home;
use aye_store::snapshot::{CheckedOut, Repository, Restored, Snapshot};
use serde_json::json;

use crate::failure::Failure;
use crate::fleet;
use crate::snapshots::{self, visible};
use crate::ui::{self, DIM};

/// Of each kind. `--json` names them all.
const MAX_FILES_NAMED: usize = 20;

/// Put the files back as they were before an agent's last turn, after saving them as they are
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Go back to before this turn; `ay diff AGENT --list` has the numbers
    #[arg(long, value_name = "N")]
    turn: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let repository = snapshots::repository(&agent, home)?;
    refuse_while_busy(&agent, &repository, home)?;
    let all = snapshots::of(&agent, &repository)?;
    let snapshot = match args.turn {
        Some(turn) => snapshots::before_turn(&agent, &all, turn)?,
        None => repository.last_to_undo(&all)?.ok_or_else(|| {
            Failure::new(format!("{} has no change left to undo", agent.label())).with_hint(format!(
                "`ay diff {} --list` lists its turns, and `--turn N` picks one.",
                agent.id
            ))
        })?,
    };
    let head_has_moved = repository.head()? != snapshot.head;
    let restored = repository.restore(&agent.id, snapshot)?;
    if args.json {
        let CheckedOut { written, deleted, spared } = &restored.files;
        ui::json(&json!({
            "agent": agent.id, "turn": snapshot.number, "saved_as": restored.saved.map(|it| it.number),
            "restored": written, "deleted": deleted, "spared": spared, "head_has_moved": head_has_moved,
        }));
    } else {
        show(&agent, snapshot, &restored, head_has_moved);
    }
    Ok(0)
}

/// An undo reaches the whole working tree, so it also waits for any other agent that works there.
fn refuse_while_busy(agent: &Record, repository: &Repository, home: &Home) -> Result<(), Failure> {
    let is_busy = |it: &&Record| matches!(it.state, State::Starting | State::Busy | State::Dialog);
    let shares_the_tree = |it: &&Record| {
        it.id == agent.id || aye_session::project::root(Path::new(&it.cwd)) == repository.root()
    };
    let living = home.living();
    let Some(busy) = living.iter().filter(is_busy).find(shares_the_tree) else { return Ok(()) };
    let label = busy.label();
    Err(Failure::new(format!("cannot undo while {label} is busy in {}", repository.root().display()))
        .with_hint(format!(
            "`ay wait {label}` waits for its turn to end, and `ay stop {label}` ends it now."
        )))
}

fn show(agent: &Record, snapshot: &Snapshot, Restored { saved, files }: &Restored, head_has_moved: bool) {
    for (fate, paths) in
        [("restored", &files.written), ("deleted", &files.deleted), ("spared", &files.spared)]
    {
        let more = paths.len().checked_sub(MAX_FILES_NAMED).filter(|&more| more > 0);
        let named = paths.iter().take(MAX_FILES_NAMED).map(|path| visible(path));
        named
            .chain(more.map(|more| format!("… and {more} more")))
            .for_each(|it| ui::out(&format!("{DIM}{fate:8}{DIM:#}  {it}")));
    }
    let turn = format!("turn {} ({})", snapshot.number, visible(&beginning(&one_line(&snapshot.label), 50)));
    ui::out(&format!("The files are {} as before {turn}.", if saved.is_some() { "now" } else { "already" }));
    if !files.spared.is_empty() {
        ui::out("Spared files still differ: they, or what is in their way, are not in both snapshots.");
    }
    if head_has_moved {
        let then = snapshot
            .head
            .as_ref()
            .map_or("no commit".into(), |commit| visible(&commit.chars().take(12).collect::<String>()));
        ui::out(&format!("Commits were made or checked out since, and they stay. HEAD was at {then}."));
    }
    if let Some(saved) = saved {
        ui::out(&format!("To get back: ay undo {} --turn {}", agent.id, saved.number));
    }
}
