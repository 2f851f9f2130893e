//! Takes the terminal, and gives it back as it was, however the program ends.

use std::io::{self, Write};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use aye_sys::terminal::{self, Unbuffered};
use aye_sys::{Request, locked};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};

use crate::background::{self, Heard, Listener};
use crate::engine::Input;

/// Bracketed paste, and keys such as Shift+Enter.
const MODES_ON: &str = "\x1b[?2004h\x1b[>1u";
const MODES_OFF: &str = "\x1b[<u\x1b[?2004l\x1b[?2026l\x1b[?25h\x1b[m";

const ANSWER_TIME: Duration = Duration::from_millis(30);

/// It would be lost among the rows, so it is printed once the terminal is back.
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

pub fn last_panic() -> String {
    locked(&LAST_PANIC).clone()
}

pub fn write(bytes: &str) {
    // A terminal that has closed says so by a signal.
    let _ = Unbuffered.write_all(bytes.as_bytes());
}

/// Columns and rows.
pub fn size() -> (usize, usize) {
    terminal::size().map_or((80, 24), |it| (usize::from(it.columns).max(4), it.rows.into()))
}

/// Tells a terminal or a holder what the agent is doing, by OSC 7501.
pub fn report(fields: &str, message: &str) -> String {
    format!(
        "\x1b]7501;{fields}:msg={}\x1b\\",
        BASE64_STANDARD.encode(aye_proto::text::beginning(message, 700))
    )
}

pub fn copy(text: &str) {
    write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)));
}

pub fn opens_the_editor(event: &Event) -> bool {
    matches!(event, Event::Key(key) if key.code == KeyCode::Char('g') && key.modifiers == KeyModifiers::CONTROL)
}

pub struct Terminal {
    read_on: Sender<()>,
    background_known: Receiver<()>,
    is_alternate: bool,
}

impl Terminal {
    pub fn take(inputs: &Sender<Input>) -> io::Result<Self> {
        let (requests, signals, keys) = (terminal::requests(true)?, inputs.clone(), inputs.clone());
        std::panic::set_hook(Box::new(|panic| *locked(&LAST_PANIC) = panic.to_string()));
        let (read_on, may_read) = mpsc::channel();
        let (answered, background_known) = mpsc::sync_channel(1);
        let own = Self { read_on, background_known, is_alternate: false };
        own.enter()?;
        write(background::QUESTION);
        std::thread::spawn(move || requests.map(Input::Signal).all(|it| signals.send(it).is_ok()));
        std::thread::spawn(move || {
            let mut listener = Listener::default();
            while let Ok(event) = crossterm::event::read() {
                match listener.hear(&event) {
                    Heard::Other => {}
                    Heard::Part => continue,
                    Heard::End => {
                        let _ = answered.try_send(());
                        continue;
                    }
                }
                if matches!(event, Event::Key(key) if key.kind == KeyEventKind::Release) {
                    continue;
                }
                // This thread would take the editor's keys.
                let waits = opens_the_editor(&event);
                if keys.send(Input::Terminal(event)).is_err() || waits && may_read.recv().is_err() {
                    return;
                }
            }
            let _ = keys.send(Input::Signal(Request::HangUp));
        });
        Ok(own)
    }

    /// Some terminals never say.
    pub fn await_background(&self) {
        let _ = self.background_known.recv_timeout(ANSWER_TIME);
    }

    fn enter(&self) -> io::Result<()> {
        crossterm::terminal::enable_raw_mode().map(|()| write(MODES_ON))
    }

    fn leave(&mut self) {
        self.use_alternate_screen(false);
        write(MODES_OFF);
        let _ = crossterm::terminal::disable_raw_mode();
    }

    pub fn use_alternate_screen(&mut self, is_wanted: bool) {
        if std::mem::replace(&mut self.is_alternate, is_wanted) != is_wanted {
            write(if is_wanted { "\x1b[?1049h" } else { "\x1b[?1049l" });
        }
    }

    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> T {
        self.leave();
        let outcome = borrower();
        let _ = self.enter();
        outcome
    }

    /// Call it once for each key that opens the editor.
    pub fn read_on(&self) {
        let _ = self.read_on.send(());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        write(&report("state=clear", ""));
        self.leave();
        if std::thread::panicking() {
            eprintln!(
                "\nay: {}\n    The session is saved, and `ay code --continue` goes on with it.",
                last_panic()
            );
        }
    }
}
