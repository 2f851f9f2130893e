//! Turns this process into a holder, by the first message from its client.

use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::time::{Duration, Instant};

use aye_pilot::{Audience, Pilot};
use aye_proto::plan::Seat;
use aye_proto::wire::{self, Client, Decoder, Frame, ToClient, ToHolder};
use aye_proto::{AgentId, Ending, Launch, Size, status};
use aye_store::{EntryError, Home, TextReader};
use aye_sys::pty::Pty;
use aye_sys::reactor::Reactor;
use aye_sys::socket::Listener;
use aye_sys::{Token, Wake, files, process};

use super::display::bar;
use super::launcher::Launcher;
use super::link::{Link, Role};
use super::logs::Logs;
use super::records::Records;
use super::requests::Awaited;
use super::{Cruise, Holder, Judge, Phase, Protection, READ_SIZE, nested};
use crate::conversation::Finder;
use crate::identity::Caller;
use crate::{hooks, seat};

/// The agent's screen when there is no terminal: tall, so that little of a reply is scrolled past.
const UNSEEN_SIZE: Size = Size { columns: 120, rows: 60 };

/// The whole life of a holder. `inside` is the confined agent that asked for it, if one did.
pub fn run(judge: Judge, inside: Option<AgentId>) -> io::Result<()> {
    // A client takes the end of its connection for the end of this process, so only the exit closes it.
    let mut reactor = std::mem::ManuallyDrop::new(Reactor::new()?);
    let token = reactor.add(process::become_holder()?);
    let (mut decoder, mut buffer) = (Decoder::default(), vec![0; READ_SIZE]);
    let (launch, client) = loop {
        match reactor.wait(None, &mut buffer)? {
            Wake::Data(_, count) => decoder.push(&buffer[..count]),
            Wake::Closed(_) | Wake::Terminate => return Ok(()),
            _ => {}
        }
        if let Some(Frame::Message(ToHolder::Launch { launch, client })) =
            decoder.pop().map_err(io::Error::other)?
        {
            break (*launch, client);
        }
    };
    let mut holder = match Holder::new(&mut reactor, token, launch, client, judge, inside) {
        Ok(holder) => holder,
        Err(error) => {
            let status = if matches!(error, EntryError::Io(_)) { status::FAILED } else { status::USAGE };
            let ending = Ending::because(status, format!("the agent could not be started: {error}"));
            reactor.write(token, &wire::message(&ToClient::Ended(ending)));
            return Ok(());
        }
    };
    // The client may have said more than its first message already.
    holder.decoders.insert(token, decoder);
    holder.receive(token, &[], Instant::now());

    holder.serve(&mut buffer)
}

