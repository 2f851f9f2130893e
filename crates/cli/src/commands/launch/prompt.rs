//! Where a prompt comes from besides the command line: standard input, and the project's skills.

use std::io::{self, BufRead, Read};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use aye_pilot::{MAX_PROMPT, is_command};
use aye_session::project;

use crate::failure::Failure;
use crate::ui;

/// A script may leave stdin open with nothing to say, and should learn why nothing happens.
const FIRST_BYTE: Duration = Duration::from_secs(3);
/// A detached agent is often started with no prompt, by a program that leaves stdin open.
const FIRST_BYTE_DETACHED: Duration = Duration::from_millis(100);

/// Puts `skills` before the prompt and checks its size. `None` for a blank prompt.
pub fn complete(prompt: &str, skills: Option<&str>) -> Result<Option<String>, Failure> {
    let prompt = prompt.trim_start_matches('\u{feff}');
    // `/etc is too large` is about a folder.
    let names_a_path =
        is_command(prompt) && prompt.split_whitespace().next().is_some_and(|word| Path::new(word).exists());
    let prompt = &format!("{}{prompt}", if names_a_path { " " } else { "" });
    let whole = match skills {
        _ if prompt.trim().is_empty() => return Ok(None),
        // A command only counts at the very start.
        Some(skills) if !is_command(prompt) => format!("{skills}\n\n---\n\n{prompt}"),
        _ => prompt.to_owned(),
    };
    if whole.len() > MAX_PROMPT {
        return Err(too_long());
    }
    Ok(Some(whole))
}

fn too_long() -> Failure {
    Failure::usage("the prompt is over the limit of 1 MiB")
        .with_hint("Put the text in a file, and name the file in the prompt.")
}

/// Whether stdin has text, or its end, within `wait`.
pub fn stdin_is_ready(wait: Duration) -> bool {
    let (arrived, first_byte) = mpsc::channel();
    thread::spawn(move || arrived.send(io::stdin().lock().fill_buf().is_ok()));
    first_byte.recv_timeout(wait).is_ok()
}

/// For a launch that was given no prompt.
pub fn from_stdin(is_detached: bool) -> Result<String, Failure> {
    match stdin_is_ready(if is_detached { FIRST_BYTE_DETACHED } else { FIRST_BYTE }) {
        true => {}
        false if is_detached => {
            ui::note("stdin is open but silent, so there is no prompt; give - as the prompt to wait for it");
            return Ok(String::new());
        }
        false => ui::note("waiting for a prompt on stdin; if none is coming, redirect stdin from /dev/null"),
    }
    read_stdin()
}

pub fn read_stdin() -> Result<String, Failure> {
    let mut bytes = Vec::new();
    match io::stdin().take(MAX_PROMPT as u64 + 1).read_to_end(&mut bytes) {
        // `nohup` leaves a stdin that cannot be read.
        Err(error) if !bytes.is_empty() => return Err(error.into()),
        _ => {}
    }
    if bytes.len() > MAX_PROMPT {
        return Err(too_long());
    }
    String::from_utf8(bytes)
        .map_err(|error| Failure::usage(format!("the prompt on stdin is not UTF-8: {error}")))
}

/// The header of each SKILL.md from `folder` up to the git root, nearest first.
pub fn skills(folder: &Path) -> Result<Option<String>, Failure> {
    let mut headers = Vec::new();
    for folder in project::folders(folder) {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_skill =
            |path: &Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
        let Some(path) = paths.filter(|path| is_skill(path) && path.is_file()).min() else { continue };
        let read = fs::File::open(&path).and_then(|file| aye_proto::text::read(file, MAX_PROMPT as u64));
        let text = read.map_err(|error| {
            Failure::usage(format!("cannot read {}: {error}", path.display()))
                .with_hint("Mend it, or leave out --use-skills.")
        })?;
        headers.extend(Some(header(&text)).filter(|header| !header.is_empty()));
    }
    let lead = "The skills of this project, the most specific first. Each SKILL.md has the details.";
    Ok((!headers.is_empty()).then(|| format!("{lead}\n\n{}", headers.join("\n\n---\n\n"))))
}

/// Everything before the first `## ` heading, front matter included.
fn header(text: &str) -> String {
    let mut in_code = false;
    let lines = text.lines().take_while(|line| {
        in_code ^= line.starts_with("```");
        in_code || !line.starts_with("## ")
    });
    lines.collect::<Vec<_>>().join("\n").trim().to_owned()
}
