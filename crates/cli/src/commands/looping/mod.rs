//! `ay loop` and `ay research`: turns the command line into a plan, and starts it in a holder.

pub mod agent;
mod checks;
pub mod options;

use std::path::PathBuf;

use aye_cruise::settings;
use aye_pilot::args::{is_direct, items};
use aye_pilot::profile::Args;
use aye_proto::plan::{Bounds, Metric, Plan};
use aye_session::errand::read_brief;
use aye_session::seat;
use aye_store::{Home, Settings};
use clap::FromArgMatches;

use super::launch::options::{Parted, part};
use super::launch::{self, prompt};
use crate::failure::Failure;
use options::{Options, Pay};

/// For a loop with a goal and no bound.
const DEFAULT_ROUNDS: u32 = 25;
const RESEARCH_MINUTES: std::time::Duration = std::time::Duration::from_mins(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Loop,
    Research,
}

/// Prints the help or a usage error and exits, if that is what the flags come to.
fn parse(parted: &Parted) -> Options {
    let matches = options::command()
        .get_matches_from(std::iter::once("ay").chain(parted.ours.iter().map(String::as_str)));
    Options::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
}

pub fn run(words: &[String], kind: Kind) -> Result<i32, Failure> {
    let (words, after_dashes) = words
        .iter()
        .position(|word| word == "--")
        .map_or((words, &[][..]), |at| (&words[..at], &words[at + 1..]));
    let home = Home::find()?;
    let settings = Settings::load(&home)?;

    // The CLI's own flags are not known until the CLI is.
    let first_look = part(words, &Args::default(), &options::command());
    let early = parse(&first_look);
    let has_other_task = early.command.is_some() || early.brief.is_some() || !after_dashes.is_empty();
    let is_alone = items(&first_look.theirs, &Args::default()).len() == 1;
    let leading = first_look.leading_word.as_ref().filter(|word| {
        kind == Kind::Loop
            && early.agent.is_none()
            && (has_other_task || !is_alone && agent::find(word, early.launch.cli.as_deref(), &home).is_ok())
    });
    let named = leading.or(early.agent.as_ref()).or(early.launch.cli.as_ref());
    let default = if kind == Kind::Research { "claude" } else { &settings.cli };
    let found = agent::find(named.map_or(default, String::as_str), early.launch.cli.as_deref(), &home)?;
    let mut parted = part(words, &found.profile.args, &options::command());
    if leading.is_some() {
        parted.drop_leading_word();
    }
    let mut options = parse(&parted);
    let (args, bare) = part_the_rest(&parted, &found.profile.args)?;
    let given = [found.args, args].concat();
    if is_direct(&given, &found.profile.args) {
        return Err(Failure::usage(format!(
            "these arguments run {} without its interface",
            found.profile.name
        ))
        .with_hint("Use --headless instead."));
    }
    let task = task(kind, &mut options, bare, after_dashes, &home)?;

    // Until here, a relative path has meant what the person's shell completed.
    for path in [
        &mut options.brief,
        &mut options.launch.log_file,
        &mut options.launch.event_log,
        &mut options.launch.record,
    ]
    .into_iter()
    .flatten()
    {
        *path = std::path::absolute(&path)?;
    }
    if let Some(folder) = &options.cwd {
        std::env::set_current_dir(folder).map_err(|error| {
            Failure::usage(format!("cannot work in {}: {error}", folder.display()))
                .with_hint("Give --cwd a folder that exists.")
        })?;
    }
    options.brief.as_deref().map(read_brief).transpose().map_err(Failure::usage)?;
    checks::commands_exist(&options)?;
    let skills = if options.launch.use_skills { prompt::skills(&std::env::current_dir()?)? } else { None };
    let task = prompt::complete(&task, skills.as_deref())?.unwrap_or_default();

    options.launch.launcher = options.launch.launcher.take().or(found.launcher);
    let mut given = given;
    if options.launch.yes && !aye_pilot::args::skips_permissions(&given, &found.profile.args) {
        given.extend_from_slice(&found.profile.args.skip_permissions);
    }
    let mut plan = plan(kind, task, &options, &settings, &home)?;
    plan.seats =
        agent::seats(&found.profile, &given, &options, settings.hooks && !options.launch.no_hooks, &home)?;
    settings::check(&plan)
        .map_err(|why| Failure::usage(why).with_hint("Bound it with --loops, --minutes or --for instead."))?;
    let hint = "Choose with --pay subscription or --pay key. --max-cost caps what a key is billed.";
    let mut lines =
        agent::ready(&mut plan.seats, options.launch.launcher.as_ref(), plan.key_may_pay, hint, &home)?;
    if plan.bounds.cost.is_none() && plan.seats[0].gauges.cost && lines[0].contains("by use") {
        lines[0] += ". --max-cost sets a cap";
    }
    if options.loops.is_none() && plan.bounds.loops == Some(DEFAULT_ROUNDS) {
        lines.push(format!("it stops after {DEFAULT_ROUNDS} rounds at the latest; --loops, --for or --max-cost sets another bound"));
    }

    if plan.metric.is_some() && options.launch.worktree.is_none() {
        lines.push("a worse round is reverted, with any edit that you make here during it".into());
    }

    // Unlike a later seat, the first keeps a flag that picks its conversation.
    let picks = items(&given, &found.profile.args)
        .into_iter()
        .filter(|item| item.is_any(&found.profile.conversation.chosen_by));
    let args = picks
        .flat_map(|item| item.words)
        .cloned()
        .chain(seat::args(&plan.seats[0], &found.profile, (&given, &found.profile), plan.headless))
        .collect();
    let (mut launch, _) = launch::describe(&found.profile, &options.launch, args, None, &settings, &home)?;
    launch.plan = Some(plan.into());
    agent::tell(&lines);
    if options.dry_run {
        return Ok(0);
    }
    launch::in_a_holder(launch, &options.launch, None, &settings, &home)
}

