//! A command's failure: the cause, the next step and the exit status.

use std::io;

use aye_pilot::profile::ProfileError;
use aye_proto::{Ending, status};
use aye_store::{Home, NoHome, SettingsError};

use crate::ui;

#[derive(Debug)]
pub struct Failure {
    status: i32,
    pub message: String,
    pub hint: Option<String>,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { status: status::FAILED, message: message.to_string(), hint: None }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { status: status::USAGE, ..Self::new(message) }
    }

    pub fn of_ending(ending: Ending) -> Self {
        Self { status: ending.status, ..Self::new(ending.reason.unwrap_or_else(|| "it has ended".into())) }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// `known` are the names that the person may have meant.
    pub fn of_profile<'a>(
        error: ProfileError,
        home: &Home,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let folder = home.profiles_folder();
        let hint = match &error {
            ProfileError::Broken { name, .. } => {
                format!("Fix or remove {}.", folder.join(format!("{name}.toml")).display())
            }
            ProfileError::Unknown(name) if name.contains(char::is_whitespace) => {
                "To give the default CLI a prompt, put it after `--`: ay -- fix the tests".into()
            }
            ProfileError::Unknown(name) => {
                let known: Vec<&str> = known.into_iter().collect();
                let close = known
                    .iter()
                    .find(|other| strsim::damerau_levenshtein(name, other) <= name.len().div_ceil(4));
                let guess = close.map(|other| format!("Did you mean `{other}`? ")).unwrap_or_default();
                format!(
                    "{guess}`ay` lists the commands and CLIs. A new CLI needs a profile in {}.",
                    folder.display()
                )
            }
        };
        Self::usage(error).with_hint(hint)
    }

    pub fn in_one_line(&self) -> String {
        let hint = self.hint.as_ref().map(|hint| format!(": {hint}")).unwrap_or_default();
        aye_proto::text::one_line(&format!("{}{hint}", self.message))
    }

    pub fn report(&self) -> i32 {
        ui::note(&self.message);
        self.hint.iter().for_each(|hint| ui::hint(hint));
        self.status
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

impl From<NoHome> for Failure {
    fn from(error: NoHome) -> Self {
        Self::usage(error).with_hint("Set AYE_HOME to a folder that Aye may write in.")
    }
}

impl From<SettingsError> for Failure {
    fn from(error: SettingsError) -> Self {
        let hint = match error {
            SettingsError::File { .. } => "Fix the file, or remove it to use the defaults.",
            SettingsError::Variable { .. } => "Fix the variable, or unset it.",
        };
        Self::usage(error).with_hint(hint)
    }
}
