//! Reading a file for the model, and replacing one in a single step.

use std::fs;
use std::io::{self, Read as _, Write};
use std::path::Path;

use aye_llm::Image;
use aye_proto::text::beginning;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::document::Document;
use crate::keys::Keys;

pub const LINES: usize = 2000;
pub const MAX_FILE: u64 = 32 << 20;
const MAX_LINE: usize = 2000;
/// Providers take 5 MB of Base64.
const MAX_IMAGE: usize = 3_750_000;
const MAX_SIDE: usize = 8000;

pub struct Read {
    pub text: String,
    pub image: Option<Image>,
    pub hash: String,
}

/// `None` for what is no image. One that a provider refuses would spoil every later request.
pub fn image_of(bytes: &[u8]) -> Option<Result<Image, String>> {
    let kind = match imagesize::image_type(bytes).ok()? {
        imagesize::ImageType::Png => "png",
        imagesize::ImageType::Jpeg => "jpeg",
        imagesize::ImageType::Gif => "gif",
        imagesize::ImageType::Webp => "webp",
        _ => return None,
    };
    let size = imagesize::blob_size(bytes).ok()?;
    Some(match bytes.len() <= MAX_IMAGE && (1..=MAX_SIDE).contains(&size.width.max(size.height)) {
        true => Ok(Image { media_type: format!("image/{kind}"), base64: BASE64_STANDARD.encode(bytes) }),
        false => Err(format!("The image is over 3.75 MB or {MAX_SIDE} pixels. Scale a copy down first.")),
    })
}

/// A file of the kernel's can have no size, and yet be endless or wait for ever.
fn bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = aye_sys::files::private().read(true).open(path)?.take(MAX_FILE + 8).read_to_end(&mut bytes)?;
    if size as u64 > MAX_FILE { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

/// `None` if there is no such file.
pub fn load(path: &Path) -> Result<Option<Vec<u8>>, String> {
    let why = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Ok(it) if it.is_dir() => "it is a folder; list it with Glob".into(),
        Ok(it) if !it.is_file() => "it is no regular file".into(),
        Ok(it) if it.len() > MAX_FILE => "it is over the limit of 32 MiB; use Grep or a command".into(),
        found => match found.and_then(|_| bounded(path)) {
            Ok(bytes) => return Ok(Some(bytes)),
            Err(error) => error.to_string(),
        },
    };
    Err(format!("Cannot read {}: {why}.", path.display()))
}

/// From the line `first`, up to `count` lines and `room` bytes.
pub fn read(path: &Path, first: usize, count: usize, room: usize, keys: &Keys) -> Result<Read, String> {
    let bytes = load(path)?.ok_or_else(|| format!("There is no file {}.", path.display()))?;
    let (hash, first) = (aye_proto::digest(&bytes), first.max(1));
    let Some(document) = Document::decode(&bytes) else {
        let image = image_of(&bytes)
            .ok_or_else(|| format!("{} is a binary file of {} bytes.", path.display(), bytes.len()))??;
        return Ok(Read { text: format!("The image {}.", path.display()), image: Some(image), hash });
    };
    let (mut text, mut next, total) = (String::new(), first, document.text.lines().count());
    for line in document.text.lines().skip(first - 1).take(count.max(1)) {
        let row = format!("{next:>5}\t{}\n", beginning(&keys.hide(line), MAX_LINE));
        if text.len() + row.len() > room && next > first {
            break;
        }
        (text, next) = (text + &row, next + 1);
    }
    match total {
        0 => text += "[The file is empty.]",
        _ if first > total => return Err(format!("The file has only {total} lines.")),
        _ if next <= total => text += &format!("[The file has {total} lines. Read on with offset {next}.]"),
        _ => {}
    }
    Ok(Read { text, image: None, hash })
}

/// A reader sees the old file or the new one, whatever happens in between.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let old = fs::metadata(path).ok();
    // A new file gets the usual permissions, and a replacement shows nobody more than the old one did.
    let open = |path: &Path| {
        if old.is_some() { aye_sys::files::private() } else { fs::OpenOptions::new() }
            .write(true)
            .create_new(true)
            .open(path)
    };
    let mut file = tempfile::Builder::new().prefix(".aye-").make_in(folder, open)?;
    file.write_all(bytes)?;
    old.iter().try_for_each(|old| aye_sys::files::inherit_access(file.as_file(), old))?;
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
