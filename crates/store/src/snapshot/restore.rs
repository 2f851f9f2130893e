//! Puts the files of a tree back. It deletes or overwrites only what it has just captured.

use std::collections::HashSet;
use std::fs;

use aye_proto::AgentId;

use super::compare::Difference;
use super::disk::{Disk, Found, folders_of};
use super::workbench::Workbench;
use super::{Repository, Result, Snapshot, SnapshotError, Tree};
use crate::git::{self, Git};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckedOut {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    /// These still differ from the tree, since they or what is in their way are ignored or left out.
    pub spared: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Restored {
    /// The files as they were. `None` if there was nothing to change.
    pub saved: Option<Snapshot>,
    pub files: CheckedOut,
}

impl Repository {
    /// Makes the working tree equal to `tree`. No ref keeps what it replaces.
    pub fn check_out(&self, tree: &Tree) -> Result<CheckedOut> {
        Plan::to_reach(self, tree)?.carry_out()
    }

    /// Saves the present files as the agent's next snapshot, then goes back to `snapshot`.
    pub fn restore(&self, agent: &AgentId, snapshot: &Snapshot) -> Result<Restored> {
        self.check_is_own(snapshot)?;
        let plan = Plan::to_reach(self, &snapshot.tree)?;
        if plan.steps.is_empty() {
            return Ok(Restored { saved: None, files: plan.carry_out()? });
        }
        let saved = self.save(
            agent,
            plan.present.clone(),
            self.next_place(agent)?,
            "before undo",
            Some(snapshot.number),
        )?;
        let unfinished = |cause| SnapshotError::Unfinished { saved: saved.number, cause: Box::new(cause) };
        Ok(Restored { files: plan.carry_out().map_err(unfinished)?, saved: Some(saved) })
    }

    /// The snapshot from before the last turn that changed something and has not been undone.
    pub fn last_to_undo<'a>(&self, snapshots: &'a [Snapshot]) -> Result<Option<&'a Snapshot>> {
        let present = self.capture()?;
        let mut newest = u32::MAX;
        for snapshot in snapshots.iter().rev() {
            match snapshot.undone_to {
                _ if snapshot.number > newest => {}
                // An undo that was itself undone no longer counts.
                Some(_) if snapshot.number == newest => {}
                Some(number) => newest = number,
                None if snapshot.tree == present
                    || Plan::to_reach(self, &snapshot.tree)?.steps.is_empty() => {}
                None => return Ok(Some(snapshot)),
            }
        }
        Ok(None)
    }
}

struct Plan<'a> {
    bench: Workbench<'a>,
    present: Tree,
    steps: Vec<Difference>,
    spared: Vec<Difference>,
}

impl<'a> Plan<'a> {
    fn to_reach(repository: &'a Repository, target: &Tree) -> Result<Self> {
        let (present, bench) = repository.capture_beside_on_bench(target)?;
        let differences = bench.differences(&present, target)?;
        // The target says nothing of a file that it ignored: that may have been there all along.
        let once_ignored = ignored_under(&bench, target, deletions(&differences))?;
        let (mut spared, steps): (Vec<_>, Vec<_>) = differences.into_iter().partition(|it| {
            present.leaves_out(&it.path) || target.leaves_out(&it.path) || once_ignored.contains(&it.path)
        });

        let deleted: HashSet<Vec<u8>> = deletions(&steps).map(<[u8]>::to_vec).collect();
        let mut disk = Disk::new(&repository.root);
        let mut has_room = |path: &[u8]| match disk.look(path) {
            Found::Nothing => true,
            Found::NoWay => folders_of(path).any(|folder| deleted.contains(folder)),
            Found::Folder => disk.holds_only(path, &|file| deleted.contains(file)),
            Found::File { .. } | Found::Link | Found::Other => false,
        };
        let (steps, blocked): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|it| it.before.is_some() || has_room(&it.path));
        spared.extend(blocked);
        Ok(Self { bench, present, steps, spared })
    }

    fn carry_out(self) -> Result<CheckedOut> {
        let Self { bench, present, steps, spared } = self;
        if !steps.is_empty() {
            // Git makes each file anew, which would open a private one to everyone.
            let disk = Disk::new(&bench.repository.root);
            let permissions: Vec<_> = steps
                .iter()
                .filter(|it| it.before.as_ref().zip(it.after.as_ref()).is_some_and(|(a, b)| a.mode == b.mode))
                .filter_map(|it| {
                    let file = disk.locate(&it.path)?;
                    let metadata = fs::symlink_metadata(&file).ok().filter(fs::Metadata::is_file)?;
                    Some((file, metadata.permissions()))
                })
                .collect();
            // This refuses, before it writes anything, if one of the files has changed since the capture.
            let reachable = bench.amend(&present, &steps)?;
            let output = bench.git().output(&["read-tree", "-m", "-u", &present.id, &reachable], &[], &[0]);
            permissions.into_iter().for_each(|(file, as_before)| drop(fs::set_permissions(file, as_before)));
            // A file that git could not delete gets only a warning.
            let said = git::text(&output?.stderr);
            if said.contains("unable to unlink") {
                return Err(git::GitError::Failed { verb: "read-tree".into(), said }.into());
            }
        }
        let names =
            |of: &[Difference]| of.iter().map(|it| String::from_utf8_lossy(&it.path).into()).collect();
        let (written, deleted): (Vec<_>, Vec<_>) = steps.into_iter().partition(|it| it.after.is_some());
        Ok(CheckedOut { written: names(&written), deleted: names(&deleted), spared: names(&spared) })
    }
}

fn deletions(differences: &[Difference]) -> impl Iterator<Item = &[u8]> {
    differences.iter().filter(|it| it.after.is_none()).map(|it| &it.path[..])
}

/// Those of `paths` that are ignored under the `.gitignore` files of `tree`.
fn ignored_under<'a>(
    bench: &Workbench,
    tree: &Tree,
    paths: impl Iterator<Item = &'a [u8]>,
) -> Result<HashSet<Vec<u8>>> {
    // With a folder before it, a name that starts with a colon is not taken for a pattern.
    let paths = git::joined(paths.map(|path| [b"./", path].concat()));
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    let rules = bench.path("rules");
    fs::create_dir(&rules)?;
    let git = || bench.git().env("GIT_INDEX_FILE", bench.path("rules-index"));
    git().run(&["read-tree", &tree.id])?;
    let files = git().run(&["ls-files", "-z", "--", ":(glob)**/.gitignore"])?;
    git().feed(&["checkout-index", "-z", &format!("--prefix={}/", rules.display()), "--stdin"], &files)?;

    let judge = Git::inert(&rules).env("GIT_DIR", &bench.repository.git_folder).env("GIT_WORK_TREE", &rules);
    let ignored = judge.output(&["check-ignore", "-z", "--no-index", "--stdin"], &paths, &[0, 1])?.stdout;
    Ok(git::fields(&ignored).map(|path| path.strip_prefix(b"./").unwrap_or(path).to_vec()).collect())
}
