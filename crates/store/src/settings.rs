//! Settings from `AYE_*` variables and `config.toml`, in that order. Flags outrank both, in `cli`.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use aye_proto::guard::Rules;
use aye_proto::{Notify, Policy, duration};
use serde::{Deserialize, Deserializer, de};

use crate::Home;

const VERSION: u32 = 1;
/// A CLI lets a tool run once its hook has timed out, so a hook must give up well before that.
pub const MAX_GUARD_WAIT: Duration = Duration::from_hours(12);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    /// The CLI that `ay -- prompt` starts.
    pub cli: String,
    #[serde(deserialize_with = "duration::deserialize")]
    pub bg_wait: Duration,
    #[serde(deserialize_with = "duration::deserialize")]
    pub detached_idle: Duration,
    #[serde(deserialize_with = "duration::deserialize")]
    pub dangerous_wait: Duration,
    #[serde(deserialize_with = "switch_or_word")]
    pub guard: bool,
    #[serde(deserialize_with = "duration::deserialize")]
    pub guard_wait: Duration,
    pub rules: Rules,
    /// `None` turns it on only if the guard cannot see every command.
    pub sandbox: Option<bool>,
    pub allow_write: Vec<String>,
    pub snapshots: bool,
    #[serde(deserialize_with = "key_name")]
    pub pause_key: Option<u8>,
    #[serde(deserialize_with = "duration::deserialize")]
    pub max_wait: Duration,
    #[serde(deserialize_with = "duration::deserialize")]
    pub hard_timeout: Duration,
    pub theme: String,
    pub proxy: Option<String>,
    /// The hub that each launch links this machine to.
    pub server: Option<String>,
    /// The signalling host of new channels and shared links.
    pub sighost: Option<String>,
    /// Channels try a path from peer to peer, which shows each the other's address.
    pub direct: bool,
    /// STUN and TURN servers, such as `turn:user:password@host:3478`.
    pub ice_servers: Vec<String>,
    pub hooks: bool,
    pub restart: bool,
    /// How many agents deep a chain of agents that start agents may go.
    pub max_depth: usize,
    /// Patterns for the ignored files that a new worktree gets.
    pub worktree_copy: Vec<String>,
    pub notify_terminal: bool,
    pub notify_desktop: bool,
    pub notify_command: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            cli: "claude".into(),
            bg_wait: Duration::from_mins(30),
            detached_idle: Duration::from_mins(10),
            // Claude Code refuses by itself after two minutes.
            dangerous_wait: Duration::from_mins(1),
            guard: true,
            guard_wait: Duration::from_mins(5),
            rules: Rules::default(),
            sandbox: None,
            allow_write: Vec::new(),
            snapshots: true,
            pause_key: Some(b']' & 0x1f),
            max_wait: Duration::from_hours(6),
            hard_timeout: Duration::ZERO,
            theme: "light".into(),
            proxy: None,
            server: None,
            sighost: None,
            direct: true,
            ice_servers: Vec::new(),
            hooks: true,
            restart: true,
            max_depth: 4,
            worktree_copy: vec![".env".into(), ".env.*".into()],
            notify_terminal: true,
            notify_desktop: true,
            notify_command: None,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("the settings in {} cannot be read: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("the variable {name} is wrong: {problem}")]
    Variable { name: &'static str, problem: String },
}

impl Settings {
    pub fn load(home: &Home) -> Result<Self, SettingsError> {
        let path = home.config_file();
        let parsed = match crate::home::read_settings(&path) {
            Ok(text) => crate::parse_settings(&text),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Ok(Self::default())
            }
            Err(error) => Err(error.to_string()),
        };
        let settings: Self = parsed.map_err(|problem| SettingsError::File { path, problem })?;
        settings.with_variables(|name| std::env::var(name).ok())
    }

    /// Each key with its value, and whether it has a variable.
    pub fn shown(&self) -> Vec<(&'static str, toml::Value, bool)> {
        let time = |it: &Duration| toml::Value::from(duration::show(*it));
        let maybe = |it: &Option<String>| toml::Value::from(it.as_deref().unwrap_or_default());
        // Naming each field makes a new one fail here.
        let Self {
            version: _,
            cli,
            bg_wait,
            detached_idle,
            dangerous_wait,
            guard,
            guard_wait,
            rules,
            sandbox,
            allow_write,
            snapshots,
            pause_key,
            max_wait,
            hard_timeout,
            theme,
            proxy,
            server,
            sighost,
            direct,
            ice_servers,
            hooks,
            restart,
            max_depth,
            worktree_copy,
            notify_terminal,
            notify_desktop,
            notify_command,
        } = self;
        let pause_key = pause_key
            .map_or("none".into(), |it| format!("ctrl-{}", char::from(it | 0x40).to_ascii_lowercase()));
        vec![
            ("cli", cli.as_str().into(), true),
            ("bg_wait", time(bg_wait), true),
            ("max_wait", time(max_wait), true),
            ("hard_timeout", time(hard_timeout), true),
            ("detached_idle", time(detached_idle), true),
            ("dangerous_wait", time(dangerous_wait), true),
            ("theme", theme.as_str().into(), true),
            ("pause_key", pause_key.into(), true),
            ("hooks", (*hooks).into(), true),
            ("restart", (*restart).into(), true),
            ("guard", (*guard).into(), true),
            ("guard_wait", time(guard_wait), true),
            ("rules.allow", rules.allow.clone().into(), false),
            ("rules.ask", rules.ask.clone().into(), false),
            ("rules.deny", rules.deny.clone().into(), false),
            ("sandbox", sandbox.map_or("if the guard needs it".into(), Into::into), true),
            ("allow_write", allow_write.clone().into(), false),
            ("snapshots", (*snapshots).into(), true),
            ("max_depth", (*max_depth as i64).into(), false),
            ("worktree_copy", worktree_copy.clone().into(), true),
            ("notify_terminal", (*notify_terminal).into(), true),
            ("notify_desktop", (*notify_desktop).into(), true),
            ("notify_command", maybe(notify_command), true),
            ("proxy", maybe(proxy), true),
            ("server", maybe(server), true),
            ("sighost", maybe(sighost), true),
            ("direct", (*direct).into(), true),
            ("ice_servers", ice_servers.clone().into(), true),
        ]
    }

    /// What holds unless a flag says otherwise.
    pub fn policy(&self) -> Policy {
        let Self { bg_wait, detached_idle, dangerous_wait, guard, snapshots, pause_key, restart, .. } = *self;
        Policy {
            exit_on_idle: None,
            max_wait: self.max_wait,
            bg_wait,
            detached_idle,
            dangerous_wait,
            guard,
            guard_wait: self.guard_wait.min(MAX_GUARD_WAIT),
            snapshots,
            pause_key,
            restart,
            trust: false,
        }
    }

    pub fn notify(&self) -> Notify {
        Notify {
            terminal: self.notify_terminal,
            desktop: self.notify_desktop,
            command: self.notify_command.clone(),
        }
    }

    fn with_variables(self, variable: impl Fn(&str) -> Option<String>) -> Result<Self, SettingsError> {
        let over = Override(&variable);
        let time = |text: &str| duration::parse(text).map_err(|error| error.to_string());
        Ok(Self {
            cli: over.or("AYE_CLI", self.cli, |text| Ok(text.into()))?,
            bg_wait: over.or("AYE_BG_WAIT", self.bg_wait, time)?,
            detached_idle: over.or("AYE_DETACHED_IDLE", self.detached_idle, time)?,
            dangerous_wait: over.or("AYE_DANGEROUS_WAIT", self.dangerous_wait, time)?,
            guard: over.or("AYE_GUARD", self.guard, switch)?,
            guard_wait: over.or("AYE_GUARD_WAIT", self.guard_wait, time)?,
            sandbox: over.or("AYE_SANDBOX", self.sandbox, |text| switch(text).map(Some))?,
            snapshots: over.or("AYE_SNAPSHOTS", self.snapshots, switch)?,
            pause_key: over.or("AYE_PAUSE_KEY", self.pause_key, control_key)?,
            max_wait: over.or("AYE_MAX_WAIT", self.max_wait, time)?,
            hard_timeout: over.or("AYE_HARD_TIMEOUT", self.hard_timeout, time)?,
            theme: over.or("AYE_THEME", self.theme, |text| Ok(text.into()))?,
            proxy: over.or("AYE_PROXY", self.proxy, |text| Ok(Some(text.into())))?,
            server: over.or("AYE_SERVER", self.server, |text| Ok(Some(text.into())))?,
            sighost: over.or("AYE_SIGHOST", self.sighost, |text| Ok(Some(text.into())))?,
            direct: over.or("AYE_DIRECT", self.direct, switch)?,
            ice_servers: over.or("AYE_ICE_SERVERS", self.ice_servers, list)?,
            hooks: over.or("AYE_HOOKS", self.hooks, switch)?,
            restart: over.or("AYE_RESTART", self.restart, switch)?,
            worktree_copy: over.or("AYE_WORKTREE_COPY", self.worktree_copy, list)?,
            notify_terminal: over.or("AYE_NOTIFY_TERMINAL", self.notify_terminal, switch)?,
            notify_desktop: over.or("AYE_NOTIFY_DESKTOP", self.notify_desktop, switch)?,
            notify_command: over
                .or("AYE_NOTIFY_COMMAND", self.notify_command, |text| Ok(Some(text.into())))?,
            ..self
        })
    }
}

