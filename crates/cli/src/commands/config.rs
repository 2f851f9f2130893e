//! `ay config`

use std::path::Path;

use aye_agent::config::Config;
use aye_agent::keys::{Keys, variable};
use aye_agent::places::{Places, read_text};
use aye_llm::provider;
use aye_proto::duration;
use aye_proto::text::printable;
use aye_store::{Home, PROJECT_FILE, ProjectSettings, Settings};
use serde::Serialize;
use toml::Value;

use crate::failure::Failure;
use crate::ui::{self, DIM};

const DEFAULT: &str = "default";
const HIDDEN: &str = "(hidden)";

/// Show each setting, and where it came from
#[derive(clap::Args)]
pub struct Args {
    /// Only the settings whose names hold this
    word: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Setting {
    key: String,
    value: Value,
    from: String,
}

fn setting(key: impl ToString, value: impl Into<Value>, from: impl ToString) -> Setting {
    Setting { key: key.to_string(), value: value.into(), from: from.to_string() }
}

/// Under keys such as `rules.deny`.
fn leaves(key: &str, value: Value) -> Vec<(String, Value)> {
    let below =
        |name: &dyn std::fmt::Display, value| leaves(format!("{key}.{name}").trim_start_matches('.'), value);
    match value {
        Value::Table(table) => table.into_iter().flat_map(|(name, it)| below(&name, it)).collect(),
        Value::Array(all) if all.first().is_some_and(Value::is_table) => {
            all.into_iter().zip(1..).flat_map(|(it, number)| below(&number, it)).collect()
        }
        value => vec![(key.into(), value)],
    }
}

fn leaves_in(path: &Path) -> Vec<(String, Value)> {
    let table = read_text(path).ok().flatten().and_then(|text| text.parse::<toml::Table>().ok());
    table.map(|it| leaves("", it.into())).unwrap_or_default()
}

/// People paste this output into bug reports, and an address or a command may hold a password or a token.
fn without_secrets(key: &str, value: &Value) -> Value {
    let is_address = ["proxy", "server", "sighost", "ice_servers"].contains(&key) || key.ends_with("url");
    let is_of_a_server = key.starts_with("code.mcp.") && !key.ends_with(".disabled");
    match value {
        Value::Array(all) => all.iter().map(|it| without_secrets(key, it)).collect::<Vec<_>>().into(),
        Value::String(text) if text.is_empty() => value.clone(),
        _ if is_of_a_server || key.ends_with("command") => HIDDEN.into(),
        Value::String(text) if is_address => {
            let (scheme, rest) = text.split_at(text.find("://").map_or(0, |at| at + 3));
            let host = rest.rsplit_once('@').map_or(rest.into(), |(_, host)| format!("{HIDDEN}@{host}"));
            let end = host.find(['?', '#']).map_or(host.clone(), |at| format!("{}{HIDDEN}", &host[..=at]));
            format!("{scheme}{end}").into()
        }
        _ => value.clone(),
    }
}

fn of_aye(home: &Home, cwd: &Path) -> Result<Vec<Setting>, Failure> {
    let (file, mut all) = (home.config_file(), Vec::new());
    let written = leaves_in(&file);
    for (key, value, has_variable) in Settings::load(home)?.shown() {
        let name = format!("AYE_{}", key.to_uppercase());
        all.push(match () {
            () if has_variable && variable(&name).is_some() => setting(key, value, name),
            () if written.iter().any(|it| it.0 == key) => setting(key, value, file.display()),
            () => setting(key, value, DEFAULT),
        });
    }
    for folder in aye_session::project::folders(cwd) {
        let (own, file) = (ProjectSettings::load(folder)?, folder.join(PROJECT_FILE));
        let rules = [("rules.ask", own.rules.ask), ("rules.deny", own.rules.deny)]
            .into_iter()
            .filter(|it| !it.1.is_empty());
        all.extend(rules.map(|(key, rules)| setting(key, rules, file.display())));
        all.extend(own.sandbox.then(|| setting("sandbox", true, file.display())));
    }
    Ok(all)
}

fn of_the_agent(places: &Places) -> Result<Vec<Setting>, Failure> {
    let config = Config::load(places)?;
    let named = |key: &str, name: &str| variable(name).map(|value| setting(key, value, name));
    let mut all: Vec<Setting> =
        [named("provider", "AYE_PROVIDER"), named("model", "AYE_MODEL")].into_iter().flatten().collect();
    let keys = Keys::load(places, &config)?;
    for provider in provider::ALL {
        let key = |field| format!("providers.{}.{field}", provider.name);
        all.extend(provider.url_variables.iter().find_map(|name| named(&key("base_url"), name)));
        if let Some(name) =
            provider.key_variables.iter().find(|name| provider.needs_key && keys.get(name).is_some())
        {
            let from = variable(name)
                .map_or(places.home.join("keys.json").display().to_string(), |_| name.to_string());
            all.push(setting(key("key"), HIDDEN, from));
        }
    }
    let written = leaves_in(&places.config()).into_iter().filter(|it| it.0 != "version");
    let defaults = [
        setting("provider", "the first whose key is set", DEFAULT),
        setting("mode", "NORMAL", DEFAULT),
        setting("routing", Value::try_from(config.routing).map_err(Failure::new)?, DEFAULT),
        setting("compact_at", config.compact_at as i64, DEFAULT),
        setting("max_turns", config.max_turns, DEFAULT),
        setting("retries", config.retries, DEFAULT),
        setting("idle_timeout", duration::show(config.idle_timeout), DEFAULT),
    ];
    for next in written.map(|(key, value)| setting(key, value, places.config().display())).chain(defaults) {
        all.extend(all.iter().all(|it| it.key != next.key).then_some(next));
    }
    Ok(all.into_iter().map(|it| Setting { key: format!("code.{}", it.key), ..it }).collect())
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let (cwd, word) =
        (std::env::current_dir()?, args.word.clone().unwrap_or_default().to_lowercase().replace('-', "_"));
    let mut all = of_aye(home, &cwd)?;
    all.extend(of_the_agent(&Places::new(home, &cwd))?);
    all.retain(|it| it.key.to_lowercase().replace('-', "_").contains(&word));
    all.iter_mut().for_each(|it| it.value = without_secrets(&it.key, &it.value));
    if all.is_empty() {
        return Err(
            Failure::usage(format!("no setting's name holds `{word}`")).with_hint("`ay config` lists them.")
        );
    }
    if args.json {
        ui::json(&all);
        return Ok(0);
    }
    for Setting { key, value, from } in all {
        ui::out(&format!(
            "{:48}  {DIM}# {}{DIM:#}",
            printable(&format!("{key} = {value}")),
            printable(&from)
        ));
    }
    Ok(0)
}
