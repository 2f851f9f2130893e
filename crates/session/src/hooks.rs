//! Per-launch hooks: how they are added without touching the CLI's settings, and how they reach the holder.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use aye_pilot::args::{items, skips_permissions, value_of};
use aye_pilot::meter;
use aye_pilot::profile::{Profile, Replaced, Route, Source};
use aye_proto::digest;
use aye_proto::plan::Gauges;
use aye_proto::wire::{self, ToHolder};
use aye_store::{AgentFolder, MAX_GUARD_WAIT};
use aye_sys::{files, socket};

use crate::environment::expand_for;
use crate::protection::is_off;
use crate::remote::{Remote, RemoteError};

/// What a launch needs for its hooks to fire.
#[derive(Default)]
pub struct Installed {
    pub args: Vec<String>,
    pub env: Vec<(String, Option<OsString>)>,
    /// The hooks that tell of turns are among them.
    pub reports: bool,
    /// The guard is asked before each tool.
    pub gates: bool,
}

/// Writes the hook files into the agent's folder. `None` if no route leaves the person's own setup whole.
pub fn install(
    profile: &Profile,
    given: &[String],
    place: &Path,
    agent: &AgentFolder,
    in_a_loop: bool,
) -> io::Result<Option<Installed>> {
    let folder = &agent.run();
    let (found, no_route) = (
        profile.hooks.routes.iter().find_map(|route| Some((route, displaced(route, profile, given)?))),
        Route::default(),
    );
    let (is_blinded, reports) = (is_off(&profile.guard.hook_off, profile, given, place), found.is_some());
    let gate_apart = profile.hooks.gate.clone().filter(|_| !is_blinded).unwrap_or_default();
    let Some((route, theirs)) = found.or((!gate_apart.args.is_empty()).then_some((&no_route, Vec::new())))
    else {
        return Ok(None);
    };
    let text = |path: &Path| {
        path.to_str().map(str::to_owned).ok_or_else(|| io::Error::other("a path is not Unicode"))
    };
    let mut argv = vec![text(&aye_sys::own_program()?)?, "hook".into(), text(&agent.socket())?];
    if !theirs.is_empty() {
        argv.extend([format!("--then={}", serde_json::to_string(&theirs)?)]);
    }
    let command = shlex::try_join(argv.iter().map(String::as_str)).map_err(io::Error::other)?;
    let patience = Some(profile.guard.patience)
        .filter(|it| !it.is_zero())
        .map(|it| format!("--patience={}", it.as_secs().max(1)));
    let mut gate_argv = vec![argv[0].as_str(), "gate", &argv[2]];
    gate_argv.extend(profile.guard.refusal.iter().flat_map(|template| ["--refusal", template]));
    gate_argv.extend(patience.as_deref());
    // Status 2 with a reason is the only failure that stops a tool. The shell may be fish.
    let gate = shlex::try_join(gate_argv.iter().copied()).map_err(io::Error::other)?
        + " || sh -c 'echo Aye did not let this run. >&2; exit 2'";
    let mut values = vec![
        ("gate}", serde_json::to_string(&gate)?),
        ("gate_argv}", serde_json::to_string(&gate_argv)?),
        ("folder}", text(folder)?),
        ("argv}", serde_json::to_string(&argv)?),
        ("command}", serde_json::to_string(&command)?),
        ("skips_permissions}", skips_permissions(given, &profile.args).to_string()),
    ];

    values.push(("meter}", fill(if in_a_loop { &profile.meter.hook } else { "" }, &values)));
    let names: Vec<String> = gate_apart.hashed.keys().map(|name| format!("sha256:{name}}}")).collect();
    for (name, template) in names.iter().zip(gate_apart.hashed.values()) {
        let hash = digest(fill(template, &values));
        values.push((name, hash));
    }
    let filled = profile.hooks.files.iter().map(|(name, template)| (name.as_str(), fill(template, &values)));
    for (name, text) in filled.chain(route.scripts().map(|(name, text)| (name, text.to_owned()))) {
        let path = folder.join(name);
        files::create_private_folder(path.parent().unwrap_or(folder))?;
        files::private().write(true).create(true).truncate(true).open(path)?.write_all(text.as_bytes())?;
    }
    let args = route.args.iter().chain(&gate_apart.args).map(|template| fill(template, &values)).collect();
    let env = route
        .env
        .iter()
        .map(|(name, template)| (name.clone(), Some(fill(template, &values).into())))
        .collect();
    Ok(Some(Installed {
        args,
        env,
        reports,
        gates: route.gates && !is_blinded || !gate_apart.args.is_empty(),
    }))
}

/// One pass, so that a value that looks like a placeholder stays as it is.
pub(crate) fn fill(template: &str, values: &[(&str, String)]) -> String {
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

/// Asks the holder whether the tool or the prompt that a hook was told of may go ahead.
pub fn ask(socket: &Path, told: &[u8], patience: Option<Duration>) -> Result<(), RemoteError> {
    let told = serde_json::from_slice(told).map_err(io::Error::from)?;
    let mut remote = Remote::at(socket)?;
    remote.set_patience(patience.or(Some(MAX_GUARD_WAIT + Duration::from_mins(10))))?;
    remote.order(&ToHolder::Gate(told)).map(drop)
}

/// What a loop with these arguments will learn of its spending.
pub fn gauges(
    profile: &Profile,
    given: &[String],
    place: &Path,
    has_hooks: bool,
    is_headless: bool,
) -> Gauges {
    let is_on = has_hooks && !is_off(&profile.guard.hook_off, profile, given, place);
    let route = profile.hooks.routes.iter().find(|route| is_on && displaced(route, profile, given).is_some());
    let loads = |name: &str| route.is_some_and(|route| route.args.iter().any(|arg| arg.ends_with(name)));
    let is_metered = profile.hooks.files.iter().any(|(name, text)| text.contains("{meter}") && loads(name));
    let sources =
        [(Source::Stream, is_headless), (Source::Ledger, is_on), (Source::Hook, is_metered && !is_headless)];
    meter::gauges(
        profile,
        &sources.into_iter().filter_map(|(source, is_read)| is_read.then_some(source)).collect::<Vec<_>>(),
    )
}
