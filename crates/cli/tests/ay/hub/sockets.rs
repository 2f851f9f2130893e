//! `/agent` and `/dashboard`, spoken by hand.

use std::time::Instant;

use aye_hub::address::Address;
use aye_hub::client::Socket;
use aye_hub::protocol::SILENCE;
use serde_json::{Value, json};

use super::{Hub, next, talk};

fn agent(name: &str, why: &str) -> Value {
    let at = "2026-01-01T00:00:00Z";
    json!({"type": "agents", "agents": [{
        "version": 1, "id": "aaaaaaaa", "name": name, "cli": "claude", "holder_pid": 1, "cwd": "/", "state": "idle", "state_since": at,
        "why": why, "started_at": at, "has_turns": false, "read_only": false, "protection": "", "confined": false, "queued": 0,
    }]})
}

async fn machine(hub: &Hub, name: &str) -> Socket {
    let mut socket = hub.socket(&hub.invite(name).parse::<Address>().unwrap().token.unwrap(), "/agent").await;
    for message in
        [json!({"type": "hello", "version": 1, "name": "hub"}), json!({"type": "info"}), agent(name, "")]
    {
        socket.send(&message).await.unwrap();
    }
    hub.sees(&format!("{name}:{name}"), "online", true);
    socket
}

#[test]
fn one_machine_cannot_speak_or_answer_for_another() {
    let hub = Hub::new(&[]);
    talk(async {
        let (mut honest, mut other) = (machine(&hub, "honest").await, machine(&hub, "other").await);
        let user = hub.link.with_token(&hub.token);
        let stopping =
            tokio::spawn(
                async move { user.request("/api/agents/honest/stop", Some((&json!({}), "key"))).await },
            );
        let id = next(&mut honest, |it| it["type"] == "order").await["id"].clone();
        other.send(&json!({"type": "reply", "id": id, "status": 200, "body": "other"})).await.unwrap();
        other.send(&agent("honest", "forged")).await.unwrap();
        hub.sees("other:honest", "why", "forged");
        honest.send(&json!({"type": "reply", "id": id, "status": 200, "body": "honest"})).await.unwrap();
        assert_eq!(stopping.await.unwrap().unwrap(), "honest");
        assert_eq!(hub.get("agents/honest:honest")["why"], "");
        assert_eq!(hub.post("agents/honest/stop", json!({})).0, 409);

        other.send(&agent("other", &"x".repeat(1 << 20))).await.unwrap();
        assert!(
            next(&mut other, |it| it["type"] == "refused").await["why"].as_str().unwrap().contains("limit")
        );
    });
}

#[test]
fn a_stalled_dashboard_holds_up_nobody_and_catches_up() {
    let hub = Hub::new(&[]);
    talk(async {
        let (mut source, began) = (machine(&hub, "box").await, Instant::now());
        let (mut stalled, mut reading) =
            (hub.socket(&hub.token, "/dashboard").await, hub.socket(&hub.token, "/dashboard").await);
        for socket in [&mut stalled, &mut reading] {
            next(socket, |it| it["type"] == "ready").await;
        }
        // More than the sockets' buffers and the hub's backlog hold together.
        for (batch, padding) in (0..80).map(|batch| (batch, if batch < 2 { 100_000 } else { 0 })) {
            for number in 0..64 {
                source
                    .send(&agent("box", &format!("{batch} {number}{}", " ".repeat(padding))))
                    .await
                    .unwrap();
            }
            next(&mut reading, |it| {
                it["agents"][0]["why"].as_str().is_some_and(|it| it.starts_with(&format!("{batch} 63")))
            })
            .await;
        }
        loop {
            match stalled.receive::<Value>().await {
                Ok(Some(it)) if it["agents"][0]["why"] == "79 63" => break,
                Ok(_) => {}
                // On a slow machine it has been silent for so long that the hub rightly drops it.
                Err(error) => break assert!(began.elapsed() >= SILENCE, "{error}"),
            }
        }
    });
}

#[test]
fn revoking_a_token_closes_its_socket() {
    let hub = Hub::new(&[]);
    talk(async {
        let mut socket = hub.socket(&hub.token, "/dashboard").await;
        next(&mut socket, |it| it["type"] == "ready").await;
        hub.lab.ok(&["serve", "token", "revoke", &hub.token]);
        assert_eq!(hub.with(&hub.token, "GET /api/agents", "").0, 401);
        while socket.receive::<Value>().await.is_ok() {}
    });
    assert!(!hub.lab.ok(&["serve", "token", "ls"]).contains("full"));
}
