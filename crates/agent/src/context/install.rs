//! Copies skills from a folder or a git repository. It copies no link, and writes only in the skills folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use aye_proto::text::one_line;
use serde_json::Value;
use tempfile::TempDir;

use super::skills::{Skill, file_in, plain_name};
use crate::Fault;
use crate::places::{entries, is_named, read_text};

const MAX_FILES: usize = 1000;
const MAX_SIZE: u64 = 50 << 20;
const MAX_DEPTH: usize = 8;
const MAX_PLUGINS: usize = 20;

pub struct Source {
    folders: Vec<PathBuf>,
    /// The plugins of a marketplace that could not be fetched.
    problems: Vec<String>,
    /// They go with it.
    clones: Vec<TempDir>,
}

pub struct Pack {
    pub skill: Skill,
    folder: PathBuf,
    /// Relative paths, with their sizes.
    pub files: Vec<(PathBuf, u64)>,
}

/// The URL to clone, the branch, and the folder in it.
fn remote(text: &str) -> Option<(String, Option<&str>, String)> {
    let path = text
        .strip_prefix("https://github.com/")
        .or(Some(text.trim_start_matches("github:")).filter(|it| !it.contains(':')));
    let is_name = |it: &str| {
        it.starts_with(char::is_alphanumeric) && it.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    let on_github = |owner, name| format!("https://github.com/{owner}/{name}");
    match path.map(|it| it.trim_end_matches('/').split('/').collect::<Vec<_>>()).as_deref() {
        Some([owner, name, "tree", branch, rest @ ..]) if is_name(owner) => {
            Some((on_github(owner, name), Some(*branch), rest.join("/")))
        }
        Some([owner, name, rest @ ..]) if is_name(owner) && is_name(name) => {
            Some((on_github(owner, name), None, rest.join("/")))
        }
        _ => (["https://", "http://", "ssh://", "git://", "file://", "git@"]
            .iter()
            .any(|it| text.starts_with(it)))
        .then(|| (text.into(), None, String::new())),
    }
}

/// Gives the clone, and the folder `inner` in it.
fn clone(url: &str, branch: Option<&str>, inner: &str) -> Result<(TempDir, PathBuf), Fault> {
    let folder = tempfile::tempdir()?;
    let mut git = Command::new("git");
    git.args(["-c", "core.symlinks=false", "clone", "--quiet", "--depth=1"])
        .args(branch.map(|it| format!("--branch={it}")));
    let cloned = git
        .args(["--", url])
        .arg(folder.path())
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null())
        .output();
    let cloned = cloned.map_err(|error| Fault::new(format!("cannot run git: {error}")))?;
    if !cloned.status.success() {
        return Err(Fault::new(format!(
            "cannot clone it: {}",
            one_line(&String::from_utf8_lossy(&cloned.stderr))
        )));
    }
    let root = folder.path().canonicalize()?;
    let inner = root.join(inner).canonicalize().ok().filter(|it| it.starts_with(&root));
    Ok((folder, inner.ok_or_else(|| Fault::usage("the repository has no such folder"))?))
}

fn files_in(folder: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let mut walker = ignore::WalkBuilder::new(folder);
    walker
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|it| !matches!(it.file_name().to_str(), Some(".git" | "node_modules")));
    walker.build().flatten().filter(|it| it.file_type().is_some_and(|it| it.is_file()))
}

impl Source {
    pub fn fetch(text: &str) -> Result<Self, Fault> {
        let (clones, folder) = match (Path::new(text).canonicalize(), remote(text)) {
            (Ok(path), _) if path.is_dir() => (Vec::new(), path),
            (Ok(path), _) if is_named(&path, "SKILL.md") => (Vec::new(), path.with_file_name("")),
            (_, Some((url, branch, inner))) => {
                clone(&url, branch, &inner).map(|(clone, folder)| (vec![clone], folder))?
            }
            _ => return Err(Fault::usage("the source is no folder, no git URL and no OWNER/REPO")),
        };
        let market = read_text(&folder.join(".claude-plugin/marketplace.json"))
            .map_err(Fault::new)?
            .unwrap_or("{}".into());
        let market: Value = serde_json::from_str(&market)
            .map_err(|error| Fault::new(format!("its marketplace.json is no JSON: {error}")))?;
        let mut source = Self { folders: vec![folder], problems: Vec::new(), clones };
        // A plugin in the marketplace's own repository is found like any other folder.
        let elsewhere =
            market["plugins"].as_array().into_iter().flatten().filter(|it| it["source"].is_object());
        for (count, plugin) in elsewhere.enumerate() {
            let field = |name: &str| plugin["source"][name].as_str();
            let fetched = match field("repo")
                .or(field("url"))
                .and_then(remote)
                .filter(|(url, ..)| url.starts_with("https://"))
            {
                Some((url, ..)) if count < MAX_PLUGINS => {
                    clone(&url, field("ref"), field("path").unwrap_or_default())
                }
                _ => Err(Fault::new(format!(
                    "only the first {MAX_PLUGINS} at https addresses are fetched, so add it by its own"
                ))),
            };
            match fetched {
                Ok((clone, folder)) => {
                    source.clones.push(clone);
                    source.folders.push(folder);
                }
                Err(fault) => {
                    source.problems.push(format!("the plugin {} is left out: {fault}", plugin["name"]))
                }
            }
        }
        Ok(source)
    }

