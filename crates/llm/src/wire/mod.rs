//! The four formats, and the lines that their streams come in.

mod chat;
mod messages;
mod ollama;
mod responses;

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use aye_proto::ErrorKind;
use serde_json::Value;

use crate::history::is_plain;
use crate::models::Model;
use crate::provider::{DARIO, Provider, Routing};
use crate::{Call, Delta, Image, LlmError, Reply, Request, Usage};

const MAX_LINE: usize = 16 << 20;
/// The framing of a stream takes some hundred times what its text does.
const MAX_STREAM: usize = 256 << 20;
const NO_IMAGE: &str = "[An image is left out, since this model cannot see.]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Messages,
    Responses,
    Chat,
    Ollama,
}

/// Whom a request is for.
#[derive(Clone, Debug)]
pub struct Target {
    pub provider: &'static Provider,
    pub model: Model,
    pub effort: Option<String>,
    pub routing: Routing,
}

impl Target {
    pub(crate) fn priced(&self, usage: Usage) -> Usage {
        let cost = usage.cost.or(self.model.price.map(|price| price.of(&usage)));
        Usage { cost: cost.filter(|_| self.provider != DARIO), ..usage }
    }

    /// The limit counts against the window, and a server may count more than we do.
    fn max_output(&self, request: &Request) -> Option<u64> {
        let room = (self.model.window / 100 * 85).saturating_sub(request.size);
        self.model.max_output.map(|most| most.min(room.max(2048)))
    }
}

impl Wire {
    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "/v1/messages",
            Self::Responses => "/responses",
            Self::Chat => "/chat/completions",
            Self::Ollama => "/api/chat",
        }
    }

    pub fn body(self, request: &Request, target: &Target) -> Value {
        match self {
            Self::Messages => messages::body(request, target),
            Self::Responses => responses::body(request, target),
            Self::Chat => chat::body(request, target),
            Self::Ollama => ollama::body(request, target),
        }
    }
}

/// Another model's id, in a form that every provider takes.
fn call_id(call: &Call, is_native: bool) -> Cow<'_, str> {
    if is_native || call.id.len() <= 40 && is_plain(&call.id) {
        return call.id.as_str().into();
    }
    let mut hasher = DefaultHasher::new();
    call.id.hash(&mut hasher);
    format!("call_{:016x}", hasher.finish()).into()
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Adds to the text in one field of an object.
fn append(object: &mut Value, field: &str, more: &str) {
    match object.as_object_mut().map(|fields| fields.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(more),
        Some(other) => *other = more.into(),
        None => {}
    }
}

/// Builds a reply from the events of one format.
trait Fold: Send {
    /// Gives whether this event is the format's end marker.
    fn take(&mut self, event: Value, say: &mut dyn FnMut(Delta)) -> Result<bool, LlmError>;

    fn finish(self: Box<Self>) -> Result<Reply, LlmError>;

    /// What the server has counted so far, in the formats that tell before their end.
    fn usage(&self) -> Usage {
        Usage::default()
    }
}

/// Reads a stream, however it is split.
pub struct Parser {
    fold: Box<dyn Fold>,
    is_ndjson: bool,
    line: Vec<u8>,
    /// The `data` lines of the event that is being read.
    data: Vec<u8>,
    after_return: bool,
    size: usize,
    has_ended: bool,
}

impl Parser {
    pub fn new(wire: Wire) -> Self {
        let fold: Box<dyn Fold> = match wire {
            Wire::Messages => Box::<messages::Stream>::default(),
            Wire::Responses => Box::<responses::Stream>::default(),
            Wire::Chat => Box::<chat::Stream>::default(),
            Wire::Ollama => Box::<ollama::Stream>::default(),
        };
        let is_ndjson = wire == Wire::Ollama;
        Self {
            fold,
            is_ndjson,
            line: Vec::new(),
            data: Vec::new(),
            after_return: false,
            size: 0,
            has_ended: false,
        }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    pub(crate) fn usage(&self) -> Usage {
        self.fold.usage()
    }

    pub fn push(&mut self, bytes: &[u8], say: &mut dyn FnMut(Delta)) -> Result<(), LlmError> {
        self.size += bytes.len();
        for piece in bytes.split_inclusive(|byte| b"\r\n".contains(byte)) {
            if std::mem::replace(&mut self.after_return, piece.ends_with(b"\r")) && piece == b"\n" {
                continue;
            }
            self.line.extend(piece);
            if self.line.len() + self.data.len() > MAX_LINE || self.size > MAX_STREAM {
                return Err(LlmError::new(
                    ErrorKind::Other,
                    "the reply is over 256 MiB, or one event of it over 16 MiB",
                ));
            }
            if self.after_return || piece.ends_with(b"\n") {
                self.end_line(say)?;
            }
        }
        Ok(())
    }

    fn end_line(&mut self, say: &mut dyn FnMut(Delta)) -> Result<(), LlmError> {
        let whole = std::mem::take(&mut self.line);
        let line = whole.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&whole).trim_ascii();
        self.data.extend(if self.is_ndjson { line } else { line.strip_prefix(b"data:").unwrap_or_default() });
        if !(self.is_ndjson || line.is_empty()) {
            return Ok(());
        }
        let event = match std::mem::take(&mut self.data).trim_ascii() {
            _ if self.has_ended => return Ok(()),
            b"" => return Ok(()),
            b"[DONE]" => "[DONE]".into(),
            // Skipping it could leave a hole in a call's arguments.
            data => serde_json::from_slice(data)
                .map_err(|error| LlmError::broken(format!("the reply is damaged: {error}")))?,
        };
        self.has_ended = self.fold.take(event, say)?;
        Ok(())
    }

    /// Only the end marker makes a reply, whatever the status said.
    pub fn finish(mut self, say: &mut dyn FnMut(Delta)) -> Result<Reply, LlmError> {
        self.push(b"\n\n\n", say)?;
        if !self.has_ended {
            return Err(LlmError::broken("the reply broke off"));
        }
        let mut reply = self.fold.finish()?;
        reply.make_ids_unique([]);
        for call in reply.calls.iter_mut().filter(|it| it.arguments.trim().is_empty()) {
            call.arguments = "{}".into();
        }
        Ok(reply)
    }
}
