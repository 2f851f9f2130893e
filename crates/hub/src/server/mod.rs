//! The hub's port. `locks` stands before every route, but for signalling and the channel library.

mod api;
mod dashboards;
mod locks;
mod machines;
mod metrics;
mod rate;
mod rooms;
mod shares;
mod sign_in;
mod web;

use std::fs::File;
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::routing::{get, post};
use aye_channel::invite::Sighost;
use aye_store::Home;
use aye_sys::files;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use crate::address::Address;
use crate::bus::Bus;
use crate::hub::Hub;
use crate::machine::{Launches, Machine};
use crate::protocol::{MAX_REQUEST, Reply};
use crate::storage::{self, StorageError};
use crate::{host_name, json, tls};
use locks::Locks;
use rooms::Rooms;
pub use shares::Sharing;
pub use sign_in::check_password;

/// Those that have not become a WebSocket.
const MAX_CONNECTIONS: usize = 2048;
const PATIENCE: Duration = Duration::from_secs(20);

pub enum Tls {
    Off,
    Own,
    Files { certificate: PathBuf, key: PathBuf },
}

pub struct Options {
    pub socket: SocketAddr,
    pub tls: Tls,
    /// How others reach it, if that is not its own address.
    pub url: Option<Address>,
    pub has_web: bool,
    pub is_open: bool,
    pub password: Option<String>,
    pub nats: Option<String>,
    pub name: String,
    pub launches_for_itself: bool,
    pub launches_for_others: bool,
    /// It meets the guests of its shared links.
    pub sharing: Option<Sharing>,
    pub sighost: Option<Sighost>,
    /// Runs `ay`.
    pub program: Vec<PathBuf>,
    pub warn: fn(&str),
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("another hub runs with this folder as Aye's own")]
    Running,
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot use NATS: {0}")]
    Nats(async_nats::Error),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Where the hub of a home listens, or last did.
#[derive(Serialize, Deserialize)]
pub struct Place {
    version: u32,
    pub address: Address,
    pub port: u16,
    #[serde(default)]
    pub is_sharing: bool,
    /// The signalling host that it was given, which further shared links take too.
    pub sighost: Option<Sighost>,
}

impl Place {
    pub fn of(home: &Home) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(storage::folder(home).join("address.json")).ok()?).ok()
    }
}

pub fn is_running(home: &Home) -> bool {
    files::open_and_probe(&storage::folder(home).join("running")).is_ok_and(|(_, is_held)| is_held)
}

pub struct App {
    hub: Arc<Hub>,
    locks: Locks,
    sockets: metrics::Sockets,
}

pub struct Server {
    pub address: Address,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    rooms: Rooms,
    _running: Option<File>,
}

impl Server {
    pub async fn start(options: Options, home: &Home) -> Result<Self, StartError> {
        if is_running(home) {
            return Err(StartError::Running);
        }
        let folder = storage::folder(home);
        files::create_private_folder(&folder)?;
        let running = files::create_held(&folder.join("running"))?;
        let server = Self::signal_only(&options, home).await?;
        let address = &server.address;

        let (bus, outbox) = match &options.nats {
            Some(urls) => Bus::connect(urls)
                .await
                .map(|(bus, outbox)| (Some(bus), Some(outbox)))
                .map_err(StartError::Nats)?,
            None => (None, None),
        };
        let hub = Hub::start(home, bus, options.launches_for_itself, options.warn)?;
        if let Some((bus, outbox)) = hub.bus.as_ref().zip(outbox) {
            bus.join(&hub, outbox).await.map_err(StartError::Nats)?;
        }
        let launches = match (options.launches_for_others, options.launches_for_itself) {
            (true, _) => Launches::Always,
            (false, true) => Launches::From(hub.id.clone()),
            (false, false) => Launches::Never,
        };
        let machine = Machine::new(home.clone(), options.program.clone(), launches);
        machines::serve_own(&hub, machine, options.name.clone()).await;

        let locks = Locks::new(&options, address, &hub)?;
        let app = Arc::new(App { hub, locks, sockets: Default::default() });
        let locked = routes(app.clone());
        let is_sharing = options.sharing.is_some();
        if let Some(sharing) = options.sharing {
            tokio::spawn(shares::host_all(app, locked.clone(), sharing));
        }
        let place = Place {
            version: 1,
            address: address.clone(),
            port: server.listener.local_addr()?.port(),
            is_sharing,
            sighost: options.sighost,
        };
        aye_store::save_privately(&folder.join("address.json"), json(&place).as_bytes())?;
        Ok(Self { router: open_routes(&server.rooms).merge(locked), _running: Some(running), ..server })
    }

