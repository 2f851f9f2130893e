//! Carries out the phases of one task. What follows each is decided in `aye_tasks::crew`.

use aye_proto::text::{beginning, one_line};
use aye_proto::{Record, State, status};
use aye_session::errand::check;
use aye_session::remote::end_leftovers;
use aye_store::crew::{Checkout, Crew, Job};
use aye_store::{GitError, worktree};
use aye_sys::{locked, process, sandbox};
use aye_tasks::crew::{self, Outcome, Phase, Progress};
use aye_tasks::{Party, Task, TaskId};

use super::agent;
use super::foreman::{POLL, Site};
use crate::commands::guard::objection;
use crate::commands::stop;
use crate::failure::Failure;
use crate::team::Team;
use crate::ui;

impl From<GitError> for Failure {
    fn from(error: GitError) -> Self {
        Self::new(error)
    }
}

struct Steps<'a> {
    site: &'a Site<'a>,
    team: &'a Team<'a>,
    task: Task,
    progress: Progress,
}

/// Returns when the task is merged, given up or taken from the crew, or when the crew halts.
pub fn see_through(id: TaskId, site: &Site) -> Result<(), Failure> {
    let team = &Team::at(Some(&site.crew().origin), site.home)?;
    site.update(|crew| {
        Some(crew.tasks.entry(id).or_default()).filter(|it| it.is_handed_over).map(Progress::begin_again)
    })?;
    loop {
        let crew = site.crew();
        let steps =
            Steps { site, team, task: team.read()?.get(id)?.clone(), progress: crew.tasks[&id].clone() };
        if !steps.is_still_its(&steps.task) {
            ui::note(&format!("{id} was closed or taken by someone else"));
            return site.update(|crew| crew.tasks.entry(id).or_default().is_handed_over = true);
        }
        let outcome = match &steps.progress.phase {
            Phase::Merged { reviewer } => return steps.hand_over(Some(reviewer)),
            Phase::GivenUp => return steps.hand_over(None),
            _ if site.is_halted() => return Ok(()),
            Phase::Work => steps.work(),
            Phase::Verify { commit } => steps.verify(commit),
            Phase::Review { commit } => steps.review(commit),
            Phase::Merge { commit, .. } => steps.merge(commit),
        };
        let outcome = match outcome {
            // Ctrl+C reaches git and the checks too.
            Err(_) | Ok(Outcome::Failed(_)) if site.is_halted() => return Ok(()),
            outcome => outcome.unwrap_or_else(|failure| Outcome::Broke(failure.in_one_line())),
        };
        site.update(|crew| crew.tasks.entry(id).or_default().advance(outcome, crew.orders.attempts))?;
        if let Some(setback) = site.crew().tasks[&id].setbacks.get(steps.progress.setbacks.len()) {
            steps.say(&format!("had {}: {}", setback.what, beginning(&one_line(&setback.detail), 200)));
        }
    }
}

