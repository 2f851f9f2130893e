//! Edit and Write. A change is worked out before the person is asked, and made only if the file is still the same.

use std::path::PathBuf;
use std::time::Duration;

use aye_proto::digest;

use super::document::Document;
use super::files::load;
use super::{Tool, output};
use crate::Agent;
use crate::calls::Done;
use crate::keys::HIDDEN;
use crate::session::Entry;
use crate::turn::Thread;

const MAX_DIFF: usize = 200_000;

pub(crate) struct Change {
    pub path: PathBuf,
    pub diff: String,
    /// As the model named it, since a link on the way can be turned.
    named: String,
    before: Option<Vec<u8>>,
    after: Vec<u8>,
    /// The file holds a change that the model has not seen.
    is_stale: bool,
    report: String,
}

fn diff(before: &str, after: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(Duration::from_millis(500)).diff_lines(before, after);
    output::both_ends(
        &diff.unified_diff().context_radius(3).missing_newline_hint(false).to_string().replace("\r\n", "\n"),
        MAX_DIFF,
    )
}

impl Agent {
    /// `None` for any other tool.
    pub(crate) fn plan_change(&self, thread: &Thread, tool: &Tool) -> Result<Option<Change>, String> {
        let (named, new) = match tool {
            Tool::Edit(edit) => (&edit.path, &edit.new_string),
            Tool::Write { path, content } => (path, content),
            _ => return Ok(None),
        };
        let path = self.places.resolve(named);
        if path.is_symlink()
            || path.to_str().is_none()
            || path.components().any(|it| it == std::path::Component::ParentDir)
        {
            return Err(format!(
                "{named} leads through a link or a folder to nothing, or its name is not Unicode."
            ));
        }
        let (shown, before) = (self.places.shown(&path), load(&path)?);
        let seen = thread.session.borrow().history().last(|entry| match entry {
            Entry::Seen { path: other, hash } if *other == path => Some(hash.clone()),
            _ => None,
        });
        let is_stale = before.is_some() && before.as_ref().map(digest) != seen;
        let old = match &before {
            None => Document::new(""),
            Some(_) if seen.is_none() => return Err(format!("Read {shown} before you change it.")),
            Some(_) if path.metadata().is_ok_and(|it| it.permissions().readonly()) => {
                return Err(format!("{shown} is read-only."));
            }
            Some(bytes) => Document::decode(bytes).ok_or_else(|| format!("{shown} is a binary file."))?,
        };
        if new.contains(HIDDEN) && !old.text.contains(HIDDEN) && self.hide_keys(&old.text) != old.text {
            return Err(format!(
                "{HIDDEN} stands for a key in this file, which would be lost. Edit around it."
            ));
        }
        let changed_since = format!("{shown} has changed since you read it.");
        let (document, report) = match tool {
            Tool::Edit(_) if before.is_none() => {
                return Err(format!("There is no file {shown}. Use Write to make one."));
            }
            // Text that is still there once can be replaced without touching what has changed.
            Tool::Edit(edit) if !(is_stale && edit.replace_all) => {
                match old.edited(&edit.old_string, new, edit.replace_all) {
                    Ok((document, _)) if is_stale => {
                        (document, format!("Edited. {changed_since} Read it before you rely on the rest."))
                    }
                    Ok((document, 1)) => (document, format!("Edited {shown}.")),
                    Ok((document, count)) => (document, format!("Edited {shown} in {count} places.")),
                    Err(why) if is_stale => return Err(format!("{changed_since} {why}")),
                    Err(why) => return Err(why),
                }
            }
            _ if is_stale => {
                return Err(format!("{changed_since} Read it again, so that the change is not lost."));
            }
            _ => (old.rewritten(new)?, format!("Wrote {shown}.")),
        };
        let diff = diff(&self.hide_keys(&old.text), &self.hide_keys(&document.text));
        Ok(Some(Change {
            path,
            diff,
            named: named.clone(),
            before,
            after: document.encode(),
            is_stale,
            report,
        }))
    }

    pub(crate) fn apply(&self, thread: &Thread, change: Change) -> Result<Done, String> {
        let Change { path, diff, named, before, after, is_stale, report } = change;
        if self.places.resolve(&named) != path || load(&path)? != before {
            return Err(format!("{named} changed a moment ago, so nothing was written. Read it again."));
        }
        self.change_file(&path, before.as_deref(), Some(&after))
            .map_err(|fault| format!("{named} was not written: {fault}."))?;
        if !is_stale {
            self.record(thread, Entry::Seen { path, hash: digest(after) }).map_err(|fault| fault.message)?;
        }
        Ok(Done { diff: Some(diff), ..report.into() })
    }
}
