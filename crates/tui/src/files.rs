//! Finds the project's files by a few letters, on a thread of its own.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use aye_agent::tools::search::walker;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::engine::Input;

pub const MOST: usize = 8;
const MAX_FILES: usize = 500_000;
/// A search waits for no more of the walk than this.
const BATCH: usize = 4000;
const FRESH: Duration = Duration::from_secs(5);

/// The indexes of the best matches. Among equals a shorter path comes first, and any other text keeps its order.
pub fn best(query: &str, texts: &[impl AsRef<str>], most: usize, are_paths: bool) -> Vec<usize> {
    let mut matcher = Matcher::new(if are_paths { Config::DEFAULT.match_paths() } else { Config::DEFAULT });
    let (pattern, mut buffer) =
        (Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy), Vec::new());
    let score = |(index, text): (usize, &str)| {
        Some((
            Reverse(pattern.score(Utf32Str::new(text, &mut buffer), &mut matcher)?),
            if are_paths { text.len() } else { 0 },
            index,
        ))
    };
    let mut scored: Vec<_> = texts.iter().map(AsRef::as_ref).enumerate().filter_map(score).collect();
    if scored.len() > most {
        scored.select_nth_unstable(most);
        scored.truncate(most);
    }
    scored.sort_unstable();
    scored.into_iter().map(|it| it.2).collect()
}

/// `None` says that the last search is over.
fn serve(folder: PathBuf, queries: &Receiver<Option<String>>, inputs: &Sender<Input>) -> Option<()> {
    let walk = || {
        walker(&folder)
            .build()
            .flatten()
            .filter(|it| it.file_type().is_some_and(|it| !it.is_dir()))
            .take(MAX_FILES)
    };
    let (mut walking, mut walked_at) = (Some(walk()), Instant::now());
    let (mut known, mut found, mut query) = (Vec::<String>::new(), Vec::new(), None::<String>);
    loop {
        let waited = if walking.is_none() { Some(queries.recv().ok()?) } else { None };
        let (was_searching, mut is_due) = (query.is_some(), false);
        for next in waited.into_iter().chain(queries.try_iter()) {
            (query, is_due) = (next, true);
        }
        if query.is_some() && !was_searching && walking.is_none() && walked_at.elapsed() > FRESH {
            walking = Some(walk());
        }
        if let Some(files) = walking.as_mut().filter(|_| !is_due || known.is_empty()) {
            let before = found.len();
            found.extend(files.take(BATCH).map(|it| {
                it.path().strip_prefix(&folder).unwrap_or(it.path()).to_string_lossy().into_owned()
            }));
            if found.len() < before + BATCH {
                (known, walking, walked_at, is_due) =
                    (std::mem::take(&mut found), None, Instant::now(), true);
            }
        }
        if let Some(query) = query.as_ref().filter(|_| is_due) {
            let all = if known.is_empty() { &found } else { &known };
            let paths = best(query, all, MOST, true).into_iter().map(|it| all[it].clone()).collect();
            inputs.send(Input::Files(query.clone(), paths)).ok()?;
        }
    }
}

pub struct Finder {
    folder: PathBuf,
    inputs: Sender<Input>,
    queries: Option<Sender<Option<String>>>,
}

impl Finder {
    pub fn new(folder: PathBuf, inputs: Sender<Input>) -> Self {
        Self { folder, inputs, queries: None }
    }

    /// The first call starts the walk.
    pub fn ask(&mut self, query: Option<&str>) {
        let start = || {
            let ((queries, asked), folder, inputs) =
                (mpsc::channel(), self.folder.clone(), self.inputs.clone());
            std::thread::spawn(move || serve(folder, &asked, &inputs));
            queries
        };
        let _ = self.queries.get_or_insert_with(start).send(query.map(Into::into));
    }
}
