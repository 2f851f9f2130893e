//! Lays out `ay top`: a summary, the list, the selected agent's screen, and the keys.

use aye_proto::State;
use aye_proto::text::{one_line, printable};
use aye_proto::wire::View;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, List, ListState, Paragraph};

use super::board::{Board, Mode};
use crate::table;

const KEYS: [(&str, &str); 7] = [
    ("enter", "attach"),
    ("s", "send"),
    ("a", "approve"),
    ("d", "deny"),
    ("1-9", "option"),
    ("x", "stop"),
    ("q", "quit"),
];

pub fn draw(frame: &mut Frame<'_>, board: &Board, preview: Option<&View>) {
    let list_rows =
        u16::try_from(board.agents.len()).unwrap_or(u16::MAX).clamp(1, (frame.area().height * 2 / 5).max(1));
    let rows = [
        Constraint::Length(1),
        Constraint::Length(1),
        Constraint::Length(list_rows),
        Constraint::Fill(1),
        Constraint::Length(1),
    ];
    let [summary, headings, list, screen, footer] = Layout::vertical(rows).areas(frame.area());

    let needy = board.agents.iter().filter(|agent| agent.state == State::NeedsInput).count();
    let mut line = Line::from_iter(["Aye".bold(), format!("  {} running", board.agents.len()).into()]);
    if needy > 0 {
        line.push_span(format!("  {needy} waiting for you").yellow().bold());
    }
    frame.render_widget(line, summary);
    draw_list(frame, board, headings, list);
    draw_screen(frame, board, preview, screen);
    draw_footer(frame, board, footer);
}

fn state_style(state: State) -> Style {
    match state {
        State::NeedsInput | State::Limited => Style::new().yellow().bold(),
        State::Failed => Style::new().red().bold(),
        State::Busy | State::Background | State::Dialog => Style::new().green(),
        State::Idle | State::Starting | State::Exited => Style::new(),
    }
}

fn draw_list(frame: &mut Frame<'_>, board: &Board, headings: Rect, area: Rect) {
    if board.agents.is_empty() {
        return frame.render_widget("No agent is running. Start one with `ay claude -d`.".dim(), area);
    }
    let mut rows = table::cells(&board.agents, Some(area.width.into())).into_iter();
    frame.render_widget(
        Line::from_iter(rows.next().into_iter().flatten().map(|(_, text)| text)).dim(),
        headings,
    );
    let lines = rows.zip(&board.agents).map(|(row, agent)| {
        let style = |column| if column == table::STATE { state_style(agent.state) } else { Style::new() };
        Line::from_iter(row.into_iter().map(|(column, text)| Span::styled(text, style(column))))
    });
    let list = List::new(lines).highlight_style(Style::new().reversed());
    frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(board.position()));
}

fn draw_screen(frame: &mut Frame<'_>, board: &Board, preview: Option<&View>, area: Rect) {
    let title =
        board.selected().map(|agent| format!("─ {}: {} ", agent.label(), agent.why)).unwrap_or_default();
    let block = Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(title);
    let text = printable(preview.map_or("", |view| &view.screen));
    // A full-screen CLI pads with blank rows, which would push its conversation out of view.
    let mut lines: Vec<&str> = text.lines().collect();
    lines.dedup_by(|line, before| line.is_empty() && before.is_empty());
    let shown = lines.split_off(lines.len().saturating_sub(block.inner(area).height.into()));
    frame.render_widget(
        Paragraph::new(shown.into_iter().map(Line::from).collect::<Vec<_>>()).block(block),
        area,
    );
}

fn draw_footer(frame: &mut Frame<'_>, board: &Board, area: Rect) {
    let line = match &board.mode {
        Mode::Writing(agent, text) => Line::from_iter([
            format!("To {}: ", agent.label()).bold(),
            printable(text).replace(['\n', '\t'], " ").into(),
        ]),
        Mode::Stopping(agent) => Line::from(format!("Stop {}? y/n", agent.label())).bold(),
        Mode::List if !board.said.is_empty() => Line::from(one_line(&printable(&board.said))).bold(),
        Mode::List => {
            Line::from_iter(KEYS.iter().flat_map(|(key, act)| [key.bold(), format!(" {act}  ").dim()]))
        }
    };
    let width = u16::try_from(line.width()).unwrap_or(u16::MAX);
    let mut scroll = 0;
    if matches!(board.mode, Mode::Writing(..)) {
        scroll = width.saturating_sub(area.width.saturating_sub(1));
        frame.set_cursor_position((area.x + width - scroll, area.y));
    }
    frame.render_widget(Paragraph::new(line).scroll((0, scroll)), area);
}
