//! `ay link`, and the link that `--server` starts.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use aye_hub::address::{Address, is_loopback};
use aye_hub::machine::link::{self, News};
use aye_hub::machine::{Launches, Machine};
use aye_hub::server::{self, Place};
use aye_hub::storage::{Kind, Storage};
use aye_proto::status;
use aye_proto::text::printable;
use aye_session::environment;
use aye_session::identity::Caller;
use aye_store::{Home, save_json};
use aye_sys::{files, process, tree};
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::names::{self, AS_AY};
use crate::spawning::only_a_person;
use crate::{hubs, ui};

const VERSION: u32 = 1;

/// Join this machine to a hub, or list its links
#[derive(clap::Args)]
pub struct Args {
    /// The link that `ay serve invite` prints, or a hub's address with a token in AYE_TOKEN. Commas part hubs that share a fleet
    url: Option<String>,
    /// Let the hub start agents and loops here, in any folder
    #[arg(long, requires = "url")]
    allow_launch: bool,
    /// What the hub calls this machine, unless the invitation says [default: its host name]
    #[arg(long, requires = "url")]
    name: Option<String>,
    /// Keep the link in the background
    #[arg(short, long, requires = "url")]
    detach: bool,
    /// End the link to that hub, or all links
    #[arg(long, conflicts_with_all = ["allow_launch", "name", "detach"])]
    stop: bool,
    /// Print the list as JSON
    #[arg(long, conflicts_with = "url")]
    json: bool,
    /// It was detached, and reads its link from stdin
    #[arg(long, hide = true)]
    behind: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Link {
    version: u32,
    hubs: Vec<Address>,
    name: String,
    allows_launches: bool,
    pid: u32,
    state: String,
}

fn folder(home: &Home) -> PathBuf {
    home.path().join("links")
}

fn file_of(hubs: &[Address], home: &Home) -> PathBuf {
    let first = hubs.iter().map(Address::authority).min().unwrap_or_default();
    folder(home).join(first.replace(|c: char| !c.is_ascii_alphanumeric(), "-") + ".json")
}

fn load(file: &Path) -> Option<Link> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok().filter(|link: &Link| link.version == VERSION)
}

fn is_running(file: &Path) -> bool {
    files::open_and_probe(&file.with_extension("lock")).is_ok_and(|(_, is_held)| is_held)
}

fn kept_token(file: &Path) -> Option<String> {
    load(file)?.hubs.into_iter().find_map(|hub| hub.token)
}

/// It shows this machine's agents by itself.
fn is_own(hubs: &[Address], home: &Home) -> bool {
    let has_its_address = Place::of(home).is_some_and(|own| {
        hubs.iter()
            .any(|hub| hub.origin() == own.address.origin() || is_loopback(&hub.host) && hub.port == own.port)
    });
    // While it is down, a tunnel to another hub may have its port.
    let is_foreign = |token: String| {
        let known = Storage::open(home).and_then(|it| it.credentials()).unwrap_or_default();
        known.iter().all(|it| it.hash != aye_proto::digest(&token))
    };
    let token = || hubs[0].token.clone().or_else(|| kept_token(&file_of(hubs, home)));
    has_its_address && (server::is_running(home) || !token().is_some_and(is_foreign))
}

impl Link {
    /// With what an earlier link to the same hubs has kept.
    fn to(mut hubs: Vec<Address>, file: &Path) -> Self {
        let earlier = load(file);
        for hub in &mut hubs {
            let known = earlier.iter().flat_map(|it| &it.hubs).find(|it| it.origin() == hub.origin());
            hub.pin = hub.pin.take().or(known.and_then(|it| it.pin.clone()));
        }
        let (name, allows_launches) =
            earlier.map_or((aye_hub::host_name(), false), |it| (it.name, it.allows_launches));
        Self { version: VERSION, hubs, name, allows_launches, pid: 0, state: "starting".into() }
    }

    fn has_joined(&self) -> bool {
        self.state.starts_with("joined")
    }

