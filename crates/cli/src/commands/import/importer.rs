//! Puts each thing in its place, once, and never over something that is there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use aye_agent::config::Config;
use aye_agent::places::{Places, entries, read_text};
use aye_pilot::profile::Library;
use aye_proto::text::printable;
use aye_store::{Home, Settings};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use crate::failure::Failure;
use crate::ui;

const VERSION: u32 = 1;
const LEDGER: &str = "imported.json";
const MAX_DEPTH: usize = 16;

/// What was imported. If the person removes it afterwards, it does not come back.
#[derive(Serialize, Deserialize)]
struct Ledger {
    version: u32,
    done: BTreeSet<String>,
}

pub struct Importer<'a> {
    pub home: &'a Home,
    /// The person's home folder.
    pub user: PathBuf,
    pub is_dry: bool,
    pub count: usize,
    pub status: i32,
    ledger: Ledger,
}

/// `Null` if there is no such file.
pub fn read(path: &Path) -> Result<Value, Failure> {
    let text = read_text(path).map_err(Failure::new)?.filter(|it| !it.trim().is_empty());
    // The parsers' own messages quote the line, which may hold a key.
    let parsed = match text {
        None => Ok(Value::Null),
        Some(text) if path.extension().is_some_and(|it| it == "json") => {
            serde_json::from_str(&text).map_err(|error| Some(error.line() as u64))
        }
        Some(text) => serde_saphyr::from_str(&text).map_err(|error| error.location().map(|it| it.line())),
    };
    parsed.map_err(|line| {
        let place = line.map(|line| format!(" at line {line}")).unwrap_or_default();
        Failure::new(format!("{} does not parse{place}", path.display()))
            .with_hint("Mend it, and import again.")
    })
}

pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn leave(what: &str, why: &str) {
    ui::out(&printable(&format!("left out  {what}: {why}")));
}

/// Loads it in a scratch folder, since a wrong setting would stop every command.
fn check(file: &str, text: &str) -> Result<(), Failure> {
    let scratch = tempfile::tempdir()?;
    let home = Home::at(scratch.path().into());
    aye_store::save_privately(&home.path().join(file), text.as_bytes())?;
    Settings::load(&home)?;
    Config::load(&Places::new(&home, home.path()))?;
    home.profiles()
        .try_for_each(|(name, _)| Library::new(home.profiles()).load(&name).map(drop).map_err(Failure::new))
}

impl<'a> Importer<'a> {
    pub fn new(home: &'a Home, is_dry: bool) -> Result<Self, Failure> {
        let path = home.path().join(LEDGER);
        let ledger = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .ok()
                .filter(|it: &Ledger| it.version == VERSION)
                .ok_or_else(|| {
                    Failure::new(format!("{} is damaged or from a newer Aye", path.display()))
                        .with_hint("Remove it to import everything anew.")
                })?,
            Err(_) => Ledger { version: VERSION, done: BTreeSet::new() },
        };
        let user = std::env::home_dir().ok_or_else(|| Failure::usage("there is no home folder"))?;
        Ok(Self { home, user, is_dry, count: 0, status: 0, ledger })
    }

    pub fn save(&self) -> Result<(), Failure> {
        if self.is_dry || self.ledger.done.is_empty() {
            return Ok(());
        }
        Ok(aye_store::save_json(&self.home.path().join(LEDGER), &self.ledger)?)
    }

    pub fn tell(&mut self, what: &str) {
        self.count += 1;
        ui::out(&printable(&format!("{}  {what}", if self.is_dry { "would add" } else { "added   " })));
    }

    /// `what` names it for good, and `is_taken` says that Aye has one already.
    pub fn once(
        &mut self,
        what: String,
        is_taken: bool,
        add: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        match self.ledger.done.contains(&what) {
            true => {}
            false if is_taken => leave(&what, "Aye has its own"),
            false => {
                if !self.is_dry {
                    add()?;
                }
                self.tell(&what);
                self.ledger.done.insert(what);
            }
        }
        Ok(())
    }

    /// `change` gets the item at `key` of one of Aye's files, and says whether there was room.
    pub fn edit(
        &mut self,
        file: &str,
        key: &[&str],
        detail: &str,
        change: impl FnOnce(&mut Item) -> bool,
    ) -> Result<(), Failure> {
        let (path, what) = (
            aye_session::ground::real(&self.home.path().join(file)),
            format!("{file}: {}{detail}", key.join(".")),
        );
        let wrong =
            || Failure::new(format!("{} is wrong", path.display())).with_hint("Mend it, and import again.");
        let text = read_text(&path).map_err(Failure::new)?.unwrap_or("version = 1\n".into());
        // Else every value would seem to be at fault.
        check(file, &text).map_err(|_| wrong())?;
        let mut document: DocumentMut = text.parse().map_err(|_| wrong())?;
        let mut item = document.as_item_mut();
        for name in key {
            if item.is_none() {
                let mut table = toml_edit::Table::new();
                table.set_implicit(true);
                *item = table.into();
            }
            item = item.get_mut(name).ok_or_else(wrong)?;
        }
        let (has_room, text) = (change(item), document.to_string());
        if check(file, &text).is_err() {
            leave(&what, "Aye does not take that value");
            return Ok(());
        }
        self.once(what, !has_room, || Ok(aye_store::save_privately(&path, text.as_bytes())?))
    }

    pub fn set(
        &mut self,
        file: &str,
        key: &[&str],
        value: Option<impl Into<toml_edit::Value>>,
    ) -> Result<(), Failure> {
        let Some(value) = value else { return Ok(()) };
        self.edit(file, key, "", |item| {
            item.is_none() && {
                *item = toml_edit::value(value);
                true
            }
        })
    }

    /// Each entry of the folder `from`. One that cannot be copied does not hold back the rest.
    pub fn copy_entries(&mut self, from: &Path, to: &str) {
        for entry in entries(from) {
            self.copy(&entry, &Path::new(to).join(entry.file_name().unwrap_or_default()));
        }
    }

    /// `to` is in Aye's folder. It appears whole or not at all.
    pub fn copy(&mut self, from: &Path, to: &Path) {
        let path = self.home.path().join(to);
        let add = || {
            let folder = path.parent().unwrap_or(&path);
            aye_sys::files::create_private_folder(folder)?;
            let staged = tempfile::tempdir_in(folder)?;
            copy_tree(from, &staged.path().join("new"), 0)
                .and_then(|()| fs::rename(staged.path().join("new"), &path))
        };
        let cannot = |error| Failure::new(format!("cannot copy {}: {error}", from.display()));
        if from.exists() {
            let copied = self
                .once(to.display().to_string(), path.symlink_metadata().is_ok(), || add().map_err(cannot));
            self.note(copied);
        }
    }

    pub fn note(&mut self, outcome: Result<(), Failure>) {
        self.status = outcome.map_or_else(|failure| failure.report(), |()| self.status);
    }
}

/// The entry itself may be a link, as into a folder of dotfiles. One inside it could lead anywhere.
fn copy_tree(from: &Path, to: &Path, depth: usize) -> std::io::Result<()> {
    match () {
        () if depth > MAX_DEPTH || depth > 0 && from.is_symlink() => {
            leave(&from.display().to_string(), "it is a link, or nested too deeply")
        }
        () if from.is_file() => drop(fs::copy(from, to)?),
        () if from.is_dir() => {
            fs::create_dir(to)?;
            for entry in fs::read_dir(from)? {
                let name = entry?.file_name();
                copy_tree(&from.join(&name), &to.join(&name), depth + 1)?;
            }
        }
        () => {}
    }
    Ok(())
}
