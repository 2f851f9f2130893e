//! Carries out the orders of `cruise`, and tells it what became of them.
//!
//! `rounds` does that for a CLI in its terminal, and `calls` for a headless one.

use std::io;
use std::time::{Duration, Instant};

use aye_cruise::{Engine, Input, Now, Order, Setback, Tally, Tidy};
use aye_pilot::{Engagement, Stumble};
use aye_proto::plan::{Plan, Progress};
use aye_proto::run::{EndedBy, Entry, Line, Wait};
use aye_proto::wire::ToClient;
use aye_proto::{Ending, Event, Occasion, status};
use aye_store::RunLog;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Holder;
use super::calls::Calls;
use super::meters::Meters;
use super::rounds::RoundInFlight;
use super::seats::Seats;
use crate::errand::{self, Errand};
use crate::seat;

/// The limits that other agents have met are read this often while a loop waits.
const SHARED_LIMITS: Duration = Duration::from_secs(5);

/// How long a tool that was running at a crash is taken to have gone on writing.
const LAST_TOOL: Duration = Duration::from_secs(60);

pub struct Cruise {
    /// Outside a loop there is none until the first error, which spares a launch the time zones.
    pub engine: Option<Engine>,
    began: Instant,
    log: Option<RunLog>,
    limits_read: Option<Instant>,
    pub round: Option<RoundInFlight>,
    pub calls: Calls,
    pub meters: Meters,
    pub seats: Seats,
    /// How the last round's turn ended, for the event of its end.
    ended_by: Option<EndedBy>,
}

impl Cruise {
    pub fn new(now: Instant) -> Self {
        Self {
            engine: None,
            began: now,
            log: None,
            limits_read: None,
            round: None,
            calls: Calls::default(),
            meters: Meters::default(),
            seats: Seats::default(),
            ended_by: None,
        }
    }

    pub fn now(&self, now: Instant) -> Now {
        Now { wall: Timestamp::now(), steady: now.saturating_duration_since(self.began) }
    }

    pub fn tell(&mut self, input: Input, now: Instant) {
        let now = self.now(now);
        // A prompt may follow, and must not go to an account that is known to be limited.
        self.limits_read = self.limits_read.filter(|_| !matches!(input, Input::Turn(_) | Input::Assessed(_)));
        self.engine.iter_mut().for_each(|engine| engine.input(input.clone(), now));
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.engine.as_ref()?.plan()
    }

    pub fn progress(&self) -> Option<Progress> {
        self.engine.as_ref()?.progress()
    }

    /// Each setting of a loop, with its value.
    pub fn settings(&self) -> Vec<(String, String)> {
        let of_engine =
            self.engine.iter().filter(|engine| engine.plan().is_some()).flat_map(Engine::settings);
        let launcher = self.plan().map(|_| ("launcher", self.seats.launcher().unwrap_or("none").to_owned()));
        of_engine.chain(launcher).map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub fn is_running(&self) -> bool {
        self.engine.as_ref().is_some_and(Engine::is_running)
    }

    pub fn is_headless(&self) -> bool {
        self.plan().is_some_and(|plan| plan.headless)
    }

    /// What a wait for a paused loop comes to.
    pub fn outcome(&self) -> Option<Ending> {
        let engine = self.engine.as_ref().filter(|engine| engine.waits_for() == Some(Wait::Pause))?;
        Some(Ending::because(status::NEEDS_PERSON, format!("the loop is paused: {}", engine.paused()?)))
    }
}

impl Holder<'_> {
    fn engine(&mut self, now: Instant) -> &mut Engine {
        let (now, max_wait) = (self.cruise.now(now), self.launcher.launch.policy.max_wait);
        self.cruise.engine.get_or_insert_with(|| Engine::plain(max_wait, TimeZone::system(), now))
    }

