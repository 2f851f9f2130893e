//! Spares a worktree's first snapshot from reading every file, by borrowing from the repository's index.

use super::Result;
use super::workbench::Workbench;
use crate::git;

/// Every path with an attribute under which its blob may differ from its bytes.
const CONVERTED: &str = ":(exclude,attr:!text !crlf !eol !filter !ident !working-tree-encoding)";

/// Fills the workbench's index with the entries that are known to stand for the bytes on disk.
pub fn borrow_index(bench: &Workbench) -> Result<()> {
    let repository = bench.repository;
    let converts =
        repository.git().text(&["config", "--type=bool-or-str", "--default=false", "core.autocrlf"])?;
    if converts != "false" || bench.copy_index(&repository.git_folder.join("index")).is_err() {
        return Ok(());
    }
    let list = |args| repository.git().env("GIT_INDEX_FILE", bench.path("index")).run(args);
    let (entries, converted) = super::capture::both(
        || list(&["ls-files", "-z", "-v", "--stage"]),
        || list(&["ls-files", "-z", "--", CONVERTED]),
    );
    let (entries, converted) = (entries?, converted?);
    // The others are submodules, conflicts, and files that git was told not to look at.
    let is_plain = |entry: &[u8]| entry.starts_with(b"H 10") || entry.starts_with(b"H 12");
    let unusual = git::fields(&entries).filter(|entry| !is_plain(entry));
    let unusual = unusual.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
    bench.remove_from_index(&unusual.chain(git::fields(&converted)).collect::<Vec<_>>())
}
