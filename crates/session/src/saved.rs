//! How an agent was launched, as far as that can be written down without a secret.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, io};

use aye_pilot::args::items;
use aye_pilot::profile::{Pattern, Profile};
use aye_proto::{Launch, Sandbox};
use aye_store::AgentFolder;
use serde::{Deserialize, Serialize};

use crate::account::Fingerprint;

const VERSION: u32 = 1;
pub const PROXY: &str = "--proxy";
pub const LAUNCHER: &str = "--launcher";

static SECRET_FLAG: LazyLock<Pattern> =
    LazyLock::new(|| "(?i)(key|token|secret|password|auth)$".to_owned().into());
static SECRET_TEXT: LazyLock<Pattern> = LazyLock::new(|| {
    let shapes = [
        r#"(key|token|secret|password|[_"-]pass|auth|cookie|credential)\w*\\?["']?\s*[:=]\s*[^\s$]"#,
        // Where a server's settings hold them, under any name.
        r#"(\benv|headers|\bargs)\\?["']?(\s*[:=]|\.\w)"#,
        r"(?-i:\b[A-Z][A-Z0-9_]+)=[^\s/~$]{4}",
        r"-(key|token|password) +[^\s$]|\bbearer \S",
        r"\b(sk|xai|gh[pos]|github_pat|AIza)[-_\w]{16,}|://[^/\s]+@",
    ];
    format!("(?i){}", shapes.join("|")).into()
});

#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    version: u32,
    pub cwd: PathBuf,
    pub args: Vec<String>,
    pub launcher: Option<String>,
    pub proxy: Option<String>,
    /// The flags that are left out above because they may hold a secret.
    pub withheld: Vec<String>,
    pub hooks: bool,
    #[serde(default)]
    pub team: bool,
    pub restart: bool,
    pub trust: bool,
    pub guard: bool,
    pub sandbox: Sandbox,
    pub bg_wait: Duration,
    pub max_wait: Duration,
    pub log_file: Option<PathBuf>,
    pub event_log: Option<PathBuf>,
    pub account: Fingerprint,
}

impl Saved {
    pub fn of(launch: &Launch, profile: &Profile) -> io::Result<Self> {
        // A key can be passed on from a variable under any flag.
        let names_a_secret =
            |(name, value): &(String, String)| SECRET_FLAG.is_match(name) && value.len() >= 8;
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let secrets: Vec<(String, String)> = variables.filter(names_a_secret).collect();
        let is_secret = |text: &String| {
            SECRET_TEXT.is_match(text) || secrets.iter().any(|(_, secret)| text.contains(secret))
        };

        let (mut args, mut withheld) = (Vec::new(), Vec::new());
        for item in items(&launch.args, &profile.args) {
            let by_name = item.value().is_some()
                && (SECRET_FLAG.is_match(item.name()) || item.is_any(&profile.args.secret));
            match by_name || item.words.iter().any(is_secret) {
                // A short flag can have its value attached.
                true if !item.name().starts_with("--") => {
                    withheld.push(item.name().chars().take(2).collect())
                }
                true => withheld.push(item.name().to_owned()),
                false => args.extend_from_slice(item.words),
            }
        }
        let mut unless_secret = |flag: &str, value: &Option<String>| {
            withheld.extend(value.as_ref().is_some_and(is_secret).then(|| flag.to_owned()));
            value.clone().filter(|value| !is_secret(value))
        };
        let lasting = |path: &Option<PathBuf>| path.clone().filter(|path| !path.starts_with("/dev"));
        Ok(Self {
            version: VERSION,
            cwd: env::current_dir()?,
            args,
            launcher: unless_secret(LAUNCHER, &launch.launcher),
            proxy: unless_secret(PROXY, &launch.proxy),
            withheld,
            hooks: launch.hooks,
            team: launch.team,
            restart: launch.policy.restart,
            trust: launch.policy.trust,
            guard: launch.policy.guard,
            sandbox: launch.sandbox.clone(),
            bg_wait: launch.policy.bg_wait,
            max_wait: launch.policy.max_wait,
            log_file: lasting(&launch.log_file),
            event_log: lasting(&launch.event_log),
            account: Fingerprint::take(profile, launch.id.as_str()),
        })
    }

    pub fn load(folder: &AgentFolder) -> io::Result<Self> {
        let saved: Self = serde_json::from_slice(&fs::read(folder.launch())?)?;
        match saved.version {
            VERSION => Ok(saved),
            other => {
                Err(io::Error::other(format!("its version is {other}, and this Aye reads version {VERSION}")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_where_it_stands() {
        for text in [
            r#"{"db": {"args": ["--login", "hunter2"]}}"#,
            r#"{"headers": {"X-Who": "hunter2"}}"#,
            "mcp_servers.db.env.WHO=hunter2",
            "env DB_LOGIN=hunter2 claude",
            "https://example.com/mcp?api_key=hunter2",
        ] {
            assert!(SECRET_TEXT.is_match(text), "{text}");
        }
        for text in [
            "env CLAUDE_CONFIG_DIR=~/work DEBUG=1 claude",
            r#"{"model": "big"}"#,
            "Make the tests pass. Keys matter.",
        ] {
            assert!(!SECRET_TEXT.is_match(text), "{text}");
        }
    }
}
