//! A repository's own `.aye.toml`, which can only make Aye stricter.

use std::io::ErrorKind;
use std::path::Path;

use aye_proto::guard::Rules;
use serde::Deserialize;

use crate::SettingsError;
use crate::home::read_settings;

pub const PROJECT_FILE: &str = ".aye.toml";

#[derive(Debug, Default, PartialEq)]
pub struct ProjectSettings {
    /// It has no `allow` list.
    pub rules: Rules,
    pub sandbox: bool,
    /// The keys that would loosen Aye, or that mean nothing here.
    pub ignored: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    version: Option<u32>,
    rules: Rules,
    sandbox: Option<bool>,
    #[serde(flatten)]
    rest: toml::Table,
}

impl ProjectSettings {
    pub fn load(folder: &Path) -> Result<Self, SettingsError> {
        let path = folder.join(PROJECT_FILE);
        let written: Result<Written, String> = match read_settings(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => Err(error.to_string()),
            Ok(text) => crate::parse_settings(&text),
        };
        let written = written.and_then(|it| match it.version {
            None | Some(1) => Ok(it),
            Some(other) => Err(format!("this Aye reads version 1, not {other}")),
        });
        let Written { mut rules, sandbox, rest, .. } =
            written.map_err(|problem| SettingsError::File { path, problem })?;
        let loosening = [
            ("rules.allow", !std::mem::take(&mut rules.allow).is_empty()),
            ("sandbox", sandbox == Some(false)),
        ];
        let ignored = loosening.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key.to_owned());
        Ok(Self {
            rules,
            sandbox: sandbox == Some(true),
            ignored: ignored.chain(rest.keys().cloned()).collect(),
        })
    }
}
