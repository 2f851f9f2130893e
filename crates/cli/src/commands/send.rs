//! `ay send`

use std::time::Duration;

use aye_pilot::is_command;
use aye_proto::text::printable;
use aye_proto::wire::{Message, ToClient, ToHolder};
use aye_proto::{Ending, Record, State, duration, status};
use aye_session::environment::caller;
use aye_session::remote::{Remote, RemoteError};
use aye_store::Home;
use serde_json::json;

use super::launch::prompt;
use crate::failure::Failure;
use crate::hubs::{Hubs, Server};
use crate::{fleet, ui};

const KEYS: [(&str, &str); 19] = [
    ("enter", "\r"),
    ("cr", "\r"),
    ("return", "\r"),
    ("esc", "\x1b"),
    ("escape", "\x1b"),
    ("tab", "\t"),
    ("shift-tab", "\x1b[Z"),
    ("space", " "),
    ("backspace", "\x7f"),
    ("delete", "\x1b[3~"),
    ("up", "\x1b[A"),
    ("down", "\x1b[B"),
    ("right", "\x1b[C"),
    ("left", "\x1b[D"),
    ("home", "\x1b[H"),
    ("end", "\x1b[F"),
    ("pageup", "\x1b[5~"),
    ("pagedown", "\x1b[6~"),
    ("ctrl-space", "\0"),
];

