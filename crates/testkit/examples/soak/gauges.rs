//! The memory and the descriptors of Aye's own processes, late in their lives against early.

use std::collections::BTreeMap;
use std::fs;

use crate::findings::Findings;

/// A process with fewer samples is not judged.
const ENOUGH: usize = 48;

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

/// What it holds at rest. Work and visitors add to that for a while, and a leak adds to it for good.
fn level(samples: &[Sample]) -> Sample {
    let least = |of: fn(&Sample) -> i64| samples.iter().map(of).min().unwrap();
    Sample { kibibytes: least(|it| it.kibibytes), descriptors: least(|it| it.descriptors) }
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
        // A holder compiles 0.8 MiB of patterns at its first error, and its screens take 1 MiB at the largest size.
        // The hub's allowance includes SQLite's cache, which fills up to 2 MiB.
        for (role, spare) in [(Role::Holder, 2048), (Role::Link, 2048), (Role::Hub, 4096)] {
            let mut judged = Vec::new();
            for ((_, pid), samples) in self.0.iter().filter(|((of, _), it)| *of == role && it.len() >= ENOUGH)
            {
                // The first quarter is for warming up.
                let quarter = samples.len() / 4;
                let (early, late) = (level(&samples[quarter..2 * quarter]), level(&samples[3 * quarter..]));

                let change = format!(
                    "{} to {} KiB and {} to {} descriptors, over {} samples",
                    early.kibibytes,
                    late.kibibytes,
                    early.descriptors,
                    late.descriptors,
                    samples.len()
                );
                findings.remarks.extend((role != Role::Holder).then(|| format!("{role:?}: {change}")));
                findings.note(format!("{role:?} {pid}: {change}"));
                let growth = [late.kibibytes - early.kibibytes, late.descriptors - early.descriptors];
                if growth[0] > spare || growth[1] > SPARE_DESCRIPTORS {
                    findings.violation(format!("{role:?} {pid} grew: {change}"));
                }
                judged.push(growth);
            }
            let most = |which: usize| judged.iter().map(|it| it[which]).max().unwrap_or(0);
            findings.remarks.push(format!(
                "{role:?}: {} judged, which grew by at most {} KiB and {} descriptors",
                judged.len(),
                most(0),
                most(1)
            ));
        }
    }
}
