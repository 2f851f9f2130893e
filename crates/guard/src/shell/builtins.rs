//! The commands that change the shell's own state.

use super::simple::LOCALS;
use super::world::{Streams, World};
use crate::judge::Judge;
use crate::programs::Options;
use crate::text::{self, UNKNOWN};

/// The variable that holds the folders of `pushd`.
const STACK: &str = "DIRSTACK";

impl Judge<'_> {
    /// `None` if `args` names no such command.
    pub(super) fn builtin(
        &mut self,
        args: &[String],
        world: &World,
        streams: &mut Streams,
    ) -> Option<Vec<World>> {
        let (name, args) = args.split_first()?;
        let operands = |valued| Options::parse(args, valued).operands;
        let mut world = world.clone().with_status(None);
        match name.as_str() {
            "cd" | "chdir" | "pushd" | "popd" => {
                return Some(self.change_folder(name, &Options::parse(args, ""), world));
            }
            "exit" => return Some(Vec::new()),
            "return" if self.calls.is_empty() => {}
            "return" | "break" | "continue" => {
                self.jumps.as_mut()?.push(world);
                return Some(Vec::new());
            }
            "eval" => return Some(self.evaluate(&args.join(" "), world, streams)),
            "source" | "." => return Some(self.shell_file(args, world, streams, true)),
            "builtin" | "command" if args.first().is_some_and(|arg| !arg.starts_with('-')) => {
                return Some(self.deeper(|judge| judge.named(args, world, streams)).unwrap_or_default());
            }
            "trap" => {
                if let [action, _, ..] = operands("")[..] {
                    // It runs later, when its variables may have been set.
                    self.traps.push((action.to_owned(), world.clone()));
                    self.without_doubts(|judge| {
                        judge.evaluate(action, world.clone(), &mut Streams::default())
                    });
                }
            }
            "alias" => {
                for (name, value) in args.iter().filter_map(|arg| arg.split_once('=')) {
                    self.aliases.insert(name.to_owned(), value.to_owned());
                }
            }
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                self.spend_on_all(world.list(LOCALS).unwrap_or_default());
                declare(name, &Options::parse(args, ""), &mut world);
            }
            "unset" => operands("").iter().for_each(|name| world.set(name, String::new())),
            "set" => set(args, &mut world),
            "shift" => {
                self.spend_on_all(world.list("@").unwrap_or_default());
                let count = args.first().map_or(Some(1), |count| count.parse().ok());
                let rest = world
                    .list("@")
                    .zip(count)
                    .map(|(all, count)| all.get(count..).unwrap_or_default().to_vec());
                world.set_list("@", rest.unwrap_or(vec![UNKNOWN.into()]));
            }
            "read" | "mapfile" | "readarray" | "getopts" => {
                self.spend_on(streams.input.as_deref().unwrap_or_default());
                return Some(read(name, &operands("-d -n -N -p -t -u"), world, streams));
            }
            "printf" if args.first().is_some_and(|arg| arg == "-v") => {
                world.set(args.get(1)?, UNKNOWN.into())
            }
            _ => return None,
        }
        Some(vec![world])
    }

    /// Runs a shell of its own, and judges each of its traps again in the worlds that it ends in.
    pub fn child_shell(&mut self, run: impl FnOnce(&mut Self) -> Vec<World>) {
        let outer = std::mem::take(&mut self.traps);
        let last = run(self);
        for (action, set_in) in std::mem::take(&mut self.traps) {
            for world in if last.is_empty() { std::slice::from_ref(&set_in) } else { &last } {
                self.evaluate(&action, world.clone(), &mut Streams::default());
            }
        }
        self.traps = outer;
    }

    /// Unless the folder is known to be there, the shell may also stay where it is.
    fn change_folder(&mut self, name: &str, options: &Options, before: World) -> Vec<World> {
        let mut world = before.clone();
        let mut stack = world.list(STACK).map_or(Vec::new(), Vec::from);
        let target = match (name, options.operands.first().copied()) {
            ("popd", None) => stack.pop(),
            ("popd", _) | ("pushd", None) => None,
            (_, None) => world.get("HOME").map(String::from),
            (_, Some("-")) => world.get("OLDPWD").map(String::from),
            (_, Some(folder)) if options.has("-P") => self.locate(&before, folder),
            (_, Some(folder)) => Some(folder.to_owned()),
        };
        if name == "pushd" {
            stack.push(before.folder.clone());
        }
        self.spend_on_all(&stack);
        world.folder = without_dots(&text::join(&before.folder, &target.unwrap_or(UNKNOWN.into())));
        world.set("OLDPWD", before.folder.clone());
        world.set_list(STACK, stack);
        let certain = self.locate(&world, ".").is_some_and(|folder| self.disk.is_still_folder(&folder))
            || world.folder.contains(text::is_wild) && !self.disk.matching(&world.folder).is_empty();
        let mut worlds = vec![world.with_status(Some(true))];
        worlds.extend((!certain).then(|| before.with_status(Some(false))));
        worlds
    }
}

