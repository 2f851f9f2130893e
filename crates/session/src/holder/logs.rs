//! The files that a launch asked for: the text log, the event log and the recording.

use std::io;
use std::path::PathBuf;
use std::time::Instant;

use aye_proto::{Event, Launch, Size};
use aye_store::Sink;
use jiff::Timestamp;
use serde_json::json;

pub struct Logs {
    text: Option<Sink>,
    events: Option<Sink>,
    cast: Option<Sink>,
    began: Instant,
    /// The start of a character that the last read cut in two.
    partial: Vec<u8>,
    warnings: Vec<String>,
}

impl Logs {
    pub fn open(launch: &Launch, size: Size, began: Instant) -> io::Result<Self> {
        let open = |path: &Option<PathBuf>| path.as_deref().map(Sink::open).transpose();
        let mut logs = Self {
            text: open(&launch.log_file)?,
            events: open(&launch.event_log)?,
            cast: open(&launch.record)?,
            began,
            partial: Vec::new(),
            warnings: Vec::new(),
        };
        let time = Timestamp::now().as_second();
        let header = json!({"version": 2, "width": size.columns, "height": size.rows, "timestamp": time, "title": launch.cli});
        logs.warnings.extend(logs.cast.as_mut().and_then(|cast| cast.write(&format!("{header}\n"))));
        Ok(logs)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    pub fn finish(&mut self) {
        let sinks = [&mut self.text, &mut self.events, &mut self.cast].into_iter().flatten();
        self.warnings.extend(sinks.filter_map(Sink::finish));
    }

    pub fn text(&mut self, text: &str) {
        self.warnings.extend(self.text.as_mut().and_then(|sink| sink.write(text)));
    }

    /// `line` is the event as JSON.
    pub fn event(&mut self, event: &Event, line: &str, now: Instant) {
        // A replay has only the screen, which cannot show that a process has ended.
        if let Event::State { state, .. } = event
            && *state != aye_proto::State::Exited
        {
            self.record("m", &state.to_string(), now);
        }
        if let Some(sink) = &mut self.events {
            self.warnings.extend(sink.write(&format!("{line}\n")));
        }
    }

    /// Keys are never recorded, since they may be a password.
    pub fn record(&mut self, code: &str, data: &str, now: Instant) {
        if let Some(cast) = &mut self.cast {
            let at = (now - self.began).as_millis() as f64 / 1000.0;
            self.warnings.extend(cast.write(&format!("{}\n", json!([at, code, data]))));
        }
    }

    pub fn output(&mut self, bytes: &[u8], now: Instant) {
        if self.cast.is_some() {
            let mut whole = [&self.partial, bytes].concat();
            let unfinished = whole.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            self.partial = whole.split_off(whole.len() - unfinished);
            self.record("o", &String::from_utf8_lossy(&whole), now);
        }
    }
}
