//! The commands that change or save the conversation.

use std::io::Write;

use aye_agent::rewind::{Restore, Restoring};
use aye_agent::session::listing;
use aye_agent::{Fault, Opening, Prompt};
use aye_proto::text::{beginning, counted, one_line};
use jiff::tz::TimeZone;

use crate::app::{App, then};
use crate::blocks::Block;
use crate::dialog::{Choice, Dialog, Picked};
use crate::terminal;
use crate::text::{Row, blank};
use crate::theme::{DIM, PLAIN, WARN};

const MAX_LISTED: usize = 200;

fn open(app: &mut App, opening: Opening, note: &'static str) {
    app.consult(move |agent| {
        let events = agent.switch_session(&opening).map(|()| agent.replay())?;
        Ok(then(move |app| {
            app.blocks.clear();
            app.note(note);
            app.replay(events);
            super::models::connect(app);
        }))
    });
}

pub fn clear(app: &mut App, _: String) {
    open(app, Opening::New(None), "A new conversation begins. /resume has the earlier ones.");
}

pub fn resume(app: &mut App, given: String) {
    let resume = |app: &mut App, id| open(app, Opening::Resume(Some(id)), "Resumed.");
    let mut all = listing::all(&app.places);
    all.retain(|it| it.id != app.status.session);
    all.truncate(MAX_LISTED);
    if !given.is_empty() {
        return resume(app, given);
    }
    if all.is_empty() {
        return app.note("This project has no other conversation.");
    }
    let when = |it: &listing::Listed| {
        it.changed.to_zoned_datetime(TimeZone::system()).strftime("%b %d %H:%M").to_string()
    };
    let choices = all
        .iter()
        .map(|it| Choice::new(beginning(&it.title(&app.places), app.width().saturating_sub(20)), when(it)))
        .collect();
    let dialog = Dialog::new("Resume a conversation", choices, move |app, picked| {
        if let Picked::One(index) = picked {
            resume(app, all[index].id.clone());
        }
    });
    app.dialog = Some(dialog.searching());
}

pub fn rewind(app: &mut App, _: String) {
    app.consult(|agent| {
        let prompts: Vec<(u64, Prompt)> = agent.prompts().into_iter().rev().take(MAX_LISTED).collect();
        Ok(then(|app| {
            if prompts.is_empty() {
                return app.note("There is nothing to rewind yet.");
            }
            let choices =
                prompts.iter().map(|(_, it)| Choice::new(one_line(&beginning(&it.text, 300)), "")).collect();
            let dialog = Dialog::new("Rewind to before which prompt?", choices, move |app, picked| {
                let Picked::One(index) = picked else { return };
                let (number, prompt) = prompts[index].clone();
                app.consult(move |agent| {
                    let plan = agent.plan_restore(number);
                    Ok(then(move |app| ask_what(app, number, prompt, plan)))
                });
            });
            app.dialog = Some(dialog.searching());
        }))
    });
}

fn listed(app: &App, plan: &[Restore]) -> impl Fn(usize) -> Vec<Row> + use<> {
    let row = |it: &Restore| {
        let what = Row::of(
            PLAIN,
            &format!("{} {}", if it.to.is_some() { "restore" } else { "remove" }, app.places.shown(&it.path)),
        );
        match it.how {
            Restoring::Safe => what,
            Restoring::Overwrites => what.and(WARN, " (has other edits)"),
            Restoring::Impossible => what.and(DIM, " (not possible)"),
        }
    };
    let rows: Vec<Row> = plan
        .iter()
        .map(row)
        .chain([Row::of(DIM, "What commands changed stays. `ay undo` covers that.")])
        .collect();
    move |width| rows.iter().flat_map(|it| it.hung(width, &blank(1))).collect()
}

