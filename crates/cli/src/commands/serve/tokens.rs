//! `ay serve token` and `ay serve invite`. They work on the hub's file, whether or not it runs.

use aye_hub::address::{Address, is_loopback};
use aye_hub::storage::{Credential, Kind, Storage};
use aye_proto::text::{one_line, printable};
use aye_store::Home;
use serde_json::json;

use crate::failure::Failure;
use crate::{table, ui};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Print the list as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Make a token, and print just that
    New {
        /// What it is for
        #[arg(default_value = "token")]
        name: String,
        /// It can watch, and change nothing
        #[arg(long)]
        read_only: bool,
    },
    /// List the tokens, shared links, machines and signed-in browsers
    #[command(alias = "list")]
    Ls,
    /// End a token, and every connection that uses it
    #[command(alias = "rm")]
    Revoke {
        /// Its id, its name or the token itself
        token: String,
    },
}

pub fn checked_name(name: &str) -> Result<String, Failure> {
    let name = one_line(&printable(name));
    if !(1..=64).contains(&name.chars().count()) || name.contains(':') {
        return Err(
            Failure::usage("a name has 1 to 64 characters, and no colon").with_hint("Choose another.")
        );
    }
    Ok(name)
}

fn issue(kind: Kind, name: &str, home: &Home) -> Result<String, Failure> {
    Ok(Storage::open(home)?.issue(kind, &checked_name(name)?)?)
}

pub fn invite(name: &str, address: &Address, home: &Home) -> Result<(), Failure> {
    ui::out(&address.with_token(&issue(Kind::Machine, name, home)?).to_string());
    ui::note("on that machine, run: ay link --detach 'THE LINK'");
    if is_loopback(&address.host) {
        ui::hint("It points at loopback. For another machine, start the hub with --host, or use a tunnel.");
    }
    Ok(())
}

pub fn run(args: &Args, home: &Home) -> Result<(), Failure> {
    let storage = Storage::open(home)?;
    let valid: Vec<Credential> = storage.credentials()?.into_iter().filter(Credential::is_valid).collect();
    match &args.verb {
        Some(Verb::New { name, read_only }) => {
            ui::out(&issue(if *read_only { Kind::ReadOnly } else { Kind::Full }, name, home)?)
        }
        None | Some(Verb::Ls) => list(&valid, args.json),
        Some(Verb::Revoke { token }) => {
            let is_meant = |it: &&Credential| {
                it.id == *token || it.name == *token || it.hash == aye_proto::digest(token)
            };
            let meant: Vec<&Credential> = valid.iter().filter(is_meant).collect();
            if meant.is_empty() {
                return Err(
                    Failure::usage("there is no such token").with_hint("`ay serve token ls` lists them.")
                );
            }
            for credential in meant {
                storage.revoke(credential)?;
                ui::out(&printable(&format!("{} revoked: {}", credential.id, credential.name)));
            }
        }
    }
    Ok(())
}

fn list(valid: &[Credential], as_json: bool) {
    if as_json {
        let shown = |it: &Credential| json!({"id": it.id, "kind": it.kind, "name": it.name, "created_at": it.created_at, "expires_at": it.expires_at});
        return ui::json(&valid.iter().map(shown).collect::<Vec<_>>());
    }
    ui::out(&format!("{}{:12}  {:9}  {:4}  NAME{0:#}", ui::BOLD, "ID", "KIND", "AGE"));
    for it in valid {
        let kind = json!(it.kind);
        ui::out(&printable(&format!(
            "{:12}  {:9}  {:4}  {}",
            it.id,
            kind.as_str().unwrap_or_default(),
            table::age(it.created_at),
            it.name
        )));
    }
}
