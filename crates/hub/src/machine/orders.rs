//! Carries out a hub's orders. Most are one run of `ay`, and so have the rules of their command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use aye_proto::text::beginning;
use aye_proto::wire::{Choice, ToHolder};
use aye_proto::{AgentId, Record, status};
use aye_session::environment;
use aye_session::reading::Page;
use aye_session::remote::{Remote, RemoteError};
use aye_tasks::Kind;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{Machine, projects, watch};
use crate::protocol::{Launch, MAX_REPORT, Order, Reply, TaskAction};

/// Settings whose value is a command, so that changing one is a launch.
const COMMANDS: [&str; 3] = ["launcher", "condition", "done-when"];
const LOOP_OPTIONS: [&str; 9] =
    ["loops", "delay", "for", "time", "max-cost", "done-when", "metric", "goal", "fallback"];
const MAX_PATCH: usize = 1 << 20;
const MAX_ROUNDS: usize = 1000;
const MAX_TASKS: usize = 1000;
const MAX_FOLDERS: usize = 500;

type Done = Result<Value, Reply>;

impl Machine {
    pub(super) async fn obey(&self, agent: Option<AgentId>, order: Order, may_launch: bool) -> Reply {
        let agent = agent.and_then(|id| self.home.agent(&id));
        let launches = match &order {
            Order::Launch(_) | Order::Folders { .. } => true,
            Order::Restart {} => agent.as_ref().is_some_and(|it| !it.is_alive()),
            Order::Set { changes } => changes.keys().any(|key| COMMANDS.contains(&key.as_str())),
            _ => false,
        };
        let done = match agent {
            _ if launches && !may_launch => Err(Reply::error(
                403,
                "this machine does not start programs for the hub; give its `ay link` or `ay serve` --allow-launch",
            )),
            Some(agent) => self.for_agent(agent, order).await,
            None => self.for_machine(order).await,
        };
        match done {
            Ok(body) if body.to_string().len() > MAX_REPORT - 1024 => {
                Reply::error(413, "the answer is over 16 MiB; ask for less")
            }
            done => done.map_or_else(|refusal| refusal, Reply::ok),
        }
    }

