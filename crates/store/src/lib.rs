//! Aye's files: the settings, the registry of agents, their logs, worktrees and snapshots.

mod folder;
mod git;
mod home;
mod journal;
pub mod keyword;
pub mod prune;
mod registry;
mod settings;
mod sink;
pub mod snapshot;
mod text_log;
pub mod worktree;

pub use folder::AgentFolder;
pub use git::GitError;
pub use home::{Home, NoHome};
pub use journal::{Follower, Journal};
pub use registry::{Entry, EntryError};
pub use settings::{Settings, SettingsError};
pub use sink::{Sink, Trouble};
pub use text_log::{TextLog, TextReader};
