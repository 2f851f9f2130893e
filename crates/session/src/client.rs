//! The thin client: it only carries bytes and signals between a holder and the terminal.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use aye_proto::wire::{self, Decoder, Frame, ToClient, ToHolder};
use aye_proto::{Ending, Size};
use aye_sys::terminal::{self, Settings, Unbuffered};
use aye_sys::{Request, locked};

/// For a terminal that does not know its own size.
const UNKNOWN_SIZE: Size = Size { columns: 80, rows: 24 };
const HUNG_UP: i32 = 129;

/// What a holder has for a person to read, apart from the agent's own screen.
pub enum Told {
    Result(String),
    Note(String),
}

pub(crate) struct Client {
    to_holder: Mutex<Box<dyn Write + Send>>,
    /// It launched the agent, so its end by a signal is the agent's too.
    is_owner: bool,
    /// `None` with no terminal.
    settings: Option<Settings>,
    /// Also the lock on writing to the terminal.
    undo: Mutex<String>,
    /// An ending of the client's own, which outranks the holder's.
    ending: Mutex<Option<Ending>>,
}

pub(crate) fn terminal_size() -> Size {
    terminal::size().unwrap_or(UNKNOWN_SIZE)
}

/// Shows a running agent on this terminal. Gives its ending, or `None` if the person detached.
pub fn attach(
    (from_holder, to_holder): (impl Read, impl Write + Send + 'static),
    read_only: bool,
    tell: impl FnMut(Told),
) -> io::Result<Option<Ending>> {
    let client = Client::start(to_holder, true, false)?;
    client.send(&ToHolder::Attach { size: Some(terminal_size()), read_only, no_panel: false });
    client.relay(from_holder, tell)
}

impl Client {
    /// Takes the terminal, if there is one, and the signals.
    pub(crate) fn start(
        to_holder: impl Write + Send + 'static,
        on_terminal: bool,
        is_owner: bool,
    ) -> io::Result<Arc<Self>> {
        let requests = terminal::requests(on_terminal)?;
        let settings = on_terminal.then(Settings::save).transpose()?;
        settings.iter().try_for_each(Settings::make_raw)?;
        let to_holder = Mutex::new(Box::new(to_holder) as Box<_>);
        let client = Arc::new(Self {
            to_holder,
            is_owner,
            settings,
            undo: Mutex::default(),
            ending: Mutex::default(),
        });
        client.in_background(|client| client.obey(requests));
        Ok(client)
    }

    /// Runs until the agent ends or the terminal is detached, and then restores the terminal.
    pub(crate) fn relay(
        self: &Arc<Self>,
        from_holder: impl Read,
        mut tell: impl FnMut(Told),
    ) -> io::Result<Option<Ending>> {
        // A note in the middle of the agent's screen would spoil it.
        let mut later = Vec::new();
        let ending = self.relay_output(from_holder, |told| {
            if self.settings.is_some() { later.push(told) } else { tell(told) }
        });
        drop(self.give_terminal_back());
        later.into_iter().for_each(tell);
        // The holder may still have something to say, such as a loop's summary.
        let of_holder = ending.as_ref().ok().cloned().flatten().and_then(|ending| ending.reason);
        let own = locked(&self.ending).take().map(|own| Ending { reason: own.reason.or(of_holder), ..own });
        Ok(own.or(ending?))
    }

    pub(crate) fn in_background(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) {
        let client = Arc::clone(self);
        thread::spawn(move || job(&client));
    }

    pub(crate) fn send(&self, message: &ToHolder) {
        self.send_frame(&wire::message(message));
    }

    fn send_frame(&self, frame: &[u8]) {
        // `relay_output` notices a holder that has gone.
        let _ = locked(&self.to_holder).write_all(frame);
    }

    pub(crate) fn stop(&self, ending: Ending) {
        let status = ending.status;
        *locked(&self.ending) = Some(ending);
        self.send(&ToHolder::Stop { status });
    }

    fn relay_output(
        self: &Arc<Self>,
        mut from_holder: impl Read,
        mut tell: impl FnMut(Told),
    ) -> io::Result<Option<Ending>> {
        let (mut decoder, mut buffer, mut output) = (Decoder::default(), vec![0; 1 << 16], Vec::new());
        loop {
            match from_holder.read(&mut buffer) {
                Ok(0) => return Err(io::Error::other("it was killed or crashed")),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => decoder.push(&buffer[..count?]),
            }
            while let Some(frame) = decoder.pop().map_err(io::Error::other)? {
                let message = match frame {
                    Frame::Bytes(bytes) => {
                        output.extend_from_slice(bytes);
                        continue;
                    }
                    Frame::Message(message) => message,
                };
                self.show(&mut output);
                match message {
                    ToClient::RelayKeys => self.in_background(Self::relay_keys),
                    ToClient::NotRaw => self.in_background(Self::await_raw_mode),
                    ToClient::HungUp => self.hang_up(),
                    ToClient::Undo(undo) => *locked(&self.undo) = undo,
                    // The agent has tidied the screen itself, as far as it wants to.
                    ToClient::Suspend => self.suspend(),
                    ToClient::Result(text) => tell(Told::Result(text)),
                    ToClient::Note(text) => tell(Told::Note(text)),
                    ToClient::Ended(ending) => return Ok(Some(ending)),
                    ToClient::Detached => return Ok(None),
                    ToClient::Refused(why) if !self.is_owner => return Err(io::Error::other(why)),
                    ToClient::Accepted(_)
                    | ToClient::Queued { .. }
                    | ToClient::Refused(_)
                    | ToClient::Settled(_)
                    | ToClient::Size(_)
                    | ToClient::View(_) => {}
                }
            }
            self.show(&mut output);
        }
    }

    fn show(&self, output: &mut Vec<u8>) {
        let guard = locked(&self.undo);
        let shown = Unbuffered.write_all(output);
        drop(guard);
        output.clear();
        if shown.is_err() {
            self.hang_up();
        }
    }

    fn relay_keys(&self) {
        let mut buffer = vec![0; 1 << 14];
        while let Ok(count @ 1..) = Unbuffered.read(&mut buffer) {
            self.send_frame(&wire::bytes(&buffer[..count]));
        }
        self.hang_up();
    }

    /// A password prompt, for one, borrows the terminal and then puts its modes back.
    fn await_raw_mode(&self) {
        while self.settings.as_ref().is_some_and(|settings| !settings.is_raw()) {
            thread::sleep(Duration::from_millis(100));
        }
        self.send(&ToHolder::Resumed);
    }

    fn obey(&self, requests: impl Iterator<Item = Request>) {
        for request in requests {
            match request {
                Request::Resize => self.send_size(),
                Request::Continue => self.take_terminal(),
                Request::Suspend => {
                    self.send(&ToHolder::Suspended);
                    let _output_waits = self.give_terminal_back();
                    self.suspend();
                }
                Request::HangUp => self.hang_up(),
                // The holder has its orders, and needs no client to carry them out.
                Request::Terminate(status) if !self.is_owner || locked(&self.ending).is_some() => {
                    self.leave(status)
                }
                Request::Terminate(status) => self.stop(Ending::quiet(status)),
            }
        }
    }

    fn send_size(&self) {
        if let Some(size) = terminal::size() {
            self.send(&ToHolder::Resize(size));
        }
    }

    fn suspend(&self) {
        self.settings.iter().for_each(Settings::restore);
        terminal::suspend();
        self.take_terminal();
    }

    fn take_terminal(&self) {
        if self.settings.as_ref().is_some_and(|settings| settings.make_raw().is_ok()) {
            self.send_size();
            self.send(&ToHolder::Resumed);
        }
    }

    fn give_terminal_back(&self) -> MutexGuard<'_, String> {
        let mut undo = locked(&self.undo);
        let _ = Unbuffered.write_all(std::mem::take(&mut *undo).as_bytes());
        self.settings.iter().for_each(Settings::restore);
        undo
    }

    /// The terminal has closed. The agent carries on.
    fn hang_up(&self) {
        self.leave(HUNG_UP);
    }

    fn leave(&self, status: i32) -> ! {
        self.send(&ToHolder::Suspended);
        let _output_waits = self.give_terminal_back();
        std::process::exit(status);
    }
}
