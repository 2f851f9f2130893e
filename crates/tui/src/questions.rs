//! The agent's questions as dialogs.

use aye_agent::{Answer, Permission, Question};
use tokio::sync::oneshot;

use crate::app::App;
use crate::blocks::Block;
use crate::dialog::{Choice, Dialog, Picked};
use crate::highlight::highlight;
use crate::text::{Row, blank, paragraph};
use crate::theme::{PLAIN, WARN};

/// The last choice takes words, and any other that is not among `answers` is a no.
fn answering(
    title: &str,
    choices: Vec<Choice>,
    answers: Vec<Answer>,
    reply: oneshot::Sender<Answer>,
) -> Dialog {
    let labels: Vec<String> = choices.iter().map(|it| it.label.clone()).collect();
    Dialog::new(title, choices, move |_, picked| {
        let _ = reply.send(match picked {
            Picked::One(index) if index < answers.len() => answers[index].clone(),
            Picked::Several(all) => Answer::Chosen(all.into_iter().map(|it| labels[it].clone()).collect()),
            Picked::Words(words) => Answer::No(words),
            _ => Answer::No(String::new()),
        });
    })
}

fn permission(
    Permission { call, diff, warning, always }: Permission,
    reply: oneshot::Sender<Answer>,
) -> Dialog {
    let (mut choices, mut answers) = (vec![Choice::new("Yes", "")], vec![Answer::Yes]);
    if let Some(rule) = always {
        let what = if rule == "Edit(./**)" { "edits".into() } else { rule };
        choices.push(Choice::new(format!("Yes, and always allow {what} in this project"), ""));
        answers.push(Answer::Always);
    }
    choices.extend([Choice::new("No", ""), Choice::words("No, and say why")]);
    let (title, question) = match call.name.as_str() {
        "Bash" => ("Bash command".into(), "Run it?"),
        "Edit" | "Write" => (format!("{} {}", call.name, call.subject), "Make this change?"),
        "EnterPlanMode" => ("Plan first".into(), "Switch to PLAN?"),
        name => (name.to_owned(), "Allow it?"),
    };
    let body = move |width| {
        let exact = |row: Row| row.wrapped(width, &blank(1), &blank(1), true);
        let mut rows = match (call.name.as_str(), &diff) {
            (_, Some(diff)) => crate::diff::rows(diff, &call.subject, width, 1),
            ("Bash", _) => call.subject.split('\n').flat_map(|line| exact(highlight("sh", line))).collect(),
            ("SaveMemory", _) => paragraph(
                PLAIN,
                &format!("{}\n{}", call.subject, call.input["content"].as_str().unwrap_or_default()),
                width,
                &blank(1),
            ),
            _ => exact(Row::of(PLAIN, &call.subject)),
        };
        rows.extend(
            warning.iter().flat_map(|it| paragraph(WARN, &format!("Take care: {it}."), width, &blank(1))),
        );
        rows
    };
    answering(&title, choices, answers, reply).about(body).asking(question).blocking("permission")
}

pub fn dialog(app: &mut App, question: Question, reply: oneshot::Sender<Answer>) -> Dialog {
    let dialog = match question {
        Question::Permission(asked) => return permission(asked, reply),
        Question::Plan { text, path, .. } => {
            app.show(Block::Reply(text));
            let labels = ["Yes, and ask before each change", "Yes, in AUTO", "No"];
            let choices = labels
                .into_iter()
                .map(|it| Choice::new(it, ""))
                .chain([Choice::words("No, and say what to change")]);
            let title = format!("The plan, saved as {}", path.file_name().unwrap_or_default().display());
            answering(&title, choices.collect(), vec![Answer::Yes, Answer::Always], reply)
                .asking("Carry it out?")
        }
        Question::Choice { question, options, is_multiple, .. } => {
            let answers = options.iter().map(|(label, _)| Answer::Chosen(vec![label.clone()])).collect();
            let choices = options.into_iter().map(|(label, detail)| Choice {
                is_checked: is_multiple.then_some(false),
                ..Choice::new(label, detail)
            });
            let choices = choices
                .chain(is_multiple.then(|| Choice::new("Submit", "")))
                .chain([Choice::words("Type an answer")]);
            answering("A question", choices.collect(), answers, reply).asking(&question)
        }
    };
    dialog.blocking("question")
}
