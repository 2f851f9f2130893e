//! `ay crew`: its command line, and finding the crew that it means.

mod agent;
mod foreman;
mod report;
mod steps;

use std::time::Duration;

use aye_cruise::settings as read;
use aye_proto::{duration, status};
use aye_session::errand::flaw;

use aye_store::crew::{Checkout, Crew, Orders};
use aye_store::{Home, Settings};
use aye_tasks::crew::{Phase, Progress};

use crate::failure::Failure;
use crate::team::{Options, Team};
use crate::ui;

/// Have a crew of agents work through the task list, on a branch of its own
#[derive(clap::Args)]
#[command(after_help = "Run again, it continues the project's crew, with any option that you give changed.")]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// How many tasks to work on at once [default: 2]
    #[arg(short = 'n', long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    size: Option<u32>,
    /// The CLIs that take turns, each with a model if you like: claude:sonnet,codex [default: claude]
    #[arg(long, global = true, value_name = "LIST", value_delimiter = ',')]
    agents: Vec<String>,
    /// It must pass on each task's work, and again after the merge
    #[arg(long, global = true, value_name = "COMMAND")]
    verify: Option<String>,
    /// Count that command as failed after this long [default: 1h]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration::parse)]
    check_timeout: Option<Duration>,
    /// Take only the tasks with this tag
    #[arg(long = "tag", global = true, value_name = "TAG")]
    tags: Vec<String>,
    /// Leave a task to a person after this many setbacks [default: 3]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    attempts: Option<u32>,
    /// Take at most this many tasks that are added while it runs [default: 10]
    #[arg(long, global = true, value_name = "N")]
    max_added: Option<u32>,
    /// Stop when all agents together have reported this many dollars
    #[arg(long, global = true, value_name = "DOLLARS", value_parser = read::dollars)]
    max_cost: Option<f64>,
    /// Stop when all agents together have used this many tokens, such as 20m
    #[arg(long, global = true, value_name = "N", value_parser = read::tokens)]
    max_tokens: Option<u64>,
    /// Who pays, where a key in a variable would outrank your subscription
    #[arg(long, global = true, value_name = "WHO", value_parser = ["key", "subscription"])]
    pay: Option<String>,
    /// Pass each CLI's own flag for skipping permission dialogs
    #[arg(short, long, global = true)]
    yes: bool,
    /// Confine the agents, and the commands that run on their files
    #[arg(long, global = true)]
    sandbox: bool,
    /// Trust the worktrees even if that runs hooks which the repository ships
    #[arg(long, global = true)]
    trust: bool,
    /// Start a new crew from HEAD, and leave the last one's branch as it is
    #[arg(long)]
    new: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Continue the project's crew
    Resume,
    /// Stop it and its agents. Their work is kept
    Stop,
    /// Show what it has done so far
    #[command(alias = "status")]
    Report,
}

