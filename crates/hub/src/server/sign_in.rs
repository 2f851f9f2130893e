//! A browser trades the printed link or the password for a session.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use axum::body::Bytes;
use axum::extract::{Extension, State};
use aye_proto::digest;
use aye_sys::locked;
use serde::Deserialize;
use serde_json::json;

use super::App;
use super::api::parsed;
use super::locks::Access;
use super::rate::{Ledger, Rate};
use crate::protocol::Reply;
use crate::storage::{self, Credential, Kind, Storage, StorageError};

const OF_ONE_ADDRESS: Rate = Rate { gap: Duration::from_secs(12), burst: 5 };
const OF_ALL: Rate = Rate { gap: Duration::from_secs(2), burst: 30 };
const GIVEN: &str = "given-password";

#[derive(Default)]
pub struct Attempts {
    ledger: Mutex<Ledger>,
    /// Each hash takes 19 MiB.
    hashing: tokio::sync::Mutex<()>,
}

pub fn check_password(password: &str) -> Result<String, &'static str> {
    if (1..=1024).contains(&password.len()) {
        Ok(password.into())
    } else {
        Err("a password has 1 to 1,024 bytes")
    }
}

fn hash(password: &str) -> storage::Result<String> {
    let hash = Argon2::default().hash_password(password.as_bytes());
    hash.map(|it| it.to_string()).map_err(|error| std::io::Error::other(error.to_string()).into())
}

fn fits(password: &str, hash: &str) -> bool {
    PasswordHash::new(hash)
        .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
}

/// The same password keeps its hash, and so its sessions, over a restart.
pub fn hash_given(password: &str, storage: &Storage) -> storage::Result<String> {
    let hash =
        storage.setting(GIVEN)?.filter(|known| fits(password, known)).map_or_else(|| hash(password), Ok)?;
    storage.set(GIVEN, &hash).map(|()| hash)
}

pub async fn ways(State(app): State<Arc<App>>) -> Result<Reply, Reply> {
    Ok(Reply::ok(json!({"open": app.locks.is_open, "password": app.password()?.is_some()})))
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Proof {
    Token(String),
    Password(String),
}

pub async fn log_in(
    State(app): State<Arc<App>>,
    Extension(peer): Extension<IpAddr>,
    body: Bytes,
) -> Result<Reply, Reply> {
    let (kind, password) = match parsed(&body)? {
        Proof::Token(token) => match app.credential(&digest(&token))?.map(|it| it.kind) {
            Some(Kind::SignIn) => (Kind::Owner, None),
            Some(Kind::Full | Kind::ReadOnly) => return Ok(Reply::ok(json!({"token": token}))),
            _ => {
                return Err(Reply::error(
                    401,
                    "This link has expired or is wrong. `ay serve url` prints a new one.",
                ));
            }
        },
        Proof::Password(password) => (Kind::Session, Some(verify(&app, password, peer).await?)),
    };
    let (session, token) = Credential::new(kind, &format!("browser at {peer}")).map_err(StorageError::Io)?;
    app.hub.stored(move |storage| storage.keep(&Credential { password, ..session }, true)).await?;
    Ok(Reply::ok(json!({"token": token})))
}

/// Gives the digest that binds a session to the password.
async fn verify(app: &App, password: String, peer: IpAddr) -> Result<String, Reply> {
    let attempts = &app.locks.attempts;
    let take = |who: &str, rate| locked(&attempts.ledger).take(who, rate, Instant::now());
    take(&peer.to_string(), OF_ONE_ADDRESS).and_then(|()| take("all", OF_ALL)).map_err(|wait| {
        Reply::error(
            429,
            format!("Too many attempts. Wait {} seconds, or use the printed link.", wait.as_secs() + 1),
        )
    })?;
    let hash = app
        .password()?
        .ok_or_else(|| Reply::error(401, "No password is set. Use the link that `ay serve url` prints."))?;
    let (bound, _alone) = (digest(&hash), attempts.hashing.lock().await);
    match tokio::task::spawn_blocking(move || check_password(&password).is_ok() && fits(&password, &hash))
        .await
    {
        Ok(true) => Ok(bound),
        _ => Err(Reply::error(401, "That is not the password.")),
    }
}

pub async fn log_out(
    State(app): State<Arc<App>>,
    Extension(access): Extension<Access>,
) -> Result<Reply, Reply> {
    if let Some(session) = access.0.filter(|it| matches!(it.kind, Kind::Owner | Kind::Session)) {
        app.hub.stored(move |storage| storage.revoke(&session)).await?;
    }
    Ok(Reply::ok(json!({})))
}

pub async fn set_password(
    State(app): State<Arc<App>>,
    Extension(access): Extension<Access>,
    body: Bytes,
) -> Result<Reply, Reply> {
    if !matches!(access.kind(), Kind::SignIn | Kind::Owner) {
        return Err(Reply::error(403, "Setting the password needs the link that `ay serve url` prints."));
    }
    if app.locks.given_password.is_some() {
        return Err(Reply::error(409, "The hub runs with --password. Start it without, to set one here."));
    }
    let password = match parsed(&body)? {
        Proof::Password(password) if password.chars().count() >= 8 => {
            check_password(&password).map_err(|why| Reply::error(400, why))?
        }
        _ => return Err(Reply::error(400, "A password needs at least 8 characters.")),
    };
    let _alone = app.locks.attempts.hashing.lock().await;
    let hash = tokio::task::spawn_blocking(move || hash(&password))
        .await
        .map_err(|error| Reply::error(500, error))??;
    app.hub
        .stored(move |storage| {
            let earlier = storage.credentials()?.into_iter().filter(|it| it.kind == Kind::Password);
            storage.keep(&Credential { hash, ..Credential::new(Kind::Password, "password")?.0 }, true)?;
            earlier.into_iter().try_for_each(|it| storage.revoke(&it))
        })
        .await?;
    Ok(Reply::ok(json!({})))
}
