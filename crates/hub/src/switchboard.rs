//! Carries orders and terminals to a machine, at whichever hub it has dialled in, and its answers back.
//!
//! Nothing is sent twice. What cannot be confirmed is reported as unknown.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aye_proto::AgentId;
use aye_sys::locked;
use tokio::sync::mpsc;

use crate::bus::Letter;
use crate::hub::Hub;
use crate::machine::QUEUE;
use crate::protocol::{Down, Order, Reply, Up};

/// Chunks of a terminal that wait for a slow browser.
const WAITING: usize = 32;

#[derive(Default)]
pub struct Switchboard {
    lines: Mutex<HashMap<String, mpsc::Sender<Down>>>,
    /// The other hubs: when each was last heard, and its machines.
    peers: Mutex<HashMap<String, (Instant, HashSet<String>)>>,
    /// By machine and then by id, so that no machine can answer for another.
    calls: Mutex<HashMap<String, HashMap<String, mpsc::Sender<Up>>>>,
    last_call: AtomicU64,
}

/// An order or a terminal that waits for its machine.
pub struct Call {
    hub: Arc<Hub>,
    machine: String,
    /// It begins with the hub's id, by which an answer finds its way.
    pub id: String,
    pub answers: mpsc::Receiver<Up>,
}

impl Call {
    pub fn send(&self, message: Down) -> Result<(), Reply> {
        self.hub.send_down(&self.machine, message)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        locked(&self.hub.switchboard.calls).get_mut(&self.machine).map(|calls| calls.remove(&self.id));
    }
}

/// A machine's connection to this hub.
pub struct Line {
    hub: Arc<Hub>,
    machine: String,
    own: mpsc::WeakSender<Down>,
}

impl Drop for Line {
    fn drop(&mut self) {
        // A later connection has taken its place if the sender is gone.
        let mut lines = locked(&self.hub.switchboard.lines);
        if self
            .own
            .upgrade()
            .is_some_and(|own| lines.get(&self.machine).is_some_and(|it| it.same_channel(&own)))
        {
            lines.remove(&self.machine);
            drop(lines);
            locked(&self.hub.switchboard.calls).remove(&self.machine);
            self.hub.note_presence(&self.machine);
        }
    }
}

impl Hub {
    pub fn plug_in(self: &Arc<Self>, machine: &str) -> (Line, mpsc::Receiver<Down>) {
        let (sender, receiver) = mpsc::channel(16 * QUEUE);
        let line = Line { hub: self.clone(), machine: machine.into(), own: sender.downgrade() };
        if let Some(earlier) = locked(&self.switchboard.lines).insert(machine.into(), sender) {
            let why = "another link has joined with this machine's token; give each machine its own".into();
            let _ = earlier.try_send(Down::Refused { why });
        }
        locked(&self.switchboard.calls).remove(machine);
        self.note_presence(machine);
        (line, receiver)
    }

    pub fn machines_here(&self) -> HashSet<String> {
        locked(&self.switchboard.lines).keys().cloned().collect()
    }

    fn peer_of(&self, machine: &str) -> Option<String> {
        let peers = locked(&self.switchboard.peers);
        let has_it = peers.iter().filter(|(_, (_, machines))| machines.contains(machine));
        has_it.max_by_key(|(_, (heard, _))| *heard).map(|(hub, _)| hub.clone())
    }

    pub fn note_presence(&self, machine: &str) {
        self.change(|fleet| {
            let is_here = locked(&self.switchboard.lines).contains_key(machine);
            fleet.set_online(machine, is_here || self.peer_of(machine).is_some())
        });
    }

    pub fn hear_peer(&self, hub: String, machines: HashSet<String>) {
        let before = locked(&self.switchboard.peers).insert(hub, (Instant::now(), machines.clone()));
        let before = before.map(|(_, machines)| machines).unwrap_or_default();
        self.left_a_peer(before.difference(&machines));
        machines.difference(&before).for_each(|machine| self.note_presence(machine));
    }

    pub fn forget_silent_peers(&self, silence: Duration) {
        let silent: Vec<_> =
            locked(&self.switchboard.peers).extract_if(|_, (heard, _)| heard.elapsed() > silence).collect();
        self.left_a_peer(silent.iter().flat_map(|(_, (_, machines))| machines));
    }

    fn left_a_peer<'a>(&self, machines: impl Iterator<Item = &'a String>) {
        for machine in machines {
            if !locked(&self.switchboard.lines).contains_key(machine) {
                locked(&self.switchboard.calls).remove(machine);
            }
            self.note_presence(machine);
        }
    }

    pub fn call(self: &Arc<Self>, machine: &str) -> Call {
        let id = format!("{}.{}", self.id, self.switchboard.last_call.fetch_add(1, Ordering::Relaxed));
        let (sender, answers) = mpsc::channel(WAITING);
        locked(&self.switchboard.calls).entry(machine.into()).or_default().insert(id.clone(), sender);
        Call { hub: self.clone(), machine: machine.into(), id, answers }
    }

    pub async fn order(
        self: &Arc<Self>,
        machine: &str,
        agent: Option<AgentId>,
        order: Order,
        key: Option<String>,
    ) -> Reply {
        let (mut call, patience) = (self.call(machine), order.patience());
        if let Err(refusal) = call.send(Down::Order { id: call.id.clone(), key, agent, order }) {
            return refusal;
        }
        match tokio::time::timeout(patience, call.answers.recv()).await {
            Ok(Some(Up::Reply { reply, .. })) => reply,
            _ => Reply::error(
                504,
                "the machine did not answer, and may have carried it out; repeat it with the same Idempotency-Key",
            ),
        }
    }

    fn send_down(&self, machine: &str, message: Down) -> Result<(), Reply> {
        let Err(message) = self.send_down_here(machine, message) else { return Ok(()) };
        let letter = Letter::Down { machine: machine.into(), message: *message };
        match self.bus.as_ref().zip(self.peer_of(machine)).is_some_and(|(bus, peer)| bus.post(peer, letter)) {
            true => Ok(()),
            false => {
                Err(Reply::error(503, "its machine is offline or is not keeping up, so nothing was done"))
            }
        }
    }

    pub fn send_down_here(&self, machine: &str, message: Down) -> Result<(), Box<Down>> {
        match locked(&self.switchboard.lines).get(machine) {
            Some(line) => line.try_send(message).map_err(|error| error.into_inner().into()),
            None => Err(message.into()),
        }
    }

    /// For a reply, or a terminal's output.
    pub fn send_up(&self, machine: &str, message: Up) {
        let (Up::Reply { id, .. } | Up::Terminal { stream: id, .. }) = &message else { return };
        let (id, caller) = (id.clone(), id.split('.').next().unwrap_or_default().to_owned());
        if caller == self.id {
            // Whoever does not keep up finds the call ended.
            if let Some(calls) = locked(&self.switchboard.calls).get_mut(machine)
                && calls.get(&id).is_some_and(|call| call.try_send(message).is_err())
            {
                calls.remove(&id);
            }
        } else if let Some(bus) = self
            .bus
            .as_ref()
            .filter(|_| caller.len() == self.id.len() && caller.bytes().all(|it| it.is_ascii_hexdigit()))
        {
            bus.post(caller, Letter::Up { machine: machine.into(), message });
        }
    }
}
