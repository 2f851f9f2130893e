//! One state that the shell may be in.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::limits;
use crate::paths::Folders;
use crate::text::{self, UNKNOWN};

#[derive(Clone, PartialEq)]
pub struct World {
    pub folder: String,
    pub machine: Machine,
    /// Whether the last command succeeded, if that is known.
    pub succeeded: Option<bool>,
    /// `set -e`
    pub stops_on_error: bool,
    /// A plain variable is a list of one. `@` holds the arguments.
    variables: Rc<BTreeMap<String, Rc<[String]>>>,
    exported: Rc<BTreeSet<String>>,
}

#[derive(Clone, PartialEq)]
pub enum Machine {
    Local,
    /// Another host, or a container that outlives the command.
    Remote,
    /// A new container, with its mounts as the path inside and the path on the host.
    Container(Rc<[(String, String)]>),
}

impl Machine {
    /// `None` for a path that goes away with its container.
    pub fn host_path(&self, path: String) -> Option<String> {
        let Self::Container(mounts) = self else { return Some(path) };
        let inside = mounts.iter().find_map(|(at, host)| Some(text::join(host, text::below(&path, at)?)));
        let folder = path.trim_end_matches(text::STAR);
        inside.or_else(|| {
            mounts.iter().find(|(at, _)| text::below(at, folder).is_some()).map(|mount| mount.1.clone())
        })
    }
}

impl World {
    pub fn new(folder: String, folders: &Folders) -> Self {
        let mut world = Self::elsewhere(Machine::Local, &folder);
        world.set("HOME", folders.home.clone());
        if let Some(temporary) = folders.temporary.first() {
            world.set("TMPDIR", temporary.clone());
        }
        world
    }

    /// A fresh shell whose home is not known.
    pub fn elsewhere(machine: Machine, folder: &str) -> Self {
        let (variables, exported) = Default::default();
        let mut world = Self {
            folder: folder.into(),
            machine,
            succeeded: None,
            stops_on_error: false,
            variables,
            exported,
        };
        world.set("HOME", format!("/home/{}", text::NAME));
        world.set("SHELL", "/bin/sh".into());
        world
    }

    /// What a new shell starts with. A variable that was not exported is not there.
    pub fn inherited(mut self) -> Self {
        let from_environment =
            |name: &str| text::among(name, "HOME SHELL TMPDIR 0 @") || name.starts_with("AYE_");
        Rc::make_mut(&mut self.variables)
            .retain(|name, _| self.exported.contains(name) || from_environment(name));
        self.careless()
    }

    /// Without `set -e`, which does not reach into a new shell, a substitution or a tested block.
    pub fn careless(self) -> Self {
        Self { stops_on_error: false, ..self }
    }

    pub fn export(&mut self, name: &str) {
        Rc::make_mut(&mut self.exported).insert(name.to_owned());
    }

    pub fn list(&self, name: &str) -> Option<&[String]> {
        self.variables.get(name).map(|values| &**values)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.list(name).map(|values| values.first().map_or("", String::as_str))
    }

    pub fn set(&mut self, name: &str, value: String) {
        self.set_list(name, vec![value]);
    }

    pub fn set_list(&mut self, name: &str, values: Vec<String>) {
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), values.into());
    }

    /// Gives a variable the value that it has in `other`.
    pub fn restore(&mut self, name: &str, other: &World) {
        if self.exported.contains(name) && !other.exported.contains(name) {
            Rc::make_mut(&mut self.exported).remove(name);
        }
        match other.variables.get(name) {
            Some(values) => Rc::make_mut(&mut self.variables).insert(name.to_owned(), values.clone()),
            None => Rc::make_mut(&mut self.variables).remove(name),
        };
    }

    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }

    pub fn in_folder(&self, folder: &str) -> Self {
        let folder = Some(text::join(&self.folder, folder)).filter(|folder| folder.len() <= limits::PATH);
        Self { folder: folder.unwrap_or(UNKNOWN.into()), ..self.clone() }
    }

    pub fn with_status(self, succeeded: Option<bool>) -> Self {
        Self { succeeded, ..self }
    }

    /// Forgets whatever differs from `other`.
    fn merge(mut self, other: Self) -> Self {
        let names = self.names().chain(other.names());
        let differing: Vec<String> =
            names.filter(|name| self.list(name) != other.list(name)).map(String::from).collect();
        differing.iter().for_each(|name| self.set(name, UNKNOWN.into()));
        if self.folder != other.folder {
            self.folder = UNKNOWN.into();
        }
        Rc::make_mut(&mut self.exported).retain(|name| other.exported.contains(name));
        self.stops_on_error &= other.stops_on_error;
        self.with_status(None)
    }
}

/// Drops repeats, and merges the rest if there are too many.
pub fn distinct(worlds: Vec<World>) -> Vec<World> {
    let mut kept: Vec<World> = Vec::new();
    for world in worlds {
        if kept.len() >= limits::WORLDS {
            kept = kept.into_iter().reduce(World::merge).into_iter().collect();
        }
        if !kept.contains(&world) {
            kept.push(world);
        }
    }
    kept
}

/// What a command reads and prints, as far as that is known.
#[derive(Default)]
pub struct Streams {
    /// `None` is the terminal.
    pub input: Option<Rc<str>>,
    pub output: String,
}

impl Streams {
    pub fn reading(input: Option<Rc<str>>) -> Self {
        Self { input, output: String::new() }
    }
}