impl Steps<'_> {
    fn say(&self, news: &str) {
        ui::note(&format!("{} {news}", self.task.id));
    }

    fn is_still_its(&self, task: &Task) -> bool {
        !task.is_closed() && task.owner == Some(self.site.crew().party())
    }

    fn checkout(&self, purpose: &str) -> Result<Checkout, Failure> {
        let checkout = self.site.crew().checkout(purpose, self.site.home);
        let _one_at_a_time = locked(&self.site.worktrees);
        checkout.make(&self.site.copy)?;
        Ok(checkout)
    }

    fn own_checkout(&self) -> Result<Checkout, Failure> {
        self.checkout(&self.task.id.to_string())
    }

    fn title(&self) -> String {
        format!("{}: {}", self.task.id, self.task.summary)
    }

    fn checks(&self, crew: &Crew) -> Vec<String> {
        [Some(crew.orders.verify.clone()), self.task.check.clone()].into_iter().flatten().collect()
    }

    fn work(&self) -> Result<Outcome, Failure> {
        let (worker, said) = self.job(false, |checkout| {
            checkout.commit_all(&format!("{} (unfinished)", self.title()), &self.site.copy)?;
            let mut conflicts = checkout.catch_up()?;
            conflicts.extend(checkout.with_markers(&self.progress.conflicts)?);
            conflicts.sort();
            conflicts.dedup();
            self.site.update(|crew| {
                crew.tasks.entry(self.task.id).or_default().conflicts.clone_from(&conflicts)
            })?;
            Ok(crew::work_prompt(&self.task, &self.progress, &self.checks(&self.site.crew()), &conflicts))
        })?;
        let suffix = if said.is_ok() { "" } else { " (unfinished)" };
        let checkout = self.own_checkout()?;
        let commit = checkout.commit_all(&format!("{}{suffix}", self.title()), &self.site.copy)?;
        // From now on `ay prune` knows the worktree, and removes it once nothing in it can be lost.
        worktree::note(&self.site.home.agent_folder(&worker.id), &checkout.as_worktree(&self.site.copy))?;
        Ok(said.map_or_else(|outcome| outcome, |_| Outcome::Worked { commit }))
    }

    fn verify(&self, commit: &str) -> Result<Outcome, Failure> {
        let checkout = self.own_checkout()?;
        let marked = checkout.with_markers(&self.progress.conflicts)?;
        if !marked.is_empty() {
            return Ok(Outcome::Failed(format!("Conflict markers are left in {}.", marked.join(", "))));
        }
        self.say("is being verified");
        let outcome = self.run_checks(&checkout);
        checkout.return_to(commit)?;
        outcome
    }

    fn review(&self, commit: &str) -> Result<Outcome, Failure> {
        let prompt = crew::review_prompt(&self.task, &self.site.crew().branch(), commit);
        let (reviewer, said) = self.job(true, |_| Ok(prompt))?;
        self.own_checkout()?.return_to(commit)?;
        Ok(said.map_or_else(
            |outcome| outcome,
            |said| Outcome::Replied { reviewer: Party::from(&reviewer), said },
        ))
    }

    fn merge(&self, commit: &str) -> Result<Outcome, Failure> {
        let _one_at_a_time = locked(&self.site.merging);
        let checkout = self.checkout("merge")?;
        let conflicts = checkout.try_merge(commit, &format!("Merge {}", self.title()))?;
        if !conflicts.is_empty() {
            return Ok(Outcome::Conflict(conflicts));
        }
        let (merged, outcome) = (checkout.head()?, self.run_checks(&checkout)?);
        if !self.is_still_its(self.team.read()?.get(self.task.id)?) {
            return Ok(Outcome::Stopped);
        }
        if outcome == Outcome::Passed {
            let _none_half_made = locked(&self.site.worktrees);
            checkout.advance_the_crew_branch(&merged).inspect_err(|error| {
                self.site
                    .halt(status::NEEDS_PERSON, format!("cannot move {}: {error}", checkout.crew_branch));
            })?;
        }
        Ok(outcome)
    }

    fn run_checks(&self, checkout: &Checkout) -> Result<Outcome, Failure> {
        let (crew, home) = (self.site.crew(), self.site.home);
        // Unlike --verify, this one comes from a file that agents can write.
        if let Some(line) = &self.task.check
            && let Some(reason) = objection(line, &checkout.path, home)?
        {
            return Err(Failure::new(format!("the guard holds its check, `{line}`: {reason}")));
        }
        for line in self.checks(&crew) {
            let shell = process::shell(&line);
            let mut command = sandbox::command(shell.get_program(), checkout.writable.as_deref());
            command.args(shell.get_args()).current_dir(&checkout.path);
            let mut pid = 0;
            let ran = check::finish(command, crew.orders.check_timeout, |started| {
                pid = started;
                locked(&self.site.checks).insert(pid);
            });
            locked(&self.site.checks).remove(&pid);
            if let Some(failed) = Some(ran?).filter(|ran| !ran.passed()) {
                return Ok(Outcome::Failed(failed.report(&line)));
            }
        }
        Ok(Outcome::Passed)
    }

    /// Starts the task's next agent unless it is there already, and gives it with its reply once it has ended.
    fn job(
        &self,
        reviews: bool,
        prompt: impl FnOnce(&Checkout) -> Result<String, Failure>,
    ) -> Result<(Record, Result<String, Outcome>), Failure> {
        let (site, home, id) = (self.site, self.site.home, self.task.id);
        let name = format!("{}-{id}-{}", site.crew().name(), self.progress.jobs + 1);
        let found = agent::find(&name, home);
        // It was stopped along with an earlier run of the crew, which could not take note of that.
        if let Some(agent) = found.clone().filter(agent::was_stopped) {
            return self.watch(agent, &name).map(|(agent, said)| (agent, said.map_err(|_| Outcome::Stopped)));
        }
        if found.is_none() {
            let checkout = self.own_checkout()?;
            let prompt = prompt(&checkout)?;
            let seat = site.update(|crew| {
                let place = crew.tasks.keys().take_while(|other| **other != id).count();
                let seat = self.progress.seat(place, &crew.orders.agents).to_owned();
                if !reviews {
                    crew.tasks.entry(id).or_default().worker = Some(seat.clone());
                }
                crew.jobs.insert(name.clone(), Job { task: id, cli: seat.clone(), cost: None, tokens: None });
                seat
            })?;
            agent::start(&site.crew(), &seat, &name, &checkout.path, &prompt)
                .inspect_err(|failure| site.halt(status::FAILED, failure.in_one_line()))?;
            self.say(&format!("{} {seat}, as {name}", if reviews { "is reviewed by" } else { "goes to" }));
        }
        let agent = agent::find(&name, home).ok_or_else(|| Failure::new(format!("{name} did not start")))?;
        self.watch(agent, &name)
    }

    fn watch(&self, mut agent: Record, name: &str) -> Result<(Record, Result<String, Outcome>), Failure> {
        let (site, home) = (self.site, self.site.home);
        if let Some(confinement) = home.agent_folder(&agent.id).confinement()? {
            site.update(|crew| crew.confine(confinement.writable, home))?;
        }
        let (mut is_called_off, mut seen, mut state) = (false, None, State::Starting);
        let said = loop {
            agent =
                home.agent(&agent.id).ok_or_else(|| Failure::new(format!("the record of {name} is gone")))?;
            let account = agent::account(&agent, home);
            site.update(|crew| {
                crew.jobs.get_mut(name).map(|job| (job.cost, job.tokens) = (account.cost, account.tokens))
            })?;
            if !agent.is_alive() {
                break account.said;
            }
            let is_held_up = matches!(agent.state, State::NeedsInput | State::Limited | State::Failed);
            if std::mem::replace(&mut state, agent.state) != state && is_held_up {
                self.say(&format!("is held up: {}. `ay attach {name}` shows it", one_line(&agent.why)));
            }
            let is_news = seen.replace(self.team.list.size()) != seen;
            is_called_off |=
                site.is_halted() || is_news && !self.is_still_its(self.team.read()?.get(self.task.id)?);
            if is_called_off { stop::stop(&agent, home)? } else { std::thread::sleep(POLL) }
        };
        if agent.exit_status.is_none() {
            end_leftovers(home, &agent.id);
        }
        if said.is_none() {
            site.crew().checkout(&self.task.id.to_string(), home).unlock();
        }
        let outcome = match agent::ended_for_all(&agent) {
            _ if let Some(said) = said => Ok(said),
            _ if is_called_off || site.is_halted() => Err(Outcome::Stopped),
            Some(status) => {
                site.halt(status, format!("{name} could not go on: {}", agent.why));
                Err(Outcome::Stopped)
            }
            None => Err(Outcome::Died(format!("{name} ended early: {}", agent.why))),
        };
        Ok((agent, outcome))
    }

    /// With no `reviewer` the task goes to a person.
    fn hand_over(&self, reviewer: Option<&Party>) -> Result<(), Failure> {
        let (crew, id) = (self.site.crew(), self.task.id);
        let news = match (reviewer, self.progress.setbacks.last()) {
            (None, Some(last)) => format!("{} gave up after {}: {}", crew.name(), last.what, last.detail),
            _ => format!("`{}` passed on {}", self.checks(&crew).join("` and `"), crew.branch()),
        };
        self.team.change(|turn| match reviewer {
            Some(reviewer) => turn.land(id, reviewer, news),
            None => turn.leave_to_a_person(id, news),
        })?;
        self.site.update(|crew| crew.tasks.entry(id).or_default().is_handed_over = true)?;
        self.say(if reviewer.is_some() { "is merged" } else { "is left to a person" });
        let checkout = crew.checkout(&id.to_string(), self.site.home);
        if reviewer.is_some() && worktree::ignored_in(&checkout.as_worktree(&self.site.copy)).is_none() {
            let _one_at_a_time = locked(&self.site.worktrees);
            checkout.remove(&self.site.copy);
        }
        Ok(())
    }
}
