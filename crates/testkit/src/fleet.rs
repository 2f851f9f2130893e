//! Short ways to drive the agents of a lab.

use serde_json::Value;

use crate::lab::Lab;
use crate::wait::until;

/// For `@run`: keeps a turn running until `Lab::release`.
pub const HOLD: &str = "touch held; until [ -e released ]; do sleep 0.05; done";

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} is not all in:\n{text}");
}

impl Lab {
    /// Gives the exit status, stdout and stderr of `ay`.
    #[track_caller]
    pub fn call(&self, args: &[&str]) -> (i32, String, String) {
        self.run(self.ay(args))
    }

    /// Gives stdout, and insists on success.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        let (status, stdout, stderr) = self.call(args);
        assert_eq!(status, 0, "ay {args:.80?}: {stdout}{stderr}");
        stdout
    }

    /// Gives stderr, and insists on `status`.
    #[track_caller]
    pub fn fails(&self, status: i32, args: &[&str]) -> String {
        let (actual, stdout, stderr) = self.call(args);
        assert_eq!(actual, status, "ay {args:.80?}: {stdout}{stderr}");
        stderr
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--json"]].concat())).unwrap()
    }

    /// Starts a detached agent whose events `Lab::events` reads, and gives its id.
    #[track_caller]
    pub fn detach(&self, cli: &str, name: &str, args: &[&str]) -> String {
        let (status, id, stderr) = self.run(self.agent(cli, &[&["-d", "--name", name], args].concat()));
        assert_eq!(status, 0, "{stderr}");
        id.trim_end().to_owned()
    }

    /// The same, once it has nothing left to do.
    #[track_caller]
    pub fn idle(&self, cli: &str, name: &str, args: &[&str]) -> String {
        let id = self.detach(cli, name, args);
        self.ok(&["wait", &id]);
        id
    }

    /// One field of each agent that `ay ls` lists.
    #[track_caller]
    pub fn listed(&self, args: &[&str], field: &str) -> Vec<String> {
        let agents = self.json(&[&["ls"], args].concat());
        agents.as_array().unwrap().iter().map(|agent| agent[field].as_str().unwrap().to_owned()).collect()
    }

    /// `field` is `pid` or `holder_pid`.
    #[track_caller]
    pub fn pid_of(&self, agent: &str, field: &str) -> u32 {
        self.json(&["status", agent])[field].as_u64().unwrap().try_into().unwrap()
    }

    #[track_caller]
    pub fn await_state(&self, agent: &str, state: &str) {
        until(state, || (self.listed(&["--all", agent], "state") == [state]).then_some(()));
    }

    #[track_caller]
    pub fn await_file(&self, relative: &str) {
        until(relative, || self.path(relative).exists().then_some(()));
    }

    /// Has an agent's shell run `script`, and gives what that printed.
    #[track_caller]
    pub fn inside(&self, agent: &str, script: &str) -> String {
        self.write("tmp/script", script);
        self.ok(&["send", agent, "--wait", "@run{bash $LAB/tmp/script > $LAB/tmp/said 2>&1 < /dev/null}"]);
        self.read("tmp/said")
    }

    /// Commits all that the project holds.
    pub fn commit(&self) {
        let commit = "git add -A && git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m first";
        assert!(self.command("sh").args(["-c", commit]).status().unwrap().success());
    }

    pub fn release(&self) {
        self.write("project/released", "");
    }
}