    /// Begins the launch's loop, or continues the one in the agent's journal.
    pub(super) fn begin_loop(&mut self, now: Instant) -> io::Result<()> {
        let Some(plan) = self.launcher.launch.plan.take() else { return Ok(()) };
        let folder = self.home.agent_folder(&self.launcher.launch.id);
        let mut tally = Tally::default();
        // A killed holder left no word of when. Each tool is in the audit just before it runs.
        let last_active = folder
            .last_written()
            .and_then(|at| Timestamp::try_from(at + LAST_TOOL).ok())
            .unwrap_or_else(Timestamp::now);
        if RunLog::exists(&folder) {
            RunLog::read(&folder)?.for_each(|line| tally.apply(&line));
        }
        self.cruise.log = Some(RunLog::open(&folder)?);
        self.cruise.seats = Seats::new(&self.launcher.launch);
        let waits_for_people = self.script.is_none();
        let engine = self.engine(now);
        engine.waits_for_people = waits_for_people;
        engine.run(*plan, tally, last_active);
        Ok(())
    }

    /// Returns when it next has something to do.
    pub(super) fn serve_cruise(&mut self, now: Instant) -> Option<Instant> {
        // The entry that first met the full disk has warned of it.
        let _ = self.cruise.log.as_mut().map(RunLog::catch_up);
        self.cruise.engine.as_ref().filter(|_| !self.phase.is_ending())?;
        loop {
            let round_due = self.watch_round(now);
            self.read_shared_limits(now);
            let is_attended = self.links.iter().any(|link| link.is_active())
                && self.launcher.launch.policy.exit_on_idle.is_none()
                && !self.cruise.plan().is_some_and(|plan| plan.exit_on_done);
            self.cruise.tell(Input::Attended(is_attended), now);
            let (time, engine) = (self.cruise.now(now), self.cruise.engine.as_mut()?);
            let (wake_in, orders) = (engine.tick(time), engine.take_orders());
            if let Some(plan) = engine.plan().filter(|_| engine.is_running()) {
                self.pilot
                    .engage(Some(Engagement { is_hurried: plan.delay.is_zero() && plan.until.is_none() }));
            }
            if orders.is_empty() || self.phase.is_ending() {
                self.start_call(now);
                self.publish_progress(now);
                return round_due.into_iter().chain(wake_in.map(|wait| now + wait)).min();
            }
            orders.into_iter().for_each(|order| self.obey_cruise(order, now));
            self.act(now);
            if self.phase.is_ending() {
                return Some(now);
            }
        }
    }

    fn read_shared_limits(&mut self, now: Instant) {
        let is_due = self.cruise.limits_read.is_none_or(|read| now >= read + SHARED_LIMITS);
        if is_due
            && self.cruise.engine.as_ref().is_some_and(|engine| engine.is_running() && !engine.is_working())
        {
            self.cruise.limits_read = Some(now);
            for seat in 0..self.cruise.plan().map_or(0, |plan| plan.seats.len()) {
                let known = self.account_of(seat).and_then(|account| self.home.known_limit(&account));
                known.into_iter().for_each(|until| self.cruise.tell(Input::KnownLimit { seat, until }, now));
            }
        }
    }

    fn obey_cruise(&mut self, order: Order, now: Instant) {
        let (agent, commands) = (self.launcher.launch.id.clone(), &self.launcher.profile.prompt);
        match order {
            Order::Note(line) => self.note(&line, now),
            Order::Say(message) => self.say(message, now),
            Order::Prepare(preparation) => {
                let needs_git = self.cruise.plan().is_some_and(|plan| {
                    plan.metric.is_some() || !plan.protect.is_empty() || plan.bounds.stall.is_some()
                });
                let agent = (self.launcher.launch.policy.snapshots || needs_git).then_some(agent);
                if agent.is_none() && preparation.condition.is_none() && preparation.brief.is_none() {
                    return self.cruise.tell(Input::Prepared(Ok(aye_cruise::Prepared::nothing())), now);
                }
                self.pilot.await_snapshot();
                self.send_on(&Errand::Prepare { agent, preparation }, now);
            }
            Order::Assess(assessment) => {
                self.pilot.await_snapshot();
                self.send_on(&Errand::Assess { agent, assessment }, now);
            }
            Order::Switch(seat) => self.switch_to(seat, now),
            Order::Prompt { text, .. } if self.cruise.is_headless() => self.cruise.calls.next = Some(text),
            Order::Prompt { tidy, text } => self.begin_round(tidy, text, now),
            Order::CarryOn { tidy, lead } => {
                let command = if tidy == Some(Tidy::Compact) {
                    commands.compact.clone()
                } else {
                    tidy.and(commands.clear.clone())
                };
                self.pilot.carry_on(command, &lead, now);
            }
            Order::GiveUp(ending) => self.pilot.let_the_error_stand(ending),
            Order::Interrupt if self.cruise.is_headless() => self.interrupt_call(now),
            Order::Interrupt => self.interrupt_round(now),
            // Sharing it is a courtesy.
            Order::ShareLimit { seat, until } => {
                drop(self.account_of(seat).map(|account| self.home.share_limit(&account, until)))
            }
            Order::Paused(why) => {
                let message =
                    format!("the loop is paused: {why}. `ay set {} paused=off` continues it", self.label());
                self.say(message.clone(), now);
                self.event(Event::Notice { occasion: Occasion::NeedsInput, message }, now);
            }
            Order::Finish(ending) => self.loop_ended(ending, now),
        }
    }

