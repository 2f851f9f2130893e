//! Each lock refuses.

use aye_hub::address::Address;
use aye_testkit::{Lab, assert_has};
use serde_json::{Value, json};

use super::{AY, Hub, next, talk};

const UPGRADE: [(&str, &str); 4] = [
    ("connection", "upgrade"),
    ("upgrade", "websocket"),
    ("sec-websocket-version", "13"),
    ("sec-websocket-key", "dGhlIHNhbXBsZSBub25jZQ=="),
];

/// Each locked route of the OpenAPI file.
fn routes(hub: &Hub) -> Vec<String> {
    let spec = hub.get("openapi.json");
    let paths = spec["paths"].as_object().unwrap().iter();
    let all = paths.flat_map(|(path, methods)| {
        methods.as_object().unwrap().iter().map(move |(method, about)| (method, path, about))
    });
    let locked = all.filter(|(_, _, about)| about["security"] != json!([]));
    locked
        .map(|(method, path, _)| {
            format!("{} {}", method.to_uppercase(), path.replace("{agent}", "a").replace("{machine}", "hub"))
        })
        .collect()
}

fn token_of(answer: (u16, String)) -> String {
    serde_json::from_str::<Value>(&answer.1).unwrap()["token"].as_str().expect(&answer.1).into()
}

#[test]
fn every_route_needs_a_token_and_a_read_only_one_cannot_write() {
    let hub = Hub::new(&[]);
    hub.lab.idle("claude", "a", &[]);
    hub.sees("a", "state", "idle");
    let reader = hub.lab.ok(&["serve", "token", "new", "--read-only"]);
    let machine = hub.invite("box").parse::<Address>().unwrap().token.unwrap();
    assert!(routes(&hub).len() > 20);
    for route in routes(&hub) {
        assert_eq!([hub.raw(&route, &[], "").0, hub.with("aye_wrong", &route, "").0], [401; 2], "{route}");
        let writes = route.starts_with("POST") || route.ends_with("/agent") || route.ends_with("/folders");
        let (status, body) = hub.with(reader.trim(), &route, "");
        assert_eq!(status == 403, writes, "{route}: {body}");
        assert_eq!(hub.with(&machine, &route, "").0 == 403, route != "GET /agent", "{route}");
    }
    assert_eq!(hub.raw("GET /api/unknown", &[], "").0, 401);
    assert_eq!(["GET /healthz", "GET /", "GET /main.js"].map(|it| hub.raw(it, &[], "").0), [200; 3]);
    assert_eq!(["GET /agent", "GET /dashboard"].map(|it| hub.raw(it, &UPGRADE, "").0), [401; 2]);
    assert_eq!(hub.with(reader.trim(), "GET /api/agents/a/stop", "").0, 405);
    talk(async {
        let mut socket = hub.socket(reader.trim(), "/dashboard").await;
        socket
            .send(&json!({"type": "terminal", "stream": 1, "kind": "watch", "agent": "a", "typing": true}))
            .await
            .unwrap();
        assert_eq!(next(&mut socket, |it| it["stream"] == 1).await["why"], "this token can only read");
        socket.send(&json!({"type": "terminal", "stream": 2, "kind": "watch", "agent": "a"})).await.unwrap();
        // "typed", Enter, and the key that detaches.
        for data in ["dHlwZWQN", "HA=="] {
            socket
                .send(&json!({"type": "terminal", "stream": 2, "kind": "keys", "data": data}))
                .await
                .unwrap();
        }
        next(&mut socket, |it| it["kind"] == "detached").await;
    });
    hub.lab.ok(&["send", "a", "--wait", "own"]);
    assert_eq!(hub.lab.prompts(), ["own"]);

    for route in routes(&hub) {
        let (status, body) = hub.with(&hub.token, &route, "");
        assert!(![404, 405].contains(&status) && !body.contains("unknown variant"), "{route}: {body}");
    }
}

