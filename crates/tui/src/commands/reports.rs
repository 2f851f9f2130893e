//! The commands that show how things stand.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use aye_agent::consents::Consents;
use aye_agent::context::{kinds, memory, notes, skills};
use aye_agent::session::{listing, tokens as tokens_in};
use aye_agent::{Agent, Fault};
use aye_llm::Usage;
use aye_proto::text::counted;
use jiff::Timestamp;

use crate::app::{App, then};
use crate::blocks::Block;
use crate::dialog::{Choice, Dialog, Picked};
use crate::engine::Then;
use crate::text::{Row, blank, paragraph};
use crate::theme::{BOLD, PLAIN};
use crate::view::{self, tokens};

const MAX_DIFF_LINES: usize = 2000;

/// So that a name or a path is not read as Markdown.
fn plain(text: impl ToString) -> String {
    text.to_string()
        .chars()
        .flat_map(|c| {
            c.is_ascii_punctuation().then_some('\\').into_iter().chain([if c == '\n' { ' ' } else { c }])
        })
        .collect()
}

fn list<A: ToString, B: ToString>(items: impl IntoIterator<Item = (A, B)>, if_none: &str) -> String {
    let lines: String = items
        .into_iter()
        .map(|(name, detail)| format!("- **{}** {}\n", plain(name), plain(detail)))
        .collect();
    if lines.is_empty() { format!("{if_none}\n") } else { lines }
}

fn answer(text: String) -> Result<Then, Fault> {
    Ok(then(|app| app.show(Block::Answer(text))))
}

fn spending(usage: &Usage) -> String {
    let [input, read, written, output] =
        [usage.input, usage.cache_read, usage.cache_write, usage.output].map(tokens);
    let cost = usage.cost.map_or("no known price".into(), |it| format!("${it:.4}"));
    format!("{cost}: {input} tokens in, {read} from the cache, {written} to the cache, {output} out")
}

pub fn cost(app: &mut App, _: String) {
    let caveat = if app.status.provider == "dario" {
        " A plan has no price for a token."
    } else if app.status.has_unpriced {
        " A model with no known price is not counted; `code.toml` can give one."
    } else {
        ""
    };
    let text = if app.status.spent.tokens() == 0 {
        "Nothing is spent yet.".into()
    } else {
        format!("{}.{caveat}", plain(spending(&app.status.spent)))
    };
    app.show(Block::Answer(text));
}

pub fn usage(app: &mut App, _: String) {
    app.consult(|agent| {
        let period = |(name, days): (&str, u64)| {
            let totals =
                listing::usage_since(&agent.places, Timestamp::now() - Duration::from_hours(24 * days));
            format!(
                "## {name}\n{}\n",
                list(totals.iter().map(|(model, it)| (model, spending(it))), "Nothing.")
            )
        };
        answer([("The last day", 1), ("The last 7 days", 7), ("The last 30 days", 30)].map(period).concat())
    });
}

pub fn context(app: &mut App, _: String) {
    app.consult(|agent| {
        let (status, session) = (agent.status(), agent.session());
        let [system, tools] =
            session.history().setup().map_or([0, 0], |it| [tokens_in(&it.system), it.tools_size()]);
        let filled = ((status.context * 20).div_ceil(status.window.max(1)) as usize).min(20);
        let parts = [
            ("System prompt and notes", system),
            ("Tools", tools),
            ("Conversation", status.context.saturating_sub(system + tools)),
        ];
        answer(format!(
            "`{}`{} {} of {} tokens, about\n\n{}\nIt is compacted at {}%.",
            "█".repeat(filled.max(1)),
            "░".repeat(20 - filled.max(1)),
            tokens(status.context),
            tokens(status.window),
            list(parts.map(|(name, size)| (name, tokens(size))), ""),
            agent.config().compact_at
        ))
    });
}

fn standing(agent: &Agent) -> String {
    let (status, options) = (agent.status(), &agent.options);
    let sandbox = if options.sandbox.is_some() {
        "commands write only in the project, temporary folders and caches"
    } else {
        "none"
    };
    let facts = [
        ("Model", format!("{} from {}", status.model, status.provider)),
        ("Mode", agent.controls.mode().to_string()),
        ("Guard", if options.has_guard { "on" } else { "off" }.into()),
        ("Sandbox", sandbox.into()),
        ("Spent", view::cost(&status)),
        ("Session", agent.session().path.display().to_string()),
    ];
    list(facts, "")
}

pub fn status(app: &mut App, _: String) {
    app.consult(|agent| answer(standing(agent)));
}

pub fn doctor(app: &mut App, _: String) {
    app.attempt("Checking", async |agent| {
        let listed = async { Ok::<_, Fault>(agent.client().await?.endpoint.models().await?.len()) }.await;
        let provider = listed.map_or_else(
            |fault| fault.message,
            |count| format!("answers, and lists {}", counted(count, "model")),
        );
        let problems =
            [notes::all(&agent.places).problems, skills::all(&agent.places).1, kinds::all(&agent.places).1]
                .concat();
        answer(
            standing(agent)
                + &list(
                    [("Provider", provider)]
                        .into_iter()
                        .chain(problems.into_iter().map(|it| ("Problem", it))),
                    "",
                ),
        )
    });
}

