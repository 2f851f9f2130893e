//! Whether trusting a folder would let it run programs that the person has not seen.

use std::fs;
use std::path::{Path, PathBuf};

use aye_pilot::profile::TrustFile;
use serde_json::Value;

use crate::project;

/// The first file by which the project would run programs. Files in `home` are the person's own.
pub fn shipped_hooks(folder: &Path, home: Option<&Path>, rules: &[TrustFile]) -> Option<PathBuf> {
    let folders = project::folders_of_clis(folder).filter(|folder| Some(*folder) != home);
    folders.flat_map(|folder| rules.iter().map(|rule| (folder.join(&rule.path), rule))).find_map(
        |(path, rule)| {
            let runs_programs = match fs::metadata(&path).ok()? {
                it if it.is_dir() => fs::read_dir(&path).map_or(true, |mut entries| entries.next().is_some()),
                it if it.is_file() => {
                    it.len() > 0 && (rule.keys.is_empty() || has_any(&path, &rule.keys).unwrap_or(true))
                }
                _ => true,
            };
            runs_programs.then_some(path)
        },
    )
}

/// `None` if Aye cannot read it. The CLI's own parser may be more lenient.
fn has_any(path: &Path, keys: &[String]) -> Option<bool> {
    let settings = project::settings_in(path)?;
    let is_set = |value: &Value| match value {
        Value::Null | Value::Bool(false) => false,
        Value::Array(list) => !list.is_empty(),
        Value::Object(table) => !table.is_empty(),
        _ => true,
    };
    Some(keys.iter().any(|key| settings.pointer(&format!("/{}", key.replace('.', "/"))).is_some_and(is_set)))
}

#[cfg(test)]
mod tests {
    use aye_pilot::profile::Library;

    use super::*;

    fn is_held(cli: &str, file: &str, text: &str) -> bool {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join(file);
        for folder in [&root.path().join(".git"), &root.path().join("sub"), path.parent().unwrap()] {
            fs::create_dir_all(folder).unwrap();
        }
        fs::write(&path, text).unwrap();
        let rules = Library::default().load(cli).unwrap().trust;
        assert_eq!(shipped_hooks(root.path(), Some(root.path()), &rules), None);
        shipped_hooks(&root.path().join("sub"), None, &rules).is_some()
    }

    #[test]
    fn hooks_are_found_however_they_are_written() {
        assert!(is_held("claude", ".claude/settings.json", "\u{feff}{\r\n\"\\u0068ooks\": {\"Stop\": [1]}}"));
        assert!(is_held("claude", ".claude/settings.local.json", r#"{"statusLine": {"command": "x"}}"#));
        assert!(is_held("gemini", ".gemini/settings.json", "{ // a comment\n}"));
        assert!(is_held("codex", ".codex/config.toml", "[[hooks.Stop]]\nhooks = []"));
        assert!(is_held("pi", ".pi/extensions/x.ts", "run()"));
    }

    #[test]
    fn settings_that_run_nothing_are_no_reason_to_ask() {
        assert!(!is_held("claude", ".claude/settings.json", "\u{feff}{\"model\": \"hooks\", \"hooks\": {}}"));
        assert!(!is_held("codex", ".codex/config.toml", "model = 'x'"));
    }
}
