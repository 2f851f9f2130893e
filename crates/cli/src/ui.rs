//! The only place that prints. Results go to stdout, and everything else to stderr.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use aye_proto::text::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

static PIPE_CLOSED: AtomicBool = AtomicBool::new(false);
static OUTPUT_LOST: AtomicBool = AtomicBool::new(false);

/// `text` may hold Aye's own styles, which are dropped where they are not wanted.
pub fn out(text: &str) {
    note_outcome(writeln!(anstream::stdout(), "{}", text.strip_suffix('\n').unwrap_or(text)));
}

/// Writes bytes as they are, so they must be safe for a terminal or not meant for one.
pub fn raw(bytes: &[u8]) {
    note_outcome(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()));
}

/// What another process of Aye's printed for this one.
pub fn relayed(stdout: &str, stderr: &str) {
    note_outcome(write!(anstream::stdout(), "{stdout}"));
    let _ = write!(anstream::stderr(), "{stderr}");
}

fn note_outcome(written: io::Result<()>) {
    match written {
        // A reader that has closed its pipe has what it wanted.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => PIPE_CLOSED.store(true, Ordering::Relaxed),
        Err(error) if !OUTPUT_LOST.swap(true, Ordering::Relaxed) => {
            note(&format!("cannot write the output: {error}"));
        }
        _ => {}
    }
}

/// Some result could not be written, so the command has not succeeded.
pub fn output_was_lost() -> bool {
    OUTPUT_LOST.load(Ordering::Relaxed)
}

/// There is no point in printing more.
pub fn output_has_ended() -> bool {
    PIPE_CLOSED.load(Ordering::Relaxed) || output_was_lost()
}

pub fn json(value: &impl serde::Serialize) {
    let mut bytes = serde_json::to_vec(value).unwrap_or_default();
    bytes.push(b'\n');
    raw(&bytes);
}

pub fn note(text: &str) {
    aside(&format!("{BOLD}ay:{BOLD:#} {}", printable(text)));
}

/// `text` is Aye's own, and may hold its styles.
pub fn aside(text: &str) {
    // One write, so that no other process's line lands inside this one.
    let mut line = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stderr()));
    let _ = writeln!(line, "{text}").and_then(|()| io::stderr().write_all(&line.into_inner()));
}

pub fn hint(text: &str) {
    aside(&format!("    {}", printable(text).replace('\n', "\n    ")));
}

/// Asks on the terminal. Anything but a yes is a no.
pub fn confirm(question: &str) -> bool {
    let _ = write!(anstream::stderr(), "{} [y/N] ", printable(question));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
