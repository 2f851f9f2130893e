//! Turns this process into a holder, by the first message from its client.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use aye_pilot::profile::{Library, Profile};
use aye_pilot::{Audience, Pilot};
use aye_proto::wire::{self, Decoder, Frame, Terminal, ToClient, ToHolder};
use aye_proto::{Ending, Launch, Size, status};
use aye_store::Home;
use aye_sys::pty::Pty;
use aye_sys::reactor::Reactor;
use aye_sys::socket::Listener;
use aye_sys::{Token, Wake, files, process};

use super::launcher::Launcher;
use super::link::Link;
use super::logs::Logs;
use super::{Holder, Phase, READ_SIZE};
use crate::conversation::Finder;
use crate::environment::marker;
use crate::hooks::{self, Installed};

/// The agent's screen when there is no terminal: tall, so that little of a reply is scrolled past.
const SCRIPT_SIZE: Size = Size { columns: 120, rows: 60 };

/// The whole life of a holder.
pub fn run() -> io::Result<()> {
    let mut reactor = Reactor::new()?;
    let client = reactor.add(process::become_holder()?);
    let (mut decoder, mut buffer) = (Decoder::default(), vec![0; READ_SIZE]);
    let (launch, terminal, prompt_follows) = loop {
        match reactor.wait(None, &mut buffer)? {
            Wake::Data(_, count) => decoder.push(&buffer[..count]),
            Wake::Closed(_) | Wake::Terminate => return Ok(()),
            _ => {}
        }
        if let Some(Frame::Message(ToHolder::Launch { launch, terminal, prompt_follows })) =
            decoder.pop().map_err(io::Error::other)?
        {
            break (*launch, terminal, prompt_follows);
        }
    };
    let mut holder = match Holder::new(&mut reactor, client, launch, terminal) {
        Ok(holder) => holder,
        Err(error) => {
            let ending = Ending::because(status::FAILED, format!("the agent could not be started: {error}"));
            reactor.write(client, &wire::message(&ToClient::Ended(ending)));
            return Ok(());
        }
    };
    if prompt_follows {
        holder.pilot.await_prompt();
    }
    holder.decoders.insert(client, decoder);
    holder.serve(&mut buffer)
}

impl<'a> Holder<'a> {
    fn new(
        reactor: &'a mut Reactor,
        client: Token,
        mut launch: Launch,
        terminal: Option<Terminal>,
    ) -> io::Result<Self> {
        let now = Instant::now();
        let home = Home::find().map_err(io::Error::other)?;
        let profile = Rc::new(Library::new(home.profiles()).load(&launch.cli).map_err(io::Error::other)?);
        let size = terminal.as_ref().map_or(SCRIPT_SIZE, |terminal| terminal.size);
        let audience = if terminal.is_some() { Audience::Terminal } else { Audience::Script };
        let mut pilot = Pilot::new(Rc::clone(&profile), launch.policy.clone(), audience, size, now);
        pilot.prompt(launch.prompt.take(), now);
        let logs = Logs::open(&launch, size, now)?;
        let (pty, agent) = Pty::open(size, reactor)?;

        let folder = home.agent_folder(&launch.id);
        let (hooks, trouble) = match open_folder(reactor, &folder, &profile, &launch) {
            Ok(hooks) => (hooks, None),
            Err(error) => (None, Some(error)),
        };
        let link = Some(Link::new(reactor, client, terminal.as_ref(), now));
        let mut holder = Self {
            reactor,
            pty,
            agent,
            link,
            decoders: HashMap::new(),
            pilot,
            logs,
            finder: Finder::new(),
            marker: marker(&launch.id),
            launcher: Launcher { profile, launch, hooks, on_terminal: terminal.is_some() },
            folder,
            phase: Phase::Waiting { until: now, resume: None },
            pid: None,
            stopped_with_client: false,
            restart_note: None,
        };
        if let Some(error) = trouble {
            let home = home.path().display();
            let advice = "Free some space or set AYE_HOME; the agent runs without hooks";
            holder.warn(format!("cannot write in {home}: {error}. {advice}"), now);
        }
        Ok(holder)
    }
}

fn open_folder(
    reactor: &mut Reactor,
    folder: &Path,
    profile: &Profile,
    launch: &Launch,
) -> io::Result<Option<Installed>> {
    files::create_private_folder(folder)?;
    reactor.listen(Listener::bind(&folder.join(hooks::SOCKET))?);
    if launch.hooks { hooks::install(profile, &launch.args, folder) } else { Ok(None) }
}
