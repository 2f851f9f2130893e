//! What a program prints, as far as that matters to the commands that use it.

use super::{Call, processes};
use crate::judge::Judge;
use crate::syntax::unescape;
use crate::text::{self, FETCHED, LISTING, NAME, SOME, STAR, UNKNOWN, among};

const DOWNLOADERS: &str = "curl wget http https xh fetch aria2c lynx nc ncat netcat socat";
/// They print some of their input's lines, unchanged.
const FILTERS: &str = "sort uniq head tail tac tee shuf";
/// They print one word that is no path.
const NAMERS: &str = "date whoami id hostname uname nproc uuidgen seq arch wc";
/// They print shell code that only sets variables and defines helpers.
const SHELL_SETUP: &str = "ssh-agent dircolors pyenv rbenv nodenv goenv jenv direnv fnm mise rtx brew conda mamba \
    micromamba opam starship zoxide minikube docker-machine luarocks poetry pixi keychain";

impl Judge<'_> {
    pub(super) fn output(&mut self, call: Call, input: Option<&str>) -> String {
        let printed = match call.name {
            "echo" => return echo(call.args),
            "printf" => return printf(call.args),
            "true" | "false" | ":" | "test" | "[" | "mkdir" | "rm" | "sleep" => return String::new(),
            "cat" => return self.cat(call, input),
            _ => self.line(call, input),
        };
        let inherited =
            [FETCHED, LISTING].into_iter().find(|mark| input.is_some_and(|input| input.contains(*mark)));
        printed.unwrap_or_else(|| inherited.unwrap_or(UNKNOWN).into()) + "\n"
    }

    fn cat(&mut self, call: Call, input: Option<&str>) -> String {
        let mut files = call.options("").operands;
        files.extend(files.is_empty().then_some("-"));
        let mut printed = String::new();
        for file in files {
            let content = match input {
                Some(input) if file == "-" => input.to_owned(),
                _ => self.content(call.world, file),
            };
            if !self.spend_on(&content) {
                break;
            }
            printed.push_str(&content);
        }
        printed
    }

    /// The output without its last newline.
    fn line(&mut self, call: Call, input: Option<&str>) -> Option<String> {
        let options = call.options("");
        let first = options.operand(0);
        Some(match call.name {
            "pwd" => call.world.folder.clone(),
            "mktemp" => self.mktemp(call),
            "dirname" if !first.contains(text::is_opaque) => {
                text::parent(first).replace(STAR, &NAME.to_string())
            }
            "basename" if text::is_known(first) => {
                text::file_name(first).trim_end_matches(options.operand(1)).into()
            }
            "basename" => NAME.into(),
            "realpath" | "readlink" => self.locate(call.world, first)?,
            "which" | "command" => format!("/usr/bin/{first}"),
            "ls" => listing(call, first),
            "git" => self.git_output(call)?,
            "grep" | "egrep" | "rg" => return search(call, input),
            "ps" if !options.has("-p --pid --ppid") => LISTING.into(),
            "pgrep" | "pidof" => processes::broad_choice(call).map_or(NAME, |_| LISTING).into(),
            "lsof" if !call.args.iter().any(|arg| arg.contains([':', '/'])) => LISTING.into(),
            "docker" | "podman" if among(first, "ps images container") && !options.has("-f --filter") => {
                LISTING.into()
            }
            "redis-cli" => LISTING.into(),
            "tr" if among(first, r"\n \0") => input?.trim_end().into(),
            _ if call.is(DOWNLOADERS) => FETCHED.into(),
            _ if call.is(FILTERS) => {
                input?.trim_end().replace(STAR, &if call.is("head tail") { SOME } else { STAR }.to_string())
            }
            _ if call.is(NAMERS) => NAME.into(),
            _ if call.is(SHELL_SETUP) && is_setup(call) || among(first, "completion completions") => {
                "true".into()
            }
            _ => return None,
        })
    }

    fn mktemp(&mut self, call: Call) -> String {
        let options = call.options("-p --suffix");
        let temporary = call.world.get("TMPDIR").unwrap_or("/tmp");
        let folder = match (options.value("-p --tmpdir"), options.operand(0)) {
            (Some(folder), _) => folder,
            (None, template) if template.is_empty() || options.has("-t --tmpdir") => temporary,
            (None, template) => text::parent(template),
        };
        let path = self.disk.new_name(&format!("{folder}/tmp."));
        if options.has("-d --directory") {
            self.make_folder(call, &path);
        } else {
            self.remember(call.world, &path, "", false);
        }
        path
    }

    fn git_output(&mut self, call: Call) -> Option<String> {
        let options = call.options("-c -C");
        let root = || self.folders.checkout(&call.world.folder).map(String::from);
        match options.operand(0) {
            "diff" if !options.has("--name-only") && !options.operand(1).contains("..") => {
                Some(super::git::UNCOMMITTED_DIFF.into())
            }
            _ if options.has("-C") => None,
            "rev-parse" if options.has("--show-toplevel") => root(),
            "rev-parse" if options.has("--git-dir --git-common-dir --absolute-git-dir") => {
                Some(root()? + "/.git")
            }
            "rev-parse" if !options.has("--show-cdup --show-prefix --git-path") => Some(NAME.into()),
            "describe" => Some(NAME.into()),
            // With no pattern these are all the tracked files, or all the untracked ones.
            "ls-files" if options.operands.len() == 1 && !options.has("-d -m --deleted --modified") => {
                Some(STAR.into())
            }
            "ls-files" => Some(SOME.into()),
            "diff" | "grep" if options.has("--name-only -l") => Some(SOME.into()),
            _ => None,
        }
    }
}