/// `cd` takes `..` off the path as written, whatever links are in it.
fn without_dots(path: &str) -> String {
    if !path.starts_with('/') || path.contains(text::is_opaque) || path.len() > crate::limits::PATH {
        return UNKNOWN.into();
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

fn declare(builtin: &str, options: &Options, world: &mut World) {
    let mut locals = world
        .list(LOCALS)
        .filter(|_| !text::among(builtin, "export readonly") && !options.has("-g"))
        .map(Vec::from);
    for operand in &options.operands {
        let (name, value) =
            operand.split_once('=').map_or((*operand, None), |(name, value)| (name, Some(value)));
        match value {
            // A reference to another variable.
            _ if options.has("-n") => world.set(name, UNKNOWN.into()),
            Some(value) => world.set(name, value.to_owned()),
            None => {}
        }
        if builtin == "export" || options.has("-x") {
            world.export(name);
        }
        locals.iter_mut().for_each(|locals| locals.push(name.to_owned()));
    }
    if let Some(locals) = locals {
        world.set_list(LOCALS, locals);
    }
    world.succeeded = Some(true);
}

fn set(args: &[String], world: &mut World) {
    let mut rest = args;
    while let [flag, after @ ..] = rest {
        if flag == "--" || !flag.starts_with(['-', '+']) {
            return world.set_list("@", if flag == "--" { after } else { rest }.to_vec());
        }
        let long = after.first().filter(|_| flag.ends_with('o'));
        if flag.contains('e') || long.is_some_and(|long| long == "errexit") {
            world.stops_on_error = flag.starts_with('-');
        }
        rest = &after[usize::from(long.is_some())..];
    }
}

/// One world for each line that may be read.
fn read(builtin: &str, names: &[&str], mut world: World, streams: &Streams) -> Vec<World> {
    const MOST_LINES: usize = 8;
    let input = streams.input.as_deref().unwrap_or_default();
    let lines: Vec<&str> =
        input.split(['\n', '\0']).filter(|line| !line.is_empty()).take(MOST_LINES + 1).collect();
    let unknown = input.chars().find(|c| matches!(*c, text::FETCHED | text::LISTING)).unwrap_or(UNKNOWN);
    names.iter().for_each(|name| world.set(name, unknown.into()));
    match (builtin, names, lines.len()) {
        ("read", [name], 1..=MOST_LINES) => {
            let reading = |line: &&str| {
                let mut world = world.clone();
                world.set(name, line.trim().to_owned());
                world
            };
            lines.iter().map(reading).collect()
        }
        ("mapfile" | "readarray", [name], 1..=MOST_LINES) => {
            world.set_list(name, lines.into_iter().map(String::from).collect());
            vec![world]
        }
        _ => vec![world],
    }
}
