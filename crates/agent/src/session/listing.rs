//! The sessions of a project, and what all projects have spent.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use aye_llm::Usage;
use aye_proto::text::{beginning, one_line};
use jiff::Timestamp;
use serde::Deserialize;

use super::{Entry, Line};
use crate::Fault;
use crate::places::{Places, entries};

#[derive(Clone, Debug)]
pub struct Listed {
    pub id: String,
    pub changed: Timestamp,
}

/// The latest first.
pub fn all(places: &Places) -> Vec<Listed> {
    let listed = |path: &Path| {
        let id = path.file_name()?.to_str()?.strip_suffix(".jsonl")?.to_owned();
        Some(Listed { id, changed: path.metadata().ok()?.modified().ok()?.try_into().ok()? })
    };
    let mut all: Vec<Listed> = entries(&places.sessions()).iter().filter_map(|path| listed(path)).collect();
    all.sort_by_key(|it| std::cmp::Reverse(it.changed));
    all
}

/// By the start of its id. With none, the latest.
pub fn find(places: &Places, wanted: Option<&str>) -> Result<String, Fault> {
    let start = wanted.unwrap_or_default().trim().to_lowercase();
    let mut fitting = all(places).into_iter().filter(|it| it.id.starts_with(&start));
    match (fitting.next(), fitting.next()) {
        (Some(_), Some(_)) if wanted.is_some() => {
            Err(Fault::usage(format!("`{start}` begins the id of several sessions; give more of it")))
        }
        (Some(found), _) => Ok(found.id),
        (None, _) => Err(Fault::usage("no session was found in this project; `ay code sessions` lists them")),
    }
}

fn lines<T: serde::de::DeserializeOwned>(path: &Path) -> impl Iterator<Item = T> + use<T> {
    let lines =
        File::open(path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}

impl Listed {
    /// Its first prompt.
    pub fn title(&self, places: &Places) -> String {
        let mut first = lines(&places.sessions().join(format!("{}.jsonl", self.id))).take(50);
        let prompt =
            first.find_map(
                |line: Line| if let Entry::Prompt(prompt) = line.entry { Some(prompt.text) } else { None },
            );
        one_line(&beginning(&prompt.unwrap_or_default(), 200))
    }
}

#[derive(Deserialize)]
struct Spent {
    at: Timestamp,
    model: String,
    usage: Usage,
}

/// By model.
pub fn usage_since(places: &Places, since: Timestamp) -> BTreeMap<String, Usage> {
    let mut totals = BTreeMap::<String, Usage>::new();
    for spent in lines::<Spent>(&places.usage()).filter(|it| it.at >= since) {
        *totals.entry(spent.model).or_default() += spent.usage;
    }
    totals
}
