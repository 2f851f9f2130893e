//! `find` and `fd`: which paths they pick, and what they do to them.

use super::{Call, Options};
use crate::glob;
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::Streams;
use crate::text::{self, SOME, STAR, among};

const NAME_TESTS: &str = "-name -iname -path -ipath -wholename -regex -iregex";
/// These pick files in `.git` as readily as any other.
const BLIND_TESTS: &str = "-mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size";
const OTHER_TESTS: &str = "-empty -lname -xtype -inum";
/// What a search by name in a home folder may turn up.
const KEY_FILES: &str = ".ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519 .ssh/key.pem .aws/credentials";
const RUNNERS: &str = "-exec -execdir -ok -okdir";

impl Judge<'_> {
    pub(super) fn find(&mut self, call: Call, streams: &mut Streams) {
        if call.name != "find" {
            return self.fd(call, streams);
        }
        let args =
            &call.args[call.args.iter().take_while(|arg| among(arg, "-H -L -P -E -x -O2 -O3 --")).count()..];
        let (roots, mut rest) =
            args.split_at(args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).count());
        let follows = call.args.iter().any(|arg| among(arg, "-H -L -follow"));
        let mut search = Search { roots, follows, ..Search::default() };
        let mut prints = true;
        while let [word, after @ ..] = rest {
            rest = after;
            match word.as_str() {
                "-delete" => {
                    search.found().iter().for_each(|path| self.touch(call.world, Access::Delete, path))
                }
                "-fprint" | "-fprintf" | "-fls" => {
                    self.touch(call.world, Access::Write, after.first().map_or("", |path| path))
                }
                runner if among(runner, RUNNERS) => {
                    let (command, after) =
                        after.split_at(after.iter().take_while(|arg| !among(arg, "; +")).count());
                    search
                        .found()
                        .iter()
                        .for_each(|path| self.with_item(command, "{}", path, call.world, streams));
                    // A command that tests each file narrows what comes after it.
                    search.narrowed |= command.first().is_some_and(|name| among(name, "grep test"));
                    (rest, prints) = (after, false);
                }
                _ => search.read(word, after.first().map_or("", |value| value)),
            }
            if !self.spend(roots.len()) {
                return;
            }
        }
        if prints {
            streams.output.extend(search.found().into_iter().map(|path| path + "\n"));
        }
    }

    fn fd(&mut self, call: Call, streams: &mut Streams) {
        let end = call.args.iter().take_while(|arg| !among(arg, "-x -X --exec --exec-batch")).count();
        let options =
            Options::parse(&call.args[..end], "-e -t -E -d --extension --type --exclude --max-depth");
        let narrowed = options.has("-e --extension") || !matches!(options.operand(0), "" | "." | ".*");
        let roots = if options.operands.len() > 1 { options.operands_from(1) } else { &["."] };
        for root in roots {
            let path = format!("{root}/{}", if narrowed { SOME } else { STAR });
            let mut command = call.args.get(end + 1..).unwrap_or_default().to_vec();
            if command.is_empty() {
                streams.output.push_str(&format!("{path}\n"));
                continue;
            }
            command.extend((!command.iter().any(|word| word.contains('{'))).then(|| "{}".into()));
            self.with_item(&command, "{}", &path, call.world, streams);
        }
    }
}

/// The tests of a `find` that have been read so far.
#[derive(Default)]
struct Search<'a> {
    roots: &'a [String],
    follows: bool,
    /// The tests since the last `-o` leave some files out.
    narrowed: bool,
    negated: bool,
    reaches_git: bool,
    /// `-maxdepth 1`
    shallow: bool,
    names: Vec<String>,
}

impl Search<'_> {
    fn read(&mut self, word: &str, value: &str) {
        const MOST_NAMES: usize = 16;
        let negated = std::mem::replace(&mut self.negated, among(word, "! -not"));
        match word {
            "-o" | "-or" => self.narrowed = false,
            "-prune" if among(value, "-o -or") => (self.names, self.reaches_git) = (Vec::new(), false),
            "-maxdepth" => self.shallow = value == "1",
            "-type" if value == "l" => self.narrowed = true,
            _ if negated => {}
            _ if among(word, NAME_TESTS) && !value.trim_matches(['*', '.', '/', STAR]).is_empty() => {
                self.narrowed = true;
                self.reaches_git = word.ends_with("path") && value.contains(".git/");
                if word.ends_with("name") && self.names.len() < MOST_NAMES {
                    self.names.push(text::wild(value));
                }
            }
            _ if among(word, BLIND_TESTS) && !self.narrowed => {
                (self.narrowed, self.reaches_git) = (true, true)
            }
            _ => self.narrowed |= among(word, OTHER_TESTS),
        }
    }

    /// The paths that may be picked. A name is tried right under each root too, where `.git` is.
    fn found(&self) -> Vec<String> {
        let here = [".".to_owned()];
        let mut found = Vec::new();
        for root in if self.roots.is_empty() { &here } else { self.roots } {
            if self.shallow && self.narrowed && !self.names.is_empty() {
                found.extend(self.names.iter().map(|name| format!("{root}/{name}")));
                continue;
            }
            found.push(format!("{root}/{}", if self.narrowed { SOME } else { STAR }));
            let exact = self.names.iter().filter(|name| text::is_known(name) || name.starts_with('.'));
            found.extend(exact.map(|name| format!("{root}/{name}")));
            let is_picked =
                |file: &&str| self.names.iter().any(|name| glob::matches(name, text::file_name(file)));
            found.extend(KEY_FILES.split(' ').filter(is_picked).map(|file| format!("{root}/{file}")));
            found.extend(self.reaches_git.then(|| format!("{root}/.git/{SOME}")));
            if self.follows {
                found.push(format!("{root}/{STAR}/{SOME}"));
            }
        }
        found
    }
}
