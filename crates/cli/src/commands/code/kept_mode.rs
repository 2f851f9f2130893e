//! The mode that a person switched to, kept with the agent's record.
//!
//! A holder starts the agent again with its first arguments, and their `--mode=auto` must not undo that choice.

use std::path::PathBuf;

use aye_agent::Mode;
use aye_store::Home;

use super::args::Args;

pub struct KeptMode {
    /// `None` outside a holder.
    file: Option<PathBuf>,
    given: Option<Mode>,
}

impl KeptMode {
    pub fn new(args: &Args, home: &Home, given: Option<Mode>) -> Self {
        let id = args.holder.as_ref().and_then(|_| aye_session::environment::caller());
        Self { file: id.map(|id| home.agent_folder(&id).path().join("mode-v1.json")), given }
    }

    /// Arguments that name another mode than before are a newer choice.
    pub fn load(&self) -> Option<Mode> {
        let (given, chosen): (Option<Mode>, Mode) = match std::fs::read(self.file.as_ref()?) {
            // A file that is torn still shows that a person chose.
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or((self.given, Mode::Normal)),
            Err(_) => return None,
        };
        (given == self.given).then_some(chosen)
    }

    pub fn save(&self, chosen: Mode) {
        if let Some(file) = &self.file {
            // The switch holds for this run even if it cannot be kept.
            let _ = std::fs::write(file, serde_json::json!([self.given, chosen]).to_string());
        }
    }
}
