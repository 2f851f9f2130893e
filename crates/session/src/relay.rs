//! How a command that a CLI's own sandbox cuts off from its holder has an errand of that holder act for it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aye_proto::AgentId;
use aye_store::Home;
use aye_sys::door::{self, Host, Visitor};
use aye_sys::tree;
use serde::{Deserialize, Serialize};

use crate::environment::caller;
use crate::identity::{self, Caller};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The command line, without the program.
    pub words: Vec<String>,
    /// The folder that the list is found from.
    pub root: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Greeting {
    Welcome,
    /// The visitor is another agent's, or none's.
    BelongsTo(Option<AgentId>),
    Refused(Refusal),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub why: String,
    pub hint: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum RelayError {
    #[error("{}", .0.why)]
    Refused(Refusal),
    #[error("a sandbox cuts this command off from its agent's holder, which does not answer: {0}")]
    Unanswered(#[from] io::Error),
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A request that the holder has agreed to.
pub struct Accepted(Visitor);

/// `None` if this process is not cut off or is no agent's, and so must act by itself.
pub fn offer(request: &Request, home: &Home) -> Result<Option<Accepted>, RelayError> {
    let mut agents = if door::EXISTS { home.living() } else { Vec::new() };
    if agents.iter().any(identity::holder_is_in_sight) && !door::sockets_are_forbidden() {
        return Ok(None);
    }
    // Any holder can say whose this process is. The claim only saves asking two.
    if let Caller::Agent { id, .. } = Caller::of_this_process(home) {
        agents.sort_by_key(|agent| agent.id != id);
    }
    let Ok(text) = serde_json::to_string(request) else { return Ok(None) };
    let knock = |id: &AgentId| Visitor::knock(&home.agent_folder(id).door(), &text);
    let Some(mut visitor) = agents.iter().find_map(|agent| knock(&agent.id).ok()) else {
        return Ok(None);
    };
    for _ in 0..2 {
        match serde_json::from_str(&visitor.greeting(PATIENCE)?).map_err(io::Error::other)? {
            Greeting::Welcome => return Ok(Some(Accepted(visitor))),
            Greeting::Refused(refusal) => return Err(RelayError::Refused(refusal)),
            Greeting::BelongsTo(None) => return Ok(None),
            Greeting::BelongsTo(Some(id)) => visitor = knock(&id)?,
        }
    }
    Err(io::Error::other("it does not know this process").into())
}

impl Accepted {
    /// `brought` is what the command needs from inside the sandbox.
    pub fn run(self, brought: Option<&str>) -> Result<Outcome, RelayError> {
        let [status, stdout, stderr] =
            self.0.finish(&serde_json::to_string(&brought).map_err(io::Error::other)?)?;
        let status = status.trim().parse().map_err(|_| io::Error::other("its errand was killed"))?;
        Ok(Outcome { status, stdout, stderr })
    }
}

/// A visitor that descends from the holder of this errand.
pub struct Guest(Host);

impl Guest {
    /// Sends any other visitor on its way.
    pub fn of(knock: &str, home: &Home) -> Option<Self> {
        let host = Host::answer(knock)?;
        let owner = identity::by_descent(&tree::lineage(host.pid), home.living()).map(|agent| agent.id);
        let guest = Self(host);
        if owner.is_some() && owner == caller() {
            return Some(guest);
        }
        let _ = guest.greet(&Greeting::BelongsTo(owner));
        None
    }

    fn greet(&self, greeting: &Greeting) -> io::Result<()> {
        self.0.say(&serde_json::to_string(greeting)?)
    }

    pub fn request(&self) -> io::Result<Request> {
        Ok(serde_json::from_str(&self.0.request)?)
    }

    pub fn can_write(&self, folder: &Path) -> bool {
        self.0.visitor_can_write(folder)
    }

    pub fn refuse(self, refusal: Refusal) -> io::Result<()> {
        self.greet(&Greeting::Refused(refusal))
    }

    /// `act` gets what the guest has brought. What it prints, and the status that it gives, are the guest's.
    pub fn serve(self, act: impl FnOnce(Option<String>) -> i32) -> io::Result<()> {
        self.0.serve()?;
        self.greet(&Greeting::Welcome)?;
        let status = act(serde_json::from_str(&self.0.input()?)?);
        self.0.say(&status.to_string())
    }
}
