//! Finds and ends the processes that an agent started.

use std::collections::HashMap;

use crate::table;
pub use crate::table::{end, open_files, variable};

/// Far more than any real chain of processes. Reused ids can form a circle.
const MAX_DEPTH: usize = 4096;

/// `pid`, its parent, and so on as far as can be seen. Empty if it has ended.
pub fn lineage(pid: u32) -> Vec<u32> {
    let (mut chain, mut next) = (Vec::new(), pid);
    for _ in 0..MAX_DEPTH {
        match table::parent(next) {
            Some(parent) => chain.push(std::mem::replace(&mut next, parent)),
            // An ancestor that ends in mid-walk would hide those above it. Its child has a new parent by then.
            None if next != 0 && chain.last().is_some_and(|last| table::parent(*last) != Some(next)) => {
                next = chain.pop().unwrap_or(pid);
            }
            None => break,
        }
    }
    chain
}

/// The living descendants of this process, nearest first, without the `spared` and theirs.
///
/// Linux hands orphans to the holder, so descent finds them all. Elsewhere they lose their parent, and
/// are known by `marker`, a `NAME=value` in the environment that they inherited.
pub fn offspring(marker: &str, spared: impl FnOnce() -> Vec<u32>) -> Vec<u32> {
    if !table::may_have_offspring() {
        return Vec::new();
    }
    let strays = if cfg!(target_os = "linux") { Vec::new() } else { table::with_variable(marker) };
    with_descendants([vec![std::process::id()], strays].concat(), &spared())
}

/// The processes that carry `marker`, and their descendants. For use when their holder is gone.
pub fn marked(marker: &str, spared: &[u32]) -> Vec<u32> {
    with_descendants(table::with_variable(marker), spared)
}

pub fn family_of(pid: u32) -> Vec<u32> {
    with_descendants(vec![pid], &[])
}

fn with_descendants(mut family: Vec<u32>, spared: &[u32]) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for (pid, parent) in
        table::living().into_iter().filter(|(pid, _)| !family.contains(pid) && !spared.contains(pid))
    {
        children.entry(parent).or_default().push(pid);
    }
    let mut next = 0;
    while let Some(pid) = family.get(next) {
        family.extend(children.remove(pid).unwrap_or_default());
        next += 1;
    }
    family.retain(|pid| *pid != std::process::id());
    family
}