    /// Serves signalling, the browser's files and `/healthz`. It has no agents and no storage.
    pub async fn signal_only(options: &Options, home: &Home) -> Result<Self, StartError> {
        aye_sys::process::allow_many_files();
        let listener = TcpListener::bind(options.socket)
            .await
            .map_err(|error| StartError::Listen(options.socket, error))?;
        let socket = listener.local_addr()?;
        let host = host_for(socket.ip());
        let (tls, pin) = match &options.tls {
            Tls::Off => (None, None),
            Tls::Files { certificate, key } => (Some(tls::acceptor(certificate, key)?.0), None),
            Tls::Own => {
                let own = storage::folder(home).join("tls.pem");
                tls::make_own(&own, &host)?;
                tls::acceptor(&own, &own).map(|(acceptor, pin)| (Some(acceptor), Some(pin)))?
            }
        };
        let own = Address {
            is_secure: tls.is_some(),
            host,
            port: socket.port(),
            token: None,
            pin: None,
            is_private: false,
        };
        let mut address = options.url.clone().unwrap_or(own);
        address.pin = pin.filter(|_| address.is_secure);
        address.is_private = address.check_is_safe().is_err() || address.is_private;

        let rooms = Rooms::default();
        let router = open_routes(&rooms)
            .route("/healthz", get(async || Reply::ok(serde_json::json!({"ok": true}))))
            .fallback(get(web::page).layer(axum::middleware::map_response(locks::guarded)));
        Ok(Self { address, listener, tls, router, rooms, _running: None })
    }

    /// Until the process ends. All that it has not stored by then, its machines report again.
    pub async fn run(self) -> ! {
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        // Signalling needs no TLS, so an invite with a bare address works on any port.
        let plain = signal_route(&self.rooms);
        loop {
            let (Ok(permit), Ok((stream, peer))) =
                (room.clone().acquire_owned().await, self.listener.accept().await)
            else {
                // Most likely no descriptor is left.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let (router, plain, tls) = (self.router.clone(), plain.clone(), self.tls.clone());
            tokio::spawn(async move {
                let _ = stream.set_nodelay(true);
                match tls {
                    None => converse(stream, peer.ip(), router).await,
                    Some(_) if is_plain_http(&stream).await => converse(stream, peer.ip(), plain).await,
                    Some(tls) => {
                        if let Ok(Ok(stream)) = tokio::time::timeout(PATIENCE, tls.accept(stream)).await {
                            converse(stream, peer.ip(), router).await;
                        }
                    }
                }
                drop(permit);
            });
        }
    }
}

async fn is_plain_http(stream: &tokio::net::TcpStream) -> bool {
    let mut first = [0];
    tokio::time::timeout(PATIENCE, stream.peek(&mut first)).await.is_ok() && first == *b"G"
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: IpAddr,
    router: Router,
) {
    let routes = TowerToHyperService::new(router);
    let service = hyper::service::service_fn(|mut request: hyper::Request<_>| {
        request.extensions_mut().insert(peer);
        hyper::service::Service::call(&routes, request)
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(64 << 10);
    let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}

fn signal_route(rooms: &Rooms) -> Router {
    Router::new().route(aye_channel::signal::PATH, get(rooms::open)).with_state(rooms.clone())
}

fn open_routes(rooms: &Rooms) -> Router {
    let library = get(web::library).layer(axum::middleware::map_response(locks::guarded));
    signal_route(rooms).route("/w/{file}", library)
}

fn routes(app: Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get(metrics::health))
        .route("/metrics", get(metrics::prometheus))
        .route("/agent", get(machines::dial_in))
        .route("/dashboard", get(dashboards::open))
        .route("/api/openapi.json", get(web::openapi))
        .route("/api/login", get(sign_in::ways).post(sign_in::log_in))
        .route("/api/logout", post(sign_in::log_out))
        .route("/api/password", post(sign_in::set_password))
        .route("/api/events", get(api::events))
        .route("/api/agents", get(api::agents))
        .route("/api/agents/{agent}", get(api::agent))
        .route("/api/agents/{agent}/{verb}", get(api::agent_order).post(api::agent_order))
        .route("/api/machines", get(api::machines))
        .route("/api/machines/{machine}/{verb}", get(api::machine_order).post(api::machine_order))
        .fallback(web::file)
        .layer(DefaultBodyLimit::max(MAX_REQUEST))
        .layer(axum::middleware::from_fn_with_state(app.clone(), locks::admit))
        .with_state(app)
}

/// For a link to a hub that listens on `ip`.
fn host_for(ip: IpAddr) -> String {
    // Connecting a UDP socket sends nothing, and picks the address of the default route.
    let outward =
        || UdpSocket::bind("0.0.0.0:0").and_then(|it| it.connect("192.0.2.1:9").and(it.local_addr()));
    match if ip.is_unspecified() { outward().ok().map(|it| it.ip()) } else { Some(ip) } {
        Some(IpAddr::V4(ip)) => ip.to_string(),
        Some(IpAddr::V6(ip)) => format!("[{ip}]"),
        None => host_name(),
    }
}
