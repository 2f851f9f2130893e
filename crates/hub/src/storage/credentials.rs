//! Tokens, sessions and the password. Only their hashes are kept.

use std::time::Duration;

use aye_proto::digest;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Result, Storage};
use crate::{json, random};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Full,
    ReadOnly,
    /// Its id is the machine's.
    Machine,
    /// In a printed link.
    SignIn,
    /// A browser that came by such a link.
    Owner,
    /// A browser that came by the password.
    Session,
    /// Its hash is Argon2's, and it is no token.
    Password,
}

impl Kind {
    pub const MACHINE_PREFIX: &str = "aym_";

    fn lifetime(self) -> Option<Duration> {
        match self {
            Self::SignIn => Some(Duration::from_hours(24)),
            Self::Owner | Self::Session => Some(Duration::from_hours(30 * 24)),
            Self::Full | Self::ReadOnly | Self::Machine | Self::Password => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credential {
    pub id: String,
    pub kind: Kind,
    pub name: String,
    pub hash: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// For a session: the digest of the hash of its password. It ends with that.
    pub password: Option<String>,
    pub revoked: bool,
}

impl Credential {
    /// Also gives the token.
    pub fn new(kind: Kind, name: &str) -> std::io::Result<(Self, String)> {
        let prefix = if kind == Kind::Machine { Kind::MACHINE_PREFIX } else { "aye_" };
        let (token, created_at) = (format!("{prefix}{}", random(20)?), Timestamp::now());
        let expires_at = kind.lifetime().map(|lifetime| created_at + lifetime);
        let (id, name, hash) = (random(6)?, name.into(), digest(&token));
        Ok((Self { id, kind, name, hash, created_at, expires_at, password: None, revoked: false }, token))
    }

    pub fn is_valid(&self) -> bool {
        !self.revoked && self.expires_at.is_none_or(|end| Timestamp::now() < end)
    }
}

impl Storage {
    pub fn issue(&self, kind: Kind, name: &str) -> Result<String> {
        let (credential, token) = Credential::new(kind, name)?;
        self.keep(&credential, true).map(|()| token)
    }

    /// What is revoked stays so. A running hub takes up what `is_news`, and tells the others.
    pub(crate) fn keep(&self, it: &Credential, is_news: bool) -> Result<()> {
        let mut insert = self.0.prepare_cached(
            "INSERT INTO credentials VALUES (?1, ?2, ?3, ?4, ?5)
             ON CONFLICT (id) DO UPDATE SET json = ?3, revoked = ?4, is_news = ?5 WHERE ?4 AND NOT revoked",
        )?;
        insert.execute(params![it.id, it.hash, json(it), it.revoked, is_news])?;
        if it.revoked {
            self.forget_machine(&it.id)?;
        }
        Ok(())
    }

    pub fn revoke(&self, credential: &Credential) -> Result<()> {
        self.keep(&Credential { revoked: true, ..credential.clone() }, true)
    }

    /// The oldest first, with those that are no longer valid.
    pub fn credentials(&self) -> Result<Vec<Credential>> {
        self.parsed("SELECT json FROM credentials ORDER BY rowid", [])
    }

    pub(crate) fn credential(&self, hash: &str) -> Result<Option<Credential>> {
        Ok(self
            .parsed("SELECT json FROM credentials WHERE hash = ?", [hash])?
            .pop()
            .filter(Credential::is_valid))
    }

    /// The hash of the one that was set last.
    pub(crate) fn password(&self) -> Result<Option<String>> {
        let all: Vec<Credential> =
            self.parsed("SELECT json FROM credentials WHERE hash > '$' AND hash < '%'", [])?;
        Ok(all.into_iter().max_by_key(|it| it.created_at).filter(Credential::is_valid).map(|it| it.hash))
    }

    pub(crate) fn news(&self) -> Result<Vec<Credential>> {
        self.parsed("SELECT json FROM credentials WHERE is_news", [])
    }

    pub(crate) fn told(&self, it: &Credential) -> Result<()> {
        self.0.execute(
            "UPDATE credentials SET is_news = 0 WHERE id = ? AND revoked = ?",
            params![it.id, it.revoked],
        )?;
        Ok(())
    }

    /// For a hub that has joined NATS since.
    pub(crate) fn make_all_news(&self) -> Result<()> {
        self.0.execute("UPDATE credentials SET is_news = 1", [])?;
        Ok(())
    }
}
