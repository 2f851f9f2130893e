//! Agent ids.

use std::fmt;

use serde::{Deserialize, Serialize};

const LENGTH: usize = 8;
/// Without the letters and digits that people confuse when they copy an id by eye.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Names one agent for life. It is not a pid, because pids are reused.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AgentId(String);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not an agent id")]
pub struct BadId(String);

impl AgentId {
    pub fn random() -> std::io::Result<Self> {
        let mut bytes = [0; LENGTH];
        getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for AgentId {
    type Error = BadId;

    fn try_from(text: String) -> Result<Self, BadId> {
        // Ids become file names, and some file systems ignore case.
        let safe = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        if text.len() == LENGTH && text.bytes().all(safe) { Ok(Self(text)) } else { Err(BadId(text)) }
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
