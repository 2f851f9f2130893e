//! Grep and Glob, on ripgrep's crates.

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use aye_proto::guard::{Act, Ground, Ruling};
use aye_proto::text::beginning;
use globset::GlobBuilder;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::WalkBuilder;
use ignore::types::TypesBuilder;

use super::{Grep, OutputMode};
use crate::Agent;
use crate::keys::Keys;
use crate::places::Places;

const MAX_FILES: usize = 200;
const MAX_LINE: usize = 500;
const MAX_HEAP: usize = 64 << 20;

/// It leaves out what git ignores, in a repository or not, but takes hidden files.
pub fn walker(folder: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(folder);
    walker.hidden(false).require_git(false).filter_entry(|it| {
        it.depth() == 0 || !matches!(it.file_name().to_str(), Some(".git" | "node_modules"))
    });
    walker
}

/// With no slash it matches a name at any depth.
fn matcher(pattern: &str) -> Result<globset::GlobMatcher, String> {
    let pattern =
        if pattern.contains('/') { pattern.trim_start_matches("./").into() } else { format!("**/{pattern}") };
    Ok(GlobBuilder::new(&pattern)
        .literal_separator(true)
        .build()
        .map_err(|error| error.to_string())?
        .compile_matcher())
}

struct Lines<'a> {
    name: &'a str,
    keys: &'a Keys,
    mode: OutputMode,
    text: String,
    count: usize,
    room: usize,
}

impl Lines<'_> {
    fn add(&mut self, number: Option<u64>, mark: char, bytes: &[u8]) -> bool {
        if self.mode == OutputMode::Content {
            let line = String::from_utf8_lossy(bytes);
            let _ = writeln!(
                self.text,
                "{}{mark}{}{mark}{}",
                self.name,
                number.unwrap_or(0),
                beginning(&self.keys.hide(line.trim_end()), MAX_LINE)
            );
        }
        self.mode != OutputMode::FilesWithMatches && self.text.len() <= self.room
    }
}

impl Sink for Lines<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.count += 1;
        Ok(self.add(found.line_number(), ':', found.bytes()))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        Ok(self.add(context.line_number(), '-', context.bytes()))
    }
}

pub(crate) struct Search {
    places: Places,
    keys: Keys,
    ground: Ground,
    has_guard: bool,
    room: usize,
    /// It is gone once nobody waits for the result.
    wanted: Weak<()>,
}

impl Search {
    pub fn new(agent: &Agent, room: usize) -> Self {
        Self {
            places: agent.places.clone(),
            keys: agent.keys.borrow().clone(),
            ground: agent.options.ground.clone(),
            has_guard: agent.options.has_guard,
            room,
            wanted: Weak::new(),
        }
    }

    async fn run(
        mut self,
        work: impl FnOnce(&Self) -> Result<String, String> + Send + 'static,
    ) -> Result<String, String> {
        let waits = Arc::new(());
        self.wanted = Arc::downgrade(&waits);
        tokio::task::spawn_blocking(move || work(&self)).await.map_err(|error| error.to_string())?
    }

    fn base(&self, path: Option<&str>) -> Result<PathBuf, String> {
        Some(self.places.resolve(path.unwrap_or(".")))
            .filter(|it| it.exists())
            .ok_or_else(|| format!("There is no {}.", path.unwrap_or(".")))
    }

    fn files(&self, walker: &WalkBuilder) -> impl Iterator<Item = ignore::DirEntry> {
        let entries = walker.build().take_while(|_| self.wanted.strong_count() > 0).flatten();
        entries.filter(|it| it.file_type().is_some_and(|it| it.is_file()))
    }

    /// A search of a folder must not show what a Read of one file in it could not.
    fn may_read(&self, path: &Path) -> bool {
        let ruling = aye_guard::judge(&Act::Read(path.into()), &self.places.cwd, &self.ground).ruling;
        ruling == Ruling::Allow || ruling == Ruling::Hold && !self.has_guard
    }

