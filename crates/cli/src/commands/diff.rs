//! `ay diff`

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use aye_proto::text::{beginning, counted, one_line};
use aye_store::Home;
use aye_store::snapshot::{Change, Snapshot};
use serde_json::json;

use crate::failure::Failure;
use crate::snapshots::{self, visible};
use crate::ui::{self, BOLD, DIM, GOOD};
use crate::{fleet, table};

const REMOVED: Style = AnsiColor::Red.on_default();

/// Show what an agent has changed in its repository
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// In this turn alone, instead of since its first snapshot
    #[arg(long, value_name = "N")]
    turn: Option<u32>,
    /// Count the lines of each file, instead of showing them
    #[arg(long)]
    stat: bool,
    /// List its snapshots, with the number of each turn
    #[arg(long, conflicts_with_all = ["turn", "stat"])]
    list: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    let repository = snapshots::repository(&agent, home)?;
    let all = snapshots::of(&agent, &repository)?;
    if args.list {
        list(&all, args.json);
        return Ok(0);
    }
    let first = args.turn.map_or(Ok(&all[0]), |turn| snapshots::before_turn(&agent, &all, turn))?;
    let next = args.turn.and_then(|turn| all.iter().find(|snapshot| snapshot.number > turn));
    let from = &first.tree;
    let to = &match next {
        Some(next) => next.tree.clone(),
        None => repository.check_is_own(first).and_then(|()| repository.capture_beside(from))?,
    };
    let changes = repository.changes(from, to)?;
    if args.json {
        let patch = (!args.stat).then(|| repository.readable_diff(from, to)).transpose()?;
        let until = next.map(|next| next.number);
        ui::json(
            &json!({"agent": agent.id, "from": first.number, "to": until, "files": changes, "patch": patch}),
        );
    } else if changes.is_empty() {
        ui::note("no file has changed");
    } else if args.stat {
        show_counts(&changes);
    } else if io::stdout().is_terminal() {
        show_patch(&repository.readable_diff(from, to)?);
    } else {
        ui::raw(&repository.diff(from, to)?);
    }
    Ok(0)
}

fn list(all: &[Snapshot], as_json: bool) {
    if as_json {
        let describe = |it: &Snapshot| {
            json!({
                "turn": it.number, "taken_at": it.taken_at, "label": it.label,
                "commit": it.commit, "head": it.head, "undone_to": it.undone_to,
            })
        };
        return ui::json(&all.iter().map(describe).collect::<Vec<_>>());
    }
    ui::out(&format!("{BOLD}TURN  AGE   PROMPT{BOLD:#}"));
    for Snapshot { number, taken_at, label, .. } in all {
        ui::out(&format!(
            "{number:<4}  {:4}  {}",
            table::age(*taken_at),
            visible(&beginning(&one_line(label), 66))
        ));
    }
}

fn show_counts(changes: &[Change]) {
    for Change { path, added, removed } in changes {
        let counts = added.zip(*removed).map_or(format!("{:>13}", "binary"), |(added, removed)| {
            format!("{GOOD}{added:>+6}{GOOD:#} {REMOVED}{:>6}{REMOVED:#}", format!("-{removed}"))
        });
        ui::out(&format!("{counts}  {}", visible(path)));
    }
    let sum = |lines: fn(&Change) -> Option<u64>| changes.iter().filter_map(lines).sum::<u64>();
    let (added, removed) = (sum(|it| it.added), sum(|it| it.removed));
    ui::out(&format!("{} changed, +{added} -{removed}", counted(changes.len(), "file")));
}

fn show_patch(patch: &str) {
    let mut is_in_header = true;
    for line in patch.lines().take_while(|_| !ui::output_has_ended()) {
        is_in_header = line.starts_with("diff ") || is_in_header && !line.starts_with("@@");
        let style = match line.chars().next() {
            _ if is_in_header => BOLD,
            Some('+') => GOOD,
            Some('-') => REMOVED,
            Some('@' | '\\') => DIM,
            _ => Style::new(),
        };
        ui::out(&format!("{style}{}{style:#}", visible(line)));
    }
}
