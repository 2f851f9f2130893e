//! `/healthz` and `/metrics`, and the count of what is open.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use aye_sys::locked;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::App;
use crate::protocol::Reply;

pub struct Seats {
    what: &'static str,
    most: usize,
    free: Arc<Semaphore>,
}

impl Seats {
    fn new(what: &'static str, most: usize) -> Self {
        Self { what, most, free: Arc::new(Semaphore::new(most)) }
    }

    pub fn take(&self) -> Result<OwnedSemaphorePermit, Reply> {
        let full = |_| {
            Reply::error(429, format!("the hub has its {} {}; add a hub with --nats", self.most, self.what))
        };
        self.free.clone().try_acquire_owned().map_err(full)
    }

    fn taken(&self) -> u64 {
        (self.most - self.free.available_permits()) as u64
    }
}

pub struct Sockets {
    pub machines: Seats,
    pub dashboards: Seats,
    pub terminals: Seats,
}

impl Default for Sockets {
    fn default() -> Self {
        Self {
            machines: Seats::new("machines", 20_000),
            dashboards: Seats::new("dashboards", 256),
            terminals: Seats::new("terminals", 1024),
        }
    }
}

pub async fn health(State(app): State<Arc<App>>) -> Reply {
    match app.hub.bus.as_ref().is_none_or(|bus| bus.is_connected()) {
        true => Reply::ok(json!({"ok": true})),
        false => Reply::error(503, "NATS is out of reach"),
    }
}

pub async fn prometheus(State(app): State<Arc<App>>) -> impl IntoResponse {
    let (mut agents, mut machines) = (BTreeMap::new(), BTreeMap::new());
    {
        let fleet = locked(&app.hub.fleet);
        fleet.agents().for_each(|it| {
            *agents.entry(format!("{{state=\"{}\"}}", it.agent.record.state)).or_insert(0) += 1
        });
        fleet
            .machines()
            .for_each(|it| *machines.entry(format!("{{online=\"{}\"}}", it.online)).or_insert(0) += 1);
    }
    let (counters, one) = (&app.hub.counters, |value| BTreeMap::from([(String::new(), value)]));
    let mut out = String::new();
    for (name, about, values) in [
        ("agents", "Agents by state", agents),
        ("machines", "Machines of the fleet", machines),
        ("dashboards", "Open dashboards", one(app.sockets.dashboards.taken())),
        ("terminals", "Terminals that this hub's dashboards watch", one(app.sockets.terminals.taken())),
        ("events_total", "Events stored", one(counters.events.load(Ordering::Relaxed))),
        (
            "terminal_bytes_total",
            "Terminal bytes from this hub's machines",
            one(counters.terminal_bytes.load(Ordering::Relaxed)),
        ),
        ("refused_total", "Requests that a lock refused", one(counters.refused.load(Ordering::Relaxed))),
    ] {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(out, "# HELP aye_{name} {about}\n# TYPE aye_{name} {kind}");
        out.extend(values.iter().map(|(labels, value)| format!("aye_{name}{labels} {value}\n")));
    }
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], out)
}
