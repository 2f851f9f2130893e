//! Where channels and shared links meet their peers, and by which paths.

use aye_channel::invite::Sighost;
use aye_hub::address::is_loopback;
use aye_hub::server::{Place, Sharing};
use aye_store::{Home, Settings};

use crate::failure::Failure;
use crate::ui;

const DEFAULT_HUB: &str = "127.0.0.1:8787";
pub const HOW_TO_RUN_ONE: &str = "On a machine that others can reach, run `ay serve --signal-only --host`, and pass its address as --sighost.";

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Choice {
    /// The signalling host [default: the setting `sighost`, or this machine's hub]
    // Clap would repeat a wrong value, which may be a hub's link with a token.
    #[arg(long, value_name = "HOST")]
    pub sighost: Option<String>,
}

pub fn parse(text: &str) -> Result<Sighost, Failure> {
    text.parse().map_err(|why| Failure::usage(format!("that is no signalling host: {why}")))
}

impl Choice {
    pub fn resolve(&self, home: &Home) -> Result<Sighost, Failure> {
        match (self.sighost.clone().or(Settings::load(home)?.sighost), Place::of(home)) {
            (Some(given), _) => parse(&given),
            (None, Some(hub)) => Ok((&hub.address).into()),
            (None, None) => parse(DEFAULT_HUB),
        }
    }
}

/// `what` is the link that was printed.
pub fn mention_loopback(sighost: &Sighost, what: &str) {
    if is_loopback(&sighost.host) {
        ui::note(&format!("{what} points at loopback, so it works only on this machine"));
        ui::hint(HOW_TO_RUN_ONE);
    }
}

pub fn paths(home: &Home) -> Result<Sharing, Failure> {
    let settings = Settings::load(home)?;
    let servers = settings.ice_servers.iter().map(|text| text.parse()).collect::<Result<_, String>>();
    let servers =
        servers.map_err(|why| Failure::usage(format!("one of the `ice_servers` is wrong: {why}")))?;
    Ok(Sharing { is_direct: settings.direct, servers })
}
