//! Programs that run another program.

use super::{Call, Options, quoted};
use crate::judge::Judge;
use crate::shell::{Streams, World};
use crate::text::{self, UNKNOWN, among};

/// Names, the subcommand that wraps, the options that take a value, and how many operands precede the command.
const WRAPPERS: &[(&str, &str, &str, usize)] = &[
    ("sudo doas pkexec run0", "", "-u -g -h -p -C -D -R -r -t -T -U --user --group --chdir --prompt", 0),
    ("env", "", "-u -C -S -P --unset --chdir --split-string", 0),
    ("command builtin nohup setsid busybox toybox unbuffer chronic noglob nocorrect fakeroot", "", "", 0),
    ("caffeinate", "", "-t -w", 0),
    ("cross-env dotenv torsocks proxychains proxychains4 eatmydata valgrind systemd-inhibit", "", "-e -f", 0),
    ("exec", "", "-a", 0),
    ("time", "", "-f -o --format --output", 0),
    ("nice ionice", "", "-n -c -p --adjustment --class", 0),
    ("stdbuf", "", "-i -o -e", 0),
    ("strace ltrace", "", "-e -o -p -s -u -E -P", 0),
    ("xvfb-run", "", "-n -s -e -f", 0),
    ("systemd-run", "", "-u -p -E --unit --property", 0),
    ("unshare nsenter setpriv prlimit", "", "-t --target", 0),
    ("timeout", "", "-k -s --kill-after --signal", 1),
    ("taskset chrt chroot gosu su-exec", "", "", 1),
    ("script", "", "-t -T -F", 1),
    ("flock", "", "-w -E --timeout", 1),
    ("npx bunx pnpx uvx corepack", "", "-p -c --package --call --from --with --python", 0),
    (
        "npm pnpm yarn bun",
        "exec dlx x",
        "-p -c -w -C -F --package --call --workspace --filter --dir --prefix",
        0,
    ),
    ("uv", "run", "-p -w --python --with --project --directory --package --extra --group --env-file", 0),
    ("poetry pipenv pdm hatch rye pipx pixi devbox", "run", "-C -e --spec", 0),
    ("conda mamba micromamba", "run", "-n -p --name --prefix --cwd", 0),
    ("bundle rbenv pyenv asdf opam cabal stack", "exec", "", 0),
    ("rustup", "run", "", 1),
    ("direnv aws-vault", "exec", "", 1),
];

/// Programs whose command follows a marker.
const MARKED: &[(&str, &str)] =
    &[("mise op doppler infisical dotenvx chamber fnm lerna", "--"), ("nix", "-c --command")];

/// Programs that hand the value of an option to a shell.
const SHELL_OPTIONS: &[(&str, &str)] = &[
    ("su runuser script flock sg npx", "-c --command --call"),
    ("nix-shell", "--run --command"),
    ("nodemon", "-x --exec"),
];

/// Tools that a package manager runs by their bare name, as in `yarn prisma`.
const PACKAGE_TOOLS: &str = "prisma rimraf lerna changeset vercel wrangler supabase cdk sequelize typeorm knex vsce \
    drizzle-kit prettier eslint biome vite tsc";

