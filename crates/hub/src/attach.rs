//! Makes a terminal at a hub look like a connection to a holder, for `ay attach --server`.

use std::io::{self, PipeReader, PipeWriter, Read, Write};

use aye_proto::wire::{self, Decoder, Frame, ToClient, ToHolder};
use aye_proto::{Ending, status};
use base64::prelude::*;
use serde_json::json;
use tokio::sync::mpsc;

use crate::address::Address;
use crate::client::ClientError;
use crate::protocol::{Input, Output};

/// Gives the ends to read and to write.
pub fn terminal(hub: Address, agent: String) -> io::Result<(PipeReader, PipeWriter)> {
    let ((from_hub, mut to_client), (from_client, to_hub)) = (io::pipe()?, io::pipe()?);
    let (inputs, typed) = mpsc::channel(64);
    std::thread::spawn(move || translate(from_client, &agent, &inputs));
    std::thread::spawn(move || {
        let last = crate::block_on(relay(&hub, typed, &mut to_client))?;
        let last = last.unwrap_or_else(|error| ToClient::Refused(error.to_string()));
        to_client.write_all(&wire::message(&last))
    });
    Ok((from_hub, to_hub))
}

fn translate(mut client: impl Read, agent: &str, inputs: &mpsc::Sender<Input>) -> Option<()> {
    let (mut decoder, mut buffer, mut watch) = (Decoder::default(), vec![0; 1 << 14], (None, false));
    loop {
        let count = client.read(&mut buffer).ok().filter(|count| *count > 0)?;
        decoder.push(&buffer[..count]);
        while let Some(frame) = decoder.pop().ok()? {
            let again = |(size, typing)| Input::Watch { agent: agent.into(), size, typing };
            let input = match frame {
                Frame::Bytes(keys) => Input::Keys { data: BASE64_STANDARD.encode(keys) },
                Frame::Message(ToHolder::Attach { size, read_only, .. }) => {
                    watch = (size, !read_only);
                    again(watch)
                }
                Frame::Message(ToHolder::Resize(size)) => Input::Resize { size: *watch.0.insert(size) },
                Frame::Message(ToHolder::Suspended) => Input::Close,
                Frame::Message(ToHolder::Resumed) => again(watch),
                Frame::Message(_) => continue,
            };
            inputs.blocking_send(input).ok()?;
        }
    }
}

async fn relay(
    hub: &Address,
    mut typed: mpsc::Receiver<Input>,
    client: &mut impl Write,
) -> Result<ToClient, ClientError> {
    let mut socket = hub.socket("/dashboard").await?;
    let mut frame = wire::message(&ToClient::RelayKeys);
    while client.write_all(&std::mem::take(&mut frame)).is_ok() {
        tokio::select! {
            Some(input) = typed.recv() => {
                let mut message = json!(input);
                (message["type"], message["stream"]) = ("terminal".into(), 0.into());
                socket.send(&message).await?;
            }
            output = socket.receive() => match output? {
                Some(Output::Data { data }) => frame = wire::bytes(&BASE64_STANDARD.decode(data).unwrap_or_default()),
                Some(Output::Undo { codes }) => frame = wire::message(&ToClient::Undo(codes)),
                Some(Output::Detached) => return Ok(ToClient::Detached),
                Some(Output::Ended { ending }) => return Ok(ToClient::Ended(ending)),
                Some(Output::Lost { why }) => return Ok(ToClient::Refused(why)),
                Some(Output::Size { .. }) | None => {}
            },
        }
    }
    Ok(ToClient::Ended(Ending::quiet(status::FAILED)))
}
