//! Runs the person's commands around prompts, tools, stops and compaction.

use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use aye_sys::process;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::Agent;
use crate::config::{Hook, HookEvent};

/// A process that a hook leaves running may hold its pipes open.
const LAST_OUTPUT: Duration = Duration::from_millis(250);
const BLOCKS: i32 = 2;
const MAX_OUTPUT: u64 = 32 << 10;

async fn keep_start(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    let _ = (&mut pipe).take(MAX_OUTPUT).read_to_end(bytes).await;
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}

/// Ends a hook that is given up on, with all that it started.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.into_iter().for_each(process::end_group);
    }
}

impl Agent {
    /// Gives what they printed, or why one of them blocks.
    pub(crate) async fn hooks(
        &self,
        event: HookEvent,
        tool: Option<&str>,
        mut told: Value,
    ) -> Result<String, String> {
        let (config, mut printed) = (self.config(), Vec::new());
        let all = config.hooks.iter().chain(self.shipped.hooks.iter().filter(|_| self.is_trusted.get()));
        for hook in all.filter(|it| {
            it.event == event && tool.is_none_or(|name| it.pattern().is_ok_and(|it| it.is_match(name)))
        }) {
            let (name, root, session) =
                (format!("{event:?}"), self.places.root.display().to_string(), self.session().id.clone());
            for (field, value) in [
                ("event", &name),
                ("hook_event_name", &name),
                ("project_dir", &root),
                ("session_id", &session),
            ] {
                told[field] = value.as_str().into();
            }
            let trouble = match self.run_hook(hook, &told).await {
                Ok((Some(0), output, _)) => {
                    printed.push(output);
                    continue;
                }
                Ok((Some(BLOCKS), _, why)) => return Err(why),
                Ok((status, _, why)) => {
                    format!("ended with status {}: {why}", status.map_or("none".into(), |it| it.to_string()))
                }
                // One that gave no answer may have been about to refuse.
                Err(error) if event == HookEvent::PreToolUse => {
                    return Err(format!("`{}` failed: {error}", hook.command));
                }
                Err(error) => format!("failed: {error}"),
            };
            self.note(format!("the {name} hook `{}` {trouble}", hook.command));
        }
        Ok(printed.join("\n"))
    }

    async fn run_hook(&self, hook: &Hook, told: &Value) -> std::io::Result<(Option<i32>, String, String)> {
        let mut command = process::shell(&hook.command);
        self.shell.sweeper.adopt_hook(&mut command, &self.keys.borrow());
        let paths: Vec<&str> =
            told["file_paths"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        for (name, field) in
            [("YE_EVENT", "event"), ("YE_TOOL_NAME", "tool_name"), ("YE_PROJECT_DIR", "project_dir")]
        {
            command.env(name, told[field].as_str().unwrap_or_default());
        }
        command.env("YE_FILE_PATHS", paths.join("\n")).current_dir(&self.places.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn()?;
        let (mut group, stdin, input) =
            (Group(child.id()), child.stdin.take(), self.hide_keys(&told.to_string()));
        let write = async { stdin?.write_all(input.as_bytes()).await.ok() };
        let (stdout, stderr, mut output, mut errors) =
            (child.stdout.take(), child.stderr.take(), Vec::new(), Vec::new());
        let run = async {
            let mut pipes = pin!(async {
                tokio::join!(write, keep_start(stdout, &mut output), keep_start(stderr, &mut errors))
            });
            tokio::select! {
                _ = &mut pipes => child.wait().await,
                status = child.wait() => {
                    let _ = timeout(LAST_OUTPUT, pipes).await;
                    status
                }
            }
        };
        let late = |_| std::io::Error::other(format!("it did not end in {} s", hook.timeout.as_secs()));
        let status = timeout(hook.timeout, run).await.map_err(late)?;
        group.0 = None;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        Ok((status?.code(), text(&output), text(&errors)))
    }
}
