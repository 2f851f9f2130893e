//! What the person has said yes to for good. It is outside the folder that a sandboxed agent can write in.

use std::collections::BTreeMap;

use aye_sys::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Fault;
use crate::config::Shipped;
use crate::places::{Places, read_text};

const VERSION: u32 = 1;
const FILE: &str = "consents.json";

pub const DARIO_WARNING: &str = "\
dario is an unofficial proxy that reads your Claude Code login and sends requests on your Claude plan. \
That is against Anthropic's published rules. It may cost you the account, or be billed as extra usage. \
The supported way to use a plan is `ay claude`. Aye does not install or start dario, and never reads that login. \
Run the proxy with --preserve-tools.";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Project {
    /// The digest of the hooks and servers that were trusted.
    pub trusted: Option<String>,
    /// Rules for what NORMAL no longer asks about. They never free what the guard holds.
    pub always: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Consents {
    version: u32,
    pub dario: Option<Timestamp>,
    projects: BTreeMap<String, Project>,
}

impl Consents {
    pub fn load(places: &Places) -> Result<Self, Fault> {
        let path = places.home.join(FILE);
        let Some(text) = read_text(&path).map_err(Fault::new)? else { return Ok(Self::default()) };
        let read = serde_json::from_str(&text).ok().filter(|it: &Self| it.version == VERSION);
        read.ok_or_else(|| {
            Fault::usage(format!(
                "{} is damaged or from a newer Aye; remove it to be asked anew",
                path.display()
            ))
        })
    }

    pub fn change(places: &Places, change: impl FnOnce(&mut Self)) -> Result<(), Fault> {
        files::create_private_folder(&places.home)?;
        let _alone = files::create_held(&places.home.join("consents.lock"))?;
        let mut consents = Self { version: VERSION, ..Self::load(places)? };
        change(&mut consents);
        Ok(aye_store::save_json(&places.home.join(FILE), &consents)?)
    }

    pub fn project(&mut self, places: &Places) -> &mut Project {
        self.projects.entry(places.root.display().to_string()).or_default()
    }

    pub fn trusts(&mut self, places: &Places, shipped: &Shipped) -> bool {
        shipped.commands().is_empty() || self.project(places).trusted.as_ref() == Some(&shipped.digest)
    }
}