    pub async fn grep(self, grep: Grep) -> Result<String, String> {
        self.run(move |search| search.grep_now(&grep)).await
    }

    fn grep_now(&self, grep: &Grep) -> Result<String, String> {
        let regex = RegexMatcherBuilder::new()
            .case_insensitive(grep.ignore_case)
            .multi_line(true)
            .crlf(true)
            .build(&grep.pattern);
        let (regex, base) = (
            regex.map_err(|error| format!("The pattern is wrong: {error}"))?,
            self.base(grep.path.as_deref())?,
        );
        let given = |it: &Option<String>| it.clone().filter(|it| !it.is_empty());
        let (mut walker, glob) = (walker(&base), given(&grep.glob).as_deref().map(matcher).transpose()?);
        if let Some(name) = given(&grep.r#type) {
            walker.types(
                TypesBuilder::new()
                    .add_defaults()
                    .select(&name)
                    .build()
                    .map_err(|error| error.to_string())?,
            );
        }
        let mut builder = SearcherBuilder::new();
        builder
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_HEAP))
            .line_terminator(grep_matcher::LineTerminator::crlf());
        let mut searcher =
            builder.before_context(grep.context.min(50)).after_context(grep.context.min(50)).build();
        let (mut text, mut skipped) = (String::new(), 0);
        for file in self.files(walker.sort_by_file_name(Ord::cmp)) {
            let (path, name) = (file.path(), self.places.shown(file.path()));
            if glob.as_ref().is_some_and(|glob| {
                !glob.is_match(path.strip_prefix(&base).unwrap_or(path)) && !glob.is_match(&name)
            }) {
                continue;
            }
            let mut lines = Lines {
                name: &name,
                keys: &self.keys,
                mode: grep.output_mode,
                text: String::new(),
                count: 0,
                room: self.room,
            };
            skipped += usize::from(searcher.search_path(&regex, path, &mut lines).is_err());
            match grep.output_mode {
                _ if lines.count == 0 || path != base && !self.may_read(path) => {}
                OutputMode::Content => text += &lines.text,
                OutputMode::FilesWithMatches => text += &format!("{name}\n"),
                OutputMode::Count => text += &format!("{name}:{}\n", lines.count),
            }
            if text.len() > self.room {
                text.truncate(text[..text.floor_char_boundary(self.room)].rfind('\n').unwrap_or(0));
                return Ok(text + "\n[There is more. Narrow the search.]");
            }
        }
        let skipped =
            if skipped > 0 { format!("[{skipped} files could not be searched.]") } else { String::new() };
        Ok(if text.is_empty() { "No match. ".into() } else { text } + &skipped)
    }

    pub async fn glob(self, pattern: String, path: Option<String>) -> Result<String, String> {
        self.run(move |search| {
            let base = search.base(path.as_deref())?;
            let relative = Path::new(&pattern)
                .strip_prefix(&base)
                .map_or(pattern.clone(), |it| format!("./{}", it.display()));
            if Path::new(&relative).is_absolute() || relative.starts_with("..") || relative.starts_with("~/")
            {
                return Err("Give the folder as path, and a pattern that is relative to it.".into());
            }
            let glob = matcher(&relative)?;
            let walker = walker(&base);
            let fitting = search
                .files(&walker)
                .filter(|it| glob.is_match(it.path().strip_prefix(&base).unwrap_or(it.path())));
            let mut found: Vec<_> = fitting
                .map(|it| {
                    (std::cmp::Reverse(it.metadata().ok().and_then(|it| it.modified().ok())), it.into_path())
                })
                .collect();
            found.sort();
            let text: String =
                found.iter().take(MAX_FILES).map(|(_, path)| search.places.shown(path) + "\n").collect();
            Ok(match found.len() {
                0 => "No file matches.".into(),
                1..=MAX_FILES => text,
                count => format!("{text}[These are the newest of {count}. Narrow the pattern.]"),
            })
        })
        .await
    }
}
