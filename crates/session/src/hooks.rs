//! Per-launch hooks: how they are added without touching the CLI's settings, and how they reach the holder.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use aye_pilot::args::{items, skips_permissions, value_of};
use aye_pilot::profile::{Profile, Replaced, Route};
use aye_proto::wire::{self, ToHolder};
use aye_store::AgentFolder;
use aye_sys::{files, socket};

use crate::environment::expand_for;

/// What a launch needs for its hooks to fire.
#[derive(Default)]
pub struct Installed {
    pub args: Vec<String>,
    pub env: Vec<(String, Option<OsString>)>,
}

/// Writes the hook files into the agent's folder. `None` if no route leaves the person's own setup whole.
pub fn install(profile: &Profile, given: &[String], agent: &AgentFolder) -> io::Result<Option<Installed>> {
    let folder = &agent.run();
    let Some((route, theirs)) =
        profile.hooks.routes.iter().find_map(|route| Some((route, displaced(route, profile, given)?)))
    else {
        return Ok(None);
    };
    let text = |path: &Path| {
        path.to_str().map(str::to_owned).ok_or_else(|| io::Error::other("a path is not Unicode"))
    };
    let mut argv = vec![text(&std::env::current_exe()?)?, "hook".into(), text(&agent.socket())?];
    if !theirs.is_empty() {
        argv.extend([format!("--then={}", serde_json::to_string(&theirs)?)]);
    }
    let command = shlex::try_join(argv.iter().map(String::as_str)).map_err(io::Error::other)?;
    let values = [
        ("folder}", text(folder)?),
        ("argv}", serde_json::to_string(&argv)?),
        ("command}", serde_json::to_string(&command)?),
        ("skips_permissions}", skips_permissions(given, &profile.args).to_string()),
    ];

    let filled = profile.hooks.files.iter().map(|(name, template)| (name.as_str(), fill(template, &values)));
    for (name, text) in filled.chain(route.scripts().map(|(name, text)| (name, text.to_owned()))) {
        let path = folder.join(name);
        files::create_private_folder(path.parent().unwrap_or(folder))?;
        files::private().write(true).create(true).truncate(true).open(path)?.write_all(text.as_bytes())?;
    }
    let args = route.args.iter().map(|template| fill(template, &values)).collect();
    let env = route
        .env
        .iter()
        .map(|(name, template)| (name.clone(), Some(fill(template, &values).into())))
        .collect();
    Ok(Some(Installed { args, env }))
}

/// One pass, so that a value that looks like a placeholder stays as it is.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    let mut parts = template.split('{');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        match values.iter().find_map(|(name, value)| Some((value, part.strip_prefix(name)?))) {
            Some((value, rest)) => text + value + rest,
            None => text + "{" + part,
        }
    })
}

/// The person's own command that `route` displaces, which is mostly empty. `None` rules the route out.
fn displaced(route: &Route, profile: &Profile, given: &[String]) -> Option<Vec<String>> {
    let flag_is_given =
        items(given, &profile.args).iter().any(|item| Some(item.name()) == route.unless_flag.as_deref());
    let file_exists = route
        .unless_file
        .as_ref()
        .is_some_and(|path| expand_for(profile, path).is_ok_and(|it| Path::new(&it).exists()));
    if flag_is_given || file_exists {
        return None;
    }
    route.replaces.as_ref().map_or(Some(Vec::new()), |replaced| own_command(replaced, profile, given))
}

fn own_command(replaced: &Replaced, profile: &Profile, given: &[String]) -> Option<Vec<String>> {
    // One that is given as a flag comes later on the command line, and would win over Aye's.
    let sets_key = |value: &str| value.split('=').next().is_some_and(|key| key.trim() == replaced.key);
    let attached =
        |word: &String| replaced.flags.iter().any(|flag| word.strip_prefix(flag).is_some_and(sets_key));
    let mut flags = items(given, &profile.args).into_iter().filter(|item| item.is_any(&replaced.flags));
    if flags.any(|item| item.value().is_some_and(sets_key)) || given.iter().any(attached) {
        return None;
    }
    let layer = value_of(given, &replaced.layer_flags, &profile.args);
    for template in replaced.files.iter().filter(|template| layer.is_some() || !template.contains("{layer}"))
    {
        let text = match std::fs::read_to_string(
            expand_for(profile, template).ok()?.replace("{layer}", layer.unwrap_or_default()),
        ) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            text => text.ok()?,
        };
        if let Some(command) = text.parse::<toml::Table>().ok()?.remove(&replaced.key) {
            return command.try_into().ok();
        }
    }
    Some(Vec::new())
}

/// Hands the holder what a hook was told.
pub fn forward(socket: &Path, told: &[u8]) -> io::Result<()> {
    let mut connection = socket::connect(socket)?;
    connection.write_all(&wire::message(&ToHolder::Hook(serde_json::from_slice(told)?)))
}
