//! The parts of a conversation as rows, folded or in full.

use std::time::Duration;

use anstyle::Style;
use aye_agent::{CallView, Todo, TodoState};
use aye_llm::Outcome;
use aye_proto::text::{beginning, counted};

use crate::text::{Row, blank, paragraph};
use crate::theme::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, PROMPT, WARN};
use crate::{diff, markdown};

const OUTPUT_ROWS: usize = 4;
const DIFF_ROWS: usize = 30;
const PROMPT_ROWS: usize = 12;

pub enum Block {
    Prompt(String),
    Thinking(String, Duration),
    Reply(String),
    Call(CallView, Outcome, Option<String>),
    Note(String),
    Problem(String),
    /// Aye's own answer to a command, in Markdown.
    Answer(String),
}

pub fn branch() -> Row {
    Row::of(DIM, "  └ ")
}

/// `mark` stands before the first row, unless the rows go on from earlier ones.
pub fn marked(rows: Vec<Row>, mark: Option<&Row>, indent: usize) -> Vec<Row> {
    let before = |index: usize| mark.filter(|_| index == 0).cloned().unwrap_or_else(|| blank(indent));
    rows.into_iter()
        .enumerate()
        .map(|(index, row)| if row.is_empty() { row } else { before(index).join(&row) })
        .collect()
}

pub fn reply_mark() -> Row {
    Row::of(PLAIN, "● ")
}

fn folded(mut rows: Vec<Row>, most: usize, indent: usize, width: usize) -> Vec<Row> {
    if rows.len() > most.saturating_add(1) {
        let more = blank(indent).and(DIM, &format!("… {} more rows (ctrl+o)", rows.len() - most));
        rows.truncate(most);
        rows.push(more.clipped(width));
    }
    rows
}

pub fn heading(call: &CallView, dot: Style, width: usize, is_whole: bool) -> Vec<Row> {
    let subject = if is_whole { call.subject.clone() } else { beginning(call.subject.trim(), 400) };
    let row = match call.name.as_str() {
        "!" => return paragraph(PLAIN, &subject, width, &Row::of(WARN, "! ")),
        _ if subject.is_empty() => Row::of(BOLD, &call.name),
        _ => Row::of(BOLD, &call.name).and(PLAIN, &format!("({subject})")),
    };
    row.clipped(if is_whole { usize::MAX } else { (2 * width).saturating_sub(width / 3 + 4) })
        .hung(width, &Row::of(dot, "● "))
}

pub fn todos(todos: &[Todo], width: usize) -> Vec<Row> {
    let row = |todo: &Todo| match todo.status {
        TodoState::Completed => Row::of(GOOD, "✓ ").and(DIM.strikethrough(), &todo.content),
        TodoState::InProgress => Row::of(ACCENT, "▸ ").and(BOLD, &todo.content),
        TodoState::Pending => Row::of(DIM, "○ ").and(PLAIN, &todo.content),
    };
    marked(todos.iter().map(|it| row(it).clipped(width.saturating_sub(4))).collect(), Some(&branch()), 4)
}

/// The model is told of the person's answer in the third person, and with advice.
fn to_the_person(text: &str) -> Option<String> {
    let told = text.strip_prefix("The user ")?;
    let is_answer =
        ["said no", "did not", "chose", "answered", "accepted"].iter().any(|it| told.starts_with(it));
    let told = told.trim_end_matches(" Wait for what they say next.").trim_end_matches(" Carry it out.");
    is_answer.then(|| format!("You {}", told.replacen(", and says:", ":", 1)))
}

