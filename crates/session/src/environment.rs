//! How an agent's environment differs from the person's.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use aye_pilot::args::skips_permissions;
use aye_pilot::profile::{Profile, Variable};
use aye_proto::{AgentId, Launch};
use aye_store::Home;

/// Set for an agent and all that it starts.
pub const AGENT_VARIABLE: &str = "AYE_AGENT";
/// They open a hub, through which an agent could approve its own acts.
pub const SECRET_VARIABLES: [&str; 4] = ["AYE_TOKEN", "AYE_SERVER", "AYE_PASSWORD", "AYE_NATS"];
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];

#[derive(Debug, thiserror::Error)]
#[error("the variable {0} is not set")]
pub struct Unset(pub String);

/// Fills in `${NAME}`, `${NAME:-default}` and a leading `~`.
pub fn expand(template: &str) -> Result<String, Unset> {
    fill(template, |name| env::var(name).ok())
}

/// The same with the variables as the agent has them.
pub fn expand_for(profile: &Profile, template: &str) -> Result<String, Unset> {
    fill(template, |name| variable_for(profile, name))
}

pub fn variable_for(profile: &Profile, name: &str) -> Option<String> {
    match profile.env.get(name) {
        Some(Variable::Text(text)) => expand(text).ok(),
        Some(Variable::Inherit(false)) => None,
        _ => env::var(name).ok(),
    }
}

fn fill(template: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, Unset> {
    let variable = |name: &str| variable(name).filter(|value| !value.is_empty()).map(Some).ok_or(());
    let filled = shellexpand::env_with_context(template, variable).map_err(|error| Unset(error.var_name))?;
    let home = || env::home_dir()?.into_os_string().into_string().ok();
    Ok(shellexpand::tilde_with_context(&filled, home).into_owned())
}

/// The assignment by which an agent's processes are known.
pub fn marker(id: &AgentId) -> String {
    format!("{AGENT_VARIABLE}={id}")
}

/// The agent that this process belongs to.
pub fn caller() -> Option<AgentId> {
    AgentId::try_from(env::var(AGENT_VARIABLE).ok()?).ok()
}

/// Prepares another process of Aye's, which gets the same home and none of the secrets.
pub fn hand_down(command: &mut Command, home: &Home) {
    // A relative one would mean another folder there.
    if env::var_os("AYE_HOME").is_some() {
        command.env("AYE_HOME", home.path());
    }
    SECRET_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
}

/// The profile's own variables. `None` removes one.
pub fn of_profile(profile: &Profile) -> Result<Vec<(String, Option<OsString>)>, Unset> {
    let changes = profile.env.iter().filter_map(|(name, variable)| match variable {
        Variable::Text(text) => Some(expand(text).map(|value| (name.clone(), Some(value.into())))),
        Variable::Inherit(inherit) => (!inherit).then(|| Ok((name.clone(), None))),
    });
    changes.collect()
}

pub fn of_launch(profile: &Profile, launch: &Launch) -> Result<Vec<(String, Option<OsString>)>, Unset> {
    let mut changes: Vec<_> =
        launch.variables.iter().map(|(name, value)| (name.clone(), Some(value.into()))).collect();
    changes.extend(of_profile(profile)?);
    changes.extend(SECRET_VARIABLES.map(|name| (name.to_owned(), None)));
    let mut set = |name: &str, value: &str| changes.push((name.to_owned(), Some(value.into())));
    set(AGENT_VARIABLE, launch.id.as_str());
    if let Some(proxy) = &launch.proxy {
        PROXY_VARIABLES.iter().for_each(|name| set(name, proxy));
    }
    if aye_sys::process::is_root() && skips_permissions(&launch.args, &profile.args) {
        profile.args.skip_as_root_env.iter().for_each(|(name, value)| set(name, value));
    }
    Ok(changes)
}
