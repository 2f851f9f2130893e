//! The three ways to run a launch that has been checked: attended, detached, or with no autopilot.

use std::io::{self, IsTerminal};
use std::process::Command;

use aye_pilot::args::{does_work, ends_in_a_list, for_sandbox};
use aye_pilot::profile::Profile;
use aye_proto::guard::Ground;
use aye_proto::{AgentId, Ending, Launch, Record, status};
use aye_session::client::Told;
use aye_session::launch::{self, LatePrompt, Origin};
use aye_session::protection::Sight;
use aye_session::{confinement, environment};
use aye_store::{Confinement, Home, Settings, prune, worktree};
use aye_sys::{Program, sandbox};

use super::options::Options;
use super::{needs_variable, prompt};
use crate::failure::Failure;
use crate::{fleet, ui};

/// A headless run or a housekeeping command has no dialogs, and must never be run twice.
pub fn directly(
    profile: &Profile,
    launch: Launch,
    options: &Options,
    ground: &Ground,
    home: &Home,
) -> Result<i32, Failure> {
    let cause = format!("these arguments run {} without its interface", profile.name);
    if options.detach || options.worktree.is_some() {
        return Err(Failure::usage(format!("{cause}, so there is no agent to detach or give a worktree"))
            .with_hint("Give the task as a prompt instead."));
    }
    // Its calls would count as the person's, who may approve anything.
    if options.team {
        return Err(Failure::usage(format!("{cause}, so there is no agent to join the team"))
            .with_hint("Give the task as a prompt instead, or use `ay loop --headless`."));
    }
    if launch.log_file.is_some() || launch.event_log.is_some() || launch.record.is_some() {
        ui::note(&format!("{cause}, so Aye writes no logs"));
    }
    let mut env =
        environment::of_launch(profile, &launch).map_err(|unset| needs_variable(profile, &unset))?;
    // It is no agent, and stays part of the one that ran it.
    env.retain(|(name, _)| name != environment::AGENT_VARIABLE);
    let sight = match launch.policy.guard
        && does_work(&launch.args, &profile.args)
        && own_sandbox(home).is_none()
    {
        false => Sight::Off,
        // With nobody to ask, such a CLI never leaves its own sandbox.
        true if Sight::of(profile, false, &launch.args, &std::env::current_dir()?) == Sight::Escalations => {
            Sight::Escalations
        }
        true => Sight::Nothing,
    };
    let confined = sight.needs_sandbox(launch.sandbox.wanted, sandbox::obstacle).map_err(Failure::usage)?;
    let confinement = confined
        .then(|| confinement::plan(ground, profile, &launch.id, home))
        .transpose()
        .map_err(Failure::usage)?;
    if let Some(confinement) = &confinement {
        ui::note(&Sight::Nothing.describe(true));
        env.extend(confinement.temporary.clone().map(|folder| ("TMPDIR".into(), Some(folder.into()))));
    } else if sight == Sight::Escalations {
        ui::note("the guard sees no command, and the CLI's own sandbox bounds writes");
    }
    let dashes =
        (launch.prompt.is_some() && ends_in_a_list(&launch.args, &profile.args)).then(|| "--".to_owned());
    let for_sandbox = if confinement.is_some() { for_sandbox(&launch.args, profile) } else { &[] };
    let argv = launch
        .command
        .into_iter()
        .chain(for_sandbox.iter().cloned())
        .chain(launch.args)
        .chain(dashes)
        .chain(launch.prompt)
        .collect();
    let replaced = aye_sys::process::replace_with(
        &mut Program { argv, env, writable: confinement.map(|it| it.writable) }.command(),
    );
    replaced.map_err(|error| Failure::new(format!("cannot run {}: {error}", profile.name)))
}

pub fn in_a_holder(
    mut launch: Launch,
    options: &Options,
    skills: Option<String>,
    settings: &Settings,
    home: &Home,
) -> Result<i32, Failure> {
    crate::commands::link::ensure(options.server.as_deref().or(settings.server.as_deref()), home)?;
    if prune::is_due(home) {
        // Tidying up is no reason to fail a launch.
        let _ = prune::by_rule(home);
    }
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
            own_sandbox(home).map(|(_, confinement)| confinement.nest).as_deref(),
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

/// The agent in whose sandbox this command runs.
fn own_sandbox(home: &Home) -> Option<(Record, Confinement)> {
    let agent = home.agent(&environment::caller()?).filter(|agent| agent.confined && agent.is_alive())?;
    home.agent_folder(&agent.id).confinement().ok()?.map(|confinement| (agent, confinement))
}

/// Where a holder in the present folder comes from.
fn origin(home: &Home) -> Result<Origin, Failure> {
    if let Some((agent, _)) = own_sandbox(home) {
        return fleet::with(home, &agent, "start an agent from", |remote| Ok(Origin::Parent(remote)));
    }
    let mut hold = Command::new(aye_sys::own_program()?);
    environment::hand_down(&mut hold, home);
    // The inherited PWD may name another folder.
    let here = std::env::current_dir()?;
    if std::env::var_os("PWD").is_some_and(|named| std::fs::canonicalize(named).ok().as_ref() != Some(&here))
    {
        hold.env("PWD", here);
    }
    hold.arg("hold");
    Ok(Origin::Own(hold))
}

pub fn detach(launch: Launch, home: &Home) -> Result<(), Failure> {
    launch::detached(launch, origin(home)?, |note| ui::note(&note))?.map_err(Failure::of_ending)
}

/// Prints the id of an agent that has started.
pub fn announce(id: &AgentId, as_json: bool, home: &Home) {
    if as_json { ui::json(&home.agent(id)) } else { ui::out(id.as_str()) }
}

fn attend(launch: Launch, skills: Option<String>, home: &Home) -> Result<i32, Failure> {
    let stdin_is_terminal = io::stdin().is_terminal();
    let on_terminal = stdin_is_terminal
        && io::stdout().is_terminal()
        && !launch.plan.as_ref().is_some_and(|plan| plan.headless);
    if !on_terminal && launch.policy.exit_on_idle.is_none() && launch.plan.is_none() {
        ui::note(
            "with no terminal and no --exit-on-idle, the agent runs until it or this command is stopped",
        );
    }
    let late_prompt =
        (launch.prompt.is_none() && launch.plan.is_none() && !stdin_is_terminal).then(|| -> LatePrompt {
            Box::new(move || {
                let prompt =
                    prompt::from_stdin(false).and_then(|text| prompt::complete(&text, skills.as_deref()));
                prompt.map_err(|failure| Ending::quiet(failure.report()))
            })
        });
    let report = launch.plan.as_ref().map(|_| format!("`ay report {}` tells of each round", launch.id));
    let ending =
        launch::attended(home, launch, origin(home)?, on_terminal, late_prompt, |told| match told {
            Told::Result(text) => ui::out(&text),
            Told::Note(text) => ui::note(&text),
        })?;
    ending.reason.iter().for_each(|reason| ui::note(reason));
    report.filter(|_| ending.status != status::USAGE).iter().for_each(|report| ui::hint(report));
    Ok(ending.status)
}
