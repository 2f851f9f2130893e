//! The rows below the scrollback: what is under way, the input box or a dialog, and the footer.

use std::time::{Duration, Instant};

use aye_agent::places::Places;
use aye_agent::{CallView, Status, TodoState};
use aye_proto::text::{beginning, counted, ending, one_line};

use crate::app::App;
use crate::blocks::{self, branch, heading, marked, reply_mark};
use crate::files::MOST;
use crate::text::{Row, blank, paragraph};
use crate::theme::{self, ACCENT, ADDED, BOLD, DIM, PLAIN, REMOVED, WARN};

pub const TICK: Duration = Duration::from_millis(125);
const SWELL: [&str; 8] = ["⠋ ", "⠙ ", "⠸ ", "⢰ ", "⣠ ", "⣄ ", "⡆ ", "⠇ "];
const DRAFT_ROWS: usize = 8;
const TODO_ROWS: usize = 6;

pub fn banner(places: &Places, width: usize) -> Vec<Row> {
    let in_home = std::env::home_dir()
        .and_then(|home| Some(format!("~/{}", places.cwd.strip_prefix(home).ok()?.display())));
    let folder = ending(&in_home.unwrap_or(places.cwd.display().to_string()), width.saturating_sub(9));
    let rows = [
        Row::default(),
        Row::of(ACCENT, "  ▗▟▌   ").and(BOLD, "Aye").and(DIM, concat!(" ", env!("CARGO_PKG_VERSION"))),
        Row::of(ACCENT, " ▟██▌▙  ").and(DIM, &folder),
        Row::of(ACCENT, " ▝▀▀▀▘  ").and(DIM, "/help · @ file · ! shell"),
    ];
    rows.map(|it| it.clipped(width)).into()
}

/// As much of a string field as has come of some JSON.
fn partial_field(json: &str, name: &str) -> Option<String> {
    let rest = json.split_once(&format!("\"{name}\""))?.1.trim_start().strip_prefix(':')?.trim_start();
    let whole = |text: &str| serde_json::Deserializer::from_str(text).into_iter::<String>().next()?.ok();
    // It may end inside an escape, or between the two halves of a pair.
    whole(rest).or_else(|| {
        (0..12).find_map(|cut| whole(&format!("{}\"", rest.get(..rest.len().checked_sub(cut)?)?)))
    })
}

fn draft(name: &str, arguments: &str, places: &Places, width: usize) -> Vec<Row> {
    let path = ["path", "file_path"]
        .iter()
        .find_map(|it| partial_field(arguments, it))
        .map(|it| places.shown(&places.named(&it)));
    let subject = path.or_else(|| partial_field(arguments, "command")).unwrap_or_default();
    let mut lines = Vec::new();
    for (field, sign, style) in [
        ("old_string", "- ", REMOVED),
        ("new_string", "+ ", ADDED),
        ("content", "+ ", ADDED),
        ("plan", "", DIM),
    ] {
        let text = partial_field(arguments, field).unwrap_or_default();
        let last: Vec<&str> = text.lines().rev().take(DRAFT_ROWS).collect();
        lines.extend(
            last.iter()
                .rev()
                .map(|line| blank(4).and(style, &format!("{sign}{}", beginning(line, width))).clipped(width)),
        );
    }
    let call = CallView { id: String::new(), name: name.into(), subject, input: Default::default() };
    [heading(&call, DIM, width, false), lines.split_off(lines.len().saturating_sub(DRAFT_ROWS))].concat()
}

fn under_way(app: &App, width: usize) -> Vec<Row> {
    let (work, mut rows) = (&app.work, Vec::new());
    let mut part = |more: Vec<Row>, has_gap: bool| {
        rows.extend((has_gap && !more.is_empty()).then(Row::default).into_iter().chain(more))
    };
    if let Some((text, _)) = &work.thinking {
        let mut last = paragraph(
            DIM.italic(),
            &one_line(&text[text.floor_char_boundary(text.len().saturating_sub(6 * width))..]),
            width,
            &blank(2),
        );
        part(last.split_off(last.len().saturating_sub(3)), true);
    }
    let is_first = !work.reply.has_begun();
    part(marked(work.reply.open(width.saturating_sub(2)), is_first.then(reply_mark).as_ref(), 2), is_first);
    work.drafts.values().for_each(|(name, arguments)| part(draft(name, arguments, &app.places, width), true));
    for (call, progress) in work.calls.iter().filter(|_| app.dialog.is_none()) {
        let lines =
            progress.lines().take(4).map(|it| Row::of(DIM, it).clipped(width.saturating_sub(4))).collect();
        part([heading(call, DIM, width, false), marked(lines, Some(&branch()), 4)].concat(), true);
    }
    let Some(since) = app.busy_since.filter(|_| app.dialog.is_none()) else { return rows };
    let current = app
        .todos
        .iter()
        .find(|it| it.status == TodoState::InProgress)
        .map(|it| beginning(&it.content, width / 2));
    let (style, doing) = match &work.retry {
        Some((why, at)) => (
            WARN,
            format!("Trying again in {}s: {why}", at.saturating_duration_since(Instant::now()).as_secs()),
        ),
        None if !work.doing.is_empty() => (ACCENT, format!("{}…", work.doing)),
        None if work.thinking.is_some() => (ACCENT, "Thinking…".into()),
        None => (ACCENT, format!("{}…", current.as_deref().unwrap_or("Working"))),
    };
    let (mark, time) = (
        SWELL[(since.elapsed().as_millis() / TICK.as_millis()) as usize % SWELL.len()],
        since.elapsed().as_secs(),
    );
    let time = if time < 60 { format!("{time}s") } else { format!("{}m {}s", time / 60, time % 60) };
    part(
        Row::of(style, &doing)
            .and(DIM, &format!(" ({time} · esc to interrupt)"))
            .hung(width, &Row::of(style, mark)),
        true,
    );
    let open = app
        .todos
        .iter()
        .position(|it| it.status != TodoState::Completed)
        .map_or(app.todos.len(), |at| at.saturating_sub(1));
    part(blocks::todos(&app.todos[open..app.todos.len().min(open + TODO_ROWS)], width), false);
    let waiting = app.engine.controls.waiting();
    let queued = waiting
        .iter()
        .chain(&app.later)
        .map(|it| Row::of(DIM, &format!("  ↳ {}", beginning(&it.text, width))).clipped(width));
    part(queued.collect(), false);
    rows
}

