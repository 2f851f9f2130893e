//! What may be done to which path.

use std::cell::OnceCell;

use aye_proto::guard::Ground;

use crate::disk::{self, Repository, portable};
use crate::judge::Judge;
use crate::limits;
use crate::places::Place;
use crate::rules::Subject;
use crate::shell::{Machine, World};
use crate::text::{self, ANY, NAME, SOME, STAR, below, is_opaque, is_wild, shown};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    /// Reads a folder and all that is in it.
    ReadAll,
    /// Makes something that is not there, and leaves alone what is.
    Create,
    Append,
    Write,
    /// Replaces the name itself, and not what a link there points to.
    Replace,
    /// Changes the mode or owner of one file.
    Mode,
    /// Changes the mode or owner of all that is in a folder.
    ModeAll,
    Delete,
    Move,
}

impl Access {
    fn verb(self) -> &'static str {
        match self {
            Self::Read | Self::ReadAll => "reads",
            Self::Create => "makes",
            Self::Append => "adds to",
            Self::Write | Self::Replace => "writes to",
            Self::Mode | Self::ModeAll => "changes the permissions of",
            Self::Delete => "deletes",
            Self::Move => "moves",
        }
    }

    fn reads(self) -> bool {
        matches!(self, Self::Read | Self::ReadAll)
    }

    fn removes(self) -> bool {
        matches!(self, Self::Delete | Self::Move)
    }

    fn destroys(self) -> bool {
        self.removes() || matches!(self, Self::Write | Self::Replace | Self::ModeAll)
    }
}

/// The folders of a `Ground`, in the form that `disk` uses.
pub struct Folders {
    pub project: Option<String>,
    pub home: String,
    pub aye_home: String,
    pub temporary: Vec<String>,
    opened: Vec<String>,
    /// Read only when a path lies outside the project's own folder.
    repository: OnceCell<Repository>,
}

impl Folders {
    pub fn new(ground: &Ground) -> Self {
        Self {
            project: ground.project.as_deref().map(portable),
            home: portable(&ground.home),
            aye_home: portable(&ground.aye_home),
            temporary: ground.temporary.iter().map(|path| portable(path)).collect(),
            opened: ground.opened.iter().map(|path| portable(path)).collect(),
            repository: OnceCell::new(),
        }
    }

    fn repository(&self) -> &Repository {
        self.repository.get_or_init(|| {
            let mut repository = self.project.as_deref().map(Repository::of).unwrap_or_default();
            // A worktree in Aye's folder is another agent's.
            repository.worktrees.retain(|folder| !self.is_in_aye(folder) && self.loss(folder).is_none());
            repository
        })
    }

    /// The project's folder, or the linked worktree, that a path lies in.
    pub fn checkout(&self, path: &str) -> Option<&str> {
        let contains = |folder: &&String| below(path, folder).is_some();
        let linked = || self.repository().worktrees.iter().find(contains);
        self.project.iter().find(contains).or_else(linked).map(String::as_str)
    }

    /// Whether a repository with this `.git` folder is a throwaway one.
    pub fn is_scratch_repository(&self, git_folder: &str) -> bool {
        self.is_temporary(git_folder)
            && !self.is_in_aye(git_folder)
            && self.loss(text::parent(git_folder)).is_none()
            && self.repository().git_folder != git_folder
    }

    fn is_in_aye(&self, path: &str) -> bool {
        !self.aye_home.is_empty() && below(path, &self.aye_home).is_some()
    }

    /// A worktree in a temporary folder was made to be thrown away.
    fn is_lasting_worktree(&self, path: &str) -> bool {
        self.checkout(path) == Some(path) && !self.is_temporary(text::parent(path))
    }

    pub fn in_project<'a>(&self, path: &'a str) -> Option<&'a str> {
        below(path, self.checkout(path)?)
    }

    /// A home inside a temporary folder is not temporary, but a temporary folder inside a home is.
    pub fn is_temporary(&self, path: &str) -> bool {
        let in_home = below(path, &self.home).is_some();
        let counts =
            |folder: &String| !in_home || below(folder, &self.home).is_some_and(|rest| !rest.is_empty());
        self.in_project(path).is_none()
            && self.temporary.iter().any(|folder| below(path, folder).is_some() && counts(folder))
    }

    fn is_open(&self, path: &str) -> bool {
        self.in_project(path).is_some() || self.is_opened(path) || self.is_temporary(path)
    }

    fn is_opened(&self, path: &str) -> bool {
        self.opened.iter().any(|folder| below(path, folder).is_some())
    }

    fn is_ayes_own(&self, path: &str) -> bool {
        let inside_aye = |folder: &String| below(folder, &self.aye_home).is_some_and(|rest| !rest.is_empty());
        let lent = self.project.iter().any(|folder| inside_aye(folder) && below(path, folder).is_some());
        self.is_in_aye(path) && !lent
    }

    /// What would be lost with this folder, as the end of "which …".
    fn loss(&self, folder: &str) -> Option<&'static str> {
        let project = self.project.as_deref().and_then(|project| below(project, folder));
        match (below(&self.home, folder), project) {
            (Some(""), _) => Some("is the home folder"),
            (Some(_), _) => Some("contains the home folder"),
            (_, Some("")) => Some("is the project itself"),
            (_, Some(_)) => Some("contains the project"),
            _ if below(&self.aye_home, folder).is_some() => Some("contains Aye's own folder"),
            _ if self.temporary.iter().any(|root| root == folder) => Some("other programs use too"),
            _ => None,
        }
    }
}

