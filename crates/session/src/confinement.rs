//! Works out where a confined agent may write.

use std::fs;
use std::path::{Path, PathBuf};

use aye_pilot::profile::Profile;
use aye_proto::AgentId;
use aye_proto::guard::Ground;
use aye_store::{Confinement, Home};
use aye_sys::files;

use crate::environment::expand_for;
use crate::ground::real;

const ANY_TOOL: &str = "*";

/// `Err` says why the agent cannot be confined, and what to do about it.
pub fn plan(ground: &Ground, profile: &Profile, id: &AgentId, home: &Home) -> Result<Confinement, String> {
    let git = ground.project.iter().filter_map(|project| git_folder(project));
    let mut writable: Vec<PathBuf> =
        ground.project.iter().cloned().chain(git).chain(ground.opened.iter().cloned()).collect();
    // Its settings and its agents' pipes would be a way out.
    if let Some(path) = writable.iter().find(|path| ground.aye_home.starts_with(path)) {
        return Err(format!(
            "the sandbox cannot open {}, since Aye's own folder is in it. Name a smaller folder, or move AYE_HOME",
            path.display()
        ));
    }
    if let Some(path) = ground.opened.iter().find(|path| !path.exists()) {
        return Err(format!(
            "{} is to be opened for writing, but does not exist. Make it first",
            path.display()
        ));
    }
    let is_safe = |path: &PathBuf| !ground.home.starts_with(path) && !ground.aye_home.starts_with(path);
    let is_installed = |tool: &str| tool == ANY_TOOL || which::which(tool).is_ok();
    let caches = profile.sandbox.caches.iter().flat_map(|(tool, caches)| {
        let is_wanted = is_installed(tool);
        caches.iter().filter_map(move |cache| {
            existing(cache, profile, |path| if is_wanted { fs::create_dir_all(path) } else { Ok(()) })
        })
    });
    writable.extend(ground.temporary.iter().cloned().chain(caches).filter(is_safe));

    let cannot = |path: &Path, error| format!("cannot make {}: {error}", path.display());
    let own_temporary =
        ground.temporary.first().filter(|path| !is_safe(path)).map(|path| path.join(format!("aye-{id}")));
    own_temporary
        .iter()
        .try_for_each(|path| files::create_private_folder(path).map_err(|error| cannot(path, error)))?;
    let nest = real(&home.worktrees_folder()).join(format!("of-{id}"));
    writable.extend(own_temporary.clone().into_iter().chain([nest.clone()]));
    Ok(with_state(Confinement { version: 1, writable, nest, temporary: own_temporary }, ground, profile))
}

/// Adds the CLI's own state.
pub fn with_state(mut confinement: Confinement, ground: &Ground, profile: &Profile) -> Confinement {
    for path in profile
        .sandbox
        .state
        .iter()
        .filter_map(|state| existing(state, profile, files::create_private_folder))
    {
        if !ground.home.starts_with(&path)
            && !ground.aye_home.starts_with(&path)
            && !confinement.writable.contains(&path)
        {
            confinement.writable.push(path);
        }
    }
    confinement
}

/// A sandbox can only open what is there.
fn existing(
    template: &str,
    profile: &Profile,
    make: impl Fn(&Path) -> std::io::Result<()>,
) -> Option<PathBuf> {
    let path = PathBuf::from(expand_for(profile, template).ok()?);
    if template.ends_with('/') {
        // If it cannot be made now, it could not have been made later.
        let _ = make(&path);
    }
    path.canonicalize().ok()
}

/// The git folder of a linked worktree or a submodule. An agent can rewrite the `.git` file, so the
/// folder that it names must know the project too.
fn git_folder(project: &Path) -> Option<PathBuf> {
    let named_in = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file).ok()?;
        file.parent()?
            .join(text.lines().find_map(|line| line.trim().strip_prefix(prefix))?)
            .canonicalize()
            .ok()
    };
    let link = project.join(".git");
    let own = named_in(&link, "gitdir: ")?;
    if named_in(&own.join("gitdir"), "") == Some(link) {
        return named_in(&own.join("commondir"), "")
            .filter(|common| own.starts_with(common) && common.join("objects").is_dir());
    }
    (named_in(&own.join("config"), "worktree = ").as_deref() == Some(project)).then_some(own)
}
