//! Turns words into the arguments that a program would get. Wildcards stay, as marks.

use super::braces::{self, Piece};
use super::simple::assigned;
use super::world::{Streams, World};
use crate::disk::Made;
use crate::glob;
use crate::judge::Judge;
use crate::syntax::{self, Parameter, Part, Unreadable};
use crate::text::{self, NAME, UNKNOWN, among};

/// Variables whose value is not known, but is never empty and never a path.
const NAMES: &str =
    "$ ! ? # RANDOM SRANDOM BASHPID PPID UID EUID USER LOGNAME HOSTNAME SECONDS LINENO EPOCHSECONDS";

#[derive(Default)]
struct Fields {
    done: Vec<String>,
    /// `None` until something, if only a pair of quotes, starts a field.
    current: Option<String>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.current.get_or_insert_default().push_str(text);
    }

    fn end(&mut self) {
        self.done.extend(self.current.take());
    }

    fn push_split(&mut self, text: &str, separators: &str) {
        for (index, piece) in text.split(|c| separators.contains(c)).enumerate() {
            if index > 0 {
                self.end();
            }
            if !piece.is_empty() {
                self.push(&text::wild(piece));
            }
        }
    }
}

impl Judge<'_> {
    /// The arguments that one word becomes.
    pub(super) fn fields(&mut self, word: &[Part], world: &mut World, streams: &Streams) -> Vec<String> {
        let (pieces, mut work) = (braces::pieces(word), 0);
        let words = self.spend(pieces.len() / 32).then(|| braces::expand(pieces, &mut work)).flatten();
        let Some(words) = words.filter(|_| self.spend(work / 32)) else {
            self.spend(work / 32);
            self.give_up(Unreadable::TooLong);
            return vec![UNKNOWN.into()];
        };
        let mut fields = Fields::default();
        for pieces in words {
            for piece in with_tildes(&pieces, assigned(word).is_some(), world) {
                match piece {
                    Expanded::Bare(c) => fields.push(&text::wild(c.encode_utf8(&mut [0; 4]))),
                    Expanded::Home(path) => fields.push(&path),
                    Expanded::Part(part) => self.push_part(part, &mut fields, world, streams),
                }
            }
            fields.end();
        }
        self.spend(fields.done.len());
        fields.done
    }

    fn push_part(&mut self, part: &Part, fields: &mut Fields, world: &mut World, streams: &Streams) {
        let splits = matches!(
            part,
            Part::Parameter(Parameter { quoted: false, .. }) | Part::Output { quoted: false, .. }
        );
        for (index, value) in self.part(part, world, streams).iter().enumerate() {
            if index > 0 {
                fields.end();
            }
            match world.get("IFS").filter(|separators| separators.len() < 16) {
                separators if splits => fields.push_split(value, separators.unwrap_or(" \t\n")),
                _ => fields.push(value),
            }
        }
    }

    /// A word where nothing is split and no wildcard acts, as in an assignment or a here-document.
    pub(super) fn value(&mut self, word: &[Part], world: &mut World, streams: &Streams) -> String {
        let mut value = String::new();
        for piece in with_tildes(&braces::pieces(word), assigned(word).is_some(), world) {
            match piece {
                Expanded::Bare(c) => value.push(c),
                Expanded::Home(path) => value.push_str(&path),
                Expanded::Part(part) => value.push_str(&self.part(part, world, streams).join(" ")),
            }
        }
        self.spend_on(&value);
        value
    }

    fn part(&mut self, part: &Part, world: &mut World, streams: &Streams) -> Vec<String> {
        if !self.spend(0) {
            return Vec::new();
        }
        let values = match part {
            Part::Bare(text) | Part::Quoted(text) => vec![text.clone()],
            Part::Parameter(parameter) => self.parameter(parameter, world, streams),
            Part::Output { script, .. } => {
                let mut inner = Streams::reading(streams.input.clone());
                self.run(script, world.clone().careless(), &mut inner);
                let only_reads = matches!(script, syntax::Node::Simple(words, _) if words.is_empty());
                vec![if only_reads { UNKNOWN.into() } else { inner.output.trim_end_matches('\n').to_owned() }]
            }
            Part::Process { script, written } => {
                let input = if *written {
                    streams.input.clone().or(Some(UNKNOWN.to_string().into()))
                } else {
                    streams.input.clone()
                };
                let mut inner = Streams::reading(input);
                self.run(script, world.clone(), &mut inner);
                let path = self.disk.new_name("/dev/fd/");
                self.disk.record(path.clone(), Made::File(inner.output));
                vec![path]
            }
            Part::Arithmetic(sum) => {
                self.value(sum, world, streams);
                vec![NAME.into()]
            }
            Part::Array(items) => items.iter().map(|item| self.value(item, world, streams)).collect(),
        };
        self.spend_on_all(&values);
        values
    }

    fn parameter(&mut self, parameter: &Parameter, world: &mut World, streams: &Streams) -> Vec<String> {
        let Parameter { name, operator, .. } = parameter;
        let index = parameter.index.as_ref().map(|index| self.value(index, world, streams));
        let operand = self.value(&parameter.operand, world, streams);
        let found = look_up(name, index.as_deref(), world);
        self.spend_on_all(found.as_deref().unwrap_or_default());
        let is_missing = match &found {
            None => true,
            Some(values) => operator.starts_with(':') && values.iter().all(String::is_empty),
        };
        let values = found.clone().unwrap_or(vec![UNKNOWN.into()]);
        match operator.trim_start_matches(':') {
            "" => values,
            // A variable that the command never sets is taken to have its default.
            "-" if is_missing => vec![operand],
            "=" if is_missing => {
                world.set(name, operand.clone());
                vec![operand]
            }
            "?" if is_missing => vec![UNKNOWN.into()],
            "+" => vec![if is_missing && found.is_some() { String::new() } else { operand }],
            "-" | "=" | "?" => values,
            "#" | "##" | "%" | "%%" => {
                values.iter().map(|value| self.trimmed(value, operator, &operand)).collect()
            }
            _ if name == "#" => vec![NAME.into()],
            _ => values.iter().map(|value| edited(value, &operand)).collect(),
        }
    }

    /// `${name%pattern}` and its kin.
    fn trimmed(&mut self, value: &str, operator: &str, pattern: &str) -> String {
        if value.len() > 512 || pattern.len() > 64 || !text::is_known(pattern) || !self.spend(value.len() / 8)
        {
            return UNKNOWN.into();
        }
        let (pattern, from_start) = (text::wild(pattern), operator.starts_with('#'));
        let mut cuts: Vec<usize> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
        if matches!(operator, "##" | "%") {
            cuts.reverse();
        }
        let mut halves = cuts.into_iter().map(|at| value.split_at(at));
        let kept = match from_start {
            true => halves.find(|(start, _)| glob::matches(&pattern, start)).map(|(_, end)| end),
            false => halves.find(|(_, end)| glob::matches(&pattern, end)).map(|(start, _)| start),
        };
        // `${file%.c}` of `*.c` names some files, not all of them.
        kept.map_or(value.to_owned(), |kept| kept.replace(text::STAR, &NAME.to_string()))
    }
}

