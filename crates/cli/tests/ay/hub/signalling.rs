//! What the signalling server sees and allows, and the paths between peers.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use aye_channel::invite::Invite;
use aye_channel::signal::{MAX_PACKET, Notice, addressed, knock};
use aye_testkit::{Lab, Run, assert_has, until};
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::channels::{awaits, joined, notes};
use super::{AY, Hub, Port};

/// The bytes of each connection that went towards `port`.
type Captured = Arc<Mutex<Vec<Vec<u8>>>>;

fn tap(port: u16) -> (String, Captured) {
    let (listener, captured) = (TcpListener::bind("127.0.0.1:0").unwrap(), Captured::default());
    let (address, all) = (listener.local_addr().unwrap().to_string(), captured.clone());
    thread::spawn(move || {
        for (index, mut client) in listener.incoming().flatten().enumerate() {
            let (mut server, all) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), all.clone());
            let mut back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            all.lock().unwrap().push(Vec::new());
            thread::spawn(move || std::io::copy(&mut back.0, &mut back.1));
            thread::spawn(move || {
                let mut buffer = [0; 4096];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    all.lock().unwrap()[index].extend(&buffer[..count]);
                    let _ = server.write_all(&buffer[..count]);
                }
            });
        }
    });
    (address, captured)
}