impl Judge<'_> {
    /// False if the program wraps nothing.
    pub(super) fn wrapper(&mut self, call: Call, streams: &mut Streams) -> bool {
        if let Some((_, names)) = SHELL_OPTIONS.iter().find(|(programs, _)| call.is(programs)) {
            // For these two, a later `-c` belongs to the wrapped program.
            let own = if call.is("npx flock") { &call.args[..call.args.len().min(4)] } else { call.args };
            let options = Options::parse(own, names);
            let before = usize::from(call.name == "flock");
            let is_own = !call.is("npx flock") || options.operands.len() <= before;
            if let Some(source) = options.value(names).filter(|_| is_own) {
                self.shell_text(source, call.world.clone(), streams);
                return true;
            }
        }
        if let Some((_, marker)) = MARKED.iter().find(|(programs, _)| call.is(programs))
            && let Some(at) = call.args.iter().position(|arg| among(arg, marker))
        {
            self.program(&call.args[at + 1..], call.world, streams);
            return true;
        }
        match call.name {
            "xargs" => self.xargs(call, streams),
            "parallel" => self.parallel(call, streams),
            "watch" | "watchexec" | "entr" => {
                let (options, command) = Options::leading(call.args, "-n -e -w --interval --exts --watch");
                let as_is = options.has("-x") || (call.name == "entr" && !options.has("-s"));
                let source = if as_is { quoted(command) } else { command.join(" ") };
                self.shell_text(&source, call.world.clone(), streams);
            }
            "hyperfine" | "concurrently" => {
                let options = call.options("-p -s -c -w -r -n --prepare --setup --cleanup --names");
                for source in [options.values("-p -s --prepare --setup --cleanup"), options.operands].concat()
                {
                    self.shell_text(source, call.world.clone(), streams);
                }
            }
            "tmux" => self.tmux(call, streams),
            "screen" => self.screen(call, streams),
            "su" | "runuser" => match call.args.iter().position(|arg| arg == "--") {
                Some(at) => self.program(&call.args[at + 1..], call.world, streams),
                None => self.shell_input(call.world.clone(), streams),
            },
            "at" | "batch" if streams.input.is_some() => self.shell_input(call.world.clone(), streams),
            _ => return self.listed_wrapper(call, streams).is_some(),
        }
        true
    }

    fn listed_wrapper(&mut self, call: Call, streams: &mut Streams) -> Option<()> {
        let (_, subcommands, valued, skipped) = WRAPPERS.iter().find(|(names, ..)| call.is(names))?;
        let (mut options, mut rest) = Options::leading(call.args, valued);
        if !subcommands.is_empty() {
            let (subcommand, after) = rest.split_first()?;
            if among(subcommand, subcommands) {
                (options, rest) = Options::leading(after, valued);
            } else if !among(subcommand, PACKAGE_TOOLS) {
                return None;
            }
        }
        if call.name == "command" && options.has("-v -V") {
            return None;
        }
        let mut world = call.world.clone();
        if let Some(folder) = options.value("-D --chdir --directory --cwd --dir").or(options.value("-C")) {
            world = world.in_folder(folder);
        }
        rest = rest.get(*skipped..)?;
        while let [first, after @ ..] = rest {
            match first.split_once('=') {
                Some((name, value)) if text::is_identifier(name) => {
                    world.set(name, value.to_owned());
                    world.export(name);
                }
                _ if among(first, "- --") => {}
                _ => break,
            }
            rest = after;
        }
        if let Some(start) =
            options.value("-S --split-string --call").or(options.value("-c").filter(|_| call.is("npm")))
        {
            self.shell_text(&format!("{start} {}", quoted(rest)), world, streams);
        } else if rest.is_empty()
            && (call.is("chroot unshare nsenter") || call.is("sudo doas") && options.has("-i -s"))
        {
            self.shell_input(world, streams);
        } else if call.name == "uv" && call.args.last().is_some_and(|last| last == "-") && rest.is_empty() {
            self.program(&["python".into()], &world, streams);
        } else {
            self.program(rest, &world, streams);
        }
        Some(())
    }

    fn xargs(&mut self, call: Call, streams: &mut Streams) {
        let valued = "-I -J -n -P -L -s -d -E -a --arg-file --delimiter --max-args --max-procs";
        let (options, command) = Options::leading(call.args, valued);
        let input = match options.value("-a --arg-file") {
            Some(file) => self.content(call.world, file),
            None => streams.input.as_deref().map_or(UNKNOWN.into(), String::from),
        };
        let slot = options.value("-I -J --replace").or(options.has("-i --replace").then_some("{}"));
        let by_line = slot.is_some() || options.has("-0 -d --null");
        let items = input.split(|c: char| matches!(c, '\n' | '\0') || !by_line && c.is_whitespace());
        let items: Vec<_> =
            items.map(|item| item.trim().trim_matches(['"', '\''])).filter(|item| !item.is_empty()).collect();
        let echo = ["echo".to_owned()];
        let command = if command.is_empty() { &echo } else { command };
        match slot.filter(|_| !items.is_empty()) {
            Some(slot) => {
                items.iter().for_each(|item| self.with_item(command, slot, item, call.world, streams))
            }
            None => self.without_terminal(&[command, &super::owned(&items)].concat(), call.world, streams),
        }
    }

    fn parallel(&mut self, call: Call, streams: &mut Streams) {
        let (_, rest) = Options::leading(call.args, "-j -n -N -P -S -a --jobs --colsep --halt --joblog");
        let end = rest.iter().position(|arg| arg.starts_with(":::")).unwrap_or(rest.len());
        let items: Vec<String> = match rest.get(end) {
            Some(marker) if marker == ":::" => {
                rest[end..].iter().filter(|arg| *arg != marker).cloned().collect()
            }
            None if streams.input.is_some() => {
                streams.input.iter().flat_map(|input| input.lines()).map(String::from).collect()
            }
            _ => vec![UNKNOWN.into()],
        };
        let template = ["{.}", "{/}", "{/.}", "{1}"]
            .iter()
            .fold(rest[..end].join(" "), |text, slot| text.replace(slot, "{}"));
        let template = if template.contains("{}") { template } else { template + " {}" };
        for item in items.iter().chain(items.is_empty().then_some(&String::new())) {
            self.with_item(&["sh".into(), "-c".into(), template.clone()], "{}", item, call.world, streams);
        }
    }

    /// Runs `command` with `item` in place of each `slot`.
    pub(super) fn with_item(
        &mut self,
        command: &[String],
        slot: &str,
        item: &str,
        world: &World,
        streams: &mut Streams,
    ) {
        let bytes: usize =
            command.iter().map(|word| word.len() + word.matches(slot).count() * item.len()).sum();
        if self.spend(1 + bytes / 64) {
            let words: Vec<_> = command.iter().map(|word| word.replace(slot, item)).collect();
            self.without_terminal(&words, world, streams);
        }
    }

    fn without_terminal(&mut self, words: &[String], world: &World, streams: &mut Streams) {
        let mut inner = Streams::default();
        self.program(words, world, &mut inner);
        streams.output.push_str(&inner.output);
    }
}
