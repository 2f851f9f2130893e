//! The figures and the violations of a run, and a diary of what was done to it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::Path;

pub struct Findings {
    diary: File,
    counts: BTreeMap<String, usize>,
    pub remarks: Vec<String>,
    violations: usize,
}

/// As in Aye's own files.
pub fn clock(at: f64) -> String {
    jiff::Timestamp::from_millisecond((at * 1e3) as i64).unwrap().strftime("%H:%M:%S%.3f").to_string()
}

impl Findings {
    pub fn new(diary: &Path) -> Self {
        let diary = File::create(diary).unwrap();
        Self { diary, counts: BTreeMap::new(), remarks: Vec::new(), violations: 0 }
    }

    pub fn note(&mut self, text: impl Display) {
        writeln!(self.diary, "{} {text}", clock(crate::now())).unwrap();
    }

    pub fn count(&mut self, what: &str, count: usize) {
        *self.counts.entry(what.into()).or_default() += count;
    }

    pub fn did(&mut self, what: &str, detail: impl Display) {
        self.count(what, 1);
        self.note(format!("{what}: {detail}"));
    }

    pub fn violation(&mut self, text: impl Display) {
        self.violations += 1;
        self.note(format!("VIOLATION {text}"));
        println!("VIOLATION {text}");
    }

    /// Returns whether the run has passed.
    pub fn summarize(&self) -> bool {
        self.counts.iter().for_each(|(what, count)| println!("{count:7} {what}"));
        self.remarks.iter().for_each(|remark| println!("{remark}"));
        println!("{:7} violations", self.violations);
        self.violations == 0
    }
}
