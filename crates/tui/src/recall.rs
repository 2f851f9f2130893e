//! The prompts of this project's earlier conversations.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use aye_agent::places::{Places, append_line};
use serde_json::{Value, json};

const LOADED: u64 = 2 << 20;
const MAX_PROMPT: usize = 64 << 10;

#[derive(Default)]
pub struct Recall {
    /// The latest first. They are read when they are first wanted.
    prompts: Option<Vec<String>>,
    /// How far back the person has gone, and what they had typed before that.
    pub walk: Option<(usize, crate::composer::Composer)>,
}

fn load(places: &Places) -> std::io::Result<Vec<String>> {
    let (mut file, mut bytes) = (File::open(places.prompt_history())?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(LOADED)))?;
    file.read_to_end(&mut bytes)?;
    let lines = bytes.rsplit(|it| *it == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let (own, mut seen) = (
        lines.filter(|it| it["project"] == *places.root.to_string_lossy()),
        std::collections::HashSet::new(),
    );
    Ok(own
        .filter_map(|it| Some(it["text"].as_str()?.to_owned()))
        .filter(|it| seen.insert(it.clone()))
        .collect())
}

impl Recall {
    pub fn all(&mut self, places: &Places) -> &[String] {
        self.prompts.get_or_insert_with(|| load(places).unwrap_or_default())
    }

    pub fn remember(&mut self, places: &Places, text: &str) {
        *self = Self::default();
        if text.len() <= MAX_PROMPT {
            // A prompt is worth sending even if it cannot be kept.
            let _ = append_line(
                &places.prompt_history(),
                &json!({"version": 1, "project": places.root.to_string_lossy(), "text": text}),
            );
        }
    }
}
