//! A terminal that nobody types at. It has a thread, so that it answers queries while the soak waits.

use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use aye_testkit::{Signal, Terminal, kill};

pub enum Act {
    Resize(u16, u16),
    KillTheClient,
    Close,
}

pub struct Window {
    acts: Sender<Act>,
    thread: JoinHandle<()>,
}

impl Window {
    pub fn open(command: Command) -> Self {
        let (acts, ordered) = channel();
        let thread = std::thread::spawn(move || {
            let (mut terminal, mut is_busy) = (Terminal::run(command, 100, 40), false);
            while !terminal.has_ended() {
                match ordered.recv_timeout(Duration::from_millis(if is_busy { 0 } else { 100 })) {
                    Ok(Act::Resize(columns, rows)) => terminal.resize(columns, rows),
                    Ok(Act::KillTheClient) => kill(terminal.pid(), Signal::KILL),
                    Ok(Act::Close) | Err(RecvTimeoutError::Disconnected) => return terminal.close(),
                    Err(RecvTimeoutError::Timeout) => is_busy = terminal.pump(),
                }
                terminal.raw.clear();
            }
        });
        Self { acts, thread }
    }

    pub fn is_open(&self) -> bool {
        !self.thread.is_finished()
    }

    pub fn act(&self, act: Act) {
        // Its client may have just ended.
        let _ = self.acts.send(act);
    }
}
