//! One loop of the soak: how it is launched, and what has been done to it.

use std::path::Path;
use std::process::Command;

use aye_testkit::Lab;
use aye_testkit::model::Model;
use serde_json::Value;

use crate::json_lines;
use crate::receipts::{Listener, Receipt, TASK, of_the_fake};
use crate::window::Window;

/// `ay code` fails a turn that it cannot save, and says so. The other CLIs keep their files on another disk.
pub fn is_unsaved_turn(why: &str) -> bool {
    why.contains("cannot save the session")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Terminal,
    Detached,
    Headless,
}

pub struct Message {
    pub number: u32,
    pub at: f64,
    pub bytes: usize,
    /// `ay send` exited 0.
    pub is_accepted: bool,
    /// It warned that the disk was full.
    pub is_unsaved: bool,
}

/// It happened at some moment between the two times.
pub struct Kill {
    pub from: f64,
    pub until: f64,
    pub of_the_holder: bool,
}

pub struct Agent {
    pub name: String,
    cli: &'static str,
    pub place: Place,
    flags: &'static [&'static str],
    reports: bool,
    /// Its holder is never killed, so that a leak has the whole run to show.
    pub is_spared: bool,
    /// A real CLI has a model to itself.
    pub listener: Option<Listener>,
    pub window: Option<Window>,
    /// As `ay ls` last gave it.
    pub record: Value,
    pub is_down: bool,
    pub messages: Vec<Message>,
    pub kills: Vec<Kill>,
    /// When the soak, as a person, set out to answer a menu.
    pub answers: Vec<f64>,
}

/// The first has the lab's own model, since Codex reads that address from a file.
pub fn twenty(model: Model) -> Vec<Agent> {
    let real: [(_, _, &[&str], _); 3] = [
        ("codex", Place::Detached, &["--model", "gpt-5.5"], model),
        ("claude", Place::Terminal, &[], Model::start()),
        ("code", Place::Detached, &[], Model::start()),
    ];
    let real = real.into_iter().map(|(cli, place, flags, model)| Agent {
        listener: Some(Listener::new(model)),
        ..Agent::new(format!("real-{cli}"), cli, place, flags)
    });
    let flags: [&[&str]; 5] = [&[], &["--done-when", "false"], &[], &["--clear"], &["--restart"]];
    let places = [
        Place::Terminal,
        Place::Detached,
        Place::Terminal,
        Place::Detached,
        Place::Detached,
        Place::Headless,
    ];
    let fakes = (0..17).map(|number| Agent {
        reports: number % 4 != 3,
        is_spared: number >= 9,
        ..Agent::new(format!("fake-{number:02}"), "claude", places[(number + 1) % 6], flags[number % 5])
    });
    real.chain(fakes).collect()
}

impl Agent {
    fn new(name: String, cli: &'static str, place: Place, flags: &'static [&'static str]) -> Self {
        Self {
            name,
            cli,
            place,
            flags,
            reports: false,
            is_spared: false,
            listener: None,
            window: None,
            record: Value::Null,
            is_down: false,
            messages: Vec::new(),
            kills: Vec::new(),
            answers: Vec::new(),
        }
    }

    /// Relative to the lab.
    pub fn file(&self, name: &str) -> String {
        format!("agents/{}/{name}", self.name)
    }

    /// `ay` in its folder, with its variables.
    pub fn ay(&self, lab: &Lab, args: &[&str]) -> Command {
        let mut command = lab.ay(args);
        command.current_dir(lab.path(&self.file("project")));
        match &self.listener {
            // Claude Code treats a limit as one of a subscription only with such a token.
            Some(_) if self.cli == "claude" => {
                command.env_remove("ANTHROPIC_AUTH_TOKEN").env("CLAUDE_CODE_OAUTH_TOKEN", "mock")
            }
            Some(_) => &mut command,
            // Two at a time share an account, and so its limits.
            None => command.env("ANTHROPIC_AUTH_TOKEN", &self.name[self.name.len() - 1..]),
        };
        command.envs(self.listener.as_ref().map(|it| ("ANTHROPIC_BASE_URL", &it.model.url)));
        command.env("FAKE_LOG", lab.path(&self.file("fake.jsonl"))).env("FAKE_SESSIONS", lab.path("tmp"));
        command.envs(self.reports.then_some(("FAKE_REPORTS", "1")));
        command
    }

    pub fn launch(&mut self, lab: &Lab, fake: &Path, delay: f64) {
        lab.write(&self.file("project/work"), "");
        assert!(
            lab.command("git")
                .args(["init", "-q"])
                .arg(lab.path(&self.file("project")))
                .status()
                .unwrap()
                .success()
        );
        let task = format!("{TASK} @trip{{../limit}} @run{{echo step >> work; sleep 2}} @say{{stepped}}");
        let mut command = self.ay(lab, &["loop", self.cli, &task, "--name", &self.name, "--loops=100000"]);
        command.arg(format!("--delay={delay}")).arg("--event-log").arg(lab.path(&self.file("events.jsonl")));
        if self.listener.is_none() {
            command.arg("--launcher").arg(fake);
        }
        match self.place {
            Place::Terminal => {
                command.args(self.flags);
                return self.window = Some(Window::open(command));
            }
            Place::Detached => command.args(self.flags).arg("--detach"),
            Place::Headless => command.args(["--headless", "--detach"]),
        };
        let (status, _, stderr) = lab.run(command);
        assert_eq!(status, 0, "{}: {stderr}", self.name);
    }

    pub fn is_alive(&self) -> bool {
        !self.is_down && self.record["state"].as_str().is_some_and(|state| state != "exited")
    }

    pub fn pid(&self, field: &str) -> Option<u32> {
        self.record[field].as_u64().filter(|_| self.is_alive())?.try_into().ok()
    }

    /// Relative to the lab.
    pub fn folder(&self) -> String {
        format!("home/.aye/agents/{}", self.record["id"].as_str().unwrap_or_default())
    }

    pub fn receipts(&mut self, lab: &Lab) -> Vec<Receipt> {
        let log = json_lines(&lab.read(&self.file("fake.jsonl")));
        self.listener.as_mut().map_or_else(|| of_the_fake(&log), |listener| listener.listen().to_vec())
    }
}
