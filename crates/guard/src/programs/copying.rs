//! Programs with a source and a destination: copies, moves and links.

use super::{Call, Options};
use crate::disk::Made;
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::{Machine, World};
use crate::text::{self, SOME, STAR};

const RSYNC_VALUED: &str =
    "-e -f --rsh --exclude --include --filter --exclude-from --include-from --files-from";

impl Judge<'_> {
    pub(super) fn copying(&mut self, call: Call) {
        match call.name {
            "cp" | "mv" | "ln" | "ditto" => {
                self.transfer(call, &call.options("-t -S --target-directory --suffix"))
            }
            "install" => self.transfer(call, &call.options("-t -m -o -g --target-directory --mode")),
            "scp" => self.transfer(call, &call.options("-i -P -o -F -J -l -c")),
            "rsync" => self.transfer(call, &call.options(RSYNC_VALUED)),
            _ => {}
        }
    }

    fn transfer(&mut self, call: Call, options: &Options) {
        let named = options.value("-t --target-directory");
        let (destination, sources) = match (named, options.operands.as_slice()) {
            _ if call.name == "rsync" && options.has("-n --dry-run --list-only") => return,
            (_, folders) if call.name == "install" && options.has("-d") => {
                return self.touch_all(call, Access::Create, folders);
            }
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if call.name == "ln" => (".", sources),
            (None, [only]) if only.contains(text::is_opaque) => (*only, &options.operands[..]),
            (None, [sources @ .., last]) => (*last, sources),
            (None, []) => return,
        };
        let mirrors = call.name == "rsync" && call.args.iter().any(|arg| arg.starts_with("--del"));
        let remote =
            destination.split_once(':').filter(|(host, _)| call.is("rsync scp") && !host.contains('/'));
        let into_folder = !options.has("-T --no-target-directory")
            && (named.is_some()
                || sources.len() > 1
                || destination.ends_with('/')
                || self.is_folder(call, options, destination));
        for source in sources {
            if call.name == "mv" || options.has("--remove-source-files") {
                self.touch(call.world, Access::Move, source);
            }
            if call.name != "ln" {
                self.touch(call.world, Access::ReadAll, source);
            }
            let spills =
                source.ends_with("/.") || *source == "." || (call.name == "rsync" && source.ends_with('/'));
            let name = if spills {
                if mirrors { STAR } else { SOME }.into()
            } else {
                text::file_name(source).replace(text::is_opaque, &text::NAME.to_string())
            };
            let target =
                if into_folder || spills { format!("{destination}/{name}") } else { destination.to_owned() };
            match remote {
                Some((_, path)) if mirrors => {
                    self.touch(
                        &World::elsewhere(Machine::Remote, "/"),
                        Access::Delete,
                        &format!("{path}/{STAR}"),
                    );
                }
                Some((_, path)) => self.upload(options, &name, path, into_folder || spills),
                None if mirrors => self.touch(call.world, Access::Delete, &target),
                None => self.place(call, options, source, &target),
            }
        }
    }

    /// What is on another host cannot be looked at, so an upload is taken to overwrite.
    fn upload(&mut self, options: &Options, name: &str, path: &str, into_folder: bool) {
        let world = World::elsewhere(Machine::Remote, &format!("/home/{}", text::NAME));
        let path = if path == "~" { "" } else { path.trim_start_matches("~/") };
        let into_home = matches!(path, "" | "." | "./");
        let target = match path {
            _ if into_home => name.to_owned(),
            _ if into_folder || path == "/tmp" => text::join(path, name),
            _ => path.to_owned(),
        };
        // Dropping something by name in the home folder is how files are handed over.
        let adds = (into_home && !name.contains(SOME)) || options.has("--ignore-existing");
        self.touch(&world, if adds { Access::Create } else { Access::Write }, &target);
    }

    fn is_folder(&mut self, call: Call, options: &Options, path: &str) -> bool {
        // `ln -n` replaces a link to a folder instead of going into it.
        let parent = self.locate(call.world, text::parent(path)).unwrap_or_default();
        let is_link = self.disk.link(&text::join(&parent, text::file_name(path))).is_some();
        !(call.name == "ln" && options.has("-n -h") && is_link)
            && self.locate(call.world, path).is_some_and(|path| self.disk.is_folder(&path))
    }

    /// Judges the arrival of one source, and notes what is then at `target`.
    fn place(&mut self, call: Call, options: &Options, source: &str, target: &str) {
        let access = match call.name {
            "cp" | "mv" if options.has("-n --no-clobber") => Access::Create,
            "ln" if !options.has("-f --force") => Access::Create,
            "cp" | "scp" => Access::Write,
            _ => Access::Replace,
        };
        if call.name == "mv" && target == "/dev/null" {
            self.hold(format!("it moves {} to /dev/null", text::shown(source)));
        }
        match target.strip_suffix([STAR, SOME]).filter(|_| self.is_new(call, text::parent(target))) {
            Some(folder) => self.touch(call.world, Access::Create, folder),
            None => self.touch(call.world, access, target),
        }
        let Some(folder) = self.locate(call.world, text::parent(target)) else { return };
        let at = text::join(&folder, text::file_name(target));
        let origin = self.locate(call.world, source);
        let named = self
            .locate(call.world, text::parent(source))
            .map(|folder| text::join(&folder, text::file_name(source)));
        let made = match call.name {
            "ln" if options.has("-s --symbolic") && !options.has("-r --relative") => {
                Some(Made::Link(source.into()))
            }
            "ln" => Some(Made::Link(origin.unwrap_or(text::UNKNOWN.into()))),
            "cp" if options.has("-s --symbolic-link") => origin.map(Made::Link),
            _ => match named
                .filter(|_| call.name == "mv" || options.has("-a -P -d"))
                .and_then(|path| self.disk.link(&path))
            {
                Some(link) => Some(Made::Link(link)),
                None => origin.and_then(|path| match self.disk.is_folder(&path) {
                    true => Some(Made::Folder),
                    false => self.disk.written(&path).map(Made::File),
                }),
            },
        };
        if let Some(made) = made {
            self.disk.record(at, made);
        }
    }

    pub(super) fn is_new(&mut self, call: Call, folder: &str) -> bool {
        self.locate(call.world, folder).is_some_and(|folder| !self.disk.exists(&folder))
    }
}
