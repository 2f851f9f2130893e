//! The words that Aye adds to a task.

use std::fmt::Write;

use aye_proto::ErrorKind;
use aye_proto::plan::Goal;
use aye_proto::run::Fate;
use aye_proto::text::ending;

use crate::tally::Tally;

const CHECK_FIRST: &str = "Check what is already done before you repeat anything.";
const MAX_HANDED_OVER: usize = 3000;

pub fn after_setback(kind: ErrorKind) -> String {
    let cause = match kind {
        ErrorKind::Overloaded => "An overloaded server",
        ErrorKind::Context => "A full context",
        ErrorKind::Auth => "A lost sign-in",
        _ => "A usage limit",
    };
    format!("{cause} stopped your work on the last request. Continue from where it stopped. {CHECK_FIRST}")
}

pub fn after_interruption() -> String {
    format!("Your work on the request below was interrupted. Continue from where it stopped. {CHECK_FIRST}")
}

pub fn handover(from: &str, said: &str) -> String {
    let mut text = format!(
        "You take over the request below from another agent ({from}), in the same folder. {CHECK_FIRST}"
    );
    if !said.trim().is_empty() {
        let _ = write!(text, "\n\nThe end of its work:\n{}", quoted(&ending(said.trim(), MAX_HANDED_OVER)));
    }
    text
}

fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// The whole prompt of a round. With nothing to add, it is the task as it was given.
pub fn of_round(tally: &Tally, brief: Option<&str>, lead: Option<&str>, touched: &[String]) -> String {
    let plan = &tally.plan;
    let task = [brief.unwrap_or_default().trim(), plan.task.as_str()]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n");
    let protected: Vec<String> = plan.protect.iter().map(|path| path.display().to_string()).collect();
    let before = [
        lead.map(str::to_owned),
        (!touched.is_empty()).then(|| format!("Changed so far: {}", touched.join(", "))),
    ];
    let after = [
        attempts(tally),
        (!protected.is_empty()).then(|| format!("Do not change {}. A round that does is undone.", protected.join(", "))),
        Some(tally.feedback.clone()).filter(|it| !it.is_empty()),
        // Inside a sentence, so that its echo is never a line by itself.
        plan.until.as_ref().filter(|sentinel| !task.contains(*sentinel)).map(|sentinel| format!("When you are done, end your reply with \"{sentinel}\" on a line of its own, without the quotes.")),
    ];
    // A command only counts at the very start.
    let before = before.into_iter().filter(|_| !task.starts_with('/'));
    before.chain([Some(task.clone())]).chain(after).flatten().collect::<Vec<_>>().join("\n\n")
}

fn attempts(tally: &Tally) -> Option<String> {
    let (metric, baseline, best) = (tally.plan.metric.as_ref()?, tally.baseline?, tally.best?);
    let mut text = format!(
        "After your turn, `{}` is run, and the last number that it prints must be {} than {best}. If it is, your change is \
         committed, and otherwise it is undone. Try one idea, do not commit, and reply with one line that names the idea.\n\n\
         | Round | Result | Metric | Idea |\n|---|---|---|---|\n| 0 | baseline | {baseline} | |",
        metric.command,
        if metric.goal == Goal::Min { "lower" } else { "higher" },
    );
    for attempt in &tally.attempts {
        let undone = if matches!(attempt.fate, Fate::Kept | Fate::Unchanged) { "" } else { ", undone" };
        let metric = attempt.metric.map(|it| it.to_string()).unwrap_or_default();
        let _ = write!(
            text,
            "\n| {} | {}{undone} | {metric} | {} |",
            attempt.round,
            attempt.fate,
            attempt.note.replace('|', "/")
        );
    }
    Some(text)
}
