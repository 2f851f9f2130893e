//! `ay serve`

mod service;
mod share;
mod tokens;

use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use aye_hub::address::{Address, is_loopback};
use aye_hub::server::{self, Server, StartError, Tls};
use aye_hub::storage::{Kind, Storage, StorageError};

use aye_store::Home;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use crate::failure::Failure;
use crate::{names, sighost, ui};

const SHARED: &str = "shared link";

/// Show and steer all agents in a browser
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    verb: Option<Verb>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Print a new sign-in link and its QR code
    Url,
    /// Print the link by which another machine joins
    Invite {
        /// What the hub calls that machine
        name: String,
    },
    /// Print another link to a hub that runs with --share, by default through the same --sighost
    Share {
        /// Whom it is for
        #[arg(default_value = SHARED)]
        name: String,
        #[command(flatten)]
        terms: share::Terms,
    },
    /// Make, list and revoke tokens
    Token(tokens::Args),
    /// Run the hub as a service of this user, with these options
    Install(Box<Options>),
    /// Stop and remove that service
    Uninstall,
    /// Say whether the hub runs, and where. Exits 1 if it does not
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print the end of the service's log
    Logs,
}

#[derive(clap::Args)]
#[group(skip)]
struct Options {
    /// 0 takes any free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Listen on this address, or with no value on all. Off loopback the hub uses TLS
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_value = "127.0.0.1", default_missing_value = "0.0.0.0", value_parser = ip)]
    host: IpAddr,
    /// Serve the API, but not the page
    #[arg(long)]
    no_web: bool,
    /// Open the page in a browser
    #[arg(long, conflicts_with = "no_web")]
    open: bool,
    /// Take this password for this run. Other users can see a flag, so prefer the variable
    #[arg(long, env = "AYE_PASSWORD", hide_env_values = true, value_parser = server::check_password)]
    password: Option<String>,
    /// Let in every program on this machine, its agents too
    #[arg(long, conflicts_with_all = ["url", "no_tls"])]
    no_auth: bool,
    /// Your certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy or a private network does the encrypting
    #[arg(long, conflicts_with = "tls_cert")]
    no_tls: bool,
    /// The address that people use, if a name or a proxy leads here
    #[arg(long)]
    url: Option<Address>,
    /// Share one fleet with the other hubs on this NATS server, which needs JetStream
    #[arg(long, value_name = "URL", env = "AYE_NATS", hide_env_values = true)]
    nats: Option<String>,
    /// What the hub calls this machine [default: its host name]
    #[arg(long)]
    name: Option<String>,
    /// Let the other hubs start agents on this machine too
    #[arg(long, requires = "nats")]
    allow_launch: bool,
    /// Start no agent on this machine
    #[arg(long, conflicts_with = "allow_launch")]
    no_launch: bool,
    /// Print a link that opens the page from anywhere, encrypted from end to end, with no open port here
    #[arg(long, visible_alias = "webrtc")]
    share: bool,
    #[command(flatten)]
    terms: share::Terms,
    /// Serve only signalling, the browser's files and /healthz, for channels and shared links. It shows no agent
    #[arg(long, conflicts_with_all = ["share", "no_web", "open", "no_auth", "allow_launch"])]
    signal_only: bool,
    /// It runs as a service, whose log must hold no sign-in link
    #[arg(long, hide = true)]
    service: bool,
}