fn result(
    call: &CallView,
    outcome: &Outcome,
    change: Option<&str>,
    width: usize,
    is_whole: bool,
) -> Vec<Row> {
    let most = |rows: usize| if is_whole { usize::MAX } else { rows };
    let (text, summary) =
        (outcome.text.trim_end(), |text: String| Row::of(DIM, &text).hung(width, &branch()));
    let lines = text.lines().filter(|it| !it.starts_with('[')).count();
    let is_asked = outcome.is_error || ["AskUserQuestion", "ExitPlanMode"].contains(&call.name.as_str());
    match (call.name.as_str(), change) {
        _ if is_asked && let Some(answer) = to_the_person(text) => {
            paragraph(PLAIN, &answer, width, &branch())
        }
        (_, Some(change)) => {
            let [added, removed] =
                ['+', '-'].map(|sign| change.lines().filter(|it| it.starts_with(sign)).count());
            let counts = branch().and(GOOD, &format!("+{added}")).and(BAD, &format!(" -{removed}"));
            [vec![counts], folded(diff::rows(change, &call.subject, width, 4), most(DIFF_ROWS), 4, width)]
                .concat()
        }
        // Its last line says how it ended.
        ("Bash" | "!", _) if outcome.is_error => {
            let (output, ending) = text.rsplit_once('\n').unwrap_or(("", text));
            let output = folded(paragraph(PLAIN, output, width, &branch()), most(OUTPUT_ROWS), 4, width);
            let mark = if output.is_empty() { branch() } else { blank(4) };
            [output, paragraph(BAD, ending, width, &mark)].concat()
        }
        _ if outcome.is_error => folded(paragraph(BAD, text, width, &branch()), most(OUTPUT_ROWS), 4, width),
        ("TodoWrite", _)
            if let Ok(list) = serde_json::from_value::<Vec<Todo>>(call.input["todos"].clone()) =>
        {
            todos(&list, width)
        }
        ("Read", _) if !is_whole && outcome.images.is_empty() => summary(counted(lines, "line")),
        ("Grep" | "Glob", _) if !is_whole && !text.starts_with("No ") => summary(counted(lines, "result")),
        ("WebFetch" | "Skill", _) if !is_whole && lines > 2 => summary(counted(lines, "line")),
        ("!", _) => folded(paragraph(PLAIN, text, width, &branch()), most(DIFF_ROWS), 4, width),
        ("Bash" | "Task", _) => folded(paragraph(PLAIN, text, width, &branch()), most(OUTPUT_ROWS), 4, width),
        _ => folded(paragraph(DIM, text, width, &branch()), most(OUTPUT_ROWS), 4, width),
    }
}

fn prompt(text: &str, width: usize, most: usize) -> Vec<Row> {
    let lines = paragraph(PROMPT, text, width.saturating_sub(2), &Row::default());
    let band = width.min(3 + lines.iter().take(most.saturating_add(1)).map(Row::width).max().unwrap_or(0));
    let mark = |index| Row::of(PROMPT, if index == 0 { "❯ " } else { "  " });
    let rows = lines.iter().enumerate().map(|(index, line)| mark(index).join(line).padded(PROMPT, band));
    folded(rows.collect(), most, 2, width)
}

impl Block {
    pub fn rows(&self, width: usize, is_whole: bool) -> Vec<Row> {
        let inner = width.saturating_sub(2);
        match self {
            Self::Prompt(text) => prompt(text, width, if is_whole { usize::MAX } else { PROMPT_ROWS }),
            Self::Thinking(text, _) if is_whole => {
                paragraph(DIM.italic(), text.trim(), width, &Row::of(DIM, "∴ "))
            }
            Self::Thinking(_, time) => {
                let time =
                    if time.as_secs() > 0 { format!(" for {}s", time.as_secs()) } else { String::new() };
                vec![Row::of(DIM, &format!("∴ Thought{time} (ctrl+o)")).clipped(width)]
            }
            Self::Reply(text) => marked(markdown::render(text, inner), Some(&reply_mark()), 2),
            Self::Call(call, outcome, change) => [
                heading(call, if outcome.is_error { BAD } else { GOOD }, width, is_whole),
                result(call, outcome, change.as_deref(), width, is_whole),
            ]
            .concat(),
            Self::Note(text) => paragraph(DIM, text, width, &Row::of(DIM, "· ")),
            Self::Problem(text) => paragraph(BAD, text, width, &Row::of(BAD, "✗ ")),
            Self::Answer(text) => marked(markdown::render(text, inner), None, 2),
        }
    }
}
