//! The frames that pass between a holder and its clients.
//!
//! A frame is a version byte, a kind byte, a little-endian `u32` length and the payload.
//! Terminal bytes travel as they are; everything else is JSON.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{AgentId, Ending, Launch, Size};

pub const VERSION: u8 = 1;
pub const MAX_PAYLOAD: usize = 16 << 20;
const HEADER: usize = 6;
const BYTES: u8 = 0;
const JSON: u8 = 1;

/// Who launches an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    Terminal(Terminal),
    Script {
        prompt_follows: bool,
    },
    /// It leaves as soon as the agent has started.
    Detached,
}

/// The terminal that a client sits on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    pub size: Size,
    /// An inherited descriptor, by which the holder uses the terminal itself, and restores it after a
    /// client that was killed.
    pub device: Option<i32>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToHolder {
    /// The first message to a new holder.
    Launch {
        launch: Box<Launch>,
        client: Client,
    },
    /// The prompt that was promised, or word that there is none after all.
    Prompt(Option<String>),
    Resize(Size),
    /// The client has given the terminal back to its shell.
    Suspended,
    Resumed,
    /// Stop the agent and everything it started.
    Stop {
        status: i32,
    },
    /// What one of the CLI's hooks was told.
    Hook(serde_json::Value),
    /// What the hook before a tool or a prompt was told. It goes ahead only on `Accepted`.
    Gate(serde_json::Value),
    /// From inside a sandbox: turns this connection into one to a new holder, after `Accepted`.
    Spawn {
        id: AgentId,
        folder: PathBuf,
    },

    /// Makes this connection another terminal of the agent. With no size it takes the agent's, and shows nothing of Aye's.
    Attach {
        size: Option<Size>,
        read_only: bool,
        /// The panel of a loop can change what it runs.
        #[serde(default)]
        no_panel: bool,
    },
    /// Closes this terminal's connection.
    Detach,
    /// Answered by `Queued`, and with `wait` later by `Result` and `Settled`.
    Send {
        message: Message,
        wait: bool,
    },
    /// A `Send` that waits however long the reply takes. A `Note` tells of each thing that holds it up.
    Converse(Message),
    /// A `Send` whose words are Aye's own, so that it may come from inside a sandbox.
    Notify {
        task: u32,
        news: News,
    },
    /// Keys, as if a person had pressed them.
    Press(String),
    /// Answered by `Settled` once nothing is left to do, or a person is needed.
    Wait {
        bg_wait: Option<Duration>,
    },
    Answer(Choice),
    /// Like `Stop`, but by the CLI's own exit command first. Answered by `Ended`, or by a `Note` of survivors.
    Quit,
    Restart,
    /// Changes settings of a loop, all or none. Answered by `View`.
    Set(Vec<(String, String)>),
    View,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Asked,
    Answered,
    Freed,
}

