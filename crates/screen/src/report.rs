//! Program status reports (OSC 7501), by which a CLI tells its terminal what it is doing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

pub const PREFIX: &[u8] = b"7501;";
/// The answer that makes a CLI start reporting.
pub const SUPPORTED: &[u8] = b"\x1b]7501;?\x1b\\";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportState {
    Idle,
    Working,
    Done,
    Blocked,
    Error,
    /// Removes the record with this id and those beneath it, or with no id, all records.
    Clear,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub state: ReportState,
    /// Names one task or dialog. It is empty in a report about the whole session.
    pub id: String,
    /// What a blocked program waits for: `permission`, `question` or `auth`.
    pub kind: String,
    pub message: String,
}

impl Report {
    /// Reads the `key=value:key=value` after the prefix.
    pub(crate) fn parse(fields: &[u8]) -> Option<Self> {
        let fields = std::str::from_utf8(fields).ok()?;
        let field = |name: &str| {
            fields.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
        };
        let state = match field("state") {
            "idle" => ReportState::Idle,
            "working" => ReportState::Working,
            "done" => ReportState::Done,
            "blocked" => ReportState::Blocked,
            "error" => ReportState::Error,
            "clear" => ReportState::Clear,
            _ => return None,
        };
        let message = STANDARD_NO_PAD.decode(field("msg").trim_end_matches('=')).unwrap_or_default();
        let message = String::from_utf8_lossy(&message).into_owned();
        Some(Self { state, id: field("id").to_owned(), kind: field("kind").to_owned(), message })
    }
}