/// A client masks what it sends, which would hide any text from a search.
fn unmasked(bytes: &[u8]) -> Vec<u8> {
    let (head, frames) = bytes.split_at(bytes.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    let mut socket = WebSocket::from_partially_read(std::io::empty(), frames.into(), Role::Server, None);
    head.iter()
        .copied()
        .chain(std::iter::from_fn(|| socket.read().ok()).flat_map(Message::into_data))
        .collect()
}

fn signal_only(lab: &Lab, args: &[&str]) -> (Run, String) {
    let run = lab.start(lab.ay(&[&["serve", "--signal-only", "--port=0"], args].concat()));
    let link = until("its address", || Some(run.printed()[0].split_once('\n')?.0.to_owned()));
    (run, link)
}

#[test]
fn the_server_receives_no_text_name_topic_secret_or_address() {
    let hub = Hub::new(&[]);
    let (address, captured) = tap(hub.port.0);
    let invite = hub.lab.ok(&["ch", "mk", "merger-plans", "--sighost", &address, "--name", "treasurer"]);
    hub.lab.ok(&["ch", "send", "merger-plans", &"confidential ".repeat(3000)]);
    let _sync = hub.lab.start(hub.lab.ay(&["ch", "sync", "merger-plans"]));
    // The first makes offers of a direct path, and all that the second gets must pass the server.
    let _peers = ["on", "off"].map(|direct| {
        let mut peer = joined(&invite);
        peer.set("AYE_DIRECT", direct);
        let sync = peer.start(peer.ay(&["ch", "sync", "t"]));
        awaits(&peer, "confidential");
        notes(&sync, if direct == "on" { "1 direct" } else { "0 direct, 2 relayed" });
        peer
    });
    let all: Vec<u8> = captured.lock().unwrap().iter().flat_map(|it| unmasked(it)).collect();
    let holds = |part: &[u8]| all.windows(part.len()).any(|it| it == part);
    let secret = invite.parse::<Invite>().unwrap().secret;
    assert!(all.len() > 39_000 && holds(&secret.token()) && !holds(&secret.0));
    for text in [
        "confidential",
        "treasurer",
        "merger",
        "candidate",
        "fingerprint",
        &secret.room(),
        &hex::encode(secret.0),
    ] {
        assert!(!holds(text.as_bytes()), "{text}");
    }
}

#[test]
fn rooms_are_apart_and_bounded_and_a_host_that_only_signals_has_nothing_else() {
    let lab = Lab::new(AY);
    let (_host, origin) = signal_only(&lab, &[]);
    let address = origin.trim_start_matches("http://");
    let enter = |first: Vec<u8>| {
        let stream = TcpStream::connect(address).unwrap();
        let mut socket = tungstenite::client(format!("ws://{address}/signal"), stream).unwrap().0;
        socket.send(Message::binary(first)).unwrap();
        let answer = socket.read().unwrap().into_data();
        (socket, format!("{:?}", Notice::decode(&answer).unwrap()))
    };
    let mut room: Vec<_> = (0..32).map(|_| enter(knock([1; 32]))).collect();
    assert!(room.iter().all(|(_, answer)| answer == "Welcome"));
    assert_has(&enter(knock([1; 32])).1, &["the room is full"]);
    assert_has(&enter(vec![9; 33]).1, &["speaks version 1"]);

    let (mut outsider, _) = enter(knock([2; 32]));
    outsider.send(Message::binary(addressed(1, b"from another room"))).unwrap();
    let _ = outsider.send(Message::binary(vec![0; MAX_PACKET + 1]));
    while outsider.read().is_ok() {}
    room[1].0.send(Message::binary(addressed(1, b"from this room"))).unwrap();
    let first =
        std::iter::repeat_with(|| room[0].0.read().unwrap().into_data()).find(|it| it.first() == Some(&4));
    assert_eq!(Notice::decode(&first.unwrap()), Some(Notice::From(2, b"from this room")));

    for (path, status) in [
        ("healthz", 200),
        ("", 200),
        ("w/channels.js", 200),
        ("api/agents", 404),
        ("dashboard", 404),
        ("metrics", 404),
    ] {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET /{path} HTTP/1.1\r\nhost: any.example\r\nconnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{path}: {answer:.200}");
    }
    assert!(!lab.path("home/.aye/hub/hub.sqlite").exists());
}

#[test]
fn a_host_with_its_own_certificate_is_reached_by_its_pin_or_by_its_bare_address() {
    let lab = Lab::new(AY);
    let (_host, link) = signal_only(&lab, &["--host"]);
    let (port, pin) = link.rsplit_once(':').unwrap().1.split_once('/').unwrap();
    let invite = lab.ok(&["ch", "mk", "t", "--sighost", &format!("https://127.0.0.1:{port}/{pin}")]);
    lab.ok(&["ch", "send", "t", "hello"]);
    let (pinned, bare) = (joined(&invite), joined(&invite));
    bare.ok(&["ch", "join", &invite, "--sighost", &format!("127.0.0.1:{port}")]);
    let _syncs = [&lab, &pinned, &bare].map(|it| it.start(it.ay(&["ch", "sync", "t"])));
    awaits(&pinned, "hello");
    awaits(&bare, "hello");
}

#[test]
fn a_shared_link_needs_a_secure_host_also_from_the_settings() {
    let mut lab = Lab::new(AY);
    lab.set("AYE_SIGHOST", "http://chat.invalid");
    assert_has(&lab.fails(2, &["serve", "share"]), &["is not https"]);
}

#[test]
fn a_turn_server_is_used_once_it_is_configured() {
    let (hub, port) = (Hub::new(&[]), Port::new());
    // The port's mark is a UDP socket on 127.0.0.1.
    let mut turn = hub.lab.command("turnserver");
    turn.args([
        "-n",
        "-v",
        "-a",
        "--no-tls",
        "--no-dtls",
        "--no-tcp",
        "--no-cli",
        "--log-file=stdout",
        "--realm=test",
    ]);
    turn.args([
        "--user=name:word",
        "--listening-ip=127.0.0.2",
        "--relay-ip=127.0.0.2",
        "--pidfile=",
        "--userdb=../tmp/turn",
    ]);
    turn.arg(format!("--listening-port={}", port.0));
    let turn = hub.lab.start(turn);
    until("the TURN server", || turn.printed()[0].contains("UDP listener opened").then_some(()));
    let mut peer = joined(&hub.lab.ok(&["ch", "mk", "t"]));
    peer.set("AYE_ICE_SERVERS", "http://name:word@host");
    let said = peer.fails(2, &["ch", "sync", "t"]);
    assert!(said.contains("ice_servers") && !said.contains("name:word"), "{said}");
    peer.set("AYE_ICE_SERVERS", &format!("turn:name:word@127.0.0.2:{}", port.0));
    let syncs = [&hub.lab, &peer].map(|it| it.start(it.ay(&["ch", "sync", "t"])));
    until("an allocation", || turn.printed()[0].contains("ALLOCATE processed, success").then_some(()));
    notes(&syncs[1], "1 direct");
}
