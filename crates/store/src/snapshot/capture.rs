//! Turns the working tree into a git tree.
//!
//! The repository says which files count. An index of Aye's own, kept from one capture to the next, says
//! which of them need no reading.

use std::collections::BTreeSet;
use std::{panic, thread};

use super::disk::{Disk, Found};
use super::workbench::Workbench;
use super::{Repository, Result, Tree, escaped, seed};
use crate::git;

/// A larger untracked file is left out.
pub const MAX_UNTRACKED_BYTES: u64 = 10 << 20;
/// A larger tracked file is left out, unless git has its bytes already.
const MAX_TRACKED_BYTES: u64 = 100 << 20;

impl Repository {
    /// The tracked and untracked files as they are now. No ref keeps the tree, so `git gc` ends it in time.
    pub fn capture(&self) -> Result<Tree> {
        self.capture_on_bench(&[]).map(|(tree, _)| tree)
    }

    /// Like `capture`, with the files of `earlier` that have become ignored since.
    pub fn capture_beside(&self, earlier: &Tree) -> Result<Tree> {
        self.capture_beside_on_bench(earlier).map(|(tree, _)| tree)
    }

    pub(super) fn capture_beside_on_bench(&self, earlier: &Tree) -> Result<(Tree, Workbench<'_>)> {
        let (present, bench) = self.capture_on_bench(&[])?;
        let differences = bench.differences(earlier, &present)?;
        let mut disk = Disk::new(&self.root);
        let mut is_there = |path: &[u8]| {
            matches!(disk.look(path), Found::File { .. } | Found::Link) && disk.has_exactly(path)
        };
        let gone = differences.iter().filter(|it| it.after.is_none()).map(|it| &it.path[..]);
        let ignored: Vec<&[u8]> = gone.filter(|path| !present.leaves_out(path) && is_there(path)).collect();
        if ignored.is_empty() { Ok((present, bench)) } else { self.capture_on_bench(&ignored) }
    }

    /// The workbench's index matches the tree. `also` count even if they are ignored.
    fn capture_on_bench(&self, also: &[&[u8]]) -> Result<(Tree, Workbench<'_>)> {
        let kept_index = self.own_folder().join("index");
        let attempt = |is_afresh: bool| {
            let bench = Workbench::new(self)?;
            if !is_afresh && bench.copy_index(&kept_index).is_err() {
                seed::borrow_index(&bench)?;
            }
            let left_out = update_index(&bench, also)?;
            let id = bench.git().text(&["write-tree"])?;
            // Without it the next capture is only slower.
            let _ = bench.keep_index(&kept_index);
            Ok((Tree { id, left_out }, bench))
        };
        // A file may shrink while git reads it, and an old index may name objects that `git gc` has removed.
        attempt(false).or_else(|_: super::SnapshotError| attempt(true)).or_else(|_| attempt(true))
    }
}

/// Brings the workbench's index up to date, and gives what it had to leave out.
fn update_index(bench: &Workbench, also: &[&[u8]]) -> Result<BTreeSet<String>> {
    let repository = bench.repository;
    let list_files = ["ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard"];
    let (listing, (known, touched)) = both(
        || repository.git().output(&list_files, &[], &[0]),
        || {
            both(
                || bench.git().run(&["ls-files", "-z"]),
                || bench.git().run(&["diff-files", "-z", "--name-only"]),
            )
        },
    );
    let (listing, known, touched) = (listing?, known?, touched?);
    let Work { mut remove, examine } = Work::out(&listing.stdout, also, &known, &touched);

    let mut left_out: BTreeSet<String> = closed_folders(&listing.stderr).map(escaped).collect();
    let mut disk = Disk::new(&repository.root);
    let mut update = Vec::new();
    for Candidate { path, limit, is_known } in examine {
        let is_left_out = match disk.look(path) {
            Found::File { bytes } if bytes > limit || !disk.is_readable(path) => true,
            Found::Nothing if !is_known => continue,
            Found::File { .. } | Found::Link | Found::Nothing => {
                update.push(path);
                continue;
            }
            // Either a repository of its own, or it took a file's place and its files are listed too.
            Found::Folder => disk.look(&[path, b"/.git"].concat()) != Found::Nothing,
            Found::NoWay => false,
            Found::Other => true,
        };
        left_out.extend(is_left_out.then(|| escaped(path)));
        remove.extend(is_known.then_some(path));
    }
    bench.remove_from_index(&remove)?;
    if !update.is_empty() {
        let args = ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"];
        bench.git().feed(&args, &git::joined(update))?;
    }
    Ok(left_out)
}

/// A path that is new to the index, or may have changed.
struct Candidate<'a> {
    path: &'a [u8],
    limit: u64,
    is_known: bool,
}

#[derive(Default)]
struct Work<'a> {
    remove: Vec<&'a [u8]>,
    examine: Vec<Candidate<'a>>,
}

impl<'a> Work<'a> {
    /// `listing` has a tag and a path for each file that counts. `known` are the paths of the index, and
    /// `touched` are those of them that look changed. Both are sorted.
    fn out(listing: &'a [u8], also: &[&'a [u8]], known: &'a [u8], touched: &'a [u8]) -> Self {
        let mut wanted: Vec<(&[u8], u64)> = git::fields(listing)
            .map(|entry| match entry {
                [b'?', _, path @ .., b'/'] | [b'?', _, path @ ..] => (path, MAX_UNTRACKED_BYTES),
                _ => (&entry[2..], MAX_TRACKED_BYTES),
            })
            .chain(also.iter().map(|&path| (path, MAX_UNTRACKED_BYTES)))
            .collect();
        wanted.sort_by(|one, other| one.0.cmp(other.0));
        wanted.dedup_by(|one, other| one.0 == other.0);

        let mut work = Self::default();
        let (mut known, mut touched) = (git::fields(known).peekable(), git::fields(touched).peekable());
        for (path, limit) in wanted {
            while let Some(unwanted) = known.next_if(|&it| it < path) {
                touched.next_if_eq(&unwanted);
                work.remove.push(unwanted);
            }
            let is_known = known.next_if_eq(&path).is_some();
            if !is_known || touched.next_if_eq(&path).is_some() {
                work.examine.push(Candidate { path, limit, is_known });
            }
        }
        work.remove.extend(known);
        work
    }
}

/// Git only warns of a folder that it may not list.
fn closed_folders(stderr: &[u8]) -> impl Iterator<Item = &[u8]> {
    stderr.split(|&byte| byte == b'\n').filter_map(|line| {
        let rest = line.strip_prefix(b"warning: could not open directory '")?;
        Some(&rest[..rest.windows(3).rposition(|it| it == b"/':")?])
    })
}

/// Does two things at once.
pub fn both<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (one.join().unwrap_or_else(|cause| panic::resume_unwind(cause)), other)
    })
}
