//! The folders that belong to the project around a working folder, and the CLIs' settings files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use aye_store::place;

/// Claude Code's own state file grows to some megabytes.
const MAX_SETTINGS: u64 = 32 << 20;

/// `folder` and its parents up to the root of its git repository. Outside one, only `folder`.
pub fn folders(folder: &Path) -> impl Iterator<Item = &Path> {
    up_to(folder, place::is_checkout)
}

/// Where the CLIs look for a project's settings. They take any `.git` for a repository.
pub(crate) fn folders_of_clis(folder: &Path) -> impl Iterator<Item = &Path> {
    let farthest = [folders(folder).count(), up_to(folder, |it| it.join(".git").exists()).count()];
    folder.ancestors().take(farthest[0].max(farthest[1]))
}

/// The root of the repository, or else `folder`.
pub fn root(folder: &Path) -> &Path {
    folders(folder).last().unwrap_or(folder)
}

fn up_to(folder: &Path, is_root: fn(&Path) -> bool) -> impl Iterator<Item = &Path> {
    folder.ancestors().take(folder.ancestors().position(is_root).unwrap_or(0) + 1)
}

/// The content of a TOML or JSON file, if it can be read.
pub(crate) fn settings_in(path: &Path) -> Option<serde_json::Value> {
    let mut text = String::new();
    File::open(path).ok()?.take(MAX_SETTINGS).read_to_string(&mut text).ok()?;
    let text = text.trim_start_matches('\u{feff}');
    if path.extension().is_some_and(|it| it == "toml") {
        toml::from_str(text).ok()
    } else {
        serde_json::from_str(text).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_git_folder_is_a_repository_only_to_the_clis() {
        let top = tempfile::tempdir().unwrap();
        let folder = top.path().join("a/b");
        std::fs::create_dir_all(top.path().join("a/.git")).unwrap();
        assert_eq!((root(&folder), folders_of_clis(&folder).count()), (&*folder, 2));
        std::fs::create_dir(top.path().join(".git")).unwrap();
        std::fs::write(top.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
        assert_eq!((root(&folder), folders_of_clis(&folder).count()), (top.path(), 3));
    }
}
