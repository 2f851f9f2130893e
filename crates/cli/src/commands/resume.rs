//! `ay resume`

use aye_cruise::Tally;
use aye_proto::plan::{Plan, Seat};
use aye_proto::{Comeback, Launch, Policy, Record};
use aye_session::account::Fingerprint;
use aye_session::remote::end_leftovers;
use aye_session::saved::{LAUNCHER, PROXY, Saved};
use aye_session::seat;
use aye_store::{AgentFolder, Home, RunLog, Settings, worktree};

use super::attach;
use super::launch::{self, program};
use crate::failure::Failure;
use crate::fleet;

/// Bring back an agent that has ended, in its conversation and folder, with its flags. A loop goes on where it was
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// Show it on this terminal instead of leaving it detached
    #[arg(short, long)]
    attach: bool,
    /// Print one JSON object
    #[arg(long, conflicts_with = "attach")]
    json: bool,
    #[command(flatten)]
    how: How,
}

#[derive(Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct How {
    /// Begin a new conversation
    #[arg(long)]
    fresh: bool,
    /// Go ahead though another account may pay
    #[arg(long)]
    new_account: bool,
    /// Change a setting of its loop first, as `ay set` would
    #[arg(long, value_name = "KEY=VALUE", value_parser = super::set::pair)]
    set: Vec<(String, String)>,
    /// The proxy, if it had a password and so was not kept
    #[arg(long, value_name = "ADDRESS")]
    proxy: Option<String>,
    /// The wrapper, if it had a secret and so was not kept
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// More arguments for the CLI, such as those that held a secret
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<String>,
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let agent = fleet::find(home, &args.agent)?;
    bring_back(&agent, &args.how, home)?;
    if args.attach {
        return attach::to(&fleet::find(home, agent.id.as_str())?, false, home);
    }
    launch::announce(&agent.id, args.json, home);
    Ok(0)
}

/// The agent's loop if it had one, and whether that has more to do.
fn unfinished_loop(
    folder: &AgentFolder,
    changes: &[(String, String)],
) -> Result<Option<(Plan, bool)>, String> {
    let mut tally = Tally::default();
    if RunLog::exists(folder) {
        RunLog::read(folder).map_err(|error| error.to_string())?.for_each(|line| tally.apply(&line));
    }
    for (key, text) in changes {
        if tally.plan.seats.is_empty() {
            return Err("it had no loop to change".into());
        }
        aye_cruise::settings::set(&mut tally.plan, key, text, tally.done)
            .map_err(|why| format!("{key}: {why}"))?;
        tally.is_complete = false;
    }
    if tally.is_complete && tally.plan.headless {
        return Err("its loop has run to its end".into());
    }
    Ok((!tally.plan.seats.is_empty()).then_some((tally.plan, !tally.is_complete)))
}

