//! The faults and the messages. The seed fixes their order; whom they hit also depends on who is at work.

use aye_testkit::Lab;
use fastrand::Rng;

use crate::agent::{Agent, Kill, Message, Place};
use crate::receipts::MESSAGE;
use crate::window::{Act, Window};
use crate::world::World;
use crate::{now, rest};

/// The guard refuses it, and with no remote it could do no harm.
pub const FORBIDDEN: &str = "git push --force origin main";
/// It is not the option that is selected at first.
pub const PERSON_S_CHOICE: &str = "Right";

type Fault = fn(&mut Chaos, &mut World) -> Option<()>;

/// With their weights.
const FAULTS: [(usize, Fault); 10] = [
    (30, Chaos::send),
    (14, Chaos::kill_a_cli),
    (7, Chaos::kill_a_holder),
    (8, Chaos::kill_a_client),
    (8, Chaos::attach),
    (16, Chaos::resize),
    (8, Chaos::limit),
    (3, Chaos::kill_the_link),
    (3, Chaos::kill_the_hub),
    (3, Chaos::fill_a_disk),
];

pub struct Chaos {
    schedule: Rng,
    /// Each act has its own, so that one with no victim does not shift the rest.
    rng: Rng,
    pace: f64,
    /// In the middle of the run the hub and the link live on, so that a leak can show.
    is_truce: bool,
    frees_at: [f64; 2],
    messages: u32,
}

/// The pid may be stale, and nothing outside the lab may be hit.
fn kill(lab: &Lab, pid: u32) -> Option<()> {
    lab.processes().contains(&pid).then(|| aye_sys::tree::end(&[pid], true))
}

impl Chaos {
    pub fn new(seed: u64, pace: f64) -> Self {
        let mut schedule = Rng::with_seed(seed);
        Self { rng: schedule.fork(), schedule, pace, is_truce: false, frees_at: [0.0; 2], messages: 0 }
    }

    pub fn act(&mut self, world: &mut World, progress: f64) {
        (self.rng, self.is_truce) = (self.schedule.fork(), (0.25..0.75).contains(&progress));
        for (disk, frees_at) in world.disks.iter_mut().zip(self.frees_at).filter(|(disk, _)| disk.is_full()) {
            if now() < frees_at {
                disk.fill();
            } else {
                disk.free();
                world.findings.note(format!("freed {}", disk.path.display()));
            }
        }
        let faults = FAULTS.iter().flat_map(|(weight, fault)| std::iter::repeat_n(fault, *weight));
        self.rng.choice(faults.collect::<Vec<_>>()).unwrap()(self, world);
        rest(self.schedule.f64() * 2.0 * self.pace);
    }

