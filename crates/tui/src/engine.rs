//! The thread that the agent lives on, and the queue by which everything reaches the interface.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use aye_agent::{Agent, Controls, Event, Fault, Options};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::app::App;

const LAST_WORK: Duration = Duration::from_secs(5);

/// What the interface does with the outcome of a job.
pub type Then = Box<dyn FnOnce(&mut App) + Send>;
type Job = Box<dyn for<'a> FnOnce(&'a Agent) -> Pin<Box<dyn Future<Output = Then> + 'a>> + Send>;

pub enum Input {
    Terminal(crossterm::event::Event),
    Signal(aye_sys::Request),
    Agent(Event),
    Done(Then),
    /// A query, and the paths that fit it.
    Files(String, Vec<String>),
    /// The engine's thread is gone.
    Crashed,
}

struct Watch(Sender<Input>);

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.0.send(Input::Crashed);
    }
}

pub struct Engine {
    jobs: Option<UnboundedSender<Job>>,
    ended: mpsc::Receiver<Result<(), Fault>>,
    pub controls: Arc<Controls>,
}

impl Engine {
    /// Returns once the session is open.
    pub fn start(options: Options, inputs: Sender<Input>) -> Result<Self, Fault> {
        let ((jobs, mut queued), (opened, ended), controls) =
            (unbounded_channel::<Job>(), mpsc::channel(), Arc::<Controls>::default());
        let (own, runtime) =
            (controls.clone(), tokio::runtime::Builder::new_current_thread().enable_all().build()?);
        let work = move || {
            let (_watch, events) = (Watch(inputs.clone()), inputs.clone());
            runtime.block_on(async {
                let agent =
                    match Agent::open(options, own, move |event| drop(events.send(Input::Agent(event)))) {
                        Ok(agent) => agent,
                        Err(fault) => return drop(opened.send(Err(fault))),
                    };
                let _ = opened.send(Ok(()));
                while let Some(job) = queued.recv().await {
                    let _ = inputs.send(Input::Done(job(&agent).await));
                }
                // There is nobody left to tell of a failure.
                let _ = agent.record_mode();
            });
            runtime.shutdown_background();
        };
        // The guard recurses, and is sized for a main thread.
        std::thread::Builder::new().stack_size(8 << 20).spawn(work)?;
        ended.recv().map_err(Fault::new)??;
        Ok(Self { jobs: Some(jobs), ended, controls })
    }

    /// Jobs run one after another.
    pub fn run(&self, job: impl AsyncFnOnce(&Agent) -> Then + Send + 'static) {
        if let Some(jobs) = &self.jobs {
            let _ = jobs.send(Box::new(move |agent| Box::pin(job(agent))));
        }
    }
}

/// The agent ends its commands and servers as it goes.
impl Drop for Engine {
    fn drop(&mut self) {
        self.controls.interrupt();
        self.jobs = None;
        let _ = self.ended.recv_timeout(LAST_WORK);
    }
}