pub fn bring_back(agent: &Record, how: &How, home: &Home) -> Result<(), Failure> {
    let settings = Settings::load(home)?;
    crate::spawning::allow(&settings, home)?;
    let _one_at_a_time = home.lock_the_ended()?;
    let agent = &fleet::find(home, agent.id.as_str())?;
    let (label, folder) = (agent.label(), home.agent_folder(&agent.id));
    if agent.is_alive() {
        let hint = format!("`ay attach {label}` shows it, and `ay restart {label}` starts its CLI again.");
        return Err(Failure::new(format!("{label} is running")).with_hint(hint));
    }
    let refusal =
        |cause: String, hint: String| Failure::new(format!("cannot resume {label}: {cause}")).with_hint(hint);
    let saved = Saved::load(&folder).map_err(|error| {
        refusal(format!("{}: {error}", folder.launch().display()), "Start a new agent.".into())
    })?;

    let plan = unfinished_loop(&folder, &how.set)
        .map_err(|why| refusal(why, format!("To give it more to do: ay resume {label} --set loops=+5")))?;
    let first = plan
        .as_ref()
        .map_or(Seat { cli: agent.cli.clone(), ..Seat::default() }, |(plan, _)| plan.seats[0].clone());
    let profile = seat::profile(&first, home).map_err(|error| Failure::of_profile(error, home, []))?;
    let mut plan = plan.filter(|(_, is_unfinished)| *is_unfinished).map(|(plan, _)| plan);
    // A relative path in its launcher or its account means what it meant then.
    std::env::set_current_dir(&saved.cwd).map_err(|error| {
        refusal(format!("{}: {error}", saved.cwd.display()), "Put the folder back.".into())
    })?;

    if let Some(change) =
        saved.account.change(&Fingerprint::take(&profile, agent.id.as_str())).filter(|_| !how.new_account)
    {
        return Err(refusal(
            change,
            format!("Set things as they were, or run `ay resume {label} --new-account`."),
        ));
    }
    let is_given = |flag: &&String| match flag.as_str() {
        PROXY if how.proxy.is_some() => true,
        LAUNCHER if how.launcher.is_some() => true,
        flag => how.args.iter().any(|word| word.starts_with(flag)),
    };
    if let Some(flag) = saved.withheld.iter().find(|flag| !is_given(flag)) {
        let dashes = if [PROXY, LAUNCHER].contains(&flag.as_str()) { "" } else { "-- " };
        return Err(refusal(
            format!("its {flag} may hold a secret, and so was not kept"),
            format!("Give it again: ay resume {label} {dashes}{flag} …"),
        ));
    }
    let conversation = agent
        .conversation
        .clone()
        .filter(|_| !how.fresh && !profile.conversation.resume.is_empty() && agent.cli == profile.name);
    if conversation.is_none() && agent.has_turns && !how.fresh && plan.is_none() {
        return Err(refusal(
            "Aye cannot tell which conversation to reopen".into(),
            format!("`ay resume {label} --fresh` begins a new one."),
        ));
    }
    launch::check_variables(&profile)?;
    super::guard::checked_ground(&saved.cwd, &[], home, &settings)?;
    if let Some(plan) = &mut plan {
        // The first seat's account is the one that was checked above.
        let key_may_pay = how.new_account || plan.key_may_pay || plan.seats.len() == 1;
        let hint = format!("Unset it, or run `ay resume {label} --new-account`.");
        super::looping::agent::tell(&super::looping::agent::ready(
            &mut plan.seats,
            saved.launcher.as_ref(),
            key_may_pay,
            &hint,
            home,
        )?);
    }
    let launcher = how.launcher.clone().or(saved.launcher);
    let given = [saved.args, how.args.clone()].concat();
    let launch = Launch {
        id: agent.id.clone(),
        name: agent.name.clone(),
        parent: agent.parent.clone(),
        cli: profile.name.clone(),
        command: program::of(launcher.as_deref(), &profile)?,
        launcher,
        args: if conversation.is_some() {
            given
        } else {
            aye_pilot::args::without_conversation(&given, &profile)
        },
        prompt: None,
        hooks: saved.hooks,
        team: saved.team,
        proxy: how.proxy.as_deref().map(launch::proxy_url).transpose()?.or(saved.proxy),
        policy: Policy {
            restart: saved.restart,
            trust: saved.trust,
            guard: saved.guard,
            bg_wait: saved.bg_wait,
            max_wait: saved.max_wait,
            ..settings.policy()
        },
        sandbox: saved.sandbox,
        variables: Vec::new(),
        notify: settings.notify(),
        log_file: saved.log_file,
        event_log: saved.event_log,
        record: None,
        worktree: worktree::of(&folder).ok().flatten(),
        plan: plan.map(Box::new),
        comeback: Some(Comeback { conversation, read_only: agent.read_only, prompt: agent.prompt.clone() }),
    };
    // A CLI that outlived its holder must not share the conversation with the new one.
    if agent.exit_status.is_none() {
        end_leftovers(home, &agent.id);
    }
    super::link::ensure(settings.server.as_deref(), home)?;
    launch::detach(launch, home)
}