impl<'a> Holder<'a> {
    fn new(
        reactor: &'a mut Reactor,
        token: Token,
        mut launch: Launch,
        mut client: Client,
        judge: Judge,
        inside: Option<AgentId>,
    ) -> Result<Self, EntryError> {
        let now = Instant::now();
        let home = Home::find().map_err(io::Error::other)?;
        let inherited =
            inside.map(|parent| nested::adopt(&mut launch, &mut client, &parent, &home)).transpose()?;
        let client = &client;
        let only_seat = Seat { cli: launch.cli.clone(), ..Seat::default() };
        let seat = launch.plan.as_ref().and_then(|plan| plan.seats.first()).unwrap_or(&only_seat);
        let profile = Rc::new(seat::profile(seat, &home).map_err(io::Error::other)?);
        if launch.plan.is_some() {
            // Nobody is expected to be there, and a script cannot answer a question either.
            (launch.policy.guard_wait, launch.policy.dangerous_wait) = (Duration::ZERO, Duration::ZERO);
            launch.policy.exit_on_idle = matches!(client, Client::Script { .. }).then_some(Duration::ZERO);
        }
        let terminal = if let Client::Terminal(terminal) = client { Some(terminal) } else { None };
        let size = terminal.map_or(UNSEEN_SIZE, |terminal| {
            let bar = if launch.plan.is_some() { bar::rows(terminal.size) } else { 0 };
            Size { rows: terminal.size.rows - bar, ..terminal.size }
        });
        let protection = Protection::new(judge, &launch, &profile, &home)?;
        launch.policy.snapshots &= protection.is_in_git();
        let mut pilot =
            Pilot::new(Rc::clone(&profile), launch.policy.clone(), Audience::default(), size, now);
        pilot.prompt(launch.prompt.clone(), now);
        if *client == (Client::Script { prompt_follows: true }) {
            pilot.await_prompt();
        }
        let (pty, agent) = Pty::open(size, reactor)?;
        let mut holder = Self {
            links: terminal
                .map(|terminal| Link::new(reactor, token, terminal, Role::Launcher, now))
                .into_iter()
                .collect(),
            last_output: now,
            reactor,
            home,
            pilot,
            pty,
            agent,
            phase: Phase::Waiting {
                until: None,
                resume: launch.comeback.as_ref().and_then(|it| it.conversation.clone()),
            },
            pid: None,
            finder: Finder::new(),
            stopped_with_client: false,
            restart_note: None,
            decoders: HashMap::new(),
            script: matches!(client, Client::Script { .. }).then_some(token),
            detaching: (*client == Client::Detached).then_some(token),
            abandoned: false,
            pipe: Default::default(),
            door: None,
            requests: Default::default(),
            logs: Logs::open(&launch, size, now)?,
            records: None,
            account: Default::default(),
            has_had_a_turn: false,
            notifier: Default::default(),
            protection,
            errands: Default::default(),
            cruise: Cruise::new(now),
            launcher: Launcher {
                profile,
                launch,
                hooks: None,
                own_program: aye_sys::own_program()?,
                on_terminal: terminal.is_some(),
                confinement: None,
            },
        };
        holder.terminals_changed(now);
        // This process is not in the registry yet, so it is known by whoever started it.
        let is_agent = terminal.is_some()
            && matches!(Caller::of_this_process(&holder.home), Caller::Agent { id, .. } if id != holder.launcher.launch.id);
        holder.links.iter_mut().for_each(|link| link.is_agent = is_agent);
        holder.detaching.into_iter().for_each(|token| holder.requests.add(token, Awaited::Start));
        match holder.register() {
            Err(EntryError::Io(error)) => {
                holder.records.take().into_iter().for_each(Records::retire);
                let advice = match error.kind() {
                    io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                        "Leave any sandbox"
                    }
                    _ => "Free some space",
                };
                let trouble = format!(
                    "cannot write in {}: {error}. {advice} or set AYE_HOME",
                    holder.home.path().display()
                );
                // Nobody could ever reach a detached agent that is not listed.
                if holder.detaching.is_some() || holder.launcher.launch.plan.is_some() {
                    return Err(io::Error::other(trouble).into());
                }
                holder.warn(
                    format!("{trouble}; the agent runs without hooks, and `ay ls` does not show it"),
                    now,
                );
            }
            registered => registered?,
        }
        if let Err(why) = holder
            .begin_loop(now)
            .map_err(|error| format!("cannot keep its journal: {error}"))
            .and_then(|()| holder.protect(inherited, now))
        {
            holder.records.take().into_iter().for_each(|records| {
                records.take_back(&holder.home, holder.launcher.launch.comeback.is_some())
            });
            return Err(EntryError::Unprotected(why));
        }
        holder.open_door();
        for ticket in holder.records.as_ref().map(|it| it.folder.left_in_the_queue()).unwrap_or_default() {
            holder.undelivered(ticket, "the holder was killed before it saw the message arrive".into(), now);
        }
        Ok(holder)
    }

    fn register(&mut self) -> Result<(), EntryError> {
        let Launcher { launch, profile, hooks, .. } = &mut self.launcher;
        let records = self.records.insert(Records::create(&self.home, launch)?);
        self.reactor.listen(Listener::bind(&records.folder.socket())?);
        // Not every system or file system has named pipes.
        self.pipe.token = files::named_pipe(&records.folder.pipe()).ok().map(|pipe| self.reactor.add(pipe));
        records.record.pipe = self.pipe.token.map(|_| records.folder.pipe());
        if launch.comeback.is_some() {
            let logged = TextReader::of(&records.folder).ending(records.text.length(), Size::MAX.rows.into());
            self.pilot.recall(&String::from_utf8_lossy(&logged));
        }
        if launch.hooks {
            *hooks = hooks::install(
                profile,
                &launch.args,
                &self.protection.folder,
                &records.folder,
                launch.plan.is_some(),
            )?;
        }
        Ok(())
    }
}
