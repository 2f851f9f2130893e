//! What a loop is asked to do, and how far it has come.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const THEMES: [&str; 6] = ["light", "paper", "sky", "mint", "rose", "dark"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// With a brief too, it comes after that.
    pub task: String,
    pub brief: Option<PathBuf>,
    pub headless: bool,
    pub exit_on_done: bool,
    pub theme: String,

    pub delay: Duration,
    /// The silence that ends a round whose end nothing has reported.
    pub timeout: Option<Duration>,
    pub hard_timeout: Option<Duration>,
    pub bg_wait: Duration,
    pub until: Option<String>,
    pub clear: bool,
    pub restart: bool,
    pub window: Option<Window>,
    pub condition: Option<String>,

    pub done_when: Option<String>,
    pub metric: Option<Metric>,
    /// From the root of the repository.
    pub protect: Vec<PathBuf>,
    pub check_timeout: Duration,

    pub bounds: Bounds,
    /// The agents to turn to, in order. The first is the one that was launched.
    pub seats: Vec<Seat>,
    /// The person has let a key in a variable outrank a subscription.
    pub key_may_pay: bool,
}

impl Plan {
    /// What a person knows it by.
    pub fn title(&self) -> String {
        let brief = self.brief.as_ref().and_then(|path| path.file_name()).unwrap_or_default();
        format!("{} {}", brief.to_string_lossy(), self.task).trim().to_owned()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    pub loops: Option<u32>,
    /// Time at work, without the waits.
    pub minutes: Option<Duration>,
    pub wall: Option<Duration>,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    /// The percentage of a subscription at which to pause.
    pub usage: Option<f64>,
    pub stall: Option<u32>,
}

/// Minutes after midnight. It may span midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub opens: u16,
    pub closes: u16,
}

impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{:02}:{:02}-{:02}:{:02}",
            self.opens / 60,
            self.opens % 60,
            self.closes / 60,
            self.closes % 60
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    pub command: String,
    pub goal: Goal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    Min,
    Max,
}

impl Goal {
    pub fn prefers(self, new: f64, old: f64) -> bool {
        if self == Self::Min { new < old } else { new > old }
    }
}

/// A CLI with a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub cli: String,
    pub model: Option<String>,
    /// A fallback's wrapper.
    pub launcher: Option<String>,
    /// It is the first seat's smaller model, and is used only once that one has refused a turn.
    pub steps_down: bool,
    /// The variables that are kept from it, so that the subscription pays.
    pub unset: Vec<String>,
    pub gauges: Gauges,

    /// Found anew at each launch.
    pub command: Vec<String>,
}

/// What a CLI reports of its spending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gauges {
    pub cost: bool,
    pub tokens: bool,
    pub usage: bool,
}

impl fmt::Display for Seat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.launcher.as_ref().unwrap_or(&self.cli);
        match &self.model {
            Some(model) => write!(formatter, "{name}:{model}"),
            None => formatter.write_str(name),
        }
    }
}

/// A loop at one moment, for the status bar and the list of agents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub done: u32,
    /// The round that runs, or else the last.
    pub round: u32,
    pub loops: Option<u32>,
    /// From 0 to 1, by the bound that is nearest.
    pub fraction: Option<f64>,
    pub agent: String,
    /// Such as "working", "waiting for a limit to reset" or "paused".
    pub doing: String,
    pub time_left: Option<Duration>,
    /// Until the present wait ends.
    pub countdown: Option<Duration>,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub best: Option<f64>,
    pub theme: String,
}
