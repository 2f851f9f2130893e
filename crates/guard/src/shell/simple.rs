//! One simple command: its assignments, its redirections, and the function or program that it names.

use std::rc::Rc;

use super::world::{Streams, World};
use crate::disk::Made;
use crate::judge::Judge;
use crate::paths::Access;
use crate::programs::quoted;
use crate::syntax::{self, Node, Part, Redirect, Word};
use crate::text::{self, NAME, UNKNOWN, among};

/// Lists the local variables of the running function. No real variable can have this name.
pub(super) const LOCALS: &str = "(locals)";
const DECLARERS: &str = "export local declare typeset readonly";

impl Judge<'_> {
    pub(super) fn simple(
        &mut self,
        words: &[Word],
        redirects: &[Redirect],
        mut world: World,
        streams: &mut Streams,
    ) -> Vec<World> {
        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| assigned(word).is_some()).count());
        let declares =
            words.first().and_then(|word| syntax::literal(word)).is_some_and(|name| among(&name, DECLARERS));
        let mut args = Vec::new();
        for word in words {
            match assigned(word) {
                Some(name) if declares => {
                    self.assign(word, &mut world, streams);
                    args.push(name.to_owned());
                }
                _ => args.extend(self.fields(word, &mut world, streams)),
            }
        }
        self.redirected(redirects, world, streams, |judge, before, streams| {
            judge.note_step(assignments.is_empty());
            let mut world = before.clone();
            assignments.iter().for_each(|word| judge.assign(word, &mut world, streams));
            if args.is_empty() {
                let substitutes =
                    assignments.iter().flatten().any(|part| matches!(part, Part::Output { .. }));
                return vec![world.with_status((!substitutes).then_some(true))];
            }
            // With no arguments and no input, `"$BIN"` is like any program that the guard does not know.
            if streams.input.is_none() && is_quoted_variable(words) && args == [UNKNOWN.to_string()] {
                judge.consult_command(&args);
                judge.note_step(false);
                streams.output.push(UNKNOWN);
                return vec![before.with_status(None)];
            }
            assignments.iter().filter_map(|word| assigned(word)).for_each(|name| world.export(name));
            let mut worlds = judge.named(&args, world, streams);
            for name in assignments.iter().filter_map(|word| assigned(word)) {
                worlds.iter_mut().for_each(|world| world.restore(name, &before));
            }
            worlds
        })
    }

    fn assign(&mut self, word: &Word, world: &mut World, streams: &Streams) {
        let Some(name) = assigned(word) else { return };
        self.spend(world.names().len() / 16);
        let whole = self.value(word, world, streams);
        let (target, value) = whole.split_once('=').unwrap_or_default();
        let mut values =
            if target == name { Vec::new() } else { world.list(name).map_or(Vec::new(), Vec::from) };
        self.spend_on_all(&values);
        match (word.last(), values.first_mut()) {
            (Some(Part::Array(items)), _) => {
                values.extend(items.iter().flat_map(|item| self.fields(item, world, streams)))
            }
            (_, Some(first)) if !target.contains('[') => first.push_str(value),
            _ => values.push(value.to_owned()),
        }
        world.set_list(name, values);
    }

    pub(super) fn redirected(
        &mut self,
        redirects: &[Redirect],
        mut world: World,
        streams: &mut Streams,
        run: impl FnOnce(&mut Self, World, &mut Streams) -> Vec<World>,
    ) -> Vec<World> {
        let mut inner = Streams::reading(streams.input.clone());
        let (mut files, mut processes) = (Vec::new(), Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::HereString(word) => {
                    inner.input = Some((self.value(word, &mut world, streams) + "\n").into())
                }
                Redirect::HereDocument(body) => {
                    inner.input =
                        Some(self.value(body.get().map_or(&[], Vec::as_slice), &mut world, streams).into());
                }
                Redirect::Read(word) => {
                    for path in self.fields(word, &mut world, streams) {
                        self.touch(&world, Access::Read, &path);
                        inner.input = Some(self.content(&world, &path).into());
                    }
                }
                Redirect::Write { target, append, stdout } => {
                    if let [Part::Process { script, .. }] = target.as_slice() {
                        processes.push(script);
                        continue;
                    }
                    for path in self.fields(target, &mut world, streams) {
                        self.touch(&world, if *append { Access::Append } else { Access::Write }, &path);
                        files.extend(stdout.then_some((path, *append)));
                    }
                }
            }
        }
        let worlds = run(self, world.clone(), &mut inner);
        self.spend_on(&inner.output);
        for script in processes {
            self.run(script, world.clone(), &mut Streams::reading(Some(inner.output.as_str().into())));
        }
        if files.iter().all(|(path, _)| path == "/dev/stdout") {
            streams.output.push_str(&inner.output);
        }
        for (path, append) in files {
            self.remember(&world, &path, &inner.output, append);
        }
        worlds
    }

    /// Notes what a file will hold, in case the command goes on to run it.
    pub fn remember(&mut self, world: &World, path: &str, content: &str, append: bool) {
        if let Some(path) =
            self.locate(world, path).filter(|path| path != "/dev/null" && self.spend_on(content))
        {
            let before = append.then(|| self.disk.written(&path)).flatten().unwrap_or_default();
            self.disk.record(path, Made::File(before + content));
        }
    }

    /// Aliases, functions and built-in commands come before programs, and can change the shell itself.
    pub(super) fn named(&mut self, args: &[String], world: World, streams: &mut Streams) -> Vec<World> {
        let name = &args[0];
        let running = self.calls.contains(name);
        if let Some(alias) = self.aliases.get(name).filter(|_| !running) {
            let source = format!("{alias} {}", quoted(&args[1..]));
            self.calls.push(name.clone());
            self.script(&source, world.clone(), streams);
            self.calls.pop();
        }
        self.freed = self.consult_command(args);
        self.note_step(self.freed || name == "cd");
        match self.functions.get(name).cloned() {
            Some(body) if !running => {
                // The definition may lie in a branch that is not taken.
                self.program(args, &world, &mut Streams::reading(streams.input.clone()));
                self.call(name, &body, args[1..].to_vec(), world, streams)
            }
            _ => self.builtin(args, &world, streams).unwrap_or_else(|| {
                self.program(args, &world, streams);
                vec![world.with_status(None)]
            }),
        }
    }

    pub(super) fn define(&mut self, name: &str, body: &Rc<Node>, world: &World) {
        if forks_itself(name, body, false) {
            self.hold("it is a fork bomb");
        }
        self.functions.insert(name.to_owned(), body.clone());
        // It may be called from where the guard cannot see. Its arguments are judged at each call in sight.
        if !self.is_in_script_file() {
            let harmless = format!("{}/{NAME}", self.folders.temporary.first().unwrap_or(&world.folder));
            self.without_doubts(|judge| {
                judge.call(name, body, vec![harmless; 9], world.clone(), &mut Streams::default())
            });
        }
    }

    fn call(
        &mut self,
        name: &str,
        body: &Node,
        args: Vec<String>,
        caller: World,
        streams: &mut Streams,
    ) -> Vec<World> {
        let mut world = caller.clone();
        world.set_list("@", args);
        world.set_list(LOCALS, Vec::new());
        self.calls.push(name.to_owned());
        let mut worlds = self.block(|judge| judge.run(body, world, streams));
        self.calls.pop();
        for world in &mut worlds {
            let locals = world.list(LOCALS).unwrap_or_default().to_vec();
            locals
                .iter()
                .map(String::as_str)
                .chain(["@", LOCALS])
                .for_each(|name| world.restore(name, &caller));
        }
        worlds
    }

    /// What reading a file would give.
    pub fn content(&mut self, world: &World, path: &str) -> String {
        if path.starts_with("/dev/tcp/") {
            return text::FETCHED.into();
        }
        match self.locate(world, path) {
            Some(path) if path == "/dev/null" => String::new(),
            Some(path) => {
                let is_script = [".sh", ".bash", ".sql"].iter().any(|ending| path.ends_with(ending));
                let written = self.disk.written(&path);
                written.or_else(|| is_script.then(|| self.disk.small_file(&path))?).unwrap_or(UNKNOWN.into())
            }
            None => UNKNOWN.into(),
        }
    }
}

