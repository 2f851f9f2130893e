//! How two trees differ. A file that either of them left out does not count.

use serde::Serialize;

use super::workbench::Workbench;
use super::{Repository, Result, Tree};
use crate::git;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// From the top of the working tree. Bytes that are not UTF-8 are replaced.
    pub path: String,
    /// Lines, or `None` for a binary file.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub mode: String,
    pub blob: String,
}

#[derive(Debug)]
pub(super) struct Difference {
    pub path: Vec<u8>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Repository {
    /// A patch that `git apply` takes, binary files included.
    pub fn diff(&self, from: &Tree, to: &Tree) -> Result<Vec<u8>> {
        self.compare(from, to, &["--patch", "--binary"])
    }

    /// The same for a person to read: it only names a binary file.
    pub fn readable_diff(&self, from: &Tree, to: &Tree) -> Result<String> {
        Ok(git::text(&self.compare(from, to, &["--patch", "--find-renames"])?))
    }

    pub fn changes(&self, from: &Tree, to: &Tree) -> Result<Vec<Change>> {
        let change = |line: &[u8]| {
            let line = String::from_utf8_lossy(line);
            let mut columns = line.splitn(3, '\t');
            let (added, removed) = (columns.next()?.parse().ok(), columns.next()?.parse().ok());
            Some(Change { path: columns.next()?.to_owned(), added, removed })
        };
        Ok(git::fields(&self.compare(from, to, &["--numstat", "-z"])?).filter_map(change).collect())
    }

    fn compare(&self, from: &Tree, to: &Tree, format: &[&str]) -> Result<Vec<u8>> {
        let bench = Workbench::new(self)?;
        let is_whole = from.left_out.is_empty() && to.left_out.is_empty();
        let mut differences = if is_whole { Vec::new() } else { bench.differences(from, to)? };
        let all = differences.len();
        differences.retain(|it| !from.leaves_out(&it.path) && !to.leaves_out(&it.path));
        let to = if differences.len() == all { to.id.clone() } else { bench.amend(from, &differences)? };
        let args = [&["diff-tree", "-r"], format, &[&from.id, &to, "--"]].concat();
        Ok(bench.git().set("core.quotePath=false").run(&args)?)
    }
}

impl Workbench<'_> {
    pub(super) fn differences(&self, from: &Tree, to: &Tree) -> Result<Vec<Difference>> {
        let raw = self.git().run(&["diff-tree", "-r", "-z", &from.id, &to.id, "--"])?;
        let entry = |mode: &str, blob: &str| {
            (mode != "000000").then(|| Entry { mode: mode.into(), blob: blob.into() })
        };
        let mut fields = git::fields(&raw);
        let next = || {
            let (summary, path) = (git::text(fields.next()?), fields.next()?.to_vec());
            let words: Vec<&str> = summary.trim_start_matches(':').split(' ').collect();
            let [old_mode, new_mode, old_blob, new_blob, _] = words[..] else { return None };
            Some(Difference { path, before: entry(old_mode, old_blob), after: entry(new_mode, new_blob) })
        };
        Ok(std::iter::from_fn(next).collect())
    }

    /// The id of the tree that `differences` make of `base`.
    pub(super) fn amend(&self, base: &Tree, differences: &[Difference]) -> Result<String> {
        let line = |it: &Difference| {
            let entry = match &it.after {
                Some(Entry { mode, blob }) => format!("{mode} {blob}\t"),
                None => format!("0 {}\t", "0".repeat(base.id.len())),
            };
            [entry.as_bytes(), &it.path].concat()
        };
        let git = || self.git().env("GIT_INDEX_FILE", self.path("amended"));
        git().run(&["read-tree", &base.id])?;
        git().feed(&["update-index", "-z", "--index-info"], &git::joined(differences.iter().map(line)))?;
        Ok(git().text(&["write-tree"])?)
    }
}
