//! How another thread steers a running agent.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};

use aye_sys::locked;
use tokio::sync::watch;

use crate::{Mode, Prompt};

#[derive(Default)]
pub struct Controls {
    mode: Mutex<Mode>,
    waiting: Mutex<VecDeque<Prompt>>,
    interrupted: watch::Sender<bool>,
}

impl Controls {
    pub fn mode(&self) -> Mode {
        *locked(&self.mode)
    }

    /// It holds from the next call on.
    pub fn set_mode(&self, mode: Mode) {
        *locked(&self.mode) = mode;
    }

    /// Prompts that a running turn takes up before its next request.
    pub fn waiting(&self) -> MutexGuard<'_, VecDeque<Prompt>> {
        locked(&self.waiting)
    }

    pub fn interrupt(&self) {
        self.interrupted.send_replace(true);
    }

    /// Call it before handing over the next piece of work, so that no interrupt of that can be missed.
    pub fn resume(&self) {
        self.interrupted.send_replace(false);
    }

    /// `None` if it was interrupted, which drops `work` where it stands.
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut interrupted = self.interrupted.subscribe();
        tokio::select! {
            biased;
            _ = interrupted.wait_for(|it| *it) => None,
            done = work => Some(done),
        }
    }
}
