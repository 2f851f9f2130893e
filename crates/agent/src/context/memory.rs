//! Memory: one Markdown file for each fact, with its title in the first line and its hook in the next.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use aye_proto::text::{beginning, one_line};
use aye_sys::files;

use super::skills::plain_name;
use crate::places::{Places, entries, is_markdown, read_text};

pub(crate) const PATIENCE: Duration = Duration::from_secs(20);
pub(crate) const CHOOSER: &str = "Pick the notes that will help with the request: at most five, and none if none will. Reply with their numbers only, or with none.";
const MAX_CHOSEN: usize = 5;
const MAX_MEMORIES: usize = 500;
const MAX_SIZE: usize = 8000;

pub struct Memory {
    pub path: PathBuf,
    pub text: String,
}

impl Memory {
    pub fn summary(&self) -> String {
        let lines: Vec<&str> = self
            .text
            .lines()
            .map(|it| it.trim_matches(['#', ' ']))
            .filter(|it| !it.is_empty())
            .take(2)
            .collect();
        beginning(&lines.join(": "), 200)
    }
}

pub fn all(places: &Places) -> Vec<Memory> {
    let files =
        places.memories().into_iter().flat_map(|folder| entries(&folder)).filter(|it| is_markdown(it));
    files
        .filter_map(|path| Some(Memory { text: beginning(&read_text(&path).ok()??, MAX_SIZE), path }))
        .take(MAX_MEMORIES)
        .collect()
}

pub(crate) fn question(all: &[Memory], prompt: &str) -> String {
    let index: String =
        all.iter().zip(1..).map(|(it, number)| format!("{number}. {}\n", it.summary())).collect();
    format!("<notes>\n{index}</notes>\n<request>{prompt}</request>")
}

pub(crate) fn chosen<'a>(all: &'a [Memory], answer: &str) -> impl Iterator<Item = &'a Memory> {
    let numbers: Vec<usize> =
        answer.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect();
    all.iter().zip(1..).filter(move |(_, number)| numbers.contains(number)).map(|(it, _)| it).take(MAX_CHOSEN)
}

/// Both outcomes are for the model.
pub(crate) fn save(places: &Places, title: &str, hook: &str, content: &str) -> Result<String, String> {
    let ([folder, _], name) = (places.memories(), plain_name(title));
    let text = format!("# {}\n\n{}\n\n{}\n", one_line(title), one_line(hook), content.trim());
    if name.is_empty() || text.len() > MAX_SIZE || entries(&folder).len() >= MAX_MEMORIES {
        return Err(format!(
            "A memory needs a title, and has at most {MAX_SIZE} bytes. A project has up to {MAX_MEMORIES}."
        ));
    }
    let path = folder.join(format!("{name}.md"));
    let created = files::create_private_folder(&folder)
        .and_then(|()| files::private().write(true).create_new(true).open(&path));
    let cannot = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => "A memory has that title already. Choose another.".into(),
        _ => format!("It cannot be saved: {error}."),
    };
    // On a full disk, an empty one would be left.
    created
        .map_err(cannot)?
        .write_all(text.as_bytes())
        .inspect_err(|_| drop(std::fs::remove_file(&path)))
        .map_err(cannot)?;
    Ok(format!("Saved in {}.", path.display()))
}
