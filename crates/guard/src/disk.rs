//! The only module that looks at files. It also remembers what the command has made so far.
//!
//! Paths are absolute text with forward slashes. On Windows `C:\x` is `/c/x`, as in Git Bash.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use crate::{glob, limits, text};

const HAS_DRIVES: bool = MAIN_SEPARATOR == '\\';

pub fn portable(path: &Path) -> String {
    let path = text::unmarked(&path.to_string_lossy());
    without_drive(path.strip_prefix(r"\\?\").unwrap_or(&path))
}

pub fn without_drive(path: &str) -> String {
    match path.as_bytes() {
        _ if !HAS_DRIVES => path.to_owned(),
        [drive, b':', ..] => {
            format!("/{}{}", drive.to_ascii_lowercase() as char, path[2..].replace('\\', "/"))
        }
        _ => path.replace('\\', "/"),
    }
}

fn native(path: &str) -> PathBuf {
    match path.as_bytes() {
        [b'/', drive] | [b'/', drive, b'/', ..] if HAS_DRIVES => {
            format!("{}:/{}", *drive as char, &path[2..]).into()
        }
        _ => path.into(),
    }
}

/// What an earlier part of the command leaves at a path.
pub enum Made {
    Folder,
    Link(String),
    File(String),
}

#[derive(Default)]
pub struct Disk {
    made: HashMap<String, Made>,
    removed: HashSet<String>,
    /// Looks at the real disk since the caller last took the count.
    pub looks: usize,
}

impl Disk {
    pub fn record(&mut self, path: String, made: Made) {
        self.removed.remove(&path);
        self.made.insert(path, made);
    }

    pub fn record_removal(&mut self, path: String) {
        self.removed.insert(path);
    }

    /// A path that starts with `start` and that nothing made so far has.
    pub fn new_name(&self, start: &str) -> String {
        format!("{start}{}{}", text::NAME, self.made.len())
    }

    /// Removes `.`, `..` and links. The last link stays unless `follow` is set or a slash ends the path.
    pub fn resolve(&mut self, path: &str, follow: bool) -> String {
        let mut ahead: Vec<String> = path.rsplit('/').map(String::from).collect();
        let (mut resolved, mut links) = (String::new(), 0);
        while let Some(part) = ahead.pop() {
            let parent = resolved.len();
            match part.as_str() {
                "" | "." => continue,
                ".." => {
                    resolved.truncate(resolved.rfind('/').unwrap_or(0));
                    continue;
                }
                name => resolved.extend(["/", name]),
            }
            let Some(target) = (follow || !ahead.is_empty()).then(|| self.link(&resolved)).flatten() else {
                continue;
            };
            links += 1;
            if links > limits::LINKS || target.len() > limits::PATH || target.starts_with(text::is_opaque) {
                return text::UNKNOWN.into();
            }
            resolved.truncate(if target.starts_with('/') { 0 } else { parent });
            ahead.extend(target.rsplit('/').map(String::from));
        }
        if resolved.is_empty() { "/".into() } else { resolved }
    }

    pub fn link(&mut self, path: &str) -> Option<String> {
        self.looks += 1;
        match self.made.get(path) {
            Some(Made::Link(target)) => Some(target.clone()),
            // These links describe the guard's own process, not the command's.
            _ if path.starts_with("/dev/") || path.starts_with("/proc/") || !text::is_known(path) => None,
            _ => fs::read_link(native(path)).ok().map(|target| portable(&target)),
        }
    }

    /// Whether something was there before the command.
    pub fn exists(&mut self, path: &str) -> bool {
        self.looks += 1;
        // What cannot be looked at may well be there, and `sudo` can reach it.
        fs::symlink_metadata(native(path))
            .map_or_else(|error| error.kind() == std::io::ErrorKind::PermissionDenied, |_| true)
    }

    pub fn is_folder(&mut self, path: &str) -> bool {
        self.looks += 1;
        matches!(self.made.get(path), Some(Made::Folder)) || native(path).is_dir()
    }

    /// Whether a folder is there and no earlier part of the command may have removed it.
    pub fn is_still_folder(&mut self, path: &str) -> bool {
        let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let removed = match self.made.get(path) {
            Some(_) => self.removed.contains(path),
            None => ends.any(|end| self.removed.contains(&path[..end])),
        };
        !removed && self.is_folder(path)
    }

    /// The paths that a pattern matches now, as far as the limit on steps lets it look.
    pub fn matching(&mut self, pattern: &str) -> Vec<String> {
        let mut found = vec![String::new()];
        for part in pattern.split('/').skip(1) {
            if !part.contains(text::is_wild) {
                self.looks += found.len();
                found.iter_mut().for_each(|path| path.extend(["/", part]));
                continue;
            }
            let mut next = Vec::new();
            for folder in found {
                let names = self.names(&format!("{folder}/"));
                self.looks += names.len() * (part.len() / 32);
                if self.looks > limits::STEPS {
                    return Vec::new();
                }
                let visible = names.iter().filter(|name| !name.starts_with('.') || part.starts_with('.'));
                next.extend(
                    visible.filter(|name| glob::matches(part, name)).map(|name| format!("{folder}/{name}")),
                );
            }
            found = next;
        }
        found
    }

    fn names(&mut self, folder: &str) -> Vec<String> {
        let folder = self.resolve(folder, true);
        let entries = fs::read_dir(native(&folder)).into_iter().flatten().flatten().take(limits::STEPS);
        let mut names: Vec<_> = entries.map(|entry| portable(entry.file_name().as_ref())).collect();
        names.extend(
            self.made
                .keys()
                .filter(|path| text::parent(path) == folder)
                .map(|path| text::file_name(path).into()),
        );
        self.looks += (names.len() + self.made.len()) / 4;
        names
    }

    /// What the command itself has put in a file.
    pub fn written(&mut self, path: &str) -> Option<String> {
        let Some(Made::File(content)) = self.made.get(path) else { return None };
        self.looks += content.len() / limits::BYTES_PER_STEP;
        Some(content.clone())
    }

    /// Where one of git's one-line files points.
    fn pointer(&mut self, file: &str) -> Option<String> {
        let line = self.small_file(file)?;
        let target = without_drive(line.trim_end().trim_start_matches("gitdir: "));
        Some(self.resolve(&text::join(text::parent(file), &target), false))
    }

    /// The text of a small regular file. Opening a pipe or a device could block.
    pub fn small_file(&mut self, path: &str) -> Option<String> {
        self.looks += 1;
        let file = fs::metadata(native(path)).ok()?;
        if !file.is_file() || file.len() > limits::SCRIPT_LENGTH || path.starts_with("/proc/") {
            return None;
        }
        let mut content = String::new();
        fs::File::open(native(path)).ok()?.take(limits::SCRIPT_LENGTH).read_to_string(&mut content).ok()?;
        self.looks += content.len() / limits::BYTES_PER_STEP;
        Some(text::unmarked(&content))
    }
}

/// A checkout's git folder, and the other checkouts that were linked to it.
#[derive(Default)]
pub struct Repository {
    pub git_folder: String,
    pub worktrees: Vec<String>,
}

impl Repository {
    pub fn of(checkout: &str) -> Self {
        let mut disk = Disk::default();
        let dot_git = text::join(checkout, ".git");
        let own = disk.pointer(&dot_git).unwrap_or(dot_git);
        let git_folder = disk.pointer(&text::join(&own, "commondir")).unwrap_or(own);
        let records = disk.resolve(&text::join(&git_folder, "worktrees"), true);
        let names = disk.names(&records);
        let worktrees = names.iter().filter_map(|name| {
            let record = text::join(&records, name);
            let link = disk.pointer(&text::join(&record, "gitdir"))?;
            // A record outlives its worktree, and something else may be there by now.
            (disk.pointer(&link)? == record).then(|| text::parent(&link).to_owned())
        });
        Self { worktrees: worktrees.collect(), git_folder }
    }
}
