//! The thin client: starts a holder, then only carries bytes and signals between it and the terminal.

use std::io::{self, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use aye_proto::wire::{self, Decoder, Frame, Terminal, ToClient, ToHolder};
use aye_proto::{Ending, Launch, Size, status};
use aye_sys::terminal::{self, Device, Settings, Unbuffered};
use aye_sys::{Request, process, tree};

use crate::environment::marker;

/// For a terminal that does not know its own size.
const UNKNOWN_SIZE: Size = Size { columns: 80, rows: 24 };
const HUNG_UP: i32 = 129;

/// What a holder has for a person to read, apart from the agent's own screen.
pub enum Told {
    Result(String),
    Note(String),
}

/// Gives a prompt that was not ready at the launch. It runs on a thread of its own.
pub type LatePrompt = Box<dyn FnOnce() -> Result<Option<String>, Ending> + Send>;

struct Client {
    to_holder: Mutex<ChildStdin>,
    /// `None` with no terminal.
    settings: Option<Settings>,
    /// Also the lock on writing to the terminal.
    undo: Mutex<String>,
    /// An ending of the client's own, which outranks the holder's.
    ending: Mutex<Option<Ending>>,
}

/// Runs an agent to its end. `hold` is the command that makes this program a holder.
pub fn run(
    launch: Launch,
    on_terminal: bool,
    late_prompt: Option<LatePrompt>,
    mut hold: Command,
    mut tell: impl FnMut(Told),
) -> io::Result<Ending> {
    let requests = terminal::requests(on_terminal)?;
    let settings = on_terminal.then(Settings::save).transpose()?;
    let device = on_terminal.then(Device::open).flatten();
    let mut holder =
        process::spawn_holder(hold.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()))?;
    let (to_holder, from_holder) =
        holder.stdin.take().zip(holder.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let client = Arc::new(Client {
        to_holder: to_holder.into(),
        settings,
        undo: Mutex::default(),
        ending: Mutex::default(),
    });
    if let Some(settings) = &client.settings {
        settings.make_raw()?;
    }

    let marker = marker(&launch.id);
    let terminal = on_terminal.then(|| Terminal {
        size: terminal::size().unwrap_or(UNKNOWN_SIZE),
        device: device.map(|it| it.number()),
    });
    client.send(&ToHolder::Launch {
        launch: Box::new(launch),
        terminal,
        prompt_follows: late_prompt.is_some(),
    });
    client.in_background(|client| client.obey(requests));
    if let Some(late_prompt) = late_prompt {
        client.in_background(|client| match late_prompt() {
            Ok(prompt) => client.send(&ToHolder::Prompt(prompt)),
            Err(ending) => client.stop(ending),
        });
    }

    // A note in the middle of the agent's screen would spoil it.
    let mut later = Vec::new();
    let ending =
        client.relay_output(from_holder, |told| if on_terminal { later.push(told) } else { tell(told) });
    drop(client.give_terminal_back());
    later.into_iter().for_each(tell);
    let ending = ending.unwrap_or_else(|error| {
        let _ = holder.kill();
        tree::end(&tree::marked(&marker), true);
        Ending::because(
            status::FAILED,
            format!("the agent's holder was lost ({error}), so the agent was stopped"),
        )
    });
    // It has nothing left to do, and should not outlive the command.
    let _ = holder.wait();
    Ok(locked(&client.ending).take().unwrap_or(ending))
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Client {
    fn in_background(self: &Arc<Self>, job: impl FnOnce(&Self) + Send + 'static) {
        let client = Arc::clone(self);
        thread::spawn(move || job(&client));
    }

    fn send(&self, message: &ToHolder) {
        self.send_frame(&wire::message(message));
    }

    fn send_frame(&self, frame: &[u8]) {
        // `relay_output` notices a holder that has gone.
        let _ = locked(&self.to_holder).write_all(frame);
    }

    fn stop(&self, ending: Ending) {
        let status = ending.status;
        *locked(&self.ending) = Some(ending);
        self.send(&ToHolder::Stop { status });
    }

    fn relay_output(
        self: &Arc<Self>,
        mut from_holder: ChildStdout,
        mut tell: impl FnMut(Told),
    ) -> io::Result<Ending> {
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
                    ToClient::Ended(ending) => return Ok(ending),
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
                Request::Terminate(status) if locked(&self.ending).is_some() => self.leave(status),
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
