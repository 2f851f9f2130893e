//! What the model is told besides the conversation. All of it is Markdown that people can edit.

mod front_matter;
pub mod install;
pub mod kinds;
pub mod memory;
pub mod notes;
pub mod prompt;
pub mod skills;
