//! Moves a loop from one CLI or model to another, inside the same holder.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use aye_pilot::args;
use aye_pilot::profile::Profile;
use aye_proto::Launch;

use super::{Holder, Phase};
use crate::account::Fingerprint;
use crate::{hooks, seat};

#[derive(Default)]
pub struct Seats {
    /// The launch of the first seat, which the others are made from.
    first: Option<Launch>,
    /// The seat of the next process, if that is another.
    next: Option<usize>,
    accounts: HashMap<usize, Option<String>>,
}

impl Seats {
    pub fn new(first: &Launch) -> Self {
        Self { first: Some(first.clone()), ..Self::default() }
    }

    pub fn launcher(&self) -> Option<&str> {
        self.first.as_ref()?.launcher.as_deref()
    }
}

impl Holder<'_> {
    pub(super) fn is_on_its_first_seat(&self) -> bool {
        self.cruise.engine.as_ref().is_none_or(|engine| engine.seat() == 0)
            && self.cruise.seats.next.is_none()
    }

    fn seated(&self, index: usize) -> Result<(Launch, Profile), String> {
        let (first, seat) = self
            .cruise
            .seats
            .first
            .as_ref()
            .zip(self.cruise.plan().and_then(|plan| plan.seats.get(index)))
            .ok_or("there is no such seat")?;
        let profile = seat::profile(seat, &self.home).map_err(|error| error.to_string())?;
        let first_profile = &self
            .cruise
            .plan()
            .map(|plan| seat::profile(&plan.seats[0], &self.home))
            .transpose()
            .map_err(|error| error.to_string())?;
        let mut launch = first.clone();
        launch.args = seat::args(
            seat,
            &profile,
            (&first.args, first_profile.as_ref().unwrap_or(&profile)),
            self.cruise.is_headless(),
        );
        if seat.cli != first.cli || seat.launcher.is_some() {
            (launch.cli, launch.command, launch.launcher) =
                (seat.cli.clone(), seat.command.clone(), seat.launcher.clone());
        }
        Ok((Launch { comeback: None, ..launch }, profile))
    }

    /// A name for the account and the model of a seat, by which agents share what they learn of a limit.
    pub(super) fn account_of(&mut self, seat: usize) -> Option<String> {
        if !self.cruise.seats.accounts.contains_key(&seat) {
            let key = |launch: &Launch, profile: &Profile| {
                let model =
                    args::value_of(&launch.args, &profile.args.model, &profile.args).unwrap_or_default();
                Fingerprint::key(
                    profile,
                    &format!("{} {model}", launch.launcher.as_ref().unwrap_or(&profile.command)),
                )
            };
            let account = match self.cruise.plan() {
                Some(_) => self.seated(seat).ok().map(|(launch, profile)| key(&launch, &profile)),
                None => Some(key(&self.launcher.launch, &self.launcher.profile)),
            };
            self.cruise.seats.accounts.insert(seat, account);
        }
        self.cruise.seats.accounts[&seat].clone()
    }

    /// The present CLI is ended, so that it cannot go on by itself beside the next.
    pub(super) fn switch_to(&mut self, seat: usize, now: Instant) {
        (self.cruise.seats.next, self.cruise.round) = (Some(seat), None);
        if self.cruise.is_headless() {
            self.phase = Phase::Waiting { until: None, resume: None };
            self.advance_phase(&mut [], now);
        } else {
            self.renew(now);
        }
    }

    pub(super) fn renew(&mut self, now: Instant) {
        self.launcher.launch.args =
            args::without_conversation(&self.launcher.launch.args, &self.launcher.profile);
        self.pilot.renew(now);
    }

    /// Call it between two processes.
    pub(super) fn take_the_next_seat(&mut self, now: Instant) -> Result<(), String> {
        let Some(index) = self.cruise.seats.next.take() else { return Ok(()) };
        let (launch, profile) = self.seated(index)?;
        let (profile, folder) = (Rc::new(profile), self.home.agent_folder(&launch.id));
        let installed = launch
            .hooks
            .then(|| hooks::install(&profile, &launch.args, &self.protection.folder, &folder, true));
        self.launcher.hooks = installed.transpose().map_err(|error| error.to_string())?.flatten();
        self.records.iter_mut().for_each(|records| records.record.cli.clone_from(&launch.cli));
        (self.launcher.launch, self.launcher.profile) = (launch, Rc::clone(&profile));
        self.account = Fingerprint::take(&profile, self.launcher.launch.id.as_str());
        self.cruise.meters = Default::default();
        self.pilot.change_profile(profile);
        self.protect(None, now)
    }

    /// It counts from the next start of the first seat's CLI.
    pub(super) fn set_launcher(&mut self, text: &str) -> Result<String, String> {
        let own = self
            .cruise
            .plan()
            .and_then(|plan| plan.seats.first())
            .map(|seat| seat::profile(seat, &self.home));
        let own = own
            .transpose()
            .map_err(|error| error.to_string())?
            .map(|profile| profile.command)
            .unwrap_or_default();
        let launcher = Some(text.trim().to_owned()).filter(|it| !it.is_empty() && it != "none");
        let command = seat::program(launcher.as_ref().unwrap_or(&own)).map_err(|error| error.to_string())?;
        let present = self.is_on_its_first_seat().then_some(&mut self.launcher.launch);
        for launch in self.cruise.seats.first.iter_mut().chain(present) {
            (launch.command, launch.launcher) = (command.clone(), launcher.clone());
        }
        self.cruise.seats.accounts.clear();
        self.save_launch();
        Ok(launcher.unwrap_or("none".into()))
    }
}
