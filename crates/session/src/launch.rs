//! Starts a holder, and stays as its client or leaves it to itself.

use std::env;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use aye_proto::wire::{self, Client as Launcher, Decoder, Frame, Terminal, ToClient, ToHolder};
use aye_proto::{Ending, Launch, status};
use aye_store::Home;
use aye_sys::terminal::Device;
use aye_sys::{process, socket};

use crate::client::{Client, Told, terminal_size};
use crate::environment::AGENT_VARIABLE;
use crate::remote::{Remote, end_leftovers};

/// After this a client has little left to do.
const START_UP: Duration = Duration::from_millis(400);

/// Gives a prompt that was not ready at the launch. It runs on a thread of its own.
pub type LatePrompt = Box<dyn FnOnce() -> Result<Option<String>, Ending> + Send>;

/// How a holder comes to be.
pub enum Origin {
    /// The command that makes this program one.
    Own(Command),
    /// This process is confined, so the holder of its agent starts it.
    Parent(Remote),
}

type Pipes = (Box<dyn Write + Send>, Box<dyn Read>);

fn spawn(origin: Origin, launch: &mut Launch) -> io::Result<(Option<Child>, Pipes)> {
    match origin {
        Origin::Own(mut hold) => {
            hold.env(AGENT_VARIABLE, launch.id.as_str())
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            let mut holder = process::spawn_holder(&mut hold)?;
            let (to_holder, from_holder) =
                holder.stdin.take().zip(holder.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
            Ok((Some(holder), (Box::new(to_holder), Box::new(from_holder))))
        }
        Origin::Parent(mut parent) => {
            launch.variables = env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect();
            let request = ToHolder::Spawn { id: launch.id.clone(), folder: env::current_dir()? };
            parent.order(&request).and_then(|_| parent.set_patience(None)).map_err(io::Error::other)?;
            Ok((None, (Box::new(socket::duplicate(&parent.connection)?), Box::new(parent.connection))))
        }
    }
}

/// Runs an agent to its end.
pub fn attended(
    home: &Home,
    mut launch: Launch,
    origin: Origin,
    on_terminal: bool,
    late_prompt: Option<LatePrompt>,
    tell: impl FnMut(Told),
) -> io::Result<Ending> {
    let device = (on_terminal && matches!(origin, Origin::Own(_))).then(Device::open).flatten();
    let (mut holder, (to_holder, from_holder)) = spawn(origin, &mut launch)?;
    let client = Client::start(to_holder, on_terminal, true)?;
    let id = launch.id.clone();
    let launcher = match on_terminal {
        true => Launcher::Terminal(Terminal { size: terminal_size(), device: device.map(|it| it.number()) }),
        false => Launcher::Script { prompt_follows: late_prompt.is_some() },
    };
    client.send(&ToHolder::Launch { launch: Box::new(launch), client: launcher });
    if let Some(late_prompt) = late_prompt {
        client.in_background(|client| match late_prompt() {
            Ok(prompt) => client.send(&ToHolder::Prompt(prompt)),
            Err(ending) => client.stop(ending),
        });
    }
    client.in_background(|_| {
        std::thread::sleep(START_UP);
        process::unmap_code();
    });
    let ending = client.relay(from_holder, tell).unwrap_or_else(|error| {
        let _ = holder.as_mut().map(Child::kill);
        end_leftovers(home, &id);
        Some(Ending::because(
            status::FAILED,
            format!("the agent's holder was lost ({error}), so the agent was stopped"),
        ))
    });
    // It has nothing left to do, and should not outlive the command.
    let _ = holder.as_mut().map(Child::wait);
    Ok(ending.unwrap_or(Ending::quiet(status::DONE)))
}

/// Returns once the agent has started. `Err` is how it ended instead.
pub fn detached(
    mut launch: Launch,
    origin: Origin,
    mut note: impl FnMut(String),
) -> io::Result<Result<(), Ending>> {
    // The caller may wait for the end of a pipe or a lock that it passed on by chance.
    let order = serde_json::to_string(&launch)?;
    process::withhold_descriptors(|number| order.contains(&format!("/fd/{number}")));
    let (_, (mut to_holder, mut from_holder)) = spawn(origin, &mut launch)?;
    to_holder.write_all(&wire::message(&ToHolder::Launch {
        launch: Box::new(launch),
        client: Launcher::Detached,
    }))?;
    let (mut decoder, mut buffer) = (Decoder::default(), [0; 4096]);
    loop {
        match decoder.pop().map_err(io::Error::other)? {
            Some(Frame::Message(ToClient::Accepted(_))) => return Ok(Ok(())),
            Some(Frame::Message(ToClient::Ended(ending))) => return Ok(Err(ending)),
            Some(Frame::Message(ToClient::Note(text))) => note(text),
            Some(_) => {}
            None => match from_holder.read(&mut buffer)? {
                0 => return Err(io::Error::other("the agent's holder ended before the agent began")),
                count => decoder.push(&buffer[..count]),
            },
        }
    }
}