/// The variable that a word such as `name=…`, `name+=…` or `name[0]=…` sets.
pub(super) fn assigned(word: &[Part]) -> Option<&str> {
    let Some(Part::Bare(start)) = word.first() else { return None };
    let (name, rest) = start.split_at(start.find(|c| !text::is_identifier_char(c))?);
    let indexed = || word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains("]=")));
    let assigns = rest.starts_with('=') || rest.starts_with("+=") || (rest.starts_with('[') && indexed());
    (assigns && text::is_identifier(name)).then_some(name)
}

/// One word that the shell cannot split into a program and its arguments, as it would `"$@"`.
fn is_quoted_variable(words: &[Word]) -> bool {
    let [word] = words else { return false };
    word.iter().all(|part| match part {
        Part::Parameter(value) => value.quoted && value.index.is_none() && text::is_identifier(&value.name),
        Part::Quoted(text) => text.is_empty(),
        _ => false,
    })
}

/// Whether a function starts copies of itself, with no condition to stop it.
fn forks_itself(name: &str, node: &Node, forked: bool) -> bool {
    match node {
        Node::Simple(words, _) => {
            forked && words.first().and_then(|word| syntax::literal(word)).as_deref() == Some(name)
        }
        Node::Sequence(nodes) => nodes.iter().any(|node| forks_itself(name, node, forked)),
        Node::Pipeline(nodes) => nodes.iter().any(|node| forks_itself(name, node, true)),
        Node::Subshell(inner) => forks_itself(name, inner, true),
        Node::Redirected(inner, _) | Node::While(_, inner) | Node::Chain(inner, _) => {
            forks_itself(name, inner, forked)
        }
        _ => false,
    }
}