#[test]
fn another_origin_or_host_is_refused_even_with_a_token() {
    for args in [&[][..], &["--no-auth"]] {
        let hub = Hub::new(args);
        let (bearer, port) = (format!("Bearer {}", hub.token), hub.port.0);
        let status = |header: (&str, &str)| {
            let headers = [("authorization", bearer.as_str()), header];
            [
                hub.raw("GET /api/agents", &headers, "").0,
                hub.raw("GET /dashboard", &[&headers[..], &UPGRADE].concat(), "").0,
            ]
        };
        assert_eq!(status(("origin", &hub.url())), [200, 101]);
        assert_eq!(status(("host", &format!("Aye.localhost:{port}"))), [200, 101]);
        for origin in
            ["https://example.com", "null", "http://127.0.0.1:1", &format!("{}.example.com", hub.url())]
        {
            assert_eq!(status(("origin", origin)), [403; 2], "{origin}");
        }
        for host in ["example.com", "localhost.example.com", "10.0.0.1", ""] {
            assert_eq!(status(("host", &format!("{host}:{port}"))), [403; 2], "{host}");
        }
    }
}

#[test]
fn only_the_printed_link_sets_the_password_and_guesses_are_few() {
    let hub = Hub::new(&[]);
    let password = |text: &str| json!({"password": text}).to_string();
    let log_in = |text: &str| hub.raw("POST /api/login", &[], &password(text));
    assert_eq!(hub.raw("POST /api/password", &[], &password("mine now")).0, 401);
    assert_eq!(hub.with(&hub.token, "POST /api/password", &password("mine now")).0, 403);
    let owner = token_of(hub.raw("POST /api/login", &[], &json!({"token": hub.link.token}).to_string()));
    assert_eq!(hub.with(&owner, "POST /api/password", &password("short")).0, 400);
    assert_eq!(hub.with(&owner, "POST /api/password", &password("correct horse")).0, 200);
    let session = token_of(log_in("correct horse"));
    assert_eq!(hub.with(&session, "GET /api/agents", "").0, 200);
    assert_eq!(hub.with(&session, "POST /api/password", &password("mine now")).0, 403);
    hub.with(&owner, "POST /api/password", &password("battery staple"));
    assert_eq!([hub.with(&session, "GET /api/agents", "").0, log_in("correct horse").0], [401; 2]);
    assert!((0..20).map(|_| log_in("guess").0).any(|status| status == 429));

    let files = ["", "-wal"]
        .map(|end| std::fs::read(hub.lab.path(&format!("home/.aye/hub/hub.sqlite{end}"))).unwrap());
    let stored = String::from_utf8_lossy(&files.concat()).into_owned();
    assert!(
        stored.contains("$argon2id$")
            && ["battery", &owner, &hub.token].iter().all(|it| !stored.contains(it))
    );
}

