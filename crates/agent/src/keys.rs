//! The providers' keys, and keeping them from transcripts and child processes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::process::Command;

use aye_llm::provider::{self, Provider};
use aye_session::environment::SECRET_VARIABLES;
use serde::{Deserialize, Serialize};

use crate::Fault;
use crate::config::Config;
use crate::places::{Places, read_text};

pub const HIDDEN: &str = "[a key that Aye hides]";
pub const BRAVE: &str = "BRAVE_API_KEY";
const FILE: &str = "keys.json";
/// A shorter one is a stand-in, such as `none`, which ordinary text may hold.
const SHORTEST: usize = 12;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}

/// Those that were typed in at the first run, by the variables that they stand for.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    version: u32,
    keys: BTreeMap<String, String>,
}

impl Saved {
    fn load(places: &Places) -> Result<Self, Fault> {
        let path = places.home.join(FILE);
        let Some(text) = read_text(&path).map_err(Fault::new)? else { return Ok(Self::default()) };
        let read = serde_json::from_str(&text).ok().filter(|it: &Self| it.version == 1);
        read.ok_or_else(|| {
            Fault::usage(format!(
                "{} is damaged or from a newer Aye; remove it, and give the key again",
                path.display()
            ))
        })
    }
}

pub fn save(places: &Places, provider: &Provider, key: &str) -> Result<(), Fault> {
    let mut saved = Saved { version: 1, ..Saved::load(places)? };
    saved.keys.insert(provider.key_variables[0].into(), key.trim().into());
    Ok(aye_store::save_json(&places.home.join(FILE), &saved)?)
}

#[derive(Clone, Default)]
pub struct Keys {
    by_variable: BTreeMap<String, String>,
    /// A variable takes a saved key's place, but that is a secret still.
    saved: Vec<String>,
}

impl Keys {
    pub fn load(places: &Places, config: &Config) -> Result<Self, Fault> {
        let mut keys = Saved::load(places)?.keys;
        let saved = keys.values().cloned().collect();
        let usual = provider::ALL.iter().flat_map(|it| it.key_variables).copied().chain([BRAVE]);
        let names = usual.chain(config.providers.values().filter_map(|it| it.key_variable.as_deref()));
        keys.extend(names.filter_map(|name| Some((name.to_owned(), variable(name)?))));
        Ok(Self { by_variable: keys, saved })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.by_variable.get(name).map(String::as_str)
    }

    fn real(&self) -> impl Iterator<Item = &str> {
        self.by_variable.values().chain(&self.saved).map(String::as_str).filter(|key| key.len() >= SHORTEST)
    }

    /// It comes before any cut, since a part of a key is not found.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.real().fold(text.into(), |text, key| {
            if text.contains(key) { text.replace(key, HIDDEN).into() } else { text }
        })
    }

    /// How many bytes at the end could be the start of a key.
    pub(crate) fn unfinished(&self, bytes: &[u8]) -> usize {
        let begun = |key: &str| (1..key.len()).rfind(|count| bytes.ends_with(&key.as_bytes()[..*count]));
        self.real().filter_map(begun).max().unwrap_or(0)
    }

    /// Also takes away a variable of another name that holds one.
    pub fn withhold(&self, command: &mut Command) {
        let holds_one =
            |value: &std::ffi::OsStr| self.real().any(|key| value.to_string_lossy().contains(key));
        let copies = std::env::vars_os().filter(|(_, value)| holds_one(value)).map(|(name, _)| name);
        for name in
            copies.chain(self.by_variable.keys().map(Into::into)).chain(SECRET_VARIABLES.map(Into::into))
        {
            command.env_remove(name);
        }
    }
}