pub fn config(app: &mut App, _: String) {
    app.consult(|agent| {
        agent.reload()?;
        let (places, shown) = (&agent.places, |path: &Path| path.display().to_string());
        let files = [
            ("Models, hooks and servers", shown(&places.config())),
            ("Rules and the sandbox", shown(&places.home.join("config.toml"))),
        ];
        answer(format!(
            "{}\nThe first has just been read again, but for its servers. The second is read at the start.",
            list(files, "")
        ))
    });
}

pub fn memory(app: &mut App, _: String) {
    let notes = notes::all(&app.places)
        .files
        .into_iter()
        .map(|(path, text)| (app.places.shown(&path), counted(text.lines().count(), "line")));
    let memories =
        memory::all(&app.places).into_iter().map(|it| (it.summary(), it.path.display().to_string()));
    let text = format!(
        "## Notes\n{}\n## Memories\n{}",
        list(notes, "None. /init writes some."),
        list(memories, "None yet.")
    );
    app.show(Block::Answer(text));
}

pub fn skills(app: &mut App, _: String) {
    let (all, problems) = skills::all(&app.places);
    app.show(Block::Answer(
        list(all.iter().map(|it| (format!("/{}", it.name), &it.description)), "")
            + "\n`ay code skill add SOURCE` installs more.",
    ));
    problems.into_iter().for_each(|it| app.fail(it));
}

pub fn agents(app: &mut App, _: String) {
    let (all, problems) = kinds::all(&app.places);
    app.show(Block::Answer(
        list(all.iter().map(|it| (&it.name, &it.description)), "")
            + "\nAdd your own as `.ye/agents/NAME.md`.",
    ));
    problems.into_iter().for_each(|it| app.fail(it));
}

pub fn mcp(app: &mut App, _: String) {
    app.attempt("Connecting", async |agent| {
        let Some(commands) = agent.untrusted().map(|it| it.commands().join("\n")) else {
            let states = agent
                .server_states()
                .await
                .into_iter()
                .map(|it| (it.name, it.tools.map_or_else(|why| why, |it| it.join(", "))));
            return answer(list(states, "No MCP server is set up. Add one in `.mcp.json` or `code.toml`."));
        };
        Ok(then(|app| {
            let dialog = Dialog::new(
                "This repository would run these, outside the sandbox",
                ["No", "Trust them, until they change"].map(|it| Choice::new(it, "")).into(),
                |app, picked| {
                    if let Picked::One(1) = picked {
                        app.consult(|agent| agent.trust().map(|()| then(|app| mcp(app, String::new()))));
                    }
                },
            );
            app.dialog = Some(dialog.about(move |width| paragraph(PLAIN, &commands, width, &blank(1))));
        }))
    });
}

pub fn permissions(app: &mut App, _: String) {
    app.consult(|agent| {
        let (rules, always) = (&agent.options.ground.rules, agent.always());
        let all = [("deny", &rules.deny), ("ask", &rules.ask), ("allow", &rules.allow), ("always", &always)];
        let text = list(
            all.into_iter().flat_map(|(kind, rules)| rules.iter().map(move |it| (kind, it))),
            "There are no rules.",
        );
        Ok(then(|app| {
            app.show(Block::Answer(text));
            if always.is_empty() {
                return;
            }
            let choices = [Choice::new("Keep them all", "")]
                .into_iter()
                .chain(always.iter().map(|it| Choice::new(it, "")))
                .collect();
            app.dialog = Some(Dialog::new("Take back an always?", choices, move |app, picked| {
                let Picked::One(index @ 1..) = picked else { return };
                app.consult(move |agent| {
                    Consents::change(&agent.places, |it| {
                        it.project(&agent.places).always.retain(|rule| *rule != always[index - 1])
                    })?;
                    agent.reload().map(|()| then(|app| app.note("It asks about that again.")))
                });
            }));
        }))
    });
}

pub fn diff(app: &mut App, _: String) {
    app.attempt("Comparing", async |agent| {
        let git = |args: &[&str]| {
            let output = Command::new("git")
                .args(["-c", "core.quotepath=off"])
                .args(args)
                .current_dir(&agent.places.cwd)
                .output()?;
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            if output.status.success() {
                Ok(text(&output.stdout))
            } else {
                Err(Fault::new(text(&output.stderr).lines().next().unwrap_or_default()))
            }
        };
        let new = git(&["ls-files", "--others", "--exclude-standard", "--directory"])?;
        let changed =
            git(&["diff", "--no-color", "--no-ext-diff", "--no-prefix", "HEAD"]).unwrap_or_default();
        Ok(then(move |app| {
            let (width, shown) =
                (app.width(), changed.split_inclusive('\n').take(MAX_DIFF_LINES).collect::<String>());
            for file in format!("\n{shown}").split("\ndiff --git ").skip(1) {
                let names = file.lines().next().unwrap_or_default();
                let path = names.get(names.len().div_ceil(2)..).unwrap_or(names);
                app.done.extend([Row::default(), Row::of(BOLD, path).clipped(width)]);
                app.done.extend(
                    file.find("\n@@")
                        .map(|at| crate::diff::rows(&file[at + 1..], path, width, 2))
                        .unwrap_or_default(),
                );
            }
            if shown.len() < changed.len() {
                app.note("There is more. `git diff HEAD` has it all.");
            }
            app.note(if new.is_empty() {
                "No file is new.".into()
            } else {
                format!("New: {}", new.lines().take(50).collect::<Vec<_>>().join(", "))
            });
        }))
    });
}
