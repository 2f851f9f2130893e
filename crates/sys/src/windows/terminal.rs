//! The person's console, as a client sees it.

use std::io::{self, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use aye_proto::Size;
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::{
    CONSOLE_MODE, CONSOLE_SCREEN_BUFFER_INFO, DISABLE_NEWLINE_AUTO_RETURN, ENABLE_PROCESSED_OUTPUT,
    ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode,
    GetConsoleScreenBufferInfo, SetConsoleMode,
};

use crate::Request;
use crate::reactor::Stream;

fn handles() -> [HANDLE; 2] {
    [io::stdin().as_raw_handle(), io::stdout().as_raw_handle()]
}

pub fn size() -> Option<Size> {
    let mut info = CONSOLE_SCREEN_BUFFER_INFO::default();
    // SAFETY: `info` is valid for the call to fill.
    if unsafe { GetConsoleScreenBufferInfo(handles()[1], &raw mut info) } == 0 {
        return None;
    }
    let window = info.srWindow;
    let (columns, rows) = (window.Right - window.Left + 1, window.Bottom - window.Top + 1);
    Some(Size { columns: columns.try_into().ok()?, rows: rows.try_into().ok()? })
}

/// A detached process cannot reach a console.
pub enum Device {}

impl Device {
    pub fn open() -> Option<Self> {
        None
    }

    pub fn number(&self) -> i32 {
        match *self {}
    }

    pub fn inherited(_: i32) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn stream(&self) -> io::Result<Stream> {
        match *self {}
    }

    pub fn rescue(self, _: &str) -> io::Result<()> {
        match self {}
    }
}

/// The input and output modes that the console had when it was found.
pub struct Settings([CONSOLE_MODE; 2]);

fn set_modes(modes: [CONSOLE_MODE; 2]) -> io::Result<()> {
    for (handle, mode) in handles().into_iter().zip(modes) {
        // SAFETY: the handle is this process's own.
        if unsafe { SetConsoleMode(handle, mode) } == 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

impl Settings {
    pub fn save() -> io::Result<Self> {
        let mut modes = [0; 2];
        for (handle, mode) in handles().into_iter().zip(&mut modes) {
            // SAFETY: `mode` is valid for the call to fill.
            if unsafe { GetConsoleMode(handle, mode) } == 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Self(modes))
    }

    pub fn make_raw(&self) -> io::Result<()> {
        let output =
            ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING | DISABLE_NEWLINE_AUTO_RETURN;
        set_modes([ENABLE_VIRTUAL_TERMINAL_INPUT, self.0[1] | output])
    }

    pub fn is_raw(&self) -> bool {
        Self::save().is_ok_and(|now| now.0[0] == ENABLE_VIRTUAL_TERMINAL_INPUT)
    }

    pub fn restore(&self) {
        let _ = set_modes(self.0);
    }
}

/// The console with no buffering. The standard streams convert between UTF-8 and UTF-16.
pub struct Unbuffered;

impl Read for Unbuffered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(buffer)
    }
}

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = io::stdout().write(bytes)?;
        self.flush().map(|()| count)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Windows has no job control.
pub fn suspend() {}

/// Watches the console's size, since a resize reaches no program that reads its input as text.
pub fn requests(on_terminal: bool) -> io::Result<impl Iterator<Item = Request> + Send> {
    let mut known = size();
    Ok(std::iter::from_fn(move || {
        while on_terminal && size() == known {
            std::thread::sleep(Duration::from_millis(250));
        }
        known = size();
        on_terminal.then_some(Request::Resize)
    }))
}
