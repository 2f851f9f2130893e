//! Reaches a hub, by a request or a WebSocket.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::{Request, header};
use futures_util::{SinkExt, StreamExt};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::client::ClientRequestBuilder;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};

use crate::address::{Address, is_loopback};
use crate::protocol::{MAX_REPORT, SILENCE};
use crate::tls;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_RESPONSE: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0} is not encrypted, and is on another machine")]
    Plain(String),
    #[error("cannot reach the hub: {0}")]
    Unreachable(String),
    #[error("the connection to the hub broke: {0}")]
    Broken(String),
    #[error("{why}")]
    Refused { status: u16, why: String },
}

fn broken(error: impl ToString) -> ClientError {
    ClientError::Broken(error.to_string())
}

fn refusal(status: u16, body: &[u8]) -> ClientError {
    let said =
        serde_json::from_slice::<Value>(body).ok().and_then(|it| Some(it["error"].as_str()?.to_owned()));
    ClientError::Refused { status, why: said.unwrap_or_else(|| format!("it answers with status {status}")) }
}

pub(crate) trait Transport: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Transport for T {}

impl Address {
    pub fn check_is_safe(&self) -> Result<(), ClientError> {
        let is_safe = self.is_secure || self.is_private || is_loopback(&self.host);
        if is_safe { Ok(()) } else { Err(ClientError::Plain(self.origin())) }
    }

    async fn connect(&self) -> Result<Box<dyn Transport>, ClientError> {
        self.check_is_safe()?;
        let host = self.host.trim_matches(['[', ']']);
        let connect = async {
            // Only browsers are sure to know this name.
            let stream = TcpStream::connect((
                host.strip_prefix("aye.").filter(|it| *it == "localhost").unwrap_or(host),
                self.port,
            ))
            .await?;
            stream.set_nodelay(true)?;
            if !self.is_secure {
                return Ok::<Box<dyn Transport>, _>(Box::new(stream));
            }
            let name = host.to_owned().try_into().map_err(std::io::Error::other)?;
            std::io::Result::Ok(Box::new(tls::connector(self.pin.as_deref()).connect(name, stream).await?))
        };
        let connected = timeout(PATIENCE, connect).await.unwrap_or_else(|late| Err(late.into()));
        connected.map_err(|error| ClientError::Unreachable(format!("{}: {error}", self.origin())))
    }

    /// With a `body` and its key it is a POST.
    pub async fn request(&self, path: &str, body: Option<(&Value, &str)>) -> Result<Value, ClientError> {
        let mut request = match body {
            Some((_, key)) => Request::post(path).header("idempotency-key", key),
            None => Request::get(path),
        };
        if let Some(token) = &self.token {
            request = request.header(header::AUTHORIZATION, format!("Bearer {token}"));
        }
        let body = Full::new(Bytes::from(body.map(|(body, _)| body.to_string()).unwrap_or_default()));
        let request = request.header(header::HOST, self.authority()).body(body).map_err(broken)?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(self.connect().await?))
                .await
                .map_err(broken)?;
        tokio::spawn(connection);
        let (head, body) = sender.send_request(request).await.map_err(broken)?.into_parts();
        let body = Limited::new(body, MAX_RESPONSE).collect().await.map_err(broken)?.to_bytes();
        match head.status.is_success() {
            true => serde_json::from_slice(&body).map_err(|_| broken("what answers there is no hub")),
            false => Err(refusal(head.status.as_u16(), &body)),
        }
    }

    pub async fn socket(&self, path: &str) -> Result<Socket, ClientError> {
        let mut request =
            ClientRequestBuilder::new(format!("ws://{}{path}", self.authority()).parse().map_err(broken)?);
        if let Some(token) = &self.token {
            request = request.with_header("authorization", format!("Bearer {token}"));
        }
        let config = WebSocketConfig::default().read_buffer_size(8 << 10).max_message_size(Some(MAX_REPORT));
        let opening =
            tokio_tungstenite::client_async_with_config(request, self.connect().await?, Some(config));
        match timeout(PATIENCE, opening).await.map_err(broken)? {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(tungstenite::Error::Http(it)) => {
                Err(refusal(it.status().as_u16(), it.body().as_deref().unwrap_or_default()))
            }
            Err(error) => Err(broken(error)),
        }
    }
}

pub struct Socket(pub(crate) WebSocketStream<Box<dyn Transport>>);

impl Socket {
    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), ClientError> {
        timeout(SILENCE, self.0.send(Message::text(crate::json(message))))
            .await
            .map_err(broken)?
            .map_err(broken)
    }

    /// `None` for a ping, or a message from a newer hub.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ClientError> {
        match timeout(SILENCE, self.0.next()).await.map_err(broken)?.transpose().map_err(broken)? {
            Some(Message::Text(text)) => Ok(serde_json::from_str(&text).ok()),
            Some(Message::Close(_)) | None => Err(broken("the hub closed it")),
            Some(_) => Ok(None),
        }
    }
}
