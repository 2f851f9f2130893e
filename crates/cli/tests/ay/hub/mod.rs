//! `ay serve` and `ay link`. Each lab is one machine.

mod browser;
mod channels;
mod links;
mod locks;
mod nats;
mod service;
mod signalling;
mod sockets;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};

use aye_hub::address::Address;
use aye_hub::client::Socket;
use aye_testkit::{Lab, Run, Signal, kill, until};
use serde_json::Value;

use crate::AY;

/// A port that stays this test's while its server restarts. It is below those that the system hands out, and
/// other tests see the UDP socket.
struct Port(u16, #[expect(dead_code)] UdpSocket);

impl Port {
    fn new() -> Self {
        let reserve = |port| {
            let mark = UdpSocket::bind(("127.0.0.1", port)).ok()?;
            TcpListener::bind(("127.0.0.1", port)).ok().map(|_| Self(port, mark))
        };
        (20_000 + (std::process::id() % 9000) as u16..30_000).find_map(reserve).unwrap()
    }
}

struct Hub {
    lab: Lab,
    port: Port,
    args: Vec<String>,
    run: Option<Run>,
    /// The printed one.
    link: Address,
    token: String,
}

impl Hub {
    fn new(args: &[&str]) -> Self {
        Self::at(Lab::with_fake(AY), Port::new(), args)
    }

    fn at(lab: Lab, port: Port, args: &[&str]) -> Self {
        let token = lab.ok(&["serve", "token", "new"]).trim().to_owned();
        let listens = format!("--port={}", port.0);
        let args = ["serve", "--name=hub", &listens].into_iter().chain(args.iter().copied());
        let (args, link) = (args.map(String::from).collect(), "localhost".parse().unwrap());
        let mut hub = Self { lab, port, args, run: None, link, token };
        hub.start();
        hub
    }

    fn start(&mut self) {
        let run = self.lab.start(self.lab.ay(&self.args.iter().map(String::as_str).collect::<Vec<_>>()));
        self.link = until("the hub's link", || run.printed()[0].split_once('\n')?.0.parse().ok());
        self.run = Some(run);
    }

    fn kill(&mut self) {
        let run = self.run.take().unwrap();
        kill(run.pid(), Signal::KILL);
        run.wait();
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port.0)
    }

    /// With a token that may do everything.
    fn server(&self) -> String {
        format!("{}/#token={}", self.url(), self.token)
    }

    /// `request` is a method and a path. A header that is given outranks the usual one.
    fn raw(&self, request: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let mut text = format!("{request} HTTP/1.1\r\n");
        let usual = [
            ("host", self.link.authority()),
            ("connection", "close".into()),
            ("content-length", body.len().to_string()),
        ];
        let usual = usual
            .iter()
            .map(|(name, value)| (*name, value.as_str()))
            .filter(|it| headers.iter().all(|given| given.0 != it.0));
        usual
            .chain(headers.iter().copied())
            .for_each(|(name, value)| text += &format!("{name}: {value}\r\n"));
        let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", self.port.0)).unwrap(), Vec::new());
        // A refusal may come before all is sent.
        let _ = stream.write_all(format!("{text}\r\n{body}").as_bytes());
        let _ = (&stream).take(12).read_to_end(&mut answer);
        let status = String::from_utf8_lossy(&answer).get(9..).and_then(|it| it.parse().ok()).unwrap_or(0);
        if !headers.iter().any(|it| it.0 == "upgrade") {
            let _ = stream.read_to_end(&mut answer);
        }
        (status, String::from_utf8_lossy(&answer).split_once("\r\n\r\n").unwrap_or_default().1.into())
    }

    fn with(&self, token: &str, request: &str, body: &str) -> (u16, String) {
        self.raw(request, &[("authorization", &format!("Bearer {token}"))], body)
    }

    fn post(&self, path: &str, body: Value) -> (u16, String) {
        self.with(&self.token, &format!("POST /api/{path}"), &body.to_string())
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        let (status, body) = self.with(&self.token, &format!("GET /api/{path}"), "");
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    /// Waits until the hub shows the agent with that value. A name that it has yet to learn may fit another.
    #[track_caller]
    fn sees(&self, agent: &str, field: &str, value: impl Into<Value>) -> Value {
        let (name, value) = (agent.rsplit(':').next().unwrap(), value.into());
        until(&format!("{agent}'s {field} to be {value}"), || {
            let (_, body) = self.with(&self.token, &format!("GET /api/agents/{agent}"), "");
            serde_json::from_str::<Value>(&body).ok().filter(|it| it["name"] == name && it[field] == value)
        })
    }

    /// Waits until the hub has each event of `lab` once, in their order.
    #[track_caller]
    fn has_the_events_of(&self, lab: &Lab, machine: &str) {
        let machines = self.get("machines");
        let id = machines
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == machine || it["id"] == machine)
            .unwrap()["id"]
            .clone();
        until("every event", || {
            let own = lab.read("home/.aye/events.jsonl");
            let own: Vec<Value> = own.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
            let mut stored = Vec::<Value>::new();
            while let Value::Array(more) = self.get(&format!(
                "events?limit=5000&after={}",
                stored.last().map_or(&0.into(), |it| &it["number"])
            )) && !more.is_empty()
            {
                stored.extend(more);
            }
            stored.retain(|event| event["machine"] == id);
            stored
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(|it| it.retain(|key, _| key != "machine" && key != "number"));
            (stored == own && !own.is_empty()).then_some(())
        });
    }

    fn metric(&self, name: &str) -> u64 {
        let (_, text) = self.with(&self.token, "GET /metrics", "");
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
    }

    fn invite(&self, name: &str) -> String {
        self.lab.ok(&["serve", "invite", name]).trim().into()
    }

    async fn socket(&self, token: &str, path: &str) -> Socket {
        self.link.with_token(token).socket(path).await.unwrap()
    }
}

/// The first message that is wanted.
async fn next(socket: &mut Socket, is_wanted: impl Fn(&Value) -> bool) -> Value {
    loop {
        if let Some(message) = socket.receive().await.unwrap().filter(&is_wanted) {
            return message;
        }
    }
}

/// It gives up, as `until` does.
fn talk<T>(work: impl Future<Output = T>) -> T {
    aye_hub::block_on(async { tokio::time::timeout(std::time::Duration::from_secs(200), work).await })
        .unwrap()
        .unwrap()
}
