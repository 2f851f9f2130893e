//! Where the task list of a folder is.

use std::fs;
use std::path::{Path, PathBuf};

/// Outside git. It ignores itself, in case a repository is made around it.
pub const OWN_FOLDER: &str = ".aye-todo";
const IN_GIT: &str = "aye";

/// Starting git would take longer than all else that a listing does.
pub fn folder_for(start: &Path) -> PathBuf {
    let own = |folder: &Path| Some(folder.join(OWN_FOLDER)).filter(|it| it.is_dir());
    let found = start.ancestors().find_map(|folder| {
        own(folder).or_else(|| {
            let common = common_git_folder(folder)?;
            let main_checkout = common.parent().filter(|_| common.ends_with(".git"));
            main_checkout.and_then(own).or(Some(common.join(IN_GIT)))
        })
    });
    found.unwrap_or_else(|| start.join(OWN_FOLDER))
}

fn common_git_folder(checkout: &Path) -> Option<PathBuf> {
    let named_in = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file).ok()?;
        file.parent()?.join(text.trim().strip_prefix(prefix)?).canonicalize().ok()
    };
    let link = checkout.join(".git");
    let own = named_in(&link, "gitdir: ").unwrap_or(link);
    Some(named_in(&own.join("commondir"), "").unwrap_or(own)).filter(|common| common.join("HEAD").is_file())
}
