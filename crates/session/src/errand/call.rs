//! Runs a CLI once with no interface, and passes on what it says.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ExitStatus, Stdio};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use aye_pilot::profile::Library;
use aye_pilot::stream::{self, News, Stream};
use aye_proto::text::ending;
use aye_store::Home;
use aye_sys::Program;
use serde::{Deserialize, Serialize};

use super::Outcome;

/// A longer line is read in parts, none of which is an event.
const MAX_LINE: u64 = 64 << 20;
const MAX_STDERR: usize = 2000;
/// A process that the call has left running may hold its pipes open.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub cli: String,
    pub argv: Vec<String>,
    pub env: Vec<(String, Option<OsString>)>,
    pub stdin: String,
}

enum Output {
    Out(String),
    Err(String),
    Ended(io::Result<ExitStatus>),
}

fn pass_on(pipe: impl Read + Send + 'static, kind: fn(String) -> Output, to: SyncSender<Output>) {
    thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
        while reader.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
            && to.send(kind(String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end().into())).is_ok()
        {
        }
    });
}

impl Call {
    pub(super) fn run(self, mut tell: impl FnMut(News) -> io::Result<()>) -> Outcome<stream::Outcome> {
        let profile = Library::new(Home::find()?.profiles()).load(&self.cli)?;
        let folder = std::env::current_dir()?.to_string_lossy().into_owned();
        let argv = self.argv.into_iter().map(|word| if word == "{cwd}" { folder.clone() } else { word });
        let mut command = Program { argv: argv.collect(), env: self.env, writable: None }.command();
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| match error.kind() {
            io::ErrorKind::ArgumentListTooLong => {
                format!("the prompt is too long for {}, which takes it as an argument", self.cli)
            }
            _ => format!("cannot run {}: {error}", self.cli),
        })?;
        let (sender, outputs) = mpsc::sync_channel(64);
        child.stdout.take().into_iter().for_each(|pipe| pass_on(pipe, Output::Out, sender.clone()));
        child.stderr.take().into_iter().for_each(|pipe| pass_on(pipe, Output::Err, sender.clone()));
        thread::spawn(move || {
            // A CLI that does not read its prompt fails in its own words.
            let _ = child.stdin.take().map(|mut stdin| stdin.write_all(self.stdin.as_bytes()));
            sender.send(Output::Ended(child.wait()))
        });

        let (mut stream, mut stderr, mut ended) =
            (Stream::new(&profile), String::new(), None::<(ExitStatus, Instant)>);
        let patience = |ended: Option<(ExitStatus, Instant)>| {
            ended.map_or(Some(Duration::MAX), |(_, at)| LAST_OUTPUT.checked_sub(at.elapsed()))
        };
        while let Some(output) = patience(ended).and_then(|patience| outputs.recv_timeout(patience).ok()) {
            match output {
                Output::Out(line) => stream.line(&line).into_iter().try_for_each(&mut tell)?,
                Output::Err(line) => stderr = ending(&format!("{stderr}{line}\n"), MAX_STDERR),
                Output::Ended(status) => ended = Some((status?, Instant::now())),
            }
        }
        let (last, outcome) = stream.end(
            ended.and_then(|(status, _)| status.code()),
            &anstream::adapter::strip_str(&stderr).to_string(),
        );
        last.into_iter().try_for_each(tell)?;
        Ok(outcome)
    }
}