    /// Only a machine's own token is kept, since agents can read the file.
    fn save(&self, file: &Path) -> io::Result<()> {
        let (mut kept, earlier) = (self.clone(), kept_token(file));
        // A mistyped invitation must not replace a token that works.
        let may_replace = earlier.is_none() || self.has_joined();
        for hub in &mut kept.hubs {
            hub.token = hub
                .token
                .take()
                .filter(|it| may_replace && it.starts_with(Kind::MACHINE_PREFIX))
                .or(earlier.clone());
        }
        save_json(file, &kept)
    }
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    if args.behind || args.stop || args.url.is_some() {
        only_a_person("start or end a link", home)?;
    }
    if args.behind {
        process::leave_terminal()?;
        let link: Link = serde_json::from_reader(io::stdin()).map_err(Failure::new)?;
        return keep(link, home, ui::out)
            .inspect_err(|failure| ui::out(&format!("refused: {}", failure.in_one_line())));
    }
    let hubs = args.url.as_deref().map(hubs::addresses).transpose()?;
    let all = || {
        std::fs::read_dir(folder(home))
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
            .filter(|it| load(it).is_some())
    };
    let files: Vec<PathBuf> = hubs.as_ref().map_or_else(|| all().collect(), |hubs| vec![file_of(hubs, home)]);
    if args.stop {
        let count = files.iter().map(|file| stop(file).map(usize::from)).sum::<io::Result<usize>>()?;
        ui::note(&format!("links ended: {count}"));
        return Ok(status::DONE);
    }
    let Some(hubs) = hubs else { return Ok(list(&files, args.json)) };
    if is_own(&hubs, home) {
        ui::note("that is this machine's own hub, which shows its agents with no link while `ay serve` runs");
        return Ok(status::DONE);
    }
    let mut link = Link::to(hubs, &files[0]);
    (link.allows_launches, link.name) = (args.allow_launch, args.name.clone().unwrap_or(link.name));
    stop(&files[0])?;
    if !args.detach {
        return keep(link, home, ui::note);
    }
    let said = start(&link, home, Duration::from_secs(15))?;
    if said.starts_with("refused") {
        return Err(Failure::new(said));
    }
    ui::note(&format!("{said}; `ay link --stop` ends the link"));
    Ok(status::DONE)
}

/// For `--server`. An agent runs whether or not its hub can be reached.
pub fn ensure(links: Option<&str>, home: &Home) -> Result<(), Failure> {
    let Some(links) = links.filter(|it| !["", "none"].contains(it)) else { return Ok(()) };
    let hubs = hubs::addresses(links)?;
    let file = file_of(&hubs, home);
    // A link that an agent started would act as that agent, and end with it.
    if !is_running(&file) && !is_own(&hubs, home) && Caller::of_this_process(home) == Caller::Person {
        ui::note(&format!("hub: {}", start(&Link::to(hubs, &file), home, Duration::from_secs(1))?));
    }
    Ok(())
}

/// Gives the link's first word on how it fares.
fn start(link: &Link, home: &Home, patience: Duration) -> Result<String, Failure> {
    let mut command = Command::new(aye_sys::own_program()?);
    command
        .args([AS_AY, "link", "--behind"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    environment::hand_down(&mut command, home);
    process::withhold_descriptors(|_| false);
    let mut child = process::spawn_holder(&mut command)?;
    child.stdin.take().map(|mut stdin| stdin.write_all(&serde_json::to_vec(link)?)).transpose()?;
    let (said, hear) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let _ = said.send(child.stdout.take().and_then(|out| BufReader::new(out).lines().next()?.ok()));
        child.wait()
    });
    Ok(hear.recv_timeout(patience).ok().flatten().unwrap_or("dialling in the background".into()))
}

/// While it is held, the process id in the file of a running link is that link's.
fn lock_the_ids(file: &Path) -> io::Result<File> {
    files::create_private_folder(file.parent().unwrap_or(file))?;
    files::create_held(&file.with_file_name("lock"))
}

