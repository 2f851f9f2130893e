//! The person's editor, and their clipboard.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use aye_agent::keys::variable;
use aye_agent::places::read_text;
use aye_agent::tools::files::image_of;
use aye_llm::Image;

const CLIPBOARDS: [&[&str]; 3] = [
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-t", "image/png", "-o"],
    &["pngpaste", "-"],
];

pub fn edit(text: &str) -> io::Result<String> {
    let editor = variable("VISUAL").or(variable("EDITOR")).unwrap_or("vi".into());
    let words = shlex::split(&editor).unwrap_or_default();
    let (program, args) = words.split_first().ok_or_else(|| io::Error::other("EDITOR is no command"))?;
    let mut file = tempfile::Builder::new().prefix("prompt-").suffix(".md").tempfile()?;
    file.write_all(text.as_bytes())?;
    match Command::new(program).args(args).arg(file.path()).status() {
        Ok(status) if status.success() => {
            Ok(read_text(file.path()).map_err(io::Error::other)?.unwrap_or_default().trim_end().into())
        }
        Ok(status) => {
            Err(io::Error::other(format!("{program} ended with {status}, so the text is as it was")))
        }
        Err(error) => Err(io::Error::other(format!("cannot run {program}: {error}; set EDITOR"))),
    }
}

pub fn image_in_clipboard() -> Result<Image, String> {
    let read = |words: &[&str]| {
        image_of(&Command::new(words[0]).args(&words[1..]).stdin(Stdio::null()).output().ok()?.stdout)
    };
    CLIPBOARDS
        .into_iter()
        .find_map(read)
        .unwrap_or(Err("the clipboard holds no image, or wl-paste, xclip or pngpaste is missing".into()))
}