fn ask_what(app: &mut App, number: u64, prompt: Prompt, plan: Vec<Restore>) {
    let all = [
        ("The conversation and the files", true, true),
        ("Only the conversation", true, false),
        ("Only the files", false, true),
    ];
    let ways: Vec<_> = all.into_iter().filter(|(.., files)| !(*files && plan.is_empty())).collect();
    let (choices, body) = (
        ways.iter().map(|it| Choice::new(it.0, "")).chain([Choice::new("Nothing", "")]).collect(),
        listed(app, &plan),
    );
    let dialog = Dialog::new("Rewind", choices, move |app, picked| {
        let Some(&(_, talk, files)) = (if let Picked::One(index) = picked { ways.get(index) } else { None })
        else {
            return;
        };
        let (cut, plan) = (talk.then_some((number, prompt)), if files { plan } else { Vec::new() });
        match plan.iter().filter(|it| it.how == Restoring::Overwrites).cloned().collect::<Vec<_>>() {
            edited if edited.is_empty() => carry_out(app, cut, plan),
            edited => confirm_overwriting(app, cut, plan, &edited),
        }
    });
    app.dialog = Some(dialog.about(body).asking("What should go back?"));
}

fn confirm_overwriting(
    app: &mut App,
    cut: Option<(u64, Prompt)>,
    mut plan: Vec<Restore>,
    edited: &[Restore],
) {
    let choices =
        ["Keep those, and rewind the rest", "Overwrite them", "Nothing"].map(|it| Choice::new(it, "")).into();
    let dialog =
        Dialog::new("Some files have edits that are not the agent's", choices, move |app, picked| {
            if let Picked::One(index @ (0 | 1)) = picked {
                plan.retain(|it| index == 1 || it.how != Restoring::Overwrites);
                carry_out(app, cut, plan);
            }
        });
    app.dialog = Some(dialog.about(listed(app, edited)));
}

fn carry_out(app: &mut App, cut: Option<(u64, Prompt)>, plan: Vec<Restore>) {
    app.consult(move |agent| {
        cut.iter().try_for_each(|(number, _)| agent.rewind(*number))?;
        let restored = agent.restore(&plan)?;
        Ok(then(move |app| {
            app.note(format!(
                "Rewound {}{}.",
                if cut.is_some() { "the conversation and " } else { "" },
                counted(restored, "file")
            ));
            app.typing.put_back(cut.into_iter().map(|it| it.1).collect());
        }))
    });
}

pub fn compact(app: &mut App, focus: String) {
    app.attempt("Compacting", async move |agent| agent.compact(&focus).await.map(|()| then(|_| {})));
}

pub fn aside(app: &mut App, question: String) {
    if question.is_empty() {
        return app.note("Give the question after /btw.");
    }
    app.attempt("Asking", async move |agent| {
        let answer = agent.aside(&question).await?;
        Ok(then(|app| {
            app.show(Block::Answer(answer));
            app.refresh();
        }))
    });
}

pub fn copy(app: &mut App, _: String) {
    let last =
        app.blocks.iter().rev().find_map(|it| if let Block::Reply(text) = it { Some(text) } else { None });
    let note = last
        .map(|it| terminal::copy(it))
        .map_or("There is no reply yet.", |()| "Sent to the clipboard, if your terminal allows that.");
    app.note(note);
}

pub fn export(app: &mut App, given: String) {
    app.consult(move |agent| {
        let name = if given.is_empty() {
            format!("{:.8}-{}.md", agent.session().id, agent.session().next())
        } else {
            given.clone()
        };
        // By default it stays out of the project, where git would pick it up.
        let path =
            if given.is_empty() { agent.places.sessions().join(name) } else { agent.places.named(&name) };
        let written = aye_sys::files::private()
            .write(true)
            .create_new(true)
            .open(&path)
            .and_then(|mut it| it.write_all(agent.export().as_bytes()));
        written.map_err(|error| Fault::new(format!("cannot write {}: {error}", path.display())))?;
        Ok(then(move |app| app.note(format!("Saved in {}.", path.display()))))
    });
}
