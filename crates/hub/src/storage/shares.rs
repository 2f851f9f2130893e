//! Shared links. The hub needs their secrets to meet its guests, so these it keeps whole.

use aye_channel::invite::Invite;
use jiff::Timestamp;
use rusqlite::params;

use super::{Credential, Kind, Result, Storage};
use crate::json;

pub struct Share {
    pub credential: Credential,
    pub invite: Invite,
}

impl Storage {
    /// Gives the credential's id. Its token is thrown away, so the link opens nothing but the shared console.
    pub fn share(
        &self,
        kind: Kind,
        name: &str,
        expires_at: Option<Timestamp>,
        invite: &Invite,
    ) -> Result<String> {
        let credential = Credential { expires_at, ..Credential::new(kind, name)?.0 };
        self.keep(&credential, true)?;
        self.0.execute("INSERT INTO shares VALUES (?, ?)", params![credential.id, json(invite)])?;
        Ok(credential.id)
    }

    /// Those that are valid. It forgets the secrets of the others.
    pub fn shares(&self) -> Result<Vec<Share>> {
        let all: Vec<(Credential, Invite)> = self.parsed(
            "SELECT '[' || json || ',' || invite || ']' FROM shares JOIN credentials USING (id)",
            [],
        )?;
        let (valid, ended): (Vec<_>, Vec<_>) = all.into_iter().partition(|(it, _)| it.is_valid());
        for (credential, _) in ended {
            self.0.execute("DELETE FROM shares WHERE id = ?", [credential.id])?;
        }
        Ok(valid.into_iter().map(|(credential, invite)| Share { credential, invite }).collect())
    }
}
