//! Finds a profile by name and lays a person's file over the built-in one.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use super::Profile;

const VERSION: u32 = 1;
const COMMON: &str = "common";

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../../profiles/", $name, ".toml")))),*] };
}

const BUILT_IN: [(&str, &str); 16] = built_in!(
    "common",
    "agy",
    "auggie",
    "claude",
    "code",
    "codex",
    "copilot",
    "cursor",
    "dsh",
    "dsh-legacy",
    "gemini",
    "glm",
    "grok",
    "opencode",
    "pi",
    "qwen"
);

#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error("there is no CLI named `{0}`")]
    Unknown(String),
    #[error("the profile `{name}` is broken: {problem}")]
    Broken { name: String, problem: String },
}

fn broken(name: &str, problem: impl ToString) -> ProfileError {
    ProfileError::Broken { name: name.to_owned(), problem: problem.to_string().trim_end().to_owned() }
}

/// The built-in profiles and the person's own.
#[derive(Default)]
pub struct Library {
    /// The text of each of the person's files, or why it could not be read.
    own: BTreeMap<String, Result<String, String>>,
}

impl Library {
    pub fn new(own: impl IntoIterator<Item = (String, Result<String, String>)>) -> Self {
        Self { own: own.into_iter().map(|(name, text)| (name.to_lowercase(), text)).collect() }
    }

    pub fn names(&self) -> BTreeSet<&str> {
        let names = BUILT_IN.iter().map(|(name, _)| *name).chain(self.own.keys().map(String::as_str));
        names.filter(|name| *name != COMMON).collect()
    }

    pub fn load(&self, name: &str) -> Result<Profile, ProfileError> {
        let name = name.to_lowercase();
        if name == COMMON {
            return Err(ProfileError::Unknown(name));
        }
        let mut lineage = Vec::new();
        let table = self.resolve(&name, &mut lineage)?;
        let edited = lineage.iter().find(|name| self.own.contains_key(*name));
        let blame = |problem: String| broken(edited.unwrap_or(&name), problem);
        let mut profile: Profile =
            table.try_into().map_err(|error: toml::de::Error| blame(error.to_string()))?;
        // The tests check the built-in profiles, which spares every launch the time.
        if edited.is_some() {
            profile.check().map_err(blame)?;
        }
        if profile.title.is_empty() {
            profile.title.clone_from(&name);
        }
        profile.name = name;
        Ok(profile)
    }

    fn resolve(&self, name: &str, lineage: &mut Vec<String>) -> Result<Table, ProfileError> {
        if lineage.iter().any(|seen| seen == name) {
            return Err(broken(
                &lineage[0],
                format!("`extends` goes round in a circle: {}", lineage.join(", ")),
            ));
        }
        let built_in = BUILT_IN.iter().find(|(other, _)| *other == name).map(|(_, text)| *text);
        let own = self
            .own
            .get(name)
            .map(|text| text.as_deref().map_err(|error| broken(name, error)))
            .transpose()?;
        if built_in.or(own).is_none() {
            return Err(match lineage.last() {
                Some(child) => broken(child, format!("it extends `{name}`, and there is no such profile")),
                None => ProfileError::Unknown(name.to_owned()),
            });
        }
        lineage.push(name.to_owned());

        let layers = [built_in, own].into_iter().flatten().map(|text| text.parse::<Table>());
        let layers = layers.collect::<Result<Vec<_>, _>>().map_err(|error| broken(name, error))?;
        if let Some(version) =
            layers.iter().find_map(|layer| layer.get("version").filter(|it| **it != VERSION.into()))
        {
            return Err(broken(
                name,
                format!("its version is {version}, and this Aye reads version {VERSION}"),
            ));
        }
        let parent =
            layers.iter().rev().find_map(|layer| layer.get("extends")?.as_str()).filter(|it| *it != name);
        let mut table = match name {
            COMMON => Table::new(),
            _ => self.resolve(&parent.unwrap_or(COMMON).to_lowercase(), lineage)?,
        };
        layers.into_iter().for_each(|layer| lay_over(&mut table, layer));
        Ok(table)
    }
}

/// Tables merge key by key, and rules by their `id`, new ones first. Anything else is replaced.
fn lay_over(base: &mut Table, layer: Table) {
    let are_rules = |list: &[Value]| !list.is_empty() && list.iter().all(|rule| rule.get("id").is_some());
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(layer)) => lay_over(base, layer),
            (Some(Value::Array(base)), Value::Array(rules)) if are_rules(&rules) => {
                for rule in rules.into_iter().rev() {
                    match (base.iter_mut().find(|old| old.get("id") == rule.get("id")), rule) {
                        (Some(Value::Table(old)), Value::Table(rule)) => lay_over(old, rule),
                        (_, rule) => base.insert(0, rule),
                    }
                }
            }
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(name: &str, text: &str) -> Result<Profile, ProfileError> {
        Library::new([(name.to_owned(), Ok(text.to_owned()))]).load(name)
    }

    #[test]
    fn every_built_in_profile_is_sound() {
        let library = Library::default();
        for name in library.names() {
            assert_eq!(library.load(name).unwrap().check(), Ok(()), "{name}");
        }
    }

    #[test]
    fn a_person_s_file_changes_only_what_it_names() {
        let text = "\u{feff}command = 'cch --fast'\r\n\r\n[[dialog]]\r\nid = 'theme'\r\nchoose = ['Dark mode']\r\n\
            [[dialog]]\r\nid = 'mine'\r\nkind = 'offer'\r\ntitle = 'Go on'\r\n";
        let (profile, original) = (load("Claude", text).unwrap(), Library::default().load("claude").unwrap());
        assert_eq!(profile.command, "cch --fast");
        assert_eq!((&*profile.dialogs[0].id, profile.dialogs.len()), ("mine", original.dialogs.len() + 1));
        let theme = profile.dialogs.iter().find(|dialog| dialog.id == "theme").unwrap();
        assert_eq!((&theme.choose[..], theme.title.is_some()), (&["Dark mode".to_owned()][..], true));
    }

    #[test]
    fn a_broken_profile_says_what_is_wrong() {
        for (text, cause) in [
            ("command = ", "line 1"),
            ("extends = 'claude'\ncomand = 'x'", "comand"),
            ("extends = 'nothing'", "no such profile"),
            ("extends = 'claude'\nversion = 2", "version is 2"),
            ("extends = 'claude'\n[menu]\nhint = '('", "`(` is not a pattern"),
            ("extends = 'claude'\n[prompt]\nsettle = 'soon'", "not a duration"),
            ("command = 'x'", "[input]"),
        ] {
            let error = load("mine", text).unwrap_err().to_string();
            assert!(error.contains("`mine`") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn profiles_that_extend_each_other_are_refused() {
        let error = load("claude", "extends = 'glm'").unwrap_err().to_string();
        assert!(error.contains("circle: claude, glm"), "{error}");
    }
}
