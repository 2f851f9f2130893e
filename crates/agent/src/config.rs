//! `code.toml`: the person's settings, and the hooks and servers that a project adds once it is trusted.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aye_llm::models::Price;
use aye_llm::provider::{self, Routing};
use aye_proto::duration;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::places::{Places, read_text};
use crate::{Fault, Mode};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: u32,
    pub provider: Option<String>,
    pub mode: Option<Mode>,
    pub routing: Routing,
    pub effort: Option<String>,
    /// The share of the window, in percent.
    pub compact_at: u64,
    pub max_turns: u32,
    pub retries: u32,
    #[serde(deserialize_with = "duration::deserialize")]
    pub idle_timeout: Duration,
    pub web: Web,
    pub providers: BTreeMap<String, ProviderConfig>,
    pub models: BTreeMap<String, ModelConfig>,
    #[serde(rename = "hook")]
    pub hooks: Vec<Hook>,
    pub mcp: BTreeMap<String, Server>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: VERSION,
            provider: None,
            mode: None,
            routing: Routing::default(),
            effort: None,
            compact_at: 50,
            max_turns: 1000,
            retries: 6,
            idle_timeout: Duration::from_mins(5),
            web: Web::default(),
            providers: BTreeMap::new(),
            models: BTreeMap::new(),
            hooks: Vec::new(),
            mcp: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    pub deny: Vec<String>,
    /// Private addresses that need no asking, as `host` or `host:port`.
    pub private: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderConfig {
    pub model: Option<String>,
    /// For summaries and the choice of memories.
    pub small_model: Option<String>,
    pub base_url: Option<String>,
    pub key_variable: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub price: Option<Price>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PreCompact,
    Stop,
    SubagentStop,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub event: HookEvent,
    /// A pattern for the whole name of a tool.
    pub matcher: Option<String>,
    pub command: String,
    #[serde(default = "a_minute", deserialize_with = "duration::deserialize")]
    pub timeout: Duration,
}

fn a_minute() -> Duration {
    Duration::from_mins(1)
}

impl Hook {
    pub(crate) fn pattern(&self) -> Result<regex_lite::Regex, regex_lite::Error> {
        let matcher = self.matcher.as_deref().filter(|it| !["", "*"].contains(it));
        regex_lite::Regex::new(&format!("(?i)^(?:{})$", matcher.unwrap_or(".*")))
    }
}

/// A program, or a URL. Other clients' fields may stand beside these.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Server {
    pub disabled: bool,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
}

fn parsed<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Fault> {
    aye_store::parse_settings(text)
        .map_err(|problem| Fault::usage(format!("{} is wrong in {problem}", path.display())))
}

fn check(version: u32, hooks: &[Hook], path: &Path) -> Result<(), Fault> {
    let why = match hooks.iter().find_map(|hook| hook.pattern().err()) {
        _ if version != VERSION => format!("this Aye reads version {VERSION}, not {version}"),
        Some(error) => format!("a hook's matcher is no pattern: {error}"),
        None => return Ok(()),
    };
    Err(Fault::usage(format!("{} is wrong: {why}", path.display())))
}

impl Config {
    pub fn load(places: &Places) -> Result<Self, Fault> {
        let path = places.config();
        let mut config: Self = parsed(&path, &read_text(&path).map_err(Fault::usage)?.unwrap_or_default())?;
        check(config.version, &config.hooks, &path)?;
        let wrong = |why: &str| Fault::usage(format!("{} is wrong: {why}", path.display()));
        let named = |(name, it): (String, _)| {
            Ok((provider::named(&name).map_err(|why| wrong(&why))?.name.to_owned(), it))
        };
        config.providers = config.providers.into_iter().map(named).collect::<Result<_, Fault>>()?;
        match &config {
            it if !(10..=95).contains(&it.compact_at) => {
                Err(wrong("`compact_at` is a percentage from 10 to 95"))
            }
            it if it.idle_timeout.is_zero() || it.max_turns == 0 => {
                Err(wrong("`idle_timeout` and `max_turns` cannot be 0"))
            }
            it if it
                .models
                .values()
                .any(|it| it.window.is_some_and(|size| !(2048..1 << 32).contains(&size))) =>
            {
                Err(wrong("a `window` has at least 2048 tokens"))
            }
            _ => Ok(config),
        }
    }

