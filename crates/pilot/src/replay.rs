//! Plays an asciicast v2 recording to an observer, and reports its verdict at each mark.

use std::rc::Rc;
use std::time::{Duration, Instant};

use aye_proto::{ErrorKind, Size, State};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clock::Clock;
use crate::observer::Observer;
use crate::profile::Profile;

/// The event code under which Aye records what a hook was told. Players skip it.
pub const HOOK: &str = "h";
/// The event code under which Aye records the end of a process.
pub const EXIT: &str = "x";
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Explanation {
    pub at: f64,
    pub state: State,
    pub pick: Option<String>,
    pub error: Option<ErrorKind>,
    pub why: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CastError {
    #[error("it does not begin with an asciicast header: {0}")]
    Header(serde_json::Error),
    #[error("it is asciicast version {0}, and Aye reads version 2")]
    Version(u32),
    #[error("it is not an event of the form [seconds, code, text]: {0}")]
    Event(String),
}

pub struct Replay {
    profile: Rc<Profile>,
    observer: Observer,
    began: Instant,
    now: Instant,
}

impl Replay {
    /// `began` stands for the recording's time zero.
    pub fn new(profile: Rc<Profile>, header: &str, began: Instant) -> Result<Self, CastError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
            #[serde(flatten)]
            rest: Value,
        }
        #[derive(Deserialize)]
        struct Dimensions {
            width: u16,
            height: u16,
        }
        let header: Header =
            serde_json::from_str(header.trim_start_matches('\u{feff}')).map_err(CastError::Header)?;
        if header.version != 2 {
            return Err(CastError::Version(header.version));
        }
        let Dimensions { width, height } = serde_json::from_value(header.rest).map_err(CastError::Header)?;
        let observer = Observer::new(Rc::clone(&profile), Size { columns: width, rows: height }, None, began);
        Ok(Self { profile, observer, began, now: began })
    }

    /// Plays one line. A mark's label is never read.
    pub fn line(&mut self, line: &str) -> Result<Option<Explanation>, CastError> {
        let (at, code, data): (f64, String, String) =
            serde_json::from_str(line).map_err(|error| CastError::Event(error.to_string()))?;
        let offset = Duration::try_from_secs_f64(at).ok().filter(|offset| *offset <= LONGEST);
        self.advance(offset.ok_or_else(|| CastError::Event(format!("{at} is not a time")))?);
        match code.as_str() {
            "o" => self.output(data.as_bytes()),
            "r" => {
                let size = data
                    .split_once('x')
                    .and_then(|(columns, rows)| columns.parse().ok().zip(rows.parse().ok()));
                let (columns, rows) =
                    size.ok_or_else(|| CastError::Event(format!("`{data}` is not a size")))?;
                self.observer.resize(Size { columns, rows }, self.now);
            }
            HOOK => drop(self.observer.hook(&serde_json::from_str(&data).unwrap_or_default(), self.now)),
            EXIT => {
                self.observer =
                    Observer::new(Rc::clone(&self.profile), self.observer.screen.size(), None, self.now)
            }
            "m" => return Ok(Some(self.explain(at))),
            _ => {}
        }
        Ok(None)
    }

    /// Lets time pass, and reads the screen when a holder would have.
    pub fn advance(&mut self, since_start: Duration) {
        self.now = self.now.max(self.began + since_start);
        if let Some(due) = self.observer.look_due().filter(|due| *due <= self.now) {
            self.observer.look(&mut Clock::at(due));
        }
    }

    pub fn output(&mut self, bytes: &[u8]) {
        self.observer.output(bytes, self.now);
        self.observer.screen.take_replies();
        self.observer.screen.take_scrolled();
    }

    pub fn explain(&mut self, at: f64) -> Explanation {
        self.observer.look(&mut Clock::at(self.now));
        let verdict = &self.observer.verdict;
        let pick = verdict.answer.as_ref().map(|answer| answer.pick.clone());
        Explanation { at, state: verdict.state, pick, error: verdict.error(), why: verdict.why.clone() }
    }

    /// The seconds played so far.
    pub fn position(&self) -> f64 {
        (self.now - self.began).as_secs_f64()
    }
}
