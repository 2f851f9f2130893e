//! Joins a mesh through a signalling host.

use aye_channel::invite::Sighost;
use aye_channel::mesh::{self, Event, Line, Options};
use aye_channel::signal::PATH;
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use crate::address::Address;
use crate::client::ClientError;
use crate::protocol::SILENCE;

impl From<&Address> for Sighost {
    fn from(address: &Address) -> Self {
        let Address { host, port, is_secure, pin, .. } = address.clone();
        Self { host, port, is_secure, pin }
    }
}

pub fn join(sighost: &Sighost, options: Options) -> mpsc::Receiver<Event> {
    let Sighost { host, port, is_secure, pin } = sighost.clone();
    // All that goes there is sealed already.
    let address = Address { host, port, is_secure, pin, token: None, is_private: true };
    mesh::start(options, move || dial(address.clone()))
}

async fn dial(address: Address) -> Result<Line, String> {
    let socket = address.socket(PATH).await.map_err(|error| match error {
        ClientError::Unreachable(why) | ClientError::Broken(why) => {
            why.trim_start_matches(&address.origin()).trim_start_matches(": ").to_owned()
        }
        other => format!("it offers no signalling: {other}"),
    })?;
    let ((to, mut outgoing), (incoming, from)) = (mpsc::channel::<Vec<u8>>(16), mpsc::channel(16));
    let (mut sink, mut stream) = socket.0.split();
    tokio::spawn(async move {
        let write = async {
            while let Some(packet) = outgoing.recv().await
                && sink.send(Message::binary(packet)).await.is_ok()
            {}
            // A refusal may still wait to be read.
            std::future::pending().await
        };
        let read = async {
            loop {
                if let Message::Binary(packet) = timeout(SILENCE, stream.next()).await.ok()??.ok()? {
                    incoming.send(Ok(packet.into())).await.ok()?;
                }
            }
        };
        let _: Option<()> = tokio::select! {
            ended = write => ended,
            ended = read => ended,
            () = incoming.closed() => None,
        };
        incoming.send(Err("the connection broke".into())).await.is_ok()
    });
    Ok(Line { to, from })
}
