//! Programs that delete, change or make the files that they are given.

use super::{Call, Options};
use crate::disk::Made;
use crate::judge::Judge;
use crate::paths::Access::{self, Append, Create, Delete, Mode, ModeAll, Write};
use crate::shell::Streams;
use crate::text::{self, among};

/// Names, the options that take a value, and what is done to every operand.
const ON_OPERANDS: &[(&str, &str, Access)] = &[
    ("rm unlink rmdir rimraf del-cli trash trash-put srm wipe", "", Delete),
    ("shred", "-n -s --iterations --size", Delete),
    ("truncate fallocate", "-s -r -l -o --size --reference --length", Write),
    ("sponge dos2unix unix2dos ed ex vi vim nvim nano sudoedit", "-c --cmd -u", Append),
    ("touch", "-d -r -t --date --reference", Create),
    ("mkdir mkfifo", "-m --mode", Create),
];

/// Programs, and their options that name a file to write.
const OUTPUT_OPTIONS: &[(&str, &str)] = &[
    ("sort gcc g++ cc clang rustc go pandoc gpg pg_dump base64 iconv patch shuf", "-o --output"),
    ("openssl", "-out -keyout"),
    ("ssh-keygen", "-f"),
];

impl Judge<'_> {
    pub(super) fn files(&mut self, call: Call, streams: &Streams) {
        if let Some((_, valued, access)) = ON_OPERANDS.iter().find(|(names, ..)| call.is(names)) {
            let options = call.options(valued);
            self.touch_all(call, *access, &options.operands);
            if call.name == "mkdir" {
                options.operands.iter().for_each(|path| self.make_folder(call, path));
            }
        }
        if let Some((_, names)) = OUTPUT_OPTIONS.iter().find(|(programs, _)| call.is(programs)) {
            let options = call.options(names);
            if call.name != "ssh-keygen" || !options.has("-l -y -F -R") {
                self.touch_all(call, Append, &options.values(names));
            }
        }
        match call.name {
            "tee" => {
                let options = call.options("");
                let appends = options.has("-a --append");
                self.touch_all(call, if appends { Append } else { Write }, &options.operands);
                for path in options.operands {
                    self.remember(call.world, path, streams.input.as_deref().unwrap_or_default(), appends);
                }
            }
            // Emptying every file is as bad as deleting them.
            "truncate" => {
                let mut patterns = call.options("-s -r").operands;
                patterns.retain(|path| path.ends_with(text::STAR));
                self.touch_all(call, Delete, &patterns);
            }
            "gio" if call.args.first().is_some_and(|verb| among(verb, "trash remove")) => {
                self.touch_all(call, Delete, call.options("").operands_from(1))
            }
            "dd" => {
                let targets: Vec<_> = call.args.iter().filter_map(|arg| arg.strip_prefix("of=")).collect();
                self.touch_all(call, Write, &targets);
            }
            "chmod" | "chown" | "chgrp" | "chattr" | "setfacl" => self.permissions(call),
            "sed" | "perl" | "ruby" | "yq" | "awk" | "gawk" => self.edit_in_place(call),
            "sd" => self.touch_all(call, Write, call.options("-f -n").operands_from(2)),
            "gzip" | "bzip2" | "xz" | "gunzip" => {
                let options = call.options("-S");
                if !options.has("-c -k -l -t --stdout --keep --list --test") {
                    self.touch_all(
                        call,
                        if options.has("-r") { Access::Move } else { Append },
                        &options.operands,
                    );
                }
            }
            "crontab" if !call.options("-u").has("-l") => self.hold("it changes the crontab"),
            _ => {}
        }
    }

    pub(super) fn touch_all(&mut self, call: Call, access: Access, paths: &[&str]) {
        paths.iter().for_each(|path| self.touch(call.world, access, path));
    }

    pub(super) fn make_folder(&mut self, call: Call, path: &str) {
        let mut path = self.locate(call.world, path).unwrap_or_default();
        while path.len() > 1 && !self.disk.is_still_folder(&path) {
            let parent = text::parent(&path).to_owned();
            self.disk.record(std::mem::replace(&mut path, parent), Made::Folder);
        }
    }

    fn permissions(&mut self, call: Call) {
        let options = call.options("--reference -m");
        // A mode such as `-x` looks like an option, and then no operand is the mode.
        let mode_is_option = options.has("-x -w -r -i -m --reference");
        let mode = if mode_is_option { "" } else { options.operand(0) };
        let tightens = among(mode.trim_start_matches('0'), "600 400 700 644 755 +x u+x a+x go-rwx");
        let access = match options.has("-R --recursive") {
            true => ModeAll,
            false if tightens => Mode,
            false => Append,
        };
        self.touch_all(call, access, options.operands_from(usize::from(!mode_is_option)));
    }

    fn edit_in_place(&mut self, call: Call) {
        // macOS wants `sed -i ''`.
        let args: Vec<_> = call.args.iter().filter(|arg| !arg.is_empty()).cloned().collect();
        let options = match call.name {
            "sed" => Options::parse(&args, "-e -f --expression --file"),
            "awk" | "gawk" => Options::parse(&args, "-f -v -F -i"),
            _ => Options::parse(&args, "-e -E -M -I -m -r"),
        };
        if call.name == "sed" {
            let mut scripts = options.values("-e --expression");
            scripts.extend(scripts.is_empty().then(|| options.operand(0)));
            let files: Vec<_> =
                scripts.iter().flat_map(|script| script.lines()).filter_map(sed_output).collect();
            self.touch_all(call, Write, &files);
        }
        if options.has("-i --in-place --inplace") {
            let has_script = options.value("-e -E -f --expression --file").is_some();
            let script_operands = usize::from(!has_script) + usize::from(among(options.operand(0), "e eval"));
            self.touch_all(call, Write, options.operands_from(script_operands));
        }
    }
}

/// The file of a `w` command or flag, which takes the rest of its line.
fn sed_output(line: &str) -> Option<&str> {
    let (before, file) = line.rsplit_once("w ")?;
    let before = before.trim_end_matches([' ', 'g', 'p', 'I']);
    let is_command =
        before.is_empty() || before.ends_with(|c: char| c.is_ascii_digit() || "/|#;{$!".contains(c));
    // Text that ends in a delimiter is a replacement.
    Some(file.trim()).filter(|file| is_command && text::is_known(file) && !file.ends_with(['/', '|', '#']))
}
