//! Aye's files: where they are, the settings, and logs that survive a full disk.

mod home;
mod settings;
mod sink;

pub use home::{Home, NoHome};
pub use settings::{Settings, SettingsError};
pub use sink::Sink;
