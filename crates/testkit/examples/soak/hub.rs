//! The hub, in a lab of its own, as on another machine.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use aye_testkit::Lab;
use serde_json::Value;

pub struct Hub {
    pub lab: Lab,
    port: u16,
    token: String,
    process: Option<Child>,
}

impl Hub {
    pub fn new(lab: Lab) -> Self {
        // The system hands out no port this low, so it stays free while the hub is down.
        let first = 30_000 + (std::process::id() % 2000) as u16;
        let port = (first..).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        Self { token: lab.ok(&["serve", "token", "new"]).trim().into(), lab, port, process: None }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// For `--server`.
    pub fn server(&self) -> String {
        format!("{}/#token={}", self.url(), self.token)
    }

    pub fn start(&mut self) {
        let log = File::options().append(true).create(true).open(self.lab.path("hub.log")).unwrap();
        let mut command = self.lab.ay(&["serve", "--name=hub", &format!("--port={}", self.port)]);
        self.process = Some(command.stdout(Stdio::null()).stderr(log).spawn().unwrap());
    }

    pub fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    /// True once, if it has ended with no `kill`.
    pub fn has_died(&mut self) -> bool {
        self.process.take_if(|process| process.try_wait().unwrap().is_some()).is_some()
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().and_then(|()| process.wait()).unwrap();
        }
    }

    pub fn get(&self, path: &str) -> Option<Vec<Value>> {
        let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", self.port)).ok()?, String::new());
        stream.set_read_timeout(Some(Duration::from_mins(1))).ok()?;
        let headers = format!("host: 127.0.0.1:{}\r\nauthorization: Bearer {}", self.port, self.token);
        write!(stream, "GET /api/{path} HTTP/1.1\r\n{headers}\r\nconnection: close\r\n\r\n").ok()?;
        stream.read_to_string(&mut answer).ok()?;
        serde_json::from_str(answer.split_once("\r\n\r\n")?.1).ok()
    }
}