fn stop(file: &Path) -> io::Result<bool> {
    let _ids = lock_the_ids(file)?;
    let Some(link) = load(file).filter(|_| is_running(file)) else { return Ok(false) };
    tree::end(&[link.pid], true);
    File::open(file.with_extension("lock"))?.lock_shared().map(|()| true)
}

fn keep(mut link: Link, home: &Home, say: fn(&str)) -> Result<i32, Failure> {
    let file = &file_of(&link.hubs, home);
    let mut ids = Some(lock_the_ids(file)?);
    let running =
        files::private().write(true).create(true).truncate(false).open(file.with_extension("lock"))?;
    // A look at the lock holds it for a moment. To wait for it could be to wait behind another link, and to take
    // over when that is stopped.
    while let Err(error) = running.try_lock() {
        if let TryLockError::Error(error) = error {
            return Err(error.into());
        }
        if is_running(file) {
            say("another link to that hub is running");
            return Ok(status::DONE);
        }
        std::thread::yield_now();
    }
    // The machine stays the same machine for as long as its own token works.
    let own = kept_token(file);
    let given = link.hubs[0].token.clone();
    let is_an_invitation = given.as_ref().is_some_and(|it| it.starts_with(Kind::MACHINE_PREFIX));
    let first = own.filter(|_| !is_an_invitation).map(Some);
    let launches = if link.allows_launches { Launches::Always } else { Launches::Never };
    let (machine, mut refusal) = (Machine::new(home.clone(), names::own_program()?, launches), None);
    link.pid = std::process::id();
    for token in first.into_iter().chain([given]) {
        link.hubs.iter_mut().for_each(|hub| hub.token.clone_from(&token));
        link.save(file)?;
        ids.take();
        let (hubs, name, mut has_joined) = (link.hubs.clone(), link.name.clone(), false);
        let tell = |news: News| {
            let state = match news {
                News::Joined { hub, name, token } => {
                    has_joined = true;
                    link.hubs
                        .iter_mut()
                        .for_each(|hub| hub.token = token.map(String::from).or(hub.token.take()));
                    format!("joined {} as {name}", hub.origin())
                }
                News::Lost(error) => format!("{error}; it keeps dialling"),
            };
            if std::mem::replace(&mut link.state, printable(&state)) != link.state {
                link.save(file)
                    .unwrap_or_else(|error| say(&format!("cannot save {}: {error}", file.display())));
                say(&link.state);
            }
        };
        refusal = Some(aye_hub::block_on(link::run(machine.clone(), hubs, &name, tell))?);
        // A machine that is revoked while it is joined must not let itself in again.
        if has_joined {
            break;
        }
    }
    link.state = format!("refused: {}", refusal.map(|it| it.to_string()).unwrap_or_default());
    link.save(file)?;
    Err(Failure::new(link.state.trim_start_matches("refused: "))
        .with_hint("`ay serve invite NAME` on the hub prints a link that joins."))
}

fn list(files: &[PathBuf], as_json: bool) -> i32 {
    let links =
        files.iter().filter_map(|file| Some((load(file)?, is_running(file)))).map(|(link, is_running)| {
            let state =
                if is_running || link.state.starts_with("refused") { link.state } else { "stopped".into() };
            (
                link.hubs.iter().map(Address::origin).collect::<Vec<_>>(),
                state,
                link.allows_launches,
                is_running.then_some(link.pid),
            )
        });
    match as_json {
        true => ui::json(&links
            .map(|(hubs, state, allows, pid)| serde_json::json!({"hubs": hubs, "state": state, "allows_launches": allows, "pid": pid}))
            .collect::<Vec<_>>()),
        false if files.is_empty() => ui::note("this machine has no link; `ay serve invite NAME` on a hub prints one"),
        false => links.for_each(|(hubs, state, allows, _)| {
            ui::out(&printable(&format!("{}  {state}{}", hubs.join(","), if allows { ", and takes launches" } else { "" })));
        }),
    }
    status::DONE
}
