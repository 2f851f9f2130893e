//! The system prompt. It holds nothing that changes during a session; that goes in reminders.

use std::path::PathBuf;

use aye_llm::provider::OLLAMA;
use aye_llm::wire::Target;
use aye_proto::guard::{Act, Ruling};

use super::notes::{self, Notes};
use super::{kinds, skills};
use crate::Agent;
use crate::places::{Places, read_text};

/// A smaller window gets the short prompt too.
const SMALL_WINDOW: u64 = 40_000;
const SUBAGENT: &str = "You are a subagent of a coding agent. It sees only your last message, so make that a whole report, and keep it short.";

pub(crate) fn reminder(text: &str) -> String {
    format!("<reminder>{text}</reminder>")
}

impl Agent {
    /// A repository's notes bring in no file that the model could not read.
    pub(crate) fn permitted(&self, mut notes: Notes) -> Vec<(PathBuf, String)> {
        notes.files.retain(|(path, _)| {
            let verdict = self.places.is_of_the_project(path).then(|| self.judge(&Act::Read(path.clone())));
            let refusal = verdict.filter(|it| it.ruling != Ruling::Allow);
            notes.problems.extend(
                refusal.iter().map(|it| format!("{} is left out, since {}", path.display(), it.reason)),
            );
            refusal.is_none()
        });
        self.note_once(notes.problems);
        notes.files
    }

    /// `role` makes it a subagent's.
    pub(crate) fn system_prompt(&self, target: &Target, role: Option<&str>) -> String {
        let places = &self.places;
        let is_small = target.provider == OLLAMA || target.model.window < SMALL_WINDOW;
        let mut text = match role {
            Some(role) => format!("{SUBAGENT}\n\n{role}\n"),
            None if is_small => include_str!("../../prompts/compact.md").into(),
            None => include_str!("../../prompts/system.md").into(),
        };
        let (notes, (skills, of_skills), (kinds, of_kinds)) =
            (self.permitted(notes::all(places)), skills::all(places), kinds::all(places));
        let skills = skills
            .iter()
            .filter(|it| it.is_for_the_model && !(is_small && it.file.is_none()))
            .map(|it| (&it.name, &it.description));
        let kinds = kinds
            .iter()
            .skip(if is_small { 3 } else { 0 })
            .filter(|_| role.is_none())
            .map(|it| (&it.name, &it.description));
        for (heading, list) in
            [("Skills", skills.collect::<Vec<_>>()), ("Kinds of subagent", kinds.collect())]
        {
            let lines: String =
                list.iter().map(|(name, description)| format!("- {name}: {description}\n")).collect();
            text.extend((!lines.is_empty()).then(|| format!("\n# {heading}\n{lines}")));
        }
        text.extend(
            notes
                .iter()
                .map(|(path, notes)| format!("\n# The user's notes, from {}\n{notes}\n", path.display())),
        );
        self.note_once([of_skills, of_kinds].concat());
        self.hide_keys(&text)
    }
}

/// Running git would take longer than all else before the first request.
pub(crate) fn surroundings(places: &Places) -> String {
    let head = read_text(&places.root.join(".git/HEAD")).ok().flatten().unwrap_or_default();
    let git = match head.trim().strip_prefix("ref: refs/heads/") {
        Some(branch) => format!(", on the git branch {branch}"),
        None if places.is_in_git() => ", in a git repository".into(),
        None => String::new(),
    };
    format!(
        "The working folder is {}{git}. The system is {}, and today is {}.",
        places.cwd.display(),
        std::env::consts::OS,
        jiff::ZonedDateTime::now().date()
    )
}
