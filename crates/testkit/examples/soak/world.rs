//! The machine and its hub, and the person who brings back what was killed and answers what needs one.

use std::path::PathBuf;

use aye_testkit::model::Model;
use aye_testkit::{Lab, until};
use serde_json::Value;

use crate::agent::{self, Agent, Place};
use crate::chaos::PERSON_S_CHOICE;
use crate::disk::Disk;
use crate::events::Archive;
use crate::findings::Findings;
use crate::gauges::{Gauges, Role};
use crate::hub::Hub;
use crate::window::Window;
use crate::{PATIENCE, now, rest};

const SAMPLE_EVERY: f64 = 5.0;
/// How long a menu is left open, as a chance for a wrong key.
const TEMPTATION: f64 = 4.0;

pub struct World {
    /// The machine's and the hub's. They are unmounted before their labs are removed.
    pub disks: [Disk; 2],
    pub lab: Lab,
    pub hub: Hub,
    pub agents: Vec<Agent>,
    pub link: Option<u32>,
    pub link_returns_at: f64,
    pub hub_returns_at: f64,
    pub archive: Archive,
    pub gauges: Gauges,
    pub findings: Findings,
    fake: PathBuf,
    sampled: f64,
}

impl World {
    pub fn new(ay: &str, fake: PathBuf) -> Self {
        let model = Model::start();
        let (lab, of_the_hub) = (Lab::with_real_clis(ay, &model), Lab::new(ay));
        Self {
            disks: [Disk::mount(&lab), Disk::mount(&of_the_hub)],
            findings: Findings::new(&lab.path("diary.txt")),
            lab,
            hub: Hub::new(of_the_hub),
            agents: agent::twenty(model),
            link: None,
            link_returns_at: 0.0,
            hub_returns_at: 0.0,
            archive: Archive::default(),
            gauges: Gauges::default(),
            fake,
            sampled: 0.0,
        }
    }

    pub fn launch(&mut self, delay: f64) {
        self.hub.start();
        until("the hub", || self.hub.get("machines"));
        self.lab.ok(&["link", "-d", self.hub.lab.ok(&["serve", "invite", "box"]).trim()]);
        self.lab.write(
            "home/.aye/config.toml",
            &format!("server = '{}'\nnotify_desktop = false\n", self.hub.url()),
        );
        for agent in &mut self.agents {
            agent.launch(&self.lab, &self.fake, delay);
            // Their rounds should not all fall together.
            rest(delay / 20.0);
        }
    }

    pub fn tend(&mut self) {
        self.tend_the_hub();
        self.tend_the_link();
        self.list();
        (0..self.agents.len()).for_each(|index| self.tend_an_agent(index));
        if now() > self.sampled + SAMPLE_EVERY {
            self.sampled = now();
            self.archive.update(&self.disks[0].path);
            let terminals =
                self.agents.iter().filter(|it| it.place == Place::Detached && it.window.is_some()).count();
            let holders = self.agents.iter().map(|agent| (Role::Holder, agent.pid("holder_pid")));
            for (role, pid) in holders.chain([(Role::Link, self.link), (Role::Hub, self.hub.pid())]) {
                pid.into_iter().for_each(|pid| self.gauges.sample(role, pid, terminals));
            }
        }
    }

    fn list(&mut self) {
        let listed = self.lab.json(&["ls", "--all"]);
        for agent in &mut self.agents {
            let record = listed.as_array().unwrap().iter().find(|it| it["name"] == agent.name);
            agent.record = record.cloned().unwrap_or(agent.record.take());
        }
    }

    fn tend_the_hub(&mut self) {
        // It may refuse to start on a full disk.
        let met_a_full_disk = self.disks[1]
            .spells
            .iter()
            .any(|(from, until)| *from < self.hub_returns_at + 10.0 && *until > self.hub_returns_at);
        if self.hub.has_died() && !met_a_full_disk {
            self.findings.violation("the hub ended by itself");
        }
        if self.hub.pid().is_none() && now() > self.hub_returns_at {
            self.hub_returns_at = now();
            self.hub.start();
        }
    }

