//! What a CLI does about its usage limits.

use jiff::tz::TimeZone;
use serde::Deserialize;

use super::Pattern;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The IANA name of the zone that its reset times are in when they name none.
    pub zone: Option<String>,
    /// The model to step down to when the usual one is limited.
    pub smaller_model: Option<String>,
    /// Its notice that it ends the turn early because a limit is near.
    pub wraps_up: Option<Pattern>,
}

impl Limits {
    /// The zone of a reset time that names none.
    pub fn zone_or(&self, local: TimeZone) -> TimeZone {
        self.zone.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(local)
    }

    pub(super) fn problem(&self) -> Option<String> {
        // A machine with no tz database knows no name, and must still start its agents.
        let name = self.zone.as_ref().filter(|_| !jiff::tz::db().is_definitively_empty())?;
        TimeZone::get(name)
            .err()
            .map(|_| format!("`limits.zone` is `{name}`, not a zone such as Asia/Shanghai"))
    }
}
