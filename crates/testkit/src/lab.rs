//! A scratch home and project with an emptied environment, where agents reach a scripted model and nothing else.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::Model;
use crate::terminal::Terminal;
use crate::wait::until;

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

const NOBODY: u32 = 65534;

pub struct Lab {
    root: TempDir,
    ay: PathBuf,
    pub env: BTreeMap<String, String>,
    user: Option<u32>,
}

/// An `ay` with no terminal.
pub struct Run {
    child: Child,
    output: [PathBuf; 2],
}

impl Lab {
    /// No CLI is on its PATH yet.
    pub fn new(ay: &str) -> Self {
        let root = tempfile::Builder::new().prefix("aye-lab").tempdir().unwrap();
        let mut lab = Self { root, ay: ay.into(), env: BTreeMap::new(), user: None };
        for folder in ["bin", "home", "project", "tmp"] {
            fs::create_dir(lab.path(folder)).unwrap();
        }
        symlink(ay, lab.path("bin/ay")).unwrap();
        for (name, path) in [("HOME", "home"), ("TMPDIR", "tmp"), ("LAB", ""), ("FAKE_LOG", "tmp/fake.jsonl")]
        {
            lab.set(name, &lab.path(path).display().to_string());
        }
        lab.set("PATH", &format!("{}:{SYSTEM_PATH}", lab.path("bin").display()));
        for (name, value) in
            [("TERM", "xterm-256color"), ("LANG", "C.UTF-8"), ("TZ", "UTC"), ("SHELL", "/bin/bash")]
        {
            lab.set(name, value);
        }
        assert!(lab.command("git").args(["init", "-q"]).status().unwrap().success());
        lab
    }

    /// With the fake agent as `claude`.
    pub fn with_fake(ay: &str) -> Self {
        let lab = Self::new(ay);
        let fake = lab.ay.with_file_name("fake-agent");
        assert!(fake.exists(), "build the fake agent first: cargo build --workspace");
        symlink(fake, lab.path("bin/claude")).unwrap();
        lab
    }

    /// With a shell script as `claude`.
    pub fn with_script(ay: &str, script: &str) -> Self {
        let lab = Self::new(ay);
        lab.script("claude", script);
        lab
    }

