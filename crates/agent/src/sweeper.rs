//! Ends what an agent has started, also when the agent itself is killed.
//!
//! Its processes carry a mark. A waiting shell holds a pipe from the agent, and runs the sweep if that breaks.

use std::cell::OnceCell;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use aye_session::environment::AGENT_VARIABLE;
use aye_sys::{files, process, tree};
use uuid::Uuid;

use crate::keys::{Keys, variable};

const RUN_VARIABLE: &str = "AYE_CODE_RUN";
/// What a hook leaves running, such as a notification, outlasts an orderly end.
const HOOK_VARIABLE: &str = "AYE_CODE_HOOK";
const WAIT: &str = r#"read -r _ || exec "$0" --as-ay code-here --sweep "$1""#;

/// An agent that a command has started is an agent in its own right.
pub(crate) fn end_marked(marker: &str) {
    let own = variable(AGENT_VARIABLE);
    // One may fork between the look and the kill.
    for _ in 0..3 {
        let mut left = tree::marked(marker, &[]);
        left.retain(|pid| tree::variable(*pid, AGENT_VARIABLE).is_none_or(|agent| Some(agent) == own));
        if left.is_empty() {
            return;
        }
        tree::end(&left, true);
    }
}

fn folder_of(run: &str) -> PathBuf {
    std::env::temp_dir().join(format!("aye-code-{run}"))
}

fn clear(run: &str, variables: &[&str]) {
    variables.iter().for_each(|name| end_marked(&format!("{name}={run}")));
    let _ = std::fs::remove_dir_all(folder_of(run));
}

/// After an agent that had no time for it.
pub fn sweep(run: &str) {
    clear(run, &[RUN_VARIABLE, HOOK_VARIABLE]);
}

pub(crate) struct Sweeper {
    pub run: String,
    /// It is `None` where there is no `sh`.
    waiting: OnceCell<Option<Child>>,
}

impl Sweeper {
    pub fn new() -> Self {
        Self { run: Uuid::new_v4().to_string(), waiting: OnceCell::new() }
    }

    /// For long output.
    pub fn folder(&self) -> io::Result<PathBuf> {
        let folder = folder_of(&self.run);
        files::create_private_folder(&folder).map(|()| folder)
    }

    /// Makes `command` a child that has no key and no terminal, and that is swept up.
    pub fn adopt(&self, command: &mut Command, keys: &Keys) {
        self.mark(command, keys, RUN_VARIABLE);
    }

    pub fn adopt_hook(&self, command: &mut Command, keys: &Keys) {
        self.mark(command, keys, HOOK_VARIABLE);
    }

    fn mark(&self, command: &mut Command, keys: &Keys, variable: &str) {
        self.waiting.get_or_init(|| {
            let mut shell = Command::new("sh");
            keys.withhold(&mut shell);
            shell.args(["-c", WAIT]).arg(std::env::current_exe().ok()?).arg(&self.run);
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            process::shield(&mut shell).spawn().ok()
        });
        keys.withhold(command);
        process::isolate(command).env(variable, &self.run);
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let Some(waiting) = self.waiting.take() else { return };
        clear(&self.run, &[RUN_VARIABLE]);
        if let Some(mut shell) = waiting {
            let _ = shell.kill();
            let _ = shell.wait();
        }
    }
}