pub fn cost(status: &Status) -> String {
    match status.spent.cost {
        None if status.spent.tokens() > 0 => format!("{} tokens", tokens(status.spent.tokens())),
        cost => format!("${:.2}{}", cost.unwrap_or(0.0), if status.has_unpriced { "+" } else { "" }),
    }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{:.1}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

fn footer(app: &App, width: usize) -> Row {
    let (status, mode) = (&app.status, app.engine.controls.mode());
    if !app.typing.hint.is_empty() {
        return blank(2).and(DIM, app.typing.hint).clipped(width);
    }
    let jobs = if status.jobs > 0 { format!(" · {}", counted(status.jobs, "job")) } else { String::new() };
    let left = blank(2)
        .and(theme::of_mode(mode).bold(), &mode.to_string())
        .and(DIM, if width >= 70 { " (shift+tab)" } else { "" })
        .and(WARN, &jobs);
    let used = (status.context * 100).checked_div(status.window).unwrap_or(0);
    let figures =
        Row::of(DIM, &format!(" · {used}%{} · {}", if width >= 60 { " context" } else { "" }, cost(status)));
    let right = Row::of(DIM, &status.model)
        .clipped(width.saturating_sub(left.width() + figures.width() + 2))
        .join(&figures);
    let gap = width.saturating_sub(left.width() + right.width());
    left.join(&blank(gap)).join(&right).clipped(width)
}

fn input_box(app: &App, width: usize, height: usize) -> (Vec<Row>, Option<(usize, usize)>) {
    let typing = &app.typing;
    let (lines, (row, column)) =
        typing.composer.rows(width.saturating_sub(2), (height / 2).min(height.saturating_sub(3)));
    let style = if typing.composer.text().starts_with('!') { WARN } else { DIM };
    let rule = || Row::of(style, &"─".repeat(width));
    let lines = lines
        .into_iter()
        .enumerate()
        .map(|(index, line)| if index == 0 { Row::of(ACCENT.bold(), "❯ ") } else { blank(2) }.join(&line));
    let mut rows: Vec<Row> = [rule()].into_iter().chain(lines).chain([rule()]).collect();
    let most = MOST.min(height.saturating_sub(rows.len()));
    let names = typing.offers.iter().map(|it| it.0.len()).max().unwrap_or(0).min(24);
    let offers = typing.offers.iter().enumerate().skip((typing.selected + 1).saturating_sub(most)).take(most);
    rows.extend(offers.map(|(index, (text, detail))| {
        let (text, is_selected) = (ending(text, width.saturating_sub(3)), index == typing.selected);
        blank(2)
            .and(if is_selected { ACCENT.bold() } else { PLAIN }, &format!("{text:names$}"))
            .and(DIM, &if detail.is_empty() { String::new() } else { format!("  {detail}") })
            .clipped(width)
    }));
    rows.extend(typing.offers.is_empty().then(|| footer(app, width)));
    (rows, Some((row + 1, column + 2)))
}

/// At most `height` rows, and the cursor.
pub fn live(app: &mut App, width: usize, height: usize) -> (Vec<Row>, Option<(usize, usize)>) {
    if let Some(dialog) = &mut app.dialog {
        app.done.extend(dialog.spill(width, height));
    }
    let (bottom, cursor) =
        app.dialog.as_ref().map_or_else(|| input_box(app, width, height), |it| it.rows(width, height));
    let mut rows = under_way(app, width);
    rows.push(Row::default());
    let (above, hidden) = (rows.len(), (rows.len() + bottom.len()).saturating_sub(height));
    let rows = rows.into_iter().chain(bottom).skip(hidden).map(|it| it.clipped(width)).collect();
    (rows, cursor.and_then(|(row, column)| Some(((above + row).checked_sub(hidden)?, column.min(width)))))
}

/// The recent conversation with nothing folded.
pub fn page(app: &mut App, width: usize, height: usize) -> Vec<Row> {
    let all: Vec<Row> = app
        .blocks
        .iter()
        .flat_map(|block| [Row::default()].into_iter().chain(block.rows(width, true)))
        .collect();
    let room = height.saturating_sub(1);
    let first = app.pager.unwrap_or(0).min(all.len().saturating_sub(room));
    app.pager = Some(first);
    let mut rows: Vec<Row> = all.into_iter().skip(first).take(room).collect();
    rows.resize(room, Row::default());
    rows.push(
        Row::of(ACCENT, "Showing everything").and(DIM, " · ↑↓ scroll · any other key returns").clipped(width),
    );
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_field_shows_as_far_as_it_has_come() {
        let json = r#"{"path": "a", "content": "x\n\"\ud83d\ude42é", "after": 1}"#;
        for end in (json.find('x').unwrap()..=json.len()).filter(|it| json.is_char_boundary(*it)) {
            assert!("x\n\"🙂é".starts_with(&super::partial_field(&json[..end], "content").unwrap()));
        }
    }
}
