//! Choosing the provider, its key and the model, at the first run and later.

use aye_agent::config::Config;
use aye_agent::connect::Choice as Wanted;
use aye_agent::consents::{Consents, DARIO_WARNING};
use aye_agent::keys::{self, Keys};
use aye_agent::{Agent, Fault};
use aye_llm::provider::{self, COMPATIBLE, DARIO, OLLAMA, OPENROUTER, Provider, Routing};

use super::choose;
use crate::app::{App, then};
use crate::dialog::{Choice, Dialog, Picked};
use crate::engine::Then;
use crate::text::{blank, paragraph};
use crate::theme::{PLAIN, WARN};

const PLAN: &str = "a Claude plan";

/// A prompt that is sent meanwhile waits behind it.
pub fn connect(app: &mut App) {
    app.engine.run(async |agent| match agent.controls.unless_interrupted(agent.client()).await {
        Some(Err(fault)) => then(|app| {
            if app.busy_since.is_none() {
                app.fail(fault);
            }
        }),
        _ => then(|_| {}),
    });
}

pub fn first_run(app: &mut App) {
    app.attempt("Looking for Ollama", async |agent| {
        let found = agent.client().await.map(|it| it.target.model.id);
        Ok(then(|app| match found {
            Ok(model) => app.note(format!(
                "No API key is set, so this is {model} on the Ollama that runs here. /provider changes that."
            )),
            Err(fault) => {
                if !fault.is_usage {
                    app.fail(fault);
                }
                ask_provider(app, "Welcome. Where should the model come from?", String::new());
            }
        }))
    });
}

pub fn provider(app: &mut App, given: String) {
    ask_provider(app, "The provider", given);
}

fn ask_provider(app: &mut App, title: &str, given: String) {
    let choice = |it: &&Provider| {
        let has_key = it.needs_key && it.key_variables.iter().any(|name| app.keys.get(name).is_some());
        let detail = match *it {
            _ if has_key => "its key is set",
            it if it == OPENROUTER => "one API key for many models",
            it if it == OLLAMA => "models on this machine, with no key",
            it if it == COMPATIBLE => "any chat-completions server",
            it if it == DARIO => "a proxy that you run, at your own risk",
            _ => "an API key",
        };
        Choice::new(it.name, detail)
    };
    let choices = provider::ALL.iter().map(choice).chain([Choice::new(PLAN, "Pro or Max")]).collect();
    choose(app, title, choices, given, |app, name| match provider::named(&name) {
        _ if name == PLAN => {
            app.note("A Claude plan works with Claude Code itself. Leave with /exit, and run `ay claude`.")
        }
        Ok(provider) => prepare(app, provider),
        Err(why) => app.fail(why),
    });
}

/// Asks for what the provider still lacks.
fn prepare(app: &mut App, provider: &'static Provider) {
    app.consult(move |agent| {
        let is_ready = agent.with_connector(|it| it.endpoint(provider).is_ok());
        Ok(then(move |app| match provider {
            _ if is_ready => switch(app, provider, None, |_| Ok(())),
            it if it == DARIO => ask_consent(app),
            it if it == COMPATIBLE => choose(
                app,
                "The server's address, such as http://localhost:8080/v1",
                Vec::new(),
                String::new(),
                move |app, url| {
                    switch(app, provider, None, move |agent| {
                        Config::save(&agent.places, &[("providers.compatible.base_url", &url)])
                    })
                },
            ),
            _ => {
                choose(
                    app,
                    &format!("Paste your {} key", provider.title),
                    Vec::new(),
                    String::new(),
                    move |app, key| {
                        switch(app, provider, None, move |agent| keys::save(&agent.places, provider, &key))
                    },
                );
                let note = format!(
                    "It is kept in {}, for you alone. {} outranks it.",
                    app.places.home.join("keys.json").display(),
                    provider.key_variables[0]
                );
                app.dialog = app
                    .dialog
                    .take()
                    .map(|it| it.secret().about(move |width| paragraph(PLAIN, &note, width, &blank(1))));
            }
        }))
    });
}

fn ask_consent(app: &mut App) {
    let choices = vec![Choice::new("No", ""), Choice::new("I run dario, and take that risk", "")];
    let dialog = Dialog::new("dario", choices, |app, picked| {
        if let Picked::One(1) = picked {
            switch(app, DARIO, None, |agent| {
                Consents::change(&agent.places, |it| it.dario = Some(jiff::Timestamp::now()))
            });
        }
    });
    app.dialog = Some(
        dialog.about(|width| paragraph(WARN, DARIO_WARNING, width, &blank(1))).asking("Use it all the same?"),
    );
}

/// The choice is also the default from now on, unless it is dario.
fn switch(
    app: &mut App,
    provider: &'static Provider,
    model: Option<String>,
    first: impl FnOnce(&Agent) -> Result<(), Fault> + Send + 'static,
) {
    app.attempt("Connecting", async move |agent| {
        first(agent).and_then(|()| agent.reload())?;
        let is_named = model.is_some();
        let id = agent.choose(Wanted { provider: Some(provider.name.into()), model }).await?.target.model.id;
        let key = format!("providers.{}.model", provider.name);
        let changes = (provider != DARIO)
            .then_some(("provider", provider.name))
            .into_iter()
            .chain(is_named.then_some((&*key, &*id)));
        let saved = Config::save(&agent.places, &changes.collect::<Vec<_>>());
        let keys = Keys::load(&agent.places, &agent.config())?;
        Ok::<Then, _>(then(move |app| {
            app.keys = keys;
            app.note(format!("Now using {id} from {}.", provider.name));
            saved.unwrap_or_else(|fault| app.note(format!("That holds only for this run: {fault}")));
        }))
    });
}

pub fn model(app: &mut App, given: String) {
    let Ok(provider) = provider::named(&app.status.provider) else {
        return self::provider(app, String::new());
    };
    let take = move |app: &mut App, id| switch(app, provider, Some(id), |_| Ok(()));
    if !given.is_empty() {
        return take(app, given);
    }
    app.attempt("Listing the models", async move |agent| {
        let listed = agent.with_connector(|it| it.endpoint(provider))?.models().await;
        Ok(then(move |app| {
            let ids = listed
                .map_err(|error| app.note(format!("There is no list of models: {error}")))
                .unwrap_or_default();
            let choices = ids
                .iter()
                .map(|id| Choice::new(id, if *id == app.status.model { "in use" } else { "" }))
                .chain([Choice::words("The id as typed")])
                .collect();
            choose(app, &format!("A model of {}", provider.name), choices, String::new(), take);
        }))
    });
}

pub fn routing(app: &mut App, given: String) {
    let details =
        ["The lowest price", "The most tokens a second", "The soonest first token", "Whoever answered first"];
    let choices =
        Routing::NAMES.into_iter().zip(details).map(|(name, detail)| Choice::new(name, detail)).collect();
    choose(app, "How OpenRouter picks a host", choices, given, |app, name| {
        app.consult(move |agent| {
            Routing::try_from(name.clone()).map_err(Fault::usage)?;
            Config::save(&agent.places, &[("routing", &name.to_lowercase())])
                .and_then(|()| agent.reload())?;
            Ok(then(move |app| app.note(format!("OpenRouter now routes by {name}."))))
        })
    });
}
