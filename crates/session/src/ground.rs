//! Where an agent works, as the guard and the sandbox need to know it.

use std::env;
use std::path::{Path, PathBuf};

use aye_proto::guard::Ground;
use aye_store::{Home, ProjectSettings, Settings, SettingsError};

use crate::environment::expand;
use crate::project;

/// The ground, and what the repository asks for besides its rules.
pub struct Survey {
    pub ground: Ground,
    pub wants_sandbox: bool,
    pub ignored: Vec<String>,
}

/// `path` with the links resolved in as much of it as exists.
pub fn real(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved =
        path.ancestors().find_map(|known| Some((known.canonicalize().ok()?, path.strip_prefix(known).ok()?)));
    resolved
        .map(|(known, rest)| known.components().chain(rest.components()).collect())
        .unwrap_or(path.clone())
}

/// `opened` is what this launch opens for writing, besides what the settings do.
pub fn survey(
    folder: &Path,
    opened: &[PathBuf],
    aye: &Home,
    settings: &Settings,
) -> Result<Survey, SettingsError> {
    let folder = real(folder);
    let home = real(&env::home_dir().unwrap_or_else(|| aye.path().to_owned()));
    // A repository of dotfiles does not make the whole home folder one project.
    let project = [project::root(&folder), &folder].into_iter().find(|it| !home.starts_with(it));
    let mut temporary: Vec<PathBuf> = [env::temp_dir()]
        .into_iter()
        .chain(aye_sys::sandbox::TEMPORARY.map(PathBuf::from))
        .map(|it| real(&it))
        .collect();
    temporary.dedup();
    let unset = |error| SettingsError::File {
        path: aye.config_file(),
        problem: format!("in `allow_write`, {error}"),
    };
    let by_settings =
        settings.allow_write.iter().map(|path| expand(path).map(|path| home.join(path)).map_err(unset));
    let opened = by_settings
        .chain(opened.iter().cloned().map(Ok))
        .map(|path| path.map(|it| real(&it)))
        .collect::<Result<_, _>>()?;

    let (mut rules, mut wants_sandbox, mut ignored) = (settings.rules.clone(), false, Vec::new());
    for folder in project::folders(&folder) {
        let own = ProjectSettings::load(folder)?;
        rules.ask.extend(own.rules.ask);
        rules.deny.extend(own.rules.deny);
        wants_sandbox |= own.sandbox;
        ignored.extend(own.ignored);
    }
    let ground = Ground {
        project: project.map(Path::to_owned),
        home,
        aye_home: real(aye.path()),
        temporary,
        opened,
        rules,
    };
    Ok(Survey { ground, wants_sandbox, ignored })
}
