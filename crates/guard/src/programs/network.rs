//! Downloads, requests and commands for other hosts.

use super::{Call, Options};
use crate::judge::Judge;
use crate::paths::Access;
use crate::shell::{Machine, Streams, World};
use crate::text::{self, FETCHED};

const CURL_VALUED: &str =
    "-o -X -H -d -F -u -A -e -b -c -T -w -m -x -K -D --output --output-dir --request --header --data";
const SSH_VALUED: &str = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";

impl Judge<'_> {
    pub(super) fn network(&mut self, call: Call, streams: &mut Streams) {
        match call.name {
            "curl" => {
                let options = call.options(CURL_VALUED);
                let mut files = options.values("-o --output");
                if options.has("-O --remote-name") {
                    files.extend(options.operands.iter().map(|url| saved_name(url)));
                }
                self.download(call, options.value("--output-dir"), &files);
                if options.value("-X --request").is_some_and(|method| method.eq_ignore_ascii_case("delete")) {
                    self.delete_request(&options.operands);
                }
            }
            "wget" => {
                let options = call.options("-O -P -o --output-document --directory-prefix --header");
                let named = options.value("-O --output-document");
                let files = named.map_or_else(
                    || options.operands.iter().map(|url| saved_name(url)).collect(),
                    |file| vec![file],
                );
                self.download(call, options.value("-P --directory-prefix"), &files);
            }
            "http" | "https" | "xh" => {
                if let ["DELETE", urls @ ..] = &call.options("-a").operands[..] {
                    self.delete_request(urls);
                }
            }
            "ssh" | "autossh" => self.ssh(call, streams),
            "adb" => {
                if let [verb, command @ ..] = Options::leading(call.args, "-s -t -H -P").1
                    && verb == "shell"
                {
                    // A device keeps its temporary files here.
                    let source = command.join(" ").replace("/data/local/tmp/", "/tmp/");
                    self.shell_text(&source, World::elsewhere(Machine::Remote, "/"), streams);
                }
            }
            "ansible" => {
                let options = call.options("-m -a -i --module-name --args");
                if options
                    .value("-m --module-name")
                    .is_none_or(|name| ["shell", "command", "raw"].iter().any(|end| name.ends_with(end)))
                {
                    let source = options.value("-a --args").unwrap_or_default();
                    self.shell_text(source, World::elsewhere(Machine::Remote, "/"), streams);
                }
            }
            "sshpass" => self.program(Options::leading(call.args, "-p -f").1, call.world, streams),
            _ => {}
        }
    }

    fn download(&mut self, call: Call, folder: Option<&str>, files: &[&str]) {
        let world = call.world.in_folder(folder.unwrap_or("."));
        for file in files.iter().filter(|file| **file != "-") {
            self.touch(&world, Access::Append, file);
            self.remember(&world, file, &FETCHED.to_string(), false);
        }
    }

    /// Trying out a server on this machine is everyday work.
    fn delete_request(&mut self, operands: &[&str]) {
        let is_local = |host: &str| {
            text::among(host, "localhost 127.0.0.1 0.0.0.0 [")
                || host.starts_with(text::is_mark)
                || host.ends_with(".localhost")
                || host.ends_with(".test")
        };
        let mut hosts = operands.iter().filter_map(|url| url.split_once("://")?.1.split(['/', ':']).next());
        if let Some(host) = hosts.find(|host| !is_local(&text::tame(host))) {
            self.hold(format!("it sends a DELETE request to {}", text::shown(host)));
        }
    }

    fn ssh(&mut self, call: Call, streams: &mut Streams) {
        let (before, [host, rest @ ..]) = Options::leading(call.args, SSH_VALUED) else { return };
        let (after, command) = Options::leading(rest, SSH_VALUED);
        let world = World::elsewhere(Machine::Remote, &format!("/home/{}", text::NAME));
        let opens_no_shell =
            host.starts_with("git@") || [before, after].iter().any(|options| options.has("-N -G -O -W"));
        if !command.is_empty() {
            self.shell_text(&command.join(" "), world, streams);
        } else if !opens_no_shell {
            self.shell_input(world, streams);
        }
    }
}

fn saved_name(url: &str) -> &str {
    text::file_name(url.split(['?', text::ANY]).next().unwrap_or_default())
}