impl News {
    pub fn message(self, task: u32) -> Message {
        let news = match self {
            Self::Asked => {
                format!("Another agent asks you question T{task}. To answer, run: ay answer T{task} \"…\"")
            }
            Self::Answered => format!("Your question T{task} has an answer."),
            Self::Freed => format!("Your task T{task} is no longer blocked."),
        };
        let text =
            format!("[From the task list, not from your user.] {news}\nTo read it, run: ay todo get T{task}");
        Message { text, steers: true, forces: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub text: String,
    /// It goes into the running turn instead of waiting behind it.
    pub steers: bool,
    /// It does not wait for a person's draft.
    pub forces: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Approve,
    Deny,
    /// By its number or its text.
    Option(String),
}

/// An act that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub act: String,
    pub reason: String,
}

/// What only a living holder knows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// How many bytes the text log holds, and the text on screen that follows them.
    pub logged: u64,
    pub unlogged: String,
    /// No turn is running, so `unlogged` is not about to change.
    pub is_still: bool,
    pub screen: String,
    pub options: Vec<String>,
    pub held: Option<Held>,
    /// What each source of the state says.
    pub report: Option<String>,
    pub hook: Option<String>,
    pub signs: Vec<String>,
    pub settings: Vec<(String, String)>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToClient {
    /// The holder cannot open the terminal, so the client must carry its keys.
    RelayKeys,
    /// Another program has changed the terminal's modes. Answer `Resumed` when it is done.
    NotRaw,
    /// For a terminal that takes the agent's size.
    Size(Size),
    /// The terminal has closed.
    HungUp,
    /// The escape codes that would now put the terminal back as it was found.
    Undo(String),
    /// The agent stopped itself, as on Ctrl+Z, and the client's job should stop too.
    Suspend,
    /// The readable result of a turn, for a client with no terminal.
    Result(String),
    Note(String),
    Ended(Ending),
    /// The terminal is detached, and the agent carries on.
    Detached,

    /// The request is carried out. A launch gets it too.
    Accepted(String),
    /// `unsaved` says why the message is only in the holder's memory.
    Queued {
        position: usize,
        unsaved: Option<String>,
    },
    Refused(String),
    Settled(Ending),
    View(View),
}

#[derive(Debug, PartialEq)]
pub enum Frame<'a, M> {
    Bytes(&'a [u8]),
    Message(M),
}

#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("the other side speaks version {0} of Aye's protocol, and this side version {VERSION}")]
    Version(u8),
    #[error("a frame of {0} bytes is over the limit of {MAX_PAYLOAD}")]
    TooLarge(usize),
    #[error("a frame is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

fn frame(kind: u8, payload: &[u8]) -> Vec<u8> {
    let length = u32::try_from(payload.len()).unwrap_or(u32::MAX);
    [&[VERSION, kind][..], &length.to_le_bytes(), payload].concat()
}

pub fn bytes(payload: &[u8]) -> Vec<u8> {
    frame(BYTES, payload)
}

pub fn message(message: &impl Serialize) -> Vec<u8> {
    // Only a path that is not Unicode can fail, and the receiver refuses the empty payload.
    frame(JSON, &serde_json::to_vec(message).unwrap_or_default())
}

/// Cuts a byte stream into frames.
#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    taken: usize,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.taken);
        self.taken = 0;
        self.buffer.extend_from_slice(bytes);
    }

    pub fn pop<M: DeserializeOwned>(&mut self) -> Result<Option<Frame<'_, M>>, WireError> {
        let Some((&[version, kind, a, b, c, d], rest)) = self.buffer[self.taken..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes([a, b, c, d]) as usize;
        if version != VERSION {
            return Err(WireError::Version(version));
        }
        if length > MAX_PAYLOAD {
            return Err(WireError::TooLarge(length));
        }
        let Some(payload) = rest.get(..length) else { return Ok(None) };
        self.taken += HEADER + length;
        Ok(Some(match kind {
            BYTES => Frame::Bytes(payload),
            _ => Frame::Message(serde_json::from_slice(payload)?),
        }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn frames_survive_any_split(payloads: Vec<Vec<u8>>, note: String, step in 1..40usize) {
            let mut stream: Vec<u8> = payloads.iter().flat_map(|payload| bytes(payload)).collect();
            stream.extend(message(&ToClient::Note(note.clone())));
            let (mut decoder, mut got, mut messages) = (Decoder::default(), Vec::new(), Vec::new());
            for piece in stream.chunks(step) {
                decoder.push(piece);
                while let Some(frame) = decoder.pop::<ToClient>().unwrap() {
                    match frame {
                        Frame::Bytes(payload) => got.push(payload.to_vec()),
                        Frame::Message(message) => messages.push(message),
                    }
                }
            }
            prop_assert_eq!(got, payloads);
            prop_assert_eq!(messages, [ToClient::Note(note)]);
        }
    }

    #[test]
    fn a_foreign_or_oversized_frame_is_refused_at_its_header() {
        let mut decoder = Decoder::default();
        decoder.push(b"GET / HTTP/1.1");
        assert!(matches!(decoder.pop::<ToHolder>(), Err(WireError::Version(b'G'))));
        let mut decoder = Decoder::default();
        decoder.push(&[VERSION, JSON, 0, 0, 0, 0x7f]);
        assert!(matches!(decoder.pop::<ToHolder>(), Err(WireError::TooLarge(_))));
    }
}
