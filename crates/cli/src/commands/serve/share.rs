//! Makes a link that opens the dashboard from anywhere.

use std::time::Duration;

use aye_channel::invite::Invite;
use aye_channel::keys::Secret;
use aye_hub::address::is_loopback;
use aye_hub::storage::{Kind, Storage};
use aye_proto::duration;
use aye_store::{Home, Settings};
use jiff::Timestamp;

use crate::failure::Failure;
use crate::{sighost, ui};

const MAX_LINKS: usize = 64;
const LIFETIME: Duration = Duration::from_hours(24);

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Terms {
    #[command(flatten)]
    pub sighost: sighost::Choice,
    /// The shared link can watch, and change nothing
    #[arg(long)]
    read_only: bool,
    /// The shared link ends after this long, up to a year [default: 24h]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse)]
    expires: Option<Duration>,
}

impl Terms {
    pub fn are_given(&self) -> bool {
        self.sighost.sighost.is_some() || self.are_of_one_link()
    }

    pub fn are_of_one_link(&self) -> bool {
        self.read_only || self.expires.is_some()
    }

    pub fn check(&self, home: &Home) -> Result<(), Failure> {
        if self.expires == Some(Duration::ZERO) {
            return Err(
                Failure::usage("a link that expires at once is of no use").with_hint("Try --expires 7d.")
            );
        }
        let is_chosen = self.sighost.sighost.is_some() || Settings::load(home)?.sighost.is_some();
        match self.sighost.resolve(home)? {
            host if is_chosen && !host.is_secure && !is_loopback(&host.host) => Err(Failure::usage(format!(
                "{} is not https, and a browser encrypts only on a secure page",
                host.origin()
            ))
            .with_hint("Give --sighost as https://HOST:PORT, the way its server prints it.")),
            _ => Ok(()),
        }
    }
}

pub fn print_link(name: &str, terms: &Terms, home: &Home) -> Result<String, Failure> {
    let storage = Storage::open(home)?;
    if storage.shares()?.len() >= MAX_LINKS {
        return Err(Failure::new(format!("the hub has its {MAX_LINKS} shared links"))
            .with_hint("`ay serve token revoke` ends those that you no longer need."));
    }
    let invite = Invite { sighost: terms.sighost.resolve(home)?, secret: Secret::random()? };
    let (kind, rights) =
        if terms.read_only { (Kind::ReadOnly, "watch") } else { (Kind::Full, "watch and steer") };
    let lifetime = terms.expires.unwrap_or(LIFETIME);
    let id = storage.share(kind, name, Some(Timestamp::now() + lifetime), &invite)?;
    let link = format!("{}/#share=e1.{}", invite.sighost.origin(), hex::encode(invite.secret.0));
    super::print_code(&link);
    ui::note(&format!("whoever has this link can {rights} your agents for {}", duration::show(lifetime)));
    ui::hint(&format!("`ay serve token revoke {id}` ends it sooner."));
    sighost::mention_loopback(&invite.sighost, "it");
    ui::out(&link);
    Ok(link)
}
