//! Who gets in. A route is locked unless it is named here.
//!
//! There are no cookies: a browser would send them to every other port of the same host, such as an agent's
//! own development server.

use std::net::IpAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use aye_proto::digest;
use aye_sys::locked;

use super::rate::{Ledger, Rate};
use super::{App, Options, sign_in, web};
use crate::address::{Address, ip_of, is_loopback};
use crate::host_name;
use crate::hub::Hub;
use crate::protocol::{MAX_REQUEST, Reply, SILENCE};
use crate::storage::{self, Credential, Kind, StorageError};

const REQUESTS: Rate = Rate::each_second(200);
/// xterm.js styles its rows inline.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub struct Locks {
    pub is_open: bool,
    pub has_web: bool,
    /// The hash of `--password`, which outranks the stored one.
    pub given_password: Option<String>,
    pub attempts: sign_in::Attempts,
    is_on_loopback: bool,
    public: Address,
    requests: Mutex<Ledger>,
}

/// `None` on a hub with no lock.
#[derive(Clone)]
pub struct Access(pub Option<Credential>);

/// Marks a request that came over a shared link, with the hash of that link's credential.
#[derive(Clone)]
pub struct Guest(pub String);

impl Access {
    pub fn kind(&self) -> Kind {
        self.0.as_ref().map_or(Kind::Full, |it| it.kind)
    }

    pub fn may_write(&self) -> Result<(), Reply> {
        if self.kind() == Kind::ReadOnly {
            Err(Reply::error(403, "this token can only read"))
        } else {
            Ok(())
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        // A machine chose this status.
        let status = Some(self.status)
            .filter(|it| *it == 200 || (400..600).contains(it))
            .and_then(|it| StatusCode::from_u16(it).ok());
        (status.unwrap_or(StatusCode::BAD_GATEWAY), axum::Json(self.body)).into_response()
    }
}

impl From<StorageError> for Reply {
    fn from(error: StorageError) -> Self {
        Self::error(500, error)
    }
}

impl Locks {
    pub fn new(options: &Options, public: &Address, hub: &Hub) -> storage::Result<Self> {
        Ok(Self {
            is_open: options.is_open,
            has_web: options.has_web,
            given_password: options
                .password
                .as_ref()
                .map(|it| sign_in::hash_given(it, &locked(&hub.storage)))
                .transpose()?,
            attempts: Default::default(),
            is_on_loopback: options.socket.ip().is_loopback(),
            public: public.clone(),
            requests: Mutex::default(),
        })
    }

    /// A page elsewhere can point a name of its own at this machine, but cannot choose the name that it sends.
    fn check_place(&self, headers: &HeaderMap) -> Result<(), Reply> {
        let text =
            |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or("?").to_lowercase());
        let authority = text(header::HOST).unwrap_or_default();
        let host = authority.parse::<Authority>().map(|it| it.host().to_owned()).unwrap_or_default();
        let is_this_machine = || {
            ip_of(&host).is_some()
                || host.trim_end_matches(".local") == host_name().trim_end_matches(".local")
        };
        if !(is_loopback(&host) || host == self.public.host || !self.is_on_loopback && is_this_machine()) {
            return Err(Reply::error(
                403,
                "the hub does not go by that name; give it --url with the address that you use",
            ));
        }
        let is_own = |origin: &String| {
            origin.split_once("://").is_some_and(|(_, it)| it == authority)
                || origin.contains("://")
                    && origin.parse::<Address>().is_ok_and(|it| it.origin() == self.public.origin())
        };
        match text(header::ORIGIN).is_none_or(|origin| is_own(&origin)) {
            true => Ok(()),
            false => Err(Reply::error(403, "a page of another origin may not use the hub")),
        }
    }
}

impl App {
    pub fn password(&self) -> storage::Result<Option<String>> {
        self.locks
            .given_password
            .clone()
            .map_or_else(|| locked(&self.hub.storage).password(), |it| Ok(Some(it)))
    }

