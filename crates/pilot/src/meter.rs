//! Reads cost, tokens and the use of a subscription from what a CLI reports.

use std::collections::HashMap;

use aye_proto::plan::Gauges;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::profile::{Profile, Source};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// Since the last reading.
    Spent {
        cost: Option<f64>,
        tokens: Option<u64>,
    },
    Usage {
        percent: f64,
        resets_at: i64,
    },
}

#[derive(Default)]
pub struct Meter {
    /// For each rule with running totals: what they are of, and the cost and the tokens.
    totals: HashMap<String, (Option<Value>, [f64; 2])>,
    /// The first total that a hook gives is from before this process.
    pub starts_midway: bool,
}

pub fn gauges(profile: &Profile, sources: &[Source]) -> Gauges {
    let rules = || profile.meter.rules.iter().filter(|rule| sources.contains(&rule.from));
    Gauges {
        cost: rules().any(|rule| rule.cost.is_some()),
        tokens: rules().any(|rule| !rule.tokens.is_empty()),
        usage: rules().any(|rule| !rule.windows.is_empty()),
    }
}

impl Meter {
    /// The totals of another file begin at 0.
    pub fn new_ledger(&mut self, profile: &Profile) {
        self.totals.retain(|id, _| {
            !profile.meter.rules.iter().any(|rule| rule.id == *id && rule.from == Source::Ledger)
        });
    }

    pub fn read(&mut self, source: Source, told: &Value, profile: &Profile) -> Vec<Reading> {
        let number = |pointer: &String| told.pointer(pointer)?.as_f64().filter(|it| *it >= 0.0);
        let mut readings = Vec::new();
        for rule in profile.meter.rules.iter().filter(|rule| rule.from == source && rule.when.holds(told)) {
            let mut figures = [
                rule.cost.as_ref().and_then(number),
                rule.tokens.iter().filter_map(number).reduce(|a, b| a + b),
            ];
            if let Some(per) = rule.per.as_ref().filter(|_| figures != [None; 2]) {
                let now = (told.pointer(per).cloned(), figures.map(Option::unwrap_or_default));
                let midway =
                    (source == Source::Hook && std::mem::take(&mut self.starts_midway)).then(|| now.clone());
                let before = self
                    .totals
                    .insert(rule.id.clone(), now.clone())
                    .or(midway)
                    .filter(|before| before.0 == now.0);
                for (figure, earlier) in figures.iter_mut().zip(before.map_or([0.0; 2], |(_, totals)| totals))
                {
                    *figure = figure.map(|total| if total >= earlier { total - earlier } else { total });
                }
            }
            if figures.iter().flatten().any(|figure| *figure > 0.0) {
                readings.push(Reading::Spent { cost: figures[0], tokens: figures[1].map(|it| it as u64) });
            }
            readings.extend(rule.windows.iter().filter_map(|window| {
                Some(Reading::Usage {
                    percent: number(&window.used)? * 100.0 / window.of,
                    resets_at: number(&window.resets_at)? as i64,
                })
            }));
        }
        readings
    }
}
