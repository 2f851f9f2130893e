//! What is known of a model: its window, its abilities and its price.

use serde::Deserialize;

use crate::Usage;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, usage: &Usage) -> f64 {
        let [read, write] = [self.cache_read, self.cache_write].map(|rate| rate.unwrap_or(self.input));
        let parts = [
            (usage.input, self.input),
            (usage.output, self.output),
            (usage.cache_read, read),
            (usage.cache_write, write),
        ];
        parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reasoning {
    None,
    /// It decides itself how much.
    Adaptive,
    /// Claude before 4.6 is given a number of tokens.
    Budget,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub id: String,
    pub window: u64,
    /// Ollama cuts a larger window down to this, and says nothing.
    pub trained: Option<u64>,
    /// `None` leaves it to the server.
    pub max_output: Option<u64>,
    pub reasoning: Reasoning,
    pub sees: bool,
    pub price: Option<Price>,
}

const MILLION: u64 = 1_000_000;

/// The vendors' list prices of December 2026: input, output, cache read and cache write. Where a longer prompt
/// costs more, the window ends before that.
#[rustfmt::skip]
const KNOWN: &[(&str, u64, Reasoning, [f64; 4])] = {
    use Reasoning::*;
    &[
        ("claude-sonnet-5-6", MILLION, Adaptive, [2.0, 10.0, 0.1, 2.5]),
        ("claude-opus-5-6", MILLION, Adaptive, [4.0, 20.0, 0.2, 5.0]),
        ("claude-fable-5-2", MILLION, Adaptive, [8.0, 40.0, 0.2, 10.0]),
        ("claude-haiku-5-5", 100_000, Adaptive, [0.1, 0.5, 0.01, 0.125]),
        ("claude-sonnet-5-5", MILLION, Adaptive, [2.0, 10.0, 0.1, 2.5]),
        ("claude-opus-5-5", MILLION, Adaptive, [4.0, 20.0, 0.2, 5.0]),
        ("claude-fable-5-1", MILLION, Adaptive, [10.0, 50.0, 0.25, 12.5]),
        ("claude-sonnet-5", MILLION, Adaptive, [2.0, 10.0, 0.2, 2.5]),
        ("claude-opus-5", MILLION, Adaptive, [5.0, 25.0, 0.5, 6.25]),
        ("claude-fable-5", MILLION, Adaptive, [10.0, 50.0, 1.0, 12.5]),
        ("claude-sonnet-4-6", MILLION, Adaptive, [3.0, 15.0, 0.3, 3.75]),
        ("claude-opus-4-8", MILLION, Adaptive, [5.0, 25.0, 0.5, 6.25]),
        ("claude-opus-4-7", MILLION, Adaptive, [5.0, 25.0, 0.5, 6.25]),
        ("claude-opus-4-6", MILLION, Adaptive, [5.0, 25.0, 0.5, 6.25]),
        ("claude-opus-4-5", 200_000, Budget, [5.0, 25.0, 0.5, 6.25]),
        ("claude-haiku-4-5", 200_000, Budget, [1.0, 5.0, 0.1, 1.25]),
        ("gpt-6.2-sol", 272_000, Adaptive, [2.0, 10.0, 0.1, 2.5]),
        ("gpt-6.3-astra", 272_000, Adaptive, [8.0, 40.0, 0.4, 10.0]),
        ("gpt-6.2-astra", 272_000, Adaptive, [8.0, 40.0, 0.4, 10.0]),
        ("gpt-6.1-sol", 272_000, Adaptive, [2.0, 10.0, 0.1, 2.5]),
        ("gpt-6.1-terra", 272_000, Adaptive, [1.0, 5.0, 0.05, 1.25]),
        ("gpt-6-luna", 272_000, Adaptive, [0.1, 0.5, 0.01, 0.125]),
        ("gpt-5.5", 272_000, Adaptive, [5.0, 30.0, 0.5, 5.0]),
        ("gpt-5.4", 272_000, Adaptive, [2.5, 15.0, 0.25, 2.5]),
        ("gpt-5.4-mini", 272_000, Adaptive, [0.75, 4.5, 0.075, 0.75]),
        ("gpt-4.1", MILLION, None, [2.0, 8.0, 0.5, 2.0]),
        ("gpt-4.1-mini", MILLION, None, [0.4, 1.6, 0.1, 0.4]),
        ("deepseek-flash", MILLION, Adaptive, [0.3, 1.2, 0.006, 0.3]),
        ("deepseek-v4-pro", MILLION, Adaptive, [1.32, 3.96, 0.044, 1.32]),
    ]
};

impl Model {
    /// A careful guess.
    pub fn unknown(id: &str) -> Self {
        let reasons = ["gpt-5", "gpt-6", "gpt-7", "o3", "o4"].iter().any(|start| id.starts_with(start));
        let reasoning = if reasons { Reasoning::Adaptive } else { Reasoning::None };
        Self {
            id: id.into(),
            window: 128_000,
            trained: None,
            max_output: None,
            reasoning,
            sees: true,
            price: None,
        }
    }

    /// A date may follow the name.
    pub fn known(id: &str) -> Option<Self> {
        let is_date = |rest: &str| rest.is_empty() || rest.starts_with("-20");
        let &(_, window, reasoning, [input, output, read, write]) =
            KNOWN.iter().find(|(name, ..)| id.strip_prefix(name).is_some_and(is_date))?;
        let price = Some(Price { input, output, cache_read: Some(read), cache_write: Some(write) });
        Some(Self {
            id: id.into(),
            window,
            trained: None,
            max_output: Some(32_000),
            reasoning,
            sees: id != "deepseek-v4-pro",
            price,
        })
    }
}
