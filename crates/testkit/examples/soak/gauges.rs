//! The memory and the descriptors of Aye's own processes, late in their lives against early.

use std::collections::BTreeMap;
use std::fs;

use crate::findings::Findings;

/// A process with fewer samples is not judged.
const ENOUGH: usize = 48;
const PARTS: usize = 8;
/// The emulator's 1000 rows of history, for two screens of 180 columns, in KiB. The first scroll or a wider
/// window takes them in one step, at any time of the run.
const HISTORY: i64 = 2 * 1000 * 180 * 24 / 1024;
/// A client or an errand may be there at every sample of a short run.
const SPARE_DESCRIPTORS: i64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Holder,
    Link,
    Hub,
}

#[derive(Clone, Copy)]
struct Sample {
    kibibytes: i64,
    descriptors: i64,
}

#[derive(Default)]
pub struct Gauges(BTreeMap<(Role, u32), Vec<Sample>>);

/// The median memory, and the descriptors at rest.
fn level(samples: &[Sample]) -> Sample {
    let mut sizes: Vec<i64> = samples.iter().map(|it| it.kibibytes).collect();
    sizes.sort_unstable();
    Sample {
        kibibytes: sizes[sizes.len() / 2],
        descriptors: samples.iter().map(|it| it.descriptors).min().unwrap(),
    }
}

/// The growth over a whole life, at the rate that all its parts but one keep up. A leak shows in it, and
/// history that comes and goes does not.
fn trend(samples: &[Sample]) -> i64 {
    let levels: Vec<i64> =
        samples.rchunks_exact(samples.len() / PARTS).map(|it| level(it).kibibytes).collect();
    let mut rises: Vec<i64> = levels.windows(2).map(|it| it[0] - it[1]).collect();
    rises.sort_unstable();
    rises[1] * PARTS as i64
}

impl Gauges {
    /// `terminals` are open through the hub, and the link has two descriptors for each.
    pub fn sample(&mut self, role: Role, pid: u32, terminals: usize) {
        let in_use = if role == Role::Link { 2 * terminals as i64 } else { 0 };
        let read = || {
            let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() as i64 - in_use;
            // Pages of code come and go with the machine's load.
            let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
            let kibibytes = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
            Some(Sample { kibibytes, descriptors })
        };
        self.0.entry((role, pid)).or_default().extend(read());
    }

    pub fn check(&self, findings: &mut Findings) {
        // The hub's allowance includes SQLite's cache, which fills up to 2 MiB.
        for (role, spare, step) in
            [(Role::Holder, 1024, HISTORY), (Role::Link, 2048, 0), (Role::Hub, 4096, 0)]
        {
            let mut judged = Vec::new();
            for ((_, pid), samples) in self.0.iter().filter(|((of, _), it)| *of == role && it.len() >= ENOUGH)
            {
                // The first quarter is for warming up.
                let quarter = samples.len() / 4;
                let (early, late) = (level(&samples[quarter..2 * quarter]), level(&samples[3 * quarter..]));
                let trend = trend(samples);
                let change = format!(
                    "{} to {} KiB with a trend of {trend} KiB, and {} to {} descriptors, over {} samples",
                    early.kibibytes,
                    late.kibibytes,
                    early.descriptors,
                    late.descriptors,
                    samples.len()
                );
                findings.remarks.extend((role != Role::Holder).then(|| format!("{role:?}: {change}")));
                findings.note(format!("{role:?} {pid}: {change}"));
                let growth = [late.kibibytes - early.kibibytes, trend, late.descriptors - early.descriptors];
                if growth[0] > spare + step || trend > spare || growth[2] > SPARE_DESCRIPTORS {
                    findings.violation(format!("{role:?} {pid} grew: {change}"));
                }
                judged.push(growth);
            }
            let most = |which: usize| judged.iter().map(|it| it[which]).max().unwrap_or(0);
            findings.remarks.push(format!(
                "{role:?}: {} judged, which grew by at most {} KiB, a trend of {} KiB, and {} descriptors",
                judged.len(),
                most(0),
                most(1),
                most(2)
            ));
        }
    }
}