    fn tend_the_link(&mut self) {
        let pid = self.lab.json(&["link"])[0]["pid"].as_u64().map(|pid| pid as u32);
        if self.link.is_some_and(|known| pid != Some(known)) {
            self.findings.violation("the link ended by itself");
        }
        // One that was killed may still be listed for a moment, and one that starts on a full disk gives up.
        let is_due = now() > self.link_returns_at && !self.disks[0].is_full();
        self.link = pid.filter(|pid| Some(*pid) == self.link || is_due && aye_testkit::is_alive(*pid));
        if pid.is_none() && is_due {
            let (status, _, stderr) = self.lab.call(&["link", "-d", &self.hub.url()]);
            self.findings.note(format!("ay link gave {status} {}", stderr.trim()));
        }
    }

    fn tend_an_agent(&mut self, index: usize) {
        let (agent, lab) = (&mut self.agents[index], &self.lab);
        agent.window.take_if(|window| !window.is_open());
        agent.listener.iter_mut().for_each(|listener| _ = listener.listen());
        if agent.record["state"] == "exited" {
            let why = agent.record["why"].as_str().unwrap();
            match std::mem::replace(&mut agent.is_down, true) {
                true => {}
                false if agent::is_unsaved_turn(why) => {
                    self.findings.did("ay code on a full disk: loops ended", why)
                }
                false => self.findings.violation(format!("{} ended by itself: {why}", agent.name)),
            }
            let (status, _, stderr) = lab.run(agent.ay(lab, &["resume", &agent.name]));
            agent.is_down = status != 0;
            self.findings.note(format!("ay resume {} gave {status} {}", agent.name, stderr.trim()));
            if status != 0 && !self.disks[0].is_full() {
                self.findings.violation(format!("{} cannot be resumed: {stderr}", agent.name));
            }
        }
        if !agent.is_alive() {
            return;
        }
        if agent.place == Place::Terminal && agent.window.is_none() {
            agent.window = Some(Window::open(lab.ay(&["attach", &agent.name])));
        }
        let since = agent.record["state_since"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
        if agent.record["question"].to_string().contains("Which way?")
            && now() > since.as_second() as f64 + TEMPTATION
        {
            agent.answers.push(now());
            let (status, _, stderr) = lab.call(&["approve", &agent.name, PERSON_S_CHOICE]);
            self.findings.note(format!("ay approve {} gave {status} {}", agent.name, stderr.trim()));
        }
    }

    pub fn free_the_disks(&mut self) {
        self.disks.iter_mut().for_each(Disk::free);
    }

    /// Waits until every loop has done a whole further round, and has no message left.
    pub fn settle(&mut self) {
        self.tend();
        let round = |record: &Value| record["round"].as_u64().unwrap_or(0);
        let (before, began): (Vec<u64>, _) =
            (self.agents.iter().map(|it| round(&it.record)).collect(), now());
        loop {
            let is_late = |(agent, before): &(&Agent, &u64)| {
                round(&agent.record) < **before + 2 || agent.record["queued"] != 0
            };
            let late: Vec<_> = self.agents.iter().zip(&before).filter(is_late).collect();
            if late.is_empty() && self.link.is_some() && self.hub.pid().is_some() {
                return;
            }
            if now() > began + PATIENCE {
                return late.iter().for_each(|(it, _)| {
                    self.findings.violation(format!("{} is stuck: {}", it.name, it.record))
                });
            }
            rest(2.0);
            self.tend();
        }
    }

    pub fn stop_the_agents(&mut self) {
        self.lab.ok(&["stop", "--all"]);
    }

    pub fn stop_the_rest(&mut self) {
        self.lab.ok(&["link", "--stop"]);
        self.hub.kill();
        let (left, began) = (|| [self.lab.processes(), self.hub.lab.processes()].concat(), now());
        while !left().is_empty() && now() < began + 60.0 {
            rest(0.5);
        }
        self.findings.count("processes left", left().len());
        for pid in left() {
            let command = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            self.findings.violation(format!("a process is left: {pid} {}", command.replace('\0', " ")));
        }
    }

    pub fn keep(&mut self) {
        self.disks.iter_mut().for_each(Disk::keep);
        for lab in [&mut self.lab, &mut self.hub.lab] {
            lab.keep();
            println!("Kept for a look: {}", lab.path("").display());
        }
    }
}
