//! The REST routes. web/openapi.json describes them.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Extension, Path, Query, State};
use axum::http::{HeaderMap, Method};
use aye_sys::locked;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::App;
use super::locks::Access;
use crate::fleet::{Machine, Shown};
use crate::protocol::{Order, Reply};

const MAX_EVENTS: u32 = 5000;

type Fields = Query<HashMap<String, String>>;

pub fn parsed<T: DeserializeOwned>(body: &[u8]) -> Result<T, Reply> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(if body.trim_ascii().is_empty() { b"{}" } else { body })
        .map_err(|error| Reply::error(400, format!("the body is not the JSON that this takes: {error}")))
}

pub async fn agents(State(app): State<Arc<App>>, Query(fields): Fields) -> Json<Vec<Shown>> {
    let all = fields.get("all").is_some_and(|it| it != "false" && it != "0");
    let mut agents = locked(&app.hub.fleet).select(fields.get("keyword").map_or("", String::as_str), all);
    agents.sort_by_key(|it| it.agent.record.started_at);
    Json(agents)
}

pub async fn agent(State(app): State<Arc<App>>, Path(agent): Path<String>) -> Result<Json<Shown>, Reply> {
    locked(&app.hub.fleet).find(&agent).map(Json)
}

pub async fn machines(State(app): State<Arc<App>>) -> Json<Vec<Machine>> {
    Json(locked(&app.hub.fleet).machines().map(|machine| app.hub.shown(machine)).collect())
}

#[derive(Deserialize)]
pub struct Wanted {
    agent: Option<String>,
    after: Option<i64>,
    limit: Option<u32>,
}

pub async fn events(
    State(app): State<Arc<App>>,
    Query(wanted): Query<Wanted>,
) -> Result<Json<Vec<Value>>, Reply> {
    let agent = wanted.agent.map(|keyword| locked(&app.hub.fleet).find(&keyword)).transpose()?;
    let events = app.hub.stored(move |storage| {
        let of = agent.as_ref().map(|it| (it.machine.as_str(), it.agent.record.id.as_str()));
        storage.events(of, wanted.after, wanted.limit.unwrap_or(200).min(MAX_EVENTS))
    });
    Ok(Json(events.await?))
}

/// Also gives its key.
fn order_of(
    (verb, is_for_an_agent): (String, bool),
    method: &Method,
    fields: HashMap<String, String>,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(Order, Option<String>), Reply> {
    let typed = |(name, text): (String, String)| {
        let number = text.parse::<u64>().ok().filter(|_| ["lines", "after", "turn"].contains(&name.as_str()));
        (name, number.map_or(text.into(), Value::from))
    };
    let mut fields: Map<_, _> =
        if method == Method::POST { parsed(body)? } else { fields.into_iter().map(typed).collect() };
    fields.insert("verb".into(), verb.as_str().into());
    let order: Order = serde_json::from_value(fields.into()).map_err(|error| Reply::error(400, error))?;
    if order.is_for_an_agent() != is_for_an_agent {
        return Err(Reply::error(
            404,
            format!("`{verb}` is under /api/{}", if is_for_an_agent { "machines" } else { "agents" }),
        ));
    }
    if order.only_reads() == (method == Method::POST) {
        return Err(Reply::error(
            405,
            format!("`{verb}` takes {}", if order.only_reads() { "GET" } else { "POST" }),
        ));
    }
    Ok((order, headers.get("idempotency-key").map(|key| aye_proto::digest(key.as_bytes()))))
}

pub async fn agent_order(
    State(app): State<Arc<App>>,
    Path((agent, verb)): Path<(String, String)>,
    method: Method,
    Query(fields): Fields,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Reply, Reply> {
    let (order, key) = order_of((verb, true), &method, fields, &headers, &body)?;
    let Shown { machine, agent, .. } = locked(&app.hub.fleet).find(&agent)?;
    let (id, is_report) = (agent.record.id.clone(), matches!(order, Order::Report {}));
    let reply = app.hub.order(&machine, Some(id.clone()), order, key).await;
    if !is_report {
        return Ok(reply);
    }
    let kept = app.hub.stored(move |storage| match reply.status {
        200 => storage.keep_report(&machine, &agent, &reply.body).map(|()| reply),
        503 | 504 => Ok(storage.report(&machine, id.as_str())?.map_or(reply, Reply::ok)),
        _ => Ok(reply),
    });
    Ok(kept.await?)
}

pub async fn machine_order(
    State(app): State<Arc<App>>,
    Extension(access): Extension<Access>,
    Path((machine, verb)): Path<(String, String)>,
    method: Method,
    Query(fields): Fields,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Reply, Reply> {
    let (order, key) = order_of((verb, false), &method, fields, &headers, &body)?;
    if matches!(order, Order::Folders { .. }) {
        access.may_write()?;
    }
    let machine = locked(&app.hub.fleet).machine(&machine)?.id.clone();
    Ok(app.hub.order(&machine, None, order, key).await)
}
