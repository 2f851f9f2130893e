//! Where a project keeps what git must never pick up.

use std::path::{Path, PathBuf};
use std::{fs, io};

use aye_sys::files;

const IN_GIT: &str = "aye";

/// Makes a folder that `folder_for` gave. It ignores itself, in case a repository is made around it.
pub fn create(folder: &Path) -> io::Result<()> {
    files::create_private_folder(folder)?;
    let ignore = folder.join(".gitignore");
    if folder.ends_with(IN_GIT) || ignore.exists() { Ok(()) } else { fs::write(ignore, "*\n") }
}

/// It is inside git's own folder, and outside git it is called `outside_git`. Starting git would take longer
/// than all else that a listing does.
pub fn folder_for(start: &Path, outside_git: &str) -> PathBuf {
    let own = |folder: &Path| Some(folder.join(outside_git)).filter(|it| it.is_dir());
    let found = start.ancestors().find_map(|folder| {
        own(folder).or_else(|| {
            let common = common_git_folder(folder)?;
            let main_checkout = common.parent().filter(|_| common.ends_with(".git"));
            main_checkout.and_then(own).or(Some(common.join(IN_GIT)))
        })
    });
    found.unwrap_or_else(|| start.join(outside_git))
}

/// A `.git` alone proves nothing: Codex's sandbox leaves empty ones behind, in `/tmp` too.
pub fn is_checkout(folder: &Path) -> bool {
    common_git_folder(folder).is_some()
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
