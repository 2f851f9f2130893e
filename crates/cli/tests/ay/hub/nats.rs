//! Two hubs on a real NATS server.

use std::net::TcpStream;

use aye_hub::address::Address;
use aye_testkit::{HOLD, Lab, Run, Signal, assert_has, kill, until};
use serde_json::json;

use super::{AY, Hub, Port, next, talk};

fn nats(lab: &Lab, port: &Port) -> Run {
    let mut command =
        lab.command(std::env::var("AYE_TEST_NATS").expect("run scripts/test, which installs nats-server"));
    command
        .args(["-js", "-a", "127.0.0.1", "-p", &port.0.to_string(), "--user", "aye", "--pass", "word", "-sd"])
        .arg(lab.path("nats"));
    let run = lab.start(command);
    until("NATS", || {
        (run.printed()[1].contains("is ready") && TcpStream::connect(("127.0.0.1", port.0)).is_ok())
            .then_some(())
    });
    run
}

/// The second hub takes the first one's token.
fn pair(port: &Port) -> [Hub; 2] {
    let mut hubs = [(); 2].map(|()| Hub::new(&[&format!("--nats=nats://aye:word@127.0.0.1:{}", port.0)]));
    hubs[1].token = hubs[0].token.clone();
    hubs
}

#[test]
fn killing_either_hub_loses_no_event_and_doubles_no_command() {
    let (mut machine, port) = (Lab::with_fake(AY), Port::new());
    machine.set("FAKE_REPORTS", "1");
    let _nats = nats(&machine, &port);
    let mut hubs = pair(&port);
    machine.idle("claude", "a", &[]);
    let invitation = hubs[0].invite("box");
    let token = invitation.parse::<Address>().unwrap().token.unwrap();
    // A machine's token gets 403 there, and an unknown one 401.
    until("its token to be shared", || (hubs[1].with(&token, "GET /api/agents", "").0 == 403).then_some(()));
    machine.ok(&["link", "-d", &format!("{invitation},{}", hubs[1].url())]);
    let both = format!("--server={},{}", hubs[0].server(), hubs[1].url());
    machine.ok(&["loop", "go", "-l", "100000", "-d", "100ms", "--detach", "--name", "busy"]);
    for (turn, victim) in [0, 1, 0].into_iter().enumerate() {
        for hub in &hubs {
            hub.sees("a", "online", true);
        }
        // The order is carried out, and its answer is on its way when the hub dies.
        let _ = ["held", "released"].map(|name| std::fs::remove_file(machine.path("project").join(name)));
        let sent = machine.start(machine.ay(&[
            "send",
            &both,
            "a",
            "--wait",
            &format!("@run{{{HOLD}}} @say{{once {turn}}}"),
        ]));
        machine.await_file("project/held");
        hubs[victim].kill();
        machine.release();
        let (status, stdout, stderr) = sent.wait();
        assert!(status == 0 && stdout.contains("once"), "{status} {stdout} {stderr}");
        hubs[victim].start();
    }
    machine.ok(&["stop", "--all"]);
    assert_eq!(machine.prompts().iter().filter(|it| it.contains("once")).count(), 3);
    for hub in &hubs {
        hub.sees("busy", "state", "exited");
        hub.has_the_events_of(&machine, "box");
    }
}

#[test]
fn any_hub_steers_any_agent_and_bytes_flow_only_to_a_watcher() {
    let (lab, port) = (Lab::new(AY), Port::new());
    let server = nats(&lab, &port);
    let [near, far] = pair(&port);
    near.lab.idle("claude", "a", &[]);
    let machine = far.sees("a", "online", true)["machine"].as_str().unwrap().to_owned();
    let long = format!("@say{{big}} {}", "word ".repeat(120_000));
    assert_has(&far.post("agents/a/send", json!({"text": long, "wait": 200})).1, &["big"]);
    assert_eq!(
        far.post(&format!("machines/{machine}/launch"), json!({"cli": "claude", "folder": "~"})).0,
        403
    );
    assert_eq!(near.metric("aye_terminal_bytes_total"), 0);
    talk(async {
        let mut socket = far.socket(&far.token, "/dashboard").await;
        socket.send(&json!({"type": "terminal", "stream": 1, "kind": "watch", "agent": "a"})).await.unwrap();
        next(&mut socket, |it| it["kind"] == "data").await;
    });
    until("the bytes to stop", || {
        let before = near.metric("aye_terminal_bytes_total");
        near.lab.ok(&["send", "a", "--wait", "unwatched"]);
        (before > 0 && near.metric("aye_terminal_bytes_total") == before).then_some(())
    });

    kill(server.pid(), Signal::TERM);
    server.wait();
    until("the hub to notice", || (near.raw("GET /healthz", &[], "").0 == 503).then_some(()));
    near.lab.idle("claude", "b", &["with no NATS"]);
    let _server = nats(&lab, &port);
    far.sees("b", "online", true);
    far.has_the_events_of(&near.lab, &machine);
    assert_has(
        &lab.fails(1, &["serve", "--port=0", &format!("--nats=127.0.0.1:{}", port.0)]),
        &["cannot use NATS"],
    );
}

#[test]
fn a_late_hub_knows_the_fleet_and_its_tokens_though_nats_lost_its_data() {
    let (lab, machine, port) = (Lab::new(AY), Lab::with_fake(AY), Port::new());
    let server = nats(&lab, &port);
    let joins = format!("--nats=nats://aye:word@127.0.0.1:{}", port.0);
    let first = Hub::new(&[&joins]);
    first.lab.idle("claude", "near", &[]);
    machine.idle("claude", "linked", &[]);
    machine.ok(&["link", "-d", &first.invite("box")]);
    first.sees("linked", "state", "idle");
    kill(server.pid(), Signal::TERM);
    server.wait();
    std::fs::remove_dir_all(lab.path("nats")).unwrap();
    let _server = nats(&lab, &port);

    let mut late = Hub::new(&[&joins]);
    let own = std::mem::replace(&mut late.token, first.token.clone());
    for agent in ["near", "linked"] {
        late.sees(agent, "name", agent);
    }
    // It can learn of that token, and of its end, only from NATS.
    let witness = Hub::new(&[&joins]);
    let status_at = |hub: &Hub| hub.with(&own, "GET /api/agents", "").0;
    until("its token to be shared", || ([status_at(&first), status_at(&witness)] == [200; 2]).then_some(()));
    late.kill();
    first.lab.ok(&["serve", "token", "revoke", &own]);
    first.lab.ok(&["serve", "token", "revoke", "box"]);
    until("the machine to go", || {
        first.get("machines").as_array()?.iter().all(|it| it["name"] != "box").then_some(())
    });
    until("the revocation to be shared", || (status_at(&witness) == 401).then_some(()));
    late.start();
    assert_eq!(status_at(&late), 401);
}