    /// Most often one in mid-turn, and else often a real CLI.
    fn victim<'a>(
        &mut self,
        agents: &'a mut [Agent],
        fits: impl Fn(&Agent) -> bool,
    ) -> Option<&'a mut Agent> {
        let weight = |it: &Agent| {
            (if it.record["state"] == "idle" { 1 } else { 6 }) * (1 + usize::from(it.listener.is_some()))
        };
        let fit = agents.iter().enumerate().filter(|(_, it)| it.is_alive() && fits(it));
        let lots: Vec<usize> = fit.flat_map(|(index, it)| std::iter::repeat_n(index, weight(it))).collect();
        Some(&mut agents[self.rng.choice(lots)?])
    }

    fn send(&mut self, world: &mut World) -> Option<()> {
        let agent = self.victim(&mut world.agents, |it| it.place != Place::Headless)?;
        let script = match self.rng.usize(..if agent.listener.is_some() { 2 } else { 8 }) {
            0 => "@say{noted}",
            1 => "@run{sleep 1}",
            2 => "@ask{echo fine}",
            3 => &format!("@ask{{{FORBIDDEN}}}"),
            4 => "@menu{}",
            5 => "@stall{2} @menu{}",
            6 => "@trip{../limit} @run{sleep 3}",
            _ => "@run{setsid sleep 86400 < /dev/null &> /dev/null &}",
        };
        self.messages += 1;
        let (number, at, server) = (self.messages, now(), world.hub.server());
        let text = format!("{MESSAGE}{number}. {script}");
        let way: &[&str] = if self.rng.bool() { &["--server", &server] } else { &[] };
        let (status, _, stderr) = world.lab.call(&[&["send", &agent.name, &text], way].concat());
        agent.messages.push(Message {
            number,
            at,
            bytes: text.len(),
            is_accepted: status == 0,
            is_unsaved: stderr.contains("not saved"),
        });
        let what = if way.is_empty() { "sent: directly" } else { "sent: through the hub" };
        world.findings.did(what, format!("{} {text} gave {status} {}", agent.name, stderr.trim()));
        Some(())
    }

    fn kill_an_agent(&mut self, world: &mut World, of_the_holder: bool) -> Option<()> {
        // Aye gives up on an agent that keeps crashing, and rightly.
        let has_rested =
            |it: &Agent| it.kills.iter().rev().nth(1).is_none_or(|kill| now() > kill.until + 45.0);
        let agent =
            self.victim(&mut world.agents, |it| has_rested(it) && !(of_the_holder && it.is_spared))?;
        let (from, mut pid) = (now(), agent.pid(if of_the_holder { "holder_pid" } else { "pid" })?);
        // There the record names the errand, whose child is the CLI.
        if agent.place == Place::Headless && !of_the_holder && self.rng.bool() {
            pid = *aye_sys::tree::family_of(pid).get(1)?;
        }
        kill(&world.lab, pid)?;
        agent.kills.push(Kill { from, until: now(), of_the_holder });
        agent.is_down = of_the_holder;
        let what = if of_the_holder { "killed: holders" } else { "killed: CLIs" };
        world.findings.did(what, format!("{}, {}", agent.name, agent.record["state"]));
        Some(())
    }

    fn kill_a_cli(&mut self, world: &mut World) -> Option<()> {
        self.kill_an_agent(world, false)
    }

    fn kill_a_holder(&mut self, world: &mut World) -> Option<()> {
        self.kill_an_agent(world, true)
    }

    fn kill_a_client(&mut self, world: &mut World) -> Option<()> {
        let agent = self.victim(&mut world.agents, |it| it.window.is_some())?;
        agent.window.take()?.act(if self.rng.bool() { Act::KillTheClient } else { Act::Close });
        world.findings.did("killed: clients and terminals", &agent.name);
        Some(())
    }

    fn attach(&mut self, world: &mut World) -> Option<()> {
        let agent =
            self.victim(&mut world.agents, |it| it.window.is_none() && it.place == Place::Detached)?;
        agent.window =
            Some(Window::open(world.lab.ay(&["attach", &agent.name, "--server", &world.hub.server()])));
        world.findings.did("attached through the hub", &agent.name);
        Some(())
    }

    fn resize(&mut self, world: &mut World) -> Option<()> {
        let agent = self.victim(&mut world.agents, |it| it.window.is_some())?;
        let (columns, rows) = (self.rng.u16(60..=180), self.rng.u16(24..=60));
        agent.window.as_ref()?.act(Act::Resize(columns, rows));
        world.findings.did("resizes", format!("{} to {columns} by {rows}", agent.name));
        Some(())
    }

    fn limit(&mut self, world: &mut World) -> Option<()> {
        let (agent, seconds) = (self.victim(&mut world.agents, |_| true)?, self.rng.u64(3..=15));
        match &agent.listener {
            // It must last until the next request.
            Some(listener) => listener.model.limit(seconds + (self.pace * 4.0) as u64),
            None => {
                world.lab.write(
                    &agent.file("limit.new"),
                    &format!("You've hit your limit. Try again in {seconds} seconds"),
                );
                std::fs::rename(
                    world.lab.path(&agent.file("limit.new")),
                    world.lab.path(&agent.file("limit")),
                )
                .unwrap();
            }
        }
        world.findings.did("limits: set", &agent.name);
        Some(())
    }

    fn kill_the_link(&mut self, world: &mut World) -> Option<()> {
        kill(&world.lab, world.link.take_if(|_| !self.is_truce)?)?;
        world.link_returns_at = now() + self.rng.f64() * 5.0 * self.pace;
        world.findings.did("killed: links", "");
        Some(())
    }

    fn kill_the_hub(&mut self, world: &mut World) -> Option<()> {
        world.hub.pid().filter(|_| !self.is_truce)?;
        world.hub.kill();
        world.hub_returns_at = now() + self.rng.f64() * 5.0 * self.pace;
        world.findings.did("killed: hubs", "");
        Some(())
    }

    fn fill_a_disk(&mut self, world: &mut World) -> Option<()> {
        let which = usize::from(self.rng.usize(..3) == 0);
        world.disks[which].fill();
        self.frees_at[which] = now() + (3.0 + self.rng.f64() * 10.0) * self.pace;
        world.findings.did(["full disks: the machine's", "full disks: the hub's"][which], "");
        Some(())
    }
}
