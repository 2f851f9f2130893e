//! Shells, and the text and files that they are given.

use super::{Call, Options, program_name};
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::{Streams, World};
use crate::text::{self, FETCHED, among};

pub const RUNS_DOWNLOAD: &str = "it runs code straight from the network";
pub const RUNS_UNKNOWN: &str = "it runs a command that cannot be worked out";

const SHELLS: &str = "sh bash zsh dash ash ksh mksh fish csh tcsh";

impl Judge<'_> {
    /// False if the program is no shell.
    pub(super) fn shell(&mut self, call: Call, streams: &mut Streams) -> bool {
        if call.is("pwsh powershell")
            || (call.name == "cmd" && call.args.iter().any(|arg| among(arg, "/c /C /k /K")))
        {
            self.doubt("it runs a shell whose language the guard does not read");
        }
        if !call.is(SHELLS) {
            return false;
        }
        let args: Vec<_> = call
            .args
            .iter()
            .map(|arg| if among(arg, "+e +x +u +o +O") { arg.replace('+', "-") } else { arg.clone() })
            .collect();
        let (options, rest) = Options::leading(&args, "-o -O --rcfile --init-file");
        let mut world = call.world.clone();

        match rest {
            _ if options.has("-n --version --help") => {}
            [source, rest @ ..] if options.has("-c --command") => {
                world.set("0", rest.first().map_or(call.name, String::as_str).to_owned());
                world.set_list("@", or_unknown(rest.get(1..).unwrap_or_default()));
                self.shell_text(source, world, streams);
            }
            [file, ..] if !options.has("-s") && file != "-" => {
                self.child_shell(|judge| judge.shell_file(rest, world, streams, false));
            }
            _ => {
                world.set_list("@", or_unknown(rest));
                self.shell_input(world, streams);
            }
        }
        true
    }

    /// Text for a new shell.
    pub(super) fn shell_text(&mut self, source: &str, world: World, streams: &mut Streams) {
        self.child_shell(|judge| judge.evaluate(source, world.inherited(), streams));
    }

    /// A new shell that takes its commands from its input.
    pub(super) fn shell_input(&mut self, world: World, streams: &mut Streams) {
        match streams.input.clone() {
            None => self.doubt("it opens a shell, and what is typed into that is never seen"),
            Some(source) => self.shell_text(&source, world, &mut Streams::default()),
        }
    }

    /// Text for the current shell.
    pub fn evaluate(&mut self, source: &str, world: World, streams: &mut Streams) -> Vec<World> {
        if source.contains(FETCHED) {
            self.hold(RUNS_DOWNLOAD);
        }
        self.script(source, world, streams)
    }

    /// `words` is a script file and its arguments.
    pub fn shell_file(
        &mut self,
        words: &[String],
        mut world: World,
        streams: &mut Streams,
        sourced: bool,
    ) -> Vec<World> {
        let unchanged = vec![world.clone()];
        let Some((name, args)) = words.split_first() else { return unchanged };
        if among(name, "/dev/stdin /dev/fd/0 /proc/self/fd/0") {
            self.shell_input(world, streams);
            return unchanged;
        }
        self.touch(&world, Access::Read, name);
        let Some(path) = self.locate(&world, name) else { return unchanged };
        if !sourced {
            world = world.inherited();
            world.set("0", name.clone());
        }
        if !sourced || !args.is_empty() {
            world.set_list("@", args.to_vec());
        }
        if let Some(source) = self.disk.written(&path).filter(|source| self.is_worth_reading(&path, source)) {
            return self.evaluate(&source, world, streams);
        }
        // Installed scripts and start-up files are programs like any other.
        let is_local = self.folders.in_project(&path).is_some() || self.folders.is_temporary(&path);
        // An allow rule that names a script frees what is in it.
        let Some(source) = (is_local && !self.freed).then(|| self.disk.small_file(&path)).flatten() else {
            return unchanged;
        };
        let worlds = self.in_script_file(&text::shown(name), |judge| {
            let mut worlds = Vec::new();
            judge.child_shell(|judge| {
                worlds = judge.script(&source, world, streams);
                worlds.clone()
            });
            worlds
        });
        if worlds.is_empty() { unchanged } else { worlds }
    }

    /// A file that some program printed is like any file whose text is not known. A pipe is not.
    fn is_worth_reading(&self, path: &str, source: &str) -> bool {
        path.starts_with("/dev/fd/") || source.trim() != text::UNKNOWN.to_string()
    }

    /// A program named by its path may be a shell script, or a download.
    pub(super) fn executable(&mut self, words: &[String], world: &World, streams: &Streams) {
        let Some(path) = self.locate(world, &words[0]) else { return };
        let written = self.disk.written(&path);
        let is_local = self.folders.in_project(&path).is_some() || self.folders.is_temporary(&path);
        let Some(source) = written.or_else(|| is_local.then(|| self.disk.small_file(&path))?) else { return };
        let is_shell = match source.lines().next().and_then(|line| line.strip_prefix("#!")) {
            Some(line) => line.split(' ').any(|word| among(&program_name(word), SHELLS)),
            None => true,
        };
        if is_shell {
            let mut streams = Streams::reading(streams.input.clone());
            self.child_shell(|judge| judge.shell_file(words, world.clone(), &mut streams, false));
        }
    }
}

/// Text that uses `$1` and is given no arguments has gone wrong, so `$1` is not taken to be empty.
fn or_unknown(args: &[String]) -> Vec<String> {
    if args.is_empty() { vec![text::UNKNOWN.into()] } else { args.to_vec() }
}