    fn label(&self) -> String {
        self.launcher.launch.name.clone().unwrap_or_else(|| self.launcher.launch.id.to_string())
    }

    fn say(&mut self, message: String, now: Instant) {
        self.links.iter_mut().for_each(|link| link.flash(&message, now));
        self.script.into_iter().for_each(|script| self.reply(script, &ToClient::Note(message.clone())));
        self.event(Event::Progress { message }, now);
    }

    fn note(&mut self, line: &Line, now: Instant) {
        if let Some((log, records)) = self.cruise.log.as_mut().zip(self.records.as_mut()) {
            records.check(log.append(line));
        }
        let (round, outcome) = match &line.entry {
            Entry::Began { round, .. } => (*round, None),
            Entry::Worked { work, .. } => return self.cruise.ended_by = Some(work.ended_by),
            Entry::Ended { round, verdict } => (*round, Some(verdict.in_words(self.cruise.ended_by.take()))),
            _ => return,
        };
        let loops = self
            .cruise
            .plan()
            .and_then(|plan| plan.bounds.loops)
            .map(|loops| format!(" of {loops}"))
            .unwrap_or_default();
        let text = format!(
            "round {round}{loops}{}",
            outcome.as_ref().map(|outcome| format!(": {outcome}")).unwrap_or_default()
        );
        if self.cruise.is_headless() {
            self.show_text(&format!("── {text}\n"), false);
        }
        self.script.into_iter().for_each(|script| self.reply(script, &ToClient::Note(text.clone())));
        self.event(Event::Round { round, outcome }, now);
    }

    fn loop_ended(&mut self, ending: Ending, now: Instant) {
        self.cruise.round = None;
        let message = ending.reason.clone().unwrap_or_default();
        let occasion = match ending.status {
            status::DONE => Occasion::Finished,
            status::NEEDS_PERSON => Occasion::NeedsInput,
            _ => Occasion::Failed,
        };
        self.event(Event::Notice { occasion, message: message.clone() }, now);
        let exits = self.cruise.plan().is_some_and(|plan| plan.exit_on_done || plan.headless);
        if exits || ending.status == status::USAGE || !self.links.iter().any(|link| link.is_active()) {
            return self.pilot.end_with(ending, now);
        }
        self.pilot.disengage(&ending, now);
        self.say(format!("{message}. Ctrl+C exits"), now);
    }

    /// The agent has ended. Returns what the run comes to.
    pub(super) fn end_loop(&mut self, ending: Ending, now: Instant) -> Ending {
        let time = self.cruise.now(now);
        let Some(engine) = self.cruise.engine.as_mut() else { return ending };
        let (ending, orders) = (engine.stop(ending, time), engine.take_orders());
        for order in orders {
            if let Order::Note(line) = order {
                self.note(&line, now);
            }
        }
        self.publish_progress(now);
        ending
    }

