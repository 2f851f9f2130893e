//! Asks a provider which models it has, and what they can do.

use std::time::Duration;

use aye_proto::ErrorKind;
use reqwest::Method;
use serde_json::{Value, json};

use crate::models::{Model, Price, Reasoning};
use crate::provider::{ANTHROPIC, COMPATIBLE, DARIO, OLLAMA, OPENROUTER};
use crate::{Endpoint, LlmError, read_up_to};

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_LIST: usize = 32 << 20;
/// A larger one takes memory that many machines lack.
const OLLAMA_WINDOW: u64 = 32_768;

fn has(list: &Value, name: &str) -> Option<bool> {
    list.as_array().map(|list| list.iter().any(|it| it == name))
}

/// As OpenRouter, Anthropic, vLLM or llama.cpp list it.
fn listed(id: &str, entry: &Value) -> Model {
    let guess = Model::unknown(id);
    let windows =
        ["/context_length", "/max_input_tokens", "/max_model_len", "/context_window", "/meta/n_ctx"];
    let outputs = ["/top_provider/max_completion_tokens", "/max_tokens"];
    let number =
        |pointers: &[&str]| pointers.iter().find_map(|it| entry.pointer(it)?.as_u64()).filter(|it| *it > 0);
    let rate = |name: &str| {
        Some(entry["pricing"][name].as_str()?.parse::<f64>().ok()? * 1e6).filter(|it| *it >= 0.0)
    };
    let thinks = |how: &str| entry["capabilities"]["thinking"]["types"][how]["supported"] == true;
    Model {
        window: number(&windows).unwrap_or(guess.window),
        max_output: number(&outputs).map(|most| most.min(32_000)),
        reasoning: match has(&entry["supported_parameters"], "reasoning") == Some(true) || thinks("adaptive")
        {
            true => Reasoning::Adaptive,
            false if thinks("enabled") => Reasoning::Budget,
            false => guess.reasoning,
        },
        sees: has(&entry["architecture"]["input_modalities"], "image").unwrap_or(true),
        price: rate("prompt").zip(rate("completion")).map(|(input, output)| Price {
            input,
            output,
            cache_read: rate("input_cache_read"),
            cache_write: rate("input_cache_write"),
        }),
        ..guess
    }
}

/// A local Ollama passes such a model's requests on to its makers' paid service.
fn is_in_the_cloud(id: &str) -> bool {
    id.ends_with(":cloud") || id.ends_with("-cloud")
}

fn takes_no_tools(id: &str) -> LlmError {
    LlmError::new(ErrorKind::Other, format!("the model {id} cannot call tools; choose another with --model"))
}

impl Endpoint {
    async fn ask(&self, path: &str, body: Option<Value>) -> Result<Value, LlmError> {
        let request = match body {
            Some(body) => self.request(Method::POST, path).body(body.to_string()),
            None => self.request(Method::GET, path),
        };
        let mut response = self.send(request.timeout(PATIENCE)).await?;
        let (body, _) = self.patiently(read_up_to(&mut response, MAX_LIST)).await?;
        serde_json::from_slice(&body)
            .map_err(|_| LlmError::new(ErrorKind::Other, "the list of models is no JSON; check the base URL"))
    }

    async fn entries(&self) -> Result<Vec<(String, Value)>, LlmError> {
        let (path, list, name) = match self.provider {
            it if it == OLLAMA => ("/api/tags", "models", "name"),
            it if it == ANTHROPIC || it == DARIO => ("/v1/models?limit=1000", "data", "id"),
            _ => ("/models", "data", "id"),
        };
        let Some(Value::Array(entries)) = self.ask(path, None).await?.get_mut(list).map(Value::take) else {
            return Ok(Vec::new());
        };
        Ok(entries.into_iter().filter_map(|entry| Some((entry[name].as_str()?.to_owned(), entry))).collect())
    }

    /// Without those that are known to take no tools.
    pub async fn models(&self) -> Result<Vec<String>, LlmError> {
        let entries = self.entries().await?.into_iter();
        Ok(entries
            .filter(|(_, it)| has(&it["supported_parameters"], "tools") != Some(false))
            .map(|(id, _)| id)
            .collect())
    }

    /// Any id is taken. With none, the provider's default, or the first of its server's that can call tools.
    pub async fn describe(&self, id: Option<&str>) -> Result<Model, LlmError> {
        if let Some(id) = id.or(Some(self.provider.model).filter(|it| !it.is_empty())) {
            return self.describe_one(id).await;
        }
        let mut last = LlmError::new(
            ErrorKind::Other,
            format!("{} lists no model; name one with --model", self.provider.name),
        );
        for id in
            self.models().await?.into_iter().filter(|id| self.provider != OLLAMA || !is_in_the_cloud(id))
        {
            match self.describe_one(&id).await {
                Ok(model) => return Ok(model),
                Err(error) => last = error,
            }
        }
        Err(last)
    }

    async fn describe_one(&self, id: &str) -> Result<Model, LlmError> {
        match (self.provider, Model::known(id)) {
            (it, _) if it == OLLAMA => return self.show(id).await,
            (it, _) if it == DARIO => {
                let window = if id.ends_with("[1m]") { 1_000_000 } else { 200_000 };
                return Ok(Model { window, max_output: Some(32_000), ..Model::unknown(id) });
            }
            (it, Some(known)) if it != OPENROUTER && it != COMPATIBLE => return Ok(known),
            _ => {}
        }
        // The request itself will tell what is wrong with a server that lists nothing.
        match self.entries().await.unwrap_or_default().iter().find(|(other, _)| other == id) {
            Some((_, entry)) if has(&entry["supported_parameters"], "tools") == Some(false) => {
                Err(takes_no_tools(id))
            }
            Some((_, entry)) => Ok(listed(id, entry)),
            None => Ok(Model::unknown(id)),
        }
    }

    async fn show(&self, id: &str) -> Result<Model, LlmError> {
        let shown =
            self.ask("/api/show", Some(json!({"model": id}))).await.map_err(|error| match error.kind {
                ErrorKind::Other => {
                    LlmError { message: format!("{}; `ollama pull {id}` fetches it", error.message), ..error }
                }
                _ => error,
            })?;
        if has(&shown["capabilities"], "tools") == Some(false) {
            return Err(takes_no_tools(id));
        }
        let info = &shown["model_info"];
        let trained = info
            [format!("{}.context_length", info["general.architecture"].as_str().unwrap_or_default())]
        .as_u64();
        Ok(Model {
            window: trained.unwrap_or(OLLAMA_WINDOW).min(OLLAMA_WINDOW),
            trained,
            max_output: Some(8192),
            sees: has(&shown["capabilities"], "vision") == Some(true),
            price: (self.key.is_none() && !is_in_the_cloud(id)).then(Price::default),
            ..Model::unknown(id)
        })
    }
}
