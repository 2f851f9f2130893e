//! What a line in the input box means: a command, a skill, a shell command or a prompt.

mod models;
mod reports;
mod sessions;

use aye_agent::context::skills;
use aye_agent::places::Places;
use aye_agent::{Mode, Prompt};

use crate::app::{App, then};
use crate::blocks::Block;
use crate::dialog::{Choice, Dialog, Picked};

/// Each gets what follows its name.
type Command = fn(&mut App, String);

const COMMANDS: [(&str, &str, Command); 25] = [
    ("help", "Show the commands and the keys", help),
    ("model", "Choose the model", models::model),
    ("provider", "Choose the provider", models::provider),
    ("routing", "Choose how OpenRouter picks a host", models::routing),
    ("mode", "NORMAL, AUTO or PLAN", mode),
    ("clear", "Begin a new conversation", sessions::clear),
    ("resume", "Go on with an earlier conversation", sessions::resume),
    ("rewind", "Take back the conversation, the files or both", sessions::rewind),
    ("compact", "Sum up the conversation, with a focus if you give one", sessions::compact),
    ("btw", "Ask a side question that stays out of the conversation", sessions::aside),
    ("context", "Show what fills the window", reports::context),
    ("cost", "Show what this conversation has cost", reports::cost),
    ("usage", "Show what all conversations have cost", reports::usage),
    ("status", "Show the model, the session and the protection", reports::status),
    ("doctor", "Check the provider, the notes and the skills", reports::doctor),
    ("config", "Show where the settings are", reports::config),
    ("memory", "List the notes and the memories", reports::memory),
    ("skills", "List the skills", reports::skills),
    ("agents", "List the kinds of subagent", reports::agents),
    ("mcp", "List the MCP servers, and trust the project's", reports::mcp),
    ("permissions", "List the rules, and take back an always", reports::permissions),
    ("diff", "Show the changes that are not committed", reports::diff),
    ("copy", "Copy the last reply", sessions::copy),
    ("export", "Save the conversation as Markdown", sessions::export),
    ("exit", "Leave", |app, _| app.exit = Some(0)),
];
const OTHER_NAMES: [(&str, &str); 4] =
    [("new", "clear"), ("quit", "exit"), ("trust", "mcp"), ("hooks", "mcp")];

const KEYS: &str = "\
| Key | What it does |\n|-|-|
| Enter | Send, or queue during a turn |
| Shift+Enter, Ctrl+J | A new line |
| Esc | Interrupt. Twice: clear, or rewind |
| Shift+Tab | The next mode |
| @ | Mention a file or an image |
| ! | Run a shell command |
| Up, Ctrl+R | Earlier prompts |
| Ctrl+O | Unfold reasoning and output |
| Ctrl+G | Write in $EDITOR |
| Ctrl+V | Paste an image |
| Ctrl+A E K U W Y _ | As in readline |";

/// Each with its slash, and what it does.
pub fn all(places: &Places) -> Vec<(String, String)> {
    let skills = skills::all(places).0.into_iter().filter(|it| it.is_for_people && find(&it.name).is_none());
    let skills =
        skills.map(|it| (format!("/{}", it.name), format!("{} {}", it.hint, it.description).trim().into()));
    COMMANDS.iter().map(|(name, about, _)| (format!("/{name}"), about.to_string())).chain(skills).collect()
}

/// `clear` for `new`, and so on.
pub fn main_name(name: &str) -> &str {
    OTHER_NAMES.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map_or(name, |it| it.1)
}

fn find(name: &str) -> Option<Command> {
    let name = main_name(name);
    COMMANDS.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.2)
}

fn parts(text: &str) -> Option<(&str, &str)> {
    let (name, rest) =
        text.strip_prefix('/').map(|it| it.split_once(char::is_whitespace).unwrap_or((it, "")))?;
    // A path begins with a slash too.
    (!name.is_empty() && !name.contains(['/', '.'])).then_some((name, rest.trim()))
}

/// It needs nothing of the agent, and so does not wait for a turn to end.
pub fn runs_at_once(text: &str) -> bool {
    parts(text).is_some_and(|(name, _)| ["help", "exit", "quit", "mode", "cost", "copy"].contains(&name))
}

pub fn dispatch(app: &mut App, prompt: Prompt) {
    if let Some(line) = prompt.text.strip_prefix('!').map(|it| it.trim().to_owned()) {
        if line.is_empty() {
            return app.note("Give the command after the !.");
        }
        return app.attempt("Running", async move |agent| {
            agent.run_for_person(&line).await.map(|()| then(App::refresh))
        });
    }
    match parts(&prompt.text) {
        #[cfg(debug_assertions)]
        Some(("panic", "here")) => panic!("asked to"),
        #[cfg(debug_assertions)]
        Some(("panic", "there")) => app.consult(|_| panic!("asked to")),
        Some((name, rest)) if let Some(command) = find(name) => {
            app.show(Block::Prompt(prompt.text.clone()));
            command(app, rest.into());
        }
        Some((name, _)) if skills::find(&app.places, name).is_none_or(|it| !it.is_for_people) => {
            app.fail(format!(
                "Unknown command: /{name}. /help lists them, and a space before it sends it as it is."
            ));
        }
        _ => app.prompt(prompt),
    }
}

/// Shows the conversation that was resumed, and finds the model while the person types.
pub fn begin(app: &mut App) {
    app.consult(|agent| {
        let (events, status, is_untrusted) = (agent.replay(), agent.status(), agent.untrusted().is_some());
        Ok(then(move |app| {
            app.status = status;
            app.replay(events);
            if is_untrusted {
                app.note("This repository ships hooks or MCP servers, which do not run. /trust shows them.");
            }
            if app.status.provider.is_empty() {
                models::first_run(app);
            } else {
                models::connect(app);
            }
            if app.places.is_in_git() {
                app.typing.index_files();
            }
        }))
    });
}

fn help(app: &mut App, _: String) {
    let commands: String = all(&app.places)
        .iter()
        .map(|(name, about)| format!("| `{name}` | {} |\n", about.replace('|', "/")))
        .collect();
    app.show(Block::Answer(format!("| Command | What it does |\n|-|-|\n{commands}\n{KEYS}")));
}

/// Asks, unless `given` has the answer already.
fn choose(
    app: &mut App,
    title: &str,
    choices: Vec<Choice>,
    given: String,
    take: impl FnOnce(&mut App, String) + 'static,
) {
    if !given.is_empty() {
        return take(app, given);
    }
    let (labels, is_long): (Vec<String>, _) = (
        choices.iter().map(|it| it.label.clone()).collect(),
        choices.len() > 9 || choices.iter().any(|it| it.takes_words),
    );
    let dialog = Dialog::new(title, choices, move |app, picked| match picked {
        Picked::One(index) => take(app, labels[index].clone()),
        Picked::Words(words) if !words.is_empty() => take(app, words),
        _ => {}
    });
    app.dialog = Some(if is_long { dialog.searching() } else { dialog });
}

fn mode(app: &mut App, given: String) {
    let details =
        ["Asks before a change", "Asks only for what the guard holds", "Only reads, and proposes a plan"];
    let choices =
        Mode::ALL.iter().zip(details).map(|(mode, detail)| Choice::new(mode.to_string(), detail)).collect();
    choose(app, "The mode", choices, given, |app, name| match Mode::try_from(name) {
        Ok(mode) => app.engine.controls.set_mode(mode),
        Err(why) => app.fail(why),
    });
}
