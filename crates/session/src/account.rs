//! Tells which account pays, and whether that is the same as before, without keeping any secret.

use std::collections::BTreeMap;
use std::path::Path;

use aye_pilot::profile::{Profile, Variable};
use aye_proto::digest;
use serde::{Deserialize, Serialize};

use crate::environment::{expand_for, variable_for};
use crate::project::settings_in;

/// A short salted hash of each thing that is set and decides who pays. It is enough to notice a change,
/// and too short to confirm a guess.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, String>);

impl Fingerprint {
    pub fn take(profile: &Profile, salt: &str) -> Self {
        let variables =
            profile.account.variables.iter().map(|name| (name.clone(), variable_for(profile, name)));
        let in_files = profile.account.files.iter().flat_map(|(template, pointers)| {
            let content = expand_for(profile, template).ok().and_then(|path| settings_in(Path::new(&path)));
            let file = template.rsplit('/').next().unwrap_or(template);
            pointers.iter().map(move |pointer| {
                let value =
                    content.as_ref().and_then(|it| it.pointer(pointer)).filter(|value| !value.is_null());
                (format!("{} in {file}", pointer.trim_start_matches('/')), value.map(ToString::to_string))
            })
        });
        let hash = |value: String| digest(format!("{salt}\0{value}"))[..8].to_owned();
        let set = variables
            .chain(in_files)
            .filter_map(|(name, value)| Some((name, value.filter(|it| !it.is_empty())?)));
        Self(set.map(|(name, value)| (name, hash(value))).collect())
    }

    /// One short name for all of it, and for `what` runs on it.
    pub fn key(profile: &Profile, what: &str) -> String {
        let whole = format!("{what} {:?}", Self::take(profile, what).0);
        digest(whole)[..12].to_owned()
    }

    /// What is different `now`, in words, if anything is.
    pub fn change(&self, now: &Self) -> Option<String> {
        let gone = self
            .0
            .keys()
            .filter(|name| !now.0.contains_key(*name))
            .map(|name| format!("{name} is no longer set"));
        let changed = now.0.iter().filter_map(|(name, hash)| match self.0.get(name) {
            None => Some(format!("{name} was not set before")),
            Some(before) => (before != hash).then(|| format!("{name} has changed")),
        });
        let changes: Vec<String> = gone.chain(changed).collect();
        (!changes.is_empty()).then(|| format!("another account may pay now: {}", changes.join(", ")))
    }
}

/// Who pays for a CLI, as far as its variables and files show.
pub struct Payer {
    /// The variable with the key that would be billed.
    pub key: Option<String>,
    pub has_subscription: bool,
}

impl Payer {
    pub fn of(profile: &Profile) -> Self {
        let rules = &profile.account;
        let is_set = |name: &&String| variable_for(profile, name).is_some_and(|value| !value.is_empty());
        let files: Vec<_> = rules
            .files
            .keys()
            .filter_map(|file| settings_in(Path::new(&expand_for(profile, file).ok()?)))
            .collect();
        let in_a_file =
            |pointer: &String| files.iter().any(|file| file.pointer(pointer).is_some_and(|it| !it.is_null()));
        // A profile that sets a key itself has chosen it.
        let own_key = rules.keys.iter().any(|name| matches!(profile.env.get(name), Some(Variable::Text(_))));
        let has_subscription = !own_key
            && rules
                .subscription
                .iter()
                .any(|sign| if sign.starts_with('/') { in_a_file(sign) } else { is_set(&sign) });
        let keys = if has_subscription { &rules.overriding } else { &rules.keys };
        Self { key: keys.iter().find(is_set).cloned(), has_subscription }
    }

    pub fn describe(&self) -> String {
        match (&self.key, self.has_subscription) {
            (Some(key), _) => format!("the account behind {key} pays, by use"),
            (None, true) => "your subscription pays".into(),
            (None, false) => "the account that the CLI itself is set up with pays".into(),
        }
    }
}