fn is_setup(call: Call) -> bool {
    let verbs =
        "init env hook shellenv activate export shell shell.bash shell-hook docker-env virtualenv-init path";
    call.is("ssh-agent dircolors keychain") || call.args.iter().any(|arg| among(arg, verbs))
}

fn listing(call: Call, first: &str) -> String {
    let operands = call.options("").operands;
    match first {
        "" => STAR.into(),
        _ if first.contains(text::is_wild) || call.options("").has("-d") => operands.join("\n"),
        "." | "./" => STAR.into(),
        _ => NAME.into(),
    }
}

fn search(call: Call, input: Option<&str>) -> Option<String> {
    let options = call.options("-e -g -t -A -B -C -m --glob --type --include --exclude --exclude-dir");
    let (pattern, roots) = match options.value("-e") {
        Some(pattern) => (pattern, options.operands_from(0)),
        None => (options.operand(0), options.operands_from(usize::from(!options.has("--files")))),
    };
    if options.has("-l -L --files --files-with-matches") {
        let roots = if roots.is_empty() { &["."] } else { roots };
        return Some(roots.iter().map(|root| format!("{root}/{SOME}")).collect::<Vec<_>>().join("\n"));
    }
    match input.filter(|_| roots.is_empty() && !options.has("-o -c"))?.trim_end() {
        input if options.has("-v") => Some(input.into()),
        input if input.contains(LISTING) && !processes::is_broad(pattern) => Some(NAME.into()),
        input => Some(input.replace(STAR, &SOME.to_string())),
    }
}

fn echo(args: &[String]) -> String {
    let flags = args.iter().take_while(|arg| among(arg, "-n -e -E -ne -en")).count();
    let line = args[flags..].join(" ");
    let has = |letter| args[..flags].iter().any(|flag| flag.contains(letter));
    (if has('e') { unescape(&line) } else { line }) + if has('n') { "" } else { "\n" }
}

fn printf(args: &[String]) -> String {
    let args = &args[usize::from(args.first().is_some_and(|arg| arg == "--"))..];
    let Some((format, values)) = args.split_first() else { return String::new() };
    if format.len().saturating_mul(values.len()) > crate::limits::LENGTH {
        return UNKNOWN.into();
    }
    let (format, mut values) = (unescape(format), values.iter());
    let mut printed = String::new();
    loop {
        let (mut chars, before) = (format.chars(), values.len());
        while let Some(c) = chars.next() {
            match if c == '%' { chars.find(|c| c.is_alphabetic() || *c == '%') } else { None } {
                Some('%') | None => printed.push(c),
                Some('b') => printed.push_str(&unescape(values.next().map_or("", |value| value))),
                Some(_) => printed.push_str(values.next().map_or("", |value| value)),
            }
        }
        if values.len() == 0 || values.len() == before {
            return printed;
        }
    }
}
