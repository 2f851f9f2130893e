//! The direct path of a link: one WebRTC data channel. Its offer and answer travel inside the link, sealed.

use std::future::pending;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rtc::ice::mdns::MulticastDnsMode;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};
use webrtc::data_channel::{DataChannel, DataChannelEvent, RTCDataChannelInit};
use webrtc::error::Error;
use webrtc::peer_connection::{
    PeerConnection, PeerConnectionBuilder, PeerConnectionEventHandler, RTCConfigurationBuilder,
    RTCIceCandidateInit, RTCIceServer, RTCPeerConnectionIceEvent, RTCSessionDescription,
    SettingEngineBuilder,
};

const MAX_UNSENT: usize = 1 << 20;
const MAX_CANDIDATES: usize = 64;
/// Five seconds of them, since the peer's candidates may wait behind a catch-up on the relay.
const MAX_CHECKS: u16 = 25;

/// In the shape that a browser takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IceServer {
    pub urls: String,
    pub username: String,
    pub credential: String,
}

impl FromStr for IceServer {
    type Err = String;

    /// An error never repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once(':').unwrap_or_default();
        let (user, host) =
            rest.trim_start_matches("//").rsplit_once('@').unwrap_or(("", rest.trim_start_matches("//")));
        let (username, credential) = user.rsplit_once(':').unwrap_or((user, ""));
        let scheme = scheme.to_lowercase();
        let server = Self {
            urls: format!("{scheme}:{host}"),
            username: username.into(),
            credential: credential.into(),
        };
        match ["stun", "turn"].contains(&scheme.as_str()) && server.for_webrtc().urls().is_ok() {
            true => Ok(server),
            false => Err("write one like stun:host:3478 or turn:user:password@host:3478".into()),
        }
    }
}

impl IceServer {
    fn for_webrtc(&self) -> RTCIceServer {
        let Self { urls, username, credential } = self.clone();
        RTCIceServer { urls: vec![urls], username, credential }
    }
}

/// What the two ends of a link say about the link itself.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "t", rename_all = "lowercase")]
pub(crate) enum Control {
    Ping,
    Pong,
    /// Only the guest of a shared console gets the offerer's `servers`.
    Offer {
        sdp: String,
        #[serde(default)]
        servers: Vec<IceServer>,
    },
    Answer {
        sdp: String,
    },
    Candidate {
        candidate: String,
    },
}

pub(crate) struct Direct {
    pub servers: Vec<IceServer>,
    pub offers: bool,
    pub lends_servers: bool,
    pub heard: mpsc::Receiver<Control>,
    pub say: mpsc::Sender<Control>,
    pub frames: mpsc::Sender<Vec<u8>>,
    pub opened: watch::Sender<Option<Arc<dyn DataChannel>>>,
}

struct Candidates(mpsc::Sender<String>);

#[async_trait::async_trait]
impl PeerConnectionEventHandler for Candidates {
    async fn on_ice_candidate(&self, event: RTCPeerConnectionIceEvent) {
        if let Some(found) = event.candidate.to_json().ok().filter(|_| !event.candidate.address.is_empty()) {
            let _ = self.0.try_send(found.candidate);
        }
    }
}

/// A connection that is only dropped keeps its sockets.
struct Closing(Arc<dyn PeerConnection>);

impl Drop for Closing {
    fn drop(&mut self) {
        let connection = self.0.clone();
        tokio::spawn(async move { connection.close().await });
    }
}

impl Direct {
    /// Returns when a path that was open has closed. With no path at all, the relay serves.
    pub async fn run(mut self) {
        let _ = self.hold().await;
        self.heard.close();
        if self.opened.borrow().is_none() {
            pending().await
        }
    }

    async fn connection(&self, found: mpsc::Sender<String>) -> Result<Closing, Error> {
        let servers = self.servers.iter().map(IceServer::for_webrtc).collect();
        // A browser hides its address behind a multicast name, but shows it with its first check. By default
        // such an address would wait a second for a better one.
        let settings = SettingEngineBuilder::new()
            .with_multicast_dns_mode(MulticastDnsMode::Disabled)
            .with_prflx_acceptance_min_wait(Some(Duration::ZERO))
            .with_ice_connection_attempts(None, Some(MAX_CHECKS))
            .with_include_loopback_candidate(true);
        let built = PeerConnectionBuilder::new()
            .with_configuration(RTCConfigurationBuilder::new().with_ice_servers(servers).build())
            .with_setting_engine(settings.build())
            .with_handler(Arc::new(Candidates(found)))
            .with_udp_addrs(vec!["0.0.0.0:0", "[::]:0", "127.0.0.1:0"])
            .with_data_channel_send_buffer_limit(MAX_UNSENT);
        Ok(Closing(Arc::new(built.build().await?)))
    }

    async fn hold(&mut self) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let offer = match self.offers {
            true => None,
            false => match self.heard.recv().await {
                Some(Control::Offer { sdp, .. }) => Some(RTCSessionDescription::offer(sdp)?),
                _ => return Ok(()),
            },
        };
        let (found, mut candidates) = mpsc::channel(MAX_CANDIDATES);
        let closing = self.connection(found).await?;
        let connection = &closing.0;
        let agreed = RTCDataChannelInit { negotiated: Some(0), ..Default::default() };
        let channel = connection.create_data_channel("aye", Some(agreed)).await?;
        let own = match offer {
            None => connection.create_offer(None).await?,
            Some(offer) => {
                connection.set_remote_description(offer).await?;
                connection.create_answer(None).await?
            }
        };
        let (sdp, servers) =
            (own.sdp.clone(), if self.lends_servers { self.servers.clone() } else { Vec::new() });
        connection.set_local_description(own).await?;
        self.say
            .send(if self.offers { Control::Offer { sdp, servers } } else { Control::Answer { sdp } })
            .await?;
        let mut taken = 0;
        loop {
            tokio::select! {
                Some(candidate) = candidates.recv() => self.say.send(Control::Candidate { candidate }).await?,
                Some(control) = self.heard.recv() => match control {
                    Control::Answer { sdp } => connection.set_remote_description(RTCSessionDescription::answer(sdp)?).await?,
                    Control::Candidate { candidate } if taken < MAX_CANDIDATES => {
                        taken += 1;
                        let candidate = RTCIceCandidateInit { candidate, sdp_mline_index: Some(0), ..Default::default() };
                        // One that cannot be used leaves the others.
                        let _ = connection.add_ice_candidate(candidate).await;
                    }
                    _ => {}
                },
                event = channel.poll() => match event {
                    Some(DataChannelEvent::OnOpen) => drop(self.opened.send_replace(Some(channel.clone()))),
                    Some(DataChannelEvent::OnMessage(message)) => self.frames.send(message.data.into()).await?,
                    Some(DataChannelEvent::OnClose) | None => return Ok(()),
                    Some(_) => {}
                },
            }
        }
    }
}
