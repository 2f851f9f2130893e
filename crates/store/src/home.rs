//! Aye's own folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use aye_proto::{AgentId, text};

use crate::AgentFolder;

const MAX_SETTINGS: u64 = 1 << 20;

/// The text of a file of settings, or of a profile.
pub(crate) fn read_settings(path: &Path) -> io::Result<String> {
    text::read(aye_sys::files::private().read(true).open(path)?, MAX_SETTINGS)
}

/// An error gives the line's number and not its text, which could hold a token.
pub fn parse_settings<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    toml::from_str(text).map_err(|error| {
        let line =
            error.span().and_then(|span| text.get(..span.start)).map_or(1, |it| it.split('\n').count());
        format!("line {line}: {}", error.message())
    })
}

#[derive(Debug, thiserror::Error)]
#[error("neither AYE_HOME nor a home folder is set")]
pub struct NoHome;

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// `$AYE_HOME`, or `.aye` in the home folder. It need not exist yet.
    pub fn find() -> Result<Self, NoHome> {
        let moved = env::var_os("AYE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = moved.or_else(|| Some(env::home_dir()?.join(".aye"))).ok_or(NoHome)?;
        std::path::absolute(path).map(Self).map_err(|_| NoHome)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn config_file(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    pub fn profiles_folder(&self) -> PathBuf {
        self.0.join("profiles")
    }

    pub fn worktrees_folder(&self) -> PathBuf {
        self.0.join("worktrees")
    }

    pub fn agent_folder(&self, id: &AgentId) -> AgentFolder {
        AgentFolder(self.0.join("agents").join(id.as_str()))
    }

    /// The name of each of the person's profiles, with its text or why that could not be read.
    pub fn profiles(&self) -> impl Iterator<Item = (String, Result<String, String>)> {
        let paths =
            fs::read_dir(self.profiles_folder()).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"))).filter_map(
            |path| {
                let name = path.file_stem()?.to_str().filter(|name| !name.starts_with('.'))?.to_owned();
                Some((name, read_settings(&path).map_err(|error| error.to_string())))
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_and_profiles_in_utf_16_are_refused_for_that() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().into());
        fs::create_dir(home.profiles_folder()).unwrap();
        for name in ["config.toml", crate::PROJECT_FILE, "profiles/Mine.TOML"] {
            fs::write(home.path().join(name), b"version = 1\r\n#\0\r\0\n\0").unwrap();
        }
        for problem in [
            crate::Settings::load(&home).unwrap_err().to_string(),
            crate::ProjectSettings::load(home.path()).unwrap_err().to_string(),
            home.profiles().next().unwrap().1.unwrap_err(),
        ] {
            assert!(problem.contains("it is not UTF-8 at line 2"), "{problem}");
        }
    }
}
