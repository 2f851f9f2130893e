//! Ye's settings, keys, skills, notes and memory.

use std::path::Path;

use aye_agent::config::Config;
use aye_agent::connect::Connector;
use aye_agent::keys::{self, Keys};
use aye_agent::places::{Places, entries};
use aye_llm::provider::{self, DARIO, Provider};
use serde_json::Value;
use toml_edit::{Array, ArrayOfTables, Table, value};

use super::importer::{Importer, fields, items, leave, read};

use crate::failure::Failure;

const CODE: &str = "code.toml";
const KNOWN: [&str; 8] = [
    "defaultProvider",
    "defaultModel",
    "providers",
    "compact",
    "maxTurns",
    "permissions",
    "webTools",
    "hooks",
];

fn providers(to: &mut Importer, config: &Value) -> Result<(), Failure> {
    let named = |name: &Value| provider::named(name.as_str()?).ok();
    let chosen = named(&config["defaultModel"]["provider"]).or(named(&config["defaultProvider"]));
    match chosen {
        Some(it) if it != DARIO => {
            to.set(CODE, &["provider"], Some(it.name))?;
            to.set(CODE, &["providers", it.name, "model"], config["defaultModel"]["model"].as_str())?;
        }
        _ if config["defaultProvider"].is_string() => {
            leave("Ye's default provider", "it cannot be Aye's default")
        }
        _ => {}
    }
    for (name, theirs) in fields(&config["providers"]) {
        match provider::named(name) {
            Ok(provider) => address_and_key(to, provider, theirs)?,
            Err(_) => leave(&format!("Ye's provider {name}"), "use `compatible` for it"),
        }
    }
    Ok(())
}

/// They come together or not at all, since a key must reach only the address that it was given for.
fn address_and_key(to: &mut Importer, provider: &Provider, theirs: &Value) -> Result<(), Failure> {
    let (places, name, usual) = (Places::new(to.home, &to.user), provider.name, provider.key_variables[0]);
    let unusual = |url: &str| Some(url.trim_end_matches('/').to_owned()).filter(|it| it != provider.base_url);
    let url = theirs["baseUrl"].as_str().and_then(unusual);
    let key = theirs["apiKey"].as_str().map(str::trim).filter(|it| !it.is_empty());
    let variable =
        theirs["apiKeyEnv"].as_str().filter(|it| key.is_none() && !provider.key_variables.contains(it));

    let config = Config::load(&places)?;
    let keys = Keys::load(&places, &config)?;
    let own = Connector { places: &places, config: &config, keys: &keys };
    let own_url = own.base_url(provider).as_deref().and_then(unusual);
    let own_key = own.key(provider).map(|it| it.1);
    let their_key = key.map(Into::into).or_else(|| keys::variable(variable.unwrap_or(usual)));
    let has_another_key = own_key.is_some() && own_key != their_key.as_deref();
    if own_url != url && (own_url.is_some() || has_another_key) {
        leave(&format!("Ye's address and key for {name}"), "Aye has another address or key for it");
        return Ok(());
    }
    to.set(CODE, &["providers", name, "base_url"], url)?;
    to.set(CODE, &["providers", name, "key_variable"], variable)?;
    let Some(key) = key else { return Ok(()) };
    to.once(format!("keys.json: the key for {name}"), own_key.is_some(), || {
        Ok(keys::save(&places, provider, key)?)
    })
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn append(to: &mut Importer, file: &str, key: &[&str], text: &str) -> Result<(), Failure> {
    to.edit(file, key, &format!(" {text}"), |item| {
        let list = item.or_insert(value(Array::new())).as_array_mut();
        list.filter(|list| list.iter().all(|it| it.as_str() != Some(text)))
            .map(|list| list.push(text))
            .is_some()
    })
}

fn hooks(to: &mut Importer, events: &Value) -> Result<(), Failure> {
    for (event, group) in fields(events).flat_map(|(event, groups)| items(groups).map(move |it| (event, it)))
    {
        for hook in items(&group["hooks"]) {
            let mut table = Table::new();
            table["event"] = value(event);
            let given = [("matcher", &group["matcher"]), ("command", &hook["command"])];
            table.extend(given.into_iter().filter_map(|(key, it)| Some((key, value(it.as_str()?)))));
            table.extend(hook["timeout"].as_i64().map(|seconds| ("timeout", value(seconds))));
            // Its command may hold a token, so a digest names it.
            to.edit(
                CODE,
                &["hook"],
                &format!(" {event} {:.6}", aye_proto::digest(table.to_string())),
                |item| {
                    item.or_insert(ArrayOfTables::new().into())
                        .as_array_of_tables_mut()
                        .map(|it| it.push(table))
                        .is_some()
                },
            )?;
        }
    }
    Ok(())
}

pub fn settings(to: &mut Importer) -> Result<(), Failure> {
    let config = read(&to.user.join(".ye/config.json"))?;
    providers(to, &config)?;
    to.set(CODE, &["mode"], config["permissions"]["defaultMode"].as_str())?;
    to.set(
        CODE,
        &["compact_at"],
        number(&config["compact"]["threshold"]).map(|it| (it * 100.0).round() as i64),
    )?;
    to.set(CODE, &["max_turns"], number(&config["maxTurns"]["master"]).map(|it| it as i64))?;
    for host in items(&config["webTools"]["blockedDomains"]).filter_map(Value::as_str) {
        append(to, CODE, &["web", "deny"], host)?;
    }
    for rule in items(&config["permissions"]["rules"]) {
        match rule["pattern"].as_str().or(rule["tool"].as_str()) {
            Some(text)
                if rule["effect"] == "deny" && (text.starts_with("Bash(") || text.starts_with("mcp__")) =>
            {
                append(to, "config.toml", &["rules", "deny"], text)?
            }
            text => leave(
                &format!("Ye's rule {}", text.unwrap_or_default()),
                "Aye's rules bind every agent, so add it yourself if you mean that",
            ),
        }
    }
    hooks(to, &config["hooks"])?;
    for (group, taken) in [("compact", "threshold"), ("maxTurns", "master"), ("webTools", "blockedDomains")] {
        for (key, _) in fields(&config[group]).filter(|it| it.0 != taken) {
            leave(&format!("Ye's {group}.{key}"), "Aye has no such setting");
        }
    }
    fields(&config)
        .filter(|it| !KNOWN.contains(&it.0.as_str()))
        .for_each(|(key, _)| leave(&format!("Ye's {key}"), "Aye has no such setting"));
    Ok(())
}

pub fn files(to: &mut Importer) -> Result<(), Failure> {
    let ye = to.user.join(".ye");
    for (theirs, ours) in
        [("skills", "skills"), ("commands", "commands"), ("agents", "subagents"), ("memory", "code/memory")]
    {
        to.copy_entries(&ye.join(theirs), ours);
    }
    to.copy(&ye.join("CLAUDE.md"), Path::new("CLAUDE.md"));
    to.copy(&ye.join("MEMORY.md"), Path::new("code/memory/MEMORY.md"));
    // Both name a project's folder by the same digest of its root.
    for project in entries(&ye.join("projects")) {
        let own = format!("code/projects/{}", project.file_name().unwrap_or_default().display());
        ["memory", "plans"].iter().for_each(|it| to.copy_entries(&project.join(it), &format!("{own}/{it}")));
    }
    Ok(())
}
