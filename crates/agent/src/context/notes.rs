//! Standing instructions, from the managed, user, project and local levels, in that order.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::places::{MANAGED, Places, entries, is_named, read_text};

const NAMES: [&str; 5] = ["AGENTS.md", "CLAUDE.md", "YE.md", "CLAUDE.local.md", "YE.local.md"];
const MAX_DEPTH: usize = 4;
const MAX_SIZE: usize = 200 << 10;

#[derive(Default)]
pub struct Notes {
    pub files: Vec<(PathBuf, String)>,
    pub problems: Vec<String>,
    /// Notes may bring in one file any number of times.
    met: HashSet<PathBuf>,
}

impl Notes {
    fn add_folder(&mut self, folder: &Path, fence: Option<&Path>) {
        let there = entries(folder);
        for path in NAMES.iter().flat_map(|name| there.iter().filter(|it| is_named(it, name))) {
            self.add(path, fence, 0);
        }
    }

    /// A project's notes stay inside its `fence`, or a repository could have a secret of the person's sent along.
    fn add(&mut self, path: &Path, fence: Option<&Path>, depth: usize) {
        let Some(real) = path.canonicalize().ok().filter(|it| it.is_file()) else { return };
        let is_outside = fence.is_some_and(|it| !real.starts_with(it));
        if !is_outside && !self.met.insert(real.clone()) {
            return;
        }
        let text = match read_text(&real) {
            _ if is_outside => {
                Err(format!("{} is left out, since it is outside the project", path.display()))
            }
            Ok(Some(text))
                if self.files.iter().map(|it| it.1.len()).sum::<usize>() + text.len() > MAX_SIZE =>
            {
                Err(format!("{} is left out, since all notes together may have 200 KiB", path.display()))
            }
            read => read.map(|it| it.unwrap_or_default().trim().to_owned()),
        };
        let text = match text {
            Ok(text) if text.is_empty() || self.files.iter().any(|(_, other)| *other == text) => return,
            Ok(text) => text,
            Err(problem) => return self.problems.push(problem),
        };
        self.files.push((path.into(), text.clone()));
        for import in
            text.lines().filter_map(|line| line.trim().strip_prefix('@')).filter(|_| depth < MAX_DEPTH)
        {
            let in_home =
                import.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            self.add(&in_home.unwrap_or_else(|| real.with_file_name(import)), fence, depth + 1);
        }
    }
}

pub fn all(places: &Places) -> Notes {
    let mut notes = Notes::default();
    for folder in [Path::new(MANAGED), Path::new("/etc/ye"), &places.home] {
        notes.add_folder(folder, None);
    }
    let folders: Vec<&Path> = places.cwd.ancestors().take_while(|it| it.starts_with(&places.root)).collect();
    folders.iter().rev().for_each(|folder| notes.add_folder(folder, Some(&places.root)));
    notes
}

/// Those of the folders that `file` lies in, but for the ones that `all` has.
pub(crate) fn below(places: &Places, file: &Path) -> Notes {
    let mut notes = Notes::default();
    let folders: Vec<&Path> = file
        .ancestors()
        .skip(1)
        .take_while(|it| it.starts_with(&places.root) && !places.cwd.starts_with(it))
        .collect();
    folders.iter().rev().for_each(|folder| notes.add_folder(folder, Some(&places.root)));
    notes
}
