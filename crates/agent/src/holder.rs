//! The holder that the agent may run in, which hears of its turns and has the last word on each act.

use std::path::PathBuf;

use aye_session::hooks;
use aye_session::remote::RemoteError;
use serde_json::Value;

pub struct Holder(Option<PathBuf>);

impl Holder {
    pub fn new(socket: Option<PathBuf>) -> Self {
        Self(socket)
    }

    pub fn is_there(&self) -> bool {
        self.0.is_some()
    }

    pub fn tell(&self, news: Value) {
        // The agent has no use for a holder that has gone, and ends with its terminal.
        self.0.iter().for_each(|socket| drop(hooks::forward(socket, news.to_string().as_bytes())));
    }

    /// `Err` is for the model. It may take as long as a person does.
    pub async fn ask(&self, act: Value) -> Result<(), String> {
        let Some(socket) = self.0.clone() else { return Ok(()) };
        let asked =
            tokio::task::spawn_blocking(move || hooks::ask(&socket, act.to_string().as_bytes(), None)).await;
        asked.unwrap_or(Err(RemoteError::Gone)).map_err(|error| match error {
            RemoteError::Refused(why) => why,
            error => format!(
                "Aye's guard could not be asked ({error}), so nothing can run. Stop here, and tell the user."
            ),
        })
    }
}
