//! Carries out an order once, however often it comes. The record is on disk, since a retry often follows a kill.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use std::{fs, io};

use aye_proto::digest;
use aye_store::Home;
use aye_sys::{files, locked};

use crate::json;
use crate::protocol::Reply;

const KEPT_FOR: Duration = Duration::from_hours(24);

pub struct Keys {
    folder: PathBuf,
    running: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

impl Keys {
    pub fn of(home: &Home) -> Self {
        Self { folder: home.path().join("hub/orders"), running: Mutex::default() }
    }

    pub async fn once(&self, key: Option<String>, order: impl Future<Output = Reply>) -> Reply {
        let Some(name) = key.map(digest) else { return order.await };
        let (path, turn) = (self.folder.join(&name), self.turn_of(name));
        let _alone = turn.lock().await;
        let made = files::create_private_folder(&self.folder);
        match made.and_then(|()| files::private().write(true).create_new(true).open(&path)) {
            Ok(_) => {
                let reply = order.await;
                let _ = fs::write(path, json(&reply));
                reply
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let reply = fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
                reply.unwrap_or_else(|| {
                    Reply::error(
                        409,
                        "this order was begun before, and its outcome is unknown; look at the agent",
                    )
                })
            }
            Err(error) => {
                Reply::error(500, format!("cannot note the order in {}: {error}", self.folder.display()))
            }
        }
    }

    fn turn_of(&self, name: String) -> Arc<tokio::sync::Mutex<()>> {
        let mut running = locked(&self.running);
        running.retain(|_, turn| turn.strong_count() > 0);
        let turn = running.get(&name).and_then(Weak::upgrade).unwrap_or_default();
        running.insert(name, Arc::downgrade(&turn));
        turn
    }

    pub fn forget_the_old(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
            if age > Some(KEPT_FOR) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