    /// Sets keys such as `providers.ollama.model`, and keeps the rest of the file as it is.
    pub fn save(places: &Places, changes: &[(&str, &str)]) -> Result<(), Fault> {
        let path = aye_session::ground::real(&places.config());
        let text = read_text(&path).map_err(Fault::new)?.unwrap_or_else(|| format!("version = {VERSION}\n"));
        let mut document: toml_edit::DocumentMut =
            text.parse().map_err(|_| Fault::new(format!("{} is no TOML", path.display())))?;
        for (key, value) in changes {
            let mut item = document.as_item_mut();
            for name in key.split('.') {
                if item.is_none() {
                    let mut table = toml_edit::Table::new();
                    table.set_implicit(true);
                    *item = table.into();
                }
                item = item
                    .get_mut(name)
                    .ok_or_else(|| Fault::new(format!("`{key}` is no table in {}", path.display())))?;
            }
            *item = toml_edit::value(*value);
        }
        Ok(aye_store::save_privately(&path, document.to_string().as_bytes())?)
    }
}

/// What a repository would have run.
#[derive(Debug, Default)]
pub struct Shipped {
    pub files: Vec<PathBuf>,
    /// Of those files, so that trust ends when one changes.
    pub digest: String,
    pub hooks: Vec<Hook>,
    pub mcp: BTreeMap<String, Server>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectFile {
    version: Option<u32>,
    #[serde(default)]
    hook: Vec<Hook>,
    #[serde(default)]
    mcp: BTreeMap<String, Server>,
}

#[derive(Deserialize)]
struct McpFile {
    #[serde(default, rename = "mcpServers")]
    servers: BTreeMap<String, Server>,
}

pub fn servers_in(json: &str) -> Result<BTreeMap<String, Server>, String> {
    let wrong = |error: serde_json::Error| {
        format!("line {} is not as in {{\"mcpServers\": {{\"name\": {{\"command\": …}}}}}}", error.line())
    };
    serde_json::from_str(json).map(|it: McpFile| it.servers).map_err(wrong)
}

impl Shipped {
    pub fn load(places: &Places) -> Result<Self, Fault> {
        let (mut shipped, mut texts) = (Self::default(), Vec::new());
        for path in [".mcp.json", ".ye/code.toml"].map(|name| places.root.join(name)) {
            let Some(text) = read_text(&path).map_err(Fault::usage)?.filter(|it| !it.trim().is_empty())
            else {
                continue;
            };
            if path.ends_with(".mcp.json") {
                shipped.mcp =
                    servers_in(&text).map_err(|why| Fault::usage(format!("in {}, {why}", path.display())))?;
            } else {
                let file: ProjectFile = parsed(&path, &text)?;
                check(file.version.unwrap_or(VERSION), &file.hook, &path)?;
                shipped.hooks = file.hook;
                shipped.mcp.extend(file.mcp);
            }
            texts.push(aye_proto::digest(text));
            shipped.files.push(path);
        }
        Ok(Self { digest: aye_proto::digest(texts.concat()), ..shipped })
    }

    /// One line for each thing that would run.
    pub fn commands(&self) -> Vec<String> {
        let hooks = self.hooks.iter().map(|hook| format!("on {:?}: {}", hook.event, hook.command));
        let servers = self.mcp.iter().map(|(name, it)| {
            let settings = it.env.iter().chain(&it.headers).map(|(name, value)| format!("{name}={value}"));
            let words: Vec<String> =
                settings.chain(it.command.iter().chain(&it.url).chain(&it.args).cloned()).collect();
            format!("server {name}: {}", words.join(" "))
        });
        hooks.chain(servers).collect()
    }
}
