//! Runs commands, and keeps the background ones.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use aye_store::Confinement;
use aye_sys::{locked, process, sandbox};
use tokio::sync::oneshot;

use crate::keys::Keys;
use crate::sweeper::{Sweeper, end_marked};
use crate::tools::output::Output;

const JOB_VARIABLE: &str = "AYE_CODE_JOB";
/// A process that a command leaves running may hold its pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(100);
const MAX_JOBS: usize = 32;
const QUIET: [(&str, &str); 6] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
];

/// Dropping one that still runs kills its whole tree.
pub struct Job {
    pub number: u32,
    pub line: String,
    child: tokio::process::Child,
    marker: String,
    output: Arc<Mutex<Output>>,
    closed: Option<oneshot::Receiver<()>>,
    is_announced: bool,
}

impl Job {
    pub fn output(&self) -> MutexGuard<'_, Output> {
        locked(&self.output)
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await?;
        if let Some(closed) = &mut self.closed {
            // It is quiet once nothing has come for that long, and a chatty leftover gets a second.
            for _ in 0..10 {
                let before = self.output.lock().map_or(0, |it| it.size());
                if tokio::time::timeout(LAST_OUTPUT, &mut *closed).await.is_ok()
                    || self.output.lock().map_or(0, |it| it.size()) == before
                {
                    break;
                }
            }
        }
        self.closed = None;
        Ok(status)
    }

    pub fn kill(&mut self) {
        end_marked(&self.marker);
        self.child.id().into_iter().for_each(process::end_group);
        let _ = self.child.start_kill();
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.status().is_none() {
            self.kill();
        }
    }
}

pub struct Shell {
    cwd: PathBuf,
    pub sweeper: Sweeper,
    started: Cell<u32>,
    pub jobs: RefCell<BTreeMap<u32, Job>>,
    /// The output of the command that is waited for.
    pub foreground: RefCell<Option<Arc<Mutex<Output>>>>,
}

impl Shell {
    pub fn new(cwd: PathBuf) -> Self {
        Self {
            cwd,
            sweeper: Sweeper::new(),
            started: 0.into(),
            jobs: RefCell::default(),
            foreground: None.into(),
        }
    }

    /// `room` is how many bytes of its output are shown at a time.
    pub fn start(
        &self,
        line: &str,
        confinement: Option<&Confinement>,
        keys: &Keys,
        room: usize,
    ) -> io::Result<Job> {
        if self.running() >= MAX_JOBS {
            return Err(io::Error::other(format!("{MAX_JOBS} jobs run already; end one first")));
        }
        self.started.update(|count| count + 1);
        let (number, (mut reader, writer)) = (self.started.get(), io::pipe()?);
        let writable = confinement.map(|it| &it.writable[..]);
        let mut command = match which::which("bash").or_else(|_| which::which("sh")) {
            Ok(shell) => {
                let mut command = sandbox::command(shell, writable);
                command.args(["-c", line]);
                command
            }
            Err(_) if writable.is_none() => process::shell(line),
            Err(_) => return Err(io::Error::other("neither bash nor sh is on the PATH")),
        };
        self.sweeper.adopt(&mut command, keys);
        let file = self.sweeper.folder()?.join(format!("job-{number}.txt"));
        command.envs(confinement.and_then(|it| it.temporary.as_ref()).map(|it| ("TMPDIR", it)));
        let job = format!("{}-{number}", self.sweeper.run);
        command.envs(QUIET).env(JOB_VARIABLE, &job).current_dir(&self.cwd);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let child = tokio::process::Command::from(command).spawn()?;

        let (output, (close, closed)) =
            (Arc::new(Mutex::new(Output::new(room, file, keys.clone()))), oneshot::channel());
        let sink = output.clone();
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                locked(&sink).push(&buffer[..count]);
            }
            close.send(())
        })?;
        self.foreground.replace(Some(output.clone()));
        Ok(Job {
            number,
            line: line.into(),
            child,
            marker: format!("{JOB_VARIABLE}={job}"),
            output,
            closed: Some(closed),
            is_announced: false,
        })
    }

    pub fn running(&self) -> usize {
        self.jobs.borrow_mut().values_mut().filter_map(|job| job.status().is_none().then_some(())).count()
    }

    /// One line for each background job that has ended since the last call.
    pub fn take_news(&self) -> Vec<String> {
        let news = |job: &mut Job| {
            let status = job.status().filter(|_| !job.is_announced)?;
            job.is_announced = true;
            Some(format!(
                "Job {} ({}) has ended, with {status}.",
                job.number,
                aye_proto::text::beginning(&job.line, 80)
            ))
        };
        self.jobs.borrow_mut().values_mut().filter_map(news).collect()
    }

    pub fn take_interrupted(&self) -> Option<String> {
        Some(self.foreground.take()?.lock().ok()?.take()).filter(|it| !it.is_empty())
    }
}
