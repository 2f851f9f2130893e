//! What each program does with its arguments. A program that is not known here is allowed.

mod archives;
mod aye;
mod catalog;
mod containers;
mod copying;
mod databases;
mod files;
mod find;
mod git;
mod inline;
mod interpreters;
mod network;
mod options;
mod output;
mod packages;
mod processes;
mod reading;
mod shells;
mod terminals;
mod tools;
mod usage;
mod wrappers;

pub use options::Options;

use crate::judge::Judge;
use crate::rules::Subject;
use crate::shell::{Streams, World};
use crate::text::{self, among};

/// One run of a program.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// In lower case, with no folder and no version.
    name: &'a str,
    args: &'a [String],
    world: &'a World,
}

impl<'a> Call<'a> {
    fn options(&self, valued: &str) -> Options<'a> {
        Options::parse(self.args, valued)
    }

    fn is(&self, names: &str) -> bool {
        among(self.name, names)
    }
}

impl Judge<'_> {
    /// Judges a program with its arguments, and adds what it would print to `streams`.
    pub fn program(&mut self, words: &[String], world: &World, streams: &mut Streams) {
        let Some((path, args)) = words.split_first() else { return };
        // Options are looked up again for each operand.
        let look_ups = words.iter().filter(|word| word.starts_with('-')).count() * words.len();
        self.spend(look_ups / 64);
        self.spend_on(streams.input.as_deref().unwrap_or_default());
        if !self.spend_on_all(words) {
            return;
        }
        let freed = self.freed;
        self.freed |= self.consult_command(words);
        self.deeper(|judge| {
            if path.contains('/') {
                judge.executable(words, world, streams);
            }
            let name = program_name(path);
            if name.starts_with(text::is_opaque) {
                judge.unknown_program(Call { name: &name, args, world }, streams);
            } else {
                judge.known_program(Call { name: &name, args, world }, streams);
                // A program that is named by its path is most often the one being built.
                if !path.contains('/') {
                    judge.forced_removal(Call { name: &name, args, world });
                }
            }
        });
        self.freed = freed;
    }

    fn known_program(&mut self, call: Call, streams: &mut Streams) {
        if self.wrapper(call, streams) || self.shell(call, streams) {
            return;
        }
        self.reading(call);
        if !call.args.first().is_some_and(|arg| among(arg, "--help --version")) {
            self.catalog(call);
            self.files(call, streams);
            self.tools(call, streams);
            self.packages(call);
            self.copying(call);
            self.archives(call);
            self.network(call, streams);
            self.containers(call, streams);
            self.database(call, streams);
            self.interpreter(call, streams);
            self.processes(call);
            self.aye(call);
        }
        match call.name {
            "git" => self.git(call, streams.input.as_deref()),
            "find" | "fd" | "fdfind" => return self.find(call, streams),
            _ => {}
        }
        let printed = self.output(call, streams.input.as_deref());
        streams.output.push_str(&printed);
    }

    /// The name comes from a variable or a substitution, so the arguments are all there is to go by.
    fn unknown_program(&mut self, call: Call, streams: &mut Streams) {
        if call.name.contains(text::FETCHED) {
            self.hold(shells::RUNS_DOWNLOAD);
        }
        match call.args.first().map(String::as_str) {
            None => self.doubt(shells::RUNS_UNKNOWN),
            Some(flags) if among(flags, "-rf -fr -Rf -fR -r -R -rfv") => {
                self.files(Call { name: "rm", ..call }, streams)
            }
            Some(verb) if among(verb, "push reset") => self.git(call, None),
            Some("-s" | "-")
                if streams.input.as_deref().is_some_and(|input| input.contains(text::FETCHED)) =>
            {
                self.hold(shells::RUNS_DOWNLOAD)
            }
            Some(first) => {
                self.reading(call);
                // It may be empty or a wrapper, as in `$SUDO rm`.
                if !first.starts_with(|c| c == '-' || text::is_opaque(c)) {
                    self.program(call.args, call.world, &mut Streams::reading(streams.input.clone()));
                }
            }
        }
        streams.output.push(text::UNKNOWN);
    }

    /// Applies the person's rules to a command, and says whether one of them frees it.
    pub fn consult_command(&mut self, words: &[String]) -> bool {
        let Some((path, args)) = words.split_first().filter(|_| !self.rules.is_empty()) else { return false };
        let line = |name: &str| text::tame(format!("{name} {}", args.join(" ")).trim_end());
        // Deny and ask rules also see `/bin/rm` as `rm`. What an allow rule says to that is not used.
        self.consult(Subject::Command(&line(&program_name(path))));
        self.consult(Subject::Command(&line(path)))
    }
}

fn program_name(path: &str) -> String {
    let name = text::file_name(path).to_lowercase();
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    // `npx prisma@5`, `python3.12`, `mkfs.ext4`, and GNU tools as Homebrew names them.
    let name = name.split_once('@').map_or(name, |(name, _)| name);
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match name {
        _ if among(unversioned, "python pypy pip perl ruby php node lua bash ksh") => unversioned,
        _ if name.starts_with("mkfs.") => "mkfs",
        _ if among(name, "grm gmv gcp gsed gfind gxargs gtar gdd gchmod gchown gshred gtimeout") => {
            &name[1..]
        }
        _ => name,
    }
    .to_owned()
}

/// Words as shell text that would give them back.
pub fn quoted(words: &[String]) -> String {
    let quote = |word: &String| format!("'{}'", word.replace('\'', r"'\''"));
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}