    /// With the real CLIs that `scripts/test` installed, set up to talk to `model`.
    pub fn with_real_clis(ay: &str, model: &Model) -> Self {
        let mut lab = Self::new(ay);
        let clis = std::env::var("AYE_TEST_CLIS").expect("run scripts/test, which installs the real CLIs");
        lab.set("PATH", &format!("{}:{clis}:{SYSTEM_PATH}", lab.path("bin").display()));
        let (url, v1) = (model.url.as_str(), &format!("{}/v1", model.url));
        for (names, value) in [
            (&["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"][..], url),
            (&["OPENAI_BASE_URL", "GROK_BASE_URL", "COPILOT_PROVIDER_BASE_URL"], v1),
            (
                &[
                    "ANTHROPIC_AUTH_TOKEN",
                    "OPENAI_API_KEY",
                    "GEMINI_API_KEY",
                    "GROK_API_KEY",
                    "OPENAI_MODEL",
                    "COPILOT_MODEL",
                ],
                "mock",
            ),
            (&["DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "PI_OFFLINE"], "1"),
            (&["COPILOT_OFFLINE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_AUTOUPDATE"], "true"),
            // The model refuses to be a proxy, so nothing leaves the machine.
            (&["HTTPS_PROXY", "https_proxy"], url),
            (&["NO_PROXY", "no_proxy"], "127.0.0.1,localhost"),
        ] {
            names.iter().for_each(|name| lab.set(name, value));
        }
        let codex = "model_provider = 'mock'\nmodel = 'gpt-5.5'\n[model_providers.mock]\nname = 'mock'\nenv_key = 'OPENAI_API_KEY'";
        lab.write("home/.codex/config.toml", &format!("{codex}\nbase_url = '{v1}'\n"));
        // Codex runs a login shell, which sets the PATH anew.
        lab.write("home/.bash_profile", "PATH=$LAB/bin:$PATH\n");
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": v1, "apiKey": "mock"}, "models": {"mock": {}}});
        for (path, settings) in [
            (".claude.json", json!({"hasCompletedOnboarding": true, "theme": "dark"})),
            (".gemini/settings.json", json!({"security": {"auth": {"selectedType": "gemini-api-key"}}})),
            (".pi/agent/settings.json", json!({"defaultProvider": "mock", "defaultModel": "mock"})),
            (
                ".pi/agent/models.json",
                json!({"providers": {"mock": {"baseUrl": v1, "api": "openai-completions", "apiKey": "mock", "models": [{"id": "mock"}]}}}),
            ),
            (".config/opencode/opencode.json", json!({"model": "mock/mock", "provider": {"mock": provider}})),
        ] {
            lab.write(&format!("home/{path}"), &settings.to_string());
        }
        lab
    }

    /// From here on nothing runs as root. Call it before any command that could delete something.
    pub fn drop_root(&mut self) {
        if !aye_sys::process::is_root() {
            return;
        }
        let succeeds = |command: &mut Command| command.status().unwrap().success();
        assert!(succeeds(
            Command::new("chown").args(["-hR", &format!("{NOBODY}:{NOBODY}")]).arg(self.path(""))
        ));
        self.user = Some(NOBODY);
        if succeeds(self.command("test").arg("-x").arg(&self.ay)) {
            return;
        }
        // The checkout is closed to other users, so the programs are linked or copied into the lab.
        let bring = |from: &Path, to: &str| {
            let copy = |how| {
                succeeds(
                    Command::new("cp")
                        .args([how, "-T", "--remove-destination"])
                        .arg(from)
                        .arg(self.path(to))
                        .stderr(Stdio::null()),
                )
            };
            assert!(copy("-al") || copy("-a"));
            self.path(to)
        };
        if let Ok(fake) = fs::read_link(self.path("bin/claude")) {
            bring(&fake, "bin/claude");
        }
        let clis = std::env::var("AYE_TEST_CLIS").ok().filter(|clis| self.env["PATH"].contains(clis));
        let path = clis.map(|clis| {
            let modules = bring(Path::new(&clis).parent().unwrap(), "node_modules");
            bring(&Path::new(&clis).join("node").canonicalize().unwrap(), "bin/node");
            self.env["PATH"].replace(&clis, modules.join(".bin").to_str().unwrap())
        });
        self.ay = bring(&self.ay, "bin/ay");
        self.env.extend(path.map(|path| ("PATH".into(), path)));
    }

    /// Its files then outlast it.
    pub fn keep(&mut self) {
        self.root.disable_cleanup(true);
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    /// Waits for a whole line in a file, and gives it.
    #[track_caller]
    pub fn line_in(&self, relative: &str) -> String {
        until(relative, || self.read(relative).split_once('\n').map(|(line, _)| line.to_owned()))
    }

    /// Puts a bash script on the PATH.
    pub fn script(&self, name: &str, script: &str) {
        let relative = format!("bin/{name}");
        self.write(&relative, &format!("#!/usr/bin/env bash\n{script}\n"));
        fs::set_permissions(self.path(&relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.env).current_dir(self.path("project")).stdin(Stdio::null());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn ay(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.ay);
        command.args(args);
        command
    }

    /// `ay CLI`, with its events going where `events` reads them.
    pub fn agent(&self, cli: &str, args: &[&str]) -> Command {
        let mut command = self.ay(&[cli, "--event-log"]);
        command.arg(self.path("events.jsonl")).args(args);
        command
    }

    pub fn start(&self, mut command: Command) -> Run {
        let file = || tempfile::NamedTempFile::new_in(self.path("")).unwrap().keep().unwrap().1;
        let output = [file(), file()];
        let child = command
            .stdout(File::create(&output[0]).unwrap())
            .stderr(File::create(&output[1]).unwrap())
            .spawn()
            .unwrap();
        Run { child, output }
    }

    /// Gives the exit status, stdout and stderr.
    #[track_caller]
    pub fn run(&self, command: Command) -> (i32, String, String) {
        self.start(command).wait()
    }

    /// Runs a script that must succeed, and gives its stdout.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut command = self.command("sh");
        command.args(["-ec", script]);
        let (status, stdout, stderr) = self.run(command);
        assert_eq!(status, 0, "{stderr}");
        stdout
    }

    pub fn terminal(&self, command: Command) -> Terminal {
        Terminal::run(command, 100, 30)
    }

    /// The lines of a JSON Lines file whose `event` is `name`.
    pub fn entries(&self, relative: &str, name: &str) -> Vec<Value> {
        let text = self.read(relative);
        let entries = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        entries
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|entry| entry["event"] == name)
            .collect()
    }

    pub fn events(&self, name: &str) -> Vec<Value> {
        self.entries("events.jsonl", name)
    }

    /// One field of each event of this name, as text.
    pub fn each(&self, name: &str, field: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        self.events(name).iter().map(|event| text(&event[field])).collect()
    }

    pub fn is_in_state(&self, state: &str) -> Option<()> {
        (self.each("state", "state").last()? == state).then_some(())
    }

    /// The pid of the agent's latest process.
    pub fn agent_pid(&self) -> u32 {
        until("an agent", || self.each("started", "pid").pop()).parse().unwrap()
    }

    /// What the fake agent was asked.
    pub fn prompts(&self) -> Vec<String> {
        self.entries("tmp/fake.jsonl", "prompt")
            .iter()
            .map(|entry| entry["text"].as_str().unwrap().to_owned())
            .collect()
    }

    #[track_caller]
    pub fn assert_no_process_is_left(&self) {
        let left = self.processes();
        assert!(left.is_empty(), "still running: {left:?}");
    }

    /// The living processes that were started in this lab.
    pub fn processes(&self) -> Vec<u32> {
        aye_sys::tree::marked(&format!("LAB={}", self.env["LAB"]), &[])
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        aye_sys::tree::end(&self.processes(), true);
        if std::thread::panicking() {
            let events = self.read("events.jsonl");
            let events: Vec<&str> =
                events.lines().filter_map(|line| Some(line.split_once("\"event\":")?.1)).collect();
            eprintln!("The last events:\n{}", events[events.len().saturating_sub(12)..].join("\n"));
        }
    }
}

impl Run {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far on stdout and stderr.
    pub fn printed(&self) -> [String; 2] {
        self.output.each_ref().map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned())
    }

    /// Gives the exit status, stdout and stderr, without the line that names the protection.
    #[track_caller]
    pub fn wait(self) -> (i32, String, String) {
        let (status, stdout, stderr) = self.wait_whole();
        let names_protection = |line: &&str| line.starts_with("ay: the guard ") && line.contains("sandbox");
        (status, stdout, stderr.split_inclusive('\n').filter(|line| !names_protection(line)).collect())
    }

    #[track_caller]
    pub fn wait_whole(mut self) -> (i32, String, String) {
        let status = until("ay to end", || self.child.try_wait().unwrap());
        let [stdout, stderr] = self.output.map(|path| fs::read_to_string(path).unwrap());
        (status.code().unwrap_or(-1), stdout, stderr)
    }
}
