//! What differs between the providers.

use serde::{Deserialize, Serialize};

use crate::wire::Wire;

#[derive(Debug, PartialEq)]
pub struct Provider {
    pub name: &'static str,
    pub title: &'static str,
    pub wire: Wire,
    pub base_url: &'static str,
    pub url_variables: &'static [&'static str],
    pub key_variables: &'static [&'static str],
    pub needs_key: bool,
    /// Empty if its server must be asked.
    pub model: &'static str,
}

pub const OPENROUTER: &Provider = &Provider {
    name: "openrouter",
    title: "OpenRouter",
    wire: Wire::Chat,
    base_url: "https://openrouter.ai/api/v1",
    url_variables: &["OPENROUTER_BASE_URL"],
    key_variables: &["OPENROUTER_API_KEY"],
    needs_key: true,
    model: "anthropic/claude-sonnet-5.6",
};
pub const ANTHROPIC: &Provider = &Provider {
    name: "anthropic",
    title: "Anthropic",
    wire: Wire::Messages,
    base_url: "https://api.anthropic.com",
    url_variables: &["ANTHROPIC_BASE_URL"],
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
    needs_key: true,
    model: "claude-sonnet-5-6",
};
pub const OPENAI: &Provider = &Provider {
    name: "openai",
    title: "OpenAI",
    wire: Wire::Responses,
    base_url: "https://api.openai.com/v1",
    url_variables: &["OPENAI_BASE_URL"],
    key_variables: &["OPENAI_API_KEY"],
    needs_key: true,
    model: "gpt-6.2-sol",
};
pub const DEEPSEEK: &Provider = &Provider {
    name: "deepseek",
    title: "DeepSeek",
    wire: Wire::Chat,
    base_url: "https://api.deepseek.com",
    url_variables: &["DEEPSEEK_BASE_URL"],
    key_variables: &["DEEPSEEK_API_KEY"],
    needs_key: true,
    model: "deepseek-flash",
};
pub const OLLAMA: &Provider = &Provider {
    name: "ollama",
    title: "Ollama",
    wire: Wire::Ollama,
    base_url: "http://localhost:11434",
    url_variables: &["OLLAMA_BASE_URL", "OLLAMA_HOST"],
    key_variables: &["OLLAMA_API_KEY"],
    needs_key: false,
    model: "",
};
pub const COMPATIBLE: &Provider = &Provider {
    name: "compatible",
    title: "A chat-completions server",
    wire: Wire::Chat,
    base_url: "",
    url_variables: &["OPENAI_BASE_URL"],
    key_variables: &["OPENAI_API_KEY"],
    needs_key: false,
    model: "",
};
pub const DARIO: &Provider = &Provider {
    name: "dario",
    title: "A dario proxy that you run",
    wire: Wire::Messages,
    base_url: "http://localhost:3456",
    url_variables: &["DARIO_BASE_URL"],
    key_variables: &["DARIO_API_KEY"],
    needs_key: false,
    model: "claude-sonnet-5-6",
};

/// The first whose key is set is the default.
pub const ALL: [&Provider; 7] = [OPENROUTER, ANTHROPIC, OPENAI, DEEPSEEK, OLLAMA, COMPATIBLE, DARIO];

pub fn named(name: &str) -> Result<&'static Provider, String> {
    let found = ALL.into_iter().find(|it| it.name.eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| {
        format!("there is no provider `{name}`; choose from {}", ALL.map(|it| it.name).join(", "))
    })
}

/// How OpenRouter picks among those who serve a model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum Routing {
    #[default]
    Cheapest,
    Fastest,
    Latency,
    /// Whoever answered first.
    Sticky,
}

impl Routing {
    pub const NAMES: [&str; 4] = ["cheapest", "fastest", "latency", "sticky"];
}

impl TryFrom<String> for Routing {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let index = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text.trim()));
        let routing = index.map(|index| [Self::Cheapest, Self::Fastest, Self::Latency, Self::Sticky][index]);
        routing.ok_or_else(|| format!("`{text}` is no routing; choose from {}", Self::NAMES.join(", ")))
    }
}
