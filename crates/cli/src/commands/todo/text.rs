//! Tasks as people read them.

use std::fmt::Write;

use aye_proto::text::{one_line, printable};
use aye_tasks::{Block, Board, Liveness, Party, Task};
use unicode_width::UnicodeWidthStr;

use crate::table::{self, fit};
use crate::team::Team;
use crate::ui::BOLD;

const HEADINGS: [&str; 5] = ["ID", "STATE", "KIND", "OWNER", "WAITING-ON"];
const WIDEST: usize = 36;
const LEAST_FOR_SUMMARY: usize = 20;

fn party(party: &Party, team: &Team) -> String {
    match team.liveness(party) {
        Liveness::Unknown => party.name.clone(),
        liveness => format!("{}({})", party.name, liveness.name()),
    }
}

fn owner(task: &Task, team: &Team) -> String {
    let name = |owner: &Party| if task.is_closed() { owner.name.clone() } else { party(owner, team) };
    task.owner.as_ref().map(name).unwrap_or_default()
}

fn waiting_on(task: &Task, board: &Board, team: &Team) -> String {
    let other = match &task.block {
        Some(Block::WaitingOnAgent { on } | Block::WaitingOnAnswer { on }) => Some(party(on, team)),
        Some(Block::BlockedByExternal { signal: words } | Block::BlockedByHuman { who: words, .. }) => {
            Some(one_line(words))
        }
        Some(Block::BlockedByTask { .. }) | None => None,
    };
    let tasks = board.open_blockers(task).filter(|_| !task.is_closed()).map(|id| id.to_string());
    other.into_iter().chain(tasks).collect::<Vec<_>>().join(", ")
}

/// One line.
pub fn brief(task: &Task, board: &Board, team: &Team) -> String {
    let notes = [
        ("owner ", owner(task, team)),
        ("waits for ", waiting_on(task, board, team)),
        ("passed ", task.approved.clone().unwrap_or_default()),
    ];
    let notes: String = notes
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(label, value)| format!(", {label}{value}"))
        .collect();
    printable(&format!("{} {}{notes}: {}", task.id, task.state(), task.summary))
}

pub fn full(task: &Task, board: &Board, team: &Team) -> String {
    let words = |text: &Option<String>| text.clone().unwrap_or_default();
    let mut rows = vec![
        ("kind", task.kind.to_string()),
        (
            "state",
            if task.orphaned { format!("{}, at {}", task.state(), task.stage) } else { task.state().into() },
        ),
        ("next", task.steps().map(|step| step.to_string()).collect::<Vec<_>>().join(" or ")),
        ("owner", owner(task, team)),
        ("waits for", waiting_on(task, board, team)),
    ];
    if let Some(Block::BlockedByHuman { question, options, action_link, .. }) = &task.block {
        rows.extend([
            ("question", words(question)),
            ("options", options.join(" | ")),
            ("link", words(action_link)),
        ]);
    }
    rows.extend([
        ("tags", task.tags.join(", ")),
        ("tier", words(&task.tier)),
        ("details", words(&task.description.clone().filter(|it| *it != task.summary))),
        ("criteria", words(&task.criteria)),
        ("check", words(&task.check)),
    ]);
    rows.extend(task.evidence.iter().map(|it| {
        let proof: String =
            [&it.note, &it.link].into_iter().flatten().map(|text| format!("\n{text}")).collect();
        ("evidence", format!("{} by {}, {} ago{proof}", it.gate, it.validator, table::age(it.passed_at)))
    }));
    let mut out = format!("{BOLD}{}{BOLD:#} {}\n", task.id, printable(&task.summary));
    for (label, value) in rows.iter().filter(|(_, value)| !value.is_empty()) {
        let _ = writeln!(out, "  {label:9}  {}", printable(value).replace('\n', &format!("\n{:13}", "")));
    }
    out
}

pub fn table(tasks: &[&Task], board: &Board, team: &Team) -> String {
    let row = |task: &&Task| {
        let (owner, waits) = (printable(&owner(task, team)), printable(&waiting_on(task, board, team)));
        [task.id.to_string(), task.state().into(), task.kind.name().into(), owner, waits]
    };
    let rows: Vec<[String; 5]> = tasks.iter().map(row).collect();
    let widths: [usize; 5] = std::array::from_fn(|column| {
        let widest = rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
        if widest == 0 { 0 } else { widest.clamp(HEADINGS[column].len(), WIDEST) }
    });
    let used: usize = widths.iter().filter(|it| **it > 0).map(|it| it + 2).sum();
    let room = table::width().map(|width| width.saturating_sub(used).max(LEAST_FOR_SUMMARY));
    let mut out = BOLD.to_string();
    let mut write = |cells: &[String; 5], summary: &str, end: &str| {
        for (text, width) in cells.iter().zip(widths).filter(|(_, width)| *width > 0) {
            let text = fit(text, width, false);
            out += &text;
            out.extend(std::iter::repeat_n(' ', width.saturating_sub(text.width()) + 2));
        }
        out += &room.map_or_else(|| printable(summary), |room| fit(&printable(summary), room, false));
        out += end;
    };
    write(&HEADINGS.map(String::from), "SUMMARY", &format!("{BOLD:#}\n"));
    rows.iter().zip(tasks).for_each(|(cells, task)| write(cells, &task.summary, "\n"));
    out
}