/// `${name/old/new}` is taken to rename a file within its folder. Other edits give unknown text.
fn edited(value: &str, edit: &str) -> String {
    match edit
        .strip_prefix('/')
        .map(|edit| edit.trim_start_matches('/').split_once('/').unwrap_or((edit, "")))
    {
        Some((old, new))
            if !new.contains('/') && !value.contains(text::is_opaque) && !old.contains(['\\', '*']) =>
        {
            if text::is_known(value) && value.len() * new.len() < crate::limits::PATH && !old.is_empty() {
                value.replacen(old, new, if edit.starts_with("//") { usize::MAX } else { 1 })
            } else {
                text::join(text::parent(value), &NAME.to_string())
            }
        }
        _ => UNKNOWN.into(),
    }
}

/// `None` for a variable that comes from the environment, if it is set at all.
fn look_up(name: &str, index: Option<&str>, world: &World) -> Option<Vec<String>> {
    let item = |list: &[String], at: usize| vec![list.get(at).cloned().unwrap_or_default()];
    Some(match (name, name.parse::<usize>()) {
        ("@" | "*", _) => world.list("@")?.to_vec(),
        ("PWD", _) => vec![world.get(name).unwrap_or(&world.folder).to_owned()],
        ("BASH_SOURCE", _) => world.list("0")?.to_vec(),
        (_, Ok(number @ 1..)) => match world.list("@")? {
            list if list.iter().take(number).any(|arg| *arg == UNKNOWN.to_string()) => vec![UNKNOWN.into()],
            list => item(list, number - 1),
        },
        _ if among(name, NAMES) && world.list(name).is_none() => vec![NAME.into()],
        _ => match index.map_or(Ok(0), str::parse) {
            Ok(at) if world.get(name) != Some(&UNKNOWN.to_string()) => item(world.list(name)?, at),
            _ => world.list(name)?.to_vec(),
        },
    })
}

enum Expanded<'a> {
    Bare(char),
    Home(String),
    Part(&'a Part),
}

/// A tilde counts at the start of a word, and after the `=` of an assignment.
fn with_tildes<'a>(pieces: &[Piece<'a>], assigns: bool, world: &World) -> Vec<Expanded<'a>> {
    let plain = |piece: &Piece<'a>| match piece {
        Piece::Bare(c) => Expanded::Bare(*c),
        Piece::Part(part) => Expanded::Part(part),
    };
    let equals = pieces.iter().position(|piece| matches!(piece, Piece::Bare('='))).filter(|_| assigns);
    let start = equals.map_or(0, |at| at + 1);
    let mut expanded: Vec<_> = pieces.iter().map(plain).collect();
    if let Some([Piece::Bare('~'), rest @ ..]) = pieces.get(start..) {
        let user: String = rest
            .iter()
            .map_while(|piece| if let Piece::Bare(c) = piece { Some(*c) } else { None })
            .take_while(|c| *c != '/')
            .collect();
        let home = world.get("HOME").unwrap_or_default();
        let path = match user.as_str() {
            "" => home.to_owned(),
            "+" => world.folder.clone(),
            "-" => world.get("OLDPWD").map_or(UNKNOWN.into(), String::from),
            "root" => "/root".into(),
            user if user == text::file_name(home) => home.to_owned(),
            user => format!("/home/{user}"),
        };
        expanded.splice(start..=start + user.chars().count(), [Expanded::Home(path)]);
    }
    expanded
}
