//! Why something could not be done.

use std::io;
use std::time::Duration;

use aye_llm::LlmError;
use aye_proto::ErrorKind;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: ErrorKind,
    pub message: String,
    /// When a limit ends.
    pub wait: Option<Duration>,
    /// A setting or an argument is wrong.
    pub is_usage: bool,
}

impl Fault {
    pub fn new(message: impl ToString) -> Self {
        Self { kind: ErrorKind::Other, message: message.to_string(), wait: None, is_usage: false }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }
}

impl From<LlmError> for Fault {
    fn from(error: LlmError) -> Self {
        Self { kind: error.kind, wait: error.wait, ..Self::new(error) }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}