/// Gives the CLI's flags, and the words that are no flag's. A mistyped flag of Aye's must not reach the CLI.
fn part_the_rest(parted: &Parted, rules: &Args) -> Result<(Vec<String>, Vec<String>), Failure> {
    let (mut args, mut bare, mut position) = (Vec::new(), Vec::new(), 0);
    for item in items(&parted.theirs, rules) {
        let is_forced = parted.forced.contains(&position);
        let is_known = [&rules.switches, &rules.values, &rules.lists, &rules.skip_permissions]
            .into_iter()
            .any(|flags| item.is_any(flags));
        match item.words {
            words if is_forced || is_known || rules.shared.contains_key(item.name()) => {
                args.extend_from_slice(words)
            }
            words if !item.name().starts_with('-') => bare.extend_from_slice(words),
            _ => {
                let flags = options::command()
                    .get_arguments()
                    .filter_map(|arg| Some(format!("--{}", arg.get_long()?)))
                    .collect::<Vec<_>>();
                let guess = flags
                    .iter()
                    .find(|flag| strsim::damerau_levenshtein(flag, item.name()) <= 2)
                    .map(|flag| format!("Did you mean {flag}? "));
                let hint = format!(
                    "{}`ay loop --help` lists them, and --cli-arg passes a flag to the CLI.",
                    guess.unwrap_or_default()
                );
                return Err(Failure::usage(format!("`{}` is not one of the loop's options", item.name()))
                    .with_hint(hint));
            }
        }
        position += item.words.len();
    }
    Ok((args, bare))
}

fn task(
    kind: Kind,
    options: &mut Options,
    mut bare: Vec<String>,
    after_dashes: &[String],
    home: &Home,
) -> Result<String, Failure> {
    if kind == Kind::Research {
        options.headless = true;
        options.brief =
            options.brief.take().or_else(|| (!bare.is_empty()).then(|| PathBuf::from(bare.remove(0))));
        if options.brief.is_none() {
            return Err(Failure::usage("no brief is named")
                .with_hint("Write the task in a file, and run `ay research program.md`."));
        }
    }
    let is_only_an_agent =
        |word: &String| aye_pilot::profile::Library::new(home.profiles()).names().contains(word.as_str());
    let sources = [Some(bare.join(" ")), options.command.clone(), Some(after_dashes.join(" "))];
    match &sources.into_iter().flatten().filter(|text| !text.trim().is_empty()).collect::<Vec<_>>()[..] {
        _ if bare.len() > 1 => {
            Err(Failure::usage(format!("`{}` is no agent, and the task is more than one argument", bare[0]))
                .with_hint("Put the task in quotes. `ay doctor` lists the CLIs."))
        }
        [dash] if dash == "-" => prompt::read_stdin(),
        [task] if !bare.iter().any(is_only_an_agent) => Ok(task.clone()),
        [] if options.brief.is_some() => Ok(String::new()),
        [] | [_] => Err(Failure::usage("the loop has no task")
            .with_hint("Give it one, as in: ay loop claude \"fix the next test\" -l 5")),
        _ => Err(Failure::usage("the task is given twice")
            .with_hint("Give it as an argument, with --command, or after `--`.")),
    }
}

fn plan(
    kind: Kind,
    task: String,
    options: &Options,
    settings: &Settings,
    home: &Home,
) -> Result<Plan, Failure> {
    let theme = settings::theme(options.theme.as_ref().unwrap_or(&settings.theme)).map_err(Failure::usage)?;
    let mut plan = Plan {
        task,
        brief: options.brief.clone(),
        headless: options.headless,
        exit_on_done: options.exit_on_done || options.launch.exit_on_idle.is_some(),
        theme,
        delay: options.delay,
        timeout: options.timeout,
        hard_timeout: Some(options.hard_timeout.unwrap_or(settings.hard_timeout)).filter(|it| !it.is_zero()),
        bg_wait: options.launch.bg_wait.unwrap_or(settings.bg_wait),
        until: options.until.clone(),
        clear: options.clear,
        restart: options.restart,
        window: options.time,
        condition: options.condition.clone(),
        done_when: options.done_when.clone(),
        metric: options.metric.clone().zip(options.goal).map(|(command, goal)| Metric { command, goal }),
        protect: checks::repository(options, home)?,
        check_timeout: options.check_timeout,
        bounds: Bounds {
            loops: options.loops,
            minutes: options.minutes,
            wall: options.wall,
            cost: options.max_cost,
            tokens: options.max_tokens,
            usage: options.max_usage,
            stall: options.stall,
        },
        seats: Vec::new(),
        key_may_pay: options.pay == Some(Pay::Key),
    };
    if kind == Kind::Research && options.loops.is_none() && options.wall.is_none() {
        plan.bounds.minutes.get_or_insert(RESEARCH_MINUTES);
    }
    if !settings::is_bounded(&plan) {
        let has_goal = plan.done_when.is_some() || plan.metric.is_some() || plan.bounds.stall.is_some();
        plan.bounds.loops = Some(if has_goal { DEFAULT_ROUNDS } else { 1 });
    }
    Ok(plan)
}