    pub fn credential(&self, hash: &str) -> storage::Result<Option<Credential>> {
        let found = locked(&self.hub.storage).credential(hash)?;
        let password =
            if found.as_ref().is_some_and(|it| it.password.is_some()) { self.password()? } else { None };
        Ok(found.filter(|it| it.password == password.map(digest)))
    }

    /// Returns when the token is revoked or has expired.
    pub async fn outlast(&self, access: &Access) {
        let mut revocations = self.hub.revocations.subscribe();
        while access.0.as_ref().is_none_or(|it| !matches!(self.credential(&it.hash), Ok(None))) {
            let end = access.0.as_ref().and_then(|it| it.expires_at);
            let left = end.map_or(SILENCE, |end| jiff::Timestamp::now().duration_until(end).unsigned_abs());
            let _ = tokio::time::timeout(left.min(SILENCE), revocations.changed()).await;
        }
    }

    fn check(&self, request: &mut Request) -> Result<(), Reply> {
        let path = request.uri().path();
        if path == "/healthz" {
            return Ok(());
        }
        self.locks.check_place(request.headers())?;
        if path == "/api/login" || web::is_file(path) {
            return Ok(());
        }
        let guest = request.extensions().get::<Guest>().map(|it| it.0.clone());
        let is_open = self.locks.is_open && guest.is_none();
        let hash = guest.or_else(|| token_in(request.headers()).map(digest));
        let credential = hash.map(|hash| self.credential(&hash)).transpose()?.flatten();
        if credential.is_none() && !is_open {
            return Err(Reply::error(
                401,
                "the token is missing, wrong, expired or revoked; `ay serve token new` makes one",
            ));
        }
        let access = Access(credential);
        match (access.kind(), path == "/agent") {
            (Kind::Machine, false) => {
                return Err(Reply::error(403, "a machine's token can only join that machine"));
            }
            (_, true) => access.may_write()?,
            _ if request.method() != Method::GET => access.may_write()?,
            _ => {}
        }
        let peer = request.extensions().get::<IpAddr>().map(IpAddr::to_string);
        let who = access.0.as_ref().map(|it| it.id.clone()).or(peer).unwrap_or_default();
        let taken = locked(&self.locks.requests).take(&who, REQUESTS, Instant::now());
        taken.map_err(|_| Reply::error(429, "a token may make 200 requests a second; slow down"))?;
        request.extensions_mut().insert(access);
        Ok(())
    }
}

/// A browser can give a WebSocket no header but its protocols.
fn token_in(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get(name)?.to_str().ok();
    let bearer = text(header::AUTHORIZATION)
        .and_then(|it| it.split_once(' '))
        .filter(|it| it.0.eq_ignore_ascii_case("bearer"));
    let protocol =
        || text(header::SEC_WEBSOCKET_PROTOCOL)?.split(',').find_map(|it| it.trim().strip_prefix("bearer."));
    bearer.map(|(_, token)| token.trim()).or_else(protocol)
}

/// The router's own refusals are plain text, or empty.
async fn explained(response: Response) -> Response {
    let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json");
    let status = response.status().as_u16();
    if status < 400 || is_json {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let said = axum::body::to_bytes(body, MAX_REQUEST).await.unwrap_or_default();
    let why = match status {
        405 => "this route takes another method; /api/openapi.json lists them".into(),
        413 => "the body is over the limit of 2 MiB; send less".into(),
        _ => String::from_utf8_lossy(&said),
    };
    head.headers.remove(header::CONTENT_TYPE);
    head.headers.remove(header::CONTENT_LENGTH);
    (head, Reply::error(status, why)).into_response()
}

pub async fn admit(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let response = match app.check(&mut request) {
        Ok(()) => explained(next.run(request).await).await,
        Err(refusal) => {
            app.hub.counters.refused.fetch_add(1, Ordering::Relaxed);
            refusal.into_response()
        }
    };
    guarded(response).await
}

pub async fn guarded(mut response: Response) -> Response {
    let is_unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in
        headers.into_iter().chain(is_unauthorized.then_some((header::WWW_AUTHENTICATE, "Bearer")))
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
