//! The holder's part in the guard: it sets the protection up, has acts judged, and keeps agents from
//! doing what only a person may.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use aye_pilot::args::{items, value_of};
use aye_pilot::profile::Profile;
use aye_pilot::{Judged, acts};
use aye_proto::guard::{Act, Ground, Ruling, Verdict};
use aye_proto::wire::{ToClient, ToHolder};
use aye_proto::{Ending, Launch, status};
use aye_store::{Confinement, Home, PROJECT_FILE, Settings};
use aye_sys::{Peer, Token, files, sandbox, tree};
use serde_json::Value;

use super::Holder;

use super::requests::Awaited;
use crate::confinement;
use crate::environment::expand_for;
use crate::ground::{Survey, real, survey};
use crate::identity::Caller;
use crate::protection::Sight;

pub type Judge = fn(&Act, &Path, &Ground) -> Verdict;

/// A key that was on its way to the input box must not answer.
const SEEN_AFTER: Duration = Duration::from_millis(500);

pub struct Protection {
    judge: Judge,
    pub folder: PathBuf,
    survey: Survey,
    /// The act that the terminals were told is held, and when.
    announced: Option<(String, Instant)>,
}

impl Protection {
    pub fn new(judge: Judge, launch: &Launch, profile: &Profile, home: &Home) -> io::Result<Self> {
        let rules = &profile.args;
        let folder = real(Path::new(value_of(&launch.args, &rules.folder, rules).unwrap_or(".")));
        let mut opened = launch.sandbox.allow_write.clone();
        for item in items(&launch.args, rules).iter().filter(|item| item.is_any(&rules.opens)) {
            let values = item.value().into_iter().chain(item.words.iter().skip(2).map(String::as_str));
            opened.extend(
                values.flat_map(|list| list.split(',')).map(PathBuf::from).filter(|path| path.exists()),
            );
        }
        let survey = Settings::load(home).and_then(|settings| survey(&folder, &opened, home, &settings));
        Ok(Self { judge, folder, survey: survey.map_err(io::Error::other)?, announced: None })
    }

    /// Whether the project is a repository that snapshots can be kept in.
    pub fn is_in_git(&self) -> bool {
        self.survey.ground.project.as_deref().is_some_and(aye_store::place::is_checkout)
    }

    pub fn takes_an_answer(&self, now: Instant) -> bool {
        self.announced.as_ref().is_some_and(|(_, since)| now >= *since + SEEN_AFTER)
    }
}