/// Give an agent a message, which waits until it is safe to type
#[derive(clap::Args)]
pub struct Args {
    #[arg(help = fleet::AGENT)]
    agent: String,
    /// The message, or - to read it from stdin. Put -- before one that begins with a dash
    text: Vec<String>,
    /// Press a key instead, at once: enter, esc, ctrl-c, tab, up, down, raw:0x1b and others
    #[arg(long, value_name = "KEY", value_parser = key, conflicts_with_all = ["now", "force"])]
    code: Option<String>,
    /// Steer the running turn instead of waiting behind it
    #[arg(long)]
    now: bool,
    /// Do not wait for a person's draft; it is put back afterwards
    #[arg(long)]
    force: bool,
    /// Wait for the turn to end, and print the agent's reply
    #[arg(short, long)]
    wait: bool,
    /// Give up that wait after this long, with status 4. The message stays queued
    #[arg(long, value_name = "DURATION", value_parser = duration::parse, requires = "wait")]
    timeout: Option<Duration>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

fn key(name: &str) -> Result<String, String> {
    let name = name.to_lowercase().replace('+', "-");
    let control = || match name.strip_prefix("ctrl-")?.as_bytes() {
        [key @ (b'a'..=b'z' | b'['..=b'_')] => Some(key & 0x1f),
        _ => None,
    };
    let raw = || u8::from_str_radix(name.strip_prefix("raw:0x")?, 16).ok().filter(u8::is_ascii);
    let named = KEYS.iter().find(|(other, _)| *other == name).map(|(_, keys)| (*keys).to_owned());
    named.or_else(|| control().or_else(raw).map(|byte| char::from(byte).to_string())).ok_or_else(|| {
        format!("choose from {}, ctrl-a to ctrl-z, or raw:0xNN", KEYS.map(|(name, _)| name).join(", "))
    })
}

pub fn run(args: &Args, home: &Home) -> Result<i32, Failure> {
    let remote =
        args.server.hubs()?.map(|hubs| hubs.find(&args.agent).map(|agent| (hubs, agent))).transpose()?;
    let agent = match &remote {
        Some((_, agent)) => agent.record.clone(),
        None if args.wait => fleet::find_another(home, &args.agent)?,
        None => fleet::find(home, &args.agent)?,
    };
    let text = if args.text == ["-"] { prompt::read_stdin()? } else { args.text.join(" ") };
    let request = match (prompt::complete(&text, None)?, args.code.as_deref()) {
        (None, Some(keys)) if !args.wait => ToHolder::Press(keys.into()),
        (Some(text), None | Some("\r")) => ToHolder::Send {
            message: Message { text: signed(text, &agent, home), steers: args.now, forces: args.force },
            wait: args.wait,
        },
        (None, _) => {
            return Err(Failure::usage("the message is empty")
                .with_hint("Give it some text, or press a key with --code."));
        }
        (Some(_), Some(_)) => {
            return Err(Failure::usage("a message always ends in Enter")
                .with_hint("Send the key and the text with two commands."));
        }
    };
    let (ending, reply) = match &remote {
        Some((hubs, agent)) => through(hubs, &agent.key, request, args.timeout)?,
        None => directly(&agent, &request, args, home)?,
    };
    match args.json {
        true => ui::json(
            &json!({"id": agent.id, "status": ending.status, "reason": ending.reason, "reply": reply}),
        ),
        false => reply.iter().for_each(|reply| ui::out(reply)),
    }
    ending.reason.iter().for_each(|reason| ui::note(&format!("{}: {reason}", agent.label())));
    Ok(ending.status)
}

fn directly(
    agent: &Record,
    request: &ToHolder,
    args: &Args,
    home: &Home,
) -> Result<(Ending, Option<String>), Failure> {
    fleet::with(home, agent, "send to", |mut remote| {
        let (queued, unsaved) = match remote.ask(request)? {
            ToClient::Queued { position, unsaved } => (position, unsaved),
            ToClient::Accepted(_) => (0, None),
            _ => return Err(RemoteError::Gone),
        };
        let warning = unsaved.map(|error| {
            format!("the message is queued but not saved, so keep a copy until it arrives: {error}")
        });
        if args.wait {
            warning.iter().for_each(|warning| ui::note(warning));
            return outcome(remote, args.timeout);
        }
        if queued > 0 && !args.json && (queued > 1 || !matches!(agent.state, State::Idle | State::Background))
        {
            ui::note(&format!("queued as number {queued} for {} ({})", agent.label(), agent.state));
        }
        // As the reason it is in the JSON too, and so reaches whoever sent it through a hub.
        Ok((Ending { status: status::DONE, reason: warning }, None))
    })
}

fn through(
    hubs: &Hubs,
    key: &str,
    request: ToHolder,
    timeout: Option<Duration>,
) -> Result<(Ending, Option<String>), Failure> {
    let seconds = timeout.unwrap_or(Duration::from_hours(365 * 24)).as_millis().div_ceil(1000) as u64;
    let (verb, body) = match request {
        ToHolder::Send { message: Message { text, steers, forces }, wait } => {
            ("send", json!({"text": text, "now": steers, "force": forces, "wait": wait.then_some(seconds)}))
        }
        ToHolder::Press(keys) => ("press", json!({"keys": keys})),
        _ => return Err(Failure::new("a hub takes only a message or a key")),
    };
    let sent = hubs.post(&format!("/api/agents/{key}/{verb}"), &body)?;
    let reply = sent["reply"].as_str().map(printable);
    Ok((serde_json::from_value(sent).map_err(Failure::new)?, reply))
}

/// A command only counts at the very start, so it goes unsigned.
pub fn signed(text: String, receiver: &Record, home: &Home) -> String {
    match caller().filter(|id| *id != receiver.id && !is_command(&text)).and_then(|id| home.agent(&id)) {
        Some(from) => format!(
            "[A message from the agent {} ({}), not from your user. To reply, run: ay send {} \"…\"]\n{text}",
            from.label(),
            from.cli,
            from.id
        ),
        None => text,
    }
}

fn outcome(mut remote: Remote, timeout: Option<Duration>) -> Result<(Ending, Option<String>), RemoteError> {
    remote.set_patience(timeout)?;
    let mut reply = None;
    loop {
        match remote.receive() {
            Ok(ToClient::Result(text)) => reply = Some(text),
            Ok(ToClient::Settled(ending)) => return Ok((ending, reply)),
            Err(RemoteError::Frozen) => {
                return Ok((
                    Ending::because(status::OUT_OF_TIME, "no reply came in time; the message stands"),
                    None,
                ));
            }
            Err(RemoteError::Gone) | Ok(_) => {
                return Ok((
                    Ending::because(
                        status::FAILED,
                        "it ended before it replied; `ay status` lists what was not delivered",
                    ),
                    None,
                ));
            }
            Err(error) => return Err(error),
        }
    }
}
