//! The three ways to run a launch that has been checked: attended, detached, or with no autopilot.

use std::io::{self, IsTerminal};
use std::process::Command;

use aye_pilot::profile::Profile;
use aye_proto::{AgentId, Ending, Launch};
use aye_session::client::Told;
use aye_session::environment;
use aye_session::launch::{self, LatePrompt};
use aye_store::{Home, Settings, worktree};
use aye_sys::Program;

use super::options::Options;
use super::{needs_variable, prompt};
use crate::failure::Failure;
use crate::ui;

/// A headless run or a housekeeping command has no dialogs, and must never be run twice.
pub fn directly(profile: &Profile, launch: Launch, options: &Options) -> Result<i32, Failure> {
    let cause = format!("these arguments run {} without its interface", profile.name);
    if options.detach || options.worktree.is_some() {
        return Err(Failure::usage(format!("{cause}, so there is no agent to detach or give a worktree"))
            .with_hint("Give the task as a prompt instead."));
    }
    if launch.log_file.is_some() || launch.event_log.is_some() || launch.record.is_some() {
        ui::note(&format!("{cause}, so Aye writes no logs"));
    }
    let mut env =
        environment::of_launch(profile, &launch).map_err(|unset| needs_variable(profile, &unset))?;
    // It is no agent, and stays part of the one that ran it.
    env.retain(|(name, _)| name != environment::AGENT_VARIABLE);
    let argv = launch.command.into_iter().chain(launch.args).chain(launch.prompt).collect();
    let replaced = aye_sys::process::replace_with(&mut Program { argv, env }.command());
    replaced.map_err(|error| Failure::new(format!("cannot run {}: {error}", profile.name)))
}

pub fn in_a_holder(
    mut launch: Launch,
    options: &Options,
    skills: Option<String>,
    settings: &Settings,
    home: &Home,
) -> Result<i32, Failure> {
    let id = launch.id.clone();
    if let Some(branch) = &options.worktree {
        // A name that was used before has a branch with another agent's work on it.
        let fresh = launch
            .name
            .as_ref()
            .map_or(format!("aye/{id}"), |name| format!("aye/{}-{id}", name.replace('.', "-")));
        let made = worktree::create(
            home,
            &id,
            &std::env::current_dir()?,
            branch.as_ref().unwrap_or(&fresh),
            &settings.worktree_copy,
        );
        let (worktree, folder) = made.map_err(|error| {
            worktree::take_back(home, &id);
            Failure::usage(format!("cannot make a worktree: {error}"))
                .with_hint("It needs a git repository with a commit, and a branch that is not checked out.")
        })?;
        std::env::set_current_dir(folder)?;
        launch.worktree = Some(worktree);
    }
    let place = launch
        .worktree
        .as_ref()
        .map(|it| format!("its worktree is {}, on the branch {}", it.path.display(), it.branch));
    let status = match options.detach {
        true => detach(launch, home).map(|()| announce(&id, options.json, home)).map(|()| 0),
        false => attend(launch, skills, home),
    };
    match place {
        Some(_) if home.agent(&id).is_none() => worktree::take_back(home, &id),
        Some(place) => ui::note(&place),
        None => {}
    }
    status
}

/// The command that makes this program a holder, in the present folder.
fn hold(home: &Home) -> io::Result<Command> {
    let mut hold = Command::new(std::env::current_exe()?);
    // A relative AYE_HOME would mean another folder there, and so would PWD.
    if std::env::var_os("AYE_HOME").is_some() {
        hold.env("AYE_HOME", home.path());
    }
    let here = std::env::current_dir()?;
    if std::env::var_os("PWD").is_some_and(|named| std::fs::canonicalize(named).ok().as_ref() != Some(&here))
    {
        hold.env("PWD", here);
    }
    hold.arg("hold");
    Ok(hold)
}

pub fn detach(launch: Launch, home: &Home) -> Result<(), Failure> {
    launch::detached(launch, hold(home)?, |note| ui::note(&note))?.map_err(Failure::of_ending)
}

/// Prints the id of an agent that has started.
pub fn announce(id: &AgentId, as_json: bool, home: &Home) {
    if as_json { ui::json(&home.agent(id)) } else { ui::out(id.as_str()) }
}

fn attend(launch: Launch, skills: Option<String>, home: &Home) -> Result<i32, Failure> {
    let stdin_is_terminal = io::stdin().is_terminal();
    let on_terminal = stdin_is_terminal && io::stdout().is_terminal();
    if !on_terminal && launch.policy.exit_on_idle.is_none() {
        ui::note(
            "with no terminal and no --exit-on-idle, the agent runs until it or this command is stopped",
        );
    }
    let late_prompt = (launch.prompt.is_none() && !stdin_is_terminal).then(|| -> LatePrompt {
        Box::new(move || {
            let prompt =
                prompt::from_stdin(false).and_then(|text| prompt::complete(&text, skills.as_deref()));
            prompt.map_err(|failure| Ending::quiet(failure.report()))
        })
    });
    let ending = launch::attended(home, launch, hold(home)?, on_terminal, late_prompt, |told| match told {
        Told::Result(text) => ui::out(&text),
        Told::Note(text) => ui::note(&text),
    })?;
    ending.reason.iter().for_each(|reason| ui::note(reason));
    Ok(ending.status)
}
