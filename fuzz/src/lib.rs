//! What the targets share: their seeds and dictionaries, the cutting of an input into reads, and its mutation.

pub mod json;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Small and repeatable, so that an input alone brings a finding back.
pub struct Dice(u64);

impl Dice {
    pub fn of(seed: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        seed.hash(&mut hasher);
        Self(hasher.finish())
    }

    pub fn below(&mut self, bound: usize) -> usize {
        *self = Self::of(self.0);
        self.0 as usize % bound.max(1)
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }
}

/// Cuts `bytes` as a pipe might.
pub fn reads(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut dice = Dice::of(bytes);
    let longest = *dice.pick(&[1, 4, 30, 300]);
    std::iter::from_fn(move || {
        bytes.split_off(..bytes.len().min(1 + dice.below(longest))).filter(|read| !read.is_empty())
    })
}

/// The text of each file at or below `path`, which starts at `crates`.
pub fn texts(path: impl AsRef<Path>) -> Vec<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").join(path);
    match fs::read_dir(&path) {
        Ok(folder) => folder.flat_map(|entry| texts(entry.unwrap().path())).collect(),
        Err(_) => vec![fs::read_to_string(path).unwrap()],
    }
}

/// One field of each line of JSON in the files at `path`.
pub fn fields(path: &str, pointer: &str) -> Vec<String> {
    let field = |line: &str| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?.pointer(pointer)?.as_str()?.to_owned())
    };
    texts(path).iter().flat_map(|text| text.lines()).filter_map(field).collect()
}

/// Writes the seeds and a dictionary where `scripts/fuzz` asks for them. With no sanitizer, libFuzzer cannot
/// see what a text is compared with, so the dictionary holds the words that are quoted in `sources`.
pub fn prepare(seeds: impl IntoIterator<Item = impl AsRef<[u8]>>, sources: &[&str], more_words: &[&str]) {
    let Some(folder) = env::var_os("AYE_FUZZ_FOLDER").map(PathBuf::from) else { return };
    for (index, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("corpus/seed-{index}")), seed).unwrap();
    }
    let sources: Vec<String> = sources.iter().flat_map(texts).collect();
    let quoted = sources.iter().flat_map(|text| text.lines()).flat_map(|it| it.split('"').skip(1).step_by(2));
    let words = quoted.flat_map(|text| text.split(['|', ' '])).chain(more_words.iter().copied());
    let entry = |word: &str| {
        format!("\"{}\"\n", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>())
    };
    let entries: BTreeSet<String> = words.filter(|word| (1..48).contains(&word.len())).map(entry).collect();
    fs::write(folder.join("dictionary"), String::from_iter(entries)).unwrap();
}
