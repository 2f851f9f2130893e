//! Finds the code that an interpreter is given on its command line or input. Script files are not read.

use super::shells::RUNS_DOWNLOAD;
use super::{Call, Options};
use crate::judge::Judge;
use crate::shell::Streams;
use crate::text::{FETCHED, among};

/// Names, the options that carry code, and the other options that take a value.
const INTERPRETERS: &[(&str, &str, &str)] = &[
    ("python pypy py", "-c", "-W -X"),
    ("node nodejs bun tsx ts-node", "-e -p --eval --print -pe", "-r --require --import --loader"),
    ("perl", "-e -E", "-I -M"),
    ("ruby", "-e", "-I -r"),
    ("php", "-r", "-d"),
    ("lua rscript julia osascript", "-e", ""),
];

impl Judge<'_> {
    pub(super) fn interpreter(&mut self, call: Call, streams: &Streams) {
        let input = streams.input.as_deref().unwrap_or_default();
        match (call.name, call.args) {
            ("awk" | "gawk" | "mawk", _) => self.inline_code(call, call.options("-F -v").operand(0), input),
            ("deno", [verb, .., code]) if verb == "eval" => self.inline_code(call, code, input),
            ("deno", [verb, rest @ ..])
                if verb == "run" && Options::parse(rest, "").operand(0).starts_with("http") =>
            {
                self.hold(RUNS_DOWNLOAD)
            }
            ("deno", [.., last]) if last == "-" => self.inline_code(call, input, ""),
            _ => {}
        }
        let Some((_, carriers, valued)) = INTERPRETERS.iter().find(|(names, ..)| call.is(names)) else {
            return;
        };
        if call.is("python pypy py")
            && let Some(at) =
                call.args.iter().take_while(|arg| arg.starts_with('-')).position(|arg| arg == "-m")
        {
            return self.program(
                &call.args[at + 1..],
                call.world,
                &mut Streams::reading(streams.input.clone()),
            );
        }
        let (options, rest) = Options::leading(call.args, &format!("{carriers} {valued}"));
        let code = options.values(carriers).join("\n");
        match rest.first() {
            _ if !code.is_empty() => self.inline_code(call, &code, input),
            // What follows `php --` is for the code on its input.
            Some(script)
                if !(among(script, "- /dev/stdin") || call.name == "php" && options.separator.is_some()) =>
            {
                if self.content(call.world, script).contains(FETCHED) {
                    self.hold(RUNS_DOWNLOAD);
                }
                // Such as `manage.py flush`.
                self.catalog(Call { name: &super::program_name(script), args: &rest[1..], ..call });
            }
            _ => self.inline_code(call, input, ""),
        }
    }
}
