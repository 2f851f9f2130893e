//! Lists, pipelines, branches and loops.
//!
//! Each step takes one world and returns those that may follow it, and none after `exit`.

use super::world::{Streams, World, distinct};
use crate::glob;
use crate::judge::Judge;
use crate::syntax::{self, Node, Word};
use crate::text::{self, UNKNOWN};

impl Judge<'_> {
    /// Judges shell text. An allow rule for the command that holds the text does not reach into it.
    pub fn script(&mut self, source: &str, world: World, streams: &mut Streams) -> Vec<World> {
        // Parsing costs more for each byte than copying does.
        if !self.spend(1 + source.len() / 64) {
            return vec![world];
        }
        match syntax::parse(&text::tame(source), self.depth) {
            Ok(node) => self.run(&node, world, streams),
            Err(cause) => {
                self.give_up(cause);
                vec![world]
            }
        }
    }

    pub(super) fn run(&mut self, node: &Node, world: World, streams: &mut Streams) -> Vec<World> {
        let freed = std::mem::take(&mut self.freed);
        // Changing or comparing worlds takes time for each variable.
        self.spend(world.names().len() / 16);
        let worlds = self.deeper(|judge| judge.step(node, world, streams));
        self.freed = freed;
        distinct(worlds.unwrap_or_default())
    }

    fn step(&mut self, node: &Node, world: World, streams: &mut Streams) -> Vec<World> {
        match node {
            Node::Simple(words, redirects) => self.simple(words, redirects, world, streams),
            Node::Sequence(nodes) => self.sequence(nodes, world, streams),
            Node::Chain(first, rest) => self.chain(first, rest, world, streams),
            Node::Pipeline(stages) => {
                let mut input = streams.input.clone();
                for stage in stages {
                    let mut piped = Streams::reading(input);
                    self.run(stage, world.clone(), &mut piped);
                    input = Some(piped.output.into());
                }
                streams.output.push_str(input.as_deref().unwrap_or_default());
                vec![world.with_status(None)]
            }
            Node::Not(inner) => {
                let mut worlds = self.run(inner, world, streams);
                worlds
                    .iter_mut()
                    .for_each(|world| world.succeeded = world.succeeded.map(|succeeded| !succeeded));
                worlds
            }
            Node::Subshell(inner) => {
                self.child_shell(|judge| judge.run(inner, world.clone(), streams));
                vec![world.with_status(None)]
            }
            Node::Redirected(inner, redirects) => {
                self.redirected(redirects, world, streams, |judge, world, streams| {
                    judge.run(inner, world, streams)
                })
            }
            Node::If(branches, otherwise) => self.branches(branches, otherwise, world, streams),
            Node::While(condition, body) => self.repeat(condition, body, world, streams),
            Node::For(name, words, body) => self.for_each(name, words.as_deref(), body, world, streams),
            Node::Case(subject, arms) => self.case(subject, arms, world, streams),
            Node::Function(name, body) => {
                self.define(name, body, &world);
                vec![world]
            }
        }
    }

    /// Code that seems out of reach is judged too, in `fallback`, in case it is not.
    fn run_all(
        &mut self,
        node: &Node,
        worlds: Vec<World>,
        fallback: &World,
        streams: &mut Streams,
    ) -> Vec<World> {
        if worlds.is_empty() && !self.is_in_script_file() {
            self.run(node, fallback.clone(), &mut Streams::reading(streams.input.clone()));
        }
        let worlds = distinct(worlds.into_iter().map(|world| world.with_status(None)).collect());
        distinct(worlds.into_iter().flat_map(|world| self.run(node, world, streams)).collect())
    }

    /// A function or one round of a loop. The worlds that jump out of it join those that reach its end.
    pub(super) fn block(&mut self, run: impl FnOnce(&mut Self) -> Vec<World>) -> Vec<World> {
        let outer = self.jumps.replace(Vec::new());
        let worlds = run(self);
        let jumped = std::mem::replace(&mut self.jumps, outer).unwrap_or_default();
        distinct([worlds, jumped].concat())
    }

    fn sequence(&mut self, nodes: &[Node], world: World, streams: &mut Streams) -> Vec<World> {
        let (mut worlds, mut ended) = (vec![world.clone()], false);
        for node in nodes {
            let mut after = self.run_all(node, worlds.clone(), &world, streams);
            if matches!(node, Node::Simple(..)) {
                after.retain(|world| !world.stops_on_error || world.succeeded != Some(false));
            }
            // What follows an `exit` is judged as if the `exit` were not there.
            ended |= after.is_empty();
            if !after.is_empty() {
                worlds = after;
            } else if self.is_in_script_file() {
                break;
            }
        }
        if ended { Vec::new() } else { worlds }
    }

    fn chain(
        &mut self,
        first: &Node,
        rest: &[(bool, Node)],
        world: World,
        streams: &mut Streams,
    ) -> Vec<World> {
        let mut worlds = self.run(first, tested(first, world.clone()), streams);
        for (wanted, node) in rest {
            let (going_on, skipping) = split(&worlds, *wanted);
            let fallback = worlds.first().unwrap_or(&world).clone();
            worlds = self.run_all(node, going_on, &fallback, streams);
            worlds = distinct([worlds, skipping].concat());
        }
        worlds
    }

    fn branches(
        &mut self,
        branches: &[(Node, Node)],
        last: &Node,
        world: World,
        streams: &mut Streams,
    ) -> Vec<World> {
        let (mut waiting, mut done) = (vec![world.clone()], Vec::new());
        for (condition, body) in branches {
            waiting = waiting.into_iter().map(|world| tested(condition, world)).collect();
            let (taken, passed) = split(&self.run_all(condition, waiting, &world, streams), true);
            done.extend(self.run_all(body, taken, &world, streams));
            waiting = passed;
        }
        done.extend(self.run_all(last, waiting, &world, streams));
        done
    }

    /// Goes round until nothing new comes of it, so that `cd ..` in a loop is seen to climb.
    fn repeat(&mut self, condition: &Node, body: &Node, world: World, streams: &mut Streams) -> Vec<World> {
        const ROUNDS: usize = 3;
        let (mut seen, mut fresh) = (vec![world.clone().with_status(None)], vec![world.clone()]);
        for _ in 0..ROUNDS {
            let entered = self.run_all(condition, fresh, &world, streams);
            let after = self.block(|judge| judge.run_all(body, entered, &world, streams)).into_iter();
            fresh =
                after.map(|world| world.with_status(None)).filter(|world| !seen.contains(world)).collect();
            if fresh.is_empty() {
                break;
            }
            seen.extend(fresh.iter().cloned());
        }
        seen
    }

    fn for_each(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &Node,
        mut world: World,
        streams: &mut Streams,
    ) -> Vec<World> {
        let values = match words {
            Some(words) => words.iter().flat_map(|word| self.fields(word, &mut world, streams)).collect(),
            None => world.list("@").map_or(vec![UNKNOWN.into()], Vec::from),
        };
        let mut worlds =
            if values.is_empty() { self.run_all(body, Vec::new(), &world, streams) } else { Vec::new() };
        worlds.push(world.clone());
        for value in values {
            worlds.iter_mut().for_each(|world| world.set(name, value.clone()));
            world.set(name, value);
            let after = self.block(|judge| judge.run_all(body, worlds.clone(), &world, streams));
            // A round that always exits still leaves the later values to judge.
            if !after.is_empty() {
                worlds = after;
            }
        }
        worlds
    }

    fn case(
        &mut self,
        subject: &Word,
        arms: &[(Vec<Word>, Node)],
        mut world: World,
        streams: &mut Streams,
    ) -> Vec<World> {
        let subject = self.value(subject, &mut world, streams);
        // A script's other subcommands are not what is being run.
        let picks = self.is_in_script_file() && text::is_known(&subject) && subject.len() < 256;
        let mut worlds = Vec::new();
        for (patterns, body) in arms {
            let patterns: Vec<_> =
                patterns.iter().map(|word| self.value(word, &mut world, streams)).collect();
            let matched =
                picks && patterns.iter().any(|pattern| glob::matches(&text::wild(pattern), &subject));
            if matched || !picks || !patterns.iter().all(|pattern| text::is_known(pattern)) {
                worlds.extend(self.run(body, world.clone(), streams));
            }
            if matched {
                return worlds;
            }
        }
        worlds.push(world);
        worlds
    }
}

fn tested(node: &Node, world: World) -> World {
    if matches!(node, Node::Simple(..)) { world } else { world.careless() }
}

/// The worlds in which the last command may have ended as `wanted`, and those in which it may not have.
fn split(worlds: &[World], wanted: bool) -> (Vec<World>, Vec<World>) {
    let ending = |status: bool| {
        let possible = worlds.iter().filter(|world| world.succeeded != Some(!status));
        possible.map(|world| world.clone().with_status(Some(status))).collect()
    };
    (ending(wanted), ending(!wanted))
}
