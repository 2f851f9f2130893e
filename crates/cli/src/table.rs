//! The list of agents as a table that fits the terminal, with those that need a person first.

use std::io::{self, IsTerminal};
use std::path::Path;

use anstyle::Style;
use aye_proto::text::{one_line, printable};
use aye_proto::{Record, State};
use jiff::Timestamp;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::ui::{BAD, BOLD, DIM, GOOD, WARN};

const HEADINGS: [&str; 7] = ["ID", "NAME", "CLI", "STATE", "FOR", "FOLDER", "WHAT"];
const WIDEST: [usize; 7] = [8, 24, 12, 11, 4, 32, 160];
const NAME: usize = 1;
pub const STATE: usize = 3;
const FOLDER: usize = 5;
const WHAT: usize = 6;
/// In a narrow window these columns go, in this order, until the last has this much room.
const SPARE_COLUMNS: [usize; 3] = [FOLDER, 4, 2];
const ROOM_FOR_WHAT: usize = 28;
const GAP: usize = 2;

/// `None` where the output is not for a terminal, and no width is asked for.
pub fn width() -> Option<usize> {
    let of_terminal =
        io::stdout().is_terminal().then(aye_sys::terminal::size).flatten().map(|size| size.columns.into());
    of_terminal.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok())
}

pub fn sort(agents: &mut [Record]) {
    let urgency = |state| match state {
        State::NeedsInput => 0,
        State::Failed => 1,
        State::Limited => 2,
        State::Exited => 4,
        _ => 3,
    };
    agents.sort_by_key(|agent| (urgency(agent.state), agent.started_at));
}

pub fn style(state: State) -> Style {
    match state {
        State::NeedsInput | State::Limited => WARN,
        State::Failed => BAD,
        State::Busy | State::Background | State::Dialog => GOOD,
        State::Exited => DIM,
        State::Idle | State::Starting => Style::new(),
    }
}

/// `45s`, `12m`, `3h` or `6d`.
pub fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// For a loop: `round 3/20`, and what it does if that is not the round's own work.
pub fn progress(agent: &Record) -> Option<String> {
    let loops = agent.loops.map(|loops| format!("/{loops}")).unwrap_or_default();
    let doing = agent
        .doing
        .as_ref()
        .filter(|doing| *doing != "working" && agent.is_alive())
        .map(|doing| format!(", {doing}"));
    Some(format!("round {}{loops}{}", agent.round?, doing.unwrap_or_default()))
}

/// The headings and then one row for each agent, as cells that are padded to fit `width`.
pub fn cells(agents: &[Record], width: Option<usize>) -> Vec<Vec<(usize, String)>> {
    let home = std::env::home_dir();
    let row = |agent: &Record| {
        let folder = home.as_ref().and_then(|home| Path::new(&agent.cwd).strip_prefix(home).ok());
        let folder = folder.map_or_else(
            || agent.cwd.clone(),
            |inside| Path::new("~").join(inside).components().as_path().display().to_string(),
        );
        let is_waiting =
            matches!(agent.state, State::NeedsInput | State::Failed | State::Limited | State::Exited);
        let what = agent
            .question
            .as_deref()
            .or(if is_waiting { Some(&agent.why) } else { agent.prompt.as_deref() })
            .unwrap_or_default();
        let queued = if agent.queued > 0 { format!("({} queued) ", agent.queued) } else { String::new() };
        let queued = progress(agent).map(|it| format!("{it} · ")).unwrap_or_default() + &queued;
        let (id, name, state) =
            (agent.id.to_string(), agent.name.clone().unwrap_or_default(), agent.state.to_string());
        [id, name, agent.cli.clone(), state, age(agent.state_since), folder, queued + what]
            .map(|text| one_line(&printable(&text)))
    };
    let rows: Vec<[String; 7]> =
        [HEADINGS.map(String::from)].into_iter().chain(agents.iter().map(row)).collect();
    let mut widths: [usize; 7] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(WIDEST[column])
    });
    if agents.iter().all(|agent| agent.name.is_none()) {
        widths[NAME] = 0;
    }
    if let Some(width) = width {
        let room = |widths: &[usize; 7]| {
            width.saturating_sub(widths[..WHAT].iter().filter(|it| **it > 0).map(|it| it + GAP).sum())
        };
        for column in SPARE_COLUMNS {
            widths[column] *= usize::from(room(&widths) >= ROOM_FOR_WHAT.min(widths[WHAT]));
        }
        while widths[NAME] > 4 && room(&widths) < 4 {
            widths[NAME] -= 1;
        }
        widths[WHAT] = widths[WHAT].min(room(&widths));
    }
    // The question itself comes last in a dialog, as does a folder's own name.
    let keeps_its_end = |index: usize, column| {
        column == FOLDER || column == WHAT && index > 0 && agents[index - 1].question.is_some()
    };
    let fitted = |(index, row): (usize, &[String; 7])| {
        let columns = (0..7).filter(|column| widths[*column] > 0);
        columns
            .map(|column| {
                let text = fit(&row[column], widths[column], keeps_its_end(index, column));
                let padding =
                    if column == WHAT { 0 } else { widths[column] + GAP - text.width().min(widths[column]) };
                (column, format!("{text}{:padding$}", ""))
            })
            .collect()
    };
    rows.iter().enumerate().map(fitted).collect()
}

pub fn render(agents: &[Record], width: Option<usize>) -> String {
    let mut out = String::new();
    for (index, row) in cells(agents, width).into_iter().enumerate() {
        for (column, text) in row {
            let style = match index.checked_sub(1) {
                None => BOLD,
                Some(agent) if column == STATE => style(agents[agent].state),
                Some(_) => Style::new(),
            };
            out += &format!("{style}{text}{style:#}");
        }
        out.truncate(out.trim_end().len());
        out.push('\n');
    }
    out
}

pub fn fit(text: &str, width: usize, keep_the_end: bool) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        // A selector can make the character before it wide.
        used += c.width().unwrap_or(0) + usize::from(*c == '\u{fe0f}');
        used <= width
    };
    match keep_the_end {
        true => {
            text.chars().rev().take_while(fits).chain(['…']).collect::<Vec<_>>().into_iter().rev().collect()
        }
        false => text.chars().take_while(fits).chain(['…']).collect(),
    }
}
