//! Turns the flags, the settings and the launch that it may run in into the agent's options.

use std::path::{Path, PathBuf};

use aye_agent::config::servers_in;
use aye_agent::connect::Choice;
use aye_agent::places::read_text;
use aye_agent::{Mode, Opening, Options};
use aye_pilot::profile::Library;
use aye_proto::AgentId;
use aye_proto::guard::Ground;
use aye_session::confinement;
use aye_session::ground::{real, survey};
use aye_session::saved::Saved;
use aye_store::{Confinement, Home, Settings};
use aye_sys::sandbox;

use super::args::Args;
use crate::commands::guard::checked_ground;
use crate::failure::Failure;

/// The socket is the third word of the command that another CLI would run as its hook.
fn socket_in(file: &Path) -> Result<PathBuf, Failure> {
    let told: serde_json::Value = serde_json::from_slice(&std::fs::read(file)?).map_err(Failure::new)?;
    told["gate"][2].as_str().map(PathBuf::from).ok_or_else(|| Failure::new("the holder has named no socket"))
}

/// The holder keeps such flags as `--trust` to itself.
fn launch(home: &Home) -> Option<Saved> {
    let id = aye_session::environment::caller()?;
    home.agent(&id)
        .filter(|agent| agent.cli == "code")
        .and_then(|_| Saved::load(&home.agent_folder(&id)).ok())
}

fn confine(ground: &Ground, home: &Home) -> Result<Confinement, Failure> {
    let mut profile =
        Library::new(home.profiles()).load("code").map_err(|error| Failure::of_profile(error, home, []))?;
    // Its sessions are no business of its commands.
    profile.sandbox.state.clear();
    let mut plan = confinement::plan(ground, &profile, &AgentId::random()?, home).map_err(Failure::usage)?;
    plan.writable.retain(|path| *path != plan.nest);
    Ok(plan)
}

/// Also gives what the person should know about its protection.
pub fn of(
    args: &Args,
    home: &Home,
    cwd: &Path,
    is_attended: bool,
) -> Result<(Options, Option<String>), Failure> {
    let (settings, launch) = (Settings::load(home)?, launch(home).filter(|it| it.cwd == cwd));
    let opened: Vec<PathBuf> = args
        .allow_write
        .iter()
        .chain(launch.iter().flat_map(|it| &it.sandbox.allow_write))
        .map(|it| real(it))
        .collect();
    let ground = checked_ground(cwd, &opened, home, &settings)?;
    let wanted = (args.sandbox || args.no_sandbox)
        .then_some(args.sandbox)
        .or(launch.as_ref().and_then(|it| it.sandbox.wanted));
    let wanted =
        wanted.or(settings.sandbox).or(survey(cwd, &[], home, &settings)?.wants_sandbox.then_some(true));
    let (sandbox, warning) = match (wanted, sandbox::obstacle()) {
        (Some(false), _) => (None, None),
        (Some(true), Some(why)) => {
            return Err(Failure::usage(format!("there can be no sandbox: {why}"))
                .with_hint("Use a container instead."));
        }
        (None, Some(why)) => (None, Some(format!("commands are guarded but not sandboxed: {why}"))),
        (_, None) => {
            let is_homeless = ground
                .project
                .is_none()
                .then(|| "commands cannot write in your home folder, so start it in a project's".to_owned());
            (Some(confine(&ground, home)?), is_homeless)
        }
    };
    let mut servers = std::collections::BTreeMap::new();
    for given in &args.mcp_config {
        let text = if given.trim_start().starts_with('{') {
            Ok(Some(given.clone()))
        } else {
            read_text(given.as_ref())
        };
        let found = text.and_then(|it| servers_in(&it.ok_or("there is no such file")?));
        servers.extend(found.map_err(|why| Failure::usage(format!("--mcp-config is wrong: {why}")))?);
    }
    let options = Options {
        home: home.clone(),
        cwd: cwd.into(),
        ground,
        choice: Choice { provider: args.provider.clone(), model: args.model.clone() },
        mode: args.mode.or(args.yes.then_some(Mode::Auto)),
        opening: match args.resume.clone().or(args.continues.then_some(None)) {
            Some(wanted) => Opening::Resume(wanted),
            None => Opening::New(args.session_id.clone()),
        },
        max_turns: args.max_turns,
        max_cost: args.max_cost,
        is_attended,
        is_trusted: args.trust || launch.as_ref().is_some_and(|it| it.trust),
        has_guard: args.guard.or(launch.map(|it| it.guard)).unwrap_or(settings.guard),
        sandbox,
        holder: args.holder.as_deref().map(socket_in).transpose()?,
        servers,
    };
    Ok((options, warning))
}
