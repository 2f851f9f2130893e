//! The hub's SQLite file. `credentials` are who may come in, and `history` is what the machines have reported.

mod credentials;
pub(crate) mod history;
mod shares;

use std::path::{Path, PathBuf};
use std::time::Duration;

use aye_store::Home;
use aye_sys::files;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

pub use credentials::{Credential, Kind};
pub use shares::Share;

/// Each takes the file from the version that is its index to the next. Only add to the end.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE credentials (
        id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, json TEXT NOT NULL,
        revoked INTEGER NOT NULL, is_news INTEGER NOT NULL
    );
    CREATE INDEX credentials_that_are_news ON credentials (id) WHERE is_news;
    CREATE TABLE machines (id TEXT PRIMARY KEY, fact TEXT, cursor TEXT);
    CREATE TABLE agents (machine TEXT, id TEXT, json TEXT NOT NULL, report TEXT, PRIMARY KEY (machine, id));
    CREATE TABLE events (
        number INTEGER PRIMARY KEY AUTOINCREMENT, machine TEXT NOT NULL, agent TEXT NOT NULL, key TEXT NOT NULL,
        stored_at INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (machine, key)
    );
    CREATE INDEX events_of_agents ON events (machine, agent, number);
", "CREATE TABLE shares (id TEXT PRIMARY KEY, invite TEXT NOT NULL);"];

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("the hub's database failed: {0}")]
    Sql(#[from] rusqlite::Error),
    #[error("cannot open {}: {why}", path.display())]
    Open { path: PathBuf, why: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, StorageError>;

pub struct Storage(Connection);

pub fn folder(home: &Home) -> PathBuf {
    home.path().join("hub")
}

impl Storage {
    pub fn open(home: &Home) -> Result<Self> {
        let path = folder(home).join("hub.sqlite");
        Self::at(&path).map_err(|error| StorageError::Open { path, why: error.to_string() })
    }

    fn at(path: &Path) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        files::create_private_folder(path.parent().unwrap_or(path))?;
        // Closing a second handle to the file would drop the locks that SQLite holds on it.
        let _ = files::private().write(true).create_new(true).open(path);
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_secs(10))?;
        let version =
            |it: &Connection| it.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        if version(&connection)? as usize != MIGRATIONS.len() {
            // SQLite refuses a change of the journal's mode at once if another process is in the file.
            let _alone = files::create_held(&path.with_extension("lock"))?;
            connection.pragma_update(None, "journal_mode", "wal")?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let due = MIGRATIONS
                .get(version(&transaction)? as usize..)
                .ok_or("it is from a newer Aye; update this one")?;
            due.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
            transaction.commit()?;
        }
        Ok(Self(connection))
    }

    pub(crate) fn setting(&self, name: &str) -> Result<Option<String>> {
        let mut query = self.0.prepare_cached("SELECT value FROM settings WHERE name = ?")?;
        Ok(query.query_row([name], |row| row.get(0)).optional()?)
    }

    pub(crate) fn set(&self, name: &str, value: &str) -> Result<()> {
        self.0.prepare_cached("INSERT OR REPLACE INTO settings VALUES (?, ?)")?.execute([name, value])?;
        Ok(())
    }

    /// The first column of each row, as JSON.
    fn parsed<T: serde::de::DeserializeOwned>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
    ) -> Result<Vec<T>> {
        let mut query = self.0.prepare_cached(sql)?;
        let rows = query.query_map(values, |row| {
            serde_json::from_str(row.get_ref(0)?.as_str()?).map_err(|error| {
                rusqlite::Error::FromSqlConversionFailure(0, rusqlite::types::Type::Text, error.into())
            })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}