impl Holder<'_> {
    /// `inherited` is the sandbox of the agent that started this one. `Err` says why it must not run.
    pub(super) fn protect(&mut self, inherited: Option<Confinement>, now: Instant) -> Result<(), String> {
        let (launch, profile) = (&self.launcher.launch, &self.launcher.profile);
        let Survey { ground, wants_sandbox, ignored } = &self.protection.survey;
        let sight = match launch.policy.guard {
            true => Sight::of(profile, self.launcher.is_gated(), &launch.args, &self.protection.folder),
            false => Sight::Off,
        };
        // With no interface there is no dialog about trust, and the folder's hooks would simply run.
        if let Some(file) = self.launcher.untrusted().filter(|_| self.cruise.is_headless()) {
            return Err(format!(
                "{} would run the commands in {file}. Read it, then pass --trust",
                launch.cli
            ));
        }
        let sight = if self.cruise.is_headless() && sight == Sight::Some && !self.launcher.is_gated() {
            Sight::Nothing
        } else {
            sight
        };
        let folder = self.home.agent_folder(&launch.id);
        let earlier = folder.confinement().map_err(|error| format!("its sandbox cannot be read: {error}"))?;
        let kept = earlier.or(inherited).map(|it| confinement::with_state(it, ground, profile));
        let wanted =
            if kept.is_some() { Some(true) } else { launch.sandbox.wanted.or(wants_sandbox.then_some(true)) };
        let confinement = match kept {
            _ if !sight.needs_sandbox(wanted, sandbox::obstacle)? => None,
            Some(kept) => Some(kept),
            None => Some(confinement::plan(ground, profile, &launch.id, &self.home)?),
        };
        let confines_itself =
            profile.sandbox.is_built_in && wanted != Some(false) && sandbox::obstacle().is_none();
        let mut line = sight.describe(confinement.is_some() || confines_itself);
        if let Some(records) = &mut self.records {
            if let Some(confinement) = &confinement {
                files::create_private_folder(&confinement.nest)
                    .and_then(|()| folder.save_confinement(confinement))
                    .and_then(|()| self.home.prepare_locks())
                    .map_err(|error| format!("cannot write in {}: {error}", self.home.path().display()))?;
            }
            records.record.cwd = self.protection.folder.to_string_lossy().into_owned();
            (records.record.protection, records.record.confined) = (line.clone(), confinement.is_some());
        }
        if confinement.is_some() && ground.project.is_none() {
            line += ". Your home folder stays read-only, so start it in a project's folder";
        }
        if !ignored.is_empty() {
            line += &format!(". {PROJECT_FILE} can only tighten, so this is ignored: {}", ignored.join(", "));
        }
        self.launcher.confinement = confinement;
        self.say_at_launch(&line, now);
        Ok(())
    }

    /// The strictest verdict on any of `acts`.
    pub(super) fn judge(&self, acts: &[Act], folder: Option<PathBuf>) -> Option<Judged> {
        let Protection { judge, survey, .. } = &self.protection;
        let (profile, folder) =
            (&self.launcher.profile, self.protection.folder.join(folder.unwrap_or_default()));
        let on = |act: &Act| {
            if !self.launcher.launch.policy.guard {
                return Verdict { ruling: Ruling::Allow, reason: "the guard is off".into() };
            }
            let mut ground = survey.ground.clone();
            if matches!(act, Act::Write(_)) {
                ground.opened.extend(
                    profile
                        .guard
                        .notes
                        .iter()
                        .filter_map(|it| Some(real(Path::new(&expand_for(profile, it).ok()?)))),
                );
            }
            Verdict::failing_safe(|| judge(act, &folder, &ground))
        };
        acts.iter()
            .rev()
            .map(|act| Judged { act: act.to_string(), verdict: on(act) })
            .max_by_key(|it| it.verdict.ruling)
    }

    pub(super) fn gate(&mut self, token: Token, told: &Value, now: Instant) {
        let (acts, folder) = acts::of_hook(told, &self.launcher.profile.guard);
        self.follow_ledger(told, now);
        let ticket = self.requests.next_ticket();
        self.requests.add(token, Awaited::Gate(ticket));
        match self.judge(&acts, folder) {
            Some(judged) => self.pilot.gate(ticket, judged, now),
            None => self.pilot.gate_prompt(ticket, told["prompt"].as_str()),
        }
    }

    /// The CLI does not run the hook that the launch counted on.
    pub(super) fn unguarded(&mut self, now: Instant) {
        let (launch, profile) = (&self.launcher.launch, &self.launcher.profile);
        let sight = Sight::of(profile, false, &launch.args, &self.protection.folder);
        let (cause, confined) =
            (format!("{} does not run the guard's hook", launch.cli), self.launcher.confinement.is_some());
        self.records.iter_mut().for_each(|records| records.record.protection = sight.describe(confined));
        if sight == Sight::Nothing && !confined {
            let why =
                format!("{cause}, so nothing protected your files. Start it with --sandbox or --guard=off");
            return self.stop(Ending::because(status::NEEDS_PERSON, why), now);
        }
        self.warn(format!("{cause}, so {}", sight.describe(confined)), now);
    }

    /// Keeps the held act, and the keys that answer it, in view on each terminal.
    pub(super) fn announce_held(&mut self, now: Instant) {
        let held = self.pilot.held();
        if held.as_ref() != self.protection.announced.as_ref().map(|(act, _)| act) {
            self.protection.announced = held.map(|act| (act, now));
        }
        let held = self.pilot.held_in_full();
        self.links.iter_mut().filter(|link| !link.follows).for_each(|link| link.stage.held.clone_from(&held));
    }

    pub(super) fn caller(&mut self, token: Token) -> Caller {
        match self.reactor.peer(token) {
            Peer::Process(pid) => {
                let lineage = tree::lineage(pid);
                // The person's own notify command descends from the holder too.
                if self.notifier.is_among(&lineage) {
                    Caller::Person
                } else {
                    Caller::of(&lineage, &self.home)
                }
            }
            Peer::Outside => Caller::Person,
            Peer::Unknown => Caller::Unknown,
        }
    }

    /// Whether this agent can write only where the caller can, apart from each one's own state.
    fn shares_a_sandbox_with(&self, caller: &Caller) -> bool {
        let (Caller::Agent { id, .. }, Some(own)) = (caller, &self.launcher.confinement) else {
            return false;
        };
        let Ok(Some(theirs)) = self.home.agent_folder(id).confinement() else { return false };
        let state = confinement::with_state(
            Confinement { writable: Vec::new(), ..own.clone() },
            &self.protection.survey.ground,
            &self.launcher.profile,
        );
        let is_open = |path: &PathBuf| {
            theirs
                .writable
                .iter()
                .chain(&state.writable)
                .chain([&own.nest])
                .chain(&own.temporary)
                .any(|open| path.starts_with(open))
        };
        own.nest == theirs.nest || own.writable.iter().all(is_open)
    }

    /// Refuses what this caller may not ask.
    pub(super) fn admits(&mut self, token: Token, request: &ToHolder) -> bool {
        let may_answer = matches!(request, ToHolder::Answer(_) | ToHolder::Press(_))
            && self.pilot.only_a_person_may_answer();
        let is_harmless = matches!(
            request,
            ToHolder::View
                | ToHolder::Notify { .. }
                | ToHolder::Wait { .. }
                | ToHolder::Attach { read_only: true, .. }
                | ToHolder::Gate(_)
        );
        if is_harmless {
            return true;
        }
        let why = match self.caller(token) {
            Caller::Person => return true,
            // A hook does not wait to be looked at.
            Caller::Unknown if matches!(request, ToHolder::Hook(_)) => return true,
            // It could otherwise change the check that judges it, or its own budget.
            caller
                if matches!(request, ToHolder::Set(_))
                    && !matches!(&caller, Caller::Agent { id, .. } if Some(id) == self.launcher.launch.parent.as_ref()) =>
            {
                "only a person, or the agent that started it, can change a loop"
            }
            caller if caller.is_confined() && !self.shares_a_sandbox_with(&caller) => {
                "it is outside the sandbox that this command runs in"
            }
            _ if may_answer && !matches!(request, ToHolder::Answer(aye_proto::wire::Choice::Deny)) => {
                "only a person can approve what the guard holds, and this command runs inside an agent"
            }
            _ => return true,
        };
        self.reply(token, &ToClient::Refused(why.into()));
        false
    }
}
