//! What a crew keeps, so that it can be resumed. It is in Aye's own folder, out of its agents' reach.

mod repository;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aye_proto::{AgentId, Ending};
use aye_sys::files;
use aye_tasks::crew::Progress;
use aye_tasks::{Party, TaskId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Home;
pub use repository::Checkout;

const VERSION: u32 = 1;
const PREFIX: &str = "crew-";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    pub size: u32,
    pub agents: Vec<String>,
    pub verify: String,
    pub check_timeout: Duration,
    pub tags: Vec<String>,
    pub attempts: u32,
    pub max_added: u32,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    /// Options of `ay loop`, for each agent.
    pub passed_on: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub task: TaskId,
    pub cli: String,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crew {
    version: u32,
    pub id: AgentId,
    /// The task list's folder, and the checkout that the crew was started in.
    pub list: PathBuf,
    pub origin: PathBuf,
    pub started_at: Timestamp,
    pub orders: Orders,
    pub tasks: BTreeMap<TaskId, Progress>,
    /// By the agent's name.
    pub jobs: BTreeMap<String, Job>,
    /// Where any of its confined agents could write. What runs on their files is confined to this.
    pub writable: Option<Vec<PathBuf>>,
    pub ending: Option<Ending>,
}

impl Crew {
    pub fn new(list: PathBuf, origin: PathBuf, orders: Orders) -> io::Result<Self> {
        let (id, started_at) = (AgentId::random()?, Timestamp::now());
        let (tasks, jobs) = Default::default();
        Ok(Self {
            version: VERSION,
            id,
            list,
            origin,
            started_at,
            orders,
            tasks,
            jobs,
            writable: None,
            ending: None,
        })
    }

    pub fn latest(home: &Home, list: &Path) -> io::Result<Option<Self>> {
        let mut crews = Vec::new();
        for entry in fs::read_dir(home.path().join("crews")).into_iter().flatten().flatten() {
            let path = entry.path().join("crew.json");
            let Ok(bytes) = fs::read(&path) else { continue };
            let crew = serde_json::from_slice::<Self>(&bytes).ok().filter(|it| it.version == VERSION);
            let unreadable =
                || format!("{} is damaged or from a newer Aye; update, or move it away", path.display());
            crews.push(crew.ok_or_else(|| io::Error::other(unreadable()))?);
        }
        Ok(crews.into_iter().filter(|crew| crew.list == list).max_by_key(|crew| crew.started_at))
    }

    pub fn name(&self) -> String {
        format!("{PREFIX}{}", self.id)
    }

    /// It owns its tasks itself, since its agents come and go.
    pub fn party(&self) -> Party {
        Party::named(&self.name())
    }

    pub fn branch(&self) -> String {
        format!("aye/{}", self.name())
    }

    pub fn folder(&self, home: &Home) -> PathBuf {
        home.path().join("crews").join(self.id.as_str())
    }

    /// `purpose` is a task's id, or `merge`.
    pub fn checkout(&self, purpose: &str, home: &Home) -> Checkout {
        let path = home.worktrees_folder().join(format!("{}-{purpose}", self.name()));
        let writable = self.writable.clone().map(|paths| [paths, vec![path.clone()]].concat());
        Checkout { path, origin: self.origin.clone(), crew_branch: self.branch(), writable }
    }

    /// The crew that has a worktree around `folder`.
    pub fn around(folder: &Path, home: &Home) -> Option<Party> {
        let inside = folder.strip_prefix(home.worktrees_folder().canonicalize().ok()?).ok()?;
        let (id, _) = inside.iter().next()?.to_str()?.strip_prefix(PREFIX)?.split_once('-')?;
        home.path().join("crews").join(id).is_dir().then(|| Party::named(&format!("{PREFIX}{id}")))
    }

    /// Takes in where one more agent could write, but for its own worktrees.
    pub fn confine(&mut self, writable: Vec<PathBuf>, home: &Home) {
        let worktrees = home.worktrees_folder().canonicalize().unwrap_or_default();
        let known = self.writable.get_or_insert_default();
        let new: Vec<_> =
            writable.into_iter().filter(|it| !it.starts_with(&worktrees) && !known.contains(it)).collect();
        known.extend(new);
    }

    pub fn spent(&self) -> (Option<f64>, Option<u64>) {
        let jobs = || self.jobs.values();
        (
            jobs().filter_map(|it| it.cost).reduce(|a, b| a + b),
            jobs().filter_map(|it| it.tokens).reduce(|a, b| a + b),
        )
    }

    pub fn save(&self, home: &Home) -> io::Result<()> {
        let folder = self.folder(home);
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all(&serde_json::to_vec_pretty(self)?)?;
        file.as_file().sync_data()?;
        file.persist(folder.join("crew.json"))?;
        Ok(())
    }

    /// Held by the process that runs the crew. This waits for the one before it.
    pub fn lock(&self, home: &Home) -> io::Result<File> {
        files::create_private_folder(&self.folder(home))?;
        files::create_held(&self.folder(home).join("running"))
    }

    pub fn is_running(&self, home: &Home) -> bool {
        files::open_and_probe(&self.folder(home).join("running")).is_ok_and(|(_, is_held)| is_held)
    }

    /// It stops once this file is there.
    pub fn stop_request(&self, home: &Home) -> PathBuf {
        self.folder(home).join("stop")
    }
}

impl Home {
    /// While it is held, no other command starts or resumes a crew.
    pub fn lock_the_crews(&self) -> io::Result<File> {
        self.lock("crews.lock")
    }
}
