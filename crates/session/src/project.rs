//! The folders that belong to the project around a working folder, and the CLIs' settings files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Claude Code's own state file grows to some megabytes.
const MAX_SETTINGS: u64 = 32 << 20;

/// `folder` and its parents up to the root of its git repository. Outside one, only `folder`.
pub fn folders(folder: &Path) -> impl Iterator<Item = &Path> {
    let root = folder.ancestors().position(|ancestor| ancestor.join(".git").exists());
    folder.ancestors().take(root.unwrap_or(0) + 1)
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
