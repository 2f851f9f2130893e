//! One terminal that someone watches through the hub. To the holder it is an attached client like any other, so
//! it gets a fresh snapshot when it falls behind.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use aye_proto::wire::{self, Decoder, Frame, ToClient, ToHolder};
use aye_proto::{AgentId, Size};
use aye_session::remote::{Remote, RemoteError};
use aye_store::Home;

use base64::prelude::*;
use tokio::sync::mpsc::Sender;

use crate::protocol::{Input, LEASE, Output, Up};

/// Together these bound a flood to 2 MB a second.
const CHUNK: usize = 32 << 10;
const PAUSE: Duration = Duration::from_millis(15);

pub struct Watch {
    pub stream: String,
    pub agent: String,
    pub size: Option<Size>,
    pub typing: bool,
    pub may_launch: bool,
}

pub struct Terminal {
    inputs: SyncSender<Input>,
    thread: JoinHandle<()>,
}

impl Terminal {
    pub fn is_open(&self) -> bool {
        !self.thread.is_finished()
    }

    pub fn take(&self, input: Input) -> bool {
        self.inputs.try_send(input).is_ok()
    }
}

pub fn open(watch: Watch, home: Home, up: Sender<Up>) -> Terminal {
    let (inputs, received) = sync_channel(1024);
    let thread = thread::spawn(move || {
        let mut numbers = 0..;
        let mut send = |output| {
            let number = numbers.next().unwrap_or_default();
            up.blocking_send(Up::Terminal { stream: watch.stream.clone(), number, output })
                .map_err(|_| RemoteError::Gone)
        };
        let last = show(&watch, &home, received, &mut send);
        let _ = send(last.unwrap_or_else(|error| Output::Lost { why: error.to_string() }));
    });
    Terminal { inputs, thread }
}

fn show(
    watch: &Watch,
    home: &Home,
    inputs: Receiver<Input>,
    send: &mut impl FnMut(Output) -> Result<(), RemoteError>,
) -> Result<Output, RemoteError> {
    let agent = AgentId::try_from(watch.agent.clone())
        .ok()
        .and_then(|id| home.agent(&id))
        .ok_or(RemoteError::Gone)?;
    let (mut from_holder, mut to_holder) = Remote::to(home, &agent)?.into_ends()?;
    to_holder.write_all(&wire::message(&ToHolder::Attach {
        size: watch.size.map(Size::clamped),
        read_only: !watch.typing,
        no_panel: !watch.may_launch,
    }))?;
    thread::spawn(move || type_into(to_holder, &inputs));
    let (mut decoder, mut buffer) = (Decoder::default(), vec![0; CHUNK]);
    loop {
        match from_holder.read(&mut buffer)? {
            0 => return Err(RemoteError::Gone),
            count => decoder.push(&buffer[..count]),
        }
        let mut bytes = Vec::new();
        loop {
            let message = match decoder.pop().map_err(std::io::Error::other)? {
                Some(Frame::Bytes(more)) => {
                    bytes.extend_from_slice(more);
                    continue;
                }
                Some(Frame::Message(message)) => Some(message),
                None => None,
            };
            let data = |chunk| Output::Data { data: BASE64_STANDARD.encode(chunk) };
            std::mem::take(&mut bytes).chunks(CHUNK).try_for_each(|chunk| send(data(chunk.to_vec())))?;
            match message {
                Some(ToClient::Size(size)) => send(Output::Size { size })?,
                Some(ToClient::Undo(codes)) => send(Output::Undo { codes })?,
                Some(ToClient::Ended(ending)) => return Ok(Output::Ended { ending }),
                Some(ToClient::Detached) => return Ok(Output::Detached),
                Some(ToClient::Refused(why)) => return Err(RemoteError::Refused(why)),
                Some(_) => {}
                None => break,
            }
        }
        thread::sleep(PAUSE);
    }
}

fn type_into(mut holder: impl Write, inputs: &Receiver<Input>) -> std::io::Result<()> {
    loop {
        match inputs.recv_timeout(LEASE) {
            Ok(Input::Keys { data }) => {
                holder.write_all(&wire::bytes(&BASE64_STANDARD.decode(data).unwrap_or_default()))?
            }
            Ok(Input::Resize { size }) => {
                holder.write_all(&wire::message(&ToHolder::Resize(size.clamped())))?
            }
            Ok(Input::Renew | Input::Watch { .. }) => {}
            Ok(Input::Close) | Err(_) => return holder.write_all(&wire::message(&ToHolder::Detach)),
        }
    }
}