fn ip(text: &str) -> Result<IpAddr, String> {
    let host = text.trim_matches(['[', ']']).to_lowercase();
    if is_loopback(&host) && host.parse::<IpAddr>().is_err() {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    let found = (host, 0).to_socket_addrs().ok().and_then(|mut all| all.next());
    found.map(|it| it.ip()).ok_or("give an address of this machine, such as 0.0.0.0".into())
}

impl Options {
    fn checked(&self, home: &Home) -> Result<server::Options, Failure> {
        match self.share {
            true => self.terms.check(home)?,
            false if self.terms.are_given() => {
                return Err(Failure::usage("--sighost, --read-only and --expires are for a shared link")
                    .with_hint("Add --share."));
            }
            false => {}
        }
        if self.no_auth && !self.host.is_loopback() {
            return Err(Failure::usage("--no-auth is only for loopback")
                .with_hint("Leave out --host, or use a password."));
        }
        let tls = match self.tls_cert.clone().zip(self.tls_key.clone()) {
            Some((certificate, key)) => Tls::Files { certificate, key },
            None if self.no_tls || self.host.is_loopback() => Tls::Off,
            None => Tls::Own,
        };
        if self.url.as_ref().is_some_and(|url| url.check_is_safe().is_err()) && !self.no_tls {
            return Err(Failure::usage("--url is not https")
                .with_hint("Add --no-tls if a private network encrypts it."));
        }
        Ok(server::Options {
            socket: SocketAddr::new(self.host, self.port),
            tls,
            url: self.url.clone().map(|url| Address { token: None, ..url }),
            has_web: !self.no_web,
            is_open: self.no_auth,
            password: self.password.clone(),
            nats: self.nats.clone(),
            name: self.name.clone().unwrap_or_else(aye_hub::host_name),
            launches_for_itself: !self.no_launch,
            launches_for_others: self.allow_launch,
            sharing: self.share.then(|| sighost::paths(home)).transpose()?,
            sighost: self.terms.sighost.sighost.as_deref().map(sighost::parse).transpose()?,
            program: names::own_program()?,
            warn: ui::note,
        })
    }
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    if !matches!(args.verb, Some(Verb::Status { .. })) {
        crate::spawning::only_a_person("run or open the hub", home)?;
    }
    let address = || {
        let none =
            || Failure::new("the hub has no address yet").with_hint("Start it first, with `ay serve`.");
        server::Place::of(home).map(|place| place.address).ok_or_else(none)
    };
    match &args.verb {
        None => return serve(&args.options, home),
        Some(Verb::Url) => drop(print_sign_in(&address()?, home)?),
        Some(Verb::Invite { name }) => tokens::invite(name, &address()?, home)?,
        Some(Verb::Share { name, terms }) => {
            terms.check(home)?;
            let Some(place) = server::Place::of(home).filter(|place| place.is_sharing) else {
                return Err(Failure::new("the hub does not share its page")
                    .with_hint("Start it with `ay serve --share`."));
            };
            let mut terms = terms.clone();
            terms.sighost.sighost = terms.sighost.sighost.or(place.sighost.map(|it| it.link()));
            share::print_link(&tokens::checked_name(name)?, &terms, home)?;
        }
        Some(Verb::Token(args)) => tokens::run(args, home)?,
        Some(Verb::Install(options)) => service::install(options, home)?,
        Some(Verb::Uninstall) => service::uninstall()?,
        Some(Verb::Status { json }) => return service::status(*json, home),
        Some(Verb::Logs) => service::logs(home)?,
    }
    Ok(0)
}

fn serve(options: &Options, home: &Home) -> Result<i32, Failure> {
    let checked = options.checked(home)?;
    aye_hub::block_on(async {
        if options.signal_only {
            let server = Server::signal_only(&checked, home).await?;
            let host = aye_channel::invite::Sighost::from(&server.address);
            ui::note("this serves signalling until the command ends; pass the next line as --sighost");
            if host.pin.is_some() {
                ui::hint("Its certificate is its own, so browsers warn of it. --tls-cert takes a real one.");
            }
            ui::out(&host.link());
            server.run().await
        }
        let server = Server::start(checked, home).await?;
        let address = &server.address;
        ui::note(&format!("the hub listens at {}, until this command ends", address.origin()));
        if let Some(pin) = &address.pin {
            ui::hint(&format!("Its certificate is its own, so a browser warns once. Its SHA-256 is {pin}."));
        }
        let link = match options {
            Options { service: true, .. } => None,
            Options { share: true, terms, .. } => Some(share::print_link(SHARED, terms, home)?),
            Options { no_auth: true, .. } => Some(address.to_string()).inspect(|link| ui::out(link)),
            _ => Some(print_sign_in(address, home)?),
        };
        if let Some(link) = link.filter(|_| options.open) {
            open_browser(&link, home)
                .unwrap_or_else(|error| ui::note(&format!("cannot open a browser: {error}")));
        }
        server.run().await
    })?
}

fn print_code(link: &str) {
    if let Ok(code) = QrCode::with_error_correction_level(link, EcLevel::L) {
        // A scanner wants dark on light, whatever the terminal's own colours are.
        let style = anstyle::Ansi256Color(231).on(anstyle::Ansi256Color(16));
        let drawn = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
        let style = if std::io::stderr().is_terminal() { style } else { anstyle::Style::new() };
        drawn.lines().for_each(|line| ui::aside(&format!("{style}{line}{style:#}")));
    }
}

fn print_sign_in(address: &Address, home: &Home) -> Result<String, Failure> {
    let link = address.with_token(&Storage::open(home)?.issue(Kind::SignIn, "printed link")?).to_string();
    print_code(&link);
    ui::note("this link signs you in for the next 24 hours, so keep it to yourself");
    if is_loopback(&address.host) {
        ui::hint("For a phone or another machine, start the hub with --host or --share.");
    }
    ui::out(&link);
    Ok(link)
}

/// Every user can read a browser's arguments, so it gets a private page that leads to the link.
fn open_browser(link: &str, home: &Home) -> std::io::Result<()> {
    let page = aye_hub::storage::folder(home).join("open.html");
    aye_store::save_privately(
        &page,
        format!("<meta http-equiv=refresh content=\"0;url={}\">", link.replace('&', "&amp;")).as_bytes(),
    )?;
    let opened = open::that_detached(&page);
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_secs(30));
        std::fs::remove_file(page)
    });
    opened
}

impl From<StorageError> for Failure {
    fn from(error: StorageError) -> Self {
        Self::new(error).with_hint("If the file is damaged, move it away. The hub then starts with no tokens, and each other machine needs a new `ay serve invite`.")
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Storage(error) => error.into(),
            StartError::Running => Self::new(error)
                .with_hint("`ay serve url` signs you in to it. A second hub needs its own AYE_HOME."),
            StartError::Listen(..) => Self::new(error).with_hint("Choose another --port or --host."),
            StartError::Nats(_) => Self::new(error)
                .with_hint("Check the address, and start the server with JetStream: nats-server -js"),
            StartError::Io(_) => Self::new(error),
        }
    }
}