    /// Those that are named, or all. Also gives why others are left out.
    pub fn packs(&self, names: &[String]) -> Result<(Vec<Pack>, Vec<String>), Fault> {
        let (mut packs, mut problems) = (Vec::<Pack>::new(), self.problems.clone());
        let files = self
            .folders
            .iter()
            .flat_map(|it| files_in(it))
            .filter(|it| it.depth() <= MAX_DEPTH && is_named(it.path(), "SKILL.md"));
        for file in files {
            match Pack::of(file.path()) {
                Ok(pack) if packs.iter().all(|other| other.skill.name != pack.skill.name) => packs.push(pack),
                Ok(_) => {}
                Err(problem) => problems.push(problem),
            }
        }
        let (names, all): (Vec<String>, Vec<&str>) = (
            names.iter().map(|it| plain_name(it)).collect(),
            packs.iter().map(|it| &*it.skill.name).collect(),
        );
        if let Some(missing) = names.iter().find(|it| !all.contains(&it.as_str())) {
            return Err(Fault::usage(format!("it has no skill `{missing}`, but: {}", all.join(", "))));
        }
        if packs.is_empty() {
            return Err(Fault::usage(
                format!("it has no SKILL.md that can be used. {}", problems.join("; ")).trim(),
            ));
        }
        packs.retain(|it| names.is_empty() || names.contains(&it.skill.name));
        Ok((packs, problems))
    }
}

impl Pack {
    fn of(file: &Path) -> Result<Self, String> {
        let (skill, folder) = (Skill::load(file)?, file.with_file_name(""));
        let relative = |it: ignore::DirEntry| {
            Some((it.path().strip_prefix(&folder).ok()?.to_owned(), it.metadata().ok()?.len()))
        };
        let files: Vec<_> = files_in(&folder).take(MAX_FILES + 1).filter_map(relative).collect();
        match files.len() > MAX_FILES || files.iter().map(|it| it.1).sum::<u64>() > MAX_SIZE {
            true => Err(format!(
                "{} is left out, since a skill may have {MAX_FILES} files and 50 MiB",
                skill.name
            )),
            false => Ok(Self { skill, folder, files }),
        }
    }

    /// The one that is there may have been edited.
    pub fn check_room(&self, skills: &Path) -> Result<(), Fault> {
        let name = &self.skill.name;
        match skills.join(name).symlink_metadata() {
            Ok(_) => Err(Fault::usage(format!(
                "{name} is installed already; `ay code skill rm {name}` makes room, and --skill picks others"
            ))),
            Err(_) => Ok(()),
        }
    }

    /// It appears whole or not at all.
    pub fn install(&self, skills: &Path) -> Result<PathBuf, Fault> {
        fs::create_dir_all(skills)?;
        let (staging, target) = (
            tempfile::Builder::new().prefix(".installing").tempdir_in(skills)?,
            skills.join(&self.skill.name),
        );
        let whole = staging.path().join("skill");
        for (path, _) in &self.files {
            fs::create_dir_all(whole.join(path).with_file_name(""))?;
            fs::copy(self.folder.join(path), whole.join(path))?;
        }
        self.check_room(skills)?;
        Ok(fs::rename(whole, &target).map(|()| target)?)
    }
}

/// A link goes, and what it leads to stays.
pub fn remove(skills: &Path, name: &str) -> Result<PathBuf, Fault> {
    let is_it = |folder: &PathBuf| {
        is_named(folder, name)
            || file_in(folder).is_some_and(|it| Skill::load(&it).is_ok_and(|it| it.name == name))
    };
    let found = entries(skills).into_iter().find(is_it);
    let folder = found.ok_or_else(|| {
        Fault::usage(format!("{} has no skill `{name}`; `ay code skill ls` lists them", skills.display()))
    })?;
    Ok(fs::remove_dir_all(&folder).map(|()| folder)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_a_repository_and_never_an_option_or_a_helper_of_gits() {
        let found = remote("https://github.com/a/b/tree/main/skills/pdf");
        assert_eq!(found, Some(("https://github.com/a/b".into(), Some("main"), "skills/pdf".into())));
        assert_eq!(remote("a/b").unwrap().0, "https://github.com/a/b");
        assert!(
            ["--upload-pack=x/y", "ext::sh -c x", "./missing/folder", "word"]
                .iter()
                .all(|it| remote(it).is_none())
        );
    }
}
