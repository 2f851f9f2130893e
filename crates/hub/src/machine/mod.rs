//! One machine's side of the hub, in `ay serve` itself or in `ay link`. It is a client of holders and files
//! like any command, so no agent notices when it dies.

pub mod link;
mod once;
mod orders;
mod projects;
mod terminal;
mod watch;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use aye_pilot::profile::Library;
use aye_store::Home;
use tokio::sync::{Semaphore, mpsc};

use crate::protocol::{Down, Input, Output, Reply, Up};

const MAX_ORDERS: usize = 64;
const MAX_TERMINALS: usize = 256;
/// Messages that wait between a machine and its hub.
pub const QUEUE: usize = 64;

/// Whose orders may start programs.
#[derive(Clone, PartialEq)]
pub enum Launches {
    Never,
    /// Those of the hub with this id, which runs on this machine.
    From(String),
    Always,
}

pub struct Machine {
    home: Home,
    /// Runs `ay`, after which its arguments follow.
    program: Vec<PathBuf>,
    launches: Launches,
    orders: Semaphore,
    keys: once::Keys,
}

impl Machine {
    pub fn new(home: Home, program: Vec<PathBuf>, launches: Launches) -> Arc<Self> {
        let keys = once::Keys::of(&home);
        Arc::new(Self { home, program, launches, orders: Semaphore::new(MAX_ORDERS), keys })
    }

    /// The id of an order or a terminal begins with that of its hub.
    fn may_launch(&self, id: &str) -> bool {
        match &self.launches {
            Launches::From(hub) => id.starts_with(hub),
            launches => *launches == Launches::Always,
        }
    }

    /// The CLIs that are installed.
    fn clis(&self) -> Vec<String> {
        let library = Library::new(self.home.profiles());
        let is_installed =
            |name: &&str| library.load(name).is_ok_and(|it| aye_session::seat::program(&it.command).is_ok());
        library.names().into_iter().filter(is_installed).map(String::from).collect()
    }

    /// Reports the events after `cursor` and all that follows, until `down` closes.
    pub async fn serve(
        self: Arc<Self>,
        cursor: Option<String>,
        up: mpsc::Sender<Up>,
        mut down: mpsc::Receiver<Down>,
    ) {
        let (machine, reports) = (self.clone(), up.clone());
        std::thread::spawn(move || watch::run(&machine, cursor, &reports));
        let mut terminals = HashMap::<String, terminal::Terminal>::new();
        while let Some(message) = down.recv().await {
            match message {
                Down::Order { id, key, agent, order } => {
                    let (may_launch, machine, up) = (self.may_launch(&id), self.clone(), up.clone());
                    tokio::spawn(async move {
                        let key = key
                            .filter(|_| !order.only_reads())
                            .map(|key| crate::json(&(key, &agent, &order)));
                        let reply = match machine.orders.try_acquire() {
                            Ok(_permit) => {
                                machine.keys.once(key, machine.obey(agent, order, may_launch)).await
                            }
                            Err(_) => Reply::error(
                                429,
                                format!("the machine is busy with {MAX_ORDERS} orders; try again"),
                            ),
                        };
                        up.send(Up::Reply { id, reply }).await
                    });
                }
                Down::Terminal { stream, input: Input::Watch { agent, size, typing } } => {
                    terminals.retain(|_, terminal| terminal.is_open());
                    if terminals.len() < MAX_TERMINALS {
                        let may_launch = self.may_launch(&stream);
                        let watch =
                            terminal::Watch { stream: stream.clone(), agent, size, typing, may_launch };
                        terminals.insert(stream, terminal::open(watch, self.home.clone(), up.clone()));
                    } else {
                        let output = Output::Lost {
                            why: format!("the machine shows {MAX_TERMINALS} terminals already"),
                        };
                        let _ = up.try_send(Up::Terminal { stream, number: 0, output });
                    }
                }
                Down::Terminal { stream, input } => {
                    // After a lost key, the next ones would mean something else.
                    if terminals.get(&stream).is_some_and(|terminal| !terminal.take(input)) {
                        terminals.remove(&stream);
                    }
                }
                Down::Welcome { .. } | Down::Refused { .. } => {}
            }
        }
    }
}