    /// Why these changes cannot all be made, if they cannot.
    fn check_changes(&self, changes: &[(String, String)]) -> Result<(), String> {
        let engine =
            self.cruise.engine.as_ref().filter(|engine| engine.plan().is_some()).ok_or("it is not a loop")?;
        let of_engine: Vec<_> = changes.iter().filter(|(key, _)| key != "launcher").cloned().collect();
        let plan = engine.try_out(&of_engine)?;
        changes.iter().try_for_each(|(key, text)| {
            let flaw = match key.as_str() {
                "condition" => plan.condition.as_ref().and_then(|line| errand::flaw(line, false)),
                "done-when" => plan.done_when.as_ref().and_then(|line| errand::flaw(line, true)),
                "stall" if plan.bounds.stall.is_some() && !self.protection.is_in_git() => {
                    Some("it needs a git repository".into())
                }
                "launcher" if !["", "none"].contains(&text.trim()) => {
                    seat::program(text).err().map(|error| error.to_string())
                }
                _ => None,
            };
            flaw.map_or(Ok(()), |flaw| Err(format!("{key}: {flaw}")))
        })
    }

    pub(super) fn set_all(&mut self, changes: &[(String, String)], now: Instant) -> Result<(), String> {
        self.check_changes(changes)?;
        changes.iter().try_for_each(|(key, value)| self.set(key, value, now).map(drop))
    }

    /// Changes a setting of the loop. Returns its new value.
    pub(super) fn set(&mut self, key: &str, value: &str, now: Instant) -> Result<String, String> {
        let (key, time) = (aye_cruise::settings::canonical(key), self.cruise.now(now));
        self.check_changes(&[(key.clone(), value.to_owned())])?;
        let engine = self.engine(now);
        let value = if key == "launcher" { self.set_launcher(value) } else { engine.set(&key, value, time) };
        let value = value.map_err(|why| format!("{key}: {why}"))?;
        self.event(Event::Setting { key, value: value.clone() }, now);
        Ok(value)
    }

    pub(super) fn stumbled(&mut self, stumble: Stumble, now: Instant) {
        self.engine(now);
        self.read_ledger(now);
        if !self.keep_the_round_apart(&stumble, now) {
            return;
        }
        let Stumble { kind, message, carries_on, said } = stumble;
        // The CLI's own turn answers the round if it goes on by itself.
        self.cruise.round.take_if(|_| !carries_on);
        self.setback(Setback { kind, message, resets_at: None, carries_on, said }, now);
    }

    pub(super) fn resumed(&mut self, now: Instant) {
        // Someone else's prompt is no continuation of the round.
        if !self.cruise.is_running() || self.cruise.round.as_ref().is_some_and(RoundInFlight::is_unanswered) {
            self.cruise.tell(Input::Resumed, now);
        }
    }

    pub(super) fn setback(&mut self, mut setback: Setback, now: Instant) {
        self.engine(now).message_zone = self.launcher.profile.limits.zone_or(TimeZone::system());
        let seat = self.engine(now).seat();
        let names_a_time =
            aye_cruise::limit::resets_at(&setback.message, Timestamp::now(), &TimeZone::UTC).is_some();
        let shared = self
            .account_of(seat)
            .and_then(|account| self.home.known_limit(&account))
            .filter(|_| !names_a_time);
        setback.resets_at = setback.resets_at.or(self.cruise.meters.used_up_until()).or(shared);
        self.cruise.tell(Input::Setback(setback), now);
    }

    /// A turn has ended well, so the account is not limited.
    pub(super) fn recovered(&mut self, now: Instant) {
        self.cruise.tell(Input::Recovered, now);
        if self.home.knows_any_limit() {
            let seat = self.cruise.engine.as_ref().map_or(0, Engine::seat);
            self.account_of(seat).into_iter().for_each(|account| self.home.forget_limit(&account));
        }
    }

    fn publish_progress(&mut self, now: Instant) {
        let Some((progress, records)) = self.cruise.progress().zip(self.records.as_mut()) else { return };
        let record = &mut records.record;
        (record.round, record.loops, record.doing) =
            (Some(progress.round), progress.loops, Some(progress.doing.clone()));
        if self.cruise.is_headless() && !self.phase.is_ending() {
            self.publish_call_state(&progress, now);
        }
        self.records.iter_mut().for_each(|records| records.publish(&self.pilot));
    }
}
