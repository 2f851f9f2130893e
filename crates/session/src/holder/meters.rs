//! Follows what a CLI spends, by its hooks and by the ledger that they name.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Instant;

use aye_cruise::Input;
use aye_pilot::meter::{Meter, Reading};
use aye_pilot::profile::Source;
use jiff::Timestamp;
use serde_json::Value;

use super::Holder;

/// No line about spending is longer.
const MAX_LINE: u64 = 1 << 20;

#[derive(Default)]
pub struct Meters {
    pub meter: Meter,
    /// The file, and how much of it has been read.
    ledger: Option<(PathBuf, u64)>,
    used_up_until: Option<Timestamp>,
}

impl Meters {
    /// The ledger tells of tokens as they are spent, and a headless call only at its end.
    pub fn has_a_ledger(&self) -> bool {
        self.ledger.is_some()
    }

    /// When the last of the windows that are used up resets.
    pub fn used_up_until(&self) -> Option<Timestamp> {
        self.used_up_until.filter(|until| *until > Timestamp::now())
    }
}

impl Holder<'_> {
    /// Takes what the guard's hook was told.
    pub(super) fn follow_ledger(&mut self, told: &Value, now: Instant) {
        let named =
            self.launcher.profile.meter.ledger.as_ref().and_then(|pointer| told.pointer(pointer)?.as_str());
        let Some(path) = named.map(PathBuf::from) else { return };
        let is_known = self.cruise.meters.ledger.as_ref().is_some_and(|(known, _)| *known == path);
        if self.cruise.plan().is_some() {
            self.read_ledger(now);
        }
        // What it holds before the first prompt is from earlier. Outside a loop only the latest lines matter.
        if !is_known || self.cruise.plan().is_none() {
            self.cruise.meters.meter.new_ledger(&self.launcher.profile);
            self.cruise.meters.ledger = Some((path.clone(), fs::metadata(path).map_or(0, |it| it.len())));
        }
    }

    pub(super) fn read_ledger(&mut self, now: Instant) {
        let Meters { meter, ledger: Some((path, offset)), .. } = &mut self.cruise.meters else { return };
        let opened = aye_sys::files::private().read(true).open(path);
        let Ok(mut file) = opened
            .and_then(|mut file: File| file.seek(SeekFrom::Start(*offset)).map(|_| BufReader::new(file)))
        else {
            return;
        };
        let (mut line, mut readings) = (Vec::new(), Vec::new());
        while let Ok(count) = file.by_ref().take(MAX_LINE).read_until(b'\n', &mut line)
            && (line.ends_with(b"\n") || count as u64 == MAX_LINE)
        {
            *offset += count as u64;
            let told = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
            readings.extend(meter.read(Source::Ledger, &told, &self.launcher.profile));
        }

        readings.into_iter().for_each(|reading| self.take_reading(reading, now));
    }

    pub(super) fn meter_hook(&mut self, told: &Value, now: Instant) {
        let readings = self.cruise.meters.meter.read(Source::Hook, told, &self.launcher.profile);
        if !readings.is_empty() {
            self.read_ledger(now);
        }
        readings.into_iter().for_each(|reading| self.take_reading(reading, now));
    }

    pub(super) fn take_reading(&mut self, reading: Reading, now: Instant) {
        match reading {
            Reading::Spent { cost, tokens } => self.cruise.tell(Input::Spent { cost, tokens }, now),
            Reading::Usage { percent, resets_at } => {
                let Ok(resets_at) = Timestamp::from_second(resets_at) else { return };
                self.cruise.meters.used_up_until =
                    self.cruise.meters.used_up_until.max((percent >= 100.0).then_some(resets_at));
                self.cruise.tell(Input::Usage { percent, resets_at }, now);
            }
        }
    }
}