struct Override<'a>(&'a dyn Fn(&str) -> Option<String>);

impl Override<'_> {
    fn or<T>(
        &self,
        name: &'static str,
        value: T,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, SettingsError> {
        match self.0(name).filter(|text| !text.is_empty()) {
            Some(text) => parse(text.trim()).map_err(|problem| SettingsError::Variable { name, problem }),
            None => Ok(value),
        }
    }
}

fn list(text: &str) -> Result<Vec<String>, String> {
    Ok(text.split(',').map(|it| it.trim().into()).collect())
}

fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(format!("`{text}` is neither true nor false")),
    }
}

/// Ctrl with H, I, J, M or `[` is the same byte as Backspace, Tab, Enter or Esc.
fn control_key(text: &str) -> Result<Option<u8>, String> {
    match text.to_lowercase().as_bytes() {
        b"none" => Ok(None),
        [b'c', b't', b'r', b'l', b'-' | b'+', key @ (b'a'..=b'z' | b'\\'..=b'_')]
            if !b"hijm".contains(key) =>
        {
            Ok(Some(key & 0x1f))
        }
        _ => Err(format!("`{text}` is not a key that Aye can take; write it like ctrl-] or ctrl-y, or none")),
    }
}

/// `guard = "off"` is how the flag is spelt.
fn switch_or_word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    switch(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)).map_err(de::Error::custom)
}