impl Args {
    /// `inside` is the folder that the command was given in, from the checkout's root.
    fn laid_over(&self, old: Option<&Orders>, inside: &str) -> Result<Orders, Failure> {
        let verify =
            self.verify.clone().or(old.map(|it| it.verify.clone())).filter(|it| !it.trim().is_empty());
        let verify = verify.ok_or_else(|| {
            Failure::usage("a crew needs a command that proves its work")
                .with_hint("Give it one, as in: ay crew --verify \"cargo test\"")
        })?;
        if let Some(why) = flaw(&verify, true) {
            return Err(Failure::usage(format!("--verify cannot work: {why}"))
                .with_hint("Check its spelling, its quotes and its path."));
        }
        // The agents are told the command, and so learn where it runs.
        let verify = match shlex::try_quote(&format!("./{inside}")) {
            Ok(folder) if self.verify.is_some() && !inside.is_empty() => {
                format!("cd {folder} || exit; {verify}")
            }
            _ => verify,
        };
        let list = |given: &[String], old: Option<&Vec<String>>| {
            Some(given.to_vec()).filter(|it| !it.is_empty()).or(old.cloned())
        };
        let mut passed_on = old.map(|it| it.passed_on.clone()).unwrap_or_default();
        let flags = [(self.yes, "--yes"), (self.sandbox, "--sandbox"), (self.trust, "--trust")];
        passed_on
            .extend(flags.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag.to_owned()));
        passed_on.extend(self.pay.as_ref().map(|who| format!("--pay={who}")));
        Ok(Orders {
            size: self.size.or(old.map(|it| it.size)).unwrap_or(2),
            agents: list(&self.agents, old.map(|it| &it.agents)).unwrap_or(vec!["claude".into()]),
            verify,
            check_timeout: self
                .check_timeout
                .or(old.map(|it| it.check_timeout))
                .unwrap_or(Duration::from_hours(1)),
            tags: list(&self.tags, old.map(|it| &it.tags)).unwrap_or_default(),
            attempts: self.attempts.or(old.map(|it| it.attempts)).unwrap_or(3),
            max_added: self.max_added.or(old.map(|it| it.max_added)).unwrap_or(10),
            max_cost: self.max_cost.or(old.and_then(|it| it.max_cost)),
            max_tokens: self.max_tokens.or(old.and_then(|it| it.max_tokens)),
            passed_on,
        })
    }
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let (team, as_json) = (&Team::at(args.options.root.as_ref(), home)?, args.options.wants_json());
    let latest = || Crew::latest(home, team.list.folder());
    let none =
        || Failure::usage("this project has no crew").with_hint("`ay crew --verify COMMAND` starts one.");
    if matches!(args.verb, Some(Verb::Stop)) {
        foreman::stop(&latest()?.ok_or_else(none)?, home)?;
    }
    if matches!(args.verb, Some(Verb::Stop | Verb::Report)) {
        report::show(&latest()?.ok_or_else(none)?, team, as_json)?;
        return Ok(status::DONE);
    }

    crate::spawning::allow(&Settings::load(home)?, home)?;
    let origin = Checkout::root_of(&team.root).map_err(|error| {
        Failure::usage(format!("a crew needs a git repository with a commit: {error}"))
            .with_hint("Run `git init`, and commit the files.")
    })?;
    let inside = team.root.strip_prefix(&origin).map(|it| it.to_string_lossy()).unwrap_or_default();
    let board = team.read()?;
    if !args.tags.is_empty() && !board.tasks().any(|task| args.tags.iter().all(|tag| task.tags.contains(tag)))
    {
        return Err(Failure::usage(format!("no task is tagged {}", args.tags.join(" and ")))
            .with_hint("`ay todo digest` shows the tags."));
    }
    let one_at_a_time = home.lock_the_crews()?;
    let mut crew = match latest()? {
        Some(crew) if crew.is_running(home) => {
            return Err(Failure::new(format!("{} is running", crew.name()))
                .with_hint("`ay crew report` shows it, and `ay crew stop` stops it."));
        }
        None if args.verb.is_some() => return Err(none()),
        Some(mut crew) if !args.new && (args.verb.is_some() || has_more_to_give(&crew, home)) => {
            crew.orders = args.laid_over(Some(&crew.orders), &inside)?;
            crew
        }
        earlier => {
            let crew = Crew::new(team.list.folder().into(), origin, args.laid_over(None, &inside)?)?;
            if !board.tasks().any(|task| !task.is_closed() && task.kind.is_work()) {
                return Err(Failure::new("the list has no open task")
                    .with_hint("Add some with `ay todo new` or `ay todo import`."));
            }
            earlier.iter().try_for_each(|earlier| foreman::disband(earlier, team))?;
            crew
        }
    };
    if !crew.tasks.is_empty() && !crew.checkout("merge", home).crew_branch_exists() {
        return Err(Failure::new(format!("the branch {} is gone", crew.branch()))
            .with_hint("`ay crew --new` starts from HEAD."));
    }
    agent::rehearse(&crew)?;
    let _running = crew.lock(home)?;
    let _ = std::fs::remove_file(crew.stop_request(home));
    crew.checkout("merge", home).found_the_crew_branch().map_err(Failure::new)?;
    crew.ending = None;
    crew.save(home)?;
    drop(one_at_a_time);
    ui::note(&format!(
        "{} works on the branch {}, which has only what was committed",
        crew.name(),
        crew.branch()
    ));
    if crew.origin.join(".gitmodules").exists() && !crew.orders.verify.contains("submodule") {
        ui::note("submodules are empty in its worktrees");
        ui::hint("If the checks need them, begin --verify with `git submodule update --init &&`.");
    }
    let crew = foreman::run(crew, team)?;
    report::show(&crew, team, as_json)?;
    Ok(crew.ending.map_or(status::FAILED, |it| it.status))
}

/// New tasks may build on its work, so it goes on until the person has merged or deleted its branch.
fn has_more_to_give(crew: &Crew, home: &Home) -> bool {
    let checkout = crew.checkout("merge", home);
    let is_unfinished = |progress: &Progress| !matches!(progress.phase, Phase::Merged { .. });
    let is_finished = crew.ending.as_ref().is_some_and(|it| it.status == status::DONE);
    checkout.crew_branch_exists()
        && (!is_finished && crew.tasks.values().any(is_unfinished) || !checkout.crew_branch_is_merged())
}
