//! What an agent is started with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use aye_proto::guard::Ground;
use aye_store::{Confinement, Home};

use crate::Mode;
use crate::config::Server;
use crate::connect::Choice;

#[derive(Clone, Debug, PartialEq)]
pub enum Opening {
    /// Under this id, if one is given.
    New(Option<String>),
    /// The session whose id begins so, or the latest.
    Resume(Option<String>),
}

#[derive(Clone)]
pub struct Options {
    pub home: Home,
    pub cwd: PathBuf,
    pub ground: Ground,
    pub choice: Choice,
    pub mode: Option<Mode>,
    pub opening: Opening,
    pub max_turns: Option<u32>,
    pub max_cost: Option<f64>,
    /// Someone answers `Event::Ask`.
    pub is_attended: bool,
    /// The project's hooks and servers run, whatever is on record.
    pub is_trusted: bool,
    pub has_guard: bool,
    /// Where a command may write. `None` is anywhere.
    pub sandbox: Option<Confinement>,
    /// The socket of the holder that it runs in.
    pub holder: Option<PathBuf>,
    pub servers: BTreeMap<String, Server>,
}
