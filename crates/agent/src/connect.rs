//! Chooses the provider and the model: by the flags, then the settings, then the keys that are set.

use aye_llm::provider::{self, COMPATIBLE, DARIO, OLLAMA, OPENAI, Provider};
use aye_llm::wire::Target;
use aye_llm::{Client, Endpoint};
use aye_proto::ErrorKind;

use crate::Fault;
use crate::config::{Config, ProviderConfig};
use crate::consents::Consents;
use crate::keys::{Keys, variable};
use crate::places::Places;

const NO_KEY: &str = "no API key is set, and no Ollama runs. Set OPENROUTER_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY or \
DEEPSEEK_API_KEY, or run `ay code` in a terminal to be guided. With a Claude plan, use `ay claude`";

#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub provider: Option<String>,
    pub model: Option<String>,
}

pub struct Connector<'a> {
    pub places: &'a Places,
    pub config: &'a Config,
    pub keys: &'a Keys,
}

impl Connector<'_> {
    fn settings(&self, provider: &Provider) -> ProviderConfig {
        self.config.providers.get(provider.name).cloned().unwrap_or_default()
    }

    /// The variable, and its value.
    pub fn key(&self, provider: &Provider) -> Option<(String, &str)> {
        let names = self.settings(provider).key_variable.map(|name| vec![name]);
        // OpenAI's key goes to another server only by OpenAI's own variable for that.
        let usual = provider
            .key_variables
            .iter()
            .filter(|_| provider != COMPATIBLE || variable("OPENAI_BASE_URL").is_some());
        let names = names.unwrap_or_else(|| usual.map(|it| it.to_string()).collect());
        names.into_iter().find_map(|name| self.keys.get(&name).map(|key| (name, key)))
    }

    pub fn base_url(&self, provider: &Provider) -> Option<String> {
        let given = provider
            .url_variables
            .iter()
            .find_map(|name| variable(name))
            .or(self.settings(provider).base_url);
        given.or(Some(provider.base_url.to_owned()).filter(|it| !it.is_empty()))
    }

    /// `None` leaves only a look for Ollama.
    pub fn provider(&self, choice: &Choice) -> Result<Option<&'static Provider>, Fault> {
        let named = |name: &str| provider::named(name).map_err(Fault::usage);
        if let Some(name) = &choice.provider {
            return named(name).map(Some);
        }
        match variable("AYE_PROVIDER").or(self.config.provider.clone()).as_deref().map(named).transpose()? {
            Some(it) if it == DARIO => {
                return Err(Fault::usage(
                    "dario is never a default; name it each time, with --provider dario",
                ));
            }
            Some(it) => return Ok(Some(it)),
            None => {}
        }
        let is_elsewhere = self.base_url(COMPATIBLE).is_some_and(|url| !url.contains("api.openai.com"));
        let has_key =
            |it: &&Provider| it.needs_key && self.key(it).is_some() && !(*it == OPENAI && is_elsewhere);
        Ok(provider::ALL.into_iter().find(has_key).or(is_elsewhere.then_some(COMPATIBLE)))
    }

    pub fn endpoint(&self, provider: &'static Provider) -> Result<Endpoint, Fault> {
        if provider == DARIO && Consents::load(self.places)?.dario.is_none() {
            return Err(Fault::usage("dario needs your yes to a warning first; run `ay code consent dario`"));
        }
        let key = self.key(provider);
        if key.is_none() && provider.needs_key {
            let name = self.settings(provider).key_variable.unwrap_or(provider.key_variables[0].into());
            return Err(Fault {
                kind: ErrorKind::Auth,
                ..Fault::usage(format!("missing API key: {} needs {name}", provider.name))
            });
        }
        let no_url =
            || Fault::usage("the provider `compatible` needs the address of its server in OPENAI_BASE_URL");
        let base_url = self.base_url(provider).ok_or_else(no_url)?;
        let mut endpoint =
            Endpoint::new(provider, &base_url, key.as_ref().map(|it| it.1.into())).map_err(Fault::usage)?;
        endpoint.is_bearer = key.is_some_and(|(name, _)| name.ends_with("AUTH_TOKEN"));
        (endpoint.patience, endpoint.retries) = (self.config.idle_timeout, self.config.retries);
        Ok(endpoint)
    }

    /// The model's id, if that is known without asking a server.
    pub fn model(&self, provider: &Provider, choice: &Choice) -> Option<String> {
        let of_server = || variable("OPENAI_MODEL").filter(|_| provider == COMPATIBLE);
        let usual = || Some(provider.model.to_owned()).filter(|it| !it.is_empty());
        choice
            .model
            .clone()
            .or_else(|| variable("AYE_MODEL"))
            .or(self.settings(provider).model)
            .or_else(of_server)
            .or_else(usual)
    }

    pub fn small_model(&self, provider: &Provider) -> Option<String> {
        self.settings(provider).small_model
    }

    pub async fn client(&self, choice: &Choice) -> Result<Client, Fault> {
        let chosen = self.provider(choice)?;
        let provider = chosen.unwrap_or(OLLAMA);
        let endpoint = self.endpoint(provider)?;
        let mut model = endpoint.describe(self.model(provider, choice).as_deref()).await.map_err(
            |error| match error.kind {
                ErrorKind::Overloaded if chosen.is_none() => {
                    Fault { kind: ErrorKind::Auth, ..Fault::usage(NO_KEY) }
                }
                _ => error.into(),
            },
        )?;
        if let Some(own) = self.config.models.get(&model.id) {
            model.window = own.window.unwrap_or(model.window).min(model.trained.unwrap_or(u64::MAX));
            (model.max_output, model.price) =
                (own.max_output.or(model.max_output), own.price.or(model.price));
        }
        Ok(Client {
            endpoint,
            target: Target {
                provider,
                model,
                effort: self.config.effort.clone(),
                routing: self.config.routing,
            },
        })
    }
}
