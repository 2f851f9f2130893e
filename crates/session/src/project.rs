//! The folders that belong to the project around a working folder.

use std::path::Path;

/// `folder` and its parents up to the root of its git repository. Outside one, only `folder`.
pub fn folders(folder: &Path) -> impl Iterator<Item = &Path> {
    let root = folder.ancestors().position(|ancestor| ancestor.join(".git").exists());
    folder.ancestors().take(root.unwrap_or(0) + 1)
}