#[test]
fn a_given_password_keeps_its_sessions_only_while_it_is_given() {
    let mut hub = Hub::new(&["--no-web", "--password=first"]);
    let session = token_of(hub.raw("POST /api/login", &[], r#"{"password": "first"}"#));
    assert_eq!(hub.raw("GET /", &[], "").0, 404);
    for (flag, status) in [("--password=first", 200), ("--password=second", 401), ("--no-launch", 401)] {
        hub.kill();
        *hub.args.last_mut().unwrap() = flag.into();
        hub.start();
        assert_eq!(hub.with(&session, "GET /api/agents", "").0, status, "{flag}");
    }
    assert_eq!(hub.post("machines/hub/launch", json!({"cli": "claude", "folder": "~"})).0, 403);
}

#[test]
fn off_loopback_it_is_encrypted_and_pinned() {
    let (hub, other) = (Hub::new(&["--host=0.0.0.0"]), Lab::new(AY));
    assert_has(&other.fails(2, &["serve", "--host", "--no-auth"]), &["only for loopback"]);
    assert_has(&other.fails(2, &["link", "http://192.0.2.1:8787"]), &["not encrypted"]);
    let invitation = Address { host: "127.0.0.1".into(), ..hub.invite("box").parse().unwrap() };
    // Plain http reaches only the signalling of channels.
    assert!(
        invitation.is_secure && ["GET /", "GET /api/agents"].map(|it| hub.raw(it, &[], "").0) == [404; 2]
    );
    let user = invitation.with_token(&hub.token);
    other.ok(&["ls", "--server", &user.to_string()]);
    for pin in [None, Some("0".repeat(64))] {
        assert_has(
            &other.fails(1, &["ls", "--server", &Address { pin, ..user.clone() }.to_string()]),
            &["certificate"],
        );
    }
    assert_has(&other.call(&["link", "-d", &invitation.to_string()]).2, &["joined https://"]);
    other.write("project/bad.pem", "nothing");
    assert_has(
        &other.fails(1, &["serve", "--port=0", "--tls-cert=bad.pem", "--tls-key=bad.pem"]),
        &["bad.pem is no certificate"],
    );
}

#[test]
fn an_agent_gets_no_way_in() {
    let mut hub = Hub::new(&[]);
    hub.lab.set("AYE_TOKEN", &hub.token.clone());
    hub.lab.idle("claude", "a", &[]);
    let said = hub.lab.inside(
        "a",
        &format!(
            "env; ay serve token new; ay serve url; ay link --stop; ay link -d --allow-launch {}",
            hub.url()
        ),
    );
    assert!(!said.contains("aye_") && said.matches("only a person").count() == 4, "{said}");
}

#[test]
fn bad_input_is_explained() {
    let hub = Hub::new(&[]);
    hub.lab.idle("claude", "a", &[]);
    hub.sees("a", "state", "idle");
    for (path, body, status, why) in [
        ("agents/nobody/stop", json!({}), 404, "no agent matches"),
        ("agents/a/dance", json!({}), 400, "expected one of"),
        ("agents/a/send", json!({"txt": "x"}), 400, "txt"),
        ("agents/a/send", json!({"text": ""}), 400, "empty"),
        ("agents/a/send", json!([]), 400, "JSON"),
        ("agents/a/approve", json!({"asking": "earlier"}), 409, "no longer asks"),
        ("agents/a/press", json!({"keys": "x", "asking": "earlier"}), 409, "no longer asks"),
        ("agents/a/set", json!({"changes": {"loops": "2"}}), 400, "not a loop"),
        ("machines/hub/launch", json!({"cli": "sh", "folder": "~"}), 400, "choose from: claude"),
        ("machines/hub/launch", json!({"cli": "claude", "folder": "here"}), 400, "no folder"),
        (
            "machines/hub/launch",
            json!({"cli": "claude", "folder": "~", "loop": {"guard": "off"}}),
            400,
            "a loop takes",
        ),
        ("machines/hub/task", json!({"root": "/", "action": "new", "text": "x"}), 404, "projects"),
    ] {
        let answer = hub.post(path, body);
        assert!(answer.0 == status && answer.1.contains(why), "{path}: {answer:?}");
    }
    for (request, status) in
        [("GET /api/events?after=x", 400), ("POST /api/agents", 405), ("GET /dashboard", 400)]
    {
        let answer = hub.with(&hub.token, request, "");
        assert!(answer.0 == status && answer.1.starts_with(r#"{"error":""#), "{request}: {answer:?}");
    }
    assert!([413, 0].contains(&hub.post("agents/a/send", json!({"text": "x".repeat(3 << 20)})).0));
    assert_has(&hub.lab.fails(1, &["serve", "--port=0"]), &["another hub runs"]);
    assert_has(
        &Lab::new(AY).fails(1, &["serve", &format!("--port={}", hub.port.0)]),
        &["cannot listen", "--port"],
    );
    assert!(hub.lab.prompts().is_empty());
}
