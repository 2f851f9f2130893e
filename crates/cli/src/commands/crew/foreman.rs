//! Runs a crew: claims ready tasks, gives each a thread, and says how it all ended.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use aye_proto::{Ending, status};
use aye_store::crew::Crew;
use aye_store::{Home, Settings};
use aye_sys::{locked, tree};
use aye_tasks::{Liveness, Task, TaskId};
use jiff::Timestamp;

use super::steps;
use crate::commands::stop;
use crate::failure::Failure;
use crate::team::Team;

/// Agents, tasks and requests to stop all change in other processes.
pub const POLL: Duration = Duration::from_millis(200);
const STOPPED: i32 = 130;

/// What the tasks' threads share.
pub struct Site<'a> {
    pub home: &'a Home,
    pub copy: Vec<String>,
    crew: Mutex<Crew>,
    /// The verify commands that run now.
    pub checks: Mutex<BTreeSet<u32>>,
    pub merging: Mutex<()>,
    /// Git cannot add or remove two at once, and a fetch looks into them all.
    pub worktrees: Mutex<()>,
    interrupted: Arc<AtomicBool>,
    halt: OnceLock<Ending>,
}

impl Site<'_> {
    pub fn crew(&self) -> Crew {
        locked(&self.crew).clone()
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Crew) -> T) -> Result<T, Failure> {
        let mut crew = locked(&self.crew);
        let before = crew.clone();
        let outcome = change(&mut crew);
        if *crew != before {
            crew.save(self.home)?;
        }
        Ok(outcome)
    }

    /// A failure that Ctrl+C has caused counts as the stop.
    pub fn halt(&self, status: i32, reason: String) {
        if !self.is_halted() {
            self.end(status, reason);
        }
    }

    fn end(&self, status: i32, reason: String) {
        let _ = self.halt.set(Ending::because(status, reason));
    }

    /// Git and the commands that start agents are left to finish.
    fn end_checks(&self) {
        locked(&self.checks).iter().for_each(|pid| tree::end(&tree::family_of(*pid), true));
    }

    pub fn is_halted(&self) -> bool {
        let crew = locked(&self.crew);
        let ((cost, tokens), orders) = (crew.spent(), &crew.orders);
        if self.interrupted.load(Ordering::Relaxed) || crew.stop_request(self.home).exists() {
            self.end(STOPPED, "it was stopped".into());
        } else if cost.zip(orders.max_cost).is_some_and(|(spent, limit)| spent >= limit) {
            self.end(status::OUT_OF_TIME, "--max-cost is spent".into());
        } else if tokens.zip(orders.max_tokens).is_some_and(|(spent, limit)| spent >= limit) {
            self.end(status::OUT_OF_TIME, "--max-tokens is spent".into());
        }
        self.halt.get().is_some()
    }
}

pub fn is_wanted(task: &Task, crew: &Crew) -> bool {
    task.kind.is_work() && crew.orders.tags.iter().all(|tag| task.tags.contains(tag))
}

fn owned(crew: &Crew, team: &Team) -> Result<Vec<TaskId>, Failure> {
    let (board, party) = (team.read()?, crew.party());
    let is_owned = |task: &&Task| !task.is_closed() && task.owner.as_ref() == Some(&party);
    Ok(board.tasks().filter(is_owned).map(|task| task.id).collect())
}

pub fn run(crew: Crew, team: &Team) -> Result<Crew, Failure> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(*signal, interrupted.clone())?;
    }
    let site = &Site {
        home: team.home,
        copy: Settings::load(team.home)?.worktree_copy,
        crew: Mutex::new(crew.clone()),
        checks: Mutex::default(),
        merging: Mutex::default(),
        worktrees: Mutex::default(),
        interrupted,
        halt: OnceLock::new(),
    };
    let mut resumed = owned(&crew, team)?;
    let (began, mut added, mut running) = (Timestamp::now(), 0, BTreeSet::new());
    let (finish, finished) = mpsc::channel();
    let fail = |failure: Failure| site.halt(status::FAILED, failure.in_one_line());
    thread::scope(|scope| {
        loop {
            while !site.is_halted() && (running.len() < crew.orders.size as usize || !resumed.is_empty()) {
                let may_add = added < crew.orders.max_added;
                let is_free =
                    |task: &Task| !running.contains(&task.id) && (may_add || task.created_at < began);
                let id = match resumed.pop() {
                    Some(id) => id,
                    None => {
                        let Ok(Some(task)) = claim(site, team, is_free).map_err(fail) else { break };
                        added += u32::from(task.created_at >= began);
                        task.id
                    }
                };
                running.insert(id);
                let finish = finish.clone();
                scope.spawn(move || {
                    steps::see_through(id, site).unwrap_or_else(fail);
                    finish.send(id)
                });
            }
            if running.is_empty() {
                return;
            }
            if site.is_halted() {
                site.end_checks();
            }
            if let Ok(id) = finished.recv_timeout(POLL) {
                running.remove(&id);
            }
        }
    });
    let crew = site.crew();
    stop_agents(&crew, team.home)?;
    let merging = crew.checkout("merge", team.home);
    if merging.leave_the_merge().is_ok() {
        merging.remove(&site.copy);
    }
    let board = team.read()?;
    let left = board.tasks().filter(|task| is_wanted(task, &crew) && !task.is_closed()).count();
    let ending = match site.halt.get() {
        _ if left == 0 => Ending::because(status::DONE, "no task is left"),
        Some(halt) => halt.clone(),
        None => Ending::because(status::NEEDS_PERSON, format!("it cannot go on with {left} of the tasks")),
    };
    site.update(|crew| crew.ending = Some(ending))?;
    Ok(site.crew())
}

fn claim(site: &Site, team: &Team, is_free: impl Fn(&Task) -> bool) -> Result<Option<Task>, Failure> {
    let crew = site.crew();
    let is_for_it = |task: &Task| is_wanted(task, &crew) && is_free(task);
    let (id, board) = team.change(|turn| turn.next(crew.party(), is_for_it, |it| team.liveness(it)))?;
    Ok(id.and_then(|id| board.get(id).ok()).cloned())
}

fn stop_agents(crew: &Crew, home: &Home) -> Result<(), Failure> {
    let is_its = |name: &String| crew.jobs.contains_key(name);
    let living = home.living();
    living.iter().filter(|it| it.name.as_ref().is_some_and(is_its)).try_for_each(|it| stop::stop(it, home))
}

/// From another process. A crew that was killed may have left agents at work.
pub fn stop(crew: &Crew, home: &Home) -> Result<(), Failure> {
    std::fs::write(crew.stop_request(home), "")?;
    let _stopped = crew.lock(home)?;
    stop_agents(crew, home)
}

/// Frees its tasks for the next crew. Its branches stay.
pub fn disband(crew: &Crew, team: &Team) -> Result<(), Failure> {
    stop_agents(crew, team.home)?;
    let ids = owned(crew, team)?;
    team.change(|turn| ids.iter().try_for_each(|id| turn.claim(*id, None, true, |_| Liveness::Unknown)))
        .map(drop)
}
