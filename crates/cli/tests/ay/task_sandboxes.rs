//! The task list from inside the sandboxes of the real Codex and Claude Code, and from inside Aye's.

use aye_testkit::model::Model;
use aye_testkit::{Lab, until};
use serde_json::{Value, json};

use crate::real_clis::lab;

const CODEX: &[&str] = &["--sandbox", "workspace-write"];
const OUTSIDE: &str = "outside the sandbox";

struct Crew {
    lab: Lab,
    _model: Model,
}

impl Crew {
    /// `peer` is an agent to pose as, and to ask.
    fn new() -> Self {
        let (lab, _model) = lab();
        let commit = ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a", "--allow-empty"];
        assert!(lab.command("git").args(commit).status().unwrap().success());
        // Codex opens /tmp, which the lab is in.
        let closed = "[sandbox_workspace_write]\nexclude_slash_tmp = true\n";
        lab.write("home/.codex/config.toml", &(lab.read("home/.codex/config.toml") + closed));
        Self { lab, _model }
    }

    /// The CLIs' own sandboxes need user namespaces, which not every machine allows.
    fn where_codex_has_a_sandbox() -> Option<Self> {
        let crew = Self::new();
        let mut probe = crew.lab.command("codex");
        probe.args(["sandbox", "--", "true"]);
        let (status, _, stderr) = crew.lab.run(probe);
        eprint!("{stderr}");
        (cfg!(target_os = "linux") && status == 0).then_some(crew)
    }

    /// Starts the agent `a`, whose shell tool runs `script`.
    fn start(&self, cli: &str, args: &[&str], script: &str) {
        self.lab.script("work", &format!("exec 2>&1\n{script}\necho finished"));
        self.lab.detach(cli, "a", &[args, &["@run{work} @say{done}"]].concat());
    }

    /// What that script printed, as the model got it.
    fn output(&self) -> String {
        self.lab.ok(&["wait", "a"]);
        let bodies = self._model.requests().into_iter().map(|request| request.body);
        let texts = bodies.filter_map(|body| text_with(&serde_json::from_str(&body).ok()?, "finished\n"));
        texts.into_iter().next_back().unwrap_or_default()
    }

    /// Each task's summary and owner.
    fn tasks(&self) -> Vec<String> {
        let tasks = self.lab.json(&["todo", "ls"]);
        let brief = |task: &Value| format!("{} {}", task["summary"].as_str().unwrap(), task["owner"]);
        tasks.as_array().unwrap().iter().map(brief).collect()
    }
}
