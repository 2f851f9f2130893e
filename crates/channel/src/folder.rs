//! The channels of a project. Each has a folder with its invite, the seed of its members' keys, and its log.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use aye_store::{place, save_json};
use aye_sys::files;
use serde::{Deserialize, Serialize};

use crate::invite::Invite;
use crate::keys::{Secret, Signer};
use crate::log::Log;

const VERSION: u32 = 1;
const MAX_TOPIC: usize = 100;
const SETTINGS: &str = "channel.json";

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("a topic has 1 to {MAX_TOPIC} characters, on one line")]
    BadTopic,
    #[error("this project has no channel `{0}`")]
    Unknown(String),
    #[error("this project already has a channel `{0}`")]
    Taken(String),
    #[error("cannot read {}: {why}", path.display())]
    Damaged { path: PathBuf, why: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Channel {
    version: u32,
    pub topic: String,
    pub invite: Invite,
    /// What the person here is called.
    pub name: Option<String>,
    seed: Secret,
    #[serde(skip)]
    folder: PathBuf,
}

impl Channel {
    fn load(folder: PathBuf) -> Result<Self, FolderError> {
        let path = folder.join(SETTINGS);
        let damaged = |why: String| FolderError::Damaged { path: path.clone(), why };
        let text = fs::read_to_string(&path).map_err(|error| damaged(error.to_string()))?;
        match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
            Ok(channel @ Self { version: VERSION, .. }) => Ok(Self { folder, ..channel }),
            Ok(_) => Err(damaged("it is from a newer Aye".into())),
            // The message of the error could quote the secret.
            Err(error) => Err(damaged(format!("it is damaged in line {}", error.line()))),
        }
    }

    pub fn log(&self) -> Log {
        Log(self.folder.join("messages.jsonl"))
    }

    /// `agent` is `None` for the person.
    pub fn signer(&self, agent: Option<&str>) -> Signer {
        Signer::new(&self.seed, agent.unwrap_or_default(), self.invite.secret.room())
    }

    /// Says for as long as the file is open that a process delivers this channel.
    pub fn announce_sync(&self) -> io::Result<File> {
        let file = files::private().write(true).create(true).open(self.folder.join("syncing"))?;
        file.lock_shared().map(|()| file)
    }

    pub fn is_synced(&self) -> bool {
        File::open(self.folder.join("syncing")).is_ok_and(|file| file.try_lock().is_err())
    }

    /// `None` if another process has bound that agent.
    pub fn claim_binding(&self, agent: &str) -> io::Result<Option<File>> {
        let file =
            files::private().write(true).create(true).open(self.folder.join(format!("bound-{agent}")))?;
        Ok(file.try_lock().ok().map(|()| file))
    }

    pub fn remove(self) -> io::Result<()> {
        fs::remove_dir_all(self.folder)
    }
}

pub struct Channels(PathBuf);

impl Channels {
    pub fn of(start: &Path) -> Self {
        Self(place::folder_for(start, ".aye-channels"))
    }

    /// In the order of their topics, with those that cannot be read last.
    pub fn all(&self) -> Vec<Result<Channel, FolderError>> {
        let folders =
            fs::read_dir(self.0.join("channels")).into_iter().flatten().flatten().map(|it| it.path());
        let mut all: Vec<_> = folders.filter(|it| it.join(SETTINGS).exists()).map(Channel::load).collect();
        all.sort_by_key(|it| it.as_ref().map(|it| it.topic.to_lowercase()).map_err(drop));
        all
    }

    /// By its topic in any letter case, or by its room.
    pub fn find(&self, topic: &str) -> Result<Channel, FolderError> {
        let wanted = topic.trim().to_lowercase();
        let is_meant = |it: &Channel| it.topic.to_lowercase() == wanted || it.invite.secret.room() == wanted;
        let found = self.all().into_iter().find(|it| it.as_ref().map_or(true, is_meant));
        found.unwrap_or_else(|| Err(FolderError::Unknown(topic.into())))
    }

    /// A channel that is here already keeps its messages and keys, and takes the new topic and host.
    pub fn join(&self, topic: &str, invite: Invite, name: Option<String>) -> Result<Channel, FolderError> {
        let topic = topic.trim();
        if !(1..=MAX_TOPIC).contains(&topic.chars().count()) || topic.contains(char::is_control) {
            return Err(FolderError::BadTopic);
        }
        place::create(&self.0)?;
        let _alone = files::create_held(&self.0.join("channels.lock"))?;
        if self.find(topic).is_ok_and(|other| other.invite.secret != invite.secret) {
            return Err(FolderError::Taken(topic.into()));
        }
        let folder = self.0.join("channels").join(invite.secret.room());
        let earlier = folder.join(SETTINGS).exists().then(|| Channel::load(folder.clone())).transpose()?;
        let (seed, name) = match earlier {
            Some(earlier) if earlier.invite.secret != invite.secret => {
                return Err(FolderError::Taken(earlier.topic));
            }
            Some(earlier) => (earlier.seed, name.or(earlier.name)),
            None => (Secret::random()?, name),
        };
        let channel = Channel { version: VERSION, topic: topic.into(), invite, name, seed, folder };
        files::create_private_folder(&channel.folder)?;
        files::append(&channel.log().0)?;
        let settings = channel.folder.join(SETTINGS);
        save_json(&settings, &channel)?;
        // No peer can bring back the secret or the seed.
        files::append(&settings)?.sync_all()?;
        Ok(channel)
    }
}
