//! Aye's files: the settings, the registry of agents, their logs, worktrees and snapshots.

pub mod crew;
mod folder;
mod git;
mod home;
mod journal;
pub mod keyword;
mod limits;
pub mod place;
mod project_settings;
pub mod prune;
mod registry;
mod run_log;
mod settings;
mod sink;
pub mod snapshot;
pub mod task_list;
mod text_log;
pub mod worktree;

pub use folder::{AgentFolder, Confinement, save_json, save_privately};
pub use git::GitError;
pub use home::{Home, NoHome, parse_settings};
pub use journal::{Follower, Journal};
pub use project_settings::{PROJECT_FILE, ProjectSettings};
pub use registry::{Entry, EntryError};
pub use run_log::RunLog;
pub use settings::{MAX_GUARD_WAIT, Settings, SettingsError};
pub use sink::{Sink, Trouble};
pub use text_log::{TextLog, TextReader};
