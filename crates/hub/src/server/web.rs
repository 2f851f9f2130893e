//! The dashboard's files and the channel library, which are in the binary.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};

use super::App;
use crate::protocol::Reply;

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../../../web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "base.css",
    "parts.css",
    "views.css",
    "phone.css",
    "icon.svg",
    "notices.js",
    "vendor/xterm.css",
    "vendor/xterm.js",
    "main.js",
    "api.js",
    "dom.js",
    "fleet.js",
    "sign-in.js",
    "inbox.js",
    "wall.js",
    "terminal.js",
    "agent.js",
    "rounds.js",
    "chart.js",
    "changes.js",
    "settings.js",
    "tasks.js",
    "launch.js",
    "notify.js",
    "parts.js",
    "share.js",
];

/// Any page may load these.
const LIBRARY: &[(&str, &str)] = files![
    "w/channels.js",
    "w/invite.js",
    "w/keys.js",
    "w/message.js",
    "w/replica.js",
    "w/sync.js",
    "w/frames.js",
    "w/link.js",
    "w/mesh.js",
    "w/store.js",
    "w/widget.js",
    "w/widget-style.js"
];

fn find(path: &str) -> Option<&'static (&'static str, &'static str)> {
    FILES
        .iter()
        .find(|(name, _)| path.strip_prefix('/') == Some(name) || path == "/" && *name == "index.html")
}

pub fn is_file(path: &str) -> bool {
    find(path).is_some()
}

fn nothing() -> Response {
    Reply::error(404, "there is nothing here; /api/openapi.json lists the routes").into_response()
}

pub async fn file(State(app): State<Arc<App>>, uri: Uri) -> Response {
    if app.locks.has_web { page(uri).await } else { nothing() }
}

pub async fn library(uri: Uri) -> Response {
    let found = LIBRARY.iter().find(|(name, _)| uri.path().strip_prefix('/') == Some(name));
    found.map_or_else(nothing, |it| ([(header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")], typed(it)).into_response())
}

pub async fn page(uri: Uri) -> Response {
    find(uri.path()).map_or_else(nothing, typed)
}

fn typed((name, text): &(&str, &'static str)) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(header::CONTENT_TYPE, kind)], *text).into_response()
}

pub async fn openapi() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], include_str!("../../../../web/openapi.json"))
}
