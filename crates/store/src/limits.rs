//! What agents on one account have learnt of its limit.

use std::path::PathBuf;
use std::{fs, io};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Home, save_json};

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    until: Timestamp,
}

impl Home {
    fn limit_file(&self, account: &str) -> PathBuf {
        self.path().join("limits").join(format!("{account}.json"))
    }

    pub fn share_limit(&self, account: &str, until: Timestamp) -> io::Result<()> {
        save_json(&self.limit_file(account), &Stored { version: 1, until })
    }

    pub fn known_limit(&self, account: &str) -> Option<Timestamp> {
        let stored: Stored = serde_json::from_slice(&fs::read(self.limit_file(account)).ok()?).ok()?;
        Some(stored.until).filter(|until| stored.version == 1 && *until > Timestamp::now())
    }

    pub fn knows_any_limit(&self) -> bool {
        fs::read_dir(self.path().join("limits")).is_ok_and(|mut files| files.next().is_some())
    }

    /// The account has served a turn.
    pub fn forget_limit(&self, account: &str) {
        // Mostly there is none.
        let _ = fs::remove_file(self.limit_file(account));
    }
}
