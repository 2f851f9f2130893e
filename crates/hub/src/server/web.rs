//! The dashboard's files, which are in the binary.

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
];

fn find(path: &str) -> Option<&'static (&'static str, &'static str)> {
    FILES
        .iter()
        .find(|(name, _)| path.strip_prefix('/') == Some(name) || path == "/" && *name == "index.html")
}

pub fn is_file(path: &str) -> bool {
    find(path).is_some()
}

pub async fn file(State(app): State<Arc<App>>, uri: Uri) -> Response {
    let Some((name, text)) = find(uri.path()).filter(|_| app.locks.has_web) else {
        return Reply::error(404, "there is nothing here; /api/openapi.json lists the routes")
            .into_response();
    };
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
