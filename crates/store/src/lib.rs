//! Aye's files: the settings, the registry of agents, their logs and their worktrees.

mod folder;
mod home;
mod journal;
pub mod keyword;
pub mod prune;
mod registry;
mod settings;
mod sink;
mod text_log;
pub mod worktree;

pub use folder::AgentFolder;
pub use home::{Home, NoHome};
pub use journal::{Follower, Journal};
pub use registry::{Entry, EntryError};
pub use settings::{Settings, SettingsError};
pub use sink::{Sink, Trouble};
pub use text_log::{TextLog, TextReader};