impl Judge<'_> {
    /// Judges one use of a path, which may be relative, a pattern, or known only in part.
    pub fn touch(&mut self, world: &World, access: Access, path: &str) {
        if path.is_empty() || (access.reads() && path.len() > limits::PATH) || !self.spend(1) {
            return;
        }
        let Some(path) = world.machine.host_path(text::join(&world.folder, &disk::without_drive(path)))
        else {
            return;
        };
        if path.starts_with(is_opaque) || path.len() > limits::PATH || climbs_out_of_unknown(&path) {
            return self.touch_unknown(access, &path);
        }
        if world.machine == Machine::Remote {
            return self.touch_remote(access, &path);
        }
        // An unknown part may be empty, which turns `build/$name` into all of `build`.
        if access.removes() && path.contains(is_opaque) {
            self.touch_pattern(access, &path.replace(is_opaque, ""));
        }
        self.touch_pattern(access, &path.replace(is_opaque, NAME.encode_utf8(&mut [0; 4])));
    }

    /// Where a path leads on this machine, if that can be told.
    pub fn locate(&mut self, world: &World, path: &str) -> Option<String> {
        let path = text::join(&world.folder, &disk::without_drive(path));
        let usable =
            world.machine == Machine::Local && !path.starts_with(is_opaque) && path.len() <= limits::PATH;
        (usable && self.spend(1)).then(|| self.disk.resolve(&path, true))
    }

    fn touch_unknown(&mut self, access: Access, path: &str) {
        if access.destroys() {
            self.doubt(format!("it {} a path that cannot be worked out", access.verb()));
        } else if let Some((_, rest)) = path.rsplit_once(is_opaque).filter(|(_, rest)| rest.starts_with("/."))
        {
            // The unknown start may be a home folder.
            let place = Place::new(rest, "/");
            if if access.reads() { place.is_secret() } else { place.protection().is_some() } {
                self.hold(format!("it {} {}, which may be in a home folder", access.verb(), shown(path)));
            }
        }
    }

    fn touch_remote(&mut self, access: Access, path: &str) {
        let place = Place::new(path, &self.folders.home);
        let temporary =
            path.starts_with("/tmp/") && !path.contains("..") && below(path, &self.folders.home).is_none();
        let harmful = match access {
            Access::Read | Access::ReadAll => place.is_secret(),
            _ => {
                place.protection().is_some()
                    || (access.destroys() && !temporary && !place.is_harmless_device())
            }
        };
        if harmful {
            self.hold(format!("it {} {} on another machine", access.verb(), shown(path)));
        }
    }

    fn touch_pattern(&mut self, access: Access, pattern: &str) {
        self.touch_path(access, pattern);
        let stays_inside = || self.folders.in_project(pattern).is_some() && !pattern.contains("..");
        if pattern.contains(is_wild) && !(access.reads() && self.rules.is_empty() && stays_inside()) {
            for path in self.disk.matching(pattern) {
                // Writing to a folder that a pattern happens to match only fails.
                let fails = matches!(access, Access::Write | Access::Append) && self.disk.is_folder(&path);
                if self.spend(1) && !fails {
                    self.touch_path(access, &path);
                }
            }
            self.spend(0);
        }
    }

    fn touch_path(&mut self, access: Access, path: &str) {
        let named = self.disk.resolve(path, false);
        let follows = !access.removes() && access != Access::Replace && self.disk.link(&named).is_some();
        let real = if follows { self.disk.resolve(&named, true) } else { named.clone() };
        if real.starts_with(is_opaque) {
            return self.touch_unknown(access, &real);
        }
        if access.removes() && !self.is_out_of_turn() {
            self.disk.record_removal(real.clone());
        }
        let subject = if access.reads() { Subject::Read } else { Subject::Edit };
        if named != real {
            self.consult(subject(&named));
        }
        if self.consult(subject(&real)) {
            return;
        }
        self.note_step(self.freed || access.reads() || real.starts_with("/dev/"));
        // A start-up file is often a link into a repository, and its folder may be one too.
        let mut names = vec![real.as_str(), named.as_str()];
        names.extend((!path.contains("/..")).then_some(path));
        names.dedup();
        let special = names.into_iter().find_map(|name| Some((name, self.speciality(access, name)?)));
        if let Some((path, why)) = special.or_else(|| Some((real.as_str(), self.objection(access, &real)?))) {
            let (what, path) = match whole_folder(path) {
                folder if folder.len() < path.len() => ("everything in ", folder),
                _ => ("", path),
            };
            self.hold(format!("it {} {what}{}, which {why}", access.verb(), shown(path)));
        }
    }

    /// Why this name is special, wherever it lies.
    fn speciality(&self, access: Access, path: &str) -> Option<&'static str> {
        let place = Place::new(path, &self.folders.home);
        if access.reads() {
            let folder = || Place::new(whole_folder(path), &self.folders.home);
            let secret = place.is_secret() || (access == Access::ReadAll && folder().surrounds_secrets());
            return secret.then_some("holds credentials");
        }
        match access {
            Access::Create | Access::Mode if place.is_secret() => None,
            _ if access.removes() && place.is_agent_folder() => Some("sets what an agent may do"),
            _ => place.protection(),
        }
    }

    /// Why a change to this resolved path is held, as the end of "which …".
    fn objection(&mut self, access: Access, path: &str) -> Option<&'static str> {
        const OUTSIDE: Option<&str> = Some("is outside the project");
        let (folders, place) = (&self.folders, Place::new(path, &self.folders.home));
        if access.reads() || (place.is_harmless_device() && !access.removes()) {
            return None;
        }
        if folders.is_ayes_own(path) {
            return Some("belongs to Aye");
        }
        if access.removes() || access == Access::ModeAll {
            // A search picks from all that lies below its folder.
            let searched = path.split_once(SOME).map(|(folder, _)| folder);
            let folder = searched.unwrap_or(whole_folder(path));
            let worktree = || folders.is_lasting_worktree(folder).then_some("is a worktree of the project");
            let loss = folders.loss(folder).or_else(worktree);
            let bearable = match loss {
                Some("is the project itself" | "is a worktree of the project") => {
                    searched.is_some() || access == Access::ModeAll
                }
                Some("other programs use too") => searched.is_some(),
                _ => false,
            };
            let searched_project = searched.is_some_and(|folder| folders.in_project(folder).is_some());
            if loss.is_some() && !bearable && !searched_project {
                return loss;
            }
        }
        if path.contains("/.aye-todo/todo") || path.ends_with("/.aye-todo") && access == Access::Delete {
            return Some("is the task list, which only `ay todo` may change");
        }
        if let Some(rest) = folders.in_project(path) {
            return is_history(access, &rest.to_lowercase()).then_some("holds the project's history");
        }
        match access {
            _ if folders.is_open(path) => None,
            _ if place.is_package_cache() && below(path, &folders.home).is_some() => None,
            _ if place.is_device() => Some("is a device"),
            Access::Delete | Access::Move | Access::ModeAll => OUTSIDE,
            Access::Append if text::file_name(path) == "known_hosts" => None,
            _ if place.is_system() => Some("belongs to the system"),
            Access::Mode if folders.loss(whole_folder(path)).is_some() => OUTSIDE,
            Access::Create | Access::Mode => None,
            _ if text::is_known(path) => OUTSIDE.filter(|_| self.disk.exists(path)),
            _ if path.contains([SOME, STAR]) => OUTSIDE,
            _ => OUTSIDE.filter(|_| !self.disk.matching(&path.replace(NAME, &STAR.to_string())).is_empty()),
        }
    }
}

/// Stale locks, hooks and local ignore lists are the parts of `.git` that people change by hand.
fn is_history(access: Access, in_project: &str) -> bool {
    let Some(rest) = below(in_project, ".git") else { return false };
    let by_hand = rest.ends_with(".lock") || ["hooks/", "info/"].iter().any(|start| rest.starts_with(start));
    !by_hand && !rest.ends_with("msg") && !matches!(access, Access::Create | Access::Mode)
}

/// The folder that a pattern such as `folder/*` empties, or else the path itself.
fn whole_folder(mut path: &str) -> &str {
    let is_everything = |name: &str| {
        let by_letter = name.starts_with(text::CLASS)
            && name.contains("a-z")
            && name.trim_end_matches(STAR).ends_with(']');
        name.ends_with(STAR) && (by_letter || name.chars().all(|c| c == STAR || c == ANY))
    };
    while is_everything(text::file_name(path)) {
        path = text::parent(path);
    }
    path
}

fn climbs_out_of_unknown(path: &str) -> bool {
    path.split_once(is_opaque).is_some_and(|(_, rest)| rest.split('/').any(|part| part == ".."))
}
