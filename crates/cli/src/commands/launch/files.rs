//! Checks the files that a launch will write, before any agent starts.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aye_sys::files::{append, for_holder};

use crate::failure::Failure;

/// The path by which the holder appends to `path`.
pub fn log(flag: &str, path: &Path) -> Result<PathBuf, Failure> {
    let named = for_holder(path).map_err(|error| cannot(flag, path, &error))?;
    // Opening and closing a named pipe would end its reader.
    if !named.starts_with("/dev/fd") && fs::metadata(&named).map_or(true, |it| it.is_file() || it.is_dir()) {
        append(&named).map_err(|error| cannot(flag, path, &error))?;
    }
    Ok(named)
}

/// An earlier recording is replaced. Any other file is not.
pub fn recording(path: &Path) -> Result<PathBuf, Failure> {
    if fs::metadata(path).is_ok_and(|it| it.is_file() && it.len() > 0) {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(200).read_to_end(&mut start))
            .map_err(|error| cannot("--record", path, &error))?;
        let start = String::from_utf8_lossy(&start).replace(' ', "");
        if !start.starts_with("{\"version\":2,\"width\":") {
            let message = format!("{} exists and is not a recording", path.display());
            return Err(Failure::usage(message).with_hint("Give --record another name."));
        }
        File::create(path).map_err(|error| cannot("--record", path, &error))?;
    }
    log("--record", path)
}

fn cannot(flag: &str, path: &Path, error: &io::Error) -> Failure {
    let hint =
        format!("Give {flag} a file in a folder that exists, that you may write in, and that has room.");
    Failure::usage(format!("cannot write {}: {error}", path.display())).with_hint(hint)
}
