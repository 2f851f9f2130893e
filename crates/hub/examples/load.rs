//! Loads a hub with simulated machines of one agent each, and times their changes of state. Linux only.
//!
//! Its arguments are the `ay` to run, the number of agents, and the changes in a second. See docs/measurements.md.

use std::error::Error;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use aye_hub::address::Address;
use aye_hub::client::{ClientError, Socket};
use aye_hub::storage::{Kind, Storage};
use aye_store::Home;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout_at};

const DASHBOARDS: usize = 10;
const LENGTH: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct Told {
    #[serde(default)]
    agents: Vec<Changed>,
}

#[derive(Deserialize)]
struct Changed {
    state_since: Timestamp,
}

async fn report(socket: &mut Socket, number: usize, state: &str) -> Result<(), ClientError> {
    let (at, id, why) = (Timestamp::now(), format!("{number:08}"), "the CLI reports that it is working");
    let agent = json!({
        "version": 1, "id": id, "name": format!("agent-{number}"), "cli": "claude", "pid": 2, "holder_pid": 1,
        "cwd": "/home/user/project", "state": state, "state_since": at, "why": why, "prompt": "fix the tests ".repeat(10),
        "started_at": at, "has_turns": true, "read_only": false, "confined": false, "queued": 0,
        "protection": "the guard sees every command, and there is no sandbox",
    });
    socket.send(&json!({"type": "agents", "agents": [agent]})).await?;
    let event = json!({"version": 1, "at": at, "agent": id, "event": "state", "state": state, "why": why});
    socket.send(&json!({"type": "events", "events": [event]})).await
}

/// Returns only on an error.
async fn machine(
    mut socket: Socket,
    number: usize,
    (first, gap): (Duration, Duration),
    mut start: watch::Receiver<Option<Instant>>,
) -> Result<(), ClientError> {
    let (mut due, mut states) = (None, ["busy", "idle"].into_iter().cycle());
    loop {
        tokio::select! {
            _ = start.changed(), if due.is_none() => due = start.borrow().map(|start| start + first),
            pinged = socket.receive::<Value>() => drop(pinged?),
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                report(&mut socket, number, states.next().unwrap_or_default()).await?;
                due = due.map(|due| due + gap);
            }
        }
    }
}

/// Milliseconds, for each change that came.
async fn dashboard(mut socket: Socket, end: Instant) -> Result<Vec<f64>, ClientError> {
    let mut delays = Vec::new();
    while let Ok(told) = timeout_at(end, socket.receive::<Told>()).await {
        let changed = told?.into_iter().flat_map(|it| it.agents);
        delays
            .extend(changed.map(|it| Timestamp::now().duration_since(it.state_since).as_secs_f64() * 1000.0));
    }
    Ok(delays)
}

async fn load(hub: &Address, tokens: Vec<String>, each_second: u32) -> Result<Vec<f64>, Box<dyn Error>> {
    let (start, step) = (watch::Sender::new(None), Duration::from_secs(1) / each_second);
    for (number, token) in tokens.iter().enumerate() {
        let mut socket = hub.with_token(token).socket("/agent").await?;
        socket.send(&json!({"type": "hello", "version": 1, "name": ""})).await?;
        socket.send(&json!({"type": "info"})).await?;
        report(&mut socket, number, "starting").await?;
        tokio::spawn(machine(
            socket,
            number,
            (step * number as u32, step * tokens.len() as u32),
            start.subscribe(),
        ));
    }
    let mut sockets = Vec::new();
    for _ in 0..=DASHBOARDS {
        let mut socket = hub.socket("/dashboard").await?;
        while socket.receive::<Value>().await?.is_none_or(|it| it["type"] != "ready") {}
        sockets.push(socket);
    }
    let (_stalled, now, mut delays) = (sockets.pop(), Instant::now(), Vec::new());
    let dashboards: Vec<_> =
        sockets.into_iter().map(|socket| tokio::spawn(dashboard(socket, now + LENGTH))).collect();
    start.send_replace(Some(now));
    for dashboard in dashboards {
        delays.extend(dashboard.await??);
    }
    Ok(delays)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, ay, agents, each_second] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: load AY AGENTS RATE".into());
    };
    aye_sys::process::allow_many_files();
    let folder = tempfile::tempdir()?;
    let storage = Storage::open(&Home::at(folder.path().into()))?;
    let tokens = (0..agents.parse()?)
        .map(|number: u32| storage.issue(Kind::Machine, &format!("box-{number}")))
        .collect::<Result<_, _>>()?;
    let mut serve = Command::new(ay);
    serve
        .args(["serve", "--port=0"])
        .env("AYE_HOME", folder.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut hub = serve.spawn()?;
    let measure = || -> Result<_, Box<dyn Error>> {
        let link =
            BufReader::new(hub.stdout.take().ok_or("no stdout")?).lines().next().ok_or("no link")??;
        let delays = aye_hub::block_on(load(&link.parse()?, tokens, each_second.parse()?))??;
        Ok((delays, std::fs::read_to_string(format!("/proc/{}/status", hub.id()))?))
    };
    let measured = { measure }();
    hub.kill().and_then(|()| hub.wait())?;
    let (mut delays, status) = measured?;
    delays.sort_by(f64::total_cmp);
    let peak: f64 = status
        .split("VmHWM:")
        .nth(1)
        .and_then(|it| it.split_whitespace().next())
        .ok_or("no peak")?
        .parse()?;
    println!(
        "{agents} agents, {each_second} changes a second: {} reached a dashboard, median {:.1} ms, p99 {:.1} ms, peak {:.0} MiB",
        delays.len(),
        delays[delays.len() / 2],
        delays[delays.len() * 99 / 100],
        peak / 1024.0,
    );
    Ok(())
}