    async fn for_agent(&self, agent: Record, order: Order) -> Done {
        let id = agent.id.to_string();
        let on = |verb: &str, more: Vec<String>| [words(&[verb, "--json", &id]), more].concat();
        match order {
            Order::Send { text, now, force, wait } => {
                let flags = [("--now", now), ("--force", force), ("--wait", wait.is_some())];
                let flags = flags.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned());
                let more =
                    flags.chain(wait.map(|seconds| format!("--timeout={seconds}"))).chain(["-".into()]);
                self.ay(on("send", more.collect()), &text, None).await
            }
            Order::Press { keys, asking } => {
                self.tell(agent, asking, ToHolder::Press(keys)).await.map(|_| json!({"id": id, "status": 0}))
            }
            Order::Approve { option, asking } => {
                self.tell(agent, asking, ToHolder::Answer(option.map_or(Choice::Approve, Choice::Option)))
                    .await
            }
            Order::Deny { asking } => self.tell(agent, asking, ToHolder::Answer(Choice::Deny)).await,
            Order::Stop {} => self.run(on("stop", vec![])).await,
            Order::Restart {} => self.run(on("restart", vec![])).await,
            Order::Settings {} => self.run(on("set", vec![])).await,
            Order::Set { changes } => {
                let before = self.run(on("set", vec![])).await?;
                if let Some(key) = changes.keys().find(|key| before.get(key).is_none()) {
                    return Err(Reply::error(
                        400,
                        format!("there is no setting `{key}`; GET settings lists them"),
                    ));
                }
                let after = self
                    .run(on("set", changes.iter().map(|(key, value)| format!("{key}={value}")).collect()))
                    .await?;
                if after.get("launcher").is_some_and(|it| *it != before["launcher"]) {
                    self.run(on("restart", vec![])).await.map_err(|refusal| {
                        let why = refusal.body["error"].as_str().unwrap_or_default();
                        Reply::error(409, format!("the launcher is changed for its next start, but {why}"))
                    })?;
                }
                Ok(after)
            }
            Order::Text { lines, after } => {
                let (home, lines) = (self.home.clone(), lines.unwrap_or(96) as usize);
                let page = tokio::task::spawn_blocking(move || Page::of(&home, &agent, after, lines)).await;
                let page = page.map_err(|error| Reply::error(500, error))?;
                let mut body = json!(page);
                body["text"] = after.is_none().then(|| page.last_lines(lines)).into();
                Ok(body)
            }
            Order::Report {} => {
                self.run(on("report", vec![])).await.map(|report| keep_last(report, "rounds", MAX_ROUNDS))
            }
            Order::Diff { turn } => {
                let mut diff =
                    self.run(on("diff", turn.iter().map(|turn| format!("--turn={turn}")).collect())).await?;
                diff["patch"] = beginning(diff["patch"].as_str().unwrap_or_default(), MAX_PATCH).into();
                Ok(diff)
            }
            _ => Err(Reply::error(400, "that order is not for an agent")),
        }
    }

    async fn for_machine(&self, order: Order) -> Done {
        match order {
            Order::Tasks { root } => {
                let mut tasks = self
                    .run(vec!["todo".into(), "ls".into(), "--json".into(), self.root_option(&root)?])
                    .await?;
                let is_open = |task: &Value| !["done", "cancelled"].map(Value::from).contains(&task["state"]);
                tasks.as_array_mut().into_iter().for_each(|tasks| tasks.sort_by_key(is_open));
                let steps = Kind::ALL.iter().flat_map(|kind| {
                    kind.steps()
                        .iter()
                        .map(move |it| json!({"kind": kind, "from": it.from, "gate": it.gate, "to": it.to}))
                });
                Ok(keep_last(json!({"tasks": tasks, "steps": steps.collect::<Value>()}), "tasks", MAX_TASKS))
            }
            Order::Task { root, action, id, text } => {
                let verb: &[&str] = match action {
                    TaskAction::New => &["todo", "new"],
                    TaskAction::Answer => &["answer"],
                    TaskAction::Approve => &["todo", "approve"],
                    TaskAction::Transition => &["todo", "transition"],
                    TaskAction::Cancel => &["todo", "cancel"],
                    TaskAction::Reopen => &["todo", "reopen"],
                };
                let argv = [words(verb), words(&["--json", &self.root_option(&root)?, "--"])].concat();
                self.ay(argv.into_iter().chain(id).chain(text).collect(), "-", None).await
            }
            Order::Folders { path } => folders(&folder_at(path.as_deref().unwrap_or("~"))?),
            Order::Launch(launch) => self.launch(launch).await,
            _ => Err(Reply::error(404, "the machine no longer has that agent")),
        }
    }

    fn root_option(&self, root: &str) -> Result<String, Reply> {
        match projects::lists(self.home.agents().iter()).contains_key(Path::new(root)) {
            true => Ok(format!("--root={root}")),
            false => Err(Reply::error(404, "that is none of the machine's `projects`")),
        }
    }

    async fn launch(&self, Launch { cli, folder, prompt, name, worktree, sandbox, looping }: Launch) -> Done {
        let clis = self.clis();
        if !clis.contains(&cli) {
            return Err(Reply::error(
                400,
                format!("`{cli}` is not installed there; choose from: {}", clis.join(", ")),
            ));
        }
        let mut argv = match looping {
            Some(options) => {
                [words(&["loop", &format!("--agent={cli}"), "--command=-"]), loop_options(&options)?].concat()
            }
            None => vec![format!("--cli={cli}")],
        };
        let flags = [("--detach", true), ("--json", true), ("--worktree", worktree), ("--sandbox", sandbox)];
        argv.extend(flags.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()));
        argv.extend(name.map(|name| format!("--name={name}")));
        self.ay(argv, &prompt, Some(&folder_at(&folder)?)).await
    }

    async fn tell(&self, agent: Record, asking: Option<String>, request: ToHolder) -> Done {
        let home = self.home.clone();
        let told = tokio::task::spawn_blocking(move || {
            let mut remote = Remote::to(&home, &agent)?;
            remote.set_patience(Some(Duration::from_mins(1)))?;
            if asking.is_some() && asking != Some(watch::asking(&agent, &remote.view()?)) {
                return Err(RemoteError::Refused("it no longer asks that; look again".into()));
            }
            Ok(json!({"id": agent.id, "pick": remote.order(&request)?}))
        });
        told.await.map_err(|error| Reply::error(500, error))?.map_err(|error| Reply::error(409, error))
    }

    async fn run(&self, argv: Vec<String>) -> Done {
        self.ay(argv, "", None).await
    }

    async fn ay(&self, argv: Vec<String>, input: &str, folder: Option<&Path>) -> Done {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(&argv).env_remove("CLICOLOR_FORCE");
        environment::hand_down(command.as_std_mut(), &self.home);
        folder.into_iter().for_each(|folder| _ = command.current_dir(folder));
        let failed = |error| Reply::error(400, format!("cannot run ay with that: {error}"));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failed)?;
        if let Some(mut stdin) = child.stdin.take() {
            // If it does not read this, it says why.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let output = child.wait_with_output().await.map_err(failed)?;
        match serde_json::from_slice::<Value>(&output.stdout) {
            // A wait that ends badly has its own status in the result.
            Ok(result) if output.status.success() || argv[0] == "send" => Ok(result),
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                let lines =
                    said.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains("--help"));
                let why: Vec<&str> =
                    lines.map(|line| line.trim_start_matches("ay: ").trim_start_matches("error: ")).collect();
                Err(Reply::error(
                    if output.status.code() == Some(status::USAGE) { 400 } else { 409 },
                    why.join("\n"),
                ))
            }
        }
    }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

fn loop_options(options: &BTreeMap<String, String>) -> Result<Vec<String>, Reply> {
    let option = |(name, value): (&String, &String)| match LOOP_OPTIONS.contains(&name.as_str()) {
        true => Ok(format!("--{name}={value}")),
        false => {
            Err(Reply::error(400, format!("a loop takes {}, and not `{name}`", LOOP_OPTIONS.join(", "))))
        }
    };
    options.iter().map(option).collect()
}

fn keep_last(mut object: Value, field: &str, most: usize) -> Value {
    let left_out =
        object[field].as_array_mut().map_or(0, |list| list.drain(..list.len().saturating_sub(most)).count());
    object["left_out"] = left_out.into();
    object
}

fn folder_at(text: &str) -> Result<PathBuf, Reply> {
    let in_home =
        Path::new(text).strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = Some(in_home.unwrap_or(text.into())).filter(|path| path.is_absolute() && path.is_dir());
    path.ok_or_else(|| {
        Reply::error(400, format!("{text} is no folder there; give a whole path, or one from ~"))
    })
}

fn folders(path: &Path) -> Done {
    let entries = std::fs::read_dir(path).map_err(|error| Reply::error(409, error))?.flatten();
    let names = entries
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
    names.sort();
    names.truncate(MAX_FOLDERS);
    Ok(json!({"path": path.components().as_path().to_string_lossy(), "folders": names}))
}