fn key_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u8>, D::Error> {
    control_key(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(de::Error::custom(format!("this Aye reads version {VERSION}, not {other}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_outranks_the_file_and_the_file_the_default() {
        let file: Settings =
            toml::from_str("\u{feff}bg_wait = 90\r\n\r\ncli = 'pi'\r\npause_key = 'Ctrl+Y'\r\n").unwrap();
        let settings = file.with_variables(|name| (name == "AYE_CLI").then(|| "codex".into())).unwrap();
        let expected = Settings {
            cli: "codex".into(),
            bg_wait: Duration::from_secs(90),
            pause_key: Some(0x19),
            ..Settings::default()
        };
        assert_eq!(settings, expected);
    }

    #[test]
    fn a_wrong_value_is_named() {
        for (text, cause) in [
            ("bg_wait = 'soon'", "`soon`"),
            ("pause_key = 'ctrl-m'", "`ctrl-m`"),
            ("BG_WAIT = 1", "`bg_wait`"),
            ("version = 2", "not 2"),
        ] {
            let error = toml::from_str::<Settings>(text).unwrap_err().to_string();
            assert!(error.contains(cause) && error.contains("line 1"), "{error}");
        }
        let error = Settings::default()
            .with_variables(|name| (name == "AYE_HOOKS").then(|| "maybe".into()))
            .unwrap_err();
        assert_eq!(error.to_string(), "the variable AYE_HOOKS is wrong: `maybe` is neither true nor false");
    }
}
