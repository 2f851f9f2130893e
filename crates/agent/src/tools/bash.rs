//! The Bash tool.

use std::time::Duration;

use aye_llm::Outcome;
use tokio::time::{Instant, sleep, timeout};

use super::Bash;
use crate::calls::Done;
use crate::context::prompt::reminder;
use crate::session::Entry;
use crate::shell::Job;
use crate::turn::Thread;
use crate::{Agent, CallView, Event, Fault};

const USUAL: Duration = Duration::from_mins(2);
const LONGEST: Duration = Duration::from_mins(15);
const GLANCE: Duration = Duration::from_millis(150);
const MAX_OUTPUT: usize = 30_000;
const SANDBOX_HINT: &str = "\n[If the sandbox refused a write outside the project, and the task needs it, call again with unsandboxed set. The user is then asked.]";

/// It is killed once `patience` has run out, and what it printed until then is kept.
async fn finish(mut job: Job, patience: Duration, show: impl Fn(String)) -> Outcome {
    let (deadline, mut shown) = (Instant::now() + patience, 0);
    let trouble = loop {
        match timeout(GLANCE, job.wait()).await {
            Ok(Ok(status)) if status.success() => break None,
            Ok(Ok(status)) => break Some(status.to_string()),
            Ok(Err(error)) => break Some(error.to_string()),
            Err(_) if job.status().is_some() => {
                break job.wait().await.ok().filter(|it| !it.success()).map(|it| it.to_string());
            }
            Err(_) if Instant::now() >= deadline => {
                job.kill();
                let _ = job.wait().await;
                break Some(format!(
                    "it was killed after {:.1} s; give a longer timeout, or run it in the background",
                    patience.as_secs_f64()
                ));
            }
            Err(_) => {}
        }
        let output = job.output();
        if std::mem::replace(&mut shown, output.size()) != shown {
            show(output.last_lines(4));
        }
    };
    let text = job.output().take();
    let ending = trouble.as_ref().map(|it| format!("{}[{it}]", if text.is_empty() { "" } else { "\n" }));
    Outcome { text: text + &ending.unwrap_or_default(), is_error: trouble.is_some(), images: Vec::new() }
}

impl Agent {
    pub(crate) async fn bash(&self, thread: &Thread<'_>, bash: &Bash, id: &str) -> Result<Done, String> {
        let patience = bash.timeout.filter(|it| *it > 0).map(|it| Duration::from_millis(it).min(LONGEST));
        if bash.command.is_empty() {
            return self.look_at_job(bash, patience.unwrap_or_default()).await.map(Done::from);
        }
        let sandbox = self.options.sandbox.as_ref().filter(|_| !bash.unsandboxed);
        let started =
            self.shell.start(&bash.command, sandbox, &self.keys.borrow(), thread.room().min(MAX_OUTPUT));
        let job = started.map_err(|error| format!("The command did not start: {error}."))?;
        if bash.run_in_background {
            let number = job.number;
            self.shell.jobs.borrow_mut().insert(number, job);
            self.shell.foreground.take();
            return Ok(format!("It runs as job {number}. Call Bash with job {number} for its output. It is ended when this session is.").into());
        }
        let show = |text| self.show(thread, Event::Progress { id: id.into(), text });
        let mut outcome = finish(job, patience.unwrap_or(USUAL), show).await;
        self.shell.foreground.take();
        if sandbox.is_some()
            && outcome.is_error
            && ["Permission denied", "not permitted", "EACCES"].iter().any(|it| outcome.text.contains(it))
        {
            outcome.text += SANDBOX_HINT;
        }
        Ok(Done { outcome, diff: None })
    }

    async fn look_at_job(&self, bash: &Bash, patience: Duration) -> Result<String, String> {
        let (number, deadline) =
            (bash.job.ok_or("Give a command, or the number of a job.")?, Instant::now() + patience);
        let with_job =
            |act: &mut dyn FnMut(&mut Job) -> bool| self.shell.jobs.borrow_mut().get_mut(&number).map(act);
        let missing = || format!("There is no job {number}. Jobs end with the process that started them.");
        if bash.kill {
            with_job(&mut |job| {
                job.kill();
                true
            });
        }
        while with_job(&mut |job| job.status().is_none()).ok_or_else(missing)? {
            if !bash.kill && Instant::now() >= deadline {
                let output = self.shell.jobs.borrow().get(&number).map(|job| job.output().take());
                return Ok(format!("{}\n[Job {number} still runs.]", output.unwrap_or_default()));
            }
            sleep(Duration::from_millis(20)).await;
        }
        let job = self.shell.jobs.borrow_mut().remove(&number).ok_or_else(missing)?;
        Ok(format!("{}\n[Job {number} has ended.]", finish(job, USUAL, drop).await.text))
    }

    /// The person's own command, which nothing holds or confines. The model is told of it.
    pub async fn run_for_person(&self, line: &str) -> Result<(), Fault> {
        let id = uuid::Uuid::new_v4().to_string();
        let job = self.shell.start(line, None, &self.keys.borrow(), MAX_OUTPUT)?;
        self.tell(Event::Called(CallView {
            id: id.clone(),
            name: "!".into(),
            subject: line.into(),
            input: Default::default(),
        }));
        let mut outcome =
            finish(job, Duration::from_hours(24), |text| self.tell(Event::Progress { id: id.clone(), text }))
                .await;
        self.shell.foreground.take();
        outcome.text = self.hide_keys(&outcome.text);
        let text =
            reminder(&format!("The user ran `{}`, which printed:\n{}", self.hide_keys(line), outcome.text));
        self.tell(Event::Finished { id, outcome, diff: None });
        self.log(Entry::Reminder { text, source: None })
    }
}
